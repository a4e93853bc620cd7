"""Where a piecewise linear program's intercept is not unique, take the middle of its range, as LIBSVM does."""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np

from ..common.types import Array
from ..compile.problem import Lowered
from ..data.dataset import class_masses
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
    near = 1e-6 * lowered.score_unit
    start, *rises = over_rows(_slopes, point.scores, terms, near)
    for edge, passed in zip((-near, near), rises, strict=True):
        if abs(passed - start) <= 1e-12 * start:
            low, high = over_rows(_kinks_beside, point.scores, terms, edge, merge=(max, min))
            if np.isfinite(high - low):
                shift = (low + high) / 2
                return replace(point, b=point.b + shift, scores=per_row(np.add, point.scores, shift))
    return point


def _kinks(scores: Array, term: RowTerm) -> Array:
    """How far b must move to put each row on its kink."""
    return term.signs * term.levels - scores


def _slopes(scores: Array, terms: tuple[RowTerm, ...], near: float) -> Array:
    """As b grows, the slope starts below 0, and gains each row's rise at its kink.

    Gives how far below, and the rise passed just below and just above b.
    """
    sums = np.zeros(3)
    for term in terms:
        loss, kinks = term.loss, _kinks(scores, term)
        negative, positive = class_masses(term.weights, term.signs)
        start = loss.high * positive - loss.low * negative
        rises = ((loss.high - loss.low) * (term.weights @ (kinks < edge)) for edge in (-near, near))
        sums += (term.coefficient or 0.0) * np.array([start, *rises])
    return sums


def _kinks_beside(scores: Array, terms: tuple[RowTerm, ...], edge: float) -> tuple[float, float]:
    """The nearest below the edge, and above it."""
    kinks = np.concatenate([_kinks(scores, term)[(term.coefficient or 0.0) * term.weights > 0] for term in terms])
    return kinks[kinks < edge].max(initial=-np.inf), kinks[kinks >= edge].min(initial=np.inf)
