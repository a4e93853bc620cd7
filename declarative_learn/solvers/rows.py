"""A matrix as compiled loops read it: (values, columns, starts), as in CSR. A dense matrix has no `columns`."""

from __future__ import annotations

import numpy as np

from ..common.types import Array, Matrix

Rows = tuple[Array, Array, Array]


def as_rows(X: Matrix) -> Rows:
    if not isinstance(X, np.ndarray):
        X = X.tocsr()
        # Unsigned, or each look-up would test for a negative index.
        columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
        values, starts = np.ascontiguousarray(X.data), X.indptr
    else:
        values, columns, starts = X.ravel(), np.zeros(0, np.uint32), np.arange(len(X) + 1) * X.shape[1]
    return read_only(values, columns, starts.astype(np.uint64))


def read_only(values: Array, columns: Array, starts: Array) -> Rows:
    """Or numba would compile once for each case."""
    values, columns = values.view(), columns.view()
    values.flags.writeable = columns.flags.writeable = False
    return values, columns, starts
