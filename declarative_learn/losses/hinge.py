"""The hinge loss, and its two variants."""

import cvxpy as cp
import numpy as np

from ..common.types import Expression
from .base import MarginCurve
from .piecewise import Piecewise


class Hinge(MarginCurve):
    """max(0, 1 - m)."""

    name = "hinge"
    _curve = Piecewise(1.0, 0.0, 1.0)
    _has_slacks = True

    def expression(self, margins: Expression) -> Expression:
        return cp.pos(self._curve.level - margins)


class PerceptronLoss(Hinge):
    """max(0, -m)."""

    name = "perceptron"
    _curve = Piecewise(0.0, 0.0, 1.0)
    _printed = "max(0, -%s)", r"\max(0, -%s)"
    _note_at_zero = "The perceptron loss is minimised by w = 0, which classifies nothing."


class SquaredHinge(MarginCurve):
    """max(0, 1 - m)²."""

    name = "squared_hinge"
    _curve = Piecewise(1.0, 0.0, np.inf, bend=0.5)
    _printed = "max(0, 1 - %s)²", r"\max(0, 1 - %s)^2"

    def expression(self, margins: Expression) -> Expression:
        return cp.square(cp.pos(1 - margins))
