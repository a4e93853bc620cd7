"""Row-by-row loops, which cannot be vectorised.

They index whole arrays, since taking a slice costs as much as a short row.
"""

from __future__ import annotations

import numpy as np

from ...common.jit import compiled, inlined
from ...common.types import Array
from ..ordered_sum import plus_product
from ..rows import Rows

_compiled = compiled(fastmath={"reassoc", "contract"})


@inlined
def _dot(values: Array, columns: Array, first: int, last: int, w: Array) -> float:
    total = 0.0
    if len(columns):
        for k in range(first, last):
            total = plus_product(total, values[k], w[columns[k]])
    else:
        for k in range(last - first):
            total += values[first + k] * w[k]
    return total


@inlined
def _add(values: Array, columns: Array, first: int, last: int, factor: float, w: Array) -> None:
    if len(columns):
        for k in range(first, last):
            w[columns[k]] += factor * values[k]
    else:
        for k in range(last - first):
            w[k] += factor * values[first + k]


@_compiled
def perceptron_passes(
    rows: Rows, order: Array, signs: Array, steps: Array, constant: float, w: Array, added: Array, passes: int
) -> tuple[int, int, bool, Array]:
    """Update w (its last entry is the bias), and what it has `added` of each row.

    Returns passes made, updates, whether it is done, and the margins of the w that it was given: each row is
    in cache then anyway. The products are written out here, as calls would double the time.
    """
    (values, columns, starts), updates = rows, 0
    given, margins = w.copy(), np.empty(len(order))
    for made in range(1, passes + 1):
        before = updates
        for t in range(len(order)):
            first, last, score, old = starts[np.uintp(order[t])], starts[np.uintp(order[t] + 1)], 0.0, 0.0
            if len(columns):
                for k in range(first, last):
                    score = plus_product(score, values[k], w[columns[k]])
                    old = plus_product(old, values[k], given[columns[k]])
            else:
                for k in range(last - first):
                    score += values[first + k] * w[k]
                    old += values[first + k] * given[k]
            margins[t] = signs[t] * (old + given[-1])
            if signs[t] * (score + w[-1]) > 0:
                continue
            step = signs[t] * steps[t]
            if len(columns):
                for k in range(first, last):
                    w[columns[k]] += step * values[k]
            else:
                for k in range(last - first):
                    w[k] += step * values[first + k]
            w[-1] += step * constant
            added[order[t]] += steps[t]
            updates += 1
        if updates == before:
            return made, updates, True, margins
    return passes, updates, False, margins


@_compiled
def sgd_pass(
    rows: Rows,
    order: Array,
    signs: Array,
    constants: Array,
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
    (values, columns, starts), d, cells = rows, len(scale), slopes.shape[1] - 1
    w, summed = np.empty(d), np.empty(d)
    average[:] = 0.0
    for first in range(0, len(order), batch):
        offset, total = theta[d], 0.0
        for j in range(d):
            w[j], summed[j] = theta[j] / scale[j], 0.0
            offset -= center[j] * w[j]
        chosen = order[first : first + batch]
        for i in chosen:
            margin = signs[i] * (_dot(values, columns, starts[i], starts[i + 1], w) + offset + constants[i])
            place = (margin + reach) / (2 * reach) * cells
            cell = int(min(place, cells - 1)) if place > 0 else 0
            part, slope = min(max(place - cell, 0.0), 1.0), 0.0
            for t in range(len(slopes)):
                slope += weights[t, i] * ((1 - part) * slopes[t, cell] + part * slopes[t, cell + 1])
            if slope != 0:
                _add(values, columns, starts[i], starts[i + 1], slope * signs[i], summed)
                total += slope * signs[i]
        for j in range(d + 1):
            gradient = total if j == d else (summed[j] - total * center[j]) / scale[j]
            # The penalty's step is implicit, so it is stable however strong the penalty is.
            theta[j] -= step * (gradient + len(chosen) * linear[j])
            theta[j] /= 1 + step * len(chosen) * penalty[j]
            average[j] += theta[j] * len(chosen) / len(order)
