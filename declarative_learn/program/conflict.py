"""Decide whether constraints can hold and, if not, find a minimal set that cannot."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..core.compiled import Compiled, RowProgram
from ..core.passes import over_rows
from ..core.solution import Conflict
from ..core.statement import Statement
from ..core.task import compile_statement
from ..core.types import Array
from ..solvers.base import Attempt, Outcome, Settings
from ..solvers.highs import HiGHS
from ..solvers.structured.fast_path import FastPath
from .check import examine, read_point
from .excerpt import excerpt
from .farkas import Proof, verified

T = TypeVar("T")


def _compiled(statement: Statement, names: Sequence[str]) -> Compiled:
    return compile_statement(statement.feasibility(names), expand_losses=not statement.data.is_spread)


def _search(program: RowProgram, settings: Settings) -> Attempt:
    if program.conic.integer.size and program.conic.is_polyhedral:
        return HiGHS().run(program, settings)
    return FastPath().run(program, settings)


def infeasibility_proof(program: RowProgram, settings: Settings, rows: Sequence[int] | None = None) -> Proof | None:
    if rows is not None:
        program = replace(program, bounds=program.bounds[np.isin(program.bounds.rows, rows)])
    if not len(program.conic.b) and not len(program.bounds):
        return None
    attempt = _search(program, settings)
    if attempt.outcome is Outcome.INFEASIBLE and program.conic.integer.size and program.conic.is_polyhedral:
        return Proof(program.bounds, np.zeros(0))  # branch and bound leaves no short proof
    if attempt.outcome not in (Outcome.INFEASIBLE, Outcome.FAILED) or attempt.z is None:
        return None
    multipliers = np.zeros(len(program.bounds)) if attempt.bound_multipliers is None else attempt.bound_multipliers
    return verified(program, attempt.z, multipliers)


def is_feasible(statement: Statement, settings: Settings) -> bool:
    """True only if a point was found and checked."""
    if not statement.blocks:
        return True
    compiled = _compiled(statement, list(statement.blocks))
    x = _search(compiled.program, settings).x
    return x is not None and examine(compiled, read_point(compiled, x, snap=False), x).violation <= settings.tol


def find_conflict(statement: Statement, settings: Settings) -> Conflict | None:
    """A minimal conflict, if infeasibility can be proved."""
    settings, names = replace(settings, verbose=False), list(statement.blocks)
    program = _compiled(statement, names).program
    if statement.data.is_spread:
        return _conflict_among_working_rows(statement, program, settings)
    if (proof := infeasibility_proof(program, settings)) is None:
        return None
    if not program.conic.integer.size:  # what is left is small, and a conflict cut short would not be minimal
        settings = replace(settings, deadline=np.inf)
    rows = np.unique(proof.bounds.rows).tolist()
    if len(names) > 1:
        names = minimal(
            names, lambda some: infeasibility_proof(_compiled(statement, some).program, settings, rows) is not None
        )
        program = _compiled(statement, names).program
        proof = infeasibility_proof(program, settings, rows) or proof
        rows = np.unique(proof.bounds.rows).tolist()
    if not (proof.is_vertex and np.count_nonzero(np.isin(program.bounds.rows, rows)) == len(rows)):
        rows = minimal(rows, lambda some: infeasibility_proof(program, settings, some) is not None)
        proof = infeasibility_proof(program, settings, rows) or proof
    return Conflict(names, rows, None if len(program.conic.b) else _point_in_both_hulls(statement, proof))


def _conflict_among_working_rows(statement: Statement, program: RowProgram, settings: Settings) -> Conflict | None:
    """The few rows on which the search gives up hold a conflict, which is then found and proved in memory."""
    if program.losses:
        return None
    rows = np.zeros(0, int)
    if len(program.bounds):
        attempt = _search(program, settings)
        if attempt.x is not None or attempt.bound_multipliers is None:
            return None
        rows = over_rows(_pulling_rows, program, attempt.bound_multipliers, merge=np.union1d)
    conflict = find_conflict(excerpt(statement, rows), settings)
    return conflict and replace(conflict, rows=rows[conflict.rows].tolist())


def _pulling_rows(program: RowProgram, multipliers: Array) -> Array:
    return np.unique(program.bounds.rows[multipliers > 0]) + program.design.first_row


def minimal(members: list[T], conflicts: Callable[[list[T]], bool]) -> list[T]:
    """Drop members while the rest still conflict: in large runs first, and at last one at a time."""
    run = len(members)
    while run:
        start = 0
        while start < len(members):
            rest = members[:start] + members[start + run :]
            if conflicts(rest):
                members = rest
            else:
                start += run
        run //= 2
    return members


def _point_in_both_hulls(statement: Statement, proof: Proof) -> Array | None:
    """With a free intercept, the proof's weights on each class sum alike and average to the same point."""
    data, bounds = statement.data, proof.bounds
    if data.kernel is not None:
        return None
    if not data.design.intercept or data.classes is None or (bounds.signs != data.y[bounds.rows]).any():
        return None
    weights = np.where(bounds.signs > 0, proof.multipliers, 0.0)
    return np.asarray(weights / weights.sum() @ data.X[bounds.rows])
