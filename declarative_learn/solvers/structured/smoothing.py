"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.compiled import RowProgram
from ...core.losses import Hinge, Loss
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
    program: RowProgram, start: Iterate, width: float, bounds: BoundRows | None, settings: Settings, is_close: bool
) -> tuple[Iterate, float]:
    """A point near the optimum, and the width at which few enough rows are left in the band."""
    here, crowd, enough = start, np.inf, band_size(program)
    while True:
        precision = 1e-2 * min(width, 1.0) ** 2
        newton = Newton(smoothed(program, width), settings, bounds)
        near = _near_rows_only(program, here, width) if is_close or np.isfinite(crowd) else None
        there = None if near is None else _descend_on(program, *near, here, width, precision, settings)
        if there is None or newton.objective(there.x, there.scores) > newton.objective(here.x, here.scores):
            there, attempt = newton.descend(here, precision, 12, exact_hessians=True)
            if attempt.outcome is Outcome.INFEASIBLE:
                if width < 1e-2 or all(term.price is not None for term in program.losses):
                    return here, width
                width /= _SHRINK**2  # smoothing overstates a capped hinge
                continue
        here, before, crowd = there, crowd, _distinct_rows_in_band(program, there.scores, width)
        # Where many rows lie exactly on the margin, the band never thins.
        stalled = width < 1e-2 and crowd > 0.7 * before
        if crowd <= enough or stalled or width < _NARROWEST or settings.expired:
            return here, width
        width /= _SHRINK


def _near_rows_only(program: RowProgram, here: Iterate, width: float) -> tuple[RowProgram, Array] | None:
    """The program on the rows near a lone hinge's kink, if they are few. The others add up to a linear term."""
    term, design = program.losses[0], program.design
    if len(program.losses) > 1 or len(program.bounds) or not isinstance(term.loss, Hinge) or not term.price:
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
    return replace(program, conic=conic, design=design.subset(rows), losses=(term,)), rows


def _descend_on(
    program: RowProgram,
    part: RowProgram,
    rows: Array,
    here: Iterate,
    width: float,
    precision: float,
    settings: Settings,
) -> Iterate:
    newton = Newton(smoothed(part, width), settings, None)
    found, _ = newton.descend(replace(here, scores=here.scores[rows]), precision, 12, exact_hessians=True)
    return replace(found, scores=program.design.scores(found.x[: program.design.size]))


def _distinct_rows_in_band(program: RowProgram, scores: Array, width: float) -> int:
    count = 0
    for term in program.losses:
        if isinstance(term.loss, Hinge):
            margins = term.signs * scores
            margins = margins[(np.abs(margins - term.loss.kink) < width) & (term.weights > 0)]
            count += len(np.unique(margins))
    return count
