"""Training rows as the discrete learners want them: dense, and with equal rows merged."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.errors import listing
from ...common.types import Array, Matrix
from ...data import inputs

MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Examples:
    rows: Array  # distinct
    masses: Array  # of each class, at each row

    @property
    def unavoidable_errors(self) -> float:
        """Those of equal rows with different labels."""
        return errors(self.masses, self.masses.argmax(axis=1))

    def tightened(self, bound: float) -> float:
        """A lower bound on the errors, raised by what the rows alone show."""
        if not (self.masses % 1).any():
            bound = max(bound, float(np.ceil(bound * (1 - 1e-9) - 1e-6)))
        return max(bound, self.unavoidable_errors)


def merged(X: Array, labels: Array, weights: Array, n_classes: int) -> Examples:
    """`labels` are positions among the classes. Rows of weight 0 are left out."""
    kept = weights > 0
    rows = np.ascontiguousarray(X[kept])
    whole_rows = rows.view(f"V{rows.itemsize * rows.shape[1]}")[:, 0]  # far quicker to sort than by `axis=0`
    _, first, position = np.unique(whole_rows, return_index=True, return_inverse=True)
    masses = np.bincount(position * n_classes + labels[kept], weights[kept], len(first) * n_classes)
    return Examples(rows[first], masses.reshape(-1, n_classes))


def errors(masses: Array, predicted: Array) -> float:
    return float(masses[predicted[:, None] != np.arange(masses.shape[1])].sum())


def in_words(name: Hashable) -> str:
    return f"x{name}" if isinstance(name, Integral) else str(name)


def names_and_cells(X: Any) -> tuple[Sequence[Hashable], Array]:
    matrix = inputs.as_matrix(X)
    if (cells := matrix.shape[0] * matrix.shape[1]) > MOST_CELLS:
        raise ValueError(
            f"X has {cells:,} cells, and rules and trees are learnt from at most {MOST_CELLS:,}. "
            "Use a sample of the rows, or fewer columns."
        )
    inputs.require_finite(matrix, names := inputs.column_labels(X) or range(matrix.shape[1]))
    return names, np.asarray(matrix.toarray() if sp.issparse(matrix) else matrix)


def require_boolean(matrix: Matrix, names: Sequence[Hashable]) -> None:
    if sp.issparse(matrix):
        others = np.unique(matrix.indices[(matrix.data != 0) & (matrix.data != 1)])
    else:
        others = np.flatnonzero(((matrix != 0) & (matrix != 1)).any(axis=0))
    if others.size:
        raise ValueError(
            f"Rules take Boolean features (0 and 1, or False and True), but column {listing(names[j] for j in others)} "
            "has other values. Compare such a column with a threshold first, or use OptimalTree."
        )
