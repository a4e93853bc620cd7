"""What the discrete estimators share: the time limit and the verdict."""

from __future__ import annotations

import math
import time

from sklearn.exceptions import ConvergenceWarning

from ...common.caller import warn_caller
from ...data import inputs
from ...solvers.base import Settings
from ...statement.solution import Solution
from ...verify.verdict import unproven, verdict

TOL = 1e-6


def settings_from(began: float, time_limit: float | None) -> Settings:
    seconds = math.inf if time_limit is None else inputs.require_positive("time_limit", time_limit, infinite=True)
    return Settings(TOL, began + seconds)


def proven_bound(solution: Solution) -> float:
    """What the solver has shown of a count that it minimised."""
    if solution.objective is None or solution.gap is None or solution.gap < 0:
        return 0.0
    return solution.objective * (1 - solution.gap)


def counted_verdict(
    run: Solution, settings: Settings, began: float, errors: float, bound: float, note: str = "", doubt: str = ""
) -> Solution:
    """The solution for a model whose `errors` were counted from the data. `doubt` is what else is unproven."""
    gap = max(errors - bound, 0.0) / errors if errors else 0.0
    if gap > TOL:
        doubt = f"The best model found makes {errors:.10g} errors, and none makes fewer than {bound:.6g}."
    if doubt:
        cure = (
            "Raise time_limit."
            if settings.expired or run._stopped_short
            else run.message or "Narrow the range of the weights."
        )
        warn_caller(f"{doubt} {cure}", ConvergenceWarning)
    message = f"{doubt} {note}".strip()
    ended = unproven(run.solver, run.solver_status, message, bool(doubt), time=time.monotonic() - began)
    return verdict(ended, TOL, is_complete=not doubt, b=0.0, objective=errors, violation=0.0, gap=gap)
