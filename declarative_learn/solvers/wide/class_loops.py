"""The compiled sweep of dual ascent for three or more classes."""

from __future__ import annotations

import math

import numpy as np

from ...common.jit import compiled
from ...common.types import Array
from ..rows import Rows

_compiled = compiled(fastmath={"contract"}, error_model="numpy")


@_compiled
def _best_shares(levels: Array, norm: float, is_entropy: bool, shares: Array, logs: Array) -> None:
    """The shares that sum to 1, with norm · share (+ log share) = level - cut wherever they are not 0.

    Their sum is convex in the cut, as is each equation in its logarithm, so Newton's method needs no safeguard.
    """
    cut = levels.max() - norm
    logs[:] = 0.0
    for _ in range(100):
        total = slope = 0.0
        for k in range(len(levels)):
            level = levels[k] - cut
            if not is_entropy:
                shares[k] = max(level, 0.0) / norm
                total, slope = total + shares[k], slope + (level > 0) / norm
                continue
            log, share, step = min(logs[k], level), 0.0, 0.0
            for _ in range(100):
                share = math.exp(log)
                step = (log + norm * share - level) / (1 + norm * share)
                log -= step
                if step < 1e-5:
                    break
            logs[k], shares[k] = log, share * (1 - step)
            total, slope = total + shares[k], slope + shares[k] / (1 + norm * shares[k])
        if total < 1 + 1e-9:
            break
        cut += (total - 1) / slope
    shares /= total


@_compiled
def sweep(
    data: Rows,
    rows: tuple[Array, Array, Array],
    weights: Array,
    inverse: Array,
    shares: Array,
    level: float,
    order: Array,
) -> float:
    """Maximise over the shares of each row of `order` in turn. Gives a rough duality gap.

    `weights` has a line for each column, and then the intercepts. `level` is a hinge's, or NaN for the entropy.
    """
    (values, columns, starts), (labels, caps, norms), K = data, rows, weights.shape[1]
    scores, new, room, gap = np.empty(K), np.empty(K), np.empty(K), 0.0
    is_entropy = math.isnan(level)
    for i in order:
        first, last, norm = starts[i], starts[i + 1], norms[i] * caps[i]
        for k in range(K):
            scores[k] = weights[-1, k] + (0.0 if is_entropy or k == labels[i] else level)
        for at in range(first, last):
            j, value = np.uint64(columns[at]) if len(columns) else at - first, values[at]
            for k in range(K):
                scores[k] += value * weights[j, k]
        if not is_entropy:
            gap += caps[i] * (scores.max() - (scores * shares[i]).sum())
        for k in range(K):
            scores[k] += norm * shares[i, k]
        _best_shares(scores, norm, is_entropy, new, room)
        for k in range(K):
            move = shares[i, k] - new[k]
            if is_entropy:
                gap += caps[i] * move**2 * (norm / 2 + 1 / max(shares[i, k] + new[k], 1e-300))
            room[k], shares[i, k] = caps[i] * move, new[k]
            weights[-1, k] += inverse[-1] * room[k]
        if room.any():
            for at in range(first, last):
                j = np.uint64(columns[at]) if len(columns) else at - first
                value = values[at] * inverse[j]
                for k in range(K):
                    weights[j, k] += value * room[k]
    return gap
