"""Whether a change of the weights moves a row's score by more than the rounding in that row's own cells."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from ..common.process import in_blocks
from ..common.types import Array, Matrix
from ..data.design import typical_sizes
from ..numerics.exact import ROUNDOFF

T = TypeVar("T")
_DENSE_CELLS = 4_000_000


def small_cells(cells: Array) -> Array:
    return typical_sizes(cells, 0.25)


def _beyond_rounding(moves: Array, noise: Array) -> Array:
    return np.where(np.abs(moves) > noise, moves, 0.0)


@dataclass(frozen=True)
class Directions:
    """Each column of `vectors` is a change in the weights of these `columns` of [X, 1].

    The vectors are themselves rounded, so a cell counts as at least as large as its column's `small` cells.
    """

    columns: Array
    vectors: Matrix
    small: Array
    shift: Array | None = None  # taken off X's own columns first, where that is exact

    def moves(self, X: Matrix) -> tuple[Array, Array]:
        """For each row and direction, the change in the score, and how much of it may be rounding."""
        if not isinstance(X, np.ndarray) or X.size <= _DENSE_CELLS:
            return self._moves(X)
        moves, noise = zip(*in_blocks(lambda span: self._moves(X[span]), *X.shape), strict=True)
        return np.concatenate(moves), np.concatenate(noise)

    def _moves(self, X: Matrix) -> tuple[Array, Array]:
        vectors, own = self.vectors, self.columns[self.columns < X.shape[1]]
        if sp.issparse(vectors) and (sp.issparse(X) or np.prod(vectors.shape) <= _DENSE_CELLS):
            vectors = vectors.toarray()
        cells, sizes, count = X if len(own) == X.shape[1] else X[:, own], abs(vectors), len(own)
        if self.shift is not None:
            cells = (cells.toarray() if sp.issparse(cells) else cells) - self.shift[:count]
        terms = abs(cells) @ sizes[:count] + (sizes[count:].sum(axis=0) + self.small @ sizes)
        roundings = 4 + np.sqrt((sizes > 0).sum(axis=0))
        return cells @ vectors[:count] + vectors[count:].sum(axis=0), ROUNDOFF * roundings * terms

    def real_moves(self, X: Matrix) -> Array:
        """The changes in the scores, with 0 for those that are only rounding."""
        return _beyond_rounding(*self.moves(X))

    def worst_moves(self, X: Matrix, rows: Array) -> Array:
        """In roundings. Only whether each passes 1 matters, which a few of the rows mostly show."""
        if len(rows) > 2_000 and ((found := self.worst_moves(X, rows[::32])) > 1).all():
            return found

        def worst(span: slice) -> Array:
            moves, noise = self._moves(X[rows[span]])
            return (np.abs(moves) / np.maximum(noise, 1e-300)).max(axis=0)

        with np.errstate(over="ignore"):
            return np.max([np.zeros(self.vectors.shape[1]), *self._in_blocks(worst, rows)], axis=0)

    def telling_rows(self, X: Matrix, rows: Array, weights: Array) -> Array:
        """Places in `rows` of a few that each direction moves most."""

        def best(span: slice) -> tuple[Array, Array]:
            moves = np.abs(_beyond_rounding(*self._moves(X[rows[span]]))) * weights[span, None]
            top = np.argsort(-moves, axis=0)[:4]
            return top + span.start, np.take_along_axis(moves, top, axis=0)

        if not len(rows):
            return rows
        places, moves = map(np.vstack, zip(*self._in_blocks(best, rows), strict=True))
        top = np.argsort(-moves, axis=0)[:4]
        return np.unique(np.take_along_axis(places, top, axis=0)[np.take_along_axis(moves, top, axis=0) > 0])

    def _in_blocks(self, work: Callable[[slice], T], rows: Array) -> list[T]:
        return in_blocks(work, len(rows), sum(self.vectors.shape), least=16)
