"""The rows of a smooth loss whose conjugate is not known, such as a deviance. Its derivative is inverted instead."""

from __future__ import annotations

import numpy as np

from ...common.types import Array
from ...statement.terms import RowTerm

_FAR = 1e120
_HALVINGS = 20  # what is left of the error joins the next step's residual
_MOST_DOUBLINGS = 60


class SmoothRows:
    """Each is `scale` times the curve, at its level less the argument. A multiplier is the slope by the argument."""

    def __init__(self, term: RowTerm, scale: Array, entries: slice, unit: float) -> None:
        self._curve, self._target, self._scale, self.entries, self._unit = term.loss, term.target, scale, entries, unit
        ends = [self._multipliers(np.full(len(scale), side * _FAR)) for side in (-1.0, 1.0)]
        self.low, self.high = (
            np.where(np.abs(end) < 1e-40 * _FAR * scale, end, side * np.inf)
            for end, side in zip(ends, (-1.0, 1.0), strict=True)
        )

    def values(self, arguments: Array) -> Array:
        return self._scale * self._curve.value(self._curve.level - arguments, self._target)

    def _multipliers(self, arguments: Array) -> Array:
        return -self._scale * self._curve.derivative(self._curve.level - arguments, self._target)

    def curvatures(self, arguments: Array) -> Array:
        return np.maximum(self._scale * self._curve.curvature(self._curve.level - arguments, self._target), 1e-200)

    def arguments_at(self, alpha: Array, near: Array) -> Array:
        """Those at which the multipliers are `alpha`, by bisection from `near`."""
        alpha = np.clip(alpha, self.low, self.high)
        missing = alpha - self._multipliers(near)
        step = np.clip(2 * missing / self.curvatures(near), -self._unit, self._unit)

        def is_short(arguments: Array) -> Array:
            return np.sign(missing) * (alpha - self._multipliers(arguments)) > 0

        for _ in range(_MOST_DOUBLINGS):
            if not (short := is_short(near + step)).any():
                break
            step[short] *= 2
        for _ in range(_HALVINGS):
            step /= 2
            near = near + step * is_short(near + step)
        return near + step / 2

    def flattening(self, arguments: Array, moves: Array) -> Array:
        """The share of its curvature that each row would lose, to first order, by these moves of its multiplier.

        Newton's step overshoots once that passes 1, even where the multiplier has no end to stop it.
        """
        step = 1e-3 * self._unit
        behind, ahead = (self.curvatures(arguments + side * step) for side in (-1, 1))
        shares = (behind - ahead) / (behind + ahead) / step * moves / self.curvatures(arguments)
        return np.where(np.isinf(np.where(moves > 0, self.high, self.low)), shares, 0.0)
