"""A loss with kinks across a row's several margins, by the method of multipliers.

Each round smooths it about the last multipliers, and Newton's method solves that. The smoothed loss lies under the
true one, and the two meet as the multipliers settle, so the band need not shrink to nothing.
"""

from __future__ import annotations

from dataclasses import replace

from ...common.types import Array
from ...compile.candidate import NO_ANSWER, Candidate, Outcome
from ...compile.problem import Problem
from ...statement.terms import RowTerm
from ..base import Settings
from .steps import Iterate, Newton
from .working_set import BoundRows

_ROUNDS = 60
_FIRST_WIDTH, _NARROWEST = 1.0, 1e-4


def by_multipliers(
    problem: Problem, here: Iterate, bounds: BoundRows | None, settings: Settings, precision: float
) -> tuple[Iterate, Candidate]:
    kinked = [term for term in problem.losses if term.loss.has_joint_kinks]
    slopes, width, gap = dict[int, Array](), _FIRST_WIDTH, 1.0
    for _ in range(_ROUNDS):
        terms = [
            replace(term, loss=term.loss.smoothed(width), target=-slopes[term.column] if slopes else None)
            if term in kinked
            else term
            for term in problem.losses
        ]
        newton, before = Newton(replace(problem, losses=tuple(terms)), settings, bounds), here.steps
        is_tight = gap <= precision
        here, found = newton.descend(here, 1e-3 * precision if is_tight else 1e-2 * gap, 50, exact_hessians=True)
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
        if here.steps - before <= 8:  # a narrower band gains more in a round, but takes more steps
            width = max(width / (4 if here.steps - before <= 4 else 2), _NARROWEST)
    return here, replace(found, outcome=Outcome.FAILED, own_status="iteration limit", slopes=slopes)


def _unmet(term: RowTerm, here: Iterate, slopes: Array, size: float) -> float:
    """How far the loss lies above its lines, as a share of the objective or, under a cap, of itself."""
    total = term.total(here.scores)
    gap = total + (term.weights * slopes) @ term.short(here.scores)
    return float(gap / max(total, 1e-300) * 10 if term.coefficient is None else term.coefficient * gap / size)
