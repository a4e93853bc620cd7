"""The one encoding of a piecewise linear or quadratic loss, and the losses that are given by their curves."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.types import Array, Expression
from .base import TargetLoss, middle_and_spread
from .curve import Curve


@dataclass(frozen=True)
class Piecewise(Curve):
    """A parabola about `level` that goes on in straight lines, with slopes -high and -low. With no bend, a kink."""

    level: float
    low: float
    high: float
    bend: float = 0.0
    lift: float = 0.0  # added to the value
    has_dual_form = True

    def __post_init__(self) -> None:
        vars(self)["band"] = self.bend and self.bend * (self.high - self.low) / 2
        vars(self).update(
            is_smooth=bool(self.bend), is_kinked=not self.bend, is_quadratic=self.low == -self.high == -np.inf
        )
        vars(self)["curvature_rate"] = 0.0 if self.is_quadratic else np.inf

    def value(self, m: Array, target: Any = None) -> Array:
        short = self.level - m
        if not self.bend:
            return np.maximum(self.high * short, self.low and self.low * short)
        inside = np.clip(short, self.low * self.bend, self.high * self.bend)
        return inside * (short - 0.5 * inside) / self.bend + self.lift

    def derivative(self, m: Array, target: Any = None) -> Array:
        if not self.bend:
            return np.take((0.0 - self.low, -self.high), m <= self.level)  # `where` stalls on mixed rows
        return np.clip((m - self.level) / self.bend, -self.high, 0.0 - self.low)

    def curvature(self, m: Array, target: Any = None) -> Array:
        return ((m > self.level - self.high * self.bend) & (m < self.level - self.low * self.bend)) / self.bend

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return float(self.low == 0) - float(self.high == 0), False

    def rescaled(self, unit: float, height: float) -> Curve:
        slope = unit / height
        return Piecewise(
            self.level / unit, self.low * slope, self.high * slope, self.bend / (unit * slope), self.lift / height
        )

    def smoothed(self, width: float) -> Curve:
        if (bend := 2 * width / (self.high - self.low)) <= self.bend:
            return self
        # Outside the parabola, the lines stay where they were.
        middle, more = (self.low + self.high) / 2, bend - self.bend
        return Piecewise(self.level + middle * more, self.low, self.high, bend, -0.5 * self.low * self.high * more)


class ResidualLoss(TargetLoss):
    """A loss of r = target - score. It defines `_row_curves` and `_conic_form`, both of r."""

    _argument_kind = "residuals"
    _is_nonneg = True

    def value(self, scores: Array, target: Array) -> Array:
        return np.sum([curve.value(np.subtract(target, scores)) for curve in self._row_curves()], axis=0)

    def derivative(self, scores: Array, target: Array) -> Array:
        return -np.sum([curve.derivative(np.subtract(target, scores)) for curve in self._row_curves()], axis=0)

    def expression(self, scores: Expression, target: Array) -> Expression:
        return self._conic_form(target - scores, None)

    def _score_scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
        return middle_and_spread(-constants, has_intercept)
