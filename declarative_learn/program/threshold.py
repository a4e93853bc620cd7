"""The most accurate shift of a model's intercept under which every rate limit holds."""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from ..common.types import Array
from ..compile.row_bounds import RowBounds
from ..data.passes import over_rows
from ..statement.rates import RateLimit
from ..statement.statement import Point

ROUNDING = 1e-12  # a rate of 7/10 meets a limit of 0.7
_BINS = 1_024  # rows that live elsewhere cannot be sorted here, so they are tallied by score


def promising_shifts(point: Point, limits: Sequence[RateLimit], bounds: RowBounds) -> list[float]:
    """The best shift, then the shortest, then 0: the later ones are for when a constraint on b rules out the first."""
    data = point.statement.data
    if not data.design.intercept:
        return [0.0]
    theta = data.design.from_stated(point.w, point.b)
    binning = (theta[-1], np.linalg.norm(theta[:-1]) or 1.0) if data.access.is_limited else None
    groups = [(limit.group, len(limit.sizes)) for limit in limits]
    top, bottom, needs, tallies = over_rows(
        _tallied,
        *(point.scores, data.weights, data.y, groups, bounds, binning),
        merge=(np.maximum, np.minimum, np.maximum, operator.add),
    )
    filled, floor, ceiling = top >= bottom, needs[0], -needs[1]
    gains, *counts = (np.cumsum(np.insert(each[:, filled], 0, 0, axis=1), axis=1) for each in tallies)
    # A shift between low[k] and high[k] predicts the first k runs of rows positive.
    low, high = np.append(-np.inf, -bottom[filled]), np.append(-top[filled], np.inf)
    middle = np.concatenate([[high[0] - 1], (low[1:-1] + high[1:-1]) / 2, [low[-1] + 1]])
    clear = 1e-9 * max(abs(high[0]), abs(low[-1]), 1.0)  # nearer to a row than this, rounding would decide its class
    shifts = np.clip(np.where((low < -clear) & (high > clear), 0.0, middle), min(floor, ceiling), ceiling)
    allowed = (shifts > low + clear) & (shifts < high - clear)
    for limit, count in zip(limits, counts, strict=True):
        allowed &= limit.room(count / limit.sizes[:, None]) >= -ROUNDING
    if not allowed.any():
        return [0.0]
    shifts = shifts[allowed]
    best = shifts[np.lexsort((np.abs(shifts), -gains[0, allowed]))[0]]
    return list(dict.fromkeys([float(best), float(shifts[np.abs(shifts).argmin()]), 0.0]))


def _tallied(
    scores: Array,
    weights: Array,
    y: Array,
    groups: list[tuple[Array, int]],
    bounds: RowBounds,
    binning: tuple[float, float] | None,
) -> tuple[Array, Array, Array, tuple[Array, ...]]:
    """Runs of rows, by falling score: their extremes, what the bounds need, and their gains and counts by group."""
    if binning is None:
        size, run = len(scores), np.empty(len(scores), int)
        run[np.argsort(-scores)] = np.arange(size)
    else:
        size, run = _BINS, ((0.5 - np.arctan((scores - binning[0]) / binning[1]) / np.pi) * (_BINS - 1)).astype(int)
    top, bottom = np.full(size, -np.inf), np.full(size, np.inf)
    np.maximum.at(top, run, scores)
    np.minimum.at(bottom, run, scores)
    need = bounds.shortfall(scores)
    needs = np.array([need[bounds.signs * side > 0].max(initial=-np.inf) for side in (1, -1)])
    counts = (np.array([np.bincount(run[group == g], minlength=size) for g in range(n)]) for group, n in groups)
    return top, bottom, needs, (np.bincount(run, weights * y, size)[None], *counts)
