"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.compiled import LossTerm, RowProgram
from ...core.design import stacked
from ...core.losses import Hinge, Loss
from ...core.passes import over_rows
from ...core.types import Array, Expression
from ..base import Outcome, Settings
from .gathered import Gathered, gather, most_on_a_worker, program_on
from .newton import Iterate, Newton
from .working_set import BoundRows, band_size

FIRST_WIDTH = 2.0  # at theta = 0 every row is then in the band
_SHRINK = 4.0
_REACH = 6.0  # widths; rows further than this from the kink seldom cross it while the band shrinks once
_NARROWEST = 1e-6


class SmoothedHinge(Loss):
    """The hinge, with a parabola in place of its kink for margins within `width` of it."""

    def __init__(self, kink: float, width: float) -> None:
        self.kink, self.width = kink, width

    def value(self, margins: Array) -> Array:
        short = self.kink + self.width - margins
        inside = np.clip(short, 0.0, 2 * self.width)
        return inside * (short - 0.5 * inside) / (2 * self.width)

    def derivative(self, margins: Array) -> Array:
        return np.clip((margins - self.kink - self.width) / (2 * self.width), -1.0, 0.0)

    def curvature(self, margins: Array) -> Array:
        return (np.abs(margins - self.kink) < self.width) / (2 * self.width)

    def expression(self, margins: Expression) -> Expression:
        raise NotImplementedError


def smoothed(program: RowProgram, width: float) -> RowProgram:
    terms = (
        replace(term, loss=SmoothedHinge(term.loss.kink, width)) if isinstance(term.loss, Hinge) else term
        for term in program.losses
    )
    return replace(program, losses=tuple(terms))


def narrow_the_band(
    program: RowProgram,
    start: Iterate,
    width: float,
    bounds: BoundRows | None,
    settings: Settings,
    is_close: bool,
    crowd: float = np.inf,
) -> tuple[Iterate, float]:
    """A point near the optimum, and the width at which few enough rows are left in the band."""
    here, enough = start, band_size(program)
    while True:
        if is_close and (found := _narrowed_on_near_rows(program, here, width, settings, crowd)):
            here, width, is_settled = found
            if is_settled:
                return here, width
        here, attempt = Newton(smoothed(program, width), settings, bounds).descend(
            here, _precision(width), 12, exact_hessians=True
        )
        if attempt.outcome is Outcome.INFEASIBLE:
            if width < 1e-2 or all(term.price is not None for term in program.losses):
                return here, width
            width /= _SHRINK**2  # smoothing overstates a capped hinge
            continue
        before, crowd, is_close = crowd, _distinct_rows_in_band(program, here, width), True
        # Where many rows lie exactly on the margin, the band never thins.
        stalled = width < 1e-2 and crowd > 0.7 * before
        if crowd <= enough or stalled or width < _NARROWEST or settings.expired:
            return here, width
        width /= _SHRINK


def _precision(width: float) -> float:
    return 1e-2 * min(width, 1.0) ** 2


def _narrowed_on_near_rows(
    program: RowProgram, here: Iterate, width: float, settings: Settings, crowd: float
) -> tuple[Iterate, float, bool] | None:
    """Go on with the rows near a lone hinge's kink alone, if they are few. The others add up to a linear term.

    Gives the point, its width, and whether the far rows all kept their sides.
    """
    term, design = program.losses[0], program.design
    is_lone_hinge = len(program.losses) == 1 and isinstance(term.loss, Hinge) and term.price and not len(program.bounds)
    if not is_lone_hinge or design.n_rows * design.size < 50_000:
        return None
    most, own = design.n_rows / 4, settings
    if program.source:  # the rows meet on a worker, whose clock is not ours
        most, own = min(most, most_on_a_worker(design)), Settings(settings.tol)
        if crowd > 2 * most:  # that band was four times as wide, so this leaves a reach of two widths
            return None
    elif not 0 < np.count_nonzero(np.abs(_short(term, here.scores)) < _REACH * width) < most:
        return None
    narrow = partial(_narrowed_part, program, replace(here, survey=None), width, own, crowd)
    about = program, here.scores, _REACH * width, most / design.n_rows
    if not (narrowed := over_rows(_split, *about, merge=(stacked, stacked, np.add, np.add), finish=narrow)):
        return None
    found, last, promised = narrowed
    there = replace(found, scores=design.scores(found.x[: design.size]))
    whole = _value(program, there, last)
    if whole - promised <= _precision(last) * abs(whole):
        return there, last, True
    return (there, width, False) if _value(program, there, width) < _value(program, here, width) else None


def _short(term: LossTerm, scores: Array) -> Array:
    assert isinstance(term.loss, Hinge)
    return term.loss.kink - term.signs * scores


def _split(program: RowProgram, scores: Array, reach: float, share: float) -> tuple[Gathered, Array, Array, float]:
    """The near rows, at most `share` of all, and their scores. Then the slope and the constant of the others' loss."""
    term, design = program.losses[0], program.design
    assert isinstance(term.loss, Hinge)
    short, most = _short(term, scores), math.ceil(share * design.n_rows)
    rows = np.flatnonzero(np.abs(short) < reach)
    if len(rows) > most:
        rows = np.sort(rows[np.argpartition(np.abs(short[rows]), most)[:most]])
    pull = np.where(short > 0, term.signed_weights, 0.0)
    pull[rows] = 0.0
    return gather(program, rows), scores[rows], -design.combine(pull), term.loss.kink * float(pull @ term.signs)


def _narrowed_part(
    program: RowProgram,
    here: Iterate,
    width: float,
    settings: Settings,
    crowd: float,
    split: tuple[Gathered, Array, Array, float],
) -> tuple[Iterate, float, float] | None:
    """The near rows' point, its width, and its objective."""
    (near, scores, slope, constant), price, costs = split, program.losses[0].price or 0.0, program.conic.c.copy()
    if not len(scores):
        return None
    costs[: len(slope)] += price * slope
    conic = replace(program.conic, c=costs, constant=program.conic.constant + price * constant)
    part = replace(program_on(program, near), conic=conic)
    found, last = narrow_the_band(part, replace(here, scores=scores), width, None, settings, False, crowd)
    return replace(found, scores=np.zeros(0), survey=None), last, _value(part, found, last)


def _value(program: RowProgram, point: Iterate, width: float) -> float:
    return Newton(smoothed(program, width), Settings(), None).objective(point.x, point.scores)


def _distinct_rows_in_band(program: RowProgram, here: Iterate, width: float) -> int:
    if here.survey and here.survey.curved_rows is not None and all(isinstance(t.loss, Hinge) for t in program.losses):
        return here.survey.curved_rows  # ties across blocks are counted too, but it saves a round trip
    return over_rows(_count_in_band, program, here.scores, width)


def _count_in_band(program: RowProgram, scores: Array, width: float) -> int:
    count = 0
    for term in program.losses:
        if isinstance(term.loss, Hinge):
            margins = term.signs * scores
            margins = margins[(np.abs(margins - term.loss.kink) < width) & (term.weights > 0)]
            count += len(np.unique(margins))
    return count
