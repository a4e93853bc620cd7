"""A case as a sum of terms of z = A u + c, with its equality and its exactly dependent columns removed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from fuzz import evaluate
from fuzz.cases import Case, spreads
from fuzz.exact import Exact, independent_columns
from fuzz.terms import Ball, Hinge, Logistic, Square, SquaredHinge, Term, Wall

LOSSES = {"hinge": Hinge, "logistic": Logistic, "squared_hinge": SquaredHinge, "squares": Square}


@dataclass(frozen=True)
class Rows:
    """The point is `origin + basis @ u`. Only the entries `kept` of u need to move."""

    terms: list[tuple[Term, slice]]  # The table's own rows come first.
    A: Exact
    c: Exact
    origin: Exact
    basis: Exact
    kept: list[int]


def rows_of(case: Case, origin: Exact) -> Rows:
    """`origin` must meet the equality, if there is one."""
    width = case.X.shape[1]
    weights, ones, zeros = np.eye(width, width + 1), np.ones(width), np.zeros(width)
    loss = Wall if case.hard else LOSSES[case.model]
    blocks = [(loss(case.costs[case.costs > 0]), -evaluate.design(case), evaluate.targets(case))]
    if case.ridge:
        blocks.append((Square(case.ridge / 2 * ones), weights, zeros))
    if case.lasso:
        blocks.append((Hinge(np.full(2 * width, case.lasso)), np.vstack([weights, -weights]), np.zeros(2 * width)))
    if case.constraint == "norm":
        blocks.append((Ball(ones, case.level), weights, zeros))
    walls = [(-weights[j], low) for j, (low, _) in case.limits.items() if low > -math.inf]
    walls += [(weights[j], -high) for j, (_, high) in case.limits.items() if high < math.inf]
    if case.constraint == "inequality":
        walls.append((case.normal @ weights, -case.level))
    if walls:
        normals, constants = zip(*walls, strict=True)
        blocks.append((Wall(np.ones(len(walls))), np.array(normals), np.array(constants)))

    basis = np.eye(width + 1)
    if case.constraint == "equality":
        basis[_unit_entry(case), :-1] -= case.normal
    terms, matrices, offsets = zip(*blocks, strict=True)
    ends = np.cumsum([len(offset) for offset in offsets])
    places = [slice(end - len(offset), end) for end, offset in zip(ends, offsets, strict=True)]
    stacked = Exact.of(np.vstack(matrices))
    A = stacked @ Exact.of(basis) if case.constraint == "equality" else stacked
    c = stacked @ origin + Exact.of(np.concatenate(offsets))
    return Rows(list(zip(terms, places, strict=True)), A, c, origin, Exact.of(basis), independent_columns(A))


def interior_point(case: Case) -> Exact:
    """A point near 0 that meets the constraint on w, strictly unless it is an equality."""
    point = np.zeros(case.X.shape[1] + 1)
    inset = 0.01 / spreads(case.X)
    for j, (low, high) in case.limits.items():
        step = min(inset[j], (high - low) / 2)
        point[j] = np.clip(0, low + step, high - step)
    if case.normal is not None:
        j = _unit_entry(case)
        point[j] = case.level if case.constraint == "equality" else min(0, case.level - inset[j])
    return Exact.of(point)


def _unit_entry(case: Case) -> int:
    return int(np.flatnonzero(case.normal == 1)[0])
