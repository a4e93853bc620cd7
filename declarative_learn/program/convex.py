"""From a convex statement to a solution: try methods in turn, until the answer of one is proved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..common.process import cached_property, own_threads
from ..common.types import Array
from ..compile.candidate import NO_ANSWER, Candidate, Outcome
from ..compile.lower import Forms
from ..compile.problem import Lowered
from ..compile.recognise.restated import Restated
from ..compile.row_bounds import has_terms_to_recognise
from ..data.passes import over_rows
from ..diagnose import explain
from ..diagnose.conflict import find_conflict, is_feasible
from ..diagnose.culprits import with_culprits
from ..diagnose.early_conflict import crossed_bounds, impossible_caps
from ..diagnose.recession import Separation, descent_ray
from ..diagnose.relaxation import smallest_relaxation
from ..solvers import auto, registry
from ..solvers.base import Enough, Method, Settings, Solver
from ..statement.solution import Solution, Status
from ..statement.statement import Statement
from ..verify.point import Examined, read_point
from ..verify.restated import carried_back
from ..verify.verdict import Check, unproven, verdict
from .capped import solve_capped
from .intercept import centre_intercept
from .restated import solve_restated


def solve_convex(
    statement: Statement, named: Solver | None, settings: Settings, state: Any = None, must_attain: bool = True
) -> Solution:
    """`named` is None for "auto". `state` is that of a solution to resume from.

    Unless it `must_attain` the infimum, a point near one that no point reaches will do.
    """

    def solve(program: Statement, restated: Restated | None = None) -> Solution:
        return _Solve(Forms(program), named, settings, must_attain, restated).best(state)

    def solve_penalised(program: Statement, within: Settings) -> Solution:
        return solve_convex(program, None, within, must_attain=must_attain)

    with own_threads():
        is_wide = named is None and auto.has_many_columns(statement.data.design)
        if is_wide and (found := solve_capped(statement, solve_penalised, settings)):
            return found
        return (
            solve_restated(statement, solve)
            if named is None and has_terms_to_recognise(statement)
            else solve(statement)
        )


def find_point(statement: Statement, settings: Settings) -> Solution | None:
    """A solution whose constraints hold, or None. No time goes into explaining a failure."""
    with own_threads():
        return _Solve(Forms(statement), None, settings).first_point()


def check_candidate(forms: Forms, name: str, why: str, candidate: Candidate, settings: Settings) -> Solution:
    """Judge a point that "auto" has found for `forms.compact` in some other way."""
    solve = _Solve(forms, None, settings)
    found = solve.examined(forms.compact, candidate, snap=True)
    return solve.judged(_Tried(_ending(name, f"{name} (auto: {why})", candidate, False), candidate, found))


def _infimum(settings: Settings, statement: Statement) -> Solution | None:
    """None if it is negative. Separated rows, which put the least value out of reach, are no obstacle."""
    try:
        return _Solve(Forms(statement), None, replace(settings, enough=0.0), must_attain=False).best(None)
    except Enough:
        return None


def _ending(name: str, label: str, candidate: Candidate, is_late: bool) -> Solution:
    stopped = candidate.outcome is Outcome.LIMIT or is_late
    if candidate.outcome in NO_ANSWER:
        message = f"{name} calls the program {candidate.outcome.name.lower()}, but the check found no proof."
    elif candidate.x is None:
        message = f"{name} {'reached a limit' if stopped else 'failed'} ({candidate.own_status}) and gave no point."
    else:
        message = f"{name} ended with {candidate.own_status!r}"
    kept = {"trace": candidate.trace, "_corrections": candidate.corrections, "_state": candidate.state}
    return unproven(label, candidate.own_status, message, stopped, iterations=candidate.iterations, **kept)


@dataclass(frozen=True)
class _Tried:
    run: Solution
    candidate: Candidate
    found: Examined | None


class _Solve:
    def __init__(
        self,
        forms: Forms,
        named: Solver | None,
        settings: Settings,
        must_attain: bool = True,
        restated: Restated | None = None,
    ) -> None:
        self._way_back = restated and partial(carried_back, restated)
        self._forms, self._statement, self._named, self._settings = forms, forms.statement, named, settings
        self._must_attain, self._check = must_attain, Check(settings.tol)
        self._separation: Separation | None = None  # if it is possible
        self._direction: Array | None = None  # of separation, once one has been found

    def best(self, state: Any) -> Solution:
        tried, check = list[_Tried](), self._check
        for method, label in self._routes():
            if self._must_attain and not tried and (evidence := self._known_beforehand()):
                return verdict(unproven(label, "not run"), **evidence)
            self._settings.report(f"solver: {label}")
            tried.append(latest := self._try(method, label, None if tried else state))
            if self._named is not None and check.holds(latest.found) and not check.proves(latest.found):
                self._refine_multipliers()
            ended = unproven(label, latest.run.solver_status, iterations=latest.run.iterations)
            if evidence := self._separated():
                return verdict(ended, **evidence)
            # A later method's multipliers may prove an earlier point, which has had more care for its zeros.
            if proved := next((each for each in tried if check.proves(each.found)), None):
                return self.judged(proved)
            if latest.found is not None and check.holds(latest.found) and latest.found.cost < self._settings.enough:
                raise Enough
            is_stuck = self._named is None and not check.holds(latest.found) and not latest.run._stopped_short
            if (latest.candidate.outcome in NO_ANSWER or is_stuck) and self._no_answer:
                return verdict(ended, **self._no_answer)
            # Where the precise path has converged, a general solver would only take long to fail.
            if self._settings.expired or (method.is_last_word and latest.candidate.outcome is Outcome.SOLVED):
                break
        solution = self.judged(min(tried, key=self._shortcoming))
        is_out_of_steps = self._statement.objective is None and solution._stopped_short  # as a perceptron often is
        if self._settings.expired or is_out_of_steps:
            return solution
        if not self._statement.is_convex or self._statement.data.kernel or self._way_back:
            return solution
        return with_culprits(solution, self._statement.data.given)

    def first_point(self) -> Solution | None:
        for method, label in self._routes():
            if (latest := self._try(method, label, None)).candidate.outcome in NO_ANSWER:
                break
            if self._check.holds(latest.found):
                return self.judged(latest)
        return None

    def _routes(self) -> Iterator[tuple[Method, str]]:
        if self._named is None:
            yield from ((method, f"{method.name} (auto: {why})") for method, why in auto.routes(self._forms))
        elif reason := self._named.refusal(self._forms):
            raise registry.unsupported(self._forms, reason)
        else:
            yield self._named, self._named.name

    def _try(self, method: Method, label: str, state: Any, quietly: bool = False) -> _Tried:
        lowered = method.form(self._forms)
        candidate = method.solve(lowered, replace(self._settings, verbose=False) if quietly else self._settings, state)
        run = _ending(method.name, label, candidate, self._settings.expired)
        if candidate.x is None or candidate.outcome in NO_ANSWER:
            return _Tried(run, candidate, None)
        found = self.examined(lowered, candidate, snap=method.snaps and self._named is None)
        if self._separation is not None and self._separation.is_possible and self._direction is None:
            self._direction = self._separation.along(found.point)
        return _Tried(run, candidate, found)

    def examined(self, lowered: Lowered, candidate: Candidate, snap: bool) -> Examined:
        assert candidate.x is not None
        point, terms = read_point(lowered, candidate.x, snap), self._forms.compact.losses
        if candidate.trace is None and terms and all(term.loss.is_kinked for term in terms):
            point = centre_intercept(self._forms.compact, point)
        return self._check.examined(lowered, point, candidate)

    def _refine_multipliers(self) -> None:
        """A right point can come with poor multipliers, or none. Find better ones; the point stays the solver's."""
        if not self._statement.is_convex or self._forms.compact.conic.integer.size:
            return
        for method, why in auto.routes(self._forms):
            if self._settings.expired or self._check.proves(self._try(method, why, None, quietly=True).found):
                break
            if method.is_last_word or self._direction is not None:
                break

    def judged(self, tried: _Tried) -> Solution:
        if tried.found is None:
            return tried.run
        is_local = not self._statement.is_convex and tried.candidate.outcome is Outcome.SOLVED
        check, found = (
            self._check.carried(tried.found, self._way_back) if self._way_back else (self._check, tried.found)
        )
        solution = check.solution(tried.run, found, is_local)
        note = max((atom.loss._note_at_zero for atom in self._statement.losses), default="")
        if (
            note
            and solution.status is Status.OPTIMAL
            and over_rows(_largest, tried.found.point.scores, merge=max) < 1e-5
        ):
            return replace(solution, message=note)
        return solution

    def _shortcoming(self, tried: _Tried) -> tuple[float, float]:
        found = tried.found
        return (np.inf, np.inf) if found is None else (max(found.violation, self._settings.tol), found.cost)

    def _known_beforehand(self) -> dict[str, Any]:
        """The evidence of no answer that solvers miss, or labour over."""
        statement, lowered, quiet = self._statement, self._forms.compact, replace(self._settings, verbose=False)
        if lowered.crossed_weights().size:
            conflict = replace(crossed_bounds(statement), relaxation=smallest_relaxation(statement, [], quiet))
            return {"conflict": conflict, "message": explain.crossing_message(lowered, conflict)}
        if not statement.is_convex:
            return {}
        has_caps = any(term.coefficient is None for term in lowered.losses)
        if has_caps and (on_caps := impossible_caps(statement, partial(_infimum, quiet))):
            return {"conflict": on_caps, "message": explain.conflict_message(statement, on_caps)}
        # Solvers call an arbitrary large point optimal on separated data.
        may_run_off = lowered.rows_may_run_off() or not lowered.conic.is_polyhedral
        if may_run_off and (separation := Separation(self._forms)).is_possible:
            self._separation, self._direction = separation, separation.search(self._settings)
        return self._separated()

    def _separated(self) -> dict[str, Any]:
        if self._direction is None or not self._is_feasible:
            return {}
        return {"direction": self._direction, "message": explain.separation_message(self._statement, self._direction)}

    @cached_property
    def _is_feasible(self) -> bool:
        return is_feasible(self._statement, self._settings)

    @cached_property
    def _no_answer(self) -> dict[str, Any]:
        """The evidence that the program is infeasible or unbounded, if any can be found."""
        statement, settings = self._statement, replace(self._settings, enough=-np.inf)
        if conflict := find_conflict(statement, settings):
            relaxation = smallest_relaxation(statement, conflict.rows, replace(settings, verbose=False))
            conflict = replace(conflict, relaxation=relaxation)
            return {"conflict": conflict, "message": explain.conflict_message(statement, conflict)}
        can_expand = not statement.data.access.is_limited or not statement.losses
        can_descend = can_expand and not statement.cost.is_nonneg() and self._is_feasible
        if can_descend and (direction := descent_ray(self._forms.expanded, settings)) is not None:
            return {"direction": direction, "message": explain.DESCENT_MESSAGE}
        return {}


def _largest(scores: Array) -> float:
    return float(np.abs(scores).max())
