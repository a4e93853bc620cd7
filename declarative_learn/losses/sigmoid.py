"""The sigmoid loss, a smooth stand-in for a count of errors."""

from scipy.special import expit

from ..common.errors import UnsupportedError
from ..common.types import Array, Expression
from .base import Loss


class Sigmoid(Loss):
    """1 - sigmoid(m)."""

    name = "sigmoid"
    _printed = "(1 - σ(%s))", r"(1 - \sigma(%s))"
    convex, _is_nonneg = False, True

    def value(self, margins: Array) -> Array:
        return expit(-margins)

    def derivative(self, margins: Array) -> Array:
        return -expit(margins) * expit(-margins)

    def expression(self, margins: Expression) -> Expression:
        raise UnsupportedError(
            "The loss 'sigmoid' is not convex, so it has no conic form. The solvers that can take it are "
            "gradient_descent, sgd, conjugate_gradient and lbfgs."
        )
