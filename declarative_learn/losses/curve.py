"""A loss as solvers and the check see it: a function of each row's argument."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..common.types import Array


class Curve(ABC):
    """A function of each row's argument m. `target` is None unless the function has the row's target in it.

    With `has_dual_form` it is the most of a * (level - m) - h(a), for low <= a <= high, and is never negative.
    h is ½ bend a², or with `is_entropy`, a log a + (1 - a) log(1 - a).
    """

    has_dual_form = is_entropy = is_kinked = has_joint_kinks = is_quadratic = False
    is_smooth = convex = True
    # A row may have several arguments, laid out as all the rows' first, then their second, and so on. Its value then
    # stands in its first place. Its curvature is a q for each and one more, with Hessian diag(q) - q q' / Σq.
    width = 1
    level, low, high, bend = 0.0, -np.inf, np.inf, 0.0
    curvature_rate = np.inf  # the most by which the logarithm of its curvature changes, for each unit of m
    noise = 1e-10  # a change of its sum by a smaller share may be rounding
    band = np.inf  # half the width of its parabola. Where that is small, as Huber's may be, it is all but a kink

    @abstractmethod
    def value(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def derivative(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def curvature(self, m: Array, target: Any = None) -> Array: ...

    @abstractmethod
    def recession(self, target: Any = None) -> tuple[Any, Any]:
        """The way that m can go for ever without a rise, as 1, -1 or else 0; and whether it then keeps falling."""

    def value_and_derivative(self, m: Array, target: Any = None) -> tuple[Array, Array]:
        return self.value(m, target), self.derivative(m, target)

    def rescaled(self, unit: float, height: float) -> Curve:
        """m -> value(unit * m) / height."""
        return _Rescaled(self, unit, height)

    def smoothed(self, width: float) -> Curve:
        """With a parabola for `width` on each side of any kink."""
        return self

    def quick(self) -> Curve:
        """The same to seven digits or so, for a solver whose answer will be checked."""
        return self


class _Rescaled(Curve):
    def __init__(self, curve: Curve, unit: float, height: float) -> None:
        self._curve, self._unit, self._height = curve, unit, height
        self.is_smooth, self.convex, self.curvature_rate = curve.is_smooth, curve.convex, curve.curvature_rate * unit

    def value(self, m: Array, target: Any = None) -> Array:
        return self._curve.value(m * self._unit, target) / self._height

    def derivative(self, m: Array, target: Any = None) -> Array:
        return self._curve.derivative(m * self._unit, target) * (self._unit / self._height)

    def value_and_derivative(self, m: Array, target: Any = None) -> tuple[Array, Array]:
        values, slopes = self._curve.value_and_derivative(m * self._unit, target)
        return values / self._height, slopes * (self._unit / self._height)

    def curvature(self, m: Array, target: Any = None) -> Array:
        return self._curve.curvature(m * self._unit, target) * (self._unit**2 / self._height)

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return self._curve.recession(target)


class JointCurve(Curve):
    """A function of a row's margins over all its rivals."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._last: tuple[Array | None, Any] = None, None

    @abstractmethod
    def _evaluate(self, margins: Array, target: Any) -> tuple[Array, Array, Array]:
        """From width x n margins: the losses, the rivals' shares of the slope, and the own class's share."""

    def _at(self, m: Array, target: Any) -> tuple[Array, Array, Array]:
        if (last := self._last)[0] is not m:  # the value and the slope are asked for in turn
            last = self._last = m, self._evaluate(m.reshape(self.width, -1), target)
        return last[1]

    def value(self, m: Array, target: Any = None) -> Array:
        values = np.zeros(len(m))
        values[: len(m) // self.width] = self._at(m, target)[0]
        return values

    def derivative(self, m: Array, target: Any = None) -> Array:
        return -self._at(m, target)[1].ravel()
