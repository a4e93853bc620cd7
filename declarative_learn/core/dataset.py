"""The checked data behind one program."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from . import inputs
from .design import Design
from .errors import listing, unknown_name
from .gram import Gram
from .kernels import as_kernel
from .types import Array


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Dataset:
    def __init__(self, X: Any, y: Any, sample_weight: Any, fit_intercept: bool, row_data: Any, kernel: Any) -> None:
        if not isinstance(fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
        labels = inputs.column_labels(X)
        if labels and len(set(labels)) < len(labels):
            repeated = pd.Index(labels)[pd.Index(labels).duplicated()].unique()
            raise ValueError(f"X has more than one column named {listing(repeated)}. Rename or drop the copies.")
        matrix = inputs.as_matrix(X)
        self.X = _read_only(matrix) if isinstance(matrix, np.ndarray) else matrix
        self.n_rows, self.n_features = self.X.shape
        self.has_labels = labels is not None
        self.names: Sequence[Hashable] = labels or range(self.n_features)
        self.index = X.index if isinstance(X, pd.DataFrame) else None
        self.design = Design(self.X, bool(fit_intercept), self.names)
        self.kernel = as_kernel(kernel, self.X)
        self.gram = None if self.kernel is None else Gram(self.kernel, self.X)
        if self.gram is not None:  # until the kernel's features are written out, one weight stands for them all
            self.design = Design(np.zeros((self.n_rows, 1)), bool(fit_intercept), [0])
        self.weights = _read_only(inputs.as_weights(sample_weight, self.n_rows))
        self.row_data = inputs.as_row_data(row_data, self.n_rows)
        self.classes: Array | None = None
        self._signs: Array | None = None
        if y is not None:
            self.classes, signs = inputs.as_labels(y, self.n_rows)
            self._signs = _read_only(signs)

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
            raise ValueError("Margins and losses need labels, and this program has none: use Program(X, y).")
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
