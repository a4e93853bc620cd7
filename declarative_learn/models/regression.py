"""Any loss of real targets, with an L2, L1 or mixed penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ..losses.base import OF_TARGETS, TargetLoss
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import minimize_penalised_loss
from .estimator.coefficients import CoefficientTable, table_attributes
from .estimator.declared import declared
from .estimator.docstrings import REGRESSION, documented
from .estimator.regressor import Regressor


@documented(*REGRESSION)
@declared
class LinearRegression(Regressor, CoefficientTable):
    """min penalty(l1_ratio) + C Σ loss, under any convex constraints. By default, plain least squares.

    Parameters
    ----------
    loss : str or TargetLoss, default="squared"
        "squared", "absolute", "poisson", "gamma", an object of `dl.losses`, or a `dl.TargetLoss`. Poisson, gamma and
        Tweedie have a log link, and `predict` then gives the mean.

    Examples
    --------
    >>> from declarative_learn.constraints import Bounds
    >>> model = LinearRegression(constraints=Bounds({0: (0, 1)})).fit([[0], [1], [2]], [0, 2, 4])
    >>> print(model.coef_.round(6), round(model.intercept_, 6))
    [1.] 1.0
    """

    loss: str | TargetLoss = "squared"
    C: float = np.inf
    _: KW_ONLY
    l1_ratio: float = 0.0

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, self.loss, self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return table_attributes(solution, is_penalised=np.inf != self.C) | {"_has_intercept": bool(self.fit_intercept)}

    def _link_of(self, p: Program) -> str:
        return "log" if self._has_log_link else "identity"

    @property
    def _has_log_link(self) -> bool:
        return getattr(OF_TARGETS.get(self.loss) if isinstance(self.loss, str) else self.loss, "_has_log_link", False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self._has_log_link
        return tags
