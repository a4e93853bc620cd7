"""The candidate splits of a tree, and scikit-learn's greedy tree in their terms."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...common.types import Array
from .examples import Examples

# None for a leaf, or (column, value, left, right): the rows at or below the value go left.
Plan: TypeAlias = tuple[int, float, "Plan", "Plan"] | None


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


def candidates(examples: Examples) -> list[Array]:
    """For each column, the values after which it may be split."""
    return [np.unique(column)[:-1] for column in examples.rows.T]
