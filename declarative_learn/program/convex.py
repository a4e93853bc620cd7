"""From a convex statement to a solution: try methods in turn, until the answer of one is proved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.losses import PerceptronLoss
from ..core.lowered import Lowered
from ..core.passes import over_rows
from ..core.process import cached_property
from ..core.solution import Solution, Status
from ..core.statement import Statement
from ..core.task import Task
from ..core.threads import own_threads
from ..core.types import Array
from ..solvers import auto, registry
from ..solvers.base import Attempt, Method, Outcome, Settings, Solver
from ..solvers.precise.solver import PrecisePath
from ..verify.optimal import Certificate, certify, judged
from ..verify.point import Examined, examine, read_point
from . import explain
from .conflict import find_conflict, is_feasible
from .culprits import with_culprits
from .early_conflict import crossed_bounds, impossible_caps
from .intercept import centre_intercept
from .recession import Separation, has_descent_ray
from .relaxation import smallest_relaxation


def solve_convex(statement: Statement, named: Solver | None, settings: Settings, state: Any = None) -> Solution:
    """`named` is None for "auto". `state` is that of a solution to resume from."""
    with own_threads():
        return _Solve(Task(statement), named, settings).best(state)


def find_point(statement: Statement, settings: Settings) -> Solution | None:
    """A solution whose constraints hold, or None. No time goes into explaining a failure."""
    with own_threads():
        return _Solve(Task(statement), None, settings).first_point()


def check_attempt(task: Task, name: str, why: str, attempt: Attempt, settings: Settings) -> Solution:
    """Judge a point that "auto" has found for `task.compact.lowered` in some other way."""
    solve = _Solve(task, None, settings)
    found = solve.examined(task.compact.lowered, attempt, snap=True)
    return solve.judged(_Tried(_unproven(name, f"{name} (auto: {why})", attempt, False), attempt, found))


def _infimum(settings: Settings, statement: Statement) -> Solution:
    """Only whether the least value is positive matters. Separated rows, which put it out of reach, are no obstacle."""
    return _Solve(Task(statement), None, settings, must_attain=False).best(None, enough=0.0)


def _unproven(name: str, label: str, attempt: Attempt, is_late: bool) -> Solution:
    stopped = attempt.outcome is Outcome.LIMIT or is_late
    if attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
        message = f"{name} calls the program {attempt.outcome.name.lower()}, but the check found no proof."
    elif attempt.x is None:
        message = f"{name} {'reached a limit' if stopped else 'failed'} ({attempt.own_status}) and gave no point."
    else:
        message = f"{name} ended with {attempt.own_status!r}"
    return Solution(
        Status.LIMIT if stopped else Status.INACCURATE,
        label,
        attempt.own_status,
        message,
        iterations=attempt.iterations,
        trace=attempt.trace,
        _corrections=attempt.corrections,
        _state=attempt.state,
        _stopped_short=stopped,
    )


@dataclass(frozen=True)
class _Tried:
    unproven: Solution
    attempt: Attempt
    found: Examined | None


class _Solve:
    def __init__(self, task: Task, named: Solver | None, settings: Settings, must_attain: bool = True) -> None:
        self._task, self._statement, self._named, self._settings = task, task.statement, named, settings
        self._must_attain = must_attain
        self._certificate: Certificate | None = None
        self._separation: Separation | None = None  # if it is possible
        self._direction: Array | None = None  # of separation, if a point has shown one

    def best(self, state: Any, enough: float = -np.inf) -> Solution:
        """A feasible point whose objective is below `enough` ends the search, proved or not."""
        tried: list[_Tried] = []
        for method, label in self._routes():
            if self._must_attain and not tried and (decided := self._decided_beforehand(label)):
                return decided
            self._settings.report(f"solver: {label}")
            tried.append(latest := self._try(method, label, None if tried else state))
            if self._named is not None and self._holds(latest) and not self._proves(latest):
                self._refine_multipliers()
            if self._direction is not None and self._is_feasible:
                return self._separated(latest.unproven, self._direction)
            # A later method's multipliers may prove an earlier point, which has had more care for its zeros.
            if proved := next(filter(self._proves, tried), None):
                return self.judged(proved)
            if latest.found is not None and self._holds(latest) and latest.found.cost < enough:
                return self.judged(latest)
            if self._may_have_no_answer(latest) and (solution := self._without_answer(latest.unproven)):
                return solution
            # Where the precise path has converged, a general solver would only take long to fail.
            if self._settings.expired or (isinstance(method, PrecisePath) and latest.attempt.outcome is Outcome.SOLVED):
                break
        solution = self.judged(min(tried, key=self._shortcoming))
        if self._settings.expired or not self._statement.is_convex or self._statement.data.kernel:
            return solution
        return with_culprits(solution, self._statement.data)

    def first_point(self) -> Solution | None:
        for method, label in self._routes():
            latest = self._try(method, label, None)
            if latest.attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
                break
            if self._holds(latest):
                return self.judged(latest)
        return None

    def _routes(self) -> Iterator[tuple[Method, str]]:
        if self._named is None:
            yield from ((method, f"{method.name} (auto: {why})") for method, why in auto.routes(self._task))
        elif reason := self._named.refusal(self._task):
            raise registry.unsupported(self._task, reason)
        else:
            yield self._named, self._named.name

    def _try(self, method: Method, label: str, state: Any, quietly: bool = False) -> _Tried:
        compiled = method.compiled(self._task)
        attempt = method.attempt(compiled, replace(self._settings, verbose=False) if quietly else self._settings, state)
        unproven = _unproven(method.name, label, attempt, self._settings.expired)
        if attempt.x is None or attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
            return _Tried(unproven, attempt, None)
        found = self.examined(compiled.lowered, attempt, snap=method.snaps and self._named is None)
        if self._separation is not None and self._direction is None:
            self._direction = self._separation.along(found.point)
        return _Tried(unproven, attempt, found)

    def examined(self, lowered: Lowered, attempt: Attempt, snap: bool) -> Examined:
        """Measure the attempt's point, and keep the bound from its multipliers if that is the best so far."""
        assert attempt.x is not None
        tol, point = self._settings.tol, read_point(lowered, attempt.x, snap)
        found = examine(
            lowered, point if attempt.trace is not None else centre_intercept(self._task, point), attempt.x, tol
        )
        if not lowered.conic.integer.size:
            offered = certify(lowered, found, attempt.multipliers, tol)
        elif not self._statement.cost.variables():
            offered = Certificate(found.cost)
        else:
            offered = None if attempt.search_bound is None else Certificate(attempt.search_bound)
        if offered and (self._certificate is None or offered.rank > self._certificate.rank):
            self._certificate = offered
        return found

    def _holds(self, tried: _Tried) -> bool:
        return tried.found is not None and tried.found.violation <= self._settings.tol

    def _proves(self, tried: _Tried) -> bool:
        certificate = self._certificate
        return (
            tried.found is not None and certificate is not None and certificate.proves(tried.found, self._settings.tol)
        )

    def _refine_multipliers(self) -> None:
        """A right point can come with poor multipliers, or none. Find better ones; the point stays the solver's."""
        if not self._statement.is_convex or self._task.compact.lowered.conic.integer.size:
            return
        for method, why in auto.routes(self._task):
            if self._settings.expired or self._proves(self._try(method, why, None, quietly=True)):
                break
            if isinstance(method, PrecisePath) or self._direction is not None:
                break

    def judged(self, tried: _Tried) -> Solution:
        if tried.found is None:
            return tried.unproven
        solution = judged(tried.unproven, tried.found, self._certificate, self._settings.tol)
        if solution.status is Status.OPTIMAL:
            uses_it = any(isinstance(atom.loss, PerceptronLoss) for atom in self._statement.losses())
            if uses_it and over_rows(_largest, tried.found.point.scores, merge=max) < 1e-5:
                return replace(solution, message=explain.ZERO_MESSAGE)
        elif not self._statement.is_convex and tried.attempt.outcome is Outcome.SOLVED and self._holds(tried):
            message = "The loss is not convex, so this is a stationary point and may not be the best."
            return replace(solution, status=Status.FEASIBLE, message=message)
        return solution

    def _shortcoming(self, tried: _Tried) -> tuple[float, float]:
        found = tried.found
        return (np.inf, np.inf) if found is None else (max(found.violation, self._settings.tol), found.cost)

    def _decided_beforehand(self, label: str) -> Solution | None:
        statement, quiet = self._statement, replace(self._settings, verbose=False)
        not_run = Solution(Status.INFEASIBLE, label, "not run")
        if conflict := crossed_bounds(self._task):
            conflict = replace(conflict, relaxation=smallest_relaxation(statement, [], quiet))
            return replace(
                not_run, message=explain.crossing_message(self._task.compact.lowered, conflict), conflict=conflict
            )
        if statement.is_convex and (conflict := impossible_caps(statement, partial(_infimum, quiet))):
            return replace(not_run, message=explain.conflict_message(statement, conflict), conflict=conflict)
        # Solvers call an arbitrary large point optimal on separated data.
        if statement.is_convex and (separation := Separation(self._task)).is_possible:
            self._separation = separation
            if (direction := separation.search(self._settings)) is not None and self._is_feasible:
                return self._separated(not_run, direction)
        return None

    def _separated(self, ended: Solution, direction: Array) -> Solution:
        message = explain.separation_message(self._statement, direction)
        return Solution(Status.UNBOUNDED, ended.solver, ended.solver_status, message, iterations=ended.iterations)

    def _may_have_no_answer(self, tried: _Tried) -> bool:
        if tried.attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
            return True
        return self._named is None and not self._holds(tried) and not tried.unproven._stopped_short

    @cached_property
    def _is_feasible(self) -> bool:
        return is_feasible(self._statement, self._settings)

    def _without_answer(self, ended: Solution) -> Solution | None:
        if (proven := self._no_answer) is None:
            return None
        return replace(proven, solver=ended.solver, solver_status=ended.solver_status, iterations=ended.iterations)

    @cached_property
    def _no_answer(self) -> Solution | None:
        """The proof that the program is infeasible or unbounded, if one can be found."""
        statement, settings = self._statement, self._settings
        if conflict := find_conflict(statement, settings):
            relaxation = smallest_relaxation(statement, conflict.rows, replace(settings, verbose=False))
            conflict = replace(conflict, relaxation=relaxation)
            return Solution(
                Status.INFEASIBLE, "", message=explain.conflict_message(statement, conflict), conflict=conflict
            )
        can_expand = not statement.data.is_spread or not list(statement.losses())
        can_descend = can_expand and not statement.cost.is_nonneg()
        if can_descend and self._is_feasible and has_descent_ray(self._task.expanded, settings):
            return Solution(Status.UNBOUNDED, "", message=explain.DESCENT_MESSAGE)
        return None


def _largest(scores: Array) -> float:
    return float(np.abs(scores).max())
