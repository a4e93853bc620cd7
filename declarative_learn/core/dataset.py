"""The checked data behind one program."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from . import inputs
from .alignment import warn_if_misaligned
from .design import Design
from .errors import unknown_name
from .gram import Gram
from .kernels import Kernel, as_kernel
from .passes import Deferred, over_rows, per_row
from .process import cached_property
from .types import Array, Matrix

MOST_ROWS_AT_HAND = 20_000  # of those that live elsewhere


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def column_of(X: Matrix, position: int) -> pd.Series:
    values = X[:, [position]]
    return pd.Series((values.toarray() if sp.issparse(values) else values)[:, 0])


def class_masses(weights: Array, signs: Array) -> Array:
    """The weight of the negative rows, and that of the positive."""
    known = weights.known if isinstance(weights, Deferred) else None
    if known is not None and signs in known:
        return known[signs]
    return remember_masses(weights, signs, over_rows(_masses, weights, signs))


def remember_masses(weights: Array, signs: Array, masses: Array) -> Array:
    if isinstance(weights, Deferred):
        weights.known[signs] = masses
    return masses


def _masses(weights: Array, signs: Array) -> Array:
    return np.array([weights @ (signs < 0), weights @ (signs > 0)])


def _reweighted(weights: Array, signs: Array, factors: Array) -> Array:
    return _read_only(weights * np.where(signs > 0, factors[1], factors[0]))


class Dataset:
    def __init__(self, X: Any, y: Any, sample_weight: Any, fit_intercept: bool, row_data: Any, kernel: Any) -> None:
        matrix = inputs.as_matrix(X)
        self._name_columns(X, matrix.shape[1])
        self.index = X.index if isinstance(X, pd.DataFrame) else None
        self._hold(matrix, bool(fit_intercept), as_kernel(kernel, matrix, sample_weight))
        self.weights = _read_only(inputs.as_weights(sample_weight, self.n_rows))
        self.is_weighted = sample_weight is not None and bool((self.weights != 1).any())
        self.row_data = inputs.as_row_data(row_data, self.n_rows)
        self.classes: Array | None = None
        self._signs: Array | None = None
        if y is not None:
            self.classes, signs = inputs.as_labels(y, self.n_rows, self.weights)
            self._signs = _read_only(signs)
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight, row_data=row_data)

    def _hold(self, matrix: Matrix, intercept: bool, kernel: Kernel | None) -> None:
        self.X = _read_only(matrix) if isinstance(matrix, np.ndarray) else matrix
        self.n_rows: int = matrix.shape[0]
        self.design = Design(self.X, intercept, self.names)
        self.kernel, self.gram = kernel, None if kernel is None else Gram(kernel, self.X)
        if self.gram is not None:  # until the kernel's features are written out, one weight stands for them all
            self.design = Design(np.zeros((self.n_rows, 1)), intercept, [0])

    def _name_columns(self, X: Any, count: int) -> None:
        labels = inputs.column_labels(X)
        self.n_features, self.has_labels = count, labels is not None
        self.names: Sequence[Hashable] = labels or range(count)

    @property
    def is_spread(self) -> bool:
        """Whether the rows live elsewhere. Every value for each row is then a `Deferred`."""
        return self.design.source is not None

    def shown(self, values: Array) -> Any:
        """A value for each row, as the user may hold it."""
        return values

    def select(self, rows: Any) -> Array | None:
        """The positions of the user's choice of rows; None for all of them in order."""
        if rows is None:
            return None
        positions = inputs.as_positions(rows, self.n_rows)
        if self.index is not None and isinstance(rows, pd.Series) and rows.dtype.kind == "b":
            warn_if_misaligned(X=pd.DataFrame(index=self.index), rows=rows)
        is_all = len(positions) == self.n_rows and np.array_equal(positions, np.arange(self.n_rows))
        return None if is_all else positions

    def at(self, values: Array, rows: Array | None) -> Array:
        return values if rows is None else values[rows]

    def rows_at(self, rows: Array) -> Matrix:
        return self.X[rows]

    def excerpt(self, rows: Array) -> Dataset:
        """These rows in memory, with their names and labels, and nothing else."""
        data = Dataset(self.rows_at(rows), None, None, self.design.intercept, None, None)
        data.names, data.has_labels, data.classes = self.names, self.has_labels, self.classes
        data._signs = None if self._signs is None else self.at(self._signs, rows)
        return data

    def only(self, rows: Array) -> Dataset:
        """As if no other rows had been given."""
        data = copy.copy(self)
        data._hold(self.X[rows], self.design.intercept, self.kernel)
        data.weights, data._signs = _read_only(self.weights[rows]), _read_only(self.y[rows])
        data.is_weighted = bool((data.weights != 1).any())
        data.index = None if self.index is None else self.index[rows]
        data.row_data = None if self.row_data is None else self.row_data.take(rows, axis=0)
        return data

    def row_fact(self, name: Hashable) -> pd.Series:
        return pd.DataFrame(self.row_data)[name].reset_index(drop=True)

    def feature(self, position: int) -> pd.Series:
        return column_of(self.X, position)

    def reweighted(self, factors: Array) -> Dataset:
        """With each class's rows weighted by its factor too."""
        data = copy.copy(self)
        data.weights = per_row(_reweighted, self.weights, self.y, factors)
        data.is_weighted = self.is_weighted or bool((factors != 1).any())
        remember_masses(data.weights, self.y, factors * class_masses(self.weights, self.y))
        return data

    def with_features(self, features: Array) -> Dataset:
        """The same rows, with the kernel's features as their columns."""
        data = copy.copy(self)
        data.X, data.n_features, data.gram = features, features.shape[1], None
        data.has_labels, data.names = False, range(data.n_features)
        data.design = Design(features, self.design.intercept, data.names)
        return data

    @property
    def y(self) -> Array:
        if self._signs is None:
            raise ValueError(
                "Margins and losses need labels, and this program has none: use Program(X, y). A regression has "
                "no classes, so constrain its weights or scores."
            )
        return self._signs

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, name: Hashable) -> int:
        """The position of a column, given its label, or its position where X has no labels."""
        if isinstance(name, Hashable) and not isinstance(name, bool):
            if not self.has_labels and isinstance(name, Integral) and int(name) in self.names:
                return int(name)
            if name in self._positions:
                return self._positions[name]
        if self.has_labels:
            raise unknown_name("column", name, self.names)
        raise ValueError(
            f"Unknown column {name!r}: X has no column labels, so use a position from 0 to "
            f"{self.n_features - 1}, or pass a DataFrame. In a Pipeline, "
            'set_output(transform="pandas") keeps the labels.'
        )
