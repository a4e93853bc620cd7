"""Good sets of columns, with no proof: a beam search that adds one column at a time, and then swaps."""

from __future__ import annotations

import numpy as np

from ...common.types import Array
from ...solvers.base import Settings
from ...verify.curvature import LocalModel
from .rules import Rules
from .subsets import Fit, Subsets

_WIDTH, _ADDITIONS, _SWAP_ROUNDS = 8, 5, 3
Pool = dict[tuple[int, ...], Fit]


def good_sets(
    subsets: Subsets, rules: Rules, forced: Array, allowed: Array, settings: Settings
) -> list[tuple[Array, Fit]]:
    """Best first. Once the time is up it goes on with one set alone, so that there is always a model."""
    start = np.append(np.zeros(len(forced)), subsets.empty.model.theta)
    seen: Pool = {tuple(forced): subsets.fit(forced, start, np.inf, is_rough=True)}
    level, full = list(seen), list[tuple[int, ...]]()

    def best(sets: list[tuple[int, ...]], count: int) -> list[tuple[int, ...]]:
        return sorted(set(sets), key=lambda each: (seen[each].model.value, each))[: 1 if settings.expired else count]

    def is_full(columns: tuple[int, ...]) -> bool:
        return len(rules.columns(columns)) >= rules.most

    def grown(columns: tuple[int, ...], theta: Array) -> list[tuple[int, ...]]:
        found: list[tuple[int, ...]] = []
        for column in _most_promising(subsets, rules, np.array(columns, int), theta, allowed).tolist():
            if len(found) >= (1 if settings.expired else _ADDITIONS) or is_full(columns):
                break
            added = np.intersect1d(rules.weights_of(column), allowed).tolist()
            if rules.allow(np.array(more := tuple(sorted((*columns, *added))))):
                if more not in seen:
                    start = np.insert(theta, more.index(added[0]), np.zeros(len(added)))
                    seen[more] = subsets.fit(np.array(more), start, np.inf, is_rough=True)
                found.append(more)
        return found

    while level:
        children = [(parent, grown(parent, seen[parent].model.theta)) for parent in level]
        full += [parent for parent, found in children if not found]
        larger = [each for _, found in children for each in found]
        full += [each for each in larger if is_full(each)]
        level = best([each for each in larger if not is_full(each)], _WIDTH)
    swapped = set[tuple[int, ...]]()
    for _ in range(_SWAP_ROUNDS):
        for columns in set(best(full, 3)) - swapped:
            swapped.add(columns)
            for column in (j for j in rules.columns(np.setdiff1d(columns, forced)) if not settings.expired):
                k = np.flatnonzero(rules.column_of[list(columns)] == column)
                fewer, theta = np.delete(columns, k), np.delete(seen[columns].model.theta, k)
                full += grown(tuple(fewer.tolist()), subsets.fit(fewer, theta, np.inf, is_rough=True).model.theta)
    return [(np.array(each, int), seen[each]) for each in best(full, len(full))]


def _most_promising(subsets: Subsets, rules: Rules, columns: Array, theta: Array, allowed: Array) -> Array:
    """The table's other columns, by what one Newton step with each of their weights would gain."""
    A, chosen = subsets.A, np.append(columns, subsets.intercept)
    model = LocalModel(A[:, chosen], subsets.term, subsets.ridge[chosen], theta)
    shared = A.T @ (model.curvatures[:, None] * (model.A @ model.inverse_root))
    whole = np.einsum("i,ij,ij->j", model.curvatures, A, A) + subsets.ridge
    own = np.maximum(whole - (shared**2).sum(axis=1), 1e-9 * whole) + 1e-300
    gains = (model.slopes @ A - shared @ model.whitened_gradient) ** 2 / own
    others = np.setdiff1d(allowed, columns)
    candidates = np.array(rules.columns(others), int)
    return candidates[np.argsort(-np.bincount(rules.column_of[others], gains[others])[candidates], kind="stable")]
