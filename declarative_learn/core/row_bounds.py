"""Constraints that bound scores or margins by constants. Solvers can take these a few rows at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.constraints import Inequality

from .atoms import RowValues, substitute
from .dataset import Dataset
from .design import Design
from .types import Array, Constraint, Expression, Matrix


@dataclass(frozen=True)
class RowBounds:
    """signs * scores[rows] >= lower. Each entry is `stretch` times smaller than the constraint as written."""

    rows: Array
    signs: Array
    lower: Array
    stretch: Array
    owner: Array  # the id of the constraint that each entry comes from

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array) -> RowBounds:
        return RowBounds(*(getattr(self, part.name)[chosen] for part in fields(self)))

    def shortfall(self, scores: Array) -> Array:
        return self.lower - self.signs * scores[self.rows]

    def by_owner(self) -> Iterator[tuple[int, slice]]:
        """Each constraint's id and its run of entries."""
        starts = np.flatnonzero(np.diff(self.owner, prepend=-1)).tolist()
        return ((int(self.owner[a]), slice(a, b)) for a, b in pairwise([*starts, len(self)]))

    def inequalities(self, design: Design) -> tuple[Matrix, Array]:
        """G and h such that G @ theta <= h."""
        return sp.csr_array(design.take(self.rows, -self.signs)), -self.lower

    def per_row(self, multipliers: Array, n_rows: int) -> Array:
        """The pull of these multipliers on each row's score."""
        return np.bincount(self.rows, multipliers * self.signs, n_rows).astype(np.float64)

    @staticmethod
    def join(parts: Sequence[RowBounds]) -> RowBounds:
        if not parts:
            return RowBounds(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, int))
        if len(parts) == 1:
            return parts[0]
        names = [part.name for part in fields(RowBounds)]
        return RowBounds(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def as_row_bounds(constraint: Constraint, data: Dataset) -> RowBounds | None:
    """The constraint as bounds on rows, however it is arranged; None if it is not one."""
    if not isinstance(constraint, Inequality):
        return None
    atom = _only_row_term(constraint.expr)
    if atom is None or constraint.shape != atom.shape:
        return None
    rows = atom.positions
    labels, owner = data.y[rows] if atom.signed else np.ones(len(rows)), np.full(len(rows), constraint.id)
    if constraint.args[1] is atom and _is_finite(lower := constraint.args[0].value):  # the usual form
        return RowBounds(rows, labels, np.full(len(rows), lower, float), np.ones(len(rows)), owner)

    def excess_at(level: float) -> Array:
        values = cp.Constant(np.full(atom.shape, level))
        return substitute(constraint.expr, lambda part: values if part is atom else None).value

    offset = excess_at(0.0)
    # A probe as large as the offset, or the slope would drown in it.
    probe = 2.0 ** np.ceil(np.log2(max(np.abs(offset[np.isfinite(offset)]).max(initial=0), 1.0)))
    with np.errstate(invalid="ignore"):
        slope = (offset - excess_at(probe)) / probe
    if not (np.isfinite(slope) & (slope != 0)).all():
        return None
    return RowBounds(rows, np.sign(slope) * labels, offset / np.abs(slope), np.abs(slope), owner)


def _is_finite(value: object) -> bool:
    return isinstance(value, float | np.ndarray) and bool(np.isfinite(value).all())


def _only_row_term(expression: Expression) -> RowValues | None:
    """The row term that the expression scales and shifts element by element, if it is no more than that."""
    while isinstance(expression, AddExpression | NegExpression | multiply | DivExpression):
        varying = [arg for arg in expression.args if arg.variables()]
        if len(varying) != 1:
            return None
        expression = varying[0]
    return expression if isinstance(expression, RowValues) else None
