"""The Gram matrix of sparse rows."""

from __future__ import annotations

import numpy as np

from ..common.jit import compiled
from ..common.types import Array


@compiled()
def products_and_sums(values: Array, columns: Array, starts: Array, rows: Array, weights: Array, d: int) -> Array:
    """X.T @ diag(weights) @ X over these rows of a CSR matrix with sorted columns; and in a last row, weights @ X."""
    out = np.zeros((d + 1, d))
    for k, i in enumerate(rows):
        row, where = values[starts[i] : starts[i + 1]], columns[starts[i] : starts[i + 1]]
        for a in range(len(row)):
            weighted, target = weights[k] * row[a], out[where[a]]
            out[d, where[a]] += weighted
            for b in range(a + 1):
                target[np.uintp(where[b])] += weighted * row[b]
    for a in range(d):
        for b in range(a):
            out[b, a] = out[a, b]
    return out
