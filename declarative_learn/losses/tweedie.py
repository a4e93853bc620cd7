"""Half the unit deviance of a Tweedie distribution with a log link. Poisson and gamma are its two ends."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from ..common.types import Array, Expression
from .base import TargetLoss
from .curve import Curve

_LARGEST = 600.0  # of an exponent; a row of weight 0 may have any score, and 0 times infinity is NaN


def _exp(exponents: Array) -> Array:
    """In place."""
    return np.exp(np.minimum(exponents, _LARGEST, out=exponents), out=exponents)


def _integral(rate: float, r: Array) -> Array:
    """Of exp(rate * x), from 0 to r."""
    return np.expm1(np.minimum(rate * r, _LARGEST)) / rate if rate else r


@dataclass(frozen=True)
class _Deviance(Curve):
    """Its slope is exp(up * s) - target * exp((up - 1) * s), where up = 2 - power."""

    up: float
    curvature_rate = 1.0

    def value(self, m: Array, target: Any = None) -> Array:
        return self._value(m, target, None)

    def value_and_derivative(self, m: Array, target: Any = None) -> tuple[Array, Array]:
        rising, falling = self._parts(m, target)
        return self._value(m, target, rising), rising - falling

    def _value(self, m: Array, target: Array, rising: Any) -> Array:
        rows, values = np.flatnonzero(target != 0), np.empty(len(m))
        if len(rows) < len(m):
            np.divide(_exp(self.up * m) if rising is None else rising, self.up, out=values)
        # Measured from the score that fits the row, or large targets would cancel.
        logs = np.log(target[rows])
        r = m[rows] - logs
        values[rows] = np.exp(self.up * logs) * (_integral(self.up, r) - _integral(self.up - 1, r))
        return values

    def _parts(self, m: Array, target: Array) -> tuple[Array | float, Array]:
        return _exp(self.up * m) if self.up else 1.0, target * _exp((self.up - 1) * m) if self.up < 1 else target

    def derivative(self, m: Array, target: Any = None) -> Array:
        return np.subtract(*self._parts(m, target))

    def curvature(self, m: Array, target: Any = None) -> Array:
        rising, falling = self._parts(m, target)
        return self.up * rising + (1 - self.up) * falling

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return -1.0 * (target == 0), target == 0


@dataclass(frozen=True)
class Tweedie(TargetLoss):
    """Half the unit deviance, as in scikit-learn, where the mean is exp(score) and the variance goes as mean ** power.

    Parameters
    ----------
    power : float, default=1.5
        From 1 (Poisson) to 2 (gamma). Between them, targets may be 0 or any positive amount.
    """

    power: float = 1.5
    name = "tweedie"
    _is_nonneg = _has_log_link = _is_likelihood = _has_dispersion = True

    def __post_init__(self) -> None:
        if not isinstance(self.power, Real) or not 1 <= float(self.power) <= 2:
            raise ValueError(f"power must be from 1 to 2, not {self.power!r}. With a log link, others are not convex.")

    @property
    def _printed(self) -> tuple[str, str]:  # type: ignore[override]
        kind = f"tweedie {self.power:.6g}" if self.name == "tweedie" else self.name
        return f"½ deviance[{kind}](yᵢ, exp(%s))", rf"\tfrac{{1}}{{2}} d_{{\text{{{kind}}}}}(y_i, \exp(%s))"

    @property
    def _target_domain(self) -> tuple[Callable[[Array], Array], str]:  # type: ignore[override]
        if self.power == 2:
            return (lambda target: target > 0), "above 0. For amounts with zeros, use dl.losses.Tweedie(1.5)"
        return (lambda target: target >= 0), "of 0 or more. Correct or drop such rows"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (_Deviance(2 - float(self.power)),)

    def _expected_curvature(self, arguments: Array, target: Any) -> Array:
        return _exp((2 - float(self.power)) * arguments)

    def _score_scale(self, constants: Array, target: Any, has_intercept: bool) -> tuple[float, float]:
        is_known = has_intercept and target.any()
        return float(np.log(target.sum()) - logsumexp(constants)) if is_known else 0.0, 1.0

    def value(self, scores: Array, target: Array) -> Array:
        return self._row_curves()[0].value(np.asarray(scores, float), np.asarray(target, float))

    def derivative(self, scores: Array, target: Array) -> Array:
        return self._row_curves()[0].derivative(np.asarray(scores, float), np.asarray(target, float))

    def curvature(self, scores: Array, target: Array) -> Array:
        return self._row_curves()[0].curvature(np.asarray(scores, float), np.asarray(target, float))

    def expression(self, scores: Expression, target: Array) -> Expression:
        """Each exponent is measured from a score that fits its row, so that the cones hold numbers near 1."""
        up, rows = 2 - float(self.power), np.flatnonzero(target)
        fitting = np.where(target > 0, target, target.mean() or 1.0)
        r, sizes = scores - np.log(fitting), fitting**up
        rising = cp.multiply(sizes / up, cp.exp(up * r) - (target > 0)) if up else r
        if not len(rows):
            return rising
        falling = (cp.exp((up - 1) * r[rows]) - 1) / (1 - up) if up < 1 else -r[rows]
        return rising + sp.csr_array((sizes[rows], (rows, np.arange(len(rows)))), (len(target), len(rows))) @ falling


@dataclass(frozen=True)
class Poisson(Tweedie):
    power: float = 1.0
    name = "poisson"
    _has_dispersion = False


@dataclass(frozen=True)
class Gamma(Tweedie):
    power: float = 2.0
    name = "gamma"
