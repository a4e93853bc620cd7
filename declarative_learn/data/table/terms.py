"""The term of each of a table's columns, and the design that they give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import check_array

from ...common.errors import listing, unknown_name
from ...common.process import cached_property, one_at_a_time
from ...common.types import Array, Matrix
from .. import inputs
from ..passes import MANY_CELLS
from .bins import Bins
from .categories import Categories, Levels
from .spline import Spline
from .term import NumberTerm, Plain, Term

_FEW_LEVELS = 20
_TEXT = "string", "bytes", "empty"  # as pandas infers them


@one_at_a_time
def as_table(X: Any) -> pd.DataFrame:
    """It shares the user's memory where it can, so never write to it."""
    inputs.require_in_memory(X, "features=", "Encode the columns with Dask, and leave features out.")
    if sp.issparse(X):
        raise ValueError("features= takes a table, and X is a sparse matrix. Leave features out, or pass a DataFrame.")
    if hasattr(type(X), "collect"):
        raise ValueError("X is a lazy frame. Call .collect() on it first.")
    inputs.require_distinct_columns(X)
    if inputs.column_labels(X) is None:
        cells = np.array(X, object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False, input_name="X"), copy=False)
    elif hasattr(type(X), "column_names"):
        X = X.to_pandas(ignore_metadata=True, split_blocks=True)
    elif not isinstance(X, pd.DataFrame):  # Polars
        X = X.to_pandas(split_blocks=True)
    if X.empty:
        raise ValueError(f"X has no rows or no columns (shape={X.shape}). At least one of each is required.")
    return X.set_axis(pd.Index(X.columns.tolist(), dtype=object, tupleize_cols=False), axis="columns")


@dataclass(frozen=True, eq=False)
class Terms:
    """The fields are saved. The offset's column has no term."""

    by_column: dict[Hashable, Term]
    counts: Array | None = None  # each encoded column's sum over the training rows, by weight
    positives: Array | None = None  # the same over the rows of the second of two classes

    @staticmethod
    def learned(table: pd.DataFrame, features: Any, weights: Array | None) -> Terms:
        chosen = _chosen(features, list(table.columns))
        terms = Terms(
            {
                name: _learned(column, chosen.get(name, features if isinstance(features, str) else "auto"), weights)
                for name, column in table.items()
            }
        )
        if repeated := [name for name, count in Counter(terms.names).items() if count > 1]:
            raise ValueError(f"Two encoded columns would be named {listing(repeated)}. Rename a column or a category.")
        return terms

    @cached_property
    def names(self) -> list[Hashable]:
        return [each for name, term in self.by_column.items() for each in term.names(name)]

    @cached_property
    def spans(self) -> dict[Hashable, slice]:
        """Of each column's weights."""
        ends = np.cumsum([term.size for term in self.by_column.values()]).tolist()
        return dict(zip(self.by_column, map(slice, [0, *ends], ends), strict=False))

    def term(self, name: Hashable) -> Term:
        if not isinstance(name, Hashable) or isinstance(name, bool) or name not in self.by_column:
            raise unknown_name("column", name, self.by_column)
        return self.by_column[name]

    def lenient(self) -> Terms:
        """With an effect of 0 for a category that the fit never saw."""
        terms = self.by_column.items()
        return replace(
            self, by_column={k: replace(t, is_strict=False) if isinstance(t, Levels) else t for k, t in terms}
        )

    def filling(self, values: Mapping[Any, Any]) -> Terms:
        """With a missing cell at the level of its column's value here, if there is one."""

        def filled(name: Hashable, term: Term) -> Term:
            columns, cells = term.cells(pd.Series([values[name]]), is_training=True)
            return replace(term, filled_level=int(columns.item())) if cells.any() else term

        return replace(self, by_column={name: filled(name, term) for name, term in self.by_column.items()})

    def example(self, labels: list[Hashable]) -> pd.DataFrame:
        """One row that these terms take. Any other column holds 0."""
        cells = {name: [*term.examples(), None][0] for name, term in self.by_column.items()}
        return pd.DataFrame([[cells.get(name, 0.0) for name in labels]], columns=labels)

    def counts_of(self, name: Hashable) -> Array | None:
        return None if self.counts is None else self.counts[self.spans[name]]

    def shares(self, name: Hashable) -> Array:
        """Their product with an expanded column's weights is its mean effect over the training rows."""
        assert (counts := self.counts_of(name)) is not None
        return counts / counts.sum()

    def matrix(self, table: pd.DataFrame, is_training: bool = False) -> Matrix:
        """Sparse, unless every column is a plain number. Its arrays are filled in place, to spare memory."""
        n, terms = len(table), self.by_column
        if not any(term.is_expanded for term in terms.values()):
            return np.hstack([term.cells(table[name], is_training).values for name, term in terms.items()])
        ends = np.cumsum([min(term.slots, term.size) for term in terms.values()])
        kind = np.int32 if n * ends[-1] < 2**31 else np.int64
        is_compact = n * ends[-1] >= MANY_CELLS and all(term.has_levels for term in terms.values())  # 0 and 1 are exact
        columns, values = np.zeros((n, ends[-1]), kind), np.zeros((n, ends[-1]), np.float32 if is_compact else float)
        for (name, term), end in zip(terms.items(), ends, strict=True):
            cells = term.cells(table[name], is_training)
            slots = slice(end - cells.values.shape[1], end)
            columns[:, slots], values[:, slots] = cells.columns + self.spans[name].start, cells.values
        starts = np.arange(0, values.size + 1, ends[-1], dtype=kind)
        matrix = sp.csr_array((values.ravel(), columns.ravel(), starts), (n, len(self.names)))
        matrix.eliminate_zeros()
        return matrix


def _chosen(features: Any, labels: list[Hashable]) -> Mapping[Hashable, Any]:
    choices = '"auto", "bins", or a dict from column to Bins(), Spline() or Categories() of dl.features'
    if not isinstance(features, Mapping):
        if not _is_word(features):
            raise ValueError(f"features must be None, {choices}, not {features!r}.")
        return {}
    for name, term in features.items():
        if name not in labels:
            raise unknown_name("column in features,", name, labels)
        if not isinstance(term, Bins | Spline | Categories) and not _is_word(term):
            raise ValueError(f"features[{name!r}] is {term!r}. Give Bins(), Spline() or Categories() of dl.features.")
    return features


def _is_word(choice: Any) -> bool:
    return isinstance(choice, str) and choice in ("auto", "bins")


def _learned(column: pd.Series, choice: Any, weights: Array | None) -> Term:
    if not (column.notna() if weights is None else column.notna() & (weights > 0)).any():
        return Categories()._learned(column, weights)  # nothing tells what kind of column it is, so it has no effect
    if not isinstance(choice, str):
        term = choice._learned(column, weights)
    elif isinstance(column.dtype, pd.CategoricalDtype) or not inputs.holds_numbers(column):
        term = _as_text(column, weights)
    else:
        term = Bins()._learned(column, weights) if choice == "bins" else Plain.learned(column, weights)
    is_boolean = isinstance(term, NumberTerm) and pd.api.types.infer_dtype(column) == "boolean"
    return replace(term, is_boolean=True) if is_boolean else term


def _as_text(column: pd.Series, weights: Array | None) -> Levels:
    """The user has not said that these are categories, so what looks otherwise is refused."""
    name, cure = column.name, "or say that it is categories, with dl.features.Categories(min_count=...)"
    is_text = not isinstance(column.dtype, pd.CategoricalDtype)
    if is_text and (kind := pd.api.types.infer_dtype(column)) not in _TEXT:
        what = "dates or times" if "date" in kind or "time" in kind or kind == "period" else "values of mixed kinds"
        raise ValueError(f"Column {name!r} holds {what}. Turn it into numbers or text, drop it, {cure}.")
    levels = Categories()._learned(column, weights)
    count, n_rows = len(levels.members), int(column.count())
    if count > max(_FEW_LEVELS, n_rows / 2):
        raise ValueError(
            f"Column {name!r} is text with {count:,} different values in {n_rows:,} rows "
            f"({listing(levels.examples(), 3)}), such as an identifier. Drop it, {cure}."
        )
    spells_numbers = pd.to_numeric(pd.Series(levels.levels), errors="coerce").notna()
    if is_text and count > _FEW_LEVELS and 0.8 < spells_numbers.mean() < 1:  # codes would all be numbers
        words = [level for level, is_number in zip(levels.levels, spells_numbers, strict=True) if not is_number]
        raise ValueError(
            f"Column {name!r} is text that spells numbers, but for {listing(words, 3)}. Convert it with "
            f'pandas.to_numeric(column, errors="coerce"), {cure}.'
        )
    return levels
