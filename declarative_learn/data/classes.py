"""Three or more classes, as an ordinary table in which each row has an entry for each rival class.

An entry's score is the row's margin over that rival. Its weights are w, row by row, and then b, so the table has no
intercept of its own. It is never formed unless a method needs its cells. The entries are laid out as all the rows'
first rivals, then their second, and so on.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..common.errors import UnsupportedError
from ..common.process import BLOCK_CELLS, cached_property, in_blocks, summed_in_blocks
from ..common.types import Array, Matrix
from ..numerics.conic import rescaled
from ..numerics.exact import ROUNDOFF
from .dataset import Dataset
from .design import Design, in_range, is_mostly_empty, sparse_products_and_sums
from .passes import combination, curved_sets, with_ones

_MOST_CELLS, _MOST_EXACT_CELLS = 60_000_000, 10_000_000
_WORTH_COMPILING = 5e7  # multiplications in a Gram matrix


class MarginMatrix:
    """That table, with as much of a CSR array's interface as the library uses."""

    __array_ufunc__ = None  # so that `vector @ self` comes here
    dtype = np.dtype(np.float64)

    def __init__(self, X: Matrix, labels: Array, n_classes: int, intercept: bool) -> None:
        self.X, self.labels, self.n_classes, self.intercept = X, labels, n_classes, intercept
        self._own = labels, np.arange(len(labels))
        self._is_before = np.arange(n_classes - 1)[:, None] < labels  # the rival is that class, and not the next
        self._rival_sign, self._n_weights = -1.0, (X.shape[1] + intercept) * n_classes
        self._columns: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self._is_before.size, self._n_weights if self._columns is None else len(self._columns)

    @property
    def size(self) -> int:
        return 2 * (self.n_classes - 1) * (self.X.size + self.intercept * len(self.labels))

    @property
    def T(self) -> _Transposed:
        return _Transposed(self)

    @property
    def is_whole(self) -> bool:
        return self._columns is None

    def of_rivals(self, by_class: Array) -> Array:
        """A number for each entry, from K x n."""
        return np.where(self._is_before, by_class[:-1], by_class[1:]).ravel()

    def margins(self, scores: Array) -> Array:
        """From K x n scores."""
        rivals = self.of_rivals(scores).reshape(self._is_before.shape)
        return (np.subtract if self._rival_sign < 0 else np.add)(scores[self._own], rivals, out=rivals).ravel()

    def by_class(self, of_rivals: Array, own: Array | None = None) -> Array:
        """K x n, from a number for each entry. By default it is the transpose of `margins`."""
        of_rivals = of_rivals.reshape(self._is_before.shape)
        placed = np.empty((self.n_classes, len(self.labels)))
        placed[0], placed[-1] = of_rivals[0], of_rivals[-1]
        placed[1:-1] = np.where(self._is_before[1:], of_rivals[1:], of_rivals[:-1])
        if own is None:
            placed *= self._rival_sign
        placed[self._own] = of_rivals.sum(axis=0) if own is None else own
        return placed

    def __matmul__(self, v: Array) -> Array:
        if v.ndim == 2:
            return np.column_stack([self @ column for column in v.T])
        X, d = self.X, self.X.shape[1]
        W = (v if self._columns is None else np.bincount(self._columns, v, self._n_weights)).reshape(-1, self.n_classes)
        if sp.issparse(X):
            scores = np.ascontiguousarray((X @ W[:d]).T)
        else:
            scores = np.hstack(in_blocks(lambda span: W[:d].T @ X[span].T, *X.shape))
        scores += W[d:].sum(axis=0)[:, None]
        return self.margins(scores)

    def __rmatmul__(self, factors: Array) -> Array:
        X, C = self.X, self.by_class(factors)
        sums = X.T @ C.T if sp.issparse(X) else sum(in_blocks(lambda span: C[:, span] @ X[span], *X.shape)).T  # type: ignore[union-attr]
        flat = np.append(sums, C.sum(axis=1)) if self.intercept else sums.ravel()
        return flat if self._columns is None else flat[self._columns]

    def _with_cells(self, X: Matrix) -> MarginMatrix:
        other = copy.copy(self)
        other.X, other._rival_sign = X, 1.0
        return other

    def __abs__(self) -> MarginMatrix:
        return self._with_cells(abs(self.X))

    def power(self, exponent: int) -> MarginMatrix:
        return self._with_cells(self.X.power(exponent) if sp.issparse(self.X) else self.X**exponent)

    def __getitem__(self, key: Any) -> Any:
        """Some entries as a CSR array; or with `[:, columns]`, another such table."""
        if isinstance(key, tuple):
            return self._on_columns(np.asarray(key[1]) if self._columns is None else self._columns[key[1]])
        entries, K = (
            np.arange(*key.indices(self.shape[0])) if isinstance(key, slice) else np.asarray(key),
            self.n_classes,
        )
        places, rows = np.divmod(entries, len(self.labels))
        cells, own = _with_intercept(self.X[rows], self.intercept), self.labels[rows]
        lengths, rival = np.diff(cells.indptr), places + (places >= own)
        classes, signs = np.sort([own, rival], axis=0).T, np.where([own < rival, own > rival], 1.0, self._rival_sign).T
        values = cells.data[:, None] * np.repeat(signs, lengths, axis=0)
        columns = cells.indices[:, None].astype(np.int64) * K + np.repeat(classes, lengths, axis=0)
        found = sp.csr_array((values.ravel(), columns.ravel(), 2 * cells.indptr), (len(rows), self._n_weights))
        return found if self._columns is None else found[:, self._columns]

    def _on_columns(self, columns: Array) -> MarginMatrix:
        d, K = self.X.shape[1], self.n_classes
        used = np.union1d(columns // K, [0, *[d] * self.intercept])
        other = copy.copy(self)
        other.X, other._n_weights = self.X[:, used[used < d]], len(used) * K
        other._columns = np.searchsorted(used, columns // K) * K + columns % K
        return other

    def tocsr(self) -> Matrix:
        if self.size > _MOST_CELLS:
            raise UnsupportedError(
                f"With {self.n_classes} classes, writing this program out takes {self.size:,} numbers, and the "
                f'limit is {_MOST_CELLS:,}. Use solver="auto" with p.loss and bounds on margins, or fewer rows.'
            )
        return self[:]

    def toarray(self) -> Array:
        return np.asarray(self.tocsr().toarray())


def _with_intercept(X: Matrix, intercept: bool) -> Matrix:
    """As a CSR array of doubles."""
    if sp.issparse(X):
        cells = sp.csr_array(X, dtype=np.float64)
        return sp.hstack([cells, sp.csr_array(np.ones((X.shape[0], 1)))], format="csr") if intercept else cells
    cells = with_ones(X, columns := np.arange(X.shape[1] + intercept, dtype=np.int32))
    return sp.csr_array((cells.ravel(), np.tile(columns, len(X)), np.arange(len(X) + 1) * len(columns)), cells.shape)


class _Transposed(NamedTuple):
    matrix: MarginMatrix

    def __matmul__(self, factors: Array) -> Array:
        return self.matrix.__rmatmul__(factors)


class MarginDesign(Design):
    """Its columns are scaled, but not centred."""

    _late_center = np.zeros(1)

    def __init__(self, given: Design, labels: Array, n_classes: int) -> None:
        norms = np.append(given.column_norms, np.sqrt(given.n_rows))[: given.size]
        self.width, self.size = n_classes - 1, given.size * n_classes
        self.intercept, self.is_sparse, self.n_features = False, given.is_sparse, self.size
        self.column_norms = np.repeat(norms * np.sqrt(self.width), n_classes)
        self.scale = np.repeat(np.where(norms > 0, norms / np.sqrt(given.n_rows), 1.0), n_classes)
        self.center, self._most_in_a_row = np.zeros(self.size), 2 * (given.most_in_a_row + 1)
        # Without centring, a column that is far from 0 is as flat as one with a far cell.
        is_far = np.delete(np.abs(given.center) > 1e5 * given.scale, given.constant_columns)
        self._is_awkward = given.has_far_cells() or bool(is_far.any())
        self._hold(MarginMatrix(given.raw, labels, n_classes, given.intercept))

    def _hold(self, X: Matrix) -> None:
        self.raw = self.X = X
        self.n_rows = X.shape[0]

    @property
    def most_in_a_row(self) -> int:
        return self._most_in_a_row

    def has_far_cells(self) -> bool:
        return self._is_awkward

    def raw_rows(self, rows: Array) -> Matrix:
        """`rows` are all the entries of some rows."""
        whole, rows = self.raw, rows[: len(rows) // self.width]
        return MarginMatrix(whole.X[rows], whole.labels[rows], whole.n_classes, whole.intercept)

    def with_center(self) -> tuple[Matrix, Array]:
        return self.raw, self.center

    def scores(self, theta: Array) -> Array:
        return self.raw @ (theta / self.scale)

    def combine(self, weights: Array) -> Array:
        return weights @ self.raw / self.scale

    def combination(self, factors: Array, exactly: bool) -> tuple[Array, Array]:
        """No factor is negative, so the sum of a row's loses only a rounding for each."""
        if exactly and self.raw.size <= _MOST_EXACT_CELLS:  # a timestamp magnifies even that rounding
            sums, errors = combination(self.raw[:], factors, self.column_norms, exactly)
            return sums[: self.size], errors[: self.size]
        X, size, by_class = self.raw.X, self.size // (self.width + 1), self.raw.by_class(factors)
        norms = self.column_norms[:: self.width + 1] / np.sqrt(self.width)
        sums, errors = np.empty((2, size, self.width + 1))
        for k, each in enumerate(by_class):
            found, error = combination(X, each, norms[: X.shape[1]], exactly)
            sums[:, k], errors[:, k] = found[:size], error[:size] + self.width * ROUNDOFF * np.linalg.norm(each) * norms
        return sums.ravel(), errors.ravel()

    def hessian(self, curvatures: list[Array], most: float, cells: type = np.float64) -> tuple[Array, bool]:
        """The block of two classes is minus the rows' Gram matrix, weighted by the product of their q's."""
        K, rows = self.width + 1, self.raw
        total, is_exact = np.zeros((self.size, self.size)), True
        for each in curvatures:
            q = rows.by_class(each[:-1], each[-1])
            sums, kept, is_whole = curved_sets(q, most / self.width)
            counted, is_exact = np.flatnonzero(kept), is_exact and is_whole
            total -= self._gram_by_class(counted, q.T[counted] * np.sqrt(kept / sums)[counted, None], cells)
        # Each diagonal block is minus the sum of the others, so it need not come from a difference.
        blocks, same = total.reshape(self.size // K, K, -1, K), np.arange(K)
        blocks[:] = (blocks + blocks.swapaxes(0, 2)) / 2  # rounding leaves each block a little short of symmetric
        blocks[:, same, :, same] = 0.0
        blocks[:, same, :, same] = -blocks.sum(axis=3).transpose(1, 0, 2)
        return total, is_exact

    def _gram_by_class(self, rows: Array, factors: Array, cells: type) -> Array:
        """Of these of the user's rows, each cell being multiplied by each of the row's K factors."""
        K, X, size = self.width + 1, self.raw.X, self.size // (self.width + 1)
        in_a_row = (X.size / X.shape[0] + 1) * np.count_nonzero(factors) / max(len(rows), 1)
        if len(rows) * self.size**2 < _WORTH_COMPILING or not is_mostly_empty(in_a_row, self.size):
            factors, unit = in_range(factors, cells)

            def on_span(span: slice) -> Array:
                own: Array = (with_ones(X[rows[span]], np.arange(size)) / self.scale[::K]).astype(cells, copy=False)
                block = (own[:, :, None] * factors[span, None, :]).reshape(len(own), -1)
                return block.T.dot(block).astype(np.float64, copy=False)

            return unit**2 * summed_in_blocks(on_span, len(rows), self.size)
        total, step = np.zeros((self.size, self.size)), int(8 * BLOCK_CELLS / in_a_row) + 1
        for at in range(0, len(rows), step):  # with the columns class by class, so that each row's come out sorted
            owners, classes = np.nonzero(some := factors[at : at + step])
            own = _with_intercept(X[rows[at + owners]], self.raw.intercept)
            lengths, starts = np.diff(own.indptr), own.indptr[np.searchsorted(owners, np.arange(len(some) + 1))]
            values = own.data * np.repeat(some[owners, classes], lengths)
            columns = own.indices + np.repeat((classes * size).astype(own.indices.dtype), lengths)
            block = sp.csr_array((values, columns, starts), (len(some), self.size))
            total += sparse_products_and_sums(block, np.arange(len(some)), np.ones(len(some)))[:-1]
        order = np.arange(self.size).reshape(K, size).T.ravel()
        return total[order][:, order] / np.outer(self.scale, self.scale)

    def take(self, rows: Array, factors: Array) -> Matrix:
        part = rescaled(self.raw[rows], factors, 1 / self.scale)
        return part if self.size * len(rows) > 4_000_000 else part.toarray()

    def single_rounding(self, gram: Array) -> Array:
        """A diagonal block is minus the sum of the others in any precision, so a shift meets no error."""
        errors, K = super().single_rounding(gram), self.width + 1
        errors[self.shifts[:, :, None], self.shifts[:, None]] -= (
            gram.diagonal().reshape(-1, K, 1).mean(1, keepdims=True)
        )
        return errors

    @cached_property
    def shifts(self) -> Array:
        return np.arange(self.size).reshape(-1, self.width + 1)


class MarginDataset(Dataset):
    def __init__(self, given: Dataset) -> None:
        assert given.classes is not None
        self._given, self.design = given, MarginDesign(given.design, given.labels, len(given.classes))
        self.width, self.n_rows, self.n_features = self.design.width, self.design.n_rows, self.design.size
        self.weights, self._signs = np.tile(given.weights, self.width), np.broadcast_to(1.0, self.n_rows)
        self.classes, self.is_weighted, self.has_labels = given.classes, given.is_weighted, given.has_labels
        self.index = self.kernel = self.gram = None

    @property
    def given(self) -> Dataset:
        return self._given

    @cached_property
    def X(self) -> Matrix:
        return self.design.raw.tocsr()

    @cached_property
    def names(self) -> Sequence[Hashable]:
        assert self.classes is not None
        columns = [*self._given.names, "intercept"][: self._given.design.size]
        return [f"{column} for {label}" for column in columns for label in self.classes.tolist()]

    def rows_at(self, rows: Array | None) -> Matrix:
        return self.X if rows is None else self.design.raw[rows]

    def has_every_class(self, weights: Array, signs: Array) -> bool:
        return bool(np.bincount(self._given.labels, weights[: self._given.n_rows]).all())

    def owners(self, entries: Array) -> Array:
        return entries % self._given.n_rows

    def entries(self, rows: Array) -> Array:
        return self.design.entries(rows)
