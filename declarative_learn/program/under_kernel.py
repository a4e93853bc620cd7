"""Solve a program that has a kernel, by restating it over ordinary features.

In general those are a factor of the Gram matrix. A plain SVM is instead solved in its dual, and checked over one
feature: the direction of w. The multipliers' gradient lies along it, so their bound holds in the whole space.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..common.process import own_threads
from ..common.types import Array
from ..compile.candidate import Candidate, Outcome
from ..compile.lower import Forms
from ..compile.problem import Problem
from ..compile.restate import over_features
from ..data.gram import MAX_ROWS, Gram
from ..diagnose import explain
from ..diagnose.culprits import with_culprits
from ..solvers.base import Settings, Solver
from ..solvers.kernel.dual import Dual, maximise
from ..statement.solution import Conflict, Solution, Status
from ..statement.statement import Point, Statement
from ..verify.point import examine
from ..verify.verdict import unproven, verdict
from .convex import check_candidate

LinearSolve = Callable[[Statement, Solver | None, Settings], Solution]

_NEAR_SINGULAR = "The Gram matrix is too near singular for weights this large: lower C, or standardise the columns."
_UNDECIDED = (
    "The Gram matrix is singular but for rounding, so whether the margins can be met cannot be decided. "
    "Use a narrower kernel (a larger gamma), standardise the columns, or use SoftMarginSVM."
)


def solve_under_kernel(statement: Statement, named: Solver | None, settings: Settings, solve: LinearSolve) -> Solution:
    gram, forms = statement.data.gram, Forms(statement)
    assert gram is not None
    _ = gram.noise  # Mercer's condition, before any solver relies on it
    if (named is None or not named.is_iterative) and (conflict := _opposed_copies(forms, gram)):
        message = f"{explain.conflict_message(statement, conflict)} No kernel can give equal rows different scores."
        return verdict(unproven(named.name if named else "auto", "not run", message), conflict=conflict)
    if (
        named is None
        and not statement.rates
        and statement.data.offset is None
        and statement.data.some_targets is None
        and _is_plain_svm(forms.compact.standardised)
    ):
        solution = _by_the_dual(forms, gram, settings)
        if solution.status is Status.OPTIMAL or settings.expired or gram.n_rows > MAX_ROWS:
            return solution
        settings.report("The dual's answer was not certified; factoring the Gram matrix.")
    solution = _by_the_factor(forms, gram, solve(over_features(statement), named, settings), settings)
    return with_culprits(solution, statement.data) if solution.status is Status.INACCURATE else solution


def _opposed_copies(forms: Forms, gram: Gram) -> Conflict | None:
    """Equal rows, of which one must score more than the other may."""
    if not forms.statement.is_convex or not len(bounds := forms.compact.bounds):
        return None
    points, floors = gram.first_copies[bounds.rows], np.full((2, gram.n_rows), -np.inf)
    np.maximum.at(floors, ((bounds.signs < 0).astype(int), points), bounds.lower)
    if not (opposed := np.flatnonzero(floors.sum(axis=0) > 1e-9 * np.abs(floors).max(axis=0))).size:
        return None
    sides = [np.flatnonzero((points == opposed[0]) & (bounds.signs == sign)) for sign in (1, -1)]
    pair = bounds[np.array([side[bounds.lower[side].argmax()] for side in sides])]
    names = [name for name, block in forms.statement.blocks.items() if any(c.id in pair.owner for c in block)]
    return Conflict(names, np.unique(pair.rows).tolist())


def _is_plain_svm(program: Problem) -> bool:
    conic = program.conic
    only_penalty = conic.P.count_nonzero() == 1 and conic.P[0, 0] > 0 and not conic.c[: program.design.size].any()
    hinges = all(term.loss.is_kinked and term.coefficient for term in program.losses)
    return only_penalty and hinges and bool(program.losses or len(program.bounds)) and program.has_only_losses


def _by_the_dual(forms: Forms, gram: Gram, settings: Settings) -> Solution:
    program, n = forms.compact.standardised, gram.n_rows
    bounds, strength = program.bounds, program.conic.P[0, 0]
    parts = [(bounds.rows, bounds.signs, bounds.lower, np.full(len(bounds), np.inf))]
    for term in program.losses:
        rows = np.flatnonzero(term.weights)
        parts.append((rows, term.signs[rows], term.levels[rows], term.coefficient * term.weights[rows]))
    rows, signs, levels, caps = map(np.concatenate, zip(*parts, strict=True))
    limits = signs * caps / strength
    dual = Dual(rows, signs * levels, np.minimum(limits, 0), np.maximum(limits, 0), program.design.intercept)
    # Pairwise steps crawl where the kernel is nearly singular and C is large. The factor then does better.
    with own_threads():
        a, b, steps, outcome = maximise(dual, gram, settings, 100_000 + (100 if n <= MAX_ROWS else 1_000) * n)

    row_coef = np.bincount(rows, a, n)
    scores = gram.expansion(row_coef)(gram.X)
    length = np.sqrt(max(float(row_coef @ scores), 0.0))
    line = Forms(over_features(forms.statement, (scores / (length or 1.0))[:, None]))
    reached = (bounds.signs * (scores + b)[bounds.rows])[bounds.lower > 0] / bounds.lower[bounds.lower > 0]
    stretch = 1 / reached.min() if reached.size and 0 < reached.min() < 1 else 1.0
    theta = (np.array([length, b]) * stretch)[: program.design.size]
    multipliers, *per_term = np.split(np.abs(a) * strength, np.cumsum([len(part[0]) for part in parts])[:-1])
    slopes = {
        term.column: -np.bincount(part[0], np.minimum(amounts / part[3], 1.0), n)
        for term, part, amounts in zip(program.losses, parts[1:], per_term, strict=True)
    }
    x = program.tightened(np.append(theta, np.zeros(len(slopes))), (scores + b) * stretch)
    word = {Outcome.SOLVED: "converged", Outcome.LIMIT: "time limit"}.get(outcome, "iteration limit")
    candidate = Candidate(outcome, word, x, np.zeros(0), multipliers, slopes, steps)
    solution = check_candidate(line, "kernel working set", "the program is a plain SVM", candidate, settings)
    assert solution._point is not None
    point = replace(solution._point, statement=forms.statement)
    # The check may have moved the multipliers, and their gradient off the line. Unmoved, they prove only this much.
    squared_length = length**2 + gram.rounding_in(row_coef)
    bound = strength * (np.abs(a) @ levels - abs(a.sum() * b) - squared_length / 2) + program.conic.constant
    seen = examine(line.compact, solution._point, tol=settings.tol) if solution.status is Status.OPTIMAL else None
    gap = (
        solution.gap
        if seen is None
        else max(solution.gap or 0.0, min(seen.gap(bound), seen.gap(program.conic.constant)))
    )
    return _with_gap(replace(solution, w=None, row_coef=row_coef * stretch, _point=point), gap, settings.tol)


def _with_gap(solution: Solution, gap: float | None, tol: float) -> Solution:
    """The kernel itself may widen the gap that was proved over its features."""
    if solution.status is Status.OPTIMAL and (gap is None or not gap <= tol):
        solution = verdict(solution, tol, gap=gap, message=_NEAR_SINGULAR)
    return replace(solution, gap=gap)


def _by_the_factor(forms: Forms, gram: Gram, solution: Solution, settings: Settings) -> Solution:
    """Write w as a combination of rows, and check the model that will predict, from the kernel itself."""
    if (found := solution._point) is None:
        if solution.conflict and _bounds_only(forms, solution.conflict) and not gram.has_clear_rank:
            return verdict(solution, conflict=None, message=_UNDECIDED)
        return solution
    amounts = solution.row_duals if solution._corrections is None else solution._corrections
    row_coef = _from_multipliers(gram.factor.features, found, amounts)
    row_coef = gram.factor.row_coef(found.w) if row_coef is None else row_coef
    scores = gram.expansion(row_coef)(gram.X)
    length = np.sqrt([max(float(row_coef @ scores), 0.0)])
    point = Point(forms.statement, length, found.b, scores + found.b, found.others)
    solution = replace(solution, w=None, row_coef=row_coef, _point=point)
    assert solution.objective is not None
    held = solution.violation is not None and solution.violation <= settings.tol
    seen = examine(forms.compact, point, tol=settings.tol)
    objective = -seen.cost if forms.statement.maximize else seen.cost
    gap = solution.gap
    if gap is not None and forms.statement.cost.variables():
        gap += (abs(objective - solution.objective) + _beyond_the_factor(forms, gram, solution, found)) / seen.size
        gap = min(gap, seen.gap(0.0)) if forms.statement.cost.is_nonneg() else gap if np.isfinite(gap) else None
    solution = replace(solution, objective=objective + 0.0, violation=seen.violation)
    if held and seen.violation > settings.tol:
        solution = verdict(solution, settings.tol, message=_NEAR_SINGULAR)
    return _with_gap(solution, gap, settings.tol)


def _beyond_the_factor(forms: Forms, gram: Gram, solution: Solution, found: Point) -> float:
    """What the objective could still gain along directions that the factor has dropped as rounding."""
    if solution.row_duals is None:
        return np.inf
    data = forms.statement.data
    on_scores = solution.row_duals * (1.0 if data.classes is None else data.y)
    within = np.linalg.norm(on_scores @ gram.factor.features)
    beyond = max(on_scores @ gram.expansion(on_scores)(gram.X) - within**2, 0.0) + gram.rounding_in(on_scores)
    # w enters through its length alone, so at an optimum the gradient by it is a multiple of it.
    conic = forms.compact.conic
    strength = conic.curvature[0]
    if conic.A.data[conic.A.indices == 0].any():
        strength = max(strength, np.sqrt(max(within**2 - beyond, 0.0)) / (np.linalg.norm(found.w) or np.inf))
    is_free = not conic.curvature[0] and within**2 <= beyond + 1e-12 * on_scores @ on_scores
    return 0.0 if is_free and gram.has_clear_rank else float(beyond / (2 * strength)) if strength else np.inf


def _bounds_only(forms: Forms, conflict: Conflict) -> bool:
    """Whether nothing in the conflict limits w, so that a faint direction could end it."""
    owners = forms.compact.bounds.owner
    return all(c.id in owners for name in conflict.constraints for c in forms.statement.blocks[name])


def _from_multipliers(features: Array, point: Point, row_duals: Array | None) -> Array | None:
    """At an optimum under the penalty, w is a multiple of Σ y·α·φ(x), which needs only the support vectors."""
    if row_duals is None or not row_duals.any() or point.statement.data.classes is None:
        return None
    on_scores = np.where(np.abs(row_duals) > 1e-12 * np.abs(row_duals).max(), row_duals, 0.0) * point.statement.data.y
    w = on_scores @ features
    factor = (w @ point.w) / max(w @ w, 1e-300)
    return on_scores * factor if np.linalg.norm(factor * w - point.w) <= 1e-10 * np.linalg.norm(point.w) else None
