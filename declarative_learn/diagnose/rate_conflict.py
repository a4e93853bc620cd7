"""Prove that no model meets the rates, where that can be done.

Limits on recall and on false positives allow so many errors. More disjoint sets of rows than that, none of
which can be classified without an error, are a proof. Gaps between groups give no such count.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..common.types import Array, Constraint
from ..compile.lower import lower
from ..compile.restate import excerpt
from ..data.design import Design
from ..data.passes import over_rows
from ..solvers.base import Settings
from ..statement.solution import Conflict
from ..statement.statement import Statement
from ..statement.terms import RowValues
from .conflict import infeasibility_proof, minimal

_MOST_SETS = 500


def find_rate_conflict(statement: Statement, settings: Settings) -> Conflict | None:
    settings = replace(settings, verbose=False)
    names = list(dict.fromkeys([*statement.blocks, *statement.rates]))
    if not _too_many_errors(statement, names, settings):
        return None
    return Conflict(minimal(names, lambda some: _too_many_errors(statement, some, settings)), [])


def _too_many_errors(statement: Statement, names: list[str], settings: Settings) -> bool:
    data = statement.data
    allowed: dict[str, int] = {}
    groups = []
    for limit in (limit for name in names for limit in statement.rates.get(name, ()) if not limit.compares_groups):
        errors = int((1 - limit.level if limit.kind == "min" else limit.level) * limit.sizes[0] + 1e-9)
        allowed[limit.kind] = min(errors, allowed.get(limit.kind, errors))
        groups.append(limit.group)
    if not allowed or sum(allowed.values()) >= _MOST_SETS:
        return False
    # Sets among some of the rows are proof enough.
    most = min(int(data.access.most_rows), 200 * data.design.size) if data.access.is_limited else None
    rows = over_rows(_watched, data.design, groups, most, merge=lambda a, b: np.append(a, b)[:most])
    if data.access.is_limited:
        if statement.feasibility(list(statement.blocks)).losses:
            statement = statement.feasibility([])
        statement, rows = excerpt(statement, rows), np.arange(len(rows))
    margins = RowValues(statement.w, statement.b, rows, statement.data.n_rows, "margins")
    convex = [c for name in names for c in statement.blocks.get(name, ())]
    # With a free intercept and nothing else, correct rows can be given margins of 1. Otherwise 0 is all that follows.
    ways: list[tuple[list[Constraint], float]] = [([], 1.0)] if data.design.intercept or "max" not in allowed else []
    for others, level in ways + [(convex, 0.0)] * bool(convex):
        correct: Constraint = margins >= level
        question = replace(statement.feasibility([]), blocks={"": (*others, correct)})
        lowered = lower(question, expand_losses=True)
        for _ in range(sum(allowed.values()) + 1):
            if settings.expired or (proof := infeasibility_proof(lowered, settings)) is None:
                break
            bounds, used = lowered.bounds, proof.bounds.rows[proof.bounds.owner == correct.id]
            lowered = lowered.with_bounds(bounds[(bounds.owner != correct.id) | ~np.isin(bounds.rows, used)])
        else:
            return True
    return False


def _watched(design: Design, groups: list[Array], most: int | None) -> Array:
    rows = np.flatnonzero(np.any(np.equal(groups, 0), axis=0)) + design.first_row
    return rows[:most]
