"""OSQP: a first-order method for QPs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..core.conic import ConicProgram, Feature
from .base import Attempt, Outcome, Settings
from .through_cvxpy import ThroughCvxpy

_SOLVED_INACCURATE = 2  # given only at the iteration or time limit
_INTERRUPTED = 10


@dataclass(frozen=True)
class OSQP(ThroughCvxpy):
    """Operator splitting for LPs and QPs; slow on thin margins."""

    max_iter: int = 100_000

    name = "osqp"
    about = "operator splitting, through CVXPY"
    features = frozenset({Feature.QUADRATIC})
    takes_over_terminal = True

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        return {
            **dict.fromkeys(("eps_abs", "eps_rel"), settings.tol * 1e-3),
            **dict.fromkeys(("eps_prim_inf", "eps_dual_inf"), 1e-7),
            "max_iter": self.max_iter,
            "time_limit": min(settings.seconds_left, 1e10),
        }

    def interpret(self, attempt: Attempt, result: Any) -> Attempt:
        if result.info.status_val == _INTERRUPTED:
            raise KeyboardInterrupt
        outcome = Outcome.LIMIT if result.info.status_val == _SOLVED_INACCURATE else attempt.outcome
        return replace(attempt, outcome=outcome, own_status=result.info.status)
