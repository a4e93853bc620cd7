"""Sequential minimal optimisation on one working set."""

from __future__ import annotations

import numpy as np

from ...common.jit import compiled
from ...common.types import Array


@compiled()
def optimise_block(
    K: Array, gradient: Array, a: Array, low: Array, high: Array, balanced: bool, slack: float, max_steps: int
) -> int:
    """Raise a concave quadratic with Hessian -K over a box, in place, keeping the sum of `a` if `balanced`.

    It stops when no gradient is more than `slack` out of line. The second of each pair is the one that gains
    most (Fan, Chen and Lin, 2005).
    """
    size, diagonal = len(a), np.diag(K).copy()
    flat = 1e-14 * diagonal.max() + 1e-300
    for step in range(max_steps):
        i, j, top, bottom = -1, -1, -np.inf, np.inf
        for k in range(size):
            if a[k] < high[k] and gradient[k] > top:
                i, top = k, gradient[k]
            if a[k] > low[k] and gradient[k] < bottom:
                j, bottom = k, gradient[k]
        if (top - bottom if balanced else max(top, -bottom)) <= slack:
            return step
        if not balanced:
            i = i if top > -bottom else j
            new = min(max(a[i] + gradient[i] / max(diagonal[i], flat), low[i]), high[i])
            move, a[i] = new - a[i], new
            for k in range(size):
                gradient[k] -= move * K[i, k]
            continue
        gain, bend = 0.0, 1.0
        for k in range(size):
            if a[k] > low[k] and gradient[k] < top:
                curvature = max(diagonal[i] + diagonal[k] - 2 * K[i, k], flat)
                if (top - gradient[k]) ** 2 * bend > gain * curvature:
                    j, gain, bend = k, (top - gradient[k]) ** 2, curvature
        up, down = high[i] - a[i], a[j] - low[j]
        move = min((top - gradient[j]) / bend, up, down)
        a[i] = high[i] if move == up else a[i] + move
        a[j] = low[j] if move == down else a[j] - move
        for k in range(size):
            gradient[k] -= move * (K[i, k] - K[j, k])
    return max_steps
