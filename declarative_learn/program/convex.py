"""From a statement to a checked solution. The status is decided here, and never taken from a solver."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.compiled import Compiled
from ..core.losses import PerceptronLoss
from ..core.solution import Solution, Standing, Status
from ..core.statement import Statement
from ..core.task import Task
from ..core.threads import own_threads
from ..solvers import auto, registry
from ..solvers.base import Attempt, Outcome, Settings, Solver
from . import explain
from .bound import Certificate, certify
from .check import Examined, examine, read_point, shadow_price
from .conflict import find_conflict, is_feasible
from .early_conflict import crossed_bounds, impossible_caps
from .intercept import centre_intercept
from .recession import has_descent_ray, separating_direction
from .relaxation import smallest_relaxation

_SETTLED = (Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED)


def solve_convex(statement: Statement, named: Solver | None, settings: Settings, state: Any = None) -> Solution:
    """`named` is None for "auto". `state` is that of a solution to resume from."""
    with own_threads():
        return _Solve(Task(statement), named, settings).best(state)


def find_point(statement: Statement, settings: Settings) -> Solution | None:
    """A solution whose constraints hold, or None. No time goes into explaining a failure."""
    with own_threads():
        return _Solve(Task(statement), None, settings).first_point()


def check_attempt(task: Task, name: str, why: str, attempt: Attempt, settings: Settings) -> Solution:
    """Judge a point that "auto" has found for `task.compact` by a method that is no backend."""
    stopped = attempt.outcome is Outcome.LIMIT
    unproven = Solution(
        Status.LIMIT if stopped else Status.INACCURATE,
        f"{name} (auto: {why})",
        attempt.own_status,
        iterations=attempt.iterations,
        _stopped_short=stopped,
    )
    return _Solve(task, None, settings).with_point(unproven, name, task.compact, attempt)


def _infimum(settings: Settings, statement: Statement) -> Solution:
    """Only the least value matters, so separated rows, which put it out of reach, are no obstacle."""
    return _Solve(Task(statement), None, settings).best(None, must_attain=False)


class _Solve:
    def __init__(self, task: Task, named: Solver | None, settings: Settings) -> None:
        self._task, self._statement, self._named, self._settings = task, task.statement, named, settings
        self._certificate: Certificate | None = None

    def best(self, state: Any, must_attain: bool = True) -> Solution:
        tried: list[Solution] = []
        for backend, label in self._routes():
            if must_attain and not tried and (decided := self._plainly_infeasible(label) or self._separated(label)):
                return decided
            self._settings.report(f"solver: {label}")
            tried.append(self._checked(backend, label, None if tried else state))
            if tried[-1].status in _SETTLED:
                return tried[-1]
            if self._settings.expired:
                break
        return min(tried, key=self._shortcoming)

    def first_point(self) -> Solution | None:
        for backend, label in self._routes():
            compiled = self._task.expanded if backend.expands_losses else self._task.compact
            attempt = backend.run(compiled.program, self._settings)
            if attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
                break
            if attempt.x is not None:
                found = self.with_point(Solution(Status.INACCURATE, label), backend.name, compiled, attempt)
                if found.violation is not None and found.violation <= self._settings.tol:
                    return found
        return None

    def _routes(self) -> Iterator[tuple[Solver, str]]:
        if self._named is None:
            yield from ((backend, f"{backend.name} (auto: {why})") for backend, why in auto.routes(self._task))
        elif reason := self._named.refusal(self._task):
            raise registry.unsupported(self._task, reason)
        else:
            yield self._named, self._named.name

    def _shortcoming(self, solution: Solution) -> tuple[float, float]:
        if solution.violation is None or solution.objective is None:
            return np.inf, np.inf
        return max(solution.violation, self._settings.tol), solution.objective * (-1 if self._statement.maximize else 1)

    def _plainly_infeasible(self, label: str) -> Solution | None:
        statement, quiet = self._statement, replace(self._settings, verbose=False)
        if conflict := crossed_bounds(self._task):
            conflict = replace(conflict, relaxation=smallest_relaxation(statement, [], quiet))
            message = explain.crossing_message(self._task.compact, conflict)
        elif statement.is_convex and (conflict := impossible_caps(statement, partial(_infimum, quiet))):
            message = explain.conflict_message(statement, conflict)
        else:
            return None
        return Solution(Status.INFEASIBLE, label, "not run", message, conflict=conflict)

    def _separated(self, label: str) -> Solution | None:
        """Solvers call an arbitrary large point optimal on separated data, so this is decided first."""
        if not self._statement.is_convex or not list(self._statement.losses()):
            return None
        direction = separating_direction(self._task.compact.program, self._settings)
        if direction is None or not is_feasible(self._statement, self._settings):
            return None
        return Solution(Status.UNBOUNDED, label, "not run", explain.separation_message(self._statement, direction))

    def _checked(self, backend: Solver, label: str, state: Any) -> Solution:
        compiled = self._task.expanded if backend.expands_losses else self._task.compact
        attempt = backend.resume(compiled.program, self._settings, state)
        stopped = attempt.outcome is Outcome.LIMIT or self._settings.expired
        solution = Solution(
            Status.LIMIT if stopped else Status.INACCURATE,
            label,
            attempt.own_status,
            f"{backend.name} {'reached a limit' if stopped else 'failed'} ({attempt.own_status}) and gave no point.",
            iterations=attempt.iterations,
            trace=attempt.trace,
            _corrections=attempt.corrections,
            _state=attempt.state,
            _stopped_short=stopped,
        )
        if attempt.outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED):
            message = f"{backend.name} calls the program {attempt.outcome.name.lower()}, but the check found no proof."
            return self._without_answer(replace(solution, message=message))
        if attempt.x is not None:
            solution = self.with_point(solution, backend.name, compiled, attempt)
        holds = solution.violation is not None and solution.violation <= self._settings.tol
        return self._without_answer(solution) if self._named is None and not holds and not stopped else solution

    def _without_answer(self, unproven: Solution) -> Solution:
        """Try to prove the program infeasible or unbounded."""
        statement, settings = self._statement, self._settings
        proven = Solution(Status.INFEASIBLE, unproven.solver, unproven.solver_status, iterations=unproven.iterations)
        if conflict := find_conflict(statement, settings):
            relaxation = smallest_relaxation(statement, conflict.rows, replace(settings, verbose=False))
            conflict = replace(conflict, relaxation=relaxation)
            return replace(proven, conflict=conflict, message=explain.conflict_message(statement, conflict))
        can_expand = not statement.data.is_spread or not list(statement.losses())
        if can_expand and is_feasible(statement, settings) and has_descent_ray(self._task.expanded.program, settings):
            return replace(proven, status=Status.UNBOUNDED, message=explain.DESCENT_MESSAGE)
        return unproven

    def with_point(self, solution: Solution, name: str, compiled: Compiled, attempt: Attempt) -> Solution:
        assert attempt.x is not None
        statement, tol = self._statement, self._settings.tol
        point = read_point(compiled, attempt.x, snap=self._named is None)
        # Clipping to a bound moves the point, and the multipliers belong to the one before.
        own_scores = None if len(compiled.program.conic.b) else point.scores
        if attempt.trace is None:
            point = centre_intercept(self._task, point)
        found = examine(compiled, point, attempt.x, tol)
        holds, is_feasibility = found.violation <= tol, not statement.cost.variables()

        bound = attempt.search_bound
        if is_feasibility:
            bound = found.cost if holds else None
            attempt = replace(attempt, z=np.zeros(len(compiled.program.conic.b)), bound_multipliers=None)
        if not compiled.program.conic.integer.size and (holds or not is_feasibility):
            self._offer(certify(compiled, attempt, own_scores))
            if holds and not is_feasibility and self._named is not None and not self._proves(found):
                self._refine_multipliers()
            if self._certificate and not is_feasibility:
                bound = self._certificate.bound
        gap = None if bound is None or not np.isfinite(bound) else found.gap(bound)

        status, message = self._verdict(solution.status, name, attempt, found, gap)
        solution = self._with_duals(solution, found)
        return replace(
            solution,
            status=status,
            message=message,
            w=point.w,
            b=point.b,
            objective=(-found.cost if statement.maximize else found.cost) + 0.0,
            violation=found.violation,
            gap=max(gap, 0.0) if gap is not None and gap >= -tol else gap,
            slacks=found.slacks,
            _point=point,
        )

    def _with_duals(self, solution: Solution, found: Examined) -> Solution:
        standings = {name: Standing(binding) for name, binding in found.binding.items()}
        if self._certificate is None:
            return replace(solution, _standings=standings)
        data, by_id, duals = self._statement.data, self._certificate.duals, {}
        for name, block in self._statement.blocks.items():
            duals[name] = np.concatenate([by_id.get(c.id, np.zeros(0)) for c in block]) + 0.0
            price = sum(shadow_price(c, by_id[c.id]) if c.id in by_id else np.nan for c in block)
            standings[name] = Standing(found.binding[name], price if found.binding[name] else 0.0)
        pull = self._certificate.pull
        row_duals = None if pull is None else pull * (1.0 if data.classes is None else data.y) + 0.0
        return replace(solution, duals=duals, row_duals=row_duals, _standings=standings)

    def _offer(self, certificate: Certificate | None) -> None:
        if certificate and (self._certificate is None or certificate.bound > self._certificate.bound):
            self._certificate = certificate

    def _proves(self, found: Examined) -> bool:
        return self._certificate is not None and found.gap(self._certificate.bound) <= self._settings.tol

    def _refine_multipliers(self) -> None:
        """A right point can come with poor multipliers, or none. Find better ones; the point stays the solver's."""
        if self._statement.is_convex and not self._settings.expired:
            backend, _ = next(auto.routes(self._task))
            compiled = self._task.expanded if backend.expands_losses else self._task.compact
            self._offer(certify(compiled, backend.run(compiled.program, replace(self._settings, verbose=False))))

    def _verdict(
        self, fallback: Status, name: str, attempt: Attempt, found: Examined, gap: float | None
    ) -> tuple[Status, str]:
        tol, stop = self._settings.tol, f"{name} ended with {attempt.own_status!r}"
        if found.violation > tol:
            return (
                fallback,
                f"{stop}, but its point breaks a constraint by {found.violation:.1e} (tol is {tol:g}).",
            )
        if gap is not None and abs(gap) <= tol:
            uses_it = any(isinstance(atom.loss, PerceptronLoss) for atom in self._statement.losses())
            return Status.OPTIMAL, explain.ZERO_MESSAGE if uses_it and np.abs(found.point.scores).max() < 1e-5 else ""
        if not self._statement.is_convex and attempt.outcome is Outcome.SOLVED:
            return (
                Status.FEASIBLE,
                "The loss is not convex, so this is a stationary point and may not be the best.",
            )
        distance = "its optimality is not proven" if gap is None else f"the gap is {gap:.1e} (tol is {tol:g})"
        return (
            Status.FEASIBLE if fallback is Status.LIMIT else fallback,
            f"{stop}. Its point is feasible, but {distance}.",
        )
