"""How a file's columns became a model's features. The fields of both records are part of the saved format."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import listing
from ..common.types import Array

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
    positions = {fold(category): k for k, category in enumerate(categories)}
    codes, spellings = pd.factorize(as_text(column))
    found = np.array([*(positions.get(fold(spelling), -1) for spelling in spellings), -1])[codes]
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

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {name: known for name, known in self.columns.items() if isinstance(known, tuple)}

    def positions(self, name: str, column: pd.Series) -> Array:
        return category_positions(column, self.categories[name], folded_narrow if self.folds_width else folded)

    def spells_missing(self, name: str, column: pd.Series) -> pd.Series:
        """Which cells of a text column are words that the fit took for a missing value."""
        return column.isin(set(self.missing_text) - set(self.categories[name]))

    def features(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each text column as one 0/1 column per category. A category that is not known sets none."""
        parts, categories = [], self.categories
        for name in self.columns:
            if name not in categories:
                parts.append(table[name])
                continue
            is_in = self.positions(name, table[name])[:, None] == np.arange(len(categories[name]))
            parts.append(pd.DataFrame(is_in, table.index, [f"{name}={each}" for each in categories[name]], float))
        return pd.concat(parts, axis="columns").copy() if parts else table[[]]

    def features_of_frame(self, X: Any) -> pd.DataFrame:
        """The features of a pandas or Polars frame that has the file's own columns."""
        if absent := [name for name in self.columns if name not in X.columns]:
            raise ValueError(
                f"X lacks the column {listing(absent)}. Pass the columns of the file that the model was fitted on, "
                "or exactly those in feature_names_in_."
            )
        table = pd.DataFrame({name: np.asarray(X[name]) for name in self.columns})
        for name, known in self.categories.items():
            is_filled = self.spells_missing(name, table[name]) & (self.positions(name, table[name]) < 0)
            if UNKNOWN in known and is_filled.any():
                table[name] = table[name].mask(is_filled, UNKNOWN)
            if (unseen := np.flatnonzero(self.positions(name, table[name]) < 0)).size:
                raise ValueError(
                    f"Column {name!r} has a missing value or an unseen category ({table[name][unseen[0]]!r}) at row "
                    f"position {unseen[0]}. The model knows {listing(known)}."
                    + " To keep pandas from reading such names as missing, pass it keep_default_na=False."
                    * (not set(known).isdisjoint(MISSING_WORDS))
                )
        return self.features(table)
