"""The squared loss, of a margin and of a residual."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Expression
from .base import MarginCurve
from .curve import Curve
from .piecewise import Piecewise, ResidualLoss


class Squared(MarginCurve):
    """(m - 1)²."""

    name = "squared"
    _curve = Piecewise(1.0, -np.inf, np.inf, bend=0.5)
    _printed = "(%s - 1)²", "(%s - 1)^2"

    def expression(self, margins: Expression) -> Expression:
        return cp.square(margins - 1)


class SquaredResidual(ResidualLoss):
    """r²."""

    name = "squared"
    _printed = "(%(score)s - yᵢ)²", "(%(score)s - y_i)^2"
    _is_likelihood = _has_dispersion = _is_gaussian = True

    def _row_curves(self) -> tuple[Curve, ...]:
        return (Piecewise(0.0, -np.inf, np.inf, bend=0.5),)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return cp.square(arguments)
