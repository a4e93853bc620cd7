"""The most accurate shift of a model's intercept under which every rate limit holds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.dataset import Dataset
from ..core.rates import RateLimit
from ..core.row_bounds import RowBounds
from ..core.types import Array

ROUNDING = 1e-12  # a rate of 7/10 meets a limit of 0.7


def promising_shifts(scores: Array, data: Dataset, limits: Sequence[RateLimit], bounds: RowBounds) -> list[float]:
    """The best shift, then the shortest, then 0: the later ones are for when a constraint on b rules out the first."""
    if not data.design.intercept:
        return [0.0]
    order = np.argsort(-scores)

    def among_first(values: Array) -> Array:
        return np.append(0, np.cumsum(values[order]))

    # A shift between low[k] and high[k] predicts the first k rows positive.
    low, high = np.append(-np.inf, -scores[order]), np.append(-scores[order], np.inf)
    need = bounds.shortfall(scores)
    floor, ceiling = need[bounds.signs > 0].max(initial=-np.inf), -need[bounds.signs < 0].max(initial=-np.inf)
    middle = np.concatenate([[high[0] - 1], (low[1:-1] + high[1:-1]) / 2, [low[-1] + 1]])
    clear = 1e-9 * max(np.abs(scores).max(), 1.0)  # nearer to a row than this, rounding would decide its class
    shifts = np.clip(np.where((low < -clear) & (high > clear), 0.0, middle), min(floor, ceiling), ceiling)
    allowed = (shifts > low + clear) & (shifts < high - clear)
    for limit in limits:
        rates = np.array([among_first(limit.group == g) / size for g, size in enumerate(limit.sizes)])
        allowed &= limit.room(rates) >= -ROUNDING
    if not allowed.any():
        return [0.0]
    shifts, gains = shifts[allowed], among_first(data.weights * data.y)[allowed]
    best = shifts[np.lexsort((np.abs(shifts), -gains))[0]]
    return list(dict.fromkeys([float(best), float(shifts[np.abs(shifts).argmin()]), 0.0]))
