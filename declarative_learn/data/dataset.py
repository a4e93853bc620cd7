"""The checked data behind one program."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Sequence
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
from .offsets import offset_position, without_column
from .passes import Access, Deferred, PerRow, over_rows, per_row, stacked

Argument = Literal["scores", "margins", "residuals"]
_AS_A_COLUMN = "make the offset a column, and fix its weight for each class."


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
    return np.array([weights.dot((side * signs > 0).astype(float)) for side in (-1, 1)])


def _each_row(design: Design, value: float) -> Array:
    return np.broadcast_to(value, design.n_rows)


def sample_of(values: Any, data: Dataset) -> Any:
    """At about 1,000 of the rows that count."""

    def on_block(values: Any, weights: Array, step: int) -> Any:
        rows = np.flatnonzero(weights != 0)
        return values[rows[:: max(step * len(rows) // len(weights), 1)]]

    return over_rows(on_block, values, data.weights, data.n_rows // 1_000 + 1, merge=stacked)


class Dataset:
    _target: Array | None = None
    _labels: Array | None = None  # of three or more classes
    offset: Array | None = None
    offset_position: int | None = None  # among the columns as they were given
    _offset_name: Hashable = None
    terms: Any = None  # of a raw table
    width = 1  # margins to a row
    is_excerpt = False  # its rows are not numbered as the user's are
    names: Sequence[Hashable]
    n_features: int
    has_labels: bool
    kernel: Kernel | None

    def __init__(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        fit_intercept: bool = True,
        row_data: Any = None,
        kernel: Any = None,
        target: Any = None,
        offset: Any = None,
        design: Design | None = None,
    ) -> None:
        """A `design` is that of this X and intercept, if the columns have been measured already."""
        matrix, offset = self._matrix_and_offset(X, offset, sample_weight)
        if offset is not None:
            self.offset = _read_only(inputs.as_numbers(offset, matrix.shape[0], "The offset"))
        self.index = X.index if isinstance(X, pd.DataFrame) else None
        kernel = None if kernel is None else as_kernel(kernel, matrix, sample_weight)
        self._hold(matrix, bool(fit_intercept), kernel, design)
        self.weights = _read_only(inputs.as_weights(sample_weight, self.n_rows))
        self.is_weighted = sample_weight is not None and bool((self.weights != 1).any())
        self.row_data = inputs.as_row_data(row_data, self.n_rows)
        self.classes: Array | None = None
        self._signs: Array | None = None
        if y is not None:
            self.classes = classes = inputs.classes_of(labels := inputs.label_array(y, self.n_rows), self.weights)
            if len(classes) == 2:
                self._signs = _read_only(2.0 * inputs.is_class(labels, classes, 1) - 1)
            else:  # a label that only rows of weight 0 carry is no class
                self._labels = _read_only(np.maximum(inputs.class_positions(labels, classes), 0))
            if self.kernel is not None or offset is not None:
                self.require_two_classes(*(("a kernel",) if offset is None else ("an offset", _AS_A_COLUMN)))
        if target is not None:
            self._target = _read_only(inputs.as_numbers(target, self.n_rows))
        warn_if_misaligned(
            X=X, y=y if target is None else target, sample_weight=sample_weight, row_data=row_data, offset=offset
        )

    def _matrix_and_offset(self, X: Any, offset: Any, sample_weight: Any) -> tuple[Matrix, Any]:
        matrix = inputs.as_matrix(X)
        self._name_columns(X, matrix.shape[1])
        return (matrix, None) if offset is None else self._apart_from_offset(X, matrix, offset)

    def _apart_from_offset(self, X: Any, matrix: Matrix, offset: Any) -> tuple[Matrix, Any]:
        self.offset_position = at = offset_position(X if self.has_labels else matrix, offset)
        if at is None:
            return matrix, offset
        self._offset_name = offset
        self.names, self.n_features, self.has_labels = (
            [*self.names[:at], *self.names[at + 1 :]],
            self.n_features - 1,
            True,
        )
        return without_column(matrix, at)

    def _hold(self, matrix: Matrix, intercept: bool, kernel: Kernel | None, design: Design | None = None) -> None:
        self.X = _read_only(matrix) if isinstance(matrix, np.ndarray) else matrix
        self.n_rows: int = matrix.shape[0]
        self.design = design or Design(self.X, intercept, self.names)
        self.kernel, self.gram = kernel, None if kernel is None else Gram(kernel, self.X)
        if self.gram is not None:  # until the kernel's features are written out, one weight stands for them all
            self.design = Design(np.zeros((self.n_rows, 1)), intercept, [0])

    def _name_columns(self, X: Any, count: int) -> None:
        labels = inputs.column_labels(X)
        self.n_features, self.has_labels = count, labels is not None
        self.names = labels or range(count)

    @property
    def columns(self) -> Sequence[Hashable]:
        """The user's, but for the offset. In a raw table, one of them may have several weights."""
        return self.names

    @property
    def redundant_by_design(self) -> int:
        """How many weights are collinear with others through no fault of the table's."""
        return 0

    @property
    def column_of(self) -> Array:
        """For each weight, its position among those."""
        return np.arange(self.n_features)

    def column_position(self, name: Hashable) -> int:
        return self.position(name)

    def in_use(self, w: Array) -> Array:
        """For each column, whether one of its weights is not 0."""
        return np.bincount(self.column_of, w != 0) > 0

    @property
    def digest(self) -> list[float]:
        """Enough to tell these rows from others, at no cost."""
        return [self.n_rows, float(self.design.column_norms.sum() if self.gram is None else abs(self.X).sum())]

    @property
    def access(self) -> Access:
        return self.design.access

    def require_every_row(self, what: str, cure: str = "") -> None:
        """Raises where they cannot all be brought to the caller."""

    def require_two_classes(self, what: str, cure: str = inputs.ONE_AGAINST_REST) -> None:
        if self._labels is not None and self.classes is not None:
            raise inputs.too_many_classes(self.classes, what, cure)

    def score_map(self, of: Argument) -> ScoreMap:
        offsets = () if self.offset is None else (self.offset,)
        if of == "margins":
            return ScoreMap(self.y, offsets)
        signs = per_row(_each_row, self.design, -1.0 if of == "residuals" else 1.0)
        return ScoreMap(signs, (self._minus_target, *offsets) if of == "residuals" else offsets)

    @cached_property
    def offset_norm(self) -> float:
        return 0.0 if self.offset is None else float(np.sqrt(over_rows(np.dot, self.offset, self.offset)))

    @property
    def labels(self) -> Array:
        """Each row's position among the classes."""
        return per_row(lambda y: (y > 0).astype(np.intp), self.y) if self._labels is None else self._labels

    def class_masses(self) -> Array:
        return class_masses(self.weights, self.y) if self._labels is None else np.bincount(self._labels, self.weights)

    def has_every_class(self, weights: Array, signs: Array) -> bool:
        return bool(class_masses(weights, signs).all())

    @property
    def given(self) -> Dataset:
        """With the rows and columns that the user knows."""
        return self

    def column_names(self, weights: Iterable[int]) -> list[Hashable]:
        """Of the user's columns that these weights belong to."""
        columns = dict.fromkeys(j // (self.width + 1) if self.width > 1 else j for j in weights)
        return [self.given.names[j] for j in columns if j < self.given.n_features]

    def owners(self, entries: Array) -> Array:
        """The row that each entry belongs to. Rows have several entries only if there are three or more classes."""
        return entries

    def entries(self, rows: Array) -> Array:
        return rows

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
        self._pass_on(data, rows)
        return data

    def _pass_on(self, data: Dataset, rows: Array) -> None:
        data.is_excerpt = True
        for name in ("_signs", "_labels", "_target", "offset"):
            setattr(data, name, None if (values := getattr(self, name)) is None else _read_only(self.at(values, rows)))
        for name in ("_minus_target", "some_targets", "offset_norm"):
            vars(data).pop(name, None)

    def only(self, rows: Array) -> Dataset:
        """As if no other rows had been given."""
        data = copy.copy(self)
        data._hold(self.X[rows], self.design.intercept, self.kernel)
        data.weights = _read_only(self.weights[rows])
        self._pass_on(data, rows)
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
        data.weights = per_row(lambda weights, labels: _read_only(weights * factors[labels]), self.weights, self.labels)
        data.is_weighted = self.is_weighted or bool((factors != 1).any())
        if self._labels is None:
            remember_masses(data.weights, self.y, factors * self.class_masses())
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
        self.require_two_classes("labels of -1 and +1, which rates and p.y need")
        if self._signs is None:
            raise ValueError(
                "Margins and rates need labels, and this program has none: use Program(X, y). A regression has "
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
        self._require_not_offset(name)
        if self.has_labels:
            raise unknown_name("column", name, self.names)
        raise ValueError(
            f"Unknown column {name!r}: X has no column labels, so use a position from 0 to "
            f"{self.n_features - 1}, or pass a DataFrame. In a Pipeline, "
            'set_output(transform="pandas") keeps the labels.'
        )

    def _require_not_offset(self, name: Hashable) -> None:
        if self.offset_position is not None and name == self._offset_name:
            raise ValueError(f"Column {name!r} is the offset, which has no weight. Leave it out of the constraints.")
