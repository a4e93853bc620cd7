"""A few rows, picked in a pass and brought to the caller. Only the best of each block travel."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.design import Design, stacked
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
class Chosen:
    ids: Array
    distances: Array
    G: Matrix  # minus the rows of Z, times their signs
    values: Array  # a bound's level, or a hinge row's weight
    quota: tuple[int, float]  # `nearest`'s count and limit

    @staticmethod
    def among(
        design: Design, rows: Array, signs: Array, ids: Array, distances: Array, values: Array, quota: tuple[int, float]
    ) -> Chosen:
        best = nearest(distances, *quota)
        return Chosen(ids[best], distances[best], design.take(rows[best], -signs[best]), values[best], quota)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, places: Array) -> Chosen:
        return Chosen(self.ids[places], self.distances[places], self.G[places], self.values[places], self.quota)

    def __or__(self, other: Chosen) -> Chosen:
        """Both, in order of id, with each id once."""
        ids, distances = np.append(self.ids, other.ids), np.append(self.distances, other.distances)
        values = np.append(self.values, other.values)
        both = replace(self, ids=ids, distances=distances, G=stacked(self.G, other.G), values=values)
        return both[np.unique(ids, return_index=True)[1]]

    def __add__(self, other: Chosen) -> Chosen:
        """The best of both."""
        both = self | other
        return both[nearest(both.distances, *self.quota)]
