"""What every estimator shares: a fit replaces the last one whole, and later input must have the same columns."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..core import inputs
from ..core.columns import are_same, column_attributes, matrix_for
from ..core.encoding import TableEncoding
from ..core.types import Matrix
from .tuning import TunableConstraints


class FittedEstimator(TunableConstraints, BaseEstimator):
    _columns: list[Hashable] | None

    def _require_target(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")

    def _replace_fit(self, columns: list[Hashable] | None, n_features: int, **fitted: Any) -> Self:
        """Called last, so that a fit that fails changes nothing."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        self.__dict__.pop("_encoding", None)  # the command line's, which describes the file of an earlier fit
        self.__dict__.update(fitted, **column_attributes(columns, n_features))
        return self

    def _features(self, X: Any) -> Any:
        """X as a matrix, if its columns are those of the fit."""
        check_is_fitted(self)
        columns, encoding = inputs.column_labels(X), vars(self).get("_encoding")
        if columns and isinstance(encoding, TableEncoding) and not are_same(columns, self._columns):
            return self._usable(inputs.as_matrix(encoding.features_of_frame(X)), self._columns)
        return self._usable(matrix_for(self, X), columns)

    def _usable(self, matrix: Matrix, columns: list[Hashable] | None) -> Any:
        """The matrix in the form that this model computes on, if its values allow that."""
        inputs.require_finite(matrix, columns or range(matrix.shape[1]))
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
