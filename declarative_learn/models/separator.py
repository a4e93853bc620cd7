"""Separation as a linear program."""

from __future__ import annotations

import numpy as np

from ..core.passes import per_row
from ..program.builder import Program
from .base import ProgramEstimator
from .docstrings import LINEAR, documented


def require_margins(p: Program) -> None:
    """Every row that counts is classified correctly. With >= 0 in place of >= 1, w = 0 would do."""
    counted = per_row(np.greater, p._data.weights, 0) if p._data.is_weighted else None
    p.subject_to(p.margins(counted) >= 1, name="margins")


@documented(*LINEAR)
class LinearSeparator(ProgramEstimator):
    """Any plane with all margins >= 1. Raises `InfeasibleError`, with the rows at fault, if there is none."""

    def _state(self, p: Program) -> None:
        require_margins(p)
