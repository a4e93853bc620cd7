"""Logistic regression as an exponential-cone program."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..core.caller import warn_caller
from ..core.solution import Solution
from ..program.builder import Program
from ..solvers.base import Solver
from .coefficients import errors_or_reason, wald_table
from .docstrings import KERNELISED, documented
from .kernelised import KernelEstimator
from .linear import Probabilities, minimize_penalised_loss
from .parameters import Constraints


@documented(*KERNELISED)
class LogisticRegression(Probabilities, KernelEstimator):
    """min ½‖w‖² + C Σ log(1 + exp(-margin)). `C=inf` is plain maximum likelihood.

    Examples
    --------
    >>> model = LogisticRegression(C=float("inf")).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> model.predict_proba([[1]]).round(4)
    array([[0.3333, 0.6667]])
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        kernel: Any = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        constraints: Constraints = None,
        solver: str | Solver = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            kernel=kernel,
            gamma=gamma,
            degree=degree,
            coef0=coef0,
            constraints=constraints,
            solver=solver,
            fit_intercept=fit_intercept,
            class_weight=class_weight,
            tol=tol,
            time_limit=time_limit,
            verbose=verbose,
        )
        self.C = C
        self.l1_ratio = l1_ratio

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, "logistic", self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        errors = None if solution.w is None else errors_or_reason(solution, self.C, self.class_weight)
        return {"_errors": errors, "_has_intercept": bool(self.fit_intercept)}

    def coef_table(self, level: float = 0.95) -> pd.DataFrame:
        """By name: coefficient, standard error, z, p, and the interval at this level.

        Where a penalty or a binding constraint makes the statistics invalid they are NaN. A warning then says
        why, and so does `table.attrs["note"]`.
        """
        check_is_fitted(self)
        if self._expansion is not None:
            raise ValueError('Under a kernel no column has a coefficient. Fit with kernel="linear".')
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
