"""The search for a tree, exact over every split.

Each column's splits are bisected, coarsely first, and the costs at two splits rule out most of those between. The
bounds are those of ConTree (Briţa, van der Linden and Demirović, 2025), taken for each side apart.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from ...common.process import alone
from ...common.types import Array
from ...solvers.base import Settings
from .examples import Examples
from .splits import Plan

_SPLIT_PRICE = 1e-12  # as a share of all the weight: it only breaks ties, in favour of the smaller tree
_CELLS_PER_CALL = 20_000_000  # Ctrl-C and the deadline are seen between calls


class Subtrees:
    """A cost is the weight of the errors that a tree could avoid, plus a price for each split."""

    def __init__(self, examples: Examples, settings: Settings) -> None:
        with alone:
            from . import tree_loops

        self._loops, self._settings, self.is_complete = tree_loops, settings, True
        masses = examples.masses - examples.masses.min(axis=1, keepdims=True)  # every class would miss the rest
        rows, labels = np.nonzero(masses)
        self._values, self._masses = np.ascontiguousarray(examples.rows[rows].T), masses[rows, labels]
        self._price, self._marks = _SPLIT_PRICE * examples.masses.sum(), np.zeros(len(rows), np.uint8)
        self._rows = labels.astype(np.uint8), self._masses, self._marks, masses.shape[1], self._price

    def search(self, depth: int) -> Plan:
        """The best tree that there was time for."""
        entries = np.argsort(self._values, axis=1).astype(np.uint32)
        node = entries, *self._loops.running_masses(entries, self._values, self._masses)
        return self._best(node, depth, np.inf)[1]

    def resolution(self, depth: int) -> float:
        """The most by which the prices of a tree's splits can hide a better tree."""
        return 2 ** (depth + 1) * self._price

    def _best(self, node: Any, depth: int, cap: float) -> tuple[float, Plan]:
        """The least cost and its tree; or, if that is not under `cap`, a bound that is not either."""
        entries, (d, m) = node[0], node[0].shape
        if depth == 1:
            cost = self._loops.stumps(node, self._rows, 0, m, found := np.empty((2, 2), np.int64))[0]
            return cost, self._split(entries, *found[0])
        shallower, plan = self._best(node, depth - 1, cap)
        spans = np.tile([0.0, 0.0, m, 0.0, shallower, shallower, 0.0], (d, 1))
        spans[:, 0] = np.arange(d)
        if depth == 2:
            return self._over_stumps(node, spans, min(shallower, cap), plan)
        return self._over_subtrees(node, depth, deque(map(tuple, spans.tolist())), min(shallower, cap), plan)

    def _over_stumps(self, node: Any, spans: Array, cost: float, plan: Plan) -> tuple[float, Plan]:
        best, most_sweeps = np.full((3, 2), -1), _CELLS_PER_CALL // (node[0].size + 1) + 1
        while len(spans) and self._has_time():
            spans, cost = self._loops.over_stumps(node, self._rows, spans, cost, most_sweeps, best)
        if best[0, 0] < 0:
            return cost, plan
        return cost, self._split(node[0], *best[0], *(self._split(node[0], *each) for each in best[1:]))

    def _over_subtrees(self, node: Any, depth: int, spans: deque[Any], cost: float, plan: Plan) -> tuple[float, Plan]:
        entries, passed, can_split = node
        while spans and self._has_time():
            span, goal = spans.popleft(), cost - 1.5 * self._price
            count, _, least_right = self._loops.next_split(passed, can_split, span, goal)
            if not count:
                continue
            column, parts = int(span[0]), self._loops.sides(entries, int(span[0]), count, self._marks)
            on_left, on_right = (
                (part, *self._loops.running_masses(part, self._values, self._masses)) for part in parts
            )
            # A cost that is known to lie further above the goal rules out more of this split's neighbours.
            reach = np.diff(passed[column, [int(span[1]), count, int(span[2])]]).max()
            left, left_plan = self._best(on_left, depth - 1, cost + reach - least_right)
            right, right_plan = self._best(on_right, depth - 1, cost + reach - left)
            if left + right < goal:
                cost, plan = left + right + self._price, self._split(entries, column, count, left_plan, right_plan)
            spans.extend(self._loops.halves(span, count, left, max(right, least_right)))
        return cost, plan

    def _has_time(self) -> bool:
        self.is_complete = self.is_complete and not self._settings.expired
        return self.is_complete

    def _split(self, entries: Array, column: int, count: int, left: Plan = None, right: Plan = None) -> Plan:
        if column < 0:
            return None
        return int(column), float(self._values[column, entries[column, count - 1]]), left, right
