"""How a file's columns became a model's features. The fields of both records are part of the saved format."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .errors import listing
from .types import Array


def folded(text: str) -> str:
    """The text without what people vary unawares: letter case, spacing and a closing full stop."""
    plain = " ".join(unicodedata.normalize("NFC", text).split()).casefold()
    return plain.removesuffix(".") or plain


def as_text(column: pd.Series) -> pd.Series:
    """A whole number is spelt alike whether it was read as 1 or as 1.0."""
    if pd.api.types.is_float_dtype(column):
        return column.astype(str).str.removesuffix(".0")
    return column.astype(str)


def category_positions(column: pd.Series, categories: tuple[str, ...]) -> Array:
    """Where each cell stands among the categories, or -1."""
    positions = {folded(category): k for k, category in enumerate(categories)}
    codes, spellings = pd.factorize(as_text(column))
    found = np.array([*(positions.get(folded(spelling), -1) for spelling in spellings), -1])[codes]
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

    @property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {name: known for name, known in self.columns.items() if isinstance(known, tuple)}

    def features(self, table: pd.DataFrame) -> pd.DataFrame:
        """Each text column as one 0/1 column per category. A category that is not known sets none."""
        parts, categories = [], self.categories
        for name in self.columns:
            if name not in categories:
                parts.append(table[name])
                continue
            is_in = category_positions(table[name], categories[name])[:, None] == np.arange(len(categories[name]))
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
            if (unseen := np.flatnonzero(category_positions(table[name], known) < 0)).size:
                raise ValueError(
                    f"Column {name!r} has a missing value or an unseen category ({table[name][unseen[0]]!r}) at row "
                    f"position {unseen[0]}. The model knows {listing(known)}."
                )
        return self.features(table)
