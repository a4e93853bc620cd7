"""What the discrete estimators share: the time limit and the counted_verdict."""

from __future__ import annotations

import time

from sklearn.exceptions import ConvergenceWarning

from ...common.caller import warn_caller
from ...data import inputs
from ...statement.solution import Solution
from ...verify.verdict import unproven, verdict

TOL = 1e-6


class Clock:
    def __init__(self, time_limit: float | None) -> None:
        self._start = time.monotonic()
        self._limit = float("inf")
        if time_limit is not None:
            self._limit = inputs.require_positive("time_limit", time_limit, infinite=True)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return self._limit - self.elapsed


def proven_bound(solution: Solution) -> float:
    """What the solver has shown of a count that it minimised."""
    if solution.objective is None or solution.gap is None or solution.gap < 0:
        return 0.0
    return solution.objective * (1 - solution.gap)


def counted_verdict(
    run: Solution, clock: Clock, errors: float, bound: float, note: str = "", doubt: str = ""
) -> Solution:
    """The solution for a model whose `errors` were counted from the data. `doubt` is what else is unproven."""
    gap = max(errors - bound, 0.0) / errors if errors else 0.0
    if gap > TOL:
        doubt = f"The best model found makes {errors:.10g} errors, and none makes fewer than {bound:.6g}."
    if doubt:
        cure = (
            "Raise time_limit."
            if clock.left <= 0 or run._stopped_short
            else run.message or "Narrow the range of the weights."
        )
        warn_caller(f"{doubt} {cure}", ConvergenceWarning)
    ended = unproven(run.solver, run.solver_status, f"{doubt} {note}".strip(), bool(doubt), time=clock.elapsed)
    return verdict(ended, TOL, is_complete=not doubt, b=0.0, objective=errors, violation=0.0, gap=gap)
