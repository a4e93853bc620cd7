"""Measure a solver's point against the statement, from the data. No backend shares this code."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, Inequality, NonNeg, Zero

from ..core.compiled import Compiled
from ..core.passes import over_rows
from ..core.row_bounds import Entries, RowBounds, listed_owners, per_constraint
from ..core.statement import Point
from ..core.types import Array, Constraint


@dataclass(frozen=True)
class Examined:
    point: Point
    cost: float  # the objective, as minimised
    violation: float
    slacks: dict[str, Array]
    binding: dict[str, bool]
    floor: float  # a cost smaller than this is zero but for rounding

    def gap(self, bound: float) -> float:
        return (self.cost - bound) / max(abs(self.cost), self.floor)


def read_point(compiled: Compiled, x: Array, snap: bool) -> Point:
    """The user's variables at x. Bounds on single weights, and variables' attributes, hold exactly.

    With `snap`, a weight within rounding of a bound or of 0 is put on it.
    """
    statement, conic, design = compiled.statement, compiled.program.conic, compiled.program.design
    x = x.copy()
    x[conic.integer] = np.round(x[conic.integer])
    theta = x[: design.size]
    w = free = theta[: design.n_features] / design.scale
    if len(conic.b):
        low, high = compiled.weight_limits()
        w = np.clip(w, low, high)
        size = np.minimum(max(np.abs(w).max(), 1.0), max(np.abs(theta).max(), 1.0) / design.scale)
        for level in (np.clip(0.0, low, high), low, high) if snap else ():
            w = np.where(np.abs(w - level) <= (1e-12 if conic.is_polyhedral else 1e-9) * size, level, w)
        theta[: design.n_features] += (w - free) * design.scale
    b = float(theta[-1] - design.center @ w) if design.intercept else 0.0
    others = {}
    if own := compiled.statement.own_variables():
        values = compiled.variable_values(x)
        others = {v.id: v.project(values.get(v.id, np.zeros(v.shape))) for v in own}
    return Point(statement, w + 0.0, b, design.scores(theta), others)


def examine(compiled: Compiled, point: Point, x: Array, tol: float = 1e-6) -> Examined:
    statement, program = compiled.statement, compiled.program
    bounds, room, share = program.bounds, {}, {}
    if len(bounds):
        entries, share = over_rows(
            _room_on_rows, bounds, point.scores, listed_owners(bounds), merge=(operator.add, min)
        )
        room = {owner: each.values for owner, each in entries.items()}
    general = [constraint for constraint in statement.constraints if constraint.id not in room]
    sizes = compiled.constraint_sizes(x) if general else {}
    for constraint in general:
        with np.errstate(all="ignore"):
            room[constraint.id] = room_in(point.fix(constraint))
        size = sizes.get(constraint.id, np.ones(1))
        size = size if size.shape == room[constraint.id].shape else size.max()
        share[constraint.id] = (room[constraint.id] / np.where(size > 0, size, 1.0)).min(initial=np.inf)
    violation = -float(np.min(list(share.values()), initial=0.0))
    cost = float(point.value(statement.cost))
    terms = np.abs(program.conic.c) @ np.abs(x) + abs(program.conic.constant)
    return Examined(
        point,
        cost,
        violation + 0.0 if np.isfinite(violation) and np.isfinite(cost) else np.inf,
        {name: np.concatenate([room[c.id] for c in block]) + 0.0 for name, block in statement.blocks.items()},
        {name: any(share[c.id] <= tol for c in block) for name, block in statement.blocks.items()},
        program.negligible + 1e-6 * terms,
    )


def _room_on_rows(
    bounds: RowBounds, scores: Array, listed: frozenset[int] | None
) -> tuple[dict[int, Entries], dict[int, float]]:
    """By constraint: each row's room, and the least as a share of its level."""
    room, lower = -bounds.shortfall(scores), np.abs(bounds.lower)
    shares = room / np.where(lower == 0, 1.0, np.maximum(lower, 1e-6))
    least = {owner: shares[entries].min() for owner, entries in bounds.by_owner()}
    return per_constraint(bounds, room * bounds.stretch, listed, np.min), least


def room_in(constraint: Constraint) -> Array:
    """How far a constraint on constants is from failing: negative where it fails."""
    values = [arg.value for arg in constraint.args]
    if isinstance(constraint, Inequality):
        room = -constraint.expr.value
    elif isinstance(constraint, NonNeg):
        room = values[0]
    elif isinstance(constraint, SOC):
        room = values[0] - np.linalg.norm(np.atleast_1d(values[1]), axis=constraint.axis)
    elif isinstance(constraint, PSD):
        room = cp.lambda_min((values[0] + values[0].T) / 2).value
    else:
        room = -np.abs(constraint.residual)
    return np.ravel(room, order="F").astype(float)


def shadow_price(constraint: Constraint, duals: Array) -> float:
    """The objective's gain per unit by which every entry of the constraint is loosened."""
    if isinstance(constraint, SOC):
        return float(duals.reshape(constraint.num_cones(), -1)[:, 0].sum())
    if isinstance(constraint, PSD):
        return float(np.trace(duals.reshape(constraint.shape)))
    return float(duals.sum()) if isinstance(constraint, Inequality | Equality | NonNeg | Zero) else np.nan
