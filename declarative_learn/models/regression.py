"""Least squares."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from ..common.types import Array
from ..data import inputs
from ..data.design import times
from ..data.inputs import warn_if_misaligned
from ..data.on_partitions import lazy_on_dask
from ..program.builder import Program
from .estimator.base import SolvedEstimator
from .estimator.docstrings import documented
from .estimator.fitted import add_constraints


@documented("solution_")
class LinearRegression(RegressorMixin, SolvedEstimator):
    """min Σ (w·x + b - y)², under any convex constraints on the weights or the predictions.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights, in the units of the columns.
    intercept_ : float
        The intercept b.

    Examples
    --------
    >>> from declarative_learn.constraints import Bounds
    >>> model = LinearRegression(constraints=Bounds({0: (0, 1)})).fit([[0], [1], [2]], [0, 2, 4])
    >>> print(model.coef_.round(6), round(model.intercept_, 6))
    [1.] 1.0
    """

    def program(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Program:
        """The program that `fit` would solve, to print, edit or solve yourself."""
        self._require_target(y)
        p = Program(X, target=y, sample_weight=sample_weight, fit_intercept=self.fit_intercept, row_data=row_data)
        p.minimize(p.loss("squared"))
        add_constraints(p, self.constraints)
        return p

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Self:
        """Solve the program. If that fails, the estimator stays as it was."""
        p = self.program(X, y, sample_weight, row_data)
        solution = p.solve(self.solver, tol=self.tol, time_limit=self.time_limit, verbose=self.verbose)
        self._require_usable(solution)
        return self._keep(X, p, solution, {"coef_": np.array(solution.w), "intercept_": solution.b})

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        return times(self._features(X), self.coef_) + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the weighted variance of y that the predictions explain."""
        predicted = np.asarray(self.predict(X))
        targets, weights = inputs.as_targets(y, len(predicted)), inputs.as_weights(sample_weight, len(predicted))
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        return float(r2_score(targets, predicted, sample_weight=weights))
