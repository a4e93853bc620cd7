"""The mean and variance of each column, to full accuracy however far from the origin it lies."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .errors import listing
from .inputs import require_finite
from .threads import BLOCK_CELLS, in_blocks, own_threads, scratch
from .types import Array, Matrix

_FAR = 100.0  # this many deviations from the origin, centring after a product would lose digits
_EXTREME = 1e100  # past this, the squares in a penalty leave the range of a float


def _sums(block: Array) -> Array:
    block, ones = block.astype(np.float64, copy=False), np.ones(len(block))
    room = scratch(*block.shape) if block.flags.c_contiguous else scratch(*block.T.shape).T
    with np.errstate(all="ignore"):
        return np.array([ones.dot(block), ones.dot(np.square(block, out=room))])


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Array
    variance: Array
    is_sparse: bool

    @staticmethod
    def of(X: Matrix, names: Sequence[Hashable]) -> Moments:
        """This pass also finds NaN, infinity and extreme sizes, and raises."""
        n, is_sparse = X.shape[0], sp.issparse(X)
        with np.errstate(all="ignore"), nullcontext() if is_sparse or X.size < BLOCK_CELLS else own_threads():
            if is_sparse:
                shares = np.full(n, 1 / n)
                mean, square = shares @ X, shares @ sp.csr_array((X.data**2, X.indices, X.indptr), X.shape)
            else:
                mean, square = sum(in_blocks(lambda span: _sums(X[span]), n, X.shape[1])) / n
        if not np.isfinite(square).all():
            require_finite(X, names)
        if (extreme := ~(square < _EXTREME**2) | ((mean != 0) & (square < _EXTREME**-2))).any():
            raise ValueError(
                f"Column {listing(names[j] for j in np.flatnonzero(extreme).tolist())} has values of a size outside "
                f"{1 / _EXTREME:g} to {_EXTREME:g}, which is the limit. Rescale it."
            )
        found = Moments(n, mean, square - mean**2, is_sparse)
        for j in np.flatnonzero(found.is_far):
            column = X[:, [j]].toarray()[:, 0] if is_sparse else X[:, j].astype(np.float64)
            # Measured from the first cell, so that a constant column centres to exactly 0.
            mean[j], found.variance[j] = column[0] + np.mean(column - column[0]), np.var(column - column[0])
        return found

    @property
    def is_far(self) -> Array:
        return self.mean**2 > _FAR**2 * self.variance

    def __add__(self, other: Moments) -> Moments:
        """Of both sets of rows together."""
        share, step = other.count / (self.count + other.count), other.mean - self.mean
        variance = (1 - share) * self.variance + share * other.variance + share * (1 - share) * step**2
        return Moments(self.count + other.count, self.mean + share * step, variance, self.is_sparse)


def typical_sizes(cells: Array, quantile: float = 0.5) -> Array:
    """For each column, this quantile of the sizes that are not 0, in a sample of rows. Far cells do not sway it."""
    if not len(cells):
        return np.zeros(cells.shape[1])
    sizes = np.sort(np.abs(cells[:: len(cells) // 2_000 + 1]), axis=0)
    filled = np.count_nonzero(sizes, axis=0)
    places = len(sizes) - filled + np.floor((filled - 1) * quantile).astype(int)
    return sizes[places, np.arange(sizes.shape[1])]
