"""The equalities that hold a fit in place, however they were spelled.

Under equalities a fit is still one of maximum likelihood, in a smaller model. Against a one-sided limit it is not.
"""

from __future__ import annotations

from dataclasses import replace

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonNeg, Zero
from scipy.linalg import null_space, orth
from scipy.optimize import nnls

from ...common.types import Array, Constraint
from ...compile.lower import lower
from ...losses.base import middle_and_spread
from ...statement.statement import Point
from ...statement.terms import LossSum, RowValues, find
from ...verify.point import room_in

_TOUCHING = 1e-5  # of a standardised weight
_ROUNDING = 1e-9
_ZERO_ONLY_AT_ZERO = {"abs", "norm1", "norm_inf", "Pnorm", "Power", "quad_over_lin"}


def free_directions(point: Point, binding: list[str]) -> Array | list[str]:
    """A basis of the moves of (w·scale, b) that these blocks allow; or else those of them that bind from one side."""
    statement, design = point.statement, point.statement.data.design
    if statement.is_integer:
        return binding
    targets = statement.data.some_targets  # if they are tiny so are the weights, and all limits would seem to touch
    unit = 1.0 if targets is None else min(middle_and_spread(targets, True)[1], 1.0)
    blocks = {name: _as_linear(point, name, unit) for name in binding}
    if curved := [name for name, block in blocks.items() if not block]:
        return curved
    lowered = lower(replace(statement.feasibility([]), blocks=blocks))
    conic, size = lowered.conic, design.size
    if conic.integer.size or conic.cones.linear < len(conic.b):
        return binding
    scale = np.append(design.scale, 1.0)[:size]
    rows = (conic.A @ lowered.over_centred(np.zeros(design.n_features))).toarray()
    rows[:, :size] /= scale
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1.0
    rows /= lengths[:, None]

    here = np.append(point.w, point.b)[:size] * scale
    is_equality = np.arange(len(rows)) < conic.cones.zero
    near = _TOUCHING * np.maximum(np.abs(rows[:, :size]) @ np.abs(here), unit)
    touches = ~is_equality & (conic.b / lengths - rows[:, :size] @ here <= near)
    one_sided = ~is_equality & rows[:, size:].any(axis=1)  # a limit on the user's own variable may be anything
    one_sided[touches] |= _can_be_left(rows[touches] @ _null_space(rows[is_equality]))
    held, leaning = (lowered.names.per_constraint(1.0 * marks) for marks in (is_equality | touches, one_sided))

    def has(marks: dict[int, Array], name: str) -> bool:
        return any(np.any(marks.get(each.id, 0)) for each in blocks[name])

    blamed = [name for name in binding if has(leaning, name) or not has(held, name)]
    if blamed or one_sided.any():
        return blamed or binding
    free = _null_space(rows[is_equality | touches])[:size]
    return orth(free) if free.size and rows.shape[1] > size else free


def _null_space(rows: Array) -> Array:
    # The triangle has the same null space, and no more rows than columns.
    return null_space(np.linalg.qr(rows, mode="r"), rcond=1e-12) if len(rows) else np.eye(rows.shape[1])


def _can_be_left(normals: Array) -> Array:
    """Some limits from which a move leads inward; none if a positive mix of them all cancels (Stiemke's lemma)."""
    if not normals.size:
        return np.zeros(len(normals), bool)
    extra, _ = nnls(normals.T, -normals.sum(axis=0), maxiter=100 * len(normals))
    rest = (1 + extra) @ normals
    return (normals @ rest > _ROUNDING * np.linalg.norm(rest)) & (np.linalg.norm(rest) > _ROUNDING)


def _as_linear(point: Point, name: str, unit: float) -> tuple[Constraint, ...]:
    """Linear constraints that say what the block does near the point; none if that cannot be done."""
    statement, linear = point.statement, []
    for each in statement.blocks.get(name, ()):
        on_rows = [*find(each, RowValues), *find(each, LossSum)]
        if on_rows and statement.data.access.is_limited:
            return ()
        if isinstance(each, Equality | Zero):
            # Margins and residuals hold the labels or targets, which are what is random.
            if any(part.of != "scores" for part in find(each, RowValues)):
                return ()
            linear.append(each)
        elif not on_rows and (limits := _linear_limits(each)):
            linear += limits
        else:
            sides = point.fix(each)
            if room_in(sides).min() <= _TOUCHING * max(unit, *(np.abs(arg.value).max() for arg in sides.args)):
                return ()
    return () if name in statement.rates else tuple(linear)


def _linear_limits(constraint: Constraint) -> list[Constraint]:
    """Itself if it is linear; an absolute value as two limits; a norm of at most 0 as an equality."""
    if isinstance(constraint, Inequality | NonNeg) and all(arg.is_affine() for arg in constraint.args):
        return [constraint]
    if not isinstance(constraint, Inequality):
        return []
    small, large = constraint.args
    if isinstance(small, cp.abs) and small.args[0].is_affine() and large.is_affine():
        return [small.args[0] <= large, -small.args[0] <= large]
    if not large.is_constant() or np.any(large.value):
        return []
    while not small.is_affine():
        kind = type(small).__name__.removesuffix("Approx")
        if kind not in _ZERO_ONLY_AT_ZERO and not (kind in ("Sum", "max") and small.args[0].is_nonneg()):
            return []
        small = small.args[0]
    return [small == 0]
