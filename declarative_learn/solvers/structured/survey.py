"""All that a Newton step needs of the rows at one point, from one pass."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...core.compiled import LossTerm, RowProgram
from ...core.losses import is_smooth
from ...core.passes import over_rows
from ...core.types import Array
from .curvature import thinned
from .line_search import totals_along


@dataclass(frozen=True)
class Survey:
    """By loss column. Where a pass is a round trip, the Hessians come along in case they are needed."""

    losses: tuple[LossTerm, ...]
    gradients: dict[int, Array]
    hessians: dict[int, Array] = field(default_factory=dict)
    is_exact: bool = True  # the Hessians are of all rows
    curved_rows: int | None = None  # those that tie within a block count once
    along: dict[int, Array] = field(default_factory=dict)  # the totals on the ladder of the step that led here


def survey(program: RowProgram, theta: Array, share: float, step_from: Array | None) -> tuple[Array, Survey]:
    """The scores too. The losses remember their totals there. `share` of the rows may go into a Hessian."""
    if program.source is None:
        scores, _, gradients = _swept(program, theta)
        return scores, Survey(program.losses, gradients)
    scores = program.design.scores(theta)
    totals, gradients, hessians, dropped, curved, along = over_rows(_on_block, program, theta, share, step_from)
    for term in program.losses:
        term.remember(scores, totals[term.column])
    return scores, Survey(program.losses, gradients, hessians, not dropped, curved if share else None, along)


def _swept(program: RowProgram, theta: Array) -> tuple[Array, dict[int, float], dict[int, Array]]:
    design, smooth = program.design, [term for term in program.losses if is_smooth(term.loss)]
    if not smooth:
        return design.scores(theta), {}, {}
    first, pulls = smooth[0], smooth[0].signed_weights

    def per_row(span: slice, scores: Array) -> tuple[float, Array]:
        margins = first.signs[span] * scores
        return float(first.weights[span] @ first.loss.value(margins)), pulls[span] * first.loss.derivative(margins)

    scores, total, gradient = design.sweep(theta, per_row)
    others = {term.column: design.combine(pull_of(term, scores)) for term in smooth[1:]}
    return scores, {first.column: first.remember(scores, total)}, {first.column: gradient, **others}


def pull_of(term: LossTerm, scores: Array) -> Array:
    return term.signed_weights * term.loss.derivative(term.signs * scores)


def _on_block(program: RowProgram, theta: Array, share: float, step_from: Array | None) -> tuple[object, ...]:
    design, (scores, _, gradients) = program.design, _swept(program, theta)
    hessians, dropped, curved, budget = {}, 0, 0, max(int(share * design.n_rows), design.size)
    for term in program.losses:
        if share and term.column in gradients:
            margins = term.signs * scores
            weights = term.weights * term.loss.curvature(margins)
            count = int(np.count_nonzero(weights))
            hessians[term.column] = design.gram(weights if count <= budget else thinned(weights, budget))
            dropped += max(count - budget, 0)
            curved += len(np.unique(margins[weights != 0])) if count < design.n_rows else count
    totals = {term.column: term.total(scores) for term in program.losses}
    along = {} if step_from is None else totals_along(program, (step_from, scores))
    return totals, gradients, hessians, dropped, curved, along
