"""A case as a sum of terms of z = A u + c, with its equality and its exactly dependent columns removed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fuzz import evaluate
from fuzz.cases import LOG_LINKS, Case
from fuzz.exact import Exact, independent_columns
from fuzz.joint_terms import Softmax, WorstRival
from fuzz.terms import Ball, Deviance, Exponential, Hinge, Huber, Logistic, Square, SquaredHinge, Term, Wall

LOSSES = {"hinge": Hinge, "logistic": Logistic, "squared_hinge": SquaredHinge, "squares": Square}
Block = tuple[Term, np.ndarray, Exact]  # A term of z = matrix @ point + constants


@dataclass(frozen=True)
class Rows:
    """The point is `origin + basis @ u`. Only the entries `kept` of u need to move."""

    terms: list[tuple[Term, slice]]
    A: Exact
    c: Exact
    origin: Exact
    basis: Exact
    kept: list[int]


def rows_of(case: Case, origin: Exact) -> Rows:
    """`origin` must meet the equality, if there is one."""
    width, blocks = case.width, _of_the_table(case)
    weights, ones, zeros = np.eye(width, width + case.scores), np.ones(width), Exact.of(np.zeros(width))
    if case.ridge:
        blocks.append((Square(case.ridge / 2 * ones), weights, zeros))
    if case.lasso:
        blocks += [(Hinge(case.lasso * ones), side * weights, zeros) for side in (1, -1)]
    if case.constraint == "norm":
        blocks.append((Ball(ones, case.level), weights, zeros))
    walls = [(-weights[j], low) for j, (low, _) in case.limits.items() if low > -math.inf]
    walls += [(weights[j], -high) for j, (_, high) in case.limits.items() if high < math.inf]
    if case.constraint == "inequality":
        walls.append((case.normal @ weights, -case.level))
    if walls:
        normals, constants = zip(*walls, strict=True)
        blocks.append((Wall(np.ones(len(walls))), np.array(normals), Exact.of(constants)))

    basis = np.eye(width + case.scores)
    if case.constraint == "equality":
        basis[_unit_entry(case), :width] -= case.normal
    terms, matrices, offsets = zip(*blocks, strict=True)
    ends = np.cumsum([len(matrix) for matrix in matrices])
    places = [slice(end - len(matrix), end) for end, matrix in zip(ends, matrices, strict=True)]
    stacked = Exact.of(np.vstack(matrices))
    A = stacked @ Exact.of(basis) if case.constraint == "equality" else stacked
    c = stacked @ origin + Exact.joined(offsets)
    return Rows(list(zip(terms, places, strict=True)), A, c, origin, Exact.of(basis), independent_columns(A))


def _of_the_table(case: Case) -> list[Block]:
    costs, parameter = case.costs[case.costs > 0], case.parameter
    A, c = -evaluate.design(case), evaluate.targets(case)
    if case.hard:
        return [(Wall(np.ones(len(A))), A, c)]
    if case.scores > 1:
        return [((WorstRival if case.model == "hinge" else Softmax)(costs, case.scores - 1), A, c)]
    if case.model in LOG_LINKS:
        y, up = case.y[case.costs > 0], 2 - parameter
        of_zeros = [] if y.all() else [(Exponential(costs[y == 0], up), A[y == 0], c[y == 0])]
        return [(Deviance((costs * y**up)[y > 0], up), -A[y > 0], -c[y > 0]), *of_zeros]
    if case.model in ("absolute", "quantile", "insensitive"):
        above, below = (parameter, 1 - parameter) if case.model == "quantile" else (1, 1)
        free = Exact.of([-parameter * (case.model == "insensitive")])
        return [(Hinge(above * costs), A, c + free), (Hinge(below * costs), -A, -c + free)]
    return [(Huber(costs, parameter) if case.model == "huber" else LOSSES[case.model](costs), A, c)]


def interior_point(case: Case) -> Exact:
    """A point near 0 that meets the constraint on w, strictly unless it is an equality."""
    point, inset = evaluate.without_weights(case), 0.01 / case.spreads
    if case.model in LOG_LINKS:  # A far cell's exponential must not overflow.
        inset = np.minimum(inset, 0.01 / np.maximum(np.abs(case.X).max(axis=0), 1))
    for j, (low, high) in case.limits.items():
        step = min(inset[j], (high - low) / 2)
        point[j] = np.clip(0, low + step, high - step)
    if case.normal is not None:
        j = _unit_entry(case)
        point[j] = (
            case.level if case.constraint == "equality" else min(0, case.level - max(inset[j], 1e-3 * abs(case.level)))
        )
    return Exact.of(point)


def _unit_entry(case: Case) -> int:
    return int(np.flatnonzero(case.normal == 1)[0])
