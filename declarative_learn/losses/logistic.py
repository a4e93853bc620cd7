"""The logistic loss, of two classes and of more."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Expression
from .base import JointLoss, MarginCurve, RowLoss
from .curve import Curve, JointCurve


def _lesser_odds(m: Array) -> Array:
    """exp(-|m|)."""
    odds = np.abs(m)
    return np.exp(np.negative(odds, out=odds), out=odds)


class _Softplus(Curve):
    has_dual_form = is_entropy = True
    low, high, curvature_rate = 0.0, 1.0, 1.0

    def value(self, m: Array, target: Any = None) -> Array:
        values = _lesser_odds(m)
        return np.subtract(np.log1p(values, out=values), np.minimum(m, 0.0), out=values)

    def derivative(self, m: Array, target: Any = None) -> Array:
        with np.errstate(over="ignore"):
            return -1 / (1 + np.exp(m))

    def value_and_derivative(self, m: Array, target: Any = None) -> tuple[Array, Array]:
        small = _lesser_odds(m)
        return np.log1p(small) - np.minimum(m, 0.0), np.maximum(small, m < 0) / (-1 - small)

    def curvature(self, m: Array, target: Any = None) -> Array:
        small = _lesser_odds(m)
        return small / (1 + small) ** 2

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return 1.0, True

    def quick(self) -> Curve:
        return _SingleSoftplus()


class _SingleSoftplus(_Softplus):
    """Most processors vectorise exp and log only in single precision, and there they take a quarter of the time."""

    noise = 1e-7

    def value(self, m: Array, target: Any = None) -> Array:
        return _single_softplus(_as_single(m))[0]

    def derivative(self, m: Array, target: Any = None) -> Array:
        return super().derivative(_as_single(m))

    def value_and_derivative(self, m: Array, target: Any = None) -> tuple[Array, Array]:
        values, small, whole = _single_softplus(m := _as_single(m))
        np.maximum(small, (m < 0).astype(np.float32), out=small)
        return values, np.divide(small, np.negative(whole, out=whole), out=small)

    def curvature(self, m: Array, target: Any = None) -> Array:
        return super().curvature(_as_single(m))


def _as_single(m: Array) -> Array:
    with np.errstate(over="ignore"):
        return m.astype(np.float32)


def _single_softplus(m: Array) -> tuple[Array, Array, Array]:
    """The losses, the lesser odds, and 1 plus those odds. NumPy's log1p is not vectorised."""
    small = _lesser_odds(m)
    values, part = np.log(whole := small + 1), whole - 1
    values += np.subtract(small, part, out=part)  # what rounding took from the sum
    values -= np.minimum(m, 0, out=part)
    return values, small, whole


class Logistic(MarginCurve):
    """log(1 + exp(-m))."""

    name = "logistic"
    _curve = _Softplus()
    _printed = "log(1 + exp(-%s))", r"\log(1 + \exp(-%s))"
    _gives_log_odds = _is_likelihood = True

    def expression(self, margins: Expression) -> Expression:
        return cp.logistic(-margins)

    def _for_many_classes(self, count: int) -> RowLoss:
        return Multinomial(count)


class _Softmax(JointCurve):
    is_entropy = True
    _cells: type = np.float64  # of its exponentials

    def _evaluate(self, margins: Array, target: Any) -> tuple[Array, Array, Array]:
        least = np.minimum(margins.min(axis=0), 0.0)
        shares = np.subtract(least, margins)
        own, rivals = np.exp(least), np.exp(shares, out=shares, dtype=self._cells).sum(axis=0)
        shares /= own + rivals
        return np.log1p(np.expm1(least) + rivals) - least, shares, own / (own + rivals)

    def curvature(self, m: Array, target: Any = None) -> Array:
        return np.vstack(self._at(m, target)[1:])

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return 1.0, True

    def quick(self) -> Curve:
        return _SingleSoftmax(self.width)


class _SingleSoftmax(_Softmax):
    noise, _cells = _SingleSoftplus.noise, np.float32


class Multinomial(JointLoss):
    """log(1 + Σ exp(-m)), over the margins."""

    name = "logistic"
    _printed = "log(1 + Σₖ[k ≠ yᵢ] exp(-(%s)))", r"\log(1 + \sum_{k \ne y_i} \exp(-(%s)))"
    _gives_log_odds = _is_likelihood = True

    def _row_curves(self) -> tuple[Curve, ...]:
        return (_Softmax(self._n_arguments),)

    def expression(self, margins: Expression) -> Expression:
        return cp.log_sum_exp(cp.hstack([np.zeros((margins.shape[0], 1)), -margins]), axis=1)
