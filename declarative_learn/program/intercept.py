"""Where a piecewise linear program's intercept is not unique, take the middle of its range, as LIBSVM does."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np

from ..common.types import Array
from ..compile.problem import Lowered
from ..data.passes import over_rows, per_row
from ..statement.statement import Point
from ..statement.terms import LossSum, RowTerm, substitute


def centre_intercept(lowered: Lowered, point: Point) -> Point:
    """Every loss is piecewise linear."""
    statement, terms = lowered.statement, lowered.losses
    if not lowered.design.intercept or any(term.coefficient is None for term in terms):
        return point
    rest = substitute(statement.cost, lambda part: cp.Constant(0.0) if isinstance(part, LossSum) else None)
    if any(v is statement.b for node in [rest, *statement.constraints] for v in node.variables()):
        return point
    about = point.scores, terms, 1e-6 * lowered.score_unit
    sums, lows, highs = over_rows(_about_kinks, *about, merge=(np.add, np.maximum, np.minimum))
    for passed, low, high in zip(sums[1:], lows, highs, strict=True):
        if abs(passed - sums[0]) <= 1e-12 * sums[0] and np.isfinite(high - low):
            shift = (low + high) / 2
            return replace(point, b=point.b + shift, scores=per_row(np.add, point.scores, shift))
    return point


def _about_kinks(scores: Array, terms: tuple[RowTerm, ...], near: float) -> tuple[Array, Array, Array]:
    """As b grows, the slope starts below 0, and gains each row's rise at its kink.

    Gives how far below, and the rise passed just below and just above b, then the nearest kinks on each side.
    """
    kinks = np.concatenate([term.signs * term.levels - scores for term in terms])
    weights = np.concatenate([(t.coefficient or 0.0) * (t.loss.high - t.loss.low) * t.weights for t in terms])
    start = sum((t.coefficient or 0.0) * (t.weights @ np.where(t.signs > 0, t.loss.high, -t.loss.low)) for t in terms)
    sums, lows, highs = [start], [], []
    kinks, weights = (kinks, weights) if weights.all() else (kinks[weights > 0], weights[weights > 0])
    for edge in (-near, near):
        sums.append(weights @ (passed := kinks < edge))
        lows.append(np.where(passed, kinks, -np.inf).max(initial=-np.inf))
        highs.append(np.where(passed, np.inf, kinks).min(initial=np.inf))
    return np.array(sums), np.array(lows), np.array(highs)
