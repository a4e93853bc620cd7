"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.compiled import RowProgram
from ...core.losses import Hinge, Loss
from ...core.passes import over_rows
from ...core.types import Array, Expression
from ..base import Outcome, Settings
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
        near = _near_rows_only(program, here, width) if is_close else None
        if near and (found := _narrowed_on(program, *near, here, width, settings, crowd)):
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


def _near_rows_only(program: RowProgram, here: Iterate, width: float) -> tuple[RowProgram, Array] | None:
    """The program on the rows near a lone hinge's kink, if they are few. The others add up to a linear term."""
    term, design = program.losses[0], program.design
    if (
        program.source
        or len(program.losses) > 1
        or len(program.bounds)
        or not isinstance(term.loss, Hinge)
        or not term.price
    ):
        return None
    short = term.loss.kink - term.signs * here.scores
    rows = np.flatnonzero(np.abs(short) < _REACH * width)
    if not 0 < len(rows) < design.n_rows / 4 or design.n_rows * design.size < 50_000:
        return None
    pull = np.where(short >= _REACH * width, term.signed_weights, 0.0)
    costs = program.conic.c.copy()
    costs[: design.size] -= term.price * design.combine(pull)
    constant = program.conic.constant + term.price * term.loss.kink * (pull @ term.signs)
    conic = replace(program.conic, c=costs, constant=constant)
    term = replace(term, weights=term.weights[rows], signs=term.signs[rows])
    return replace(program, conic=conic, design=design.over(design.raw_rows(rows)), losses=(term,)), rows


def _narrowed_on(
    program: RowProgram, part: RowProgram, rows: Array, here: Iterate, width: float, settings: Settings, crowd: float
) -> tuple[Iterate, float, bool] | None:
    """Go on with the near rows alone. Gives the point, its width, and whether the far rows all kept their sides."""
    found, last = narrow_the_band(part, replace(here, scores=here.scores[rows]), width, None, settings, False, crowd)
    there = replace(found, scores=program.design.scores(found.x[: program.design.size]), survey=None)

    def value(of: RowProgram, point: Iterate, at_width: float) -> float:
        return Newton(smoothed(of, at_width), settings, None).objective(point.x, point.scores)

    whole = value(program, there, last)
    if whole - value(part, found, last) <= _precision(last) * abs(whole):
        return there, last, True
    return (there, width, False) if value(program, there, width) < value(program, here, width) else None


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
