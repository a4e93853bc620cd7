"""The convex functions that CVXPY's atoms add up to, and the loss that each stands for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.special import expit, logsumexp, xlogy

from ..common.types import Array, Expression
from .base import RowLoss, middle_and_spread, power_of_two
from .curve import Curve
from .hinge import CrammerSinger
from .logistic import Logistic, Multinomial
from .piecewise import Piecewise
from .tweedie import Poisson

_ALIKE = 1e-13
_LOGISTIC = Logistic()


class Tilted(NamedTuple):
    """shape(a) + tilt * a = loss(signs * (a + shift), target) + constant, row by row."""

    loss: RowLoss
    signs: Array | float
    tilt: Array | float = 0.0
    shift: Array | float = 0.0
    target: Array | None = None
    constant: Array | float = 0.0


class Shape(ABC):
    """It is even, or else it never falls."""

    is_even, is_nonneg = False, True
    excess_over_mirror: float | None = None  # c, if shape(a) = shape(-a) + c * a

    @abstractmethod
    def value(self, a: Array) -> Array: ...


class Bend(Shape):
    """A shape of one argument."""

    @abstractmethod
    def slope(self, a: Array) -> Array: ...

    @abstractmethod
    def tilted(self, tilt: Array, constant: Array) -> Tilted:
        """As a loss, which takes in a line of slope `tilt` if it can. `constant` is a where the variables are 0."""

    def per_unit(self, units: Array) -> tuple[Bend, Array] | None:
        """Another shape and its weights, which give at a / units what this gives at a."""
        return None


def common_value(values: Array) -> float | None:
    """Their one value, if they differ only by rounding."""
    low, high = values.min(), values.max()
    return float(values[0]) if high - low <= _ALIKE * max(-low, high) else None


@dataclass(frozen=True)
class Ramp(Bend):
    """0 up to a = 0, then a² / (2 bend) until its slope is `high`, then straight. If even, the same of |a|."""

    high: float = 1.0
    bend: float = 0.0
    is_even: bool = False

    @property
    def is_square(self) -> bool:
        return self.is_even and self.high == np.inf

    def _curve(self, level: float = 0.0, tilt: float = 0.0) -> Piecewise:
        return Piecewise(level, tilt - self.high if self.is_even else tilt, tilt + self.high, self.bend)

    def value(self, a: Array) -> Array:
        return self._curve().value(-a)

    def slope(self, a: Array) -> Array:
        return -self._curve().derivative(-a)

    def tilted(self, tilt: Array, constant: Array) -> Tilted:
        taken = (self.high < np.inf and common_value(tilt)) or 0.0
        taken = taken if -self.high <= taken <= self.high * self.is_even else 0.0
        # Where every row has the same constant it becomes the level, as 1 is the hinge's.
        level = common_value(constant)
        curve = self._curve(0.0 if level is None else level + self.bend * taken, taken)
        shift = self.bend * taken if level is None else -constant
        return Tilted(_OfCurve(curve), -1.0, taken, shift, None, -0.5 * self.bend * taken**2)

    def per_unit(self, units: Array) -> tuple[Bend, Array] | None:
        if self.high == np.inf:
            return self, units**2
        if (unit := common_value(units) if self.bend else 1.0) is None:
            return None
        return replace(self, high=1.0, bend=self.bend * self.high / unit), units * self.high


@dataclass(frozen=True)
class Softplus(Bend):
    excess_over_mirror = 1.0

    def value(self, a: Array) -> Array:
        return np.logaddexp(0.0, a)

    def slope(self, a: Array) -> Array:
        return expit(a)

    def tilted(self, tilt: Array, constant: Array) -> Tilted:
        is_mirrored = np.abs(tilt + 1) <= _ALIKE
        return Tilted(_LOGISTIC, np.where(is_mirrored, 1.0, -1.0), -1.0 * is_mirrored)


@dataclass(frozen=True)
class Exponential(Bend):
    def value(self, a: Array) -> Array:
        return np.exp(a)

    def slope(self, a: Array) -> Array:
        return np.exp(a)

    def tilted(self, tilt: Array, constant: Array) -> Tilted:
        target = np.maximum(-tilt, 0.0)
        return Tilted(Poisson(), 1.0, -target, 0.0, target, target - xlogy(target, target))


@dataclass(frozen=True)
class JointShape(Shape):
    """Of several arguments, one in each line of `a`: their largest, or if it is soft, their log_sum_exp."""

    is_soft: bool
    is_nonneg = False

    @property
    def level(self) -> float:
        """It is any one argument, plus the loss of that one's margins over the others, raised by this."""
        return float(not self.is_soft)

    def loss(self, count: int) -> RowLoss:
        return (Multinomial if self.is_soft else CrammerSinger)(count)

    def value(self, a: Array) -> Array:
        return np.asarray(logsumexp(a, axis=0) if self.is_soft else a.max(axis=0))


KINK, SQUARE, ABSOLUTE = Ramp(), Ramp(np.inf, 0.5, True), Ramp(is_even=True)


@dataclass(frozen=True)
class _OfCurve(RowLoss):
    curve: Piecewise
    _argument_kind = "margins"
    _is_nonneg = True

    @property
    def name(self) -> str:
        curve, is_one_sided = self.curve, not (self.curve.low and self.curve.high)
        if curve.is_kinked:
            return "hinge" if is_one_sided else "absolute" if curve.low == -curve.high else "quantile"
        if curve.high == np.inf:
            return "squared hinge" if is_one_sided else "squared"
        return "smoothed hinge" if is_one_sided else "huber"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (self.curve,)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        curve, short = self.curve, self.curve.level - arguments
        if curve.is_quadratic:
            return cp.square(short) / (2 * curve.bend)
        if curve.is_kinked:
            return (curve.high - curve.low) * cp.pos(short) + curve.low * short
        sides = [(cp.pos(way * short), cap) for way, cap in ((1, curve.high), (-1, -curve.low)) if cap]
        parts = [cp.square(x) if cap == np.inf else cp.huber(x, cap * curve.bend) for x, cap in sides]
        return sum(parts[1:], parts[0]) / (2 * curve.bend)

    def _score_scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
        if constants.any():
            return middle_and_spread(-constants, has_intercept)
        return 0.0, power_of_two(abs(self.curve.level))
