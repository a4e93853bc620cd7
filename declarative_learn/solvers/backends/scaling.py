"""Rescale a conic program for a solver, and map the answer back.

Solvers stop on absolute tolerances, so they call an objective of 1e-16 optimal wherever they stand.
The cure is to make the optimum about 1. Its size is not known beforehand, so we solve, look, and
solve again if the guess was far off.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...common.types import Array
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...numerics.conic import ConicProgram, rescaled, row_max
from ..base import Settings, Solver
from ..least_squares import with_squares_reduced

_MAX_GUESSES = 6


def solve_scaled(
    conic: ConicProgram,
    solve: Callable[[ConicProgram, Settings], Candidate],
    settings: Settings,
    negligible: float,
    size: float = 0.0,
) -> Candidate:
    """`size` is a guess at the optimum's magnitude; below `negligible` an objective counts as 0."""
    size = size or np.abs(conic.c).max() or conic.curvature.max() or 1.0
    best, units = None, np.ones(conic.size)
    for _ in range(_MAX_GUESSES):
        candidate = _solve_at(conic, solve, settings, size, units)
        if best is not None and best.outcome is Outcome.SOLVED and candidate.outcome is not Outcome.SOLVED:
            break
        best = candidate
        if candidate.x is None or settings.expired:
            break
        found = max(abs(conic.objective(candidate.x)), negligible)
        far_out = np.abs(candidate.x) > 1e3 * units
        if found > 1e-2 * size and (candidate.outcome is Outcome.SOLVED or (found < 1e2 * size and not far_out.any())):
            break
        size = found
        if candidate.outcome is not Outcome.SOLVED:
            units = np.where(far_out, np.abs(candidate.x), units)
    assert best is not None
    return best


def _solve_at(
    conic: ConicProgram,
    solve: Callable[[ConicProgram, Settings], Candidate],
    settings: Settings,
    size: float,
    units: Array,
) -> Candidate:
    # Shrink each variable that the objective keeps tiny, so that its moves are as visible as any other's.
    small = np.minimum(affordable_units(conic, size), 1 / np.sqrt(np.maximum(conic.curvature / size, 1.0)))
    columns = np.where(small < 1, small, units)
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
    candidate = solve(scaled, settings)
    x, z = (v if v is not None and np.abs(v).max(initial=0.0) < 1e100 else None for v in (candidate.x, candidate.z))
    return replace(
        candidate,
        outcome=Outcome.FAILED if candidate.outcome is Outcome.SOLVED and x is None else candidate.outcome,
        x=None if x is None else x * columns,
        z=None if z is None else z * rows * size,
        search_bound=None if candidate.search_bound is None else candidate.search_bound * size + conic.constant,
    )


class ConicSolver(Solver):
    """A backend that takes the whole program as matrices."""

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        raise NotImplementedError

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        own = with_squares_reduced(problem)
        found = solve_scaled(
            replace(problem, conic=own).with_all_bounds(), self.solve_conic, settings, problem.negligible
        )
        if found.z is None:
            return found
        z, bound_multipliers = own.split_multipliers(found.z)
        return replace(found, z=z[len(z) - len(problem.conic.b) :], bound_multipliers=bound_multipliers)


def affordable_units(conic: ConicProgram, optimum: float) -> Array:
    """For each variable, 1 or else the amount of it whose linear cost is a thousand times the optimum."""
    own = 1 / np.maximum(np.abs(conic.c) / (1e3 * optimum), 1.0)
    units, A = own.copy(), conic.A
    if (own < 1).any():
        # A row such as w <= t, from an L1 penalty, keeps w as small as t.
        pairs = A.indptr[:-1][(np.diff(A.indptr) == 2) & (conic.b == 0)]
        for dear, other in ((pairs, pairs + 1), (pairs + 1, pairs)):
            passes = (own[A.indices[dear]] < 1) & (A.data[dear] != 0) & (A.data[other] != 0)
            dear, other = dear[passes], other[passes]
            np.minimum.at(units, A.indices[other], own[A.indices[dear]] * np.abs(A.data[dear] / A.data[other]))
    return units
