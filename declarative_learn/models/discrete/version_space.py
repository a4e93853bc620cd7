"""Every rule that fits the examples, by striking out those that do not."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...common.types import Array
from ...data import inputs
from .examples import Examples, merged, names_and_cells, require_boolean
from .rule import Rule, levels, require_kind

MOST_COLUMNS = 20
MOST_RULES = 100_000
MOST_TRIALS = 300_000_000  # of one rule on one row


def version_space(X: Any, y: Any, kind: str = "conjunction", *, max_errors: int = 0) -> list[Rule]:
    """Every rule of this kind that makes at most `max_errors` errors, those with the fewest features first.

    >>> version_space([[1, 1, 0], [0, 0, 1]], [1, 0])
    [<Rule: x0>, <Rule: x1>, <Rule: x0 and x1>]
    """
    require_kind(kind)
    allowed = inputs.require_count("max_errors", max_errors, least=0)
    names, cells = names_and_cells(X)
    require_boolean(cells, names)
    examples = merged(cells == 1, _is_positive(y, len(cells)), np.ones(len(cells)), 2)
    inputs.warn_if_misaligned(X=X, y=y)
    if examples.unavoidable_errors > allowed:
        return []
    columns = _usable_columns(examples, kind, allowed)
    if len(columns) > MOST_COLUMNS:
        raise _too_large(f"{len(columns):,} columns could be in a rule, and the limit is {MOST_COLUMNS}")
    subsets, ms = _survivors(examples.rows[:, columns], examples.masses, kind, allowed)
    if len(ms) > MOST_RULES:
        raise _too_large(f"it has {len(ms):,} rules, and the limit is {MOST_RULES:,}")
    found = [
        ([j for bit, j in enumerate(columns) if subset >> bit & 1], m)
        for subset, m in zip(subsets.tolist(), ms.tolist(), strict=True)
    ]
    found.sort(key=lambda rule: (len(rule[0]), rule))
    return [Rule(kind, tuple(names[j] for j in used), m) for used, m in found]


def _too_large(why: str) -> ValueError:
    return ValueError(
        f"The version space is too large to list: {why}. Use fewer columns or more examples, or RuleClassifier "
        "for the best rule."
    )


def _is_positive(y: Any, n_rows: int) -> Array:
    labels = inputs.label_array(y, n_rows)
    if labels.dtype.kind in "biuf" and np.isin(labels, (0, 1)).all():  # these may be of one class
        return np.asarray(labels == 1)
    return inputs.as_labels(labels, n_rows)[1] > 0


def _usable_columns(examples: Examples, kind: str, allowed: int) -> list[int]:
    """A conjunction misses the positive rows that lack any of its features; a disjunction is its mirror image."""
    if kind == "m_of_n":
        return list(range(examples.rows.shape[1]))
    negative, positive = examples.masses.T
    forced = positive @ ~examples.rows if kind == "conjunction" else negative @ examples.rows
    return np.flatnonzero(forced <= allowed).tolist()


def _survivors(rows: Array, masses: Array, kind: str, allowed: int) -> tuple[Array, Array]:
    """The rules that fit, each as a set of columns in bits and its m."""
    sizes = np.bitwise_count(np.arange(1 << rows.shape[1], dtype=np.int32)).astype(np.int8)  # of each subset
    by_size = [np.flatnonzero(sizes == n).astype(np.int32) for n in range(rows.shape[1] + 1)]
    groups = [(group, m) for n, group in enumerate(by_size) for m in levels(kind, n)]
    subsets = np.concatenate([group for group, _ in groups])
    ms = np.concatenate([np.full(len(group), m, np.int8) for group, m in groups])
    wrong, trials = np.zeros(len(ms), np.int32), 0
    bits, counts = rows @ (1 << np.arange(rows.shape[1])), masses.astype(np.int32)
    for i in np.random.default_rng(0).permutation(len(rows)):  # neighbours in sorted order strike out the same rules
        if (trials := trials + len(ms)) > MOST_TRIALS:
            raise _too_large(f"it takes more than {MOST_TRIALS:,} trials of a rule on a row")
        wrong += np.where(sizes[subsets & int(bits[i])] >= ms, *counts[i])
        alive = wrong <= allowed
        subsets, ms, wrong = subsets[alive], ms[alive], wrong[alive]
        if not len(ms):
            break
    return subsets, ms
