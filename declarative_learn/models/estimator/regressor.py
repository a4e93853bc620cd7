"""What the estimators of real targets share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from ...common.types import Array
from ...data import inputs
from ...data.dataset import Dataset
from ...data.inputs import warn_if_misaligned
from ...data.intake import dataset
from ...data.on_partitions import lazy_on_dask
from ...data.passes import times
from ...program.builder import Program
from ...statement.solution import Solution
from .base import SolvedEstimator
from .declared import declared


@declared
class Regressor(RegressorMixin, SolvedEstimator):
    _link = "identity"  # of the fit

    _: KW_ONLY
    offset: Hashable = None

    @abstractmethod
    def _link_of(self, p: Program) -> str:
        """ "identity" or "log"."""

    def _dataset(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Dataset:
        if not isinstance(self.offset, str | Real | tuple | None):
            raise ValueError(
                "offset must name a column of X. scikit-learn's scorers call predict(X) alone, so values given apart "
                "from X would be lost in cross-validation. Add them to X as a column."
            )
        return dataset(X, None, sample_weight, self.fit_intercept, row_data, None, y, self.offset, self.features)

    def _model_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        of_fit = {"_link": self._link_of(p), "_offset_position": p._data.offset_position}
        w, b = self._weights(p, solution)
        return {"coef_": np.array(w), "intercept_": b, **of_fit}

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        """The score, with any offset. Under a log link, its exponential: the mean."""
        matrix, at = self._features(X), self._offset_position
        if at is None or self._terms is None:
            scores = times(matrix, self.coef_ if at is None else np.insert(self.coef_, at, 1.0)) + self.intercept_
        else:
            offsets = inputs.as_numbers(self._table(X)[self._offset_name], matrix.shape[0], "The offset")
            scores = times(matrix, self.coef_) + offsets + self.intercept_
        return np.exp(scores) if self._link == "log" else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the weighted variance of y that the predictions explain."""
        predicted = np.asarray(self.predict(X))
        targets, weights = inputs.as_numbers(y, len(predicted)), inputs.as_weights(sample_weight, len(predicted))
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        return float(r2_score(targets, predicted, sample_weight=weights))
