"""An integer program by a MILP solver, and the verdict. Only the solver's choices and its bound are used."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..common.errors import UnsupportedError
from ..common.process import own_threads
from ..compile.candidate import NO_ANSWER, Candidate, Outcome
from ..compile.features import term_needing
from ..compile.integer_formulation import Formulation
from ..compile.integer_scope import is_for_search
from ..compile.lower import Forms
from ..diagnose import explain
from ..diagnose.conflict import find_conflict, minimal
from ..numerics.conic import Feature
from ..solvers import registry
from ..solvers.base import Settings, Solver
from ..statement.solution import Conflict, Solution, Status
from ..statement.statement import Statement
from ..verify.point import read_point
from ..verify.verdict import unproven, verdict
from .convex import solve_convex
from .integer_candidates import Candidates
from .search.tree import solve_by_search

DEFAULT_SECONDS = 30.0
_STAY_LINEAR = (
    'Keep the program linear: use LinearClassifier with the loss "hinge" or "zero_one", and l1_ratio=1 or '
    'C=float("inf") in place of the L2 penalty.'
)
_SCIP_TAKES = {Feature.INTEGER, Feature.QUADRATIC, Feature.SECOND_ORDER}


def _why_none_takes(forms: Forms) -> str:
    if not forms.statement.is_convex:
        return f"A loss is not convex, which no installed solver combines with integer variables. {_STAY_LINEAR}"
    beyond = forms.features - _SCIP_TAKES
    curved = next(feature for feature in Feature if feature in (beyond or forms.features))
    need = "is quadratic" if curved is Feature.QUADRATIC else f"needs {curved.value}"
    other = "" if beyond else " Or install a solver that takes it, such as SCIP (pyscipopt)."
    return (
        f"{term_needing(forms.statement, curved)} {need}, which no installed solver combines with integer variables. "
        f"{_STAY_LINEAR}{other}"
    )


def _backend(forms: Forms, named: Solver | None, auto_searches: bool) -> tuple[Solver, str]:
    chosen = registry.integer_solver(forms)
    if chosen.refusal(forms) and (named is None or named.refusal(forms)):
        if named is not None and auto_searches:
            raise UnsupportedError(f'{named.name} cannot take this integer program. Use solver="auto", which can.')
        raise UnsupportedError(_why_none_takes(forms))
    if named is None:
        return chosen, f"{chosen.name} (auto: the program has integer variables)"
    if Feature.INTEGER not in named.features:
        cause = "The loss 'zero_one', MaxFeatures and IntegerWeights need integer variables"
        raise registry.unsupported(forms, f"{cause}, which {named.name} lacks.")
    if reason := named.refusal(forms):
        raise registry.unsupported(forms, reason)
    return named, named.name


def _search(form: Formulation, forms: Forms, backend: Solver, found: Candidates, settings: Settings) -> Candidate:
    candidate = backend.solve(forms.expanded, settings)
    if candidate.x is not None:
        point = read_point(forms.expanded, candidate.x, snap=False)
        wrong = point.others[form.wrong.id] > 0.5 if form.rows.size else np.zeros(0, bool)
        used = point.others[form.used.id] > 0.5 if form.selects else np.ones(form.used.size, bool)
        found.offer(wrong, used, point.w)
    return candidate


def solve_integer(statement: Statement, named: Solver | None, settings: Settings) -> Solution:
    auto_searches = is_for_search(statement)
    if named is None and auto_searches:
        with own_threads():
            return solve_by_search(statement, settings)
    form = Formulation(statement)
    backend, label = _backend(Forms(form.with_binaries()), named, auto_searches)
    settings.report(f"solver: {label}")
    found = Candidates(form, settings)
    found.start()
    floor = 0.0 if statement.cost.is_nonneg() or statement.objective is None else -np.inf
    if found.best is not None:
        form.scope.narrow(found.cost)
    forms = Forms(form.with_binaries())
    rounding = forms.expanded.standardised.negligible
    candidate = Candidate(Outcome.LIMIT, "not run")
    if found.cost > floor + settings.tol * rounding and not settings.expired:
        candidate = _search(form, forms, backend, found, settings)
        claimed = -np.inf if candidate.search_bound is None else candidate.search_bound
        is_refuted = candidate.outcome is Outcome.SOLVED and found.cost - claimed > settings.tol * abs(claimed)
        if is_refuted and form.rows.size and (form.scope.margins(coarse=True)[0] > form.scope.margins()[0]).any():
            # The margins were lost in the solver's tolerance. Wider ones find a model, though they prove nothing.
            _search(form, Forms(form.with_binaries(coarse=True)), backend, found, settings)
    stopped = candidate.outcome is Outcome.LIMIT or settings.expired
    if found.best is None:
        return _without_model(form, forms, candidate, unproven(label, candidate.own_status, stopped=stopped), settings)

    def gap_to(bound: float) -> float:
        return (found.cost - bound) / max(abs(found.cost), rounding)

    searched = -np.inf if candidate.search_bound is None or np.isnan(candidate.search_bound) else candidate.search_bound
    bound = max(floor, found.floor, searched)
    notes, gap = [], gap_to(bound)
    form.scope.narrow(found.cost)
    assumed = "; ".join(form.scope.assumptions())
    if gap_to(floor) <= settings.tol:
        gap, assumed, stopped = gap_to(floor), "", False
    elif abs(gap) <= settings.tol:
        stopped = False
    elif gap < 0:
        notes.append("This model beats all that the search covered, so a still better one may lie outside it.")
        gap = gap_to(floor)
    else:
        cause = "The time ran out" if stopped else f"{backend.name}'s answer ({candidate.own_status}) was not confirmed"
        limit = f"the bound on the objective is {-bound if statement.maximize else bound:.6g}"
        notes.append(f"{cause}. The best model found has {found.best.objective:.6g}, and {limit}.")
    if assumed:
        notes.append(f"The search assumed that {assumed}. It says nothing of other models.")
        notes += ["Bounds sets the limits on weights."] * bool(form.scope.assumed.any())
    if form.scope.unit_margin:
        notes.append("Under a penalty, a row is charged as an error unless its margin reaches 1.")
    return verdict(
        found.best,
        settings.tol,
        is_local=True,
        solver=label,
        solver_status=candidate.own_status,
        message=" ".join(notes),
        gap=max(gap, 0.0) if np.isfinite(gap) else None,
        iterations=candidate.iterations,
        _state=None,
        _stopped_short=stopped,
    )


def _without_model(
    form: Formulation, forms: Forms, candidate: Candidate, run: Solution, settings: Settings
) -> Solution:
    statement = form.statement
    if candidate.outcome in NO_ANSWER:
        if conflict := find_conflict(forms.statement, settings):
            # A big-M repeats the user's bounds, so each subset of the constraints needs one of its own.
            def conflicts(names: list[str]) -> bool:
                return find_conflict(Formulation(statement.feasibility(names)).with_binaries(), settings) is not None

            conflict = Conflict(minimal(list(statement.blocks), conflicts), conflict.rows)
            assumed = "; ".join(form.scope.assumptions())
            caveat = f" The search assumed that {assumed}." * bool(assumed)
            message = explain.conflict_message(statement, conflict) + caveat
            return verdict(run, conflict=conflict, message=message)
        if (found := solve_convex(forms.statement, None, settings)).status is Status.UNBOUNDED:
            return found
    message = f"The search ended ({candidate.own_status}) before it found a model that meets the constraints."
    return replace(run, message=message)
