"""A linear program: read from `scipy.optimize.linprog`'s arguments, and put in one symmetric form."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.process import cached_property
from ...common.types import Array, Matrix
from . import scaling

NO_BOUND = 1e20  # SciPy, HiGHS and MPS files all mean "none" by a bound this large
EXTREME = 1e100


@dataclass(frozen=True, eq=False)
class LinearProgram:
    """Minimise c·x with Ax >= b, or = b where `is_equality`.

    A lower bound of 0 is a sign, marked in `is_signed`. Every other finite bound is one of the rows.
    """

    c: Array
    A: Matrix
    b: Array
    is_equality: Array
    lower: Array
    upper: Array

    @property
    def is_signed(self) -> Array:
        return self.lower == 0

    @cached_property
    def bordered(self) -> Matrix:
        """[[A, -b], [-c, 0]]."""
        blocks = [[self.A, sp.csr_array(-self.b[:, None])], [sp.csr_array(-self.c[None]), None]]
        return sp.block_array(blocks, format="csr")

    @cached_property
    def scales(self) -> scaling.Scales:
        return scaling.balanced(self.bordered)

    @cached_property
    def close_scales(self) -> scaling.Scales:
        return scaling.close_up(self.bordered, self.scales)


def read_program(c: Any, A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> LinearProgram:
    costs = _vector("c", c)
    if not (n := len(costs)):
        raise ValueError("c is empty. Give one cost for each variable.")
    (G, h), (E, f), (lower, upper) = _rows("ub", A_ub, b_ub, n), _rows("eq", A_eq, b_eq, n), _bounds(bounds, n)
    identity, fixed = sp.eye_array(n, format="csr"), lower == upper
    floored, capped = np.isfinite(lower) & (lower != 0) & ~fixed, np.isfinite(upper) & ~fixed
    A = sp.vstack([E, identity[fixed], -G, identity[floored], -identity[capped]], format="csr")
    b = np.concatenate([f, lower[fixed], -h, lower[floored], -upper[capped]])
    return LinearProgram(costs, A, b, np.arange(len(b)) < len(f) + fixed.sum(), lower, upper)


def _numbers(name: str, values: Any) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        return np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of real numbers, with rows of one length: {error}.") from error


def _in_range(name: str, values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN, None or infinity. Give finite numbers, and leave out unlimited rows.")
    if (np.abs(np.log10(np.abs(values[values != 0]))) > np.log10(EXTREME)).any():
        raise ValueError(f"{name} has values of a size outside {1 / EXTREME:g} to {EXTREME:g}. Rescale it.")
    return values


def _vector(name: str, values: Any) -> Array:
    vector = np.atleast_1d(_numbers(name, [] if values is None else values).squeeze())
    if vector.ndim != 1 and vector.size:
        raise ValueError(f"{name} must be one-dimensional, but has shape {vector.shape}.")
    return _in_range(name, vector.ravel())


def _rows(kind: str, A: Any, b: Any, n: int) -> tuple[Matrix, Array]:
    name, limits = f"A_{kind}", _vector(f"b_{kind}", b)
    if not sp.issparse(A):
        A = _numbers(name, [] if A is None else A)
        A = A.reshape(0, n) if A.shape == (0,) else A
    if A.ndim != 2 or A.shape[1] != n:
        raise ValueError(f"{name} must have two dimensions and {n} columns, one for each cost, not shape {A.shape}.")
    if A.shape[0] != len(limits):
        raise ValueError(f"{name} has {A.shape[0]} rows, but b_{kind} has {len(limits)} values. Give one for each row.")
    matrix = sp.csr_array(A, copy=True)
    matrix.data = _in_range(name, _numbers(name, matrix.data))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    is_limited = (limits < NO_BOUND) | (kind == "eq")
    return matrix[is_limited], limits[is_limited]


def _bounds(bounds: Any, n: int) -> tuple[Array, Array]:
    pairs = _numbers("bounds", [] if bounds is None else bounds)  # None becomes NaN
    if not pairs.size:
        pairs = np.array([0, np.inf])
    if pairs.shape not in ((n, 2), (2,), (1, 2), (2, 1)):
        raise ValueError(f"bounds must be one (lower, upper) pair, or {n} of them, but has shape {pairs.shape}.")
    lower, upper = np.broadcast_to(pairs.reshape(-1, 2), (n, 2)).T
    if (lower == np.inf).any() or (upper == -np.inf).any():
        raise ValueError("bounds has a lower bound of +inf or an upper bound of -inf. Use None for no bound.")
    lower, upper = np.where(lower > -NO_BOUND, lower, -np.inf), np.where(upper < NO_BOUND, upper, np.inf)
    _in_range("bounds", np.append(lower[np.isfinite(lower)], upper[np.isfinite(upper)]))
    return lower, upper
