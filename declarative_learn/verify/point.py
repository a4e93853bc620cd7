"""Measure a point against the statement, from the user's own X, with a bound on the rounding in each product."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Inequality, NonNeg

from ..common.types import Array, Constraint
from ..compile.problem import Lowered
from ..compile.row_bounds import Entries, RowBounds, listed_owners, per_constraint
from ..data.design import Design
from ..data.passes import over_rows, per_row, times
from ..numerics.exact import ROUNDOFF, exact_product
from ..statement.solution import Standing
from ..statement.statement import Point, Statement

_CANCELLING = 30


def point_at(statement: Statement, w: Array, b: float, others: dict[int, Array]) -> Point:
    design = statement.data.design
    sizes = np.abs(w) @ design.column_norms + abs(b) * np.sqrt(design.n_rows) + statement.data.offset_norm
    rounding = (design.most_in_a_row + 2) * ROUNDOFF * sizes
    return Point(statement, w, b, per_row(_scores, design, w, b), others, float(rounding))


def _scores(design: Design, w: Array, b: float) -> Array:
    scores = times(design.raw, w)
    scores += b
    return scores


def summed_exactly(point: Point) -> Point:
    scores = per_row(lambda part, w, b: exact_product(part.raw, w, b), point.statement.data.design, point.w, point.b)
    return replace(point, scores=scores, rounding=0.0, is_exact=True)


@dataclass(frozen=True)
class Examined:
    point: Point
    variables: Array  # all those of the lowered statement
    cost: float  # the objective, as minimised
    violation: float
    rooms: dict[int, Array]  # by constraint id
    sizes: dict[int, Array]  # what each one's room is measured against
    binding: dict[str, bool]
    floor: float  # a cost smaller than this is zero but for rounding

    def evidence(self) -> dict[str, Any]:
        """As fields of a `Solution`."""
        point, statement = self.point, self.point.statement
        return {
            "w": point.stated[0],
            "b": point.stated[1],
            "objective": (-self.cost if statement.maximize else self.cost) + 0.0,
            "violation": self.violation,
            "slacks": {
                k: np.concatenate([self.rooms[c.id] for c in block]) + 0.0 for k, block in statement.blocks.items()
            },
            "_standings": {name: Standing(binding) for name, binding in self.binding.items()},
            "_point": point,
        }

    @property
    def size(self) -> float:
        return max(abs(self.cost), self.floor, 1e-300)

    def gap(self, bound: float) -> float:
        return (self.cost - bound) / self.size * (1 + 1e-15)  # never rounded down


def read_point(lowered: Lowered, own: Array, snap: bool) -> Point:
    """`own` is w, b and the helpers. Bounds on single weights, and variables' attributes, hold exactly.

    With `snap`, a weight within rounding of a bound or of 0 is put on it.
    """
    statement, conic, design = lowered.statement, lowered.conic, lowered.statement.data.design
    own = own.copy()
    own[conic.integer] = np.round(own[conic.integer])
    w = free = own[: design.n_features]
    b = float(own[design.n_features]) if design.intercept else 0.0
    _take_out_shifts(w, lowered)
    if len(conic.b):
        (low, high), idle = lowered.weight_limits(), lowered.idle_weights()
        w = np.clip(w, low, high)
        w[idle] = np.clip(0.0, low[idle], high[idle])
        if snap:
            reach = max(np.abs(design.from_stated(w, b)).max(), lowered.score_unit)
            near = np.minimum(max(np.abs(w).max(), 1.0), reach / design.scale) * (
                1e-12 if conic.is_polyhedral else 1e-9
            )
            for level in (np.clip(0.0, low, high), low, high):
                np.copyto(w, level, where=np.abs(w - level) <= near)
        b -= float(design.center @ (w - free))
    others = {}
    if variables := statement.own_variables():
        values = lowered.names.variable_values(np.append(own, np.zeros(conic.size - len(own))))
        others = {v.id: v.project(values.get(v.id, np.zeros(v.shape))) for v in variables}
    return point_at(statement, w + 0.0, b, others)


def _take_out_shifts(w: Array, lowered: Lowered) -> None:
    """Where rounding the weights again would move the scores, a sum that is all but 0 is left as it came."""
    if not len(sets := lowered.free_shifts):
        return
    means, sizes = w[sets].mean(axis=1), np.abs(w[sets]).max(axis=1)
    is_delicate = ROUNDOFF * (np.abs(w) @ lowered.design.scale) > 1e-11
    w[sets] -= np.where(is_delicate & (np.abs(means) <= 1e-8 * sizes), 0.0, means)[:, None]


def examine(lowered: Lowered, point: Point, own: Array | None = None, tol: float = 1e-6) -> Examined:
    """The helpers in `own` only set the sizes of constraints. The scores are summed exactly if rounding could tell."""
    found = _examine(lowered, point, own, tol)
    return _examine(lowered, summed_exactly(point), own, tol) if _rounding_tells(lowered, found, tol) else found


def _rounding_tells(lowered: Lowered, found: Examined, tol: float) -> bool:
    typical = found.point.rounding / np.sqrt(lowered.statement.data.n_rows)
    if (len(lowered.bounds) or lowered.row_maps) and typical > 1e-3 * tol * lowered.score_unit:
        return True
    slope = 0.0
    for term in lowered.losses:
        if term.coefficient is None:
            slope += found.size / lowered.score_unit
        elif term.loss.bend and term.constants:
            slope += np.sqrt(2 * term.coefficient * term.masses[0] * found.size / term.loss.bend)
        else:
            slope += term.coefficient * term.masses[0] * lowered.units[term.column] / lowered.score_unit
    return bool(typical * slope > 1e-2 * tol * found.size)


def _examine(lowered: Lowered, point: Point, own: Array | None, tol: float) -> Examined:
    statement, bounds, size = lowered.statement, lowered.bounds, lowered.statement.data.design.size
    helpers = np.zeros(lowered.own_size - size) if own is None else own[size:]
    y = lowered.completed(np.concatenate([point.w, [point.b][: size - len(point.w)], helpers]), point.scores)

    room, share, sizes = {}, {}, {}
    if len(bounds) and statement.data.access.is_limited:
        about = bounds, point.scores, listed_owners(bounds), lowered.score_unit
        entries, share = over_rows(_room_on_rows, *about, merge=(operator.add, min))
        room = {owner: each.values for owner, each in entries.items()}
    elif len(bounds):
        of_rows = _levels(bounds, lowered.score_unit) * bounds.stretch
        sizes = {owner: of_rows[entries] for owner, entries in bounds.by_owner()}
    if len(lowered.conic.b):
        sizes |= {key: np.abs(part) for key, part in lowered.names.per_constraint(_row_sizes(lowered, y)).items()}
    for constraint in (each for each in statement.constraints if each.id not in room):
        with np.errstate(all="ignore"):
            room[constraint.id] = room_in(point.fix(constraint))
        share[constraint.id] = least_share(room[constraint.id], sizes.get(constraint.id, np.ones(1)))

    violation = -float(np.min(list(share.values()), initial=0.0))
    cost = float(point.value(statement.cost))
    return Examined(
        point,
        y,
        cost,
        violation + 0.0 if np.isfinite(violation) and np.isfinite(cost) else np.inf,
        room,
        sizes,
        {name: any(share[c.id] <= tol for c in block) for name, block in statement.blocks.items()},
        lowered.least_term * (cost <= lowered.rounding or not lowered.statement.cost.is_nonneg())
        + 1e-6 * _cancelling_terms(lowered, y, cost),
    )


def least_share(room: Array, sizes: Array) -> float:
    sizes = sizes if sizes.shape == room.shape else sizes.max(initial=0.0)
    return float((room / np.where(sizes > 0, sizes, 1.0)).min(initial=np.inf))


def _row_sizes(lowered: Lowered, y: Array) -> Array:
    """Huge weights that cancel must buy no slack, so what cancels in a row counts as a few standardised units."""
    conic, design, sizes = lowered.conic, lowered.statement.data.design, lowered.row_sizes(y)
    A, d = conic.A, design.n_features
    rows, is_theta = np.repeat(np.arange(len(conic.b)), np.diff(A.indptr)), A.indices < design.size
    if np.bincount(rows[is_theta]).max(initial=0) < 2:
        return sizes
    of_b = np.bincount(rows, A.data * (A.indices == d) * design.intercept, len(conic.b))
    centred = A.data - of_b[rows] * np.append(design.center, 0.0)[np.minimum(A.indices, d)]
    units = np.zeros(len(conic.b))
    np.maximum.at(units, rows, np.minimum(np.abs(centred), np.abs(A.data)) * lowered.units[A.indices])
    terms = A.data * y[A.indices]
    net = np.abs(np.bincount(rows, terms * is_theta, len(conic.b))) + np.bincount(
        rows, np.abs(terms) * ~is_theta, len(conic.b)
    )
    most = np.maximum(net + np.abs(conic.b), _CANCELLING * units)
    return conic.cones.block_max(np.minimum(sizes, most))


def _cancelling_terms(lowered: Lowered, y: Array, cost: float) -> float:
    """The size of the objective's terms. Helpers that a solver has left slack, and so too large, add nothing."""
    conic = lowered.conic
    if lowered.statement.cost.is_nonneg():
        return 0.0
    return float(np.fmax(np.abs(conic.c) @ np.abs(y) + abs(conic.constant) - abs(conic.objective(y) - cost), 0.0))


def _levels(bounds: RowBounds, unit: float) -> Array:
    lower = np.abs(bounds.stated)
    return np.where(lower == 0, unit, np.maximum(lower, 1e-6 * unit))


def _room_on_rows(
    bounds: RowBounds, scores: Array, listed: frozenset[int] | None, unit: float
) -> tuple[dict[int, Entries], dict[int, float]]:
    """By constraint: each row's room, and the least as a share of its level."""
    room = -bounds.shortfall(scores)
    shares = room / _levels(bounds, unit)
    least = {owner: shares[entries].min() for owner, entries in bounds.by_owner()}
    return per_constraint(bounds, room * bounds.stretch, listed, np.min), least


def room_in(constraint: Constraint) -> Array:
    """How far a constraint on constants is from failing: negative where it fails."""
    values = (arg.value for arg in constraint.args)
    if isinstance(constraint, Inequality):
        room = -constraint.expr.value
    elif isinstance(constraint, NonNeg):
        room = next(values)
    elif isinstance(constraint, SOC):
        height, under = values
        room = height - np.linalg.norm(np.atleast_1d(under), axis=constraint.axis)
    elif isinstance(constraint, PSD):
        matrix = next(values)
        room = cp.lambda_min((matrix + matrix.T) / 2).value
    else:
        room = -np.abs(constraint.residual)
    return np.ravel(room, order="F").astype(float)
