"""The compiled sweep of dual coordinate ascent.

Most weights are a fixed multiple, `common`, of their entry of Aᵀα. Each of the others is "bent": it has a line of
the `table`, which holds that entry, its inverse curvature, its L1 factor and its two bounds.
"""

from __future__ import annotations

import math

import numpy as np

from ...common.jit import compiled, inlined
from ...common.types import Array
from ..ordered_sum import plus_product
from ..rows import Rows

_compiled = compiled(fastmath={"reassoc", "contract"}, error_model="numpy")


@_compiled
def row_norms(rows: Rows, factors: Array) -> Array:
    """Σ factor · value² along each row."""
    values, columns, starts = rows
    norms = np.zeros(len(starts) - 1)
    for i in range(len(norms)):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total = plus_product(total, values[k] ** 2, factors[columns[k] if len(columns) else k - starts[i]])
        norms[i] = total
    return norms


@_compiled
def bent_cells(rows: Rows, line_of: Array) -> Rows:
    """Those of the bent columns, with each column's line for its number. SciPy takes four times as long."""
    values, columns, starts = rows
    kept, lines, ends = np.empty(len(values) + 1), np.empty(len(values) + 1, np.uint32), np.zeros_like(starts)
    count = np.uint64(0)
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            line = line_of[columns[k] if len(columns) else k - starts[i]]
            kept[count], lines[count] = values[k], line  # to write anyway is quicker than to branch
            count += np.uint64(line >= 0)
        ends[i + 1] = count
    return kept[:count], lines[:count], ends


def intercept_give(norms: Array, total_cap: float) -> float:
    """Its inverse curvature: enough that it moves freely, yet a small part of any row's own norm."""
    return float(0.1 * (np.median(norms[norms > 0]) if norms.any() else 1.0) + 10 / (total_cap or np.inf))


@inlined
def _bend(table: Array, line: int, amount: float) -> float:
    """Add to a bent variable's entry, and give its value."""
    combined = table[line, 0] = table[line, 0] + amount
    free = (combined - min(max(combined, -table[line, 2]), table[line, 2])) * table[line, 1]
    return min(max(free, table[line, 3]), table[line, 4])


@_compiled
def _logistic_optimum(alpha: float, cap: float, margin: float, norm: float) -> float:
    """The root of log(a / (cap - a)) + margin + norm · (a - alpha).

    By symmetry it is sought below cap / 2. There the function is convex in the log-odds, and so Newton's method
    needs no safeguard but that limit.
    """
    mirrored = margin + norm * (cap / 2 - alpha) < 0
    if mirrored:
        alpha, margin = cap - alpha, -margin
    odds = min(math.log(alpha / (cap - alpha)), 0.0) if 0 < alpha < cap else min(-margin, 0.0)
    share = alpha / cap if 0 < alpha < cap / 2 else 1 / (1 + math.exp(-odds))
    for _ in range(50):
        step = (odds + margin + norm * (cap * share - alpha)) / (1 + norm * cap * share * (1 - share))
        odds = min(odds - step, 0.0)
        share = 1 / (1 + math.exp(-odds))
        if abs(step) < 0.05:
            break
    return cap * (1 - share) if mirrored else cap * share


@_compiled
def sweep(
    data: Rows,
    bent_data: Rows,
    general: Rows,
    variables: tuple[Array, Array, Array, Array, float, int],
    terms: tuple[Array, Array, Array, Array, Array, Array, Array, Array],
    alpha: Array,
    gains: Array,
    order: Array,
    idle: float,
) -> tuple[float, float]:
    """Maximise over each multiplier of `order` in turn. Gives a rough duality gap, and the steepest slope met.

    `gains` gets twice each step's gain, or -1 for a multiplier held at its limit by a slope steeper than `idle`.
    The loops index whole arrays, since taking a slice costs as much as a short row.
    """
    values, columns, starts = data
    bent_values, bent_columns, bent_starts = bent_data
    general_values, general_columns, general_starts = general
    v, table, bent, line_of, common, intercept = variables
    rows, signs, levels, floors, caps, softness, is_logistic, norms = terms
    n, gap, steepest = len(starts) - 1, 0.0, 0.0
    for t in order:
        i, total = rows[t], 0.0
        first, last = (starts[i], starts[i + 1]) if i < n else (general_starts[i - n], general_starts[i - n + 1])
        if i >= n:
            for k in range(first, last):
                total = plus_product(total, general_values[k], v[general_columns[k]])
        elif len(columns):
            for k in range(first, last):
                total = plus_product(total, values[k], v[columns[k]])
        else:
            for k in range(last - first):
                total += values[first + k] * v[k]

        old, margin = alpha[t], signs[t] * (total + v[intercept] * (i < n))
        if is_logistic[t]:
            new = _logistic_optimum(old, caps[t], margin - levels[t], norms[t])
            middle = (old + new) / 2
            gains[t] = (new - old) ** 2 * (norms[t] + caps[t] / max(middle * (caps[t] - middle), 1e-300))
            gap += gains[t] / 2
        else:
            slope = levels[t] - margin - softness[t] * old
            if (old <= floors[t] and slope <= 0) or (old >= caps[t] and slope >= 0):
                gains[t] = -1.0 if abs(slope) > idle else 0.0
                continue
            new = min(max(old + slope / (norms[t] + softness[t]), floors[t]), caps[t])
            gains[t], steepest = slope * (new - old), max(steepest, abs(slope))
            gap += gains[t] if softness[t] else abs(slope) * max(abs(old), abs(new))
        if new == old:
            continue
        alpha[t], amount = new, (new - old) * signs[t]

        factor = common * amount
        if i >= n:
            for k in range(first, last):
                j, entry = general_columns[k], general_values[k]
                v[j] = v[j] + factor * entry if line_of[j] < 0 else _bend(table, line_of[j], amount * entry)
            continue
        if factor and len(columns):
            for k in range(first, last):
                v[columns[k]] += factor * values[k]
        elif factor:
            for k in range(last - first):
                v[k] += factor * values[first + k]
        for k in range(bent_starts[i], bent_starts[i + 1]):
            line = np.uint64(bent_columns[k]) if len(bent_columns) else k - bent_starts[i]
            v[bent[line]] = _bend(table, line, amount * bent_values[k])
        v[intercept] = _bend(table, line_of[intercept], amount)
    return gap, steepest


@_compiled
def move_anchor(variables: tuple[Array, Array, Array, Array, float, int], proximal: float, anchor: float) -> float:
    """Put the intercept's anchor where the intercept is, which moves that on. Gives the move."""
    v, table, _, line_of, _, intercept = variables
    move = v[intercept] - anchor
    table[line_of[intercept], 0] += proximal * move
    v[intercept] += move
    return move


@_compiled
def dwell(
    data: Rows,
    bent_data: Rows,
    general: Rows,
    variables: tuple[Array, Array, Array, Array, float, int],
    terms: tuple[Array, Array, Array, Array, Array, Array, Array, Array],
    alpha: Array,
    gains: Array,
    busy: Array,
    draws: Array,
    enough: float,
    proximal: float,
    anchor: float,
) -> tuple[int, float]:
    """Sweep over `busy`, shuffled by each row of `draws`, until that gains less than `enough`.

    Gives the number of visits, and the intercept's anchor.
    """
    visits = 0
    for shuffle in range(len(draws)):
        for k in range(len(busy)):
            other = int(draws[shuffle, k] * (k + 1))
            busy[k], busy[other] = busy[other], busy[k]
        sweep(data, bent_data, general, variables, terms, alpha, gains, busy, np.inf)
        if proximal:
            anchor += move_anchor(variables, proximal, anchor)
        visits, gained = visits + len(busy), 0.0
        for t in busy:
            gained += gains[t]
        if gained < enough:
            break
    return visits, anchor
