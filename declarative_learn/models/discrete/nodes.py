"""A fitted tree: growing it from a plan, sending rows down it, and reading it out as rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix
from .splits import Plan

# A leaf is an array of each class's weight. A split is a tuple: (column, threshold, left, right).
Node: TypeAlias = Any


def grown(plan: Plan, rows: Array, masses: Array) -> Node:
    """The plan's tree, without the splits that change no prediction."""
    if plan is None:
        return masses.sum(axis=0)
    column, value = plan[:2]
    goes_left = rows[:, column] <= value
    if goes_left.all() or not goes_left.any():
        return grown(plan[2] if goes_left.all() else plan[3], rows, masses)
    left = grown(plan[2], rows[goes_left], masses[goes_left])
    right = grown(plan[3], rows[~goes_left], masses[~goes_left])
    if not isinstance(left, tuple) and not isinstance(right, tuple) and left.argmax() == right.argmax():
        return left + right
    return column, _between(float(rows[goes_left, column].max()), float(rows[~goes_left, column].min())), left, right


def _between(low: float, high: float) -> float:
    """A short number near the middle, so that the printed threshold is the true one."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((each for each in rounded if abs(each - middle) <= high / 8 - low / 8 and low <= each < high), low)


def leaf_masses(tree: Node, X: Matrix, n_classes: int) -> Array:
    """For each row, the weight of each class in its leaf."""
    masses, pending = np.empty((X.shape[0], n_classes)), [(tree, np.arange(X.shape[0]))]
    while pending:
        node, rows = pending.pop()
        if isinstance(node, tuple):
            column, threshold, left, right = node
            values = X[:, [column]].toarray()[rows, 0] if sp.issparse(X) else X[rows, column]
            goes_left = values.astype(float) <= threshold
            pending += [(left, rows[goes_left]), (right, rows[~goes_left])]
        else:
            masses[rows] = node
    return masses


def rule_lines(node: Node, names: Sequence[str], classes: Array, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(node, tuple):
        column, threshold, left, right = node
        for sign, child in (("<=", left), (">", right)):
            test = f"{names[column]} {sign} {repr(threshold).removesuffix('.0')}"
            yield from rule_lines(child, names, classes, (*path, test))
    else:
        condition = f"if {' and '.join(path)} then" if path else "always"
        yield f"{condition} {classes[node.argmax()]}  ({node.max():.10g} of {node.sum():.10g})"
