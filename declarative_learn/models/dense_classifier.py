"""What the neighbour classifiers and the network share: dense rows, and any number of classes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.errors import listing
from ..common.types import Array, Matrix
from ..data import inputs
from .estimator.accuracy import Classifier
from .estimator.fitted import FittedEstimator

MAX_SPARSE_CELLS = 100_000_000
MAX_MAGNITUDE = 1e75  # the learned metric squares squared differences
_LEAST_RANGE = 1e-100  # far below it a variance rounds to 0, and the column would pass for a constant


def spreads(X: Array) -> Array:
    """Each column's standard deviation; exactly 0 for a constant one, whose computed mean may be rounded."""
    return np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0.0)


def inverse(values: Array) -> Array:
    """1 / values, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)


def _dense(matrix: Matrix, columns: list[Hashable] | None) -> Array:
    if sp.issparse(matrix):
        if (cells := matrix.shape[0] * matrix.shape[1]) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"This model makes sparse X dense, and takes at most {MAX_SPARSE_CELLS:,} cells, not {cells:,}. "
                "Reduce the columns first (sklearn.decomposition.TruncatedSVD), or use a linear model."
            )
        matrix = matrix.toarray()
    rows = np.ascontiguousarray(matrix, dtype=np.float64)
    if not -MAX_MAGNITUDE <= rows.min() <= rows.max() <= MAX_MAGNITUDE:
        inputs.require_finite(rows, columns or range(rows.shape[1]))
        raise ValueError(f"X has values beyond ±{MAX_MAGNITUDE:g}, whose powers overflow. Rescale those columns.")
    return rows


@dataclass(frozen=True)
class Examples:
    """Checked training data. X may be the user's own array; `labels` are positions in `classes`."""

    X: Array
    labels: Array
    classes: Array
    columns: list[Hashable] | None

    def named(self, rows: Array) -> Any:
        """Other rows under these columns' labels, if they have any."""
        return rows if self.columns is None else pd.DataFrame(rows, columns=pd.Index(self.columns))


class DenseClassifier(Classifier, FittedEstimator):
    def _examples(self, X: Any, y: Any) -> Examples:
        self._require_target(y)
        columns = inputs.column_labels(X)
        rows = _dense(inputs.as_matrix(X), columns)
        ranges = np.ptp(rows, axis=0)
        if faint := np.flatnonzero((ranges > 0) & (ranges < _LEAST_RANGE)).tolist():
            raise ValueError(
                f"Column {listing([columns[j] for j in faint] if columns else faint)} varies by less than "
                f"{_LEAST_RANGE:g}, which is the limit. Rescale it or drop it."
            )
        classes = inputs.classes_of(labels := inputs.label_array(y, len(rows)))
        inputs.warn_if_misaligned(X=X, y=y)
        return Examples(rows, inputs.class_positions(labels, classes), classes, columns)

    def _adopt(self, data: Examples, fitted: dict[str, Any]) -> Self:
        return self._replace_fit(data.columns, data.X.shape[1], classes_=data.classes, **fitted)

    def _usable(self, matrix: Matrix, columns: list[Hashable] | None) -> Array:
        return _dense(matrix, columns)
