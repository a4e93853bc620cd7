"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.compiled import RowProgram
from ...core.losses import Hinge, Loss
from ...core.types import Array, Expression
from ..base import Outcome, Settings
from .newton import Iterate, Newton
from .working_set import BoundRows, working_size

FIRST_WIDTH = 2.0  # at theta = 0 every row is then in the band
_SHRINK = 4.0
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
    program: RowProgram, start: Iterate, width: float, bounds: BoundRows | None, settings: Settings
) -> tuple[Iterate, float]:
    """A point near the optimum, and the width at which few enough rows are left in the band."""
    here, crowd = start, np.inf
    while True:
        precision = 1e-2 * min(width, 1.0) ** 2
        there, attempt = Newton(smoothed(program, width), settings, bounds).descend(here, precision, 12)
        if attempt.outcome is Outcome.INFEASIBLE and width > 1e-2:
            width /= _SHRINK**2  # smoothing overstates a capped hinge
            continue
        here, before, crowd = there, crowd, _distinct_rows_in_band(program, there.scores, width)
        # Where many rows lie exactly on the margin, the band never thins.
        stalled = width < 1e-2 and crowd > 0.7 * before
        if crowd <= working_size(program) or stalled or width < _NARROWEST or settings.expired:
            return here, width
        width /= _SHRINK


def _distinct_rows_in_band(program: RowProgram, scores: Array, width: float) -> int:
    count = 0
    for term in program.losses:
        if isinstance(term.loss, Hinge):
            margins = term.signs * scores
            count += len(np.unique(margins[(np.abs(margins - term.loss.kink) < width) & (term.weights > 0)]))
    return count
