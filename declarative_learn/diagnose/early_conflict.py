"""Two kinds of conflict that solvers miss, or labour over. They are looked for before any solver runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Inequality

from ..common.types import Constraint
from ..compile.lower import lower
from ..compile.restate import on_rows
from ..compile.row_bounds import as_row_bounds
from ..statement.solution import Conflict, Solution, Status
from ..statement.statement import Statement
from ..statement.terms import LossSum, find
from .conflict import minimal


def crossed_bounds(statement: Statement) -> Conflict:
    def crosses(names: Sequence[str]) -> bool:
        return bool(lower(statement.feasibility(names)).crossed_weights().size)

    return Conflict(minimal(list(statement.blocks), crosses), [])


def _is_cap(constraint: Constraint) -> bool:
    return isinstance(constraint, Inequality) and any(True for _ in find(constraint, LossSum))


def impossible_caps(statement: Statement, solve: Callable[[Statement], Solution | None]) -> Conflict | None:
    """Caps on losses cannot hold if their least excess, under the other constraints, is provably positive."""

    def least_excess(names: Sequence[str], rows: Sequence[int] | None = None) -> Solution | None:
        caps: list[Constraint] = []
        others: list[Constraint] = []
        for constraint in (c for name in names for c in statement.blocks[name]):
            bounds = None if rows is None else as_row_bounds(constraint, statement.data)
            if bounds is None:
                (caps if _is_cap(constraint) else others).append(constraint)
            elif len(part := bounds[np.isin(statement.data.owners(bounds.rows), np.asarray(rows))]):
                others.append(on_rows(statement, part) >= part.stretch * part.lower)
        # A cap by a variable that nothing else holds, as in an epigraph, can always be met.
        held = {each.id for node in [statement.w, statement.b, *others] for each in node.variables()}
        if not caps or not all(each.id in held for cap in caps for each in cap.variables()):
            return None
        excesses = [cp.max(cap.expr) if cap.expr.ndim else cap.expr for cap in caps]
        worst = cp.maximum(*excesses) if len(caps) > 1 else excesses[0]
        found = solve(replace(statement.feasibility([]), objective=worst, blocks={"": (*others,)} if others else {}))
        if found is None or found.status is not Status.OPTIMAL or found.objective is None:
            return None
        size = max(np.abs(found.value(side)).max() for cap in caps for side in cap.args)
        return found if found.objective > 1e-6 * size else None

    if (whole := least_excess(list(statement.blocks))) is None:
        return None
    names = minimal(list(statement.blocks), lambda some: least_excess(some) is not None)
    bounds = lower(statement.feasibility(names)).bounds
    rows: list[int] = []
    if len(bounds) and not statement.data.access.is_limited and (found := least_excess(names)):
        tight = bounds.rows[bounds.shortfall(found._point.scores) > -1e-6] if found._point else bounds.rows
        rows = minimal(
            np.unique(statement.data.owners(tight)).tolist(), lambda some: least_excess(names, some) is not None
        )
    capped = [name for name, block in statement.blocks.items() if any(map(_is_cap, block))]
    return Conflict(names, rows, relaxation=dict.fromkeys(capped, float(whole.objective or 0.0)))
