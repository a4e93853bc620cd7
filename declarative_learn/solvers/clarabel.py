"""Clarabel: an interior-point method for every cone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.conic import ConicProgram, Feature
from .base import Attempt, Outcome, Settings
from .through_cvxpy import ThroughCvxpy

OUTCOMES = {
    "Solved": Outcome.SOLVED,
    "AlmostSolved": Outcome.SOLVED,
    "PrimalInfeasible": Outcome.INFEASIBLE,
    "AlmostPrimalInfeasible": Outcome.INFEASIBLE,
    "DualInfeasible": Outcome.UNBOUNDED,
    "AlmostDualInfeasible": Outcome.UNBOUNDED,
    "MaxIterations": Outcome.LIMIT,
    "MaxTime": Outcome.LIMIT,
}


def read_result(result: Any) -> Attempt:
    """Clarabel's native result. A run that stalls still has a point, which the check can judge."""
    outcome = OUTCOMES.get(str(result.status), Outcome.FAILED)
    x = None if outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED) else np.array(result.x)
    return Attempt(outcome, str(result.status), x, np.array(result.z), iterations=result.iterations)


@dataclass(frozen=True)
class Clarabel(ThroughCvxpy):
    """Interior point; the most accurate general solver here.

    Parameters
    ----------
    max_iter : int, default=200
        The most iterations.
    options : dict, optional
        Clarabel's settings, by its own names. They override the library's.
    """

    max_iter: int = 200

    name = "clarabel"
    about = "interior point, through CVXPY"
    features = frozenset(Feature) - {Feature.INTEGER}

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        tolerances = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), settings.tol * 1e-4)
        return {**tolerances, "max_iter": self.max_iter, "time_limit": settings.seconds_left}

    def interpret(self, attempt: Attempt, result: Any) -> Attempt:
        native = read_result(result)
        return replace(native, z=attempt.z)
