"""Logistic regression as an exponential-cone program."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import KernelEstimator, minimize_penalised_loss
from .estimator.coefficients import PENALISED, CoefficientTable, table_attributes
from .estimator.declared import declared
from .estimator.docstrings import KERNELISED, documented
from .linear import Probabilities


@documented(*KERNELISED)
@declared
class LogisticRegression(Probabilities, KernelEstimator, CoefficientTable):
    """min ½‖w‖² + C Σ log(1 + exp(-margin)). `C=inf` is plain maximum likelihood.

    Examples
    --------
    >>> model = LogisticRegression(C=float("inf")).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> model.predict_proba([[1]]).round(4)
    array([[0.3333, 0.6667]])
    """

    C: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, "logistic", self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        is_likelihood = np.inf == self.C and solution.w is not None
        kept = table_attributes(solution, class_weight=self.class_weight) if is_likelihood else {"_errors": PENALISED}
        return kept | {"_has_intercept": bool(self.fit_intercept)}
