"""The count of errors."""

import numpy as np

from ..common.errors import UnsupportedError
from ..common.types import Array, Expression
from .base import Loss


class ZeroOne(Loss):
    """1 where m <= 0."""

    name = "zero_one"
    _printed = "[%s <= 0]", r"[%s \le 0]"
    convex, _is_nonneg, _counts_errors = False, True, True

    def value(self, margins: Array) -> Array:
        return np.where(margins <= 0, 1.0, 0.0)

    def derivative(self, margins: Array) -> Array:
        return np.zeros_like(margins)

    def expression(self, margins: Expression) -> Expression:
        raise UnsupportedError(
            "The loss 'zero_one' has no convex form. p.loss('zero_one') states it as an integer program."
        )
