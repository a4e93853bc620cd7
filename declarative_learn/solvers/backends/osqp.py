"""OSQP: a first-order method for QPs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...compile.candidate import Candidate, Outcome
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from .through_cvxpy import ThroughCvxpy

_SOLVED_INACCURATE = 2  # given only at the iteration or time limit
_INTERRUPTED = 10


@dataclass(frozen=True)
class OSQP(ThroughCvxpy):
    """Operator splitting for LPs and QPs; slow on thin margins.

    Parameters
    ----------
    max_iter : int, default=100000
        The most iterations.
    options : dict, optional
        OSQP's settings, by its own names. They override the library's.
    """

    max_iter: int = 100_000

    name = "osqp"
    about = "operator splitting, through CVXPY"
    features = frozenset({Feature.QUADRATIC})
    takes_over_terminal = True

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        # OSQP polishes only a run that it has finished. A loose run, polished, is often exact where a
        # tight one would never finish.
        for accuracy in (1e-3, 1e-5):
            rough = super().solve_conic(conic, replace(settings, tol=1e3 * accuracy))
            if rough.outcome is not Outcome.SOLVED or _is_exact(conic, rough, 1e-3 * settings.tol):
                return rough
        return super().solve_conic(conic, settings)

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        return {
            "polish_refine_iter": 30,
            **dict.fromkeys(("eps_abs", "eps_rel"), settings.tol * 1e-3),
            **dict.fromkeys(("eps_prim_inf", "eps_dual_inf"), 1e-7),
            "max_iter": self.max_iter,
            "time_limit": min(settings.seconds_left, 1e10),
        }

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        if result.info.status_val == _INTERRUPTED:
            raise KeyboardInterrupt
        outcome = Outcome.LIMIT if result.info.status_val == _SOLVED_INACCURATE else candidate.outcome
        return replace(candidate, outcome=outcome, own_status=result.info.status)


def _is_exact(conic: ConicProgram, candidate: Candidate, accuracy: float) -> bool:
    if candidate.x is None or candidate.z is None:
        return False
    slack, z = conic.b - conic.A @ candidate.x, conic.cones.into_dual(candidate.z)
    errors = [conic.cones.distance_outside(slack), conic.P @ candidate.x + conic.c + z @ conic.A, z * slack]
    return bool(np.abs(np.concatenate(errors)).max() <= accuracy)
