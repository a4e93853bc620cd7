"""SCS: a first-order method for every cone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ...compile.candidate import Candidate, Outcome
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from .through_cvxpy import ThroughCvxpy

_INACCURATE = (2, -6, -7)  # SCS's best guess when it reaches its iteration or time limit
_INTERRUPTED = -5


@dataclass(frozen=True)
class SCS(ThroughCvxpy):
    """Operator splitting for every cone; slow on thin margins.

    Parameters
    ----------
    max_iter : int, default=100000
        The most iterations.
    options : dict, optional
        SCS's settings, by its own names. They override the library's.
    """

    max_iter: int = 100_000

    name = "scs"
    about = "operator splitting, through CVXPY"
    features = frozenset(Feature) - {Feature.INTEGER}
    takes_over_terminal = True

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        return {
            **dict.fromkeys(("eps_abs", "eps_rel", "eps_infeas"), settings.tol * 1e-3),
            # SCS may otherwise pick MKL, whose set-up is slow on dense rows, ignores the limit and loses Ctrl-C.
            **({} if "use_indirect" in self.options else {"linear_solver": "qdldl"}),
            "max_iters": self.max_iter,
            "time_limit_secs": min(settings.seconds_left, 1e10),
        }

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        info = result["info"]
        if info["status_val"] == _INTERRUPTED:
            raise KeyboardInterrupt
        outcome = Outcome.LIMIT if info["status_val"] in _INACCURATE else candidate.outcome
        return replace(candidate, outcome=outcome, own_status=info["status"])
