"""The least total loosening of the named constraints that makes a program feasible."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, Inequality

from ..common.types import Array, Constraint, Expression
from ..compile.lower import lower
from ..compile.restate import bounds_at_hand, on_rows
from ..compile.row_bounds import RowBounds, as_row_bounds
from ..data.design import Design
from ..data.passes import over_rows
from ..solvers.backends.clarabel import PolishedClarabel
from ..solvers.backends.highs import HiGHS
from ..solvers.base import Settings
from ..statement.statement import Statement
from ..statement.terms import LossSum, find
from ..verify.point import examine, point_at, read_point


def smallest_relaxation(statement: Statement, first_rows: list[int], settings: Settings) -> dict[str, float] | None:
    """By name, how far each side must give, in its own units. It cures every conflict, not just the one found.

    Bounds on rows are brought in as they turn out to matter, starting with `first_rows`.
    """
    data, names = statement.data, list(statement.blocks)
    give = cp.Variable(len(names), nonneg=True)
    general: list[Constraint] = []
    row_bounds: list[tuple[int, RowBounds]] = []
    for k, block in enumerate(statement.blocks.values()):
        for constraint in block:
            if (bounds := as_row_bounds(constraint, data)) is None:
                general += _loosened(constraint, give[k])
            else:
                row_bounds.append((k, bounds))
    if data.access.is_limited and any(True for constraint in general for _ in find(constraint, LossSum)):
        return None
    kept, (places, bounds_of) = (
        np.sort(data.entries(np.unique(first_rows).astype(int))),
        ([k for k, _ in row_bounds], [b for _, b in row_bounds]),
    )
    while not settings.expired:
        local, parts = bounds_at_hand(statement, bounds_of, kept)
        some = [(k, part) for k, part in zip(places, parts, strict=True) if len(part)]
        rows = [on_rows(local, part) + give[k] >= part.stretch * part.lower for k, part in some]
        loose = replace(local, objective=cp.sum(give), maximize=False, blocks={"": (*general, *rows)}, rates={})
        lowered = lower(loose, expand_losses=True)
        # A vertex loosens few constraints, where an interior point would spread a tie over all of them.
        backend = HiGHS() if lowered.standardised.conic.is_polyhedral else PolishedClarabel()
        if (x := backend.solve(lowered, settings).x) is None:
            return None
        point = read_point(lowered, x, snap=False)
        amounts, count = point.others[give.id], max(2 * data.design.size, len(kept) // 2)
        scores = point_at(statement, point.w, point.b, {}).scores
        about = data.design, scores, bounds_of, amounts[places], kept, count
        worst = over_rows(_worst_rows, *about, merge=partial(_worst_of, count))
        if not len(worst) or worst[0, 0] <= 1e-9:
            if examine(lowered, point, x).violation > settings.tol:
                return None
            return {name: float(r) for name, r in zip(names, amounts, strict=True) if r > 1e-7 * amounts.max()}
        kept = np.union1d(kept, worst[:, 1].astype(int))
        if len(kept) > data.access.most_rows:
            break
    return None


def _worst_rows(
    design: Design, scores: Array, bounds: list[RowBounds], amounts: Array, kept: Array, count: int
) -> Array:
    """Pairs of excess and position."""
    excess = np.zeros(design.n_rows)
    for each, amount in zip(bounds, amounts, strict=True):
        np.maximum.at(excess, each.rows, each.shortfall(scores) - amount / each.stretch)
    excess[design.locate(kept)[1]] = 0.0
    rows = np.flatnonzero(excess)
    return _worst_of(count, np.column_stack([excess[rows], rows + design.first_row]))


def _worst_of(count: int, *pairs: Array) -> Array:
    both = np.vstack(pairs)
    return both[np.argsort(-both[:, 0])[:count]]


def _loosened(constraint: Constraint, amount: Expression) -> list[Constraint]:
    if isinstance(constraint, Inequality):
        return [constraint.expr <= amount]
    if isinstance(constraint, Equality):
        return [constraint.expr <= amount, constraint.expr >= -amount]
    if isinstance(constraint, SOC):
        return [SOC(constraint.args[0] + amount, constraint.args[1], axis=constraint.axis)]
    if isinstance(constraint, PSD):
        return [constraint.expr + amount * np.eye(constraint.shape[0]) >> 0]
    return [constraint]
