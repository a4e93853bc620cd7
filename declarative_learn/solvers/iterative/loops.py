"""Row-by-row loops, which cannot be vectorised. Importing this imports numba, so do it on first use.

`rows` is (values, columns, starts), as in a CSR matrix. A dense matrix has no `columns`.
"""

from __future__ import annotations

import numba
import numpy as np
import scipy.sparse as sp

from ...core.types import Array, Matrix

Rows = tuple[Array, Array, Array]
_compiled = numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})


def as_rows(X: Matrix) -> Rows:
    if sp.issparse(X):
        values, columns, starts = X.data, X.indices.astype(np.uint32), X.indptr.astype(np.int64)
    else:
        values, columns, starts = X.ravel(), np.zeros(0, np.uint32), np.arange(len(X) + 1) * X.shape[1]
    # Always read-only, or numba would compile each loop once for each case.
    values = values.view()
    values.flags.writeable = False
    return values, columns, starts


@_compiled
def _dot(rows: Rows, i: int, w: Array) -> float:
    values, columns, starts = rows
    row, total = values[starts[i] : starts[i + 1]], 0.0
    if len(columns):
        where = columns[starts[i] : starts[i + 1]]
        for k in range(len(row)):
            total += row[k] * w[where[k]]
    else:
        for k in range(len(row)):
            total += row[k] * w[k]
    return total


@_compiled
def _add(rows: Rows, i: int, factor: float, w: Array) -> None:
    values, columns, starts = rows
    row = values[starts[i] : starts[i + 1]]
    if len(columns):
        where = columns[starts[i] : starts[i + 1]]
        for k in range(len(row)):
            w[where[k]] += factor * row[k]
    else:
        for k in range(len(row)):
            w[k] += factor * row[k]


@_compiled
def perceptron_passes(
    rows: Rows, order: Array, signs: Array, steps: Array, constant: float, w: Array, added: Array, passes: int
) -> tuple[int, int, bool]:
    """Update w (its last entry is the bias), and what it has `added` of each row.

    Returns passes made, updates, and whether it is done.
    """
    updates = 0
    for made in range(1, passes + 1):
        before = updates
        for k in range(len(order)):
            if signs[k] * (_dot(rows, order[k], w) + w[-1]) <= 0:
                _add(rows, order[k], signs[k] * steps[k], w)
                w[-1] += signs[k] * steps[k] * constant
                added[order[k]] += steps[k]
                updates += 1
        if updates == before:
            return made, updates, True
    return passes, updates, False


@_compiled
def sgd_pass(
    rows: Rows,
    order: Array,
    signs: Array,
    weights: Array,
    slopes: Array,
    reach: float,
    center: Array,
    scale: Array,
    penalty: Array,
    linear: Array,
    batch: int,
    step: float,
    theta: Array,
    average: Array,
) -> None:
    """One pass on standardised variables theta, whose last entry is the offset; `average` gets their mean.

    `slopes[t]` tabulates loss t's derivative from -reach to reach, so that any loss runs compiled.
    Rows go `batch` at a time, which spreads the cost of touching every weight over sparse rows.
    """
    d, cells = len(scale), slopes.shape[1] - 1
    w, pull = np.empty(d), np.empty(d)
    average[:] = 0.0
    for first in range(0, len(order), batch):
        offset, total = theta[d], 0.0
        for j in range(d):
            w[j], pull[j] = theta[j] / scale[j], 0.0
            offset -= center[j] * w[j]
        chosen = order[first : first + batch]
        for i in chosen:
            place = (signs[i] * (_dot(rows, i, w) + offset) + reach) / (2 * reach) * cells
            cell = int(min(place, cells - 1)) if place > 0 else 0
            part, slope = min(max(place - cell, 0.0), 1.0), 0.0
            for t in range(len(slopes)):
                slope += weights[t, i] * ((1 - part) * slopes[t, cell] + part * slopes[t, cell + 1])
            if slope != 0:
                _add(rows, i, slope * signs[i], pull)
                total += slope * signs[i]
        for j in range(d + 1):
            gradient = total if j == d else (pull[j] - total * center[j]) / scale[j]
            # The penalty's step is implicit, so it is stable however strong the penalty is.
            theta[j] -= step * (gradient + len(chosen) * linear[j])
            theta[j] /= 1 + step * len(chosen) * penalty[j]
            average[j] += theta[j] * len(chosen) / len(order)
