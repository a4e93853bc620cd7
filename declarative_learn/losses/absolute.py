"""The absolute loss, and the one that ignores small residuals."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Expression
from .curve import Curve
from .piecewise import Piecewise, ResidualLoss


class Absolute(ResidualLoss):
    """|r|."""

    name = "absolute"
    _printed = "|%s|", r"\lvert %s \rvert"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (Piecewise(0.0, -1.0, 1.0),)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return cp.abs(arguments)


@dataclass(frozen=True)
class EpsilonInsensitive(ResidualLoss):
    """max(0, |r| - epsilon) of the residual r = target - score: the loss of support vector regression.

    Parameters
    ----------
    epsilon : float, default=0.1
        The largest residual that costs nothing, in the targets' units.
    """

    epsilon: float = 0.1
    name = "epsilon_insensitive"

    def __post_init__(self) -> None:
        if not isinstance(self.epsilon, Real) or not 0 <= float(self.epsilon) < np.inf:
            raise ValueError(f"epsilon must be a finite number, 0 or more, not {self.epsilon!r}.")

    @property
    def _printed(self) -> tuple[str, str]:  # type: ignore[override]
        return f"max(0, |%s| - {self.epsilon:.6g})", rf"\max(0, \lvert %s \rvert - {self.epsilon:.6g})"

    def _row_curves(self) -> tuple[Curve, ...]:
        return Piecewise(-float(self.epsilon), 0.0, 1.0), Piecewise(float(self.epsilon), -1.0, 0.0)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return cp.maximum(arguments - self.epsilon, -arguments - self.epsilon, 0.0)
