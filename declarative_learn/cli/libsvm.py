"""LIBSVM files, kept sparse."""

from __future__ import annotations

import io
from bisect import bisect_left
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from .choices import Unseen
from .columns import place
from .console import note
from .tables import Dialect
from .unpacking import read_text, with_plain_line_ends

MAX_INDEX = 50_000_000
_INDEX_OF_ANY_FILE = 2**20  # the usual width of hashed features
_INDICES_PER_VALUE = 10


@dataclass(frozen=True)
class SparseRows:
    by_index: sp.csr_array  # column j holds the file's index j, whether the file counts from 0 or from 1
    labels: pd.Series  # by line

    @property
    def first_index(self) -> int:
        return 0 if (self.by_index.indices == 0).any() else 1

    def where(self, entries: np.ndarray) -> str:
        rows = np.searchsorted(self.by_index.indptr, np.flatnonzero(entries), side="right") - 1
        return place(self.labels.index[np.unique(rows)])

    def require_modest_width(self) -> None:
        """A fit holds several numbers for every index up to the largest, whether the file uses it or not."""
        X = self.by_index
        if X.shape[1] - 1 > (limit := max(_INDEX_OF_ANY_FILE, _INDICES_PER_VALUE * X.nnz)):
            raise ValueError(
                f"An index is above {limit:,}, the limit for a file of {X.nnz:,} values, on "
                f"{self.where(X.indices > limit)}. Renumber them: it uses only {len(np.unique(X.indices)):,}."
            )

    def features(self, first_index: int, width: int, unseen: Unseen) -> sp.csr_array:
        """The columns of a model that was fitted on another file."""
        indices, end = self.by_index.indices, first_index + width
        if (indices < first_index).any() and unseen is Unseen.REFUSE:
            raise ValueError(
                f"Index 0 is used on {self.where(indices == 0)}, but the model counts from 1. If this file counts "
                "from 0, use --first-index 0. To give that index no weight, use --unseen ignore."
            )
        if (outside := (indices < first_index) | (indices >= end)).any():
            note(f"The model knows indices {first_index} to {end - 1}. Others get no weight: on {self.where(outside)}.")
        X = self.by_index.copy()
        X.resize((X.shape[0], end))
        return X[:, first_index:]


def _parsed(lines: list[str]) -> tuple[sp.csr_array, np.ndarray]:
    X, y = load_svmlight_file(io.BytesIO("\n".join(lines).encode()), zero_based=True)
    return sp.csr_array(X), y


def _is_faulty(lines: list[str]) -> bool:
    try:
        _parsed(lines)
    except (ValueError, OverflowError):
        return True
    return False


def read_libsvm(path: Path, dialect: Dialect) -> SparseRows:
    text = with_plain_line_ends(read_text(path, dialect.encoding))
    numbered = islice(enumerate(text.split("\n"), 1), dialect.skip_rows, None)
    lines = {number: line for number, line in numbered if line.partition("#")[0].strip()}
    texts, index = list(lines.values()), pd.Index(list(lines), name="line")
    if not texts:
        raise ValueError(f"{path.name} has no rows.")
    try:
        X, y = _parsed(texts)
    except (ValueError, OverflowError) as error:
        first = bisect_left(range(len(texts)), True, key=lambda k: _is_faulty(texts[: k + 1]))
        raise ValueError(
            f"Line {index[first]} of {path.name} ({texts[first][:40]!r}) is not in LIBSVM format: a number as the "
            "label, then index:value pairs with rising indices. Mend that line, or use --format."
        ) from error
    rows = SparseRows(X, pd.Series(y, index, name="label"))
    if not np.isfinite(X.data).all():
        raise ValueError(f"There is a missing or infinite value on {rows.where(~np.isfinite(X.data))}. Correct it.")
    if X.shape[1] > MAX_INDEX + 1:
        raise ValueError(f"An index is above {MAX_INDEX:,} on {rows.where(X.indices > MAX_INDEX)}. Renumber them.")
    return rows
