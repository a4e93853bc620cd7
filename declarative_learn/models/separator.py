"""Separation as a linear program."""

from __future__ import annotations

from ..program.builder import Program
from .estimator.base import ProgramEstimator
from .estimator.docstrings import LINEAR, documented


def require_margins(p: Program) -> None:
    """Every row that counts is classified correctly. With >= 0 in place of >= 1, w = 0 would do."""
    p.subject_to(p.margins(p.sample_weight > 0) >= 1, name="margins")


@documented(*LINEAR)
class LinearSeparator(ProgramEstimator):
    """Any plane with all margins >= 1. Raises `InfeasibleError`, with the rows at fault, if there is none."""

    def _state(self, p: Program) -> None:
        require_margins(p)
