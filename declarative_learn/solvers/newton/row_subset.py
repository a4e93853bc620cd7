"""A few rows, picked in a pass and brought to the caller. Only the best of each block travel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...common.types import Array, Matrix
from ...data.design import Design
from ...data.passes import PerRow, stacked
from ...statement.terms import RowTerm


def nearest(distances: Array, count: int, limit: float = np.inf) -> Array:
    """The positions of the `count` smallest distinct values with their ties, taken in turns up to `limit` in all."""
    chosen = np.arange(len(distances))
    if len(distances) > count:
        pool = min(len(distances) - 1, 8 * count)
        distinct = np.unique(np.partition(distances, pool)[: pool + 1])
        if len(distinct) < count:
            distinct = np.unique(distances)
        chosen = np.flatnonzero(distances <= distinct[:count][-1])
    if len(chosen) <= limit:
        return chosen
    chosen = chosen[np.argsort(distances[chosen], kind="stable")]
    turn = np.arange(len(chosen)) - np.searchsorted(distances[chosen], distances[chosen])
    return np.sort(chosen[np.argsort(turn, kind="stable")[: int(limit)]])


@dataclass(frozen=True)
class RowSubset(PerRow):
    ids: Array
    distances: Array
    G: Matrix  # minus the rows of Z, times their signs
    levels: Array  # that sign * score is measured against
    weights: Array
    quota: tuple[int, float]  # `nearest`'s count and limit

    _per_row = ("ids", "distances", "G", "levels", "weights")

    def __len__(self) -> int:
        return len(self.ids)

    def __or__(self, other: RowSubset) -> RowSubset:
        """Both, in order of id, with each id once."""
        both = stacked(self, other)
        return both[np.unique(both.ids, return_index=True)[1]]

    def __add__(self, other: RowSubset) -> RowSubset:
        """The best of both."""
        both = self | other
        return both[nearest(both.distances, *self.quota)]


def fingerprints(design: Design, term: RowTerm) -> Array:
    """64 bits from the row's cells, its sign and its level. Whole-number arithmetic gives the same on every machine."""
    X = design.raw
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 2)) | np.uint64(1)
    if sp.issparse(X):
        X = sp.csr_array(X)
        running = np.cumsum(np.append(np.uint64(0), pd.util.hash_array(X.data) * factors[X.indices]))
        sums = np.diff(running[X.indptr])
    else:
        sums = pd.util.hash_array(X.ravel()).reshape(X.shape) @ factors[:-1]
    return sums + ((term.signs > 0) + pd.util.hash_array(np.array(term.levels))) * factors[-1]
