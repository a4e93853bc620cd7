"""The design matrix in standardised units, reached only through a few passes over its rows.

Solvers work on theta = (v, offset), where v = w * scale and offset = b + center @ w. The scores are
Z @ theta with Z = [(X - center) / scale, 1]. That is a change of variables: the program stays as stated.
Z itself is never formed.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import reduce

import numpy as np
import scipy.sparse as sp

from ..common.errors import listing
from ..common.process import alone, cached_property, in_blocks, map_spans, own_threads, scratch
from ..common.types import Array, Matrix
from ..numerics.conic import rescaled
from .inputs import require_finite
from .passes import Access, MayBePartitioned, block_times, combination, goes_in_blocks, over_blocks, summed, thinned

_FAR = 100.0  # this many deviations from the origin, centring after a product would lose digits
_EXTREME = 1e100  # past this, the squares in a penalty leave the range of a float
_FEW_COLUMNS = 16  # NumPy's inner loop runs along the last axis, and with fewer it is too short
_FEW_CELLS = 1 << 18  # so few cost little, however they are handled
_SINGLE_ROUNDING = 3e-5  # of a Gram matrix's diagonal: about ten times what single precision moves an eigenvalue


def _sums(_: slice, block: Matrix) -> Array:
    block, ones = block.astype(np.float64, copy=False), np.ones(block.shape[0])
    with np.errstate(all="ignore"):
        if sp.issparse(block):
            return np.array(
                [ones @ block, ones @ sp.csr_array((block.data**2, block.indices, block.indptr), block.shape)]
            )
        if block.shape[1] >= _FEW_COLUMNS:
            return np.array([ones.dot(block), np.einsum("ij,ij->j", block, block)])
        room = scratch(*block.shape) if block.flags.c_contiguous else scratch(*block.T.shape).T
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
        with np.errstate(all="ignore"), nullcontext() if is_sparse or X.size < _FEW_CELLS else own_threads():
            is_whole = is_sparse and not goes_in_blocks(X)
            mean, square = (_sums(slice(None), X) if is_whole else reduce(np.add, over_blocks(_sums, X))) / n
        if not np.isfinite(square).all():
            require_finite(X, names)
        if (extreme := ~(square < _EXTREME**2) | ((mean != 0) & (square < _EXTREME**-2))).any():
            raise ValueError(
                f"Column {listing(names[j] for j in np.flatnonzero(extreme).tolist())} has values of a size outside "
                f"{1 / _EXTREME:g} to {_EXTREME:g}, which is the limit. Rescale it."
            )
        found = Moments(n, mean, square - mean**2, is_sparse)
        for j in np.flatnonzero(found.is_far):
            column = (X[:, [j]].toarray()[:, 0] if is_sparse else X[:, j]).astype(np.float64)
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


def is_mostly_empty(cells_in_a_row: float, width: int) -> bool:
    """If not, BLAS on a block made dense gives the Gram matrix sooner."""
    return 20 * cells_in_a_row**2 < width * (width + 60)


def in_range(factors: Array, cells: type) -> tuple[Array, float]:
    """Factors >= 0 as that type, and their unit. Tiny ones would give denormal products, which are slow."""
    if cells is np.float64 or not (unit := float(factors.max(initial=0.0))):
        return factors.astype(cells, copy=False), 1.0
    return np.maximum((factors / unit).astype(cells), 1e-9), unit


def sparse_products_and_sums(X: Matrix, rows: Array, weights: Array) -> Array:
    with alone:
        from .sparse_gram import products_and_sums

    d = X.shape[1]
    parts = map_spans(
        lambda span: products_and_sums(X.data, X.indices, X.indptr, rows[span], weights[span], d),
        len(rows),
        max(len(rows) // 8 + 1, 5_000, 20 * d),
    )
    return sum(parts, np.zeros((d + 1, d)))


class Design(MayBePartitioned):
    first_row, is_block, access = 0, False, Access()
    width = 1  # entries to a row of the user's
    shifts = np.zeros((0, 1), int)  # sets of weights that can all move alike, and change no score
    constant_columns = np.zeros(0, int)  # which the intercept, if any, can stand in for

    def __init__(self, X: Matrix, intercept: bool, names: Sequence[Hashable]) -> None:
        self._standardise(intercept, Moments.of(X, names))
        self._hold(X)

    def _standardise(self, intercept: bool, moments: Moments) -> None:
        mean, variance, far = moments.mean, moments.variance, moments.is_far & intercept
        self.intercept, self.is_sparse, self.n_features = intercept, moments.is_sparse, len(mean)
        self.size = self.n_features + intercept
        self.column_norms = np.sqrt(moments.count * (variance + mean**2))  # of X itself, to bound rounding
        if self.is_sparse or not intercept:  # centring would fill a sparse column in; a far one is full already
            mean, variance = mean * far, variance + mean**2 * ~far
        self.center, self.scale = mean, np.sqrt(np.where(variance > 0, variance, 1.0))
        self.constant_columns = np.flatnonzero(variance <= 0)
        # Far columns are shifted before any product; the rest of the centre is taken off afterwards.
        self._far_center, self._late_center = mean * far if far.any() else None, mean * ~far

    @cached_property
    def column_norms(self) -> Array:
        """Only a `Program` from an old pickle lacks them."""
        return Design(self.raw, self.intercept, range(self.n_features)).column_norms

    def _hold(self, X: Matrix) -> None:
        self.raw = self.X = X
        self.n_rows, self._shift = X.shape[0], self._far_center
        if self.is_sparse and self._shift is not None:
            ones = sp.csr_array(np.ones((self.n_rows, 1)))
            self.X, self._shift = sp.csr_array(X - ones @ sp.csr_array(self._shift[None])), None

    def over(self, X: Matrix, first_row: int | None = None) -> Design:
        """Other rows, in the same variables. With a `first_row`, they are one block among several."""
        other = Design.__new__(Design if self.source else type(self))  # a partition's rows are in memory
        vars(other).update(vars(self), source=None, first_row=first_row or 0, is_block=first_row is not None)
        vars(other).pop("_transposed", None)
        other._hold(X)
        return other

    def locate(self, rows: Array | None) -> tuple[Array | slice, Array]:
        """Which of `rows` are here, and their positions here. `rows` is a mask here, or positions in all the data."""
        if rows is None or rows.dtype == bool:
            own = np.arange(self.n_rows) if rows is None else np.flatnonzero(rows)
            return own + self.first_row if self.is_block else slice(None), own
        if not self.is_block:
            return slice(None), rows
        places = np.flatnonzero((rows >= self.first_row) & (rows < self.first_row + self.n_rows))
        return places, rows[places] - self.first_row

    def to_stated(self, theta: Array) -> tuple[Array, float]:
        w = theta[: self.n_features] / self.scale
        return w, float(theta[self.n_features] - self.center @ w) if self.intercept else 0.0

    def from_stated(self, w: Array, b: float) -> Array:
        return np.append(w * self.scale, b + self.center @ w)[: self.size]

    @property
    def most_in_a_row(self) -> int:
        """Of cells that are not 0."""
        return int(np.diff(self.raw.indptr).max()) if self.is_sparse and self.source is None else self.n_features

    def has_far_cells(self) -> bool:
        """Whether some column's deviation owes nearly all to a few cells. Standardising then flattens the rest."""
        if self.is_sparse or self.source:
            return False
        some = np.sort(self.raw[:: self.n_rows // 16 + 1], axis=0)
        spread = some[len(some) * 3 // 4] - some[len(some) // 4]
        if not self.intercept:  # the scale is then measured from 0
            spread = np.maximum(spread, np.abs(some[len(some) // 2]))
        return bool(((spread > 0) & (self.scale > 1e5 * spread)).any())

    @property
    def most_in_one_place(self) -> float:
        """How many rows may meet to be solved together."""
        return max(4_000_000 // self.size, 20 * self.size) if self.source else np.inf

    def entries(self, rows: Array) -> Array:
        return (rows + np.arange(0, self.n_rows, self.n_rows // self.width)[:, None]).ravel()

    def combination(self, factors: Array, exactly: bool) -> tuple[Array, Array]:
        return combination(self.raw, factors, self.column_norms, exactly)

    def hessian(self, curvatures: list[Array], most: float, cells: type = np.float64) -> tuple[Array, bool]:
        """From each loss's curvature at each row, and at most `most` rows; and whether none was left out."""
        weights = sum(curvatures[1:], curvatures[0])
        is_exact = bool(most == np.inf or np.count_nonzero(weights) <= most)
        return self.gram(weights if is_exact else thinned(weights, int(most)), cells), is_exact

    @property
    def gains_by_single(self) -> bool:
        """Whether a Gram matrix is much quicker in single precision, and its cells fit that range."""
        is_large = self.n_features >= _FEW_COLUMNS and self.n_rows / self.width * self.n_features**2 > 4e6
        return is_large and not (self.is_sparse or self.source) and 1e-8 < self.scale.min() <= self.scale.max() < 1e8

    def single_rounding(self, gram: Array) -> Array:
        """A matrix that outweighs the error of a Gram matrix in single precision, whose centre came off late."""
        sizes = gram.diagonal().copy()
        sizes[: self.n_features] += gram[-1, -1] * (self._late_center / self.scale) ** 2
        return np.diag(_SINGLE_ROUNDING * sizes)

    def raw_rows(self, rows: Array) -> Matrix:
        return self.raw.take(rows, axis=0) if not self.is_sparse and self.raw.flags.c_contiguous else self.raw[rows]

    def with_center(self) -> tuple[Matrix, Array]:
        """A matrix and the centre still to be taken off it, for loops that go row by row."""
        return self.X, self._late_center if self.is_sparse else self.center

    def _prepared(self, block: Matrix) -> Matrix:
        return block.astype(np.float64, copy=False) if self._shift is None else block - self._shift

    @property
    def _is_ready(self) -> bool:
        """X needs no conversion, and is too small to gain from threads."""
        return self._shift is None and not goes_in_blocks(self.X)

    def scores(self, theta: Array) -> Array:
        """Z @ theta."""
        w = theta[: self.n_features] / self.scale
        if self._is_ready:
            out = block_times(self.X, w)
        else:
            out = np.concatenate(over_blocks(lambda _, block: block_times(self._prepared(block), w), self.X))
        if self.intercept:
            out += theta[self.n_features] - self._late_center.dot(w)
        return out

    def combine(self, weights: Array) -> Array:
        """Z.T @ weights."""
        total = weights.sum()
        if self._is_ready:
            combined = block_times(self._transposed, weights)
        else:
            parts = over_blocks(lambda span, block: block_times(self._prepared(block).T, weights[span]), self.X)
            combined = reduce(np.add, parts)
        return self._standardised(combined, total)

    def sweep(self, theta: Array, per_row: Callable[[slice, Array], tuple[float, Array]]) -> tuple[Array, float, Array]:
        """Scores, and from them a sum and `combine`, reading X once. `per_row` gives a block's term and weights."""
        if self.width > 1 or (self.is_sparse and self._is_ready):
            value, weights = per_row(slice(None), scores := self.scores(theta))
            return scores, value, self.combine(weights)
        w, scores = theta[: self.n_features] / self.scale, np.empty(self.n_rows)
        offset = theta[self.n_features] - self._late_center.dot(w) if self.intercept else 0.0

        def sums_over(span: slice, block: Matrix) -> tuple[float, Array, float]:
            block = self._prepared(block)
            value, weights = per_row(span, np.add(block_times(block, w), offset, out=scores[span]))
            return value, block_times(block.T, weights), weights.sum()

        value, combined, total = summed(over_blocks(sums_over, self.X))
        return scores, value, self._standardised(combined, total)

    def _standardised(self, combined: Array, total: float) -> Array:
        both = np.empty(self.n_features + 1)
        both[-1] = total
        np.divide(combined - total * self._late_center, self.scale, out=both[:-1])
        return both[: self.size]

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T

    def gram(self, weights: Array, cells: type = np.float64) -> Array:
        """Z.T @ diag(weights) @ Z, for weights >= 0, with products of this type. Rows of weight 0 cost little."""
        d, total, center = self.n_features, weights.sum(dtype=np.float64), self._late_center
        products, sums = self._products_and_sums(weights, cells)
        shift = (sums - total / 2 * center)[:, None] * center
        gram = np.empty((d + 1, d + 1))
        np.divide(products - (shift + shift.T), self.scale[:, None] * self.scale, out=gram[:d, :d])
        gram[d, :d] = gram[:d, d] = (sums - total * center) / self.scale
        gram[d, d] = total
        return gram[: self.size, : self.size]

    def _products_and_sums(self, weights: Array, cells: type) -> tuple[Array, Array]:
        X, d, is_counted = self.X, self.n_features, weights > 0
        if not (count := np.count_nonzero(is_counted)):
            return np.zeros((d, d)), np.zeros(d)
        if self.is_sparse and is_mostly_empty(X.nnz / self.n_rows, d):
            both = sparse_products_and_sums(X, np.flatnonzero(is_counted), weights[is_counted])
            return both[:d], both[d]
        rows = None if count > 0.9 * self.n_rows else np.flatnonzero(is_counted)
        roots, unit = in_range(np.sqrt(np.maximum(weights, 0.0) if rows is None else weights[rows]), cells)

        def sums_over(span: slice) -> tuple[Array, Array]:
            block = self._weighted(span if rows is None else rows[span], root := roots[span])
            return block.dot(block.T).astype(np.float64, copy=False), block.dot(root).astype(np.float64, copy=False)

        products, sums = summed(in_blocks(sums_over, len(roots), d, least=4 * d))
        return (products, sums) if unit == 1 else (unit**2 * products, unit**2 * sums)

    def _weighted(self, rows: Array | slice, factors: Array) -> Array:
        """(diag(factors) @ X[rows]).T, in the factors' type. It lasts until this thread next asks for `scratch`."""
        X, d, cells = self.X, self.n_features, factors.dtype.type
        if self.is_sparse:
            block = X[rows].toarray()
        else:
            block = X.take(rows, axis=0) if X.flags.c_contiguous and not isinstance(rows, slice) else X[rows]
        block = (block if self._shift is None else block - self._shift).T
        is_by_column = d < _FEW_COLUMNS // 2 or block.strides[0] > block.strides[1]
        room = scratch(d, len(factors), cells) if is_by_column else scratch(len(factors), d, cells).T
        if block.dtype != cells:  # a product that also converts takes three times as long
            room[:], block = block, room
        return np.multiply(block, factors, out=room, order="C" if is_by_column else "F")

    def take(self, rows: Array, factors: Array) -> Matrix:
        """diag(factors) @ Z[rows]: a CSR array if X is sparse and wide, and otherwise dense."""
        if self.is_sparse:
            part = rescaled(self.X[rows], factors, 1 / self.scale)
            if self.n_features * len(rows) > 30 * part.nnz + _FEW_CELLS or len(rows) > 20_000:
                return sp.hstack([part, sp.csr_array(factors[:, None])], format="csr")[:, : self.size]
            part = part.toarray()
        else:
            part = (self.X[rows] - self.center) / self.scale * factors[:, None]
        return np.column_stack([part, factors]) if self.intercept else part
