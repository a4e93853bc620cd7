"""A loss with kinks across a row's several margins, by the method of multipliers.

Each round smooths it about the last multipliers, and Newton's method solves that. The smoothed loss lies under the
true one, and the two meet as the multipliers settle, so the band need not shrink to nothing.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...common.types import Array
from ...compile.candidate import NO_ANSWER, Candidate, Outcome
from ...compile.problem import Problem
from ...statement.terms import RowTerm
from ..base import Settings
from .smoothing import beside_a_line
from .steps import Iterate, Newton
from .working_set import BoundRows

_ROUNDS, _STEPS = 60, 50
_MOST_FAILURES = 3  # rounds that do not converge; another method then has the time that is left
_FIRST_WIDTH, _NARROWEST = 1.0, 1e-4


def by_multipliers(
    problem: Problem, here: Iterate, bounds: BoundRows | None, settings: Settings, precision: float
) -> tuple[Iterate, Candidate]:
    kinked = [term for term in problem.losses if term.loss.has_joint_kinks]
    slopes, width, gap, reach, failures = dict[int, Array](), _FIRST_WIDTH, 1.0, np.inf, 0
    is_lone = len(problem.losses) == 1 and problem.losses[0].coefficient and bounds is None
    for _ in range(_ROUNDS):
        terms = [
            replace(term, loss=term.loss.smoothed(width), target=-slopes[term.column] if slopes else None)
            if term in kinked
            else term
            for term in problem.losses
        ]
        rounded, before, is_tight, found = replace(problem, losses=tuple(terms)), here, gap <= precision, None
        aim = 1e-15 if is_tight else 1e-2 * gap
        if is_lone and slopes:
            here, found = _on_near_rows(rounded, here, reach, aim, settings)
        if found is None:
            here, found = Newton(rounded, settings, bounds).descend(here, aim, _STEPS, exact_hessians=True)
        slopes = {
            term.column: smooth.slopes(here.scores)
            for term, smooth in zip(problem.losses, terms, strict=True)
            if term in kinked
        }
        objective = Newton(problem, settings, None).objective(here.x, here.scores)
        gap = max(_unmet(term, here, slopes[term.column], max(abs(objective), problem.negligible)) for term in kinked)
        settings.report(f"width {width:.1e}  objective {objective:<18.12g}  gap {gap:.1e}")
        if (is_tight and gap <= precision) or found.outcome in (*NO_ANSWER, Outcome.LIMIT) or not here.feasible:
            return here, replace(found, slopes=slopes)
        if (failures := failures + (found.outcome is Outcome.FAILED)) > _MOST_FAILURES:
            break
        reach = 2 * width + float(np.std(here.scores - before.scores))
        if (steps := here.steps - before.steps) <= 8:  # a narrower band gains more in a round, but takes more steps
            width = max(width / (4 if steps <= 4 else 2), _NARROWEST)
    assert found is not None
    return here, replace(found, outcome=Outcome.FAILED, own_status="iteration limit", slopes=slopes)


def _on_near_rows(
    problem: Problem, here: Iterate, reach: float, precision: float, settings: Settings
) -> tuple[Iterate, Candidate | None]:
    """A round on the rows within `reach` of a kink, if they are few. It has a candidate if the others kept clear."""
    term, design, whole = problem.losses[0], problem.design, Newton(problem, settings, None)
    assert term.target is not None
    is_near = np.zeros(design.n_rows // design.width, bool)
    for _ in range(3):
        short, shares = (each.reshape(design.width, -1) for each in (term.short(here.scores), term.target))
        floor = np.einsum("ij,ij->j", shares, short) - reach
        is_near |= np.count_nonzero(short > floor, axis=0) + (floor < 0) > 1
        if not 0 < is_near.mean() < 0.5:
            break
        entries, far = design.entries(np.flatnonzero(is_near)), term.weights * term.target
        far[entries] = 0.0
        line = -design.combine(far), float(far @ term.levels)
        part = Newton(beside_a_line(problem, design.raw_rows(entries), term[entries], *line), settings, None)
        start = replace(here, scores=here.scores[entries], evaluation=None)
        there, found = part.descend(start, precision, _STEPS, exact_hessians=True)
        promised = part.objective(there.x, there.scores)
        there = replace(there, scores=design.scores(there.x[: design.size]), evaluation=None)
        value = whole.objective(there.x, there.scores)
        if found.outcome is Outcome.SOLVED and value - promised <= precision * abs(value):
            return there, found
        if not value < whole.objective(here.x, here.scores):
            break
        here = there
    return here, None


def _unmet(term: RowTerm, here: Iterate, slopes: Array, size: float) -> float:
    """How far the loss lies above its lines, as a share of the objective or, under a cap, of itself."""
    total = term.total(here.scores)
    gap = total + (term.weights * slopes) @ term.short(here.scores)
    return float(gap / max(total, 1e-300) * 10 if term.coefficient is None else term.coefficient * gap / size)
