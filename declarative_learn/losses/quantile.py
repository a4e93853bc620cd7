"""The quantile, or pinball, loss."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import cvxpy as cp

from ..common.types import Expression
from .curve import Curve
from .piecewise import Piecewise, ResidualLoss


@dataclass(frozen=True)
class Quantile(ResidualLoss):
    """max(q r, (q - 1) r) of the residual r = target - score. The fit leaves a share q of the targets below it.

    Parameters
    ----------
    q : float, default=0.5
        The quantile, between 0 and 1.
    """

    q: float = 0.5
    name = "quantile"

    def __post_init__(self) -> None:
        if not isinstance(self.q, Real) or not 0 < float(self.q) < 1:
            raise ValueError(f"q must lie between 0 and 1, not {self.q!r}. For the 90th percentile, use 0.9.")

    @property
    def _printed(self) -> tuple[str, str]:  # type: ignore[override]
        body = f"({self.q:.6g} (%s), {self.q - 1:.6g} (%s))"
        return f"max{body}", rf"\max{body}"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (Piecewise(0.0, -float(self.q), 1 - float(self.q)),)

    def _conic_form(self, arguments: Expression, target: Any) -> Expression:
        return cp.pos(arguments) + (self.q - 1) * arguments
