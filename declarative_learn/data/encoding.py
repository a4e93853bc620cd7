"""How the command line read a model's file: its columns, and their spellings. The records' fields are saved."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.errors import listing
from ..common.types import Array
from .table.categories import Levels
from .table.term import Plain, Term
from .table.terms import Terms

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")  # among numbers; among text they are names
UNKNOWN = "?"  # a missing value among numbers or labels, and a category of its own among text
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # Unicode's full-width forms of ASCII

Fold = Callable[[str], str]


def folded(text: str) -> str:
    """The text without what people vary unawares: letter case, spacing and a closing full stop."""
    plain = " ".join(unicodedata.normalize("NFC", text).split()).casefold()
    return plain.removesuffix(".") or plain


def folded_narrow(text: str) -> str:
    """Also without the full-width letters that East Asian keyboards type. NFKC would make m² and m2 one as well."""
    return folded(text.translate(_NARROW))


def as_text(column: pd.Series) -> pd.Series:
    """A whole number is spelt alike whether it was read as 1 or as 1.0."""
    if pd.api.types.is_float_dtype(column):
        return column.astype(str).str.removesuffix(".0")
    return column.astype(str)


def category_positions(column: pd.Series, categories: tuple[str, ...], fold: Fold = folded) -> Array:
    """Where each cell stands among the categories, or -1."""
    exact = {category: k for k, category in enumerate(categories)}
    positions = {fold(category): k for category, k in exact.items()}
    codes, spellings = pd.factorize(as_text(column))
    found = np.array([*(exact.get(each, positions.get(fold(each), -1)) for each in spellings), -1])[codes]
    return np.where(column.isna(), -1, found)


@dataclass(frozen=True)
class LibsvmEncoding:
    first_index: int  # the file's number for the model's first column

    def indices(self, width: int) -> range:
        return range(self.first_index, self.first_index + width)


def libsvm_indices(model: Any) -> range | None:
    """What the file calls each column, if the model was fitted on a LIBSVM file."""
    encoding = getattr(model, "_encoding", None)
    return encoding.indices(model.n_features_in_) if isinstance(encoding, LibsvmEncoding) else None


@dataclass(frozen=True)
class TableEncoding:
    target: str
    columns: dict[str, float | tuple[str, ...]]  # a number column's median, or a text column's categories
    # The rules of the fit. A saved model that lacks these fields was fitted under the defaults.
    missing_text: tuple[str, ...] = MISSING_WORDS  # the words for a missing value in a text column
    missing_labels: tuple[str, ...] = MISSING_WORDS
    folds_width: bool = False
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the number columns, where known

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {name: known for name, known in self.columns.items() if isinstance(known, tuple)}

    @property
    def fills(self) -> dict[str, float | str]:
        """What `--missing fill` puts in each column."""
        return {name: UNKNOWN if isinstance(known, tuple) else known for name, known in self.columns.items()}

    def positions(self, name: str, column: pd.Series) -> Array:
        return category_positions(column, self.categories[name], folded_narrow if self.folds_width else folded)

    def spells_missing(self, name: str, column: pd.Series) -> pd.Series:
        """Which cells of a text column are words that the fit took for a missing value."""
        return column.isin(set(self.missing_text) - set(self.categories[name]))

    def terms(self, offset: Any = None) -> Terms:
        """Of a fit without `features`: text is categories, and numbers stay."""
        ranges = vars(self).get("ranges", {})  # an old pickle has none

        def term(name: str, known: float | tuple[str, ...]) -> Term:
            low, high = ranges.get(name, (np.nan, np.nan))
            return Levels(members=tuple(zip(known))) if isinstance(known, tuple) else Plain(low=low, high=high)

        return Terms({name: term(name, known) for name, known in self.columns.items() if name != offset})

    def respelt(self, table: pd.DataFrame) -> pd.DataFrame:
        """With each known category spelt as in the fit."""
        table = table.copy(deep=False)
        for name, known in self.categories.items():
            at = self.positions(name, table[name])
            table[name] = np.where(at < 0, table[name].to_numpy(object), np.array([*known, None], object)[at])
        return table

    def features(self, table: pd.DataFrame) -> pd.DataFrame:
        """The encoded columns, as a frame. A category that is not known sets none."""
        if not self.columns:
            return table[[]]
        matrix = (terms := self.terms()).matrix(self.respelt(table), is_training=True)
        cells = matrix.toarray(order="F") if sp.issparse(matrix) else np.asfortranarray(matrix)
        return pd.DataFrame(cells, table.index, terms.names, copy=False)

    def table_of(self, X: Any, is_strict: bool) -> pd.DataFrame:
        """From a pandas or Polars frame that has the file's own columns. `is_strict` refuses what is no category."""
        if absent := [name for name in self.columns if name not in X.columns]:
            raise ValueError(
                f"X lacks the column {listing(absent)}. Pass the columns of the file that the model was fitted on"
                + (", or to predict, exactly those in feature_names_in_." if is_strict else ".")
            )
        table = pd.DataFrame({name: np.asarray(X[name]) for name in self.columns}, getattr(X, "index", None))
        for name, known in self.categories.items() if is_strict else ():
            is_filled = self.spells_missing(name, table[name]) & (self.positions(name, table[name]) < 0)
            if UNKNOWN in known and is_filled.any():
                table[name] = np.where(is_filled, UNKNOWN, table[name].to_numpy(object))
            if (unseen := np.flatnonzero(self.positions(name, table[name]) < 0)).size:
                raise ValueError(
                    f"Column {name!r} has a missing value or an unseen category ({table[name].iloc[unseen[0]]!r}) at "
                    f"row position {unseen[0]}. The model knows {listing(known)}."
                    + " To keep pandas from reading such names as missing, pass it keep_default_na=False."
                    * (not set(known).isdisjoint(MISSING_WORDS))
                )
        return self.respelt(table)
