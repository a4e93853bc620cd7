"""scikit-learn's neighbour index, with ties going to the earlier row.

Its own choice among tied rows depends on how the index was built, so leaving one row out could change it.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from ...common.types import Array

_TREE_COLUMNS = 15  # where scikit-learn too gives up on a tree
_BLOCK_CELLS = 1 << 22
_CACHE_CELLS = 1 << 16
_PILOT_ROWS = 32


def blocks(rows: Array, width: int, cells: int = _BLOCK_CELLS) -> list[Array]:
    """These row positions, in runs that bound the memory of `width` values a row."""
    step = max(cells // width, 1)
    return [rows[start : start + step] for start in range(0, len(rows), step)]


class Index:
    """Finds up to `most` neighbours among `points`."""

    def __init__(self, points: Array, most: int) -> None:
        repeats = np.unique(points[:, 0], return_counts=True)[1].max()
        self._has_repeats = repeats > 2
        self._rows = _first_copies(points, most) if repeats > most else np.arange(len(points))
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
        # Where ties are usual, one wide query is cheaper than two.
        if self._has_repeats and len(queries) > 16 * _PILOT_ROWS:
            pilot = self._candidates(queries[:: len(queries) // _PILOT_ROWS], k, 8 * width)[0]
            width = int(np.quantile((pilot <= pilot[:, [k - 1]]).sum(axis=1), 0.95)) + 1
        while len(pending):
            unsettled = []
            for block in blocks(pending, width):
                found, at, settled = self._candidates(queries[block], k, width)
                distances[block], rows[block] = found[:, :k], at[:, :k]
                unsettled.append(block[~settled])
            pending, width = np.concatenate(unsettled), 3 * width
        return distances, self._rows[rows]

    def _candidates(self, queries: Array, k: int, width: int) -> tuple[Array, Array, Array]:
        """`width` candidates in order, and whether every row beyond them is strictly farther than the k-th."""
        width, centered = min(width, len(self._points)), queries - self._center
        distances, rows = self._search.kneighbors(centered, width)
        horizon, rounding = distances[:, -1] ** 2, 0.0
        if not self._is_tree:
            lengths = np.sqrt(np.einsum("ij,ij->i", centered, centered)) + distances[:, -1]
            rounding = 8 * queries.shape[1] * np.finfo(float).eps * lengths**2
            # Measure again where rounding could change the order, or blur a distance near 0.
            gaps = np.diff(distances**2, axis=1).min(axis=1, initial=np.inf)
            unsure = np.flatnonzero((gaps <= 2 * rounding) | (distances[:, 0] ** 2 <= 1e8 * rounding))
            for block in blocks(unsure, width * queries.shape[1], _CACHE_CELLS):
                differences = self._points[rows[block]] - queries[block, None]
                distances[block] = np.sqrt(np.einsum("ijk,ijk->ij", differences, differences))
        tied = np.flatnonzero((distances[:, 1:] <= distances[:, :-1]).any(axis=1))
        order = np.lexsort((rows[tied], distances[tied]))
        distances[tied], rows[tied] = distances[tied[:, None], order], rows[tied[:, None], order]
        settled = (horizon > distances[:, k - 1] ** 2 + rounding) | (width == len(self._points))
        return distances, rows, settled


def _first_copies(points: Array, most: int) -> Array:
    """The positions of the first `most` copies of each point. Later ones lose every tie."""
    cells = np.ascontiguousarray(points)
    groups = np.unique(cells.view(f"V{cells.shape[1] * cells.itemsize}").ravel(), return_inverse=True)[1]
    return np.flatnonzero(pd.Series(groups).groupby(groups).cumcount() < most)


def without_own(own: Array, distances: Array, rows: Array) -> tuple[Array, Array]:
    """Drop each query's own row from its neighbours, or the last one if earlier copies have crowded it out."""
    dropped = rows == own[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return distances[~dropped].reshape(len(rows), -1), rows[~dropped].reshape(len(rows), -1)
