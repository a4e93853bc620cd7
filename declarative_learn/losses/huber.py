"""Huber's loss."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Expression
from ..data.inputs import require_positive
from .curve import Curve
from .piecewise import Piecewise, ResidualLoss


@dataclass(frozen=True)
class Huber(ResidualLoss):
    """r² up to |r| = delta, and 2 delta |r| - delta² beyond, of the residual r = target - score. It is CVXPY's `huber`.

    Parameters
    ----------
    delta : float, default=1.0
        Where the square gives way to a line, in the targets' units.
    """

    delta: float = 1.0
    name = "huber"

    def __post_init__(self) -> None:
        require_positive("delta", self.delta)

    @property
    def _printed(self) -> tuple[str, str]:  # type: ignore[override]
        return f"huber(%s, {self.delta:.6g})", rf"\operatorname{{huber}}(%s, {self.delta:.6g})"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (Piecewise(0.0, -2.0 * self.delta, 2.0 * self.delta, bend=0.5),)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return cp.huber(arguments, float(self.delta))

    def curvature(self, scores: Array, target: Array) -> Array:
        return self._row_curves()[0].curvature(np.subtract(target, scores))
