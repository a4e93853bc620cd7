"""Units for an LP: a power of two for each row and each column of its bordered matrix [[A, -b], [-c, 0]]."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from ...common.types import Array, Matrix
from ...numerics.conic import rescaled, row_max

Scales = tuple[Array, Array]


def balanced(bordered: Matrix) -> Scales:
    """Bring all the entries near 1, with the largest in each row and column at about 1."""
    rows, columns = _fitted(bordered, np.ones(bordered.shape[0]), np.ones(bordered.shape[1]))
    for _ in range(8):
        scaled = rescaled(bordered, rows, columns)
        for factors, largest in ((rows, row_max(scaled)), (columns, row_max(sp.csr_array(scaled.T)))):
            factors /= np.sqrt(np.where(largest > 0, largest, 1.0))
    return _power_of_two(rows), _power_of_two(columns)


def close_up(bordered: Matrix, start: Scales) -> Scales:
    """Bring the smallest limit and the smallest cost to 1, so that a huge one cannot hide the rest."""
    A, limits, costs = bordered[:-1, :-1], bordered[:-1, -1:].toarray()[:, 0], bordered[-1:, :-1].toarray()[0]
    rows, columns = _fitted(A, start[0][:-1], start[1][:-1])
    limits, costs = np.abs(limits * rows), np.abs(costs * columns)
    least_limit, least_cost = (values[values > 0].min() if values.any() else 1.0 for values in (limits, costs))
    rows, columns = rows / np.maximum(limits / least_limit, 1.0), columns / np.maximum(costs / least_cost / 1e3, 1.0)
    return _power_of_two(np.append(rows, 1 / least_cost)), _power_of_two(np.append(columns, 1 / least_limit))


def _fitted(matrix: Matrix, rows: Array, columns: Array) -> Scales:
    """Least squares on the entries' logarithms, which undoes any choice of units."""
    entries, (m, n) = rescaled(matrix, rows, columns).tocoo(), matrix.shape
    ends = (np.tile(np.arange(entries.nnz), 2), np.append(entries.row, m + entries.col))
    incidence = sp.csr_array((np.ones(2 * entries.nnz), ends), shape=(entries.nnz, m + n))
    factors = np.exp2(lsqr(incidence, -np.log2(np.abs(entries.data)), iter_lim=500)[0])
    return rows * factors[:m], columns * factors[m:]


def _power_of_two(factors: Array) -> Array:
    return np.exp2(np.round(np.log2(factors)))
