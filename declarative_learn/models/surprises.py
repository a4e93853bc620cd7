"""Warn of a fit that meets its constraints in a way that the user is unlikely to want."""

from __future__ import annotations

from typing import Any

from ..core.solution import Solution
from ..program.builder import Program


def warn_of_surprises(estimator: Any, p: Program, solution: Solution) -> None:
    pass
