"""Decide whether constraints can hold and, if not, find a minimal set that cannot."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..common.types import Array
from ..compile.candidate import Candidate, Outcome
from ..compile.lower import lower
from ..compile.problem import Lowered, Problem
from ..compile.restate import excerpt
from ..data.passes import over_rows
from ..solvers.backends.highs import HiGHS
from ..solvers.base import Settings
from ..solvers.newton.fast_path import FastPath
from ..solvers.precise.solver import PrecisePath
from ..statement.solution import Conflict
from ..statement.statement import Statement
from ..verify.point import examine, read_point
from .farkas import Proof, proof_from

T = TypeVar("T")


def _lowered(statement: Statement, names: Sequence[str]) -> Lowered:
    return lower(statement.feasibility(names), expand_losses=not statement.data.access.is_limited)


def _searches(lowered: Lowered, settings: Settings) -> Iterator[Candidate]:
    """For a feasible point or a ray. The second is for when the first settles nothing."""
    conic = lowered.conic
    yield (HiGHS() if conic.integer.size and conic.is_polyhedral else FastPath()).solve(lowered, settings)
    if not settings.expired and (path := PrecisePath()).takes(lowered):
        yield path.solve(lowered, replace(settings, verbose=False))


def infeasibility_proof(lowered: Lowered, settings: Settings, rows: Sequence[int] | None = None) -> Proof | None:
    if rows is not None:
        lowered = lowered.with_bounds(lowered.bounds[np.isin(lowered.statement.data.owners(lowered.bounds.rows), rows)])
    if not len(lowered.conic.b) and not len(lowered.bounds):
        return None
    for candidate in _searches(lowered, settings):
        if candidate.outcome is Outcome.INFEASIBLE and lowered.conic.integer.size and lowered.conic.is_polyhedral:
            return Proof(lowered.bounds, np.zeros(0))  # branch and bound leaves no short proof
        if candidate.x is not None and _seems_to_hold(lowered, candidate.x, settings.tol):
            break
        if proof := proof_from(lowered, candidate):
            return proof
    return None


def _seems_to_hold(lowered: Lowered, own: Array, tol: float) -> bool:
    """No proof rests on this. It only ends the search for one."""
    data, conic, bounds = lowered.statement.data, lowered.conic, lowered.bounds
    rows = np.arange(data.n_rows) if lowered.row_maps else bounds.rows
    scores = np.zeros(data.n_rows)
    scores[rows] = data.rows_at(rows) @ own[: data.n_features] + own[data.n_features : data.design.size].sum()
    y = lowered.completed(own, scores)
    if len(conic.b) and not (conic.cones.distance_outside(conic.b - conic.A @ y) <= tol * lowered.row_sizes(y)).all():
        return False
    return bool((bounds.shortfall(scores) <= tol * np.where(bounds.lower == 0, 1.0, np.abs(bounds.lower))).all())


def is_feasible(statement: Statement, settings: Settings) -> bool:
    """True only if a point was found and checked."""
    if not statement.blocks:
        return True
    lowered = _lowered(statement, list(statement.blocks))
    points = (candidate.x for candidate in _searches(lowered, settings) if candidate.x is not None)
    return any(examine(lowered, read_point(lowered, x, snap=False), x).violation <= settings.tol for x in points)


def find_conflict(statement: Statement, settings: Settings) -> Conflict | None:
    """A minimal conflict, if infeasibility can be proved."""
    settings, names, owners = replace(settings, verbose=False), list(statement.blocks), statement.data.owners
    lowered = _lowered(statement, names)
    if statement.data.access.is_limited:
        return _conflict_among_working_rows(statement, lowered.standardised, settings)
    if (proof := infeasibility_proof(lowered, settings)) is None:
        return None
    if not lowered.conic.integer.size:  # what is left is small, and a conflict cut short would not be minimal
        settings = replace(settings, deadline=np.inf)

    rows = np.unique(owners(proof.bounds.rows)).tolist()
    if len(names) > 1:
        names = minimal(names, lambda some: infeasibility_proof(_lowered(statement, some), settings, rows) is not None)
        lowered = _lowered(statement, names)
        proof = infeasibility_proof(lowered, settings, rows) or proof
        rows = np.unique(owners(proof.bounds.rows)).tolist()
    if not (proof.is_vertex and np.count_nonzero(np.isin(owners(lowered.bounds.rows), rows)) == len(rows)):
        rows = minimal(rows, lambda some: infeasibility_proof(lowered, settings, some) is not None)
        proof = infeasibility_proof(lowered, settings, rows) or proof
    return Conflict(names, rows, None if len(lowered.conic.b) else _point_in_both_hulls(statement, proof))


def _conflict_among_working_rows(statement: Statement, program: Problem, settings: Settings) -> Conflict | None:
    """The few rows on which the search gives up hold a conflict, which is then found and proved in memory."""
    if program.losses:
        return None
    rows = np.zeros(0, int)
    if len(program.bounds):
        candidate = FastPath().run(program, settings)
        if candidate.x is not None or candidate.bound_multipliers is None:
            return None
        rows = over_rows(_active_rows, program, candidate.bound_multipliers, merge=np.union1d)
    conflict = find_conflict(excerpt(statement, rows), settings)
    return conflict and replace(conflict, rows=rows[conflict.rows].tolist())


def _active_rows(program: Problem, multipliers: Array) -> Array:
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
