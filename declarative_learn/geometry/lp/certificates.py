"""Check a claim against the LP as the user gave it.

Each residual is measured against the terms of its own sum, so no choice of units can hide one.
"""

from __future__ import annotations

import numpy as np

from ...common.types import Array, Matrix
from .problem import LinearProgram

_SHARE = 1e-10  # of the terms that were summed
_GAP = 1e-8


def _shortfalls(A: Matrix, x: Array, b: Array | float, is_equality: Array) -> Array:
    short = b - A @ x
    return np.where(is_equality, np.abs(short), np.maximum(short, 0.0))


def _allowance(terms: Array, result: Array, unit: Array) -> Array:
    """What a sum may miss by. It must be small in three ways."""
    beside_terms = _SHARE * terms
    outright = np.maximum(1e-9, 2e-15 * terms)  # as far as rounding allows
    beside_result = 1e-6 * np.maximum(np.abs(result), unit)  # or a far point could drown the result in its terms
    return np.minimum(np.minimum(beside_terms, outright), beside_result)


def _holds(A: Matrix, x: Array, b: Array, is_equality: Array, units: Array) -> bool:
    allowed = _allowance(abs(A) @ np.abs(x) + np.abs(b), b, units)
    return bool((_shortfalls(A, x, b, is_equality) <= allowed).all())


def is_feasible(lp: LinearProgram, x: Array) -> bool:
    rows, columns = lp.close_scales
    within = bool(((lp.lower <= x) & (x <= lp.upper)).all())
    return within and _holds(lp.A, x, lp.b, lp.is_equality, 1 / (rows[:-1] * columns[-1]))


def proves_optimal(lp: LinearProgram, x: Array, y: Array) -> bool:
    """For a feasible x: y is a dual point, and its bound b·y meets c·x."""
    rows, columns = lp.close_scales
    if (y[~lp.is_equality] < 0).any() or not _holds(-lp.A.T, y, -lp.c, ~lp.is_signed, 1 / (columns[:-1] * rows[-1])):
        return False
    # Summed in magnitude, so that a residual on one side cannot pay for a gap on the other.
    gap = np.abs(y) @ np.abs(lp.A @ x - lp.b) + np.abs(x) @ np.abs(lp.c - lp.A.T @ y)
    terms = np.abs(lp.c) @ np.abs(x) + np.abs(y) @ (abs(lp.A) @ np.abs(x) + np.abs(lp.b))
    return bool(gap <= _GAP * abs(lp.c @ x) + _allowance(terms, lp.c @ x, 1 / (rows[-1] * columns[-1])))


def proves_infeasible(lp: LinearProgram, y: Array) -> bool:
    """Farkas: the rows, summed with weights y, read 0 >= a positive number."""
    if (lp.lower > lp.upper).any():
        return True
    return bool((y[~lp.is_equality] >= 0).all()) and _is_ray(-lp.A.T, y, ~lp.is_signed, lp.b)


def is_descent_ray(lp: LinearProgram, x: Array) -> bool:
    return bool((x[lp.is_signed] >= 0).all()) and _is_ray(lp.A, x, lp.is_equality, -lp.c)


def _is_ray(A: Matrix, ray: Array, is_equality: Array, gains: Array) -> bool:
    """A @ ray >= 0 but for rounding, and gains·ray > 0 by far more than that."""
    if not gains @ ray > 1e-12 * (np.abs(gains) @ np.abs(ray)):
        return False
    share = min(1e-13, 1e-3 * (gains @ ray) / (np.abs(gains) @ np.abs(ray)))
    return bool((_shortfalls(A, ray, 0.0, is_equality) <= share * (abs(A) @ np.abs(ray))).all())
