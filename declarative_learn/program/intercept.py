"""Where a hinge program's intercept is not unique, take the middle of its range, as LIBSVM does."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np

from ..core.atoms import LossSum, substitute
from ..core.losses import Hinge
from ..core.statement import Point
from ..core.task import Task


def centre_intercept(task: Task, point: Point) -> Point:
    statement = task.statement
    atoms = list(statement.losses())
    if not atoms or not all(isinstance(atom.loss, Hinge) for atom in atoms) or not statement.data.design.intercept:
        return point
    rest = substitute(statement.cost, lambda part: cp.Constant(0.0) if isinstance(part, LossSum) else None)
    if any(v is statement.b for node in [rest, *statement.constraints] for v in node.variables()):
        return point
    terms = [(term, term.loss.kink) for term in task.compact.program.losses if isinstance(term.loss, Hinge)]
    if any(term.price is None for term, _ in terms):
        return point
    # As b grows, the slope starts at minus the positive rows' weight, and gains each row's weight at its kink.
    kinks = np.concatenate([term.signs * kink - point.scores for term, kink in terms])
    weights = np.concatenate([(term.price or 0.0) * term.weights for term, _ in terms])
    positive_weight = weights @ np.tile(statement.data.y > 0, len(terms))
    for edge in (-1e-6, 1e-6):
        passed = kinks < edge
        if abs(weights @ passed - positive_weight) <= 1e-12 * positive_weight:
            low = kinks.max(where=passed & (weights > 0), initial=-np.inf)
            high = kinks.min(where=~passed & (weights > 0), initial=np.inf)
            if np.isfinite(high - low):
                return replace(point, b=point.b + (low + high) / 2, scores=point.scores + (low + high) / 2)
    return point
