"""A kernel on the training rows: in blocks, whole, or as features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigvalsh, lapack, solve_triangular

from ..common.process import cached_property, map_spans
from ..common.types import Array, Matrix
from .exact_rank import spans_exactly
from .kernels import Kernel, Precomputed

MAX_ROWS = 16_384  # 2 GiB for the matrix; solving holds up to three of that size
_BLOCK_CELLS = 1 << 17


def _finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError("The kernel gives NaN or infinity on this data. Standardise the columns, or lower degree.")
    return values


@dataclass(frozen=True, eq=False)
class Expansion:
    """x -> Σ coef[i] k(points[i], x)."""

    kernel: Kernel
    points: Matrix
    coef: Array

    def __call__(self, X: Matrix) -> Array:
        if not len(self.coef):
            return np.zeros(X.shape[0])
        columns = self.kernel._against(self.points)

        def scores(span: slice) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                return columns(X[span].astype(np.float64, copy=False)) @ self.coef

        # A block stays in cache, unless the product over many columns needs more rows to run at full speed.
        step = max(_BLOCK_CELLS // len(self.coef), min(X.shape[1], 256), 8)
        return _finite(np.concatenate(map_spans(scores, X.shape[0], step, threads=self.kernel._is_mercer)))


@dataclass(frozen=True, eq=False)
class Factor:
    """features @ features.T is the Gram matrix, but for rounding. The rows `pivots` are lower triangular."""

    features: Array
    pivots: Array
    fades: bool = True  # the last direction that was kept is little more than rounding

    def row_coef(self, w: Array) -> Array:
        """A combination of rows that equals w."""
        coef = np.zeros(len(self.features))
        if len(self.pivots):
            coef[self.pivots] = solve_triangular(self.features[self.pivots], w, trans="T", lower=True)
        return coef


class Gram:
    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X, self.n_rows = kernel, X.astype(np.float64, copy=False), X.shape[0]
        if isinstance(kernel, Precomputed) and X.shape[0] != X.shape[1]:
            raise ValueError(f'With kernel="precomputed", X must be the square Gram matrix, not of shape {X.shape}.')
        self.points = np.arange(self.n_rows) if isinstance(kernel, Precomputed) else self.X

    def block(self, rows: Array | slice) -> Array:
        """The kernel among these rows."""
        with np.errstate(over="ignore", invalid="ignore"):
            return _finite(self.kernel._against(self.points[rows])(self.X[rows]))

    def rounding_in(self, row_coef: Array) -> float:
        """About what rounding in the kernel's values may add to the squared length of this combination of rows."""
        parts = np.array_split(rows := np.flatnonzero(row_coef), len(rows) // 64 + 1) if row_coef.any() else []
        return float(
            sum(4 * np.finfo(float).eps * row_coef[part] ** 2 @ np.abs(self.block(part).diagonal()) for part in parts)
        )

    def expansion(self, row_coef: Array) -> Expansion:
        rows = np.flatnonzero(row_coef)
        return Expansion(self.kernel, self.points[rows], row_coef[rows])

    @cached_property
    def first_copies(self) -> Array:
        """For each row, the position of the first that equals it."""
        X, seen = self.X, dict[object, int]()
        if sp.issparse(X):
            X = X.copy()
            X.eliminate_zeros()
            spans = map(slice, X.indptr[:-1], X.indptr[1:])
            keys = [X.indices[span].tobytes() + X.data[span].tobytes() for span in spans]
        else:
            keys = [(row + 0.0).tobytes() for row in X]
        return np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])

    def whole(self) -> Array:
        if self.n_rows > MAX_ROWS:
            raise ValueError(
                f"The Gram matrix of {self.n_rows:,} rows would take {8e-9 * self.n_rows**2:,.1f} GB of memory; the "
                f'limit is {MAX_ROWS:,} rows. Only the SVMs, with solver="auto" and a kernel from dl.kernels, go '
                "without it. Otherwise fit a sample, or features from sklearn.kernel_approximation.Nystroem."
            )
        return self.block(slice(None))

    @cached_property
    def noise(self) -> float:
        """The rounding in a Gram matrix with a unit diagonal. Raises if the kernel fails Mercer's condition."""
        exact = self.n_rows * np.finfo(float).eps
        if self.kernel._is_mercer:
            return exact
        K = self.whole()
        size = np.abs(K).max() or 1.0
        if np.abs(K - K.T).max() > 1e-6 * size:
            raise self._not_mercer("its Gram matrix is not symmetric")
        lengths = np.sqrt(np.maximum(K.diagonal(), 1e-12 * size))
        K /= lengths * lengths[:, None]
        for noise in (10 * exact, 1e-9, 1e-6 * np.sqrt(self.n_rows)):  # the last is for values in single precision
            if not lapack.dpotrf(K + np.diag(np.full(self.n_rows, noise)), overwrite_a=True, clean=False)[1]:
                return float(noise)
        lowest = eigvalsh(self.whole(), subset_by_index=(0, 0))[0]
        raise self._not_mercer(f"its Gram matrix is not positive semidefinite, having the eigenvalue {lowest:.3g}")

    def _not_mercer(self, fault: str) -> ValueError:
        return ValueError(
            f"The kernel {self.kernel!r} fails Mercer's condition on this data: {fault}. It is then no inner product. "
            "Use a sum, product or positive multiple of the kernels in dl.kernels."
        )

    @cached_property
    def factor(self) -> Factor:
        noise, K = self.noise, self.whole()
        lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1.0))
        K /= lengths
        K /= lengths[:, None]
        packed, order, rank, _ = lapack.dpstrf(K.T, tol=noise, lower=True, overwrite_a=True)
        features = np.zeros((self.n_rows, max(rank, 1)))
        for place, row in enumerate(order - 1):
            filled = min(place + 1, rank)
            features[row, :filled] = packed[place, :filled] * lengths[row]
        pivots, source = order[:rank] - 1, np.arange(self.n_rows)
        source[self.first_copies[pivots]] = pivots
        # Rounding would tell equal rows apart, and huge weights could then give them different scores.
        copies = np.flatnonzero(source[self.first_copies] != np.arange(self.n_rows))
        features[copies] = features[source[self.first_copies[copies]]]
        return Factor(features, pivots, bool(rank) and packed[rank - 1, rank - 1] ** 2 <= 1e3 * noise)

    @cached_property
    def has_clear_rank(self) -> bool:
        """If not, the factor may have dropped real directions. A user's own kernel is known only by its values."""
        factor = self.factor
        if len(factor.pivots) == len(np.unique(self.first_copies)):
            return True
        return not factor.fades and (not self.kernel._is_mercer or spans_exactly(self.kernel, self.X, factor.pivots))
