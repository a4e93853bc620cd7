"""Least squares over a few full columns and many sparse ones, with rows of very different sizes."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack, qr
from scipy.sparse.linalg import splu

from ..common.types import Array, Matrix
from .conic import rescaled

FEW_ROWS = 8  # a variable that stands in no more is worth treating as a sparse column
_CHOLESKY_FLOOR = 1e-5  # a Gram matrix's own rounding hides a smaller share of a column
_QR_FLOOR = 1e-14
_LONG_ROW = 50


class _Elimination:
    """The normal equations of sparse columns. A few long rows stay outside, since they would fill them in."""

    def __init__(self, B: Matrix) -> None:
        norms = np.sqrt(np.bincount(B.indices, B.data**2, B.shape[1]))
        self._scale = 1 / np.where(norms > 0, norms, 1.0)
        self._B = B = rescaled(B, np.ones(B.shape[0]), self._scale)
        is_long = np.diff(B.indptr) > _LONG_ROW
        is_long &= is_long.sum() < B.shape[1] / 4
        short, long = B[~is_long], B[is_long]
        normal = short.T @ short + 1e-14 * sp.eye_array(B.shape[1])
        system = sp.block_array([[normal, long.T], [long, -sp.eye_array(long.shape[0])]], format="csc")
        try:
            self._factor = splu(system, diag_pivot_thresh=0.0, options={"SymmetricMode": True})
        except RuntimeError as error:
            raise np.linalg.LinAlgError(error) from error

    def solve(self, v: Array, r: Array) -> tuple[Array, Array]:
        """x, and u = v - B x with B'u = r. Each argument has a column for each case."""
        B, scale = self._B, self._scale[:, None]
        x, padding = np.zeros(r.shape), np.zeros((self._factor.shape[0] - len(r), r.shape[1]))
        for _ in range(3):
            step = self._factor.solve(np.vstack([B.T @ v - r * scale, padding]))[: len(r)]
            x, v = x + step, v - B @ step
        return x * scale, v


class LeastNorm:
    """Factors B = [full, sparse]. Full columns that the others span, as far as the factor can tell, are `dependent`.

    `inverse` has a column for each of the rest, and makes them orthonormal once the sparse ones are projected out.
    The factor is Cholesky's, unless that leaves columns dependent and `may_use_qr`. A column's `noise` is the norm
    of the rounding in its cells: what is left of it below that is no direction of its own. Cells that have
    overflowed may raise `LinAlgError`.
    """

    def __init__(self, full: Array, sparse: Matrix | None, may_use_qr: bool, noise: Array | float = 0.0) -> None:
        norms = np.sqrt(np.einsum("ij,ij->j", full, full))
        self.norms = norms = np.where(norms > 0, norms, 1.0)
        self._sparse = None if sparse is None or not sparse.shape[1] else _Elimination(sparse)
        self._coupling = np.zeros((0, full.shape[1]))
        if sparse is not None and self._sparse is not None:
            self._coupling, full = self._sparse.solve(full, np.zeros((sparse.shape[1], full.shape[1])))
        self._full = full
        self._Q: Array | None = None
        if full.size and not (may_use_qr and len(full) < full.shape[1]):
            triangle, order, rank, _ = lapack.dpstrf(full.T @ full / (norms[:, None] * norms), tol=_CHOLESKY_FLOOR**2)
            self._keep(triangle, order - 1, _clear_rank(triangle.diagonal()[:rank], _CHOLESKY_FLOOR))
        else:
            self._keep(np.zeros((0, 0)), np.arange(full.shape[1]), 0)
        if may_use_qr and len(self.dependent) and full.size:
            self._factor_by_qr(np.maximum(noise / norms, _QR_FLOOR))

    def _factor_by_qr(self, floors: Array) -> None:
        """With the rows sorted by size and the columns pivoted, QR is accurate row by row (Cox and Higham)."""
        scaled = self._full / self.norms
        rows = np.argsort(-np.abs(scaled).max(axis=1))
        Q, triangle, order = qr(scaled[rows] / floors, mode="economic", pivoting=True, check_finite=False)
        rank = _clear_rank(triangle.diagonal(), 1.0)
        self._keep(triangle * floors[order], order, rank)
        self._Q = np.empty((len(rows), rank))
        self._Q[rows] = Q[:, :rank]

    def _keep(self, triangle: Array, order: Array, rank: int) -> None:
        self._basis, self.dependent, self.inverse = order[:rank], order[rank:], np.zeros((len(order), rank))
        if rank:
            self.inverse[self._basis] = lapack.dtrtrs(triangle[:rank, :rank], np.eye(rank))[0]
        self.inverse /= self.norms[:, None]

    @property
    def is_by_qr(self) -> bool:
        return self._Q is not None

    @property
    def is_trustworthy(self) -> bool:
        """Whether the factor's own rounding is small beside the least singular value. Pivots only estimate that."""
        floor = _QR_FLOOR if self.is_by_qr else _CHOLESKY_FLOOR / 10
        return bool(np.linalg.norm(self.inverse * self.norms[:, None]) * floor < 3)

    def _coordinates(self, v: Array) -> Array:
        return self.inverse.T @ (self._full.T @ v) if self._Q is None else self._Q.T @ v

    def solve(self, v: Array, on_full: Array, on_sparse: Array) -> tuple[Array, Array, Array]:
        """x over the full columns, x over the sparse ones, and u = v - B x, such that B'u is as given."""
        x_sparse = np.zeros(len(on_sparse))
        if self._sparse is not None:
            x_sparse, v = (part[:, 0] for part in self._sparse.solve(v[:, None], on_sparse[:, None]))
        t = self._coordinates(v) - (on_full - on_sparse @ self._coupling) @ self.inverse
        x = self.inverse @ t
        return x, x_sparse - self._coupling @ x, v - (self._full @ x if self._Q is None else self._Q @ t)

    def null_vectors(self) -> Matrix:
        """For each dependent column, the combination of full columns that comes nearest to cancelling it."""
        count, basis = len(self.dependent), self._basis
        factors = np.zeros((len(basis), count))
        for _ in range(3):
            left = self._full[:, self.dependent] + self._full[:, basis] @ factors
            factors -= self.inverse[basis] @ self._coordinates(left)
        vectors = sp.vstack([sp.csr_array(factors), sp.eye_array(count)], format="csr")
        return vectors[np.argsort(np.append(basis, self.dependent))]


def _clear_rank(diagonal: Array, floor: float) -> int:
    return int(np.count_nonzero(np.logical_and.accumulate(np.abs(diagonal) > floor)))
