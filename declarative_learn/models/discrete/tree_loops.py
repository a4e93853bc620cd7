"""The compiled parts of the search for a tree.

An entry is a distinct row with one label. `entries` lists a node's entries in the order of each column, and a split
sends a column's first `count` of them left. A span is a run of one column's splits between two whose costs are
known: (column, low count, high count, the low one's left and right costs, the high one's left and right costs).
"""

from __future__ import annotations

import numpy as np

from ...common.jit import compiled
from ...common.types import Array

Span = tuple[float, float, float, float, float, float, float]
_compiled = compiled(error_model="numpy")


@_compiled
def running_masses(entries: Array, values: Array, masses: Array) -> tuple[Array, Array]:
    """By column and count: the mass that goes left, and whether a split can fall there."""
    d, m = entries.shape
    passed, can_split = np.zeros((d, m + 1)), np.zeros((d, m + 1), np.bool_)
    for j in range(d):
        total = 0.0
        for k in range(m):
            total += masses[entries[j, k]]
            passed[j, k + 1] = total
            can_split[j, k + 1] = k + 1 < m and values[j, entries[j, k]] < values[j, entries[j, k + 1]]
    return passed, can_split


@_compiled
def sides(entries: Array, column: int, count: int, goes_right: Array) -> tuple[Array, Array]:
    """The entries of a split's two children. `goes_right` is room for a mark on each entry."""
    d, m = entries.shape
    for k in range(m):
        goes_right[entries[column, k]] = k >= count
    left, right = np.empty((d, count), entries.dtype), np.empty((d, m - count), entries.dtype)
    both = np.empty(m, entries.dtype)
    for j in range(d):
        on_left, on_right = 0, count
        for entry in entries[j]:
            side = int(goes_right[entry])
            both[on_right if side else on_left] = entry
            on_left, on_right = on_left + 1 - side, on_right + side
        left[j], right[j] = both[:count], both[count:]
    return left, right


@_compiled
def _most_correct(below: Array, totals: Array, first: int, end: int) -> float:
    """Under a stump whose leaves predict two different classes."""
    top, highest, second = first, -np.inf, -np.inf
    for c in range(first, end):
        above = totals[c] - below[c]
        second = max(second, min(above, highest))
        if above > highest:
            top, highest = c, above
    most = -np.inf
    for c in range(first, end):
        most = max(most, below[c] + (second if c == top else highest))
    return most


@_compiled
def stumps(
    node: tuple[Array, Array, Array],
    rows: tuple[Array, Array, Array, int, float],
    column: int,
    count: int,
    found: Array,
) -> tuple[float, float]:
    """The cost of the best leaf or stump on each side of a split, in one sweep. `found` gets each one's split."""
    (entries, passed, can_split), (labels, masses, slots, n_classes, price) = node, rows
    (d, m), totals, below = entries.shape, np.zeros(2 * n_classes), np.zeros(2 * n_classes)
    for k in range(m):
        entry = entries[column, k]
        slots[entry] = labels[entry] + n_classes * (k >= count)
        totals[slots[entry]] += masses[entry]
    whole = np.array([totals[:n_classes].sum(), totals[n_classes:].sum()])
    correct = np.array([totals[:n_classes].max(), totals[n_classes:].max()])
    found[:] = -1
    for j in range(d):
        below[:], due = 0.0, -1.0
        for k in range(m - 1):
            entry = entries[j, k]
            below[slots[entry]] += masses[entry]
            if passed[j, k + 1] > due and can_split[j, k + 1]:
                behind = np.inf  # no stump can catch up with the best before this much more mass has passed
                for side in range(2):
                    if correct[side] < whole[side] - 1.5 * price:
                        here = _most_correct(below, totals, side * n_classes, (side + 1) * n_classes) - price
                        if here > correct[side] + price / 2:
                            correct[side], found[side, 0], found[side, 1] = here, j, k + 1
                        behind = min(behind, correct[side] - here)
                due = passed[j, k + 1] + behind
    return whole[0] - correct[0], whole[1] - correct[1]


@_compiled
def next_split(passed: Array, can_split: Array, span: Span, goal: float) -> tuple[int, float, float]:
    """The middle one of a span's splits whose sides may cost under `goal`, with a bound on each side; or a count of 0.

    A side's cost never falls as it gains entries, and never rises by more than their mass.
    """
    column, low, high = int(span[0]), int(span[1]), int(span[2])
    _, _, _, low_left, low_right, high_left, high_right = span
    masses = passed[column]
    if max(low_left + high_right, high_left + low_right - (masses[high] - masses[low])) >= goal:
        return 0, 0.0, 0.0
    first = max(low + 1, np.searchsorted(masses, masses[low] + low_left + low_right - goal, side="right"))
    end = min(high, np.searchsorted(masses, masses[high] - (high_left + high_right - goal)))
    for step in range(end - first):
        count = (first + end) // 2 + (step // 2 if step % 2 == 0 else -(step + 1) // 2)
        if can_split[column, count]:
            left = max(low_left, high_left - (masses[high] - masses[count]))
            return count, left, max(high_right, low_right - (masses[count] - masses[low]))
    return 0, 0.0, 0.0


@_compiled
def halves(span: Span, count: int, left: float, right: float) -> tuple[Span, Span]:
    column, low, high, low_left, low_right, high_left, high_right = span
    return (
        (column, low, float(count), low_left, low_right, left, right),
        (column, float(count), high, left, right, high_left, high_right),
    )


@_compiled
def over_stumps(
    node: tuple[Array, Array, Array],
    rows: tuple[Array, Array, Array, int, float],
    given: Array,
    cost: float,
    most_sweeps: int,
    best: Array,
) -> tuple[Array, float]:
    """Depth 2. Gives the spans that are left, and the least cost. If that is new, `best` gets its three splits."""
    spans = [(s[0], s[1], s[2], s[3], s[4], s[5], s[6]) for s in given]
    price, found, done = rows[4], np.empty((2, 2), np.int64), 0
    while done < len(spans) and most_sweeps:
        span, done = spans[done], done + 1
        count = next_split(node[1], node[2], span, cost - 1.5 * price)[0]
        if count:
            left, right = stumps(node, rows, int(span[0]), count, found)
            if left + right < cost - 1.5 * price:
                cost, best[0, 0], best[0, 1] = left + right + price, int(span[0]), count
                best[1:] = found
            lower, upper = halves(span, count, left, right)
            spans.append(lower)
            spans.append(upper)
            most_sweeps -= 1
    rest = np.empty((len(spans) - done, 7))
    for k in range(len(rest)):
        for field in range(7):
            rest[k, field] = spans[done + k][field]
    return rest, cost
