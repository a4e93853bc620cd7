"""The backend for wide data: coordinate ascent while it is quick, then Newton-CG from where it stopped."""

from __future__ import annotations

import numpy as np

from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ..base import Method, Settings
from .ascent import ascend, can_ascend
from .columns import by_working_set
from .dense import dense_step_cost, solve_densely
from .newton import descend
from .problem import Estimate, WideProblem
from .sparse_lp import is_sparse_lp, solve_sparse_lp
from .translation import Translation

_SHARE_OF_TOL = 0.5  # the rest is left for the check's own rounding and clipping
_CHEAP_STEP, _DEAR_STEP = 3e8, 3e10  # multiplications in a dense step: first choice, and last resort


class WidePath(Method):
    name = "wide path"

    def __init__(self) -> None:
        self._translation: Translation | None = None

    def _translated(self, program: Problem) -> Translation:
        if self._translation is None or self._translation.program is not program:
            self._translation = Translation(program)
        return self._translation

    def refusal(self, forms: Forms) -> str | None:
        return self._translated(forms.compact.standardised).refusal()

    def run(self, program: Problem, settings: Settings) -> Candidate:
        translation, tol = self._translated(program), _SHARE_OF_TOL * settings.tol
        problem = translation.problem
        with np.errstate(all="ignore"):  # a program with no optimum overflows, and ends as FAILED
            if problem.penalty.l1.any():
                # The check charges a multiplier that passes an L1 term by the whole objective, for each of K classes.
                return translation.candidate(by_working_set(_solve, problem, tol / program.design.width**2, settings))
            return translation.candidate(_solve(problem, problem.origin(), tol, settings))


def _solve(problem: WideProblem, start: Estimate, tol: float, settings: Settings) -> Estimate:
    if can_ascend(problem):
        start = ascend(problem, start, tol, settings)
        if start.outcome is not Outcome.FAILED:
            return start
    cost = dense_step_cost(problem)
    if cost <= _CHEAP_STEP and (found := solve_densely(problem, start, settings)).outcome is Outcome.SOLVED:
        return found
    if is_sparse_lp(problem):
        found = solve_sparse_lp(problem, start, settings)
        if found.outcome is Outcome.SOLVED or settings.expired:
            return found
    found = descend(problem, start, tol, settings, frugal=cost <= _DEAR_STEP)
    is_worth_it = found.outcome is Outcome.FAILED and _CHEAP_STEP < cost <= _DEAR_STEP
    return solve_densely(problem, found, settings) if is_worth_it else found
