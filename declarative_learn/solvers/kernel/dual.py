"""The working-set method: solve for the worst few hundred multipliers, update every score, and repeat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...common.process import alone
from ...common.types import Array
from ...compile.candidate import Outcome
from ...data.gram import Gram
from ..base import Settings
from .cache import RowCache

_WORKING_SET = 768
_SMALL = 1_000  # rows; such a program is solved to rounding level, since that costs little


@dataclass(frozen=True)
class Dual:
    """Maximise targets @ a - ½ a'Ka over low <= a <= high, with Σa = 0 if `balanced`. A row may have many entries."""

    rows: Array
    targets: Array
    low: Array
    high: Array
    balanced: bool

    def intercept(self, a: Array, gradient: Array) -> float:
        if not self.balanced:
            return 0.0
        if (free := (a > self.low) & (a < self.high)).any():
            return float(gradient[free].mean())
        ends = np.array([gradient[a < self.high].max(initial=-np.inf), gradient[a > self.low].min(initial=np.inf)])
        return float(ends[np.isfinite(ends)].mean())

    def relative_gap(self, a: Array, gradient: Array) -> float:
        """Or, if it is larger, the shortfall of a row that has no slack."""
        excess = gradient - self.intercept(a, gradient)
        limit = np.where(excess > 0, self.high, self.low)
        hard = np.isinf(limit)
        gap = np.abs(np.where(hard, a, limit - a)) @ np.abs(excess)
        value = a @ (self.targets + gradient) / 2
        return float(max(float(gap) / max(float(value), 1e-200), np.abs(excess[hard]).max(initial=0.0)))


def maximise(dual: Dual, gram: Gram, settings: Settings, max_steps: float) -> tuple[Array, float, int, Outcome]:
    """The multipliers, the intercept, the steps taken, and how it ended."""
    with alone:
        from .pairs import optimise_block

    cache, count = RowCache(gram), len(dual.rows)
    a, gradient = np.zeros(count), dual.targets.astype(np.float64)
    shuffle = np.random.default_rng(0).permutation(count)  # at first all tie, and sorted data would mislead
    precision = min(settings.tol / 4, 1e-11 if count <= _SMALL else 1.0)
    chosen, steps, rounds = shuffle[:0], 0, 0
    K = np.zeros((0, 0))
    while (gap := dual.relative_gap(a, gradient)) > precision:
        settings.report(f"round {(rounds := rounds + 1):>4}  steps {steps:>9,}  gap {gap:.1e}")
        if settings.expired or steps >= max_steps:
            return a, dual.intercept(a, gradient), steps, Outcome.LIMIT if settings.expired else Outcome.FAILED
        if len(chosen) < count:
            chosen = _working_set(dual, a, gradient, chosen, shuffle)
            K = gram.block(dual.rows[chosen])
        excess = gradient - dual.intercept(a, gradient)
        worst = np.abs(excess[np.where(excess > 0, a < dual.high, a > dual.low)]).max(initial=0.0)
        new, low, high = a[chosen], dual.low[chosen], dual.high[chosen]
        slack = max(worst * (0.1 if len(chosen) < count else 1e-4), 1e-14 * np.abs(gradient).max())
        taken = optimise_block(K, gradient[chosen], new, low, high, dual.balanced, slack, 50 * _WORKING_SET)
        if not (moved := new != a[chosen]).any() or not np.isfinite(new).all():
            break
        if len(chosen) == count:
            gradient[chosen] = dual.targets[chosen] - K @ new
        else:
            rows, entry = np.unique(dual.rows[chosen][moved], return_inverse=True)
            # A multiplier at its limit seldom moves again.
            is_free = np.bincount(entry, ((new > low) & (new < high))[moved]) > 0
            gradient -= cache.combine(rows, np.bincount(entry, (new - a[chosen])[moved]), is_free)[dual.rows]
        a[chosen], steps = new, steps + taken
    return a, dual.intercept(a, gradient), steps, Outcome.SOLVED


def _working_set(dual: Dual, a: Array, gradient: Array, last: Array, shuffle: Array) -> Array:
    """The last set's free multipliers, without which the method zigzags, and the worst of the rest either way."""
    if len(a) <= 2 * _WORKING_SET:
        return shuffle
    kept = last[(a[last] > dual.low[last]) & (a[last] < dual.high[last])][: 2 * _WORKING_SET // 3]
    parts, room = [kept], (_WORKING_SET - len(kept)) // 2
    for sign, can_move in ((-1.0, a < dual.high), (1.0, a > dual.low)):
        can_move[np.concatenate(parts)] = False
        candidates = shuffle[can_move[shuffle]]
        if len(candidates) > room:
            candidates = candidates[np.argpartition(sign * gradient[candidates], room)[:room]]
        parts.append(candidates)
    return np.concatenate(parts[::-1])
