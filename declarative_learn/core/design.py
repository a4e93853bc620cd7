"""The design matrix in standardised units, reached only through a few passes over its rows.

Solvers work on theta = (v, offset), where v = w * scale and offset = b + center @ w. The scores are
Z @ theta with Z = [(X - center) / scale, 1]. That is a change of variables: the program stays as stated.
Z itself is never formed.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from .conic import rescaled
from .errors import listing
from .inputs import require_finite
from .types import Array, Matrix

_BLOCK_CELLS = 1 << 17  # a block and its weighted copy fit in a core's cache
_FAR = 100.0  # this many deviations from the origin, centring after a product would lose digits
_EXTREME = 1e100  # past this, the squares in a penalty leave the range of a float


class Design:
    def __init__(self, X: Matrix, intercept: bool, names: Sequence[Hashable]) -> None:
        self.raw = self.X = X
        self.intercept = intercept
        self.is_sparse = sp.issparse(X)
        self.n_rows, self.n_features = X.shape
        self.size = self.n_features + intercept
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
                mean = np.bincount(X.indices, X.data, self.n_features) / n
                square = np.bincount(X.indices, X.data**2, self.n_features) / n
            else:
                mean = np.einsum("ij->j", X, dtype=np.float64) / n
                square = np.einsum("ij,ij->j", X, X, dtype=np.float64) / n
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
        part.raw = part.X = self.X[rows]
        part.n_rows = part.X.shape[0]
        return part

    def with_center(self) -> tuple[Matrix, Array]:
        """A matrix and the centre still to be taken off it, for loops that go row by row."""
        return self.X, self._late_center if self.is_sparse else self.center

    def _prepared(self, block: Matrix) -> Matrix:
        return block.astype(np.float64, copy=False) if self._shift is None else block - self._shift

    def _spans(self, count: int) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // self.n_features, 256)
        return (slice(start, start + step) for start in range(0, count, step))

    def _blocks(self) -> Iterator[tuple[slice, Matrix]]:
        if self._shift is None and self.X.dtype == np.float64:
            yield slice(None), self.X
        else:
            yield from ((span, self._prepared(self.X[span])) for span in self._spans(self.n_rows))

    def scores(self, theta: Array) -> Array:
        """Z @ theta."""
        w = theta[: self.n_features] / self.scale
        out = np.concatenate([block @ w for _, block in self._blocks()])
        if self.intercept:
            out += theta[self.n_features] - self._late_center @ w
        return out

    def combine(self, weights: Array) -> Array:
        """Z.T @ weights."""
        total = weights.sum()
        combined = sum(weights[span] @ block for span, block in self._blocks())
        return np.append((combined - total * self._late_center) / self.scale, total)[: self.size]

    def gram(self, weights: Array) -> Array:
        """Z.T @ diag(weights) @ Z, for weights >= 0. Rows of weight 0 cost nothing."""
        d = self.n_features
        rows = np.flatnonzero(weights)
        products, sums = np.zeros((d, d)), np.zeros(d)
        for span in self._spans(len(rows)):
            root = np.sqrt(weights[rows[span]])
            block = self._prepared(self.X[rows[span]])
            if self.is_sparse:
                block = block.toarray()
            block *= root[:, None]
            products += block.T @ block
            sums += root @ block
        total, center = weights.sum(), self._late_center
        centred = sums - total * center
        gram = np.empty((d + 1, d + 1))
        gram[:d, :d] = products - np.outer(sums, center) - np.outer(center, centred)
        gram[:d, :d] /= np.outer(self.scale, self.scale)
        gram[d, :d] = gram[:d, d] = centred / self.scale
        gram[d, d] = total
        return gram[: self.size, : self.size]

    def take(self, rows: Array, factors: Array | None = None) -> Matrix:
        """diag(factors) @ Z[rows], as a CSR array."""
        factors = np.ones(len(rows)) if factors is None else factors
        if self.is_sparse:
            part = rescaled(self.X[rows], factors, 1 / self.scale)
            return sp.hstack([part, sp.csr_array(factors[:, None])], format="csr")[:, : self.size]
        part = (self.X[rows] - self.center) / self.scale
        return sp.csr_array(np.column_stack([part, np.ones(len(rows))])[:, : self.size] * factors[:, None])
