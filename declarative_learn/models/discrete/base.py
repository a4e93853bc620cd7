"""What the discrete estimators share: the time limit, the verdict, and the columns of a fit."""

from __future__ import annotations

import time
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ...core import inputs
from ...core.errors import listing
from ...core.solution import Solution, Status
from ...core.types import Matrix

TOL = 1e-6


class Clock:
    def __init__(self, time_limit: float | None) -> None:
        self._start = time.monotonic()
        self._limit = float("inf")
        if time_limit is not None:
            self._limit = inputs.require_positive("time_limit", time_limit, infinite=True)

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return self._limit - self.elapsed


def proven_bound(solution: Solution) -> float:
    """What the solver has shown of a count that it minimised."""
    if solution.objective is None or solution.gap is None or solution.gap < 0:
        return 0.0
    return solution.objective * (1 - solution.gap)


def verdict(run: Solution, clock: Clock, errors: float, bound: float, note: str = "", doubt: str = "") -> Solution:
    """The solution for a model whose `errors` were counted from the data. `doubt` is what else is unproven."""
    gap = max(errors - bound, 0.0) / errors if errors else 0.0
    if gap > TOL:
        doubt = f"The best model found makes {errors:.10g} errors, and none makes fewer than {bound:.6g}."
    if doubt:
        cure = (
            "Raise time_limit."
            if clock.left <= 0 or run._stopped_short
            else run.message or "Narrow the range of the weights."
        )
        warnings.warn(f"{doubt} {cure}", ConvergenceWarning, stacklevel=3)
    return Solution(
        Status.FEASIBLE if doubt else Status.OPTIMAL,
        run.solver,
        run.solver_status,
        f"{doubt} {note}".strip(),
        b=0.0,
        objective=errors,
        violation=0.0,
        gap=gap,
        time=clock.elapsed,
        _stopped_short=bool(doubt),
    )


class DiscreteClassifier(ClassifierMixin, BaseEstimator):
    _columns: list[Any] | None

    def _require_labels(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _adopt(self, X: Any, n_features: int, **fitted: Any) -> Self:
        """Called last, so that a fit that fails changes nothing."""
        columns = inputs.column_labels(X)
        self.__dict__.pop("feature_names_in_", None)
        if columns and all(isinstance(name, str) for name in columns):
            fitted["feature_names_in_"] = np.array(columns, dtype=object)
        self.__dict__.update(fitted, n_features_in_=n_features, _columns=columns)
        return self

    def _features(self, X: Any) -> Matrix:
        """X as a matrix, if its columns are those of the fit."""
        check_is_fitted(self)
        columns, matrix = inputs.column_labels(X), inputs.as_matrix(X)
        # scikit-learn compares labels only if all are strings.
        if columns and self._columns and columns != self._columns and not hasattr(self, "feature_names_in_"):
            raise ValueError(
                f"X has the columns {listing(columns)}, but the model was fitted on {listing(self._columns)}. "
                "Pass the same columns in the same order."
            )
        validate_data(self, X if columns else matrix, reset=False, skip_check_array=True)
        inputs.require_finite(matrix, columns or range(matrix.shape[1]))
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
