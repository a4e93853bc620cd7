"""Least squares with no constraints, whose answer comes with the reduction of its rows."""

from __future__ import annotations

import numpy as np

from ..core.squares import CompiledSquares
from ..core.standardised import Compiled
from .base import Attempt, Method, Outcome, Settings


class LeastSquares(Method):
    name = "least squares"

    def attempt(self, compiled: Compiled, settings: Settings, state: object = None) -> Attempt:
        assert isinstance(compiled, CompiledSquares)
        return Attempt(Outcome.SOLVED, "solved", compiled.to_stated(compiled.unconstrained_optimum()), np.zeros(0))
