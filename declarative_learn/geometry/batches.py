"""Solve a program that holds many labellings side by side."""

from __future__ import annotations

from ..core.errors import SolverError
from ..core.solution import Solution, Status
from ..program.builder import Program


def vertex(p: Program) -> Solution:
    """By the simplex method, whose point is exact in each part and whose multipliers name few rows."""
    solution = p.solve("highs")
    if solution.status is not Status.OPTIMAL:
        raise SolverError(f"The labellings could not be decided. {solution.message}")
    return solution
