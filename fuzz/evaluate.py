"""A point's objective and constraints, straight from the case. A point is w followed by b.

Scores are exact. Each term of the objective is then rounded once, and none is negative, so the sum is good to 1e-15.
"""

from __future__ import annotations

import math
from decimal import Decimal
from functools import lru_cache

import numpy as np

from fuzz.cases import LOG_LINKS, OF_RESIDUALS, Case
from fuzz.exact import Exact
from fuzz.terms import deviance


def design(case: Case) -> np.ndarray:
    """The rows of positive weight: times the point, they give the margins, or the predictions of a regression.

    With K > 2 classes each has K - 1 rows here, one for each rival. Under a log link, that of a zero is negated.
    """
    rows = np.column_stack([case.X, np.full(len(case.y), float(case.intercept))])[case.costs > 0]
    if case.scores == 1:
        return _signs(case)[:, None] * rows
    classes = np.eye(case.scores)
    contrasts = np.array([classes[own] - np.delete(classes, own, axis=0) for own in case.y[case.costs > 0]])
    return np.einsum("ij,irk->irjk", rows, contrasts).reshape(-1, case.width + case.scores)


def _signs(case: Case) -> np.ndarray:
    y = case.y[case.costs > 0]
    return np.ones(len(y)) if case.model in OF_RESIDUALS else np.where(y > 0, 1.0, -1.0)


@lru_cache(maxsize=1000)
def _logarithm(target: float) -> tuple[float, float]:
    """Two floats that sum to it, to 28 digits. For a target of 0 they are 0."""
    log = Decimal(target or 1).ln()
    return float(log), float(log - Decimal(float(log)))


def targets(case: Case) -> Exact:
    """What the loss measures each margin or prediction against, less the offset."""
    counted = case.costs > 0
    if case.model in LOG_LINKS:
        values = Exact.of([_logarithm(each) for each in case.y[counted].tolist()]) @ Exact.of([1, 1])
    elif case.model in OF_RESIDUALS:
        values = Exact.of(case.y[counted])
    else:
        values = Exact.of(np.full(counted.sum() * max(case.scores - 1, 1), float(case.model != "logistic")))
    return values if case.offset is None else values + Exact.of(-_signs(case) * case.offset[counted])


def shortfalls(case: Case, point: Exact, less: float = 0.0) -> np.ndarray:
    return (Exact.of(-design(case)) @ point + targets(case) + Exact.of([-less])).rounded()


def objective(case: Case, point: Exact) -> float:
    w = point[: case.width].rounded()
    penalty = case.ridge / 2 * math.fsum(w * w) + case.lasso * math.fsum(np.abs(w))
    if case.hard:
        return penalty
    if case.model == "insensitive":  # Epsilon is taken off before rounding, since little may be left.
        above, below = shortfalls(case, point, case.parameter), shortfalls(case, point, -case.parameter)
        return penalty + _total(case, np.maximum(above, 0) + np.maximum(-below, 0))
    return penalty + _total(case, _losses(case, shortfalls(case, point)))


def _total(case: Case, losses: np.ndarray) -> float:
    return math.fsum(case.costs[case.costs > 0] * losses)


def _losses(case: Case, short: np.ndarray) -> np.ndarray:
    y, size, parameter = case.y[case.costs > 0], np.abs(short), case.parameter
    if case.model in LOG_LINKS:
        with np.errstate(all="ignore"):
            up = 2 - parameter
            return np.where(y > 0, y**up * deviance(-short, up), np.exp(up * short) / up)
    by_row = short.reshape(len(y), -1)
    return {
        "hinge": by_row.max(axis=1, initial=0),
        "squared_hinge": np.maximum(short, 0) ** 2,
        "logistic": np.logaddexp.reduce(by_row, axis=1, initial=0),
        "squares": short**2,
        "absolute": size,
        "insensitive": np.maximum(size - parameter, 0),
        "quantile": np.maximum(parameter * short, (parameter - 1) * short),
        "huber": np.where(size < parameter, short**2, parameter * (2 * size - parameter)),
    }[case.model]


def without_weights(case: Case) -> np.ndarray:
    """The point with w = 0, and an intercept that suits the targets and offsets."""
    point = np.zeros(case.width + case.scores)
    if case.intercept and case.model in LOG_LINKS:
        exposures = np.ones(len(case.y)) if case.offset is None else np.exp(case.offset)
        point[-1] = math.log((case.costs @ case.y) / (case.costs @ exposures))
    elif case.intercept and (case.model in OF_RESIDUALS or case.offset is not None):
        point[-1] = np.median(_signs(case) * targets(case).rounded())
    return point


def negligible(case: Case) -> float:
    """An objective under this counts as 0.

    It is 1e-12 of the objective at w = 0, and what it would cost to miss each target in its thirteenth digit. If
    w = 0 fits that well already, the first is of a natural size instead.
    """
    at_zero = objective(case, Exact.of(without_weights(case)))
    if case.model not in (*OF_RESIDUALS, *LOG_LINKS):
        return 1e-12 * at_zero
    sizes = np.abs(np.log(case.y + (case.y == 0))) + 1 if case.model in LOG_LINKS else np.abs(case.y)
    sizes = sizes + (not case.y.any()) + (0 if case.offset is None else np.abs(case.offset))
    rounding = _cost_of_missing(case, 3e-13 * sizes)
    return rounding + 1e-12 * (at_zero if at_zero > rounding else _natural_size(case))


def _cost_of_missing(case: Case, misses: np.ndarray) -> float:
    misses = misses[case.costs > 0]
    return _total(case, np.maximum(_losses(case, misses), _losses(case, -misses)) * (_signs(case) > 0))


def _natural_size(case: Case) -> float:
    """What it costs to move the scores by one unit of theirs: in the loss, or else in the cheapest weight's penalty."""
    unit = 1.0 if case.model in LOG_LINKS else max(float(np.abs(case.y).max()), case.parameter) or 1.0
    if case.model != "insensitive":
        return _cost_of_missing(case, np.full(len(case.y), unit)) / len(case.y)
    w = unit / float(case.spreads.max())
    return case.ridge / 2 * w**2 + case.lasso * w


def violation(case: Case, point: Exact) -> float:
    """The worst shortfall of a constraint, as a share of its size. It is 0 only if all of them hold exactly.

    A margin's size is 1, however large the terms that cancel in it. Limits on single weights must hold exactly, so
    breaking one gives infinity, as does an intercept where there is to be none.
    """
    weights, b = point[: case.width], point.whole[case.width :]
    w = weights.fractions()
    if (b.any() and not case.intercept) or any(not low <= w[j] <= high for j, (low, high) in case.limits.items()):
        return math.inf
    worst = max(0.0, shortfalls(case, point).max()) if case.hard else 0.0
    if case.constraint == "norm":
        (radius,) = Exact.of([case.level]).fractions()
        worst = max(worst, float(sum(value * value for value in w) / radius**2 - 1) / 2)
    if case.normal is not None:
        (excess,) = (Exact.of([case.normal]) @ weights + Exact.of([-case.level])).rounded()
        # With no constant to compare with, the size is at least that of one standardised weight.
        least = abs(case.level) or np.abs(case.normal / case.spreads).max()
        size = max(least, np.abs(case.normal * weights.rounded()).sum())
        worst = max(worst, (abs(excess) if case.constraint == "equality" else excess) / size)
    return float(worst)


def separates(case: Case, ray: Exact) -> bool:
    """Whether a feasible point can move along the ray for ever, while some loss falls and none rises."""
    w = ray.whole[: case.width]
    for j, (low, high) in case.limits.items():
        if (w[j] < 0 and low > -math.inf) or (w[j] > 0 and high < math.inf):
            return False
    if case.constraint == "norm" and w.any():
        return False
    if case.normal is not None:
        slope = Exact.of(case.normal).whole @ w
        if slope > 0 or (slope < 0 and case.constraint == "equality"):
            return False
    growth = (Exact.of(design(case)) @ ray).whole
    if case.model in LOG_LINKS and growth[_signs(case) > 0].any():
        return False
    return bool(growth.min() >= 0 and growth.max() > 0)
