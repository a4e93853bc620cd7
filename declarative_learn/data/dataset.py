"""The checked data behind one program."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.errors import unknown_name
from ..common.process import cached_property
from ..common.types import Array, Matrix
from . import inputs
from .design import Design
from .gram import Gram
from .inputs import warn_if_misaligned
from .kernels import Kernel, as_kernel
from .passes import Access, Deferred, PerRow, over_rows, per_row, stacked

Argument = Literal["scores", "margins", "residuals"]


@dataclass(frozen=True, eq=False)
class ScoreMap(PerRow):
    """From each row's w·x + b to its argument: add the constants, and multiply by the sign."""

    signs: Array
    constants: tuple[Array, ...] = ()  # kept apart, so that the check can sum them exactly
    _per_row: ClassVar[tuple[str, ...]] = ("signs", "constants")

    def arguments(self, scores: Array) -> Array:
        return self.signs * sum(self.constants, scores)

    def at_zero(self) -> Array | float:
        return self.signs * sum(self.constants) if self.constants else 0.0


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


def total_and_usual_mass(weights: Array, signs: Array) -> tuple[float, float]:
    """The second is without what a few huge weights add."""
    if isinstance(weights, Deferred):
        return (total := float(class_masses(weights, signs).sum())), total
    total, some = float(weights.sum()), weights[weights > 0]
    few = sorted(some[:: len(some) // 31 + 1]) or [0.0]
    return total, min(total, 1e2 * len(some) * float(few[len(few) // 2]))


def remember_masses(weights: Array, signs: Array, masses: Array) -> Array:
    if isinstance(weights, Deferred):
        weights.known[signs] = masses
    return masses


def _masses(weights: Array, signs: Array) -> Array:
    return np.array([weights @ (signs < 0), weights @ (signs > 0)])


def _reweighted(weights: Array, signs: Array, factors: Array) -> Array:
    return _read_only(weights * np.where(signs > 0, factors[1], factors[0]))


def _each_row(design: Design, value: float) -> Array:
    return np.broadcast_to(value, design.n_rows)


def sample_of(values: Any, data: Dataset) -> Any:
    """At about 1,000 of the rows that count."""

    def on_block(values: Any, weights: Array, step: int) -> Any:
        rows = np.flatnonzero(weights)
        return values[rows[:: max(step * len(rows) // len(weights), 1)]]

    return over_rows(on_block, values, data.weights, data.n_rows // 1_000 + 1, merge=stacked)


class Dataset:
    _target: Array | None = None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        fit_intercept: bool = True,
        row_data: Any = None,
        kernel: Any = None,
        target: Any = None,
    ) -> None:
        matrix = inputs.as_matrix(X)
        self._name_columns(X, matrix.shape[1])
        self.index = X.index if isinstance(X, pd.DataFrame) else None
        self._hold(matrix, bool(fit_intercept), None if kernel is None else as_kernel(kernel, matrix, sample_weight))
        self.weights = _read_only(inputs.as_weights(sample_weight, self.n_rows))
        self.is_weighted = sample_weight is not None and bool((self.weights != 1).any())
        self.row_data = inputs.as_row_data(row_data, self.n_rows)
        self.classes: Array | None = None
        self._signs: Array | None = None
        if y is not None:
            self.classes, signs = inputs.as_labels(y, self.n_rows, self.weights)
            self._signs = _read_only(signs)
        if target is not None:
            self._target = _read_only(inputs.as_targets(target, self.n_rows))
        warn_if_misaligned(X=X, y=y if target is None else target, sample_weight=sample_weight, row_data=row_data)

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
    def access(self) -> Access:
        return self.design.access

    def require_every_row(self, what: str, cure: str = "") -> None:
        """Raises where they cannot all be brought to the caller."""

    def score_map(self, of: Argument) -> ScoreMap:
        if of == "margins":
            return ScoreMap(self.y)
        signs = per_row(_each_row, self.design, -1.0 if of == "residuals" else 1.0)
        return ScoreMap(signs, (self._minus_target,) if of == "residuals" else ())

    @cached_property
    def _minus_target(self) -> Array:
        return per_row(np.negative, self.target)

    @property
    def target(self) -> Array:
        if self._target is None:
            raise ValueError("Residuals need real targets, and this program has none: use Program(X, target=t).")
        return self._target

    @cached_property
    def some_targets(self) -> Array | None:
        """None if the program has labels, or neither."""
        return None if self._target is None else sample_of(self._target, self)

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

    def rows_at(self, rows: Array | None) -> Matrix:
        return self.at(self.X, rows)

    def excerpt(self, rows: Array) -> Dataset:
        """These rows in memory, with their names and labels, and nothing else."""
        data = Dataset(self.rows_at(rows), fit_intercept=self.design.intercept)
        data.names, data.has_labels, data.classes = self.names, self.has_labels, self.classes
        data._signs, data._target = (None if v is None else self.at(v, rows) for v in (self._signs, self._target))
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
                "no classes, so constrain its weights, scores or residuals."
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
