"""scikit-learn's neighbour index, with ties going to the earlier row.

Its own choice among tied rows depends on how the index was built, so leaving one row out could change it.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from ...core.types import Array

_TREE_COLUMNS = 15  # where scikit-learn too gives up on a tree
_BLOCK_CELLS = 1 << 22
_PILOT_ROWS = 64


class Index:
    """Finds up to `most` neighbours among `points`."""

    def __init__(self, points: Array, most: int) -> None:
        self._rows = _first_copies(points, most)
        self._points = points if len(self._rows) == len(points) else points[self._rows]
        self._is_tree = points.shape[1] <= _TREE_COLUMNS
        # Brute force expands ‖a − b‖² into products, which lose their digits far from the origin.
        self._center = 0.0 if self._is_tree else np.median(self._points[:: len(self._points) // 1000 + 1], axis=0)
        search = NearestNeighbors(algorithm="kd_tree" if self._is_tree else "brute")
        self._search = search.fit(self._points if self._is_tree else self._points - self._center)

    def nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        """The distances and positions of each query's k nearest rows, by distance and then by position."""
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)
        pending, width = np.arange(len(queries)), k + 1
        if len(queries) > 16 * _PILOT_ROWS:  # where ties are usual, one wide query is cheaper than two
            pilot = queries[:: len(queries) // _PILOT_ROWS]
            while self._candidates(pilot, k, width)[2].mean() < 0.8:
                width += width // 2 + 1
        while len(pending):
            unsettled, step = [], max(_BLOCK_CELLS // width, 1)
            for start in range(0, len(pending), step):
                block = pending[start : start + step]
                distances[block], rows[block], settled = self._candidates(queries[block], k, width)
                unsettled.append(block[~settled])
            pending, width = np.concatenate(unsettled), 3 * width
        return distances, self._rows[rows]

    def _candidates(self, queries: Array, k: int, width: int) -> tuple[Array, Array, Array]:
        """The best k of `width` candidates, and whether every row beyond them is strictly farther."""
        width, centered = min(width, len(self._points)), queries - self._center
        distances, rows = self._search.kneighbors(centered, width)
        horizon = distances[:, -1].copy()
        if not self._is_tree:
            for rank in range(width):
                differences = self._points[rows[:, rank]] - queries
                distances[:, rank] = np.sqrt(np.einsum("ij,ij->i", differences, differences))
        tied = np.flatnonzero((distances[:, 1:] <= distances[:, :-1]).any(axis=1))
        order = np.lexsort((rows[tied], distances[tied]))
        distances[tied], rows[tied] = distances[tied[:, None], order], rows[tied[:, None], order]
        reach = distances[:, k - 1]
        if not self._is_tree:
            rounding = 8 * queries.shape[1] * np.finfo(float).eps * (np.linalg.norm(centered, axis=1) + reach) ** 2
            reach = np.sqrt(reach**2 + rounding)
        return distances[:, :k], rows[:, :k], (horizon > reach) | (width == len(self._points))


def _first_copies(points: Array, most: int) -> Array:
    """The positions of the first `most` copies of each point. Later ones lose every tie."""
    if np.unique(points[:, 0], return_counts=True)[1].max() <= most:
        return np.arange(len(points))
    cells = np.ascontiguousarray(points)
    groups = np.unique(cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel(), return_inverse=True)[1]
    return np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() < most)


def without_own(own: Array, distances: Array, rows: Array) -> tuple[Array, Array]:
    """Drop each query's own row from its neighbours, or the last one if earlier copies have crowded it out."""
    dropped = rows == own[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return distances[~dropped].reshape(len(rows), -1), rows[~dropped].reshape(len(rows), -1)
