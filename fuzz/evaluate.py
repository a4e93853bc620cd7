"""A point's objective and constraints, straight from the case. A point is w followed by b.

Scores are exact. Each term of the objective is then rounded once, and none is negative, so the sum is good to 1e-15.
"""

from __future__ import annotations

import math

import numpy as np

from fuzz.cases import Case, spreads
from fuzz.exact import Exact


def design(case: Case) -> np.ndarray:
    """The rows of positive weight: times the point, they give the margins, or the predictions of a regression."""
    rows = np.column_stack([case.X, np.full(len(case.y), float(case.intercept))])
    return (rows if case.model == "squares" else case.y[:, None] * rows)[case.costs > 0]


def targets(case: Case) -> np.ndarray:
    """What the loss measures each margin or prediction against."""
    values = case.y if case.model == "squares" else np.full(len(case.y), float(case.model != "logistic"))
    return values[case.costs > 0]


def shortfalls(case: Case, point: Exact) -> np.ndarray:
    return (Exact.of(-design(case)) @ point + Exact.of(targets(case))).rounded()


def objective(case: Case, point: Exact) -> float:
    w = point[:-1].rounded()
    penalty = case.ridge / 2 * math.fsum(w * w) + case.lasso * math.fsum(np.abs(w))
    if case.hard:
        return penalty
    short = shortfalls(case, point)
    losses = {
        "hinge": np.maximum(short, 0),
        "squared_hinge": np.maximum(short, 0) ** 2,
        "logistic": np.logaddexp(0, short),
        "squares": short**2,
    }[case.model]
    return penalty + math.fsum(case.costs[case.costs > 0] * losses)


def negligible(case: Case) -> float:
    """An objective under this counts as 0. It is 1e-12 of the objective at w = 0."""
    point = np.zeros(case.X.shape[1] + 1)
    if case.model == "squares":
        point[-1] = np.average(case.y, weights=case.costs)
    return 1e-12 * objective(case, Exact.of(point))


def violation(case: Case, point: Exact) -> float:
    """The worst shortfall of a constraint, as a share of its size. It is 0 only if all of them hold exactly.

    A margin's size is 1, however large the terms that cancel in it. Limits on single weights must hold exactly, so
    breaking one gives infinity, as does an intercept where there is to be none.
    """
    *w, b = point.fractions()
    if (b and not case.intercept) or any(not low <= w[j] <= high for j, (low, high) in case.limits.items()):
        return math.inf
    worst = max(0.0, shortfalls(case, point).max()) if case.hard else 0.0
    if case.constraint == "norm":
        (radius,) = Exact.of([case.level]).fractions()
        worst = max(worst, float(sum(value * value for value in w) / radius**2 - 1) / 2)
    if case.normal is not None:
        (excess,) = (Exact.of([case.normal]) @ point[:-1] + Exact.of([-case.level])).rounded()
        # With no constant to compare with, the size is at least that of one standardised weight.
        least = abs(case.level) or np.abs(case.normal / spreads(case.X)).max()
        size = max(least, np.abs(case.normal * point[:-1].rounded()).sum())
        worst = max(worst, (abs(excess) if case.constraint == "equality" else excess) / size)
    return float(worst)


def separates(case: Case, ray: Exact) -> bool:
    """Whether a feasible point can move along the ray for ever, while some margin grows and none shrinks."""
    w = ray.whole[:-1]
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
    return bool(growth.min() >= 0 and growth.max() > 0)
