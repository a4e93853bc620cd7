"""Logistic regression as an exponential-cone program."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..common.caller import warn_caller
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import KernelEstimator, minimize_penalised_loss
from .estimator.coefficients import errors_or_reason, wald_table
from .estimator.declared import declared
from .estimator.docstrings import KERNELISED, documented
from .linear import Probabilities


@documented(*KERNELISED)
@declared
class LogisticRegression(Probabilities, KernelEstimator):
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
        errors: Any = "the penalty biases the coefficients. Fit with C=float('inf')"
        if np.inf == self.C and solution.w is not None and solution.w.ndim == 1:
            errors = errors_or_reason(solution, self.class_weight)
        return {"_errors": errors, "_has_intercept": bool(self.fit_intercept)}

    def coef_table(self, level: float = 0.95) -> pd.DataFrame:
        """By name: coefficient, standard error, z, p, and the interval at this level.

        Where a penalty or a binding constraint makes the statistics invalid they are NaN. A warning then says
        why, and so does `table.attrs["note"]`.
        """
        check_is_fitted(self)
        if self._expansion is not None:
            raise ValueError('Under a kernel no column has a coefficient. Fit with kernel="linear".')
        if len(self.classes_) > 2:
            raise ValueError("coef_table takes two classes. Read coef_, or fit one class against the rest.")
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
        names = self._columns or list(range(self.n_features_in_))
        coefficients = np.append(self.coef_, self.intercept_)
        errors = np.full(len(coefficients), np.nan) if isinstance(self._errors, str) else self._errors
        table = wald_table(
            [*names, "(intercept)" if "intercept" in names else "intercept"], coefficients, errors, level
        )
        table = table.iloc[np.arange(-1 if self._has_intercept else 0, len(names))]
        if isinstance(self._errors, str):
            table.attrs["note"] = f"Standard errors, z, p and intervals are not valid here: {self._errors}."
            warn_caller(table.attrs["note"])
        return table
