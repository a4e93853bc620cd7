"""The candidate splits of a tree, and scikit-learn's greedy tree in their terms."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...common.types import Array
from .examples import Examples

# None for a leaf, or (column, value, left, right): the rows at or below the value go left.
Plan: TypeAlias = tuple[int, float, "Plan", "Plan"] | None

_MOST_SPLITS = 100_000
_MOST_SUMS = 400_000_000  # of one class's weight in one leaf; the search takes some seconds over this many
_MOST_VISITS = 2_000_000_000  # of a row, for a pair of columns
_MOST_VISITS_A_ROOT = 500_000_000  # the time limit is only checked between roots


def greedy_plan(X: Array, labels: Array, weights: Array, examples: Examples, depth: int) -> Plan:
    """The information-gain tree."""
    fitted = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
    tree: Any = fitted.fit(_as_single(X), labels, sample_weight=weights).tree_

    def plan(node: int) -> Plan:
        if tree.children_left[node] < 0:
            return None
        values = examples.rows[:, tree.feature[node]]
        last = values[_as_single(values).astype(float) <= tree.threshold[node]].max()
        return int(tree.feature[node]), float(last), plan(tree.children_left[node]), plan(tree.children_right[node])

    return plan(0)


def _as_single(values: Array) -> Array:
    """scikit-learn's trees compare in single precision."""
    largest = np.finfo(np.float32).max
    return np.clip(values, -largest, largest).astype(np.float32)


def most_splits(examples: Examples, depth: int) -> int:
    """How many candidates a search of this depth can afford. There is room for one a column, or it is refused."""
    (n_rows, n_columns), n_classes = examples.rows.shape, examples.masses.shape[1]
    sums = _MOST_SUMS * (10 if depth == 3 else 1)  # at depth 3, bisection rules most roots out
    most = min(int((sums / max(n_classes, 2)) ** (1 / depth)), _MOST_SPLITS)
    if n_columns > most:
        raise ValueError(
            f"X has {n_columns:,} columns, and an optimal tree of depth {depth} for {n_classes} classes takes at most "
            f"{most:,}. Lower max_depth, or select columns first."
        )
    if depth < 3:
        return most
    if (visits := n_rows * n_columns**2) > _MOST_VISITS_A_ROOT:
        raise ValueError(
            f"At depth 3, distinct rows times columns squared may be at most {_MOST_VISITS_A_ROOT:,}, and X has "
            f"{n_rows:,} rows and {n_columns:,} columns. Lower max_depth, or use fewer columns or a sample of the rows."
        )
    return min(most, max(_MOST_VISITS // visits, n_columns))


def candidates(examples: Examples, greedy: Plan, most: int) -> tuple[list[Array], int]:
    """For each column, the values after which it may be split; and how many such values the data have in all."""
    columns = [np.unique(column, return_counts=True) for column in examples.rows.T]
    sizes = np.array([len(values) - 1 for values, _ in columns])
    # Columns with few values keep them all, and the others share what is left.
    ordered = np.sort(sizes)
    share = int(((most - np.cumsum(ordered) + ordered) // np.arange(len(sizes), 0, -1)).max())
    cuts = []
    for values, counts in columns:
        if len(values) - 1 > share:
            quantiles = np.searchsorted(np.cumsum(counts), np.linspace(0, counts.sum(), share + 2)[1:-1])
            cuts.append(values[np.unique(np.minimum(quantiles, len(values) - 2))])
        else:
            cuts.append(values[:-1])
    pending = [greedy]
    while pending:
        if (node := pending.pop()) is not None:
            cuts[node[0]] = np.union1d(cuts[node[0]], [node[1]])
            pending += node[2:]
    return cuts, int(sizes.sum())
