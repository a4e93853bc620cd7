"""Row values outside a loss: bounded by constants, which solvers can take a few rows at a time, or as linear maps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression, multiply
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.constraints import Inequality

from ..common.types import Array, Constraint, Expression, Matrix
from ..data.dataset import Dataset, ScoreMap
from ..data.design import Design
from ..data.passes import Deferred, at_hand, per_row
from ..numerics.conic import rescaled
from ..statement.statement import Statement
from ..statement.terms import RowValues, substitute

_FEW = 64
FEWEST_ROWS = 50  # for a term over them to be worth recognising


@dataclass(frozen=True)
class RowBounds:
    """signs * scores[rows] >= lower. Each entry is `stretch` times smaller than the constraint as written."""

    rows: Array
    signs: Array
    lower: Array
    stretch: Array
    owner: Array  # the id of the constraint that each entry comes from
    stated: Array  # `lower`, before the score map's constants were taken off it
    block_ids: Array | None = None  # on a block, what tells each entry from those on other blocks

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Array) -> RowBounds:
        return RowBounds(*(part[chosen] for part in self._parts))

    @property
    def _parts(self) -> tuple[Array, ...]:
        return self.rows, self.signs, self.lower, self.stretch, self.owner, self.stated

    @property
    def ids(self) -> Array:
        return np.arange(len(self)) if self.block_ids is None else self.block_ids

    @property
    def excludes_origin(self) -> bool:
        return bool((self.lower > 0).any())

    def shortfall(self, scores: Array) -> Array:
        return self.lower - self.signs * scores[self.rows]

    def by_owner(self) -> Iterator[tuple[int, slice]]:
        """Each constraint's id and its run of entries."""
        starts = [0, *(np.flatnonzero(self.owner[1:] != self.owner[:-1]) + 1).tolist()] if len(self) else []
        return ((int(self.owner[a]), slice(a, b)) for a, b in pairwise([*starts, len(self)]))

    def inequalities(self, design: Design) -> tuple[Matrix, Array]:
        """G and h such that G @ theta <= h."""
        return sp.csr_array(design.take(self.rows, -self.signs)), -self.lower

    def per_row(self, multipliers: Array, n_rows: int) -> Array:
        """Minus their gradient by each score."""
        return np.bincount(self.rows, multipliers * self.signs, n_rows).astype(np.float64)

    @staticmethod
    def join(parts: Sequence[RowBounds]) -> RowBounds:
        if any(at_hand(part) is None for part in parts):
            deferred: list[Any] = [part for part in parts if len(part)]
            listed = frozenset().union(*(part.listed for part in deferred))
            count, excludes = sum(map(len, deferred)), any(part.excludes_origin for part in deferred)
            return bounds_from(_joined_on_block, *deferred, count=count, excludes_origin=excludes, listed=listed)
        if not parts:
            return RowBounds(np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0), np.zeros(0, int), np.zeros(0))
        if len(parts) == 1:
            return parts[0]
        return RowBounds(*map(np.concatenate, zip(*(part._parts for part in parts), strict=True)))


def _joined_on_block(*parts: RowBounds) -> RowBounds:
    ids = np.concatenate([part.ids * len(parts) + k for k, part in enumerate(parts)])
    return replace(RowBounds.join(parts), block_ids=ids)


class _PartitionedBounds(Deferred):
    count: int
    excludes_origin: bool
    listed: frozenset[int]  # the constraints that name their rows one by one

    def __len__(self) -> int:
        return self.count


def bounds_from(
    work: Callable[..., RowBounds],
    *arguments: Any,
    count: int,
    excludes_origin: bool = False,
    listed: frozenset[int] = frozenset(),
) -> Any:
    """`per_row` for bounds. The keywords are what can be told of them without a pass."""
    if not isinstance(made := per_row(work, *arguments), Deferred):
        return made
    bounds = _PartitionedBounds.like(made)
    bounds.count, bounds.excludes_origin, bounds.listed = count, excludes_origin, listed
    return bounds


@dataclass(frozen=True)
class Entries:
    """A number for each entry of one constraint. Over very many rows elsewhere, only their `summary`."""

    values: Array
    ids: Array | None = None
    summary: Callable[[Array], Any] | None = None

    def __add__(self, other: Entries) -> Entries:
        values = np.append(self.values, other.values)
        if self.summary is not None:
            return Entries(np.array([self.summary(values)]), None, self.summary)
        assert self.ids is not None and other.ids is not None
        order = np.argsort(ids := np.append(self.ids, other.ids))
        return Entries(values[order], ids[order])


def listed_owners(bounds: RowBounds) -> frozenset[int] | None:
    """The constraints whose every entry is reported. None stands for all."""
    return getattr(bounds, "listed", None)


def per_constraint(
    bounds: RowBounds, values: Array, listed: frozenset[int] | None, summary: Callable[[Array], Any]
) -> dict[int, Entries]:
    return {
        owner: Entries(values[run], None if listed is None else bounds.ids[run])
        if listed is None or owner in listed
        else Entries(np.array([summary(values[run])]), None, summary)
        for owner, run in bounds.by_owner()
    }


def as_row_bounds(constraint: Constraint, data: Dataset) -> RowBounds | None:
    """The constraint as bounds on rows, however it is arranged; None if it is not one."""
    if not isinstance(constraint, Inequality):
        return None
    atom = _only_row_term(constraint.expr)
    if atom is None or constraint.shape != atom.shape or (levels := _levels(constraint, atom)) is None:
        return None
    if at_hand(atom.rows) is not atom.rows and any(np.size(each) > 1 for each in levels):
        return None
    score_map = data.score_map(atom.of)
    flat = [np.broadcast_to(each, atom.shape).ravel("F") if np.size(each) > 1 else each for each in levels]
    return bounds_from(
        bounds_on,
        *(data.design, atom.rows, score_map, *flat, constraint.id),
        count=atom.size,
        excludes_origin=bool(score_map.constants or np.any(levels[1] > 0)),
        listed=frozenset([constraint.id] if isinstance(atom.rows, np.ndarray) else []),
    )


def bounds_on(
    design: Design, rows: Array | None, score_map: ScoreMap, side: Any, lower: Any, stretch: Any, owner: int
) -> RowBounds:
    """side * arguments >= lower. Each is one number, or one for each of `rows`."""
    ids, rows = design.locate(rows)

    def each(values: Any) -> Array:
        return np.array(values[ids], float) if np.size(values) > 1 else np.full(len(rows), np.ravel(values)[0], float)

    score_map, side, lower = score_map[rows], each(side), each(lower)
    net, block_ids = lower - side * score_map.at_zero(), ids if isinstance(ids, np.ndarray) else None
    return RowBounds(rows, side * score_map.signs, net, each(stretch), np.full(len(rows), owner), lower, block_ids)


def _levels(constraint: Constraint, atom: RowValues) -> tuple[Any, Any, Any] | None:
    """side, lower and stretch: each one number if it can be, so that nothing here grows with the rows."""
    if constraint.args[1] is atom and _is_finite(lower := constraint.args[0].value):  # the usual form
        return 1.0, lower, 1.0

    def excess_at(level: float) -> Array:
        def scalar(part: Any) -> Expression | None:
            return cp.Constant(level) if part is atom else part.args[0] if isinstance(part, Promote) else None

        return np.asarray(substitute(constraint.expr, scalar).value)

    offset = excess_at(0.0)
    # A probe as large as the offset, or the slope would drown in it.
    probe = 2.0 ** np.ceil(np.log2(max(np.abs(offset[np.isfinite(offset)]).max(initial=0), 1.0)))
    with np.errstate(invalid="ignore"):
        slope = (offset - excess_at(probe)) / probe
    if not (np.isfinite(slope) & (slope != 0)).all():
        return None
    return np.sign(slope), offset / np.abs(slope), np.abs(slope)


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


@dataclass(frozen=True)
class RowMap:
    """mix @ (signs * scores[rows]). With no `mix`, each row stands alone."""

    rows: Array
    signs: Array
    mix: Array | None = None
    owner: int = -1  # of the row term that it has written out

    def matrix(self, design: Design) -> Matrix:
        """The map from theta."""
        if self.mix is None:
            return sp.csr_array(design.take(self.rows, self.signs))
        return sp.csr_array([design.combine(self.transposed(unit, design.n_rows)) for unit in np.eye(len(self.mix))])

    @property
    def size(self) -> int:
        return len(self.rows if self.mix is None else self.mix)

    def __abs__(self) -> RowMap:
        return RowMap(self.rows, np.abs(self.signs), None if self.mix is None else np.abs(self.mix))

    def apply(self, per_row: Array) -> Array:
        """The map, from the scores or from each column of a matrix."""
        signed = (per_row[self.rows].T * self.signs).T
        return signed if self.mix is None else self.mix @ signed

    def of_rows(self, rows: Matrix) -> Matrix:
        """`apply`, for a CSR array."""
        signed = rescaled(rows[self.rows], self.signs)
        return signed if self.mix is None else sp.csr_array(self.mix @ signed)

    def transposed(self, values: Array, n_rows: int) -> Array:
        """The transposed map, back to the rows' scores."""
        return np.bincount(self.rows, self.signs * (values if self.mix is None else values @ self.mix), n_rows)


def as_row_map(part: Any, data: Dataset) -> tuple[RowMap, Any] | None:
    """Row values; or a few weighted sums of them, which then cost a pass each and no variable per row.

    The map is linear, so its value at w = 0, b = 0 comes beside it.
    """
    part, mix = _as_mix(part) or (part, None)
    if not isinstance(part, RowValues):
        return None
    score_map = data.score_map(part.of)[part.positions]
    constant = score_map.at_zero()
    return RowMap(part.positions, score_map.signs, mix), mix @ constant if np.ndim(
        constant
    ) and mix is not None else constant


def _as_mix(part: Any) -> tuple[RowValues, Array] | None:
    if type(part) is MulExpression and part.size <= _FEW:
        factor, other = part.args if isinstance(part.args[1], RowValues) else part.args[::-1]
        if (
            isinstance(other, RowValues)
            and other.ndim == 1
            and not factor.variables()
            and isinstance(factor.value, np.ndarray)
        ):
            return other, np.atleast_2d(factor.value if factor is part.args[0] else factor.value.T)
    return None


def is_data_product(part: Any, data: Dataset) -> bool:
    """Whether it is unknowns times a matrix of rows: the program's own X, or any that is tall, or one column."""
    if type(part) is multiply and part.ndim == 1 and part.size >= FEWEST_ROWS:
        weight, column = part.args if part.args[0].variables() else part.args[::-1]
        is_column = isinstance(weight, Promote) and weight.is_affine() and not isinstance(column, Promote)
        return is_column and bool(weight.variables()) and bool(np.ptp(np.abs(column.value)))  # signs are no data
    if type(part) is not MulExpression or part.size < FEWEST_ROWS:
        return False
    left, right = part.args
    shape: Any = left.shape if not left.variables() else right.shape[::-1] if not right.variables() else ()
    is_own = shape == (data.given.n_rows, data.given.n_features)
    return (
        len(shape) == 2 and shape[0] >= FEWEST_ROWS and (is_own or shape[0] >= 2 * shape[1]) and bool(part.variables())
    )


def has_terms_to_recognise(statement: Statement) -> bool:
    """Whether many rows stand anywhere but in a loss, a bound on rows or a few weighted sums."""
    if statement.data.access.is_limited or not statement.is_convex:
        return False
    is_bound = (isinstance(c, Inequality) and _only_row_term(c.expr) is not None for c in statement.constraints)
    pending, seen = (
        [statement.cost, *(c for c, known in zip(statement.constraints, is_bound, strict=True) if not known)],
        set(),
    )
    products = 0  # rows may be written one by one
    while pending:
        if id(part := pending.pop()) in seen or _as_mix(part):
            continue
        if (isinstance(part, RowValues) and part.size >= FEWEST_ROWS) or is_data_product(part, statement.data):
            return True
        seen.add(id(part))
        pending += part.args
        if type(part) is MulExpression and (products := products + 1) >= FEWEST_ROWS:
            return True
    return False
