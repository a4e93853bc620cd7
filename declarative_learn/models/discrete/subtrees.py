"""The exhaustive search for a tree: what each root split costs with the best subtrees below it, from running sums."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...common.types import Array
from ...solvers.base import Settings
from .examples import Examples
from .splits import Plan

_BLOCK = 65_536  # sums at a time, to stay in the cache
_SPLIT_PRICE = 1e-12  # as a share of all the weight: it only breaks ties, in favour of the smaller tree


class Subtrees:
    """Each column has a bin for each candidate and a last one for the values above. All are numbered in one run."""

    def __init__(self, examples: Examples, cuts: list[Array]) -> None:
        sizes = [len(each) + 1 for each in cuts]
        self._starts = np.cumsum([0, *sizes])
        self._column = np.repeat(np.arange(len(cuts)), sizes)
        self._value = np.concatenate([np.append(each, np.inf) for each in cuts])
        self._is_split = np.isfinite(self._value)
        bins = np.column_stack([np.searchsorted(*pair) for pair in zip(cuts, examples.rows.T, strict=True)])
        self._bins, self._masses = bins + self._starts[:-1], examples.masses
        self._price = _SPLIT_PRICE * examples.masses.sum()
        self.resolution = 8 * self._price  # the most by which the prices of a tree's splits can hide a better tree
        self._n_bins = len(self._value)

    def search(self, depth: int, settings: Settings) -> tuple[Plan, bool]:
        """The best tree among the roots that there was time for, and whether those were all of them."""
        rows, root, least, untried = np.arange(len(self._bins)), None, np.inf, int(self._is_split.sum())
        for splits, costs in self._root_costs(rows, depth):
            untried -= len(splits)
            if len(costs) and costs.min() < least:
                root, least = int(splits[costs.argmin()]), costs.min()
            if settings.expired:
                break
        return self._plan(rows, root, depth), not untried

    def _root_costs(self, rows: Array, depth: int) -> Iterator[tuple[Array, Array]]:
        """Splits and their costs, a few at a time so that the caller can stop. One ruled out costs infinity."""
        if depth == 1:
            splits = np.flatnonzero(self._is_split)
            below = self._running_sums(rows, np.zeros(len(rows), int), 1)[:, 0, splits]
            total = self._masses[rows].sum(axis=0)[:, None]
            yield splits, total.sum() - below.max(axis=0) - (total - below).max(axis=0) + self._price
        elif depth == 2:
            yield from self._costs_over_stumps(rows)
        else:
            yield from self._costs_by_bisection(rows, depth)

    def _plan(self, rows: Array, split: int | None, depth: int) -> Plan:
        """The best tree with this root."""
        if split is None:
            return None
        left, right = (self._plan(side, self._best(side, depth - 1)[0], depth - 1) for side in self._sides(rows, split))
        return int(self._column[split]), float(self._value[split]), left, right

    def _sides(self, rows: Array, split: int) -> tuple[Array, Array]:
        goes_left = self._bins[rows, self._column[split]] <= split
        return rows[goes_left], rows[~goes_left]

    def _best(self, rows: Array, depth: int) -> tuple[int | None, float]:
        total = self._masses[rows].sum(axis=0)
        best, least = None, total.sum() - total.max()
        if depth and least > self._price:
            for splits, costs in self._root_costs(rows, depth):
                if len(costs) and costs.min() < least:
                    best, least = int(splits[costs.argmin()]), costs.min()
        return best, least

    def _running_sums(self, rows: Array, groups: Array, n_groups: int) -> Array:
        """By class, group and bin: the weight of the group's rows that lie in that bin or a lower one of its column."""
        cells, n_columns = (groups[:, None] * self._n_bins + self._bins[rows]).ravel(), self._bins.shape[1]
        sums = np.empty((self._masses.shape[1], n_groups, self._n_bins))
        for each, masses in zip(sums, self._masses[rows].T, strict=True):
            each[:] = np.bincount(cells, np.repeat(masses, n_columns), each.size).reshape(each.shape)
            each[:, self._starts[1:-1]] -= np.bincount(groups, masses, n_groups)[:, None]  # each column starts at 0
        return np.cumsum(sums, axis=2, out=sums)

    def _costs_over_stumps(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        whole = self._running_sums(rows, np.zeros(len(rows), int), 1)
        step = max(_BLOCK // whole.size, 1)
        for column in range(self._bins.shape[1]):
            ordered = rows[np.argsort(self._bins[rows, column])]
            bins, passed = self._bins[ordered, column], np.zeros(whole[:, 0].shape)
            end = self._starts[column + 1] - 1
            for first in range(self._starts[column], end, step):
                splits = np.arange(first, min(first + step, end))
                block = slice(*np.searchsorted(bins, [first, splits[-1] + 1]))
                left = self._running_sums(ordered[block], bins[block] - first, len(splits))
                for k in range(len(splits)):  # quicker than cumsum along a middle axis
                    passed = np.add(left[:, k], passed, out=left[:, k])
                yield splits, self._stump_cost(left) + self._stump_cost(whole - left) + self._price

    def _costs_by_bisection(self, rows: Array, depth: int) -> Iterator[tuple[Array, Array]]:
        """As a threshold rises the left side only gains rows, and so errors, and the right side only loses them.

        So no split between two others costs less than the lower one's left side plus the upper one's right.
        """
        spans = [(0.0, first, end - 1, 0.0, 0.0) for first, end in pairwise(self._starts.tolist())]
        least = np.inf
        while spans:
            floor, first, end, lowest_left, lowest_right = heapq.heappop(spans)
            if first == end:
                continue
            if floor >= least:
                yield np.arange(first, end), np.full(end - first, np.inf)
                continue
            split = (first + end) // 2
            left, right = (self._best(side, depth - 1)[1] for side in self._sides(rows, split))
            least = min(least, left + right)
            yield np.array([split]), np.array([left + right + self._price])
            heapq.heappush(spans, (lowest_left + right, first, split, lowest_left, right))
            heapq.heappush(spans, (left + lowest_right, split + 1, end, left, lowest_right))

    def _stump_cost(self, sums: Array) -> Array:
        """For each group of running sums, the cost of its best leaf or single split."""
        total = sums[:, :, -1:]
        correct = (sums.max(axis=0) + (total - sums).max(axis=0)).max(axis=1)
        return total.sum(axis=0)[:, 0] - np.maximum(correct - self._price, total.max(axis=0)[:, 0])
