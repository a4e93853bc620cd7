"""Solve a program that holds many labellings side by side."""

from __future__ import annotations

from ..common.errors import SolverError
from ..program.builder import Program
from ..statement.solution import Solution, Status


def vertex(p: Program) -> Solution:
    """By the simplex method, whose point is exact in each part and whose multipliers name few rows."""
    solution = p.solve("highs")
    if solution.status is not Status.OPTIMAL:
        raise SolverError(f"The labellings could not be decided. {solution.message}")
    return solution
