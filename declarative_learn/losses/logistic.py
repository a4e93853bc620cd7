"""The logistic loss."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Expression
from .base import Curve, MarginCurve


class _Softplus(Curve):
    has_dual_form = is_entropy = True
    low, high = 0.0, 1.0

    def value(self, m: Array, target: Any = None) -> Array:
        values = np.copysign(m, -1.0)
        np.log1p(np.exp(values, out=values), out=values)
        return np.subtract(values, np.minimum(m, 0.0), out=values)

    def derivative(self, m: Array, target: Any = None) -> Array:
        with np.errstate(over="ignore"):
            return -1 / (1 + np.exp(m))

    def curvature(self, m: Array, target: Any = None) -> Array:
        small = np.exp(-np.abs(m))
        return small / (1 + small) ** 2

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return 1.0, True


class Logistic(MarginCurve):
    """log(1 + exp(-m))."""

    name = "logistic"
    _curve = _Softplus()
    _printed = "log(1 + exp(-%s))", r"\log(1 + \exp(-%s))"
    _gives_log_odds = True

    def expression(self, margins: Expression) -> Expression:
        return cp.logistic(-margins)
