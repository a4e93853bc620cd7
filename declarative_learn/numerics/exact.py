"""Products of a matrix and a vector that lose nothing to cancellation, at some thirty times the usual cost.

Each product is split into its rounded value and its error (Dekker). The leading bits of a row's terms are then cut
at a common place, so that they sum exactly (Rump, Ogita and Oishi).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix

ROUNDOFF = 2.0**-53
_CELLS = 1 << 15


def exact_product(A: Matrix, v: Array, *constants: Array | float) -> Array:
    """A @ v plus the constants, to within a rounding or two of the result."""
    added = np.array([np.broadcast_to(each, A.shape[0]) for each in constants], float).reshape(
        len(constants), A.shape[0]
    )
    if sp.issparse(A):
        return _over_sparse_rows(sp.csr_array(A), v, added)
    step, parts = _CELLS // max(len(v), 1) + 1, [np.zeros(0)]
    if not isinstance(A, np.ndarray):  # a table that is never formed whole gives its rows a few at a time
        step = 32 * _CELLS * A.shape[0] // max(A.size, 1) + 1
        spans = (slice(start, start + step) for start in range(0, A.shape[0], step))
        return np.concatenate([*parts, *(exact_product(A[span], v, *added[:, span]) for span in spans)])
    for start in range(0, len(A), step):
        rounded, errors = _split_products(A[start : start + step].astype(np.float64), v)
        terms = np.hstack([rounded, added[:, start : start + step].T])
        largest = np.abs(terms).max(axis=1, initial=0.0, keepdims=True)
        parts.append(_summed(terms, largest * (terms.shape[1] + 2), terms.shape[1], _by_row, errors.sum(axis=1)))
    return np.concatenate(parts)


def two_sum(first: Array, second: Array) -> tuple[Array, Array]:
    """The rounded sum, and what its rounding lost (Knuth)."""
    total = first + second
    part = total - first
    return total, (first - (total - part)) + (second - part)


def _by_row(terms: Array) -> Array:
    return terms.sum(axis=1)


def _over_sparse_rows(A: Matrix, v: Array, added: Array) -> Array:
    n, lengths = A.shape[0], np.diff(A.indptr)
    rounded, errors = _split_products(A.data.astype(np.float64), v[A.indices])
    rows = np.append(np.repeat(np.arange(n), lengths), np.tile(np.arange(n), len(added)))
    terms = np.append(rounded, added)

    def by_row(values: Array) -> Array:
        return np.bincount(rows[: len(values)], values, n)

    return _summed(terms, 2 * by_row(np.abs(terms))[rows], lengths.max(initial=0) + len(added), by_row, by_row(errors))


def _halves(values: Array) -> tuple[Array, Array]:
    stretched = values * (2.0**27 + 1)
    upper = stretched - (stretched - values)
    return upper, values - upper


def _split_products(first: Array, second: Array) -> tuple[Array, Array]:
    rounded, (a, b), (c, d) = first * second, _halves(first), _halves(second)
    return rounded, ((a * c - rounded) + a * d + b * c) + b * d


def _summed(terms: Array, ceiling: Any, count: int, by_row: Callable[[Array], Array], errors: Array) -> Array:
    """No partial sum of a row's terms passes its `ceiling`."""
    cut, sums = np.ldexp(1.0, np.frexp(ceiling)[1]), []
    for _ in range(2):
        leading = (cut + terms) - cut
        terms, cut = terms - leading, cut * ROUNDOFF * 2.0 ** np.ceil(np.log2(count + 2))
        sums.append(by_row(leading))
    return (sums[0] + sums[1]) + (by_row(terms) + errors)
