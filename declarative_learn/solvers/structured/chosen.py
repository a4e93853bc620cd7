"""A few rows, picked in a pass and brought to the caller. Only the best of each block travel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.passes import PerRow, stacked
from ...core.types import Array, Matrix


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
class Chosen(PerRow):
    ids: Array
    distances: Array
    G: Matrix  # minus the rows of Z, times their signs
    levels: Array  # that sign * score is measured against
    weights: Array
    quota: tuple[int, float]  # `nearest`'s count and limit

    _per_row = ("ids", "distances", "G", "levels", "weights")

    def __len__(self) -> int:
        return len(self.ids)

    def __or__(self, other: Chosen) -> Chosen:
        """Both, in order of id, with each id once."""
        both = stacked(self, other)
        return both[np.unique(both.ids, return_index=True)[1]]

    def __add__(self, other: Chosen) -> Chosen:
        """The best of both."""
        both = self | other
        return both[nearest(both.distances, *self.quota)]
