"""All that a Newton step needs of the rows at one point, from one pass."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...compile.problem import Problem
from ...core.passes import over_rows
from ...core.types import Array
from ...losses.term import RowTerm
from .curvature import thinned
from .line_search import totals_along


@dataclass(frozen=True)
class Survey:
    """By loss column. Where a pass is a round trip, the Hessians come along in case they are needed."""

    losses: tuple[RowTerm, ...]
    gradients: dict[int, Array]
    hessians: dict[int, Array] = field(default_factory=dict)
    is_exact: bool = True  # the Hessians are of all rows
    curved_rows: int | None = None  # those that tie within a block count once
    along: dict[int, Array] = field(default_factory=dict)  # the totals on the ladder of the step that led here


def survey(program: Problem, theta: Array, share: float, step_from: Array | None) -> tuple[Array, Survey]:
    """The scores too. The losses remember their totals there. `share` of the rows may go into a Hessian."""
    if not program.design.access.has_latency:
        scores, gradients = _swept(program, theta)
        return scores, Survey(program.losses, gradients)
    scores = program.design.scores(theta)
    totals, gradients, hessians, dropped, curved, along = over_rows(_on_block, program, theta, share, step_from)
    for term in program.losses:
        term.remember(scores, totals[term.column])
    return scores, Survey(program.losses, gradients, hessians, not dropped, curved if share else None, along)


def _swept(program: Problem, theta: Array) -> tuple[Array, dict[int, Array]]:
    design, smooth = program.design, [term for term in program.losses if term.loss.is_smooth]
    if not smooth:
        return design.scores(theta), {}
    scores, _, gradient = smooth[0].swept(design, theta)
    return scores, {smooth[0].column: gradient} | {
        term.column: design.combine(term.gradient(scores)) for term in smooth[1:]
    }


def _on_block(program: Problem, theta: Array, share: float, step_from: Array | None) -> tuple[object, ...]:
    design, (scores, gradients) = program.design, _swept(program, theta)
    hessians, dropped, curved, budget = {}, 0, 0, max(int(share * design.n_rows), design.size)
    for term in program.losses:
        if share and term.column in gradients:
            weights = term.curvatures(scores)
            count = int(np.count_nonzero(weights))
            hessians[term.column] = design.gram(weights if count <= budget else thinned(weights, budget))
            dropped += max(count - budget, 0)
            curved += len(np.unique(term.arguments(scores)[weights != 0])) if count < design.n_rows else count
    totals = {term.column: term.total(scores) for term in program.losses}
    along = {} if step_from is None else totals_along(program, (step_from, scores))
    return totals, gradients, hessians, dropped, curved, along
