"""An LP, its dual and their certificates as one system of inequalities, which always has a solution.

This is the homogeneous self-dual embedding. With z = (x, y, τ) and a skew-symmetric M, the entries of Mz are
cτ - A'y, Ax - bτ and κ = b·y - c·x. Each is >= 0, or = 0 where its entry of z is free, and τ + κ >= 1.
If τ > 0, then x/τ is optimal and y/τ proves it. Otherwise b·y > 0 proves infeasibility, or x is a descent ray.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from ...common.types import Array, Matrix
from ...numerics.conic import rescaled
from .problem import LinearProgram


class Embedding:
    """`rows @ z >= limits`, in scaled units. `mix` holds the weights of τ and κ in the sum that must reach 1."""

    def __init__(self, lp: LinearProgram, close_up: bool = False, mix: tuple[float, float] = (1.0, 1.0)) -> None:
        self.lp, (m, n) = lp, lp.A.shape
        row_scales, column_scales = lp.close_scales if close_up else lp.scales
        scaled = rescaled(lp.bordered, row_scales, column_scales)
        A, minus_b, minus_c = scaled[:m, :n], scaled[:m, n:], scaled[m:, :n]
        self._skew = M = sp.block_array(
            [[None, -A.T, -minus_c.T], [A, None, minus_b], [minus_c, -minus_b.T, None]], format="csr"
        )
        self._units = np.append(column_scales[:n] / column_scales[n], row_scales[:m] / row_scales[m])
        self._signed = np.concatenate([lp.is_signed, ~lp.is_equality, [True]])
        identity = sp.eye_array(m + n + 1, format="csr")
        total = mix[0] * identity[-1:] + mix[1] * M[-1:]
        self.rows = sp.vstack([identity[self._signed], M, -M[~self._signed], total], format="csr")
        self.limits = np.append(np.zeros(self.rows.shape[0] - 1), 1.0)

    def slacks(self, z: Array) -> Array:
        return self.rows @ z - self.limits

    def shortfall(self, z: Array) -> float:
        return max(-float(self.slacks(z).min()), 0.0)

    def suggests_optimum(self, z: Array) -> bool:
        return bool(z[-1] > (self._skew @ z)[-1])

    def unpack(self, z: Array) -> tuple[Array, Array, float]:
        """x, y and τ, in the LP's own units."""
        x, y = np.split(np.where(self._signed, np.maximum(z, 0.0), z)[:-1] * self._units, [len(self.lp.c)])
        return x, y, float(z[-1])

    def roundings(self, z: Array) -> Iterator[Array]:
        """z moved onto the rows that it all but meets, for a few readings of "all but". The check picks among them."""
        blur, partners = max(self.shortfall(z), 1e-15 * np.abs(z).max()), self._skew @ z
        # At a solution, one of each entry and its partner in Mz is 0.
        readings = [(z > partners, z > partners)]
        readings += [(z > near, partners < near) for near in (10 * blur, 1e3 * blur)]
        for is_positive, is_tight in readings:
            kept, tight = is_positive | ~self._signed, is_tight | ~self._signed
            # τ stays put, and κ follows from the rest. Their dense column and row would fill in the factors.
            rounded, block, moves = np.where(kept, z, 0.0), self._skew[:-1][tight[:-1]], np.flatnonzero(kept[:-1])
            rounded[moves] = _nearest(block[:, moves], -rounded[-1] * block[:, -1:].toarray()[:, 0], z[moves])
            yield from (np.where(np.abs(rounded) > dust * np.abs(z).max(), rounded, 0.0) for dust in (1e-12, 1e-15))
        yield from (np.where(np.abs(z) > near, z, 0.0) for near in (10 * blur, 0.0))


def _nearest(A: Matrix, b: Array, z: Array) -> Array:
    """The nearest point with Az = b. The rows may be dependent, so the system is regularised, and then refined."""
    m, n = A.shape
    if not A.nnz:
        return z
    system = sp.block_array([[1e-9 * sp.eye_array(n), A.T], [A, -1e-9 * sp.eye_array(m)]], format="csc")
    solve = splu(system, permc_spec="MMD_AT_PLUS_A").solve
    for _ in range(4):
        z = z - solve(np.append(np.zeros(n), A @ z - b))[:n]
    return z
