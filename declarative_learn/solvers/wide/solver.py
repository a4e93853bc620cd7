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
from .reading import Reading

_SHARE_OF_TOL = 0.5  # the rest is left for the check's own rounding and clipping
_CHEAP_STEP, _DEAR_STEP = 3e8, 3e10  # multiplications in a dense step: first choice, and last resort


class WidePath(Method):
    name = "wide path"

    def __init__(self) -> None:
        self._reading: Reading | None = None

    def _read(self, program: Problem) -> Reading:
        if self._reading is None or self._reading.program is not program:
            self._reading = Reading(program)
        return self._reading

    def refusal(self, task: Forms) -> str | None:
        return self._read(task.compact.standardised).refusal()

    def run(self, program: Problem, settings: Settings) -> Candidate:
        reading, tol = self._read(program), _SHARE_OF_TOL * settings.tol
        problem = reading.problem
        with np.errstate(all="ignore"):  # a program with no optimum overflows, and ends as FAILED
            if problem.penalty.l1.any():
                return reading.attempt(by_working_set(_solve, problem, tol, settings))
            return reading.attempt(_solve(problem, problem.origin(), tol, settings))


def _solve(problem: WideProblem, start: Estimate, tol: float, settings: Settings) -> Estimate:
    if can_ascend(problem):
        start = ascend(problem, start, tol, settings)
        if start.outcome is not Outcome.FAILED:
            return start
    cost = dense_step_cost(problem)
    if cost <= _CHEAP_STEP and (found := solve_densely(problem, start, settings)).outcome is Outcome.SOLVED:
        return found
    found = descend(problem, start, tol, settings, frugal=cost <= _DEAR_STEP)
    is_worth_it = found.outcome is Outcome.FAILED and _CHEAP_STEP < cost <= _DEAR_STEP
    return solve_densely(problem, found, settings) if is_worth_it else found
