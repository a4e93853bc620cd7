"""Rescale a conic program for a solver, and map the answer back.

Solvers stop on absolute tolerances, so they call an objective of 1e-16 optimal wherever they stand.
The cure is to make the optimum about 1. Its size is not known beforehand, so we solve, look, and
solve again if the guess was far off.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.compiled import RowProgram
from ..core.conic import ConicProgram, rescaled, row_max
from .base import Attempt, Outcome, Settings, Solver

_MAX_GUESSES = 6
_DEAREST_UNIT = 1e3  # one unit of a variable may cost at most this many optima


def solve_scaled(
    conic: ConicProgram,
    solve: Callable[[ConicProgram, Settings], Attempt],
    settings: Settings,
    negligible: float,
    size: float = 0.0,
) -> Attempt:
    """`size` is a guess at the optimum's magnitude; below `negligible` an objective counts as 0."""
    size = size or np.abs(conic.c).max() or conic.P.diagonal().max() or 1.0
    best = None
    for _ in range(_MAX_GUESSES):
        attempt = _solve_at(conic, solve, settings, size)
        if best is not None and best.outcome is Outcome.SOLVED and attempt.outcome is not Outcome.SOLVED:
            break
        best = attempt
        if attempt.x is None or settings.expired:
            break
        found = max(abs(conic.objective(attempt.x)), negligible)
        if found > 1e-2 * size and (attempt.outcome is Outcome.SOLVED or found < 1e2 * size):
            break
        size = found
    assert best is not None
    return best


def _solve_at(
    conic: ConicProgram, solve: Callable[[ConicProgram, Settings], Attempt], settings: Settings, size: float
) -> Attempt:
    dearness = np.maximum(
        np.sqrt(np.abs(conic.P.diagonal()) / size), np.abs(conic.c) / (_DEAREST_UNIT * size)
    )
    columns = 1 / np.maximum(dearness, 1.0)
    columns[conic.integer] = 1.0
    norms = conic.cones.block_max(row_max(conic.A, columns))
    rows = 1 / np.where(norms > 0, norms, 1.0)
    scaled = replace(
        conic,
        P=rescaled(conic.P, columns / size, columns),
        c=conic.c * columns / size,
        constant=0.0,
        A=rescaled(conic.A, rows, columns),
        b=conic.b * rows,
    )
    attempt = solve(scaled, settings)
    has_x = attempt.x is not None and np.abs(attempt.x).max() < 1e100
    has_z = attempt.z is not None and np.abs(attempt.z).max(initial=0.0) < 1e100
    return replace(
        attempt,
        outcome=Outcome.FAILED if attempt.outcome is Outcome.SOLVED and not has_x else attempt.outcome,
        x=attempt.x * columns if has_x else None,
        z=attempt.z * rows * size if has_z else None,
        search_bound=None if attempt.search_bound is None else attempt.search_bound * size + conic.constant,
    )


class ConicSolver(Solver):
    """A backend that takes the whole program as matrices."""

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Attempt:
        raise NotImplementedError

    def run(self, program: RowProgram, settings: Settings) -> Attempt:
        attempt = solve_scaled(program.with_all_bounds(), self.solve_conic, settings, program.negligible)
        if attempt.z is None:
            return attempt
        z, bound_multipliers = program.conic.split_multipliers(attempt.z)
        return replace(attempt, z=z, bound_multipliers=bound_multipliers)
