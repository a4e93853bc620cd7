"""Where a hinge program's intercept is not unique, take the middle of its range, as LIBSVM does."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np

from ..core.atoms import LossSum, substitute
from ..core.compiled import LossTerm
from ..core.losses import Hinge
from ..core.passes import over_rows, per_row
from ..core.statement import Point
from ..core.task import Task
from ..core.types import Array


def centre_intercept(task: Task, point: Point) -> Point:
    statement = task.statement
    atoms = list(statement.losses())
    if not atoms or not all(isinstance(atom.loss, Hinge) for atom in atoms) or not statement.data.design.intercept:
        return point
    rest = substitute(statement.cost, lambda part: cp.Constant(0.0) if isinstance(part, LossSum) else None)
    if any(v is statement.b for node in [rest, *statement.constraints] for v in node.variables()):
        return point
    terms = [(term, term.loss.kink) for term in task.compact.lowered.losses if isinstance(term.loss, Hinge)]
    if any(term.price is None for term, _ in terms):
        return point
    sums, lows, highs = over_rows(_about_kinks, point.scores, terms, merge=(np.add, np.maximum, np.minimum))
    for passed, low, high in zip(sums[1:], lows, highs, strict=True):
        if abs(passed - sums[0]) <= 1e-12 * sums[0] and np.isfinite(high - low):
            shift = (low + high) / 2
            return replace(point, b=point.b + shift, scores=per_row(np.add, point.scores, shift))
    return point


def _about_kinks(scores: Array, terms: list[tuple[LossTerm, float]]) -> tuple[Array, Array, Array]:
    """As b grows, the slope starts at minus the positive rows' weight, and gains each row's weight at its kink.

    Gives that weight and the weight passed just below and just above b, then the nearest kinks on each side.
    """
    kinks = np.concatenate([term.signs * kink - scores for term, kink in terms])
    weights = np.concatenate([(term.price or 0.0) * term.weights for term, _ in terms])
    sums, lows, highs = [weights @ np.concatenate([term.signs > 0 for term, _ in terms])], [], []
    kinks, weights = (kinks, weights) if weights.all() else (kinks[weights > 0], weights[weights > 0])
    for edge in (-1e-6, 1e-6):
        sums.append(weights @ (passed := kinks < edge))
        lows.append(np.where(passed, kinks, -np.inf).max(initial=-np.inf))
        highs.append(np.where(passed, np.inf, kinks).min(initial=np.inf))
    return np.array(sums), np.array(lows), np.array(highs)
