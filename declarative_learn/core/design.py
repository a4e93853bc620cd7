"""The design matrix in standardised units, reached only through a few passes over its rows.

Solvers work on theta = (v, offset), where v = w * scale and offset = b + center @ w. The scores are
Z @ theta with Z = [(X - center) / scale, 1]. That is a change of variables: the program stays as stated.
Z itself is never formed.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from .conic import rescaled
from .errors import listing
from .inputs import require_finite
from .threads import map_spans, own_threads
from .types import Array, Matrix

T = TypeVar("T")

_BLOCK_CELLS = 1 << 18  # a block and its weighted copy fit in a core's cache
_FAR = 100.0  # this many deviations from the origin, centring after a product would lose digits
_EXTREME = 1e100  # past this, the squares in a penalty leave the range of a float


def _moments(block: Array) -> Array:
    block, ones = block.astype(np.float64, copy=False), np.ones(len(block))
    with np.errstate(all="ignore"):
        return np.array([ones.dot(block), ones.dot(np.square(block))])


def _times(block: Array, vector: Array) -> Array:
    """`dot` always lets other threads run, which `@` does not; but it would copy a strided block."""
    return block.dot(vector) if block.flags.forc else block @ vector


def times(X: Matrix, w: Array) -> Array:
    """X @ w, without the double-precision copy that NumPy would make of single-precision X."""
    if sp.issparse(X) or X.dtype == np.float64:
        return X @ w
    return np.concatenate(map_spans(lambda span: X[span] @ w, len(X), _BLOCK_CELLS // len(w) + 1))


class Design:
    def __init__(self, X: Matrix, intercept: bool, names: Sequence[Hashable]) -> None:
        self.raw = self.X = X
        self.intercept = intercept
        self.is_sparse = sp.issparse(X)
        self.n_rows, self.n_features = X.shape
        self.size = self.n_features + intercept
        with own_threads():
            self.center, self.scale, far = self._measure(names)
        # Far columns are shifted before any product; the rest of the centre is taken off afterwards.
        self._shift = np.where(far, self.center, 0.0) if far.any() else None
        self._late_center = np.where(far, 0.0, self.center)
        if self.is_sparse and self._shift is not None:
            ones = sp.csr_array(np.ones((self.n_rows, 1)))
            self.X, self._shift = sp.csr_array(X - ones @ sp.csr_array(self._shift[None])), None

    def _measure(self, names: Sequence[Hashable]) -> tuple[Array, Array, Array]:
        X, n = self.X, self.n_rows
        with np.errstate(all="ignore"):
            if self.is_sparse:
                shares = np.full(n, 1 / n)
                mean, square = shares @ X, shares @ sp.csr_array((X.data**2, X.indices, X.indptr), X.shape)
            else:
                mean, square = sum(self._in_blocks(lambda span: _moments(X[span]), n)) / n
        if not np.isfinite(square).all():
            require_finite(X, names)
        self._refuse_extremes(~(square < _EXTREME**2) | ((mean != 0) & (square < _EXTREME**-2)), names)
        if not self.intercept:
            return np.zeros_like(mean), np.where(square > 0, np.sqrt(square), 1.0), np.zeros(len(mean), bool)
        variance = square - mean**2
        far = mean**2 > _FAR**2 * variance
        for j in np.flatnonzero(far):
            column = X[:, [j]].toarray()[:, 0] if self.is_sparse else X[:, j].astype(np.float64)
            # Measured from the first cell, so that a constant column centres to exactly 0.
            mean[j], variance[j] = column[0] + np.mean(column - column[0]), np.var(column - column[0])
        if self.is_sparse:  # centring would fill it in; a far column is full already
            mean, variance = np.where(far, mean, 0.0), np.where(far, variance, square)
        return mean, np.where(variance > 0, np.sqrt(np.abs(variance)), 1.0), far

    @staticmethod
    def _refuse_extremes(extreme: Array, names: Sequence[Hashable]) -> None:
        if extreme.any():
            raise ValueError(
                f"Column {listing(names[j] for j in np.flatnonzero(extreme).tolist())} has values of a size outside "
                f"{1 / _EXTREME:g} to {_EXTREME:g}, which is the limit. Rescale it."
            )

    def to_stated(self, theta: Array) -> tuple[Array, float]:
        w = theta[: self.n_features] / self.scale
        return w, float(theta[self.n_features] - self.center @ w) if self.intercept else 0.0

    def from_stated(self, w: Array, b: float) -> Array:
        return np.append(w * self.scale, b + self.center @ w)[: self.size]

    def subset(self, rows: Array | slice) -> Design:
        """Some of the rows, in the same variables."""
        part = copy.copy(self)
        vars(part).pop("_transposed", None)
        is_list = isinstance(rows, np.ndarray) and not self.is_sparse and self.X.flags.c_contiguous
        part.raw = part.X = self.X.take(rows, axis=0) if is_list else self.X[rows]
        part.n_rows = part.X.shape[0]
        return part

    def with_center(self) -> tuple[Matrix, Array]:
        """A matrix and the centre still to be taken off it, for loops that go row by row."""
        return self.X, self._late_center if self.is_sparse else self.center

    def _prepared(self, block: Matrix) -> Matrix:
        return block.astype(np.float64, copy=False) if self._shift is None else block - self._shift

    def _in_blocks(self, work: Callable[[slice], T], count: int, least: int = 256) -> list[T]:
        """`work` on runs of rows. A run is short enough to stay in cache while it is copied and used."""
        step = max(_BLOCK_CELLS // (self.n_features + 8), least)  # 8 for the values per row
        runs = map_spans(
            lambda run: [work(slice(at, min(at + step, run.stop))) for at in range(run.start, run.stop, step)],
            count,
            step * max(count // (16 * step), 2),
        )
        return [result for run in runs for result in run]

    @property
    def _is_ready(self) -> bool:
        """X needs no conversion, and is too small to gain from threads."""
        is_small = self.is_sparse or self.X.size < 8 * _BLOCK_CELLS
        return is_small and self._shift is None and self.X.dtype == np.float64

    def scores(self, theta: Array) -> Array:
        """Z @ theta."""
        w = theta[: self.n_features] / self.scale
        if self._is_ready:
            out = self.X @ w
        else:
            out = np.concatenate(self._in_blocks(lambda span: _times(self._prepared(self.X[span]), w), self.n_rows))
        if self.intercept:
            out += theta[self.n_features] - self._late_center @ w
        return out

    def combine(self, weights: Array) -> Array:
        """Z.T @ weights."""
        total = weights.sum()
        if self._is_ready:
            combined = self._transposed @ weights
        else:
            parts = self._in_blocks(lambda span: _times(self._prepared(self.X[span]).T, weights[span]), self.n_rows)
            combined = sum(parts)
        return self._standardised(combined, total)

    def sweep(self, theta: Array, per_row: Callable[[slice, Array], tuple[float, Array]]) -> tuple[Array, float, Array]:
        """Scores, and from them a sum and `combine`, reading X once. `per_row` gives a block's term and weights."""
        if self.is_sparse or not self.X.flags.c_contiguous:
            scores = self.scores(theta)
            value, weights = per_row(slice(None), scores)
            return scores, value, self.combine(weights)
        w, scores = theta[: self.n_features] / self.scale, np.empty(self.n_rows)
        offset = theta[self.n_features] - self._late_center @ w if self.intercept else 0.0

        def sums_over(span: slice) -> Array:
            block = self._prepared(self.X[span])
            value, weights = per_row(span, np.add(block.dot(w), offset, out=scores[span]))
            return np.concatenate([weights.dot(block), [weights.sum(), value]])

        sums = np.sum(self._in_blocks(sums_over, self.n_rows), axis=0)
        return scores, float(sums[-1]), self._standardised(sums[:-2], sums[-2])

    def _standardised(self, combined: Array, total: float) -> Array:
        return np.append((combined - total * self._late_center) / self.scale, total)[: self.size]

    @cached_property
    def _transposed(self) -> Matrix:
        return self.X.T

    def gram(self, weights: Array) -> Array:
        """Z.T @ diag(weights) @ Z, for weights >= 0. Rows of weight 0 cost nothing."""
        d = self.n_features
        both = self._products_and_sums(weights)
        products, sums, total, center = both[:d], both[d], weights.sum(), self._late_center
        centred = sums - total * center
        gram = np.empty((d + 1, d + 1))
        gram[:d, :d] = products - np.outer(sums, center) - np.outer(center, centred)
        gram[:d, :d] /= np.outer(self.scale, self.scale)
        gram[d, :d] = gram[:d, d] = centred / self.scale
        gram[d, d] = total
        return gram[: self.size, : self.size]

    def _products_and_sums(self, weights: Array) -> Array:
        X, d, rows = self.X, self.n_features, np.flatnonzero(weights > 0)
        # Unless the rows are mostly empty, BLAS on a block made dense is faster.
        if self.is_sparse and 20 * (X.nnz / self.n_rows) ** 2 < d * (d + 60):
            from .sparse_gram import products_and_sums

            parts = map_spans(
                lambda span: products_and_sums(X.data, X.indices, X.indptr, rows[span], weights[rows[span]], d),
                len(rows),
                max(len(rows) // 8 + 1, 5_000, 20 * d),
            )
            return sum(parts, np.zeros((d + 1, d)))

        def sums_over(span: slice) -> Array:
            chosen = span if len(rows) == self.n_rows else rows[span]
            root, block = np.sqrt(weights[chosen]), X[chosen].toarray() if self.is_sparse else X[chosen]
            # NumPy's inner loop runs along the last axis, which must not be short.
            block = np.multiply(self._prepared(block).T, root, order="C" if d < 8 else "K")
            return np.vstack([block.dot(block.T), block.dot(root)])

        return sum(self._in_blocks(sums_over, len(rows), least=4 * d), np.zeros((d + 1, d)))

    def take(self, rows: Array, factors: Array) -> Matrix:
        """diag(factors) @ Z[rows]: a CSR array if X is sparse and wide, and otherwise dense."""
        if self.is_sparse:
            part = rescaled(self.X[rows], factors, 1 / self.scale)
            if self.n_features * len(rows) > 30 * part.nnz + _BLOCK_CELLS or len(rows) > 20_000:
                return sp.hstack([part, sp.csr_array(factors[:, None])], format="csr")[:, : self.size]
            part = part.toarray()
        else:
            part = (self.X[rows] - self.center) / self.scale * factors[:, None]
        return np.column_stack([part, factors]) if self.intercept else part
