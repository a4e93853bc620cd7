"""An affine function for each row. It refers to the user's matrices, and never multiplies them out."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.lin_ops.lin_utils import get_id

from ...common.process import cached_property
from ...common.types import Array, Expression, Matrix
from ...data.passes import times
from ...losses.shapes import common_value
from ..row_bounds import FEWEST_ROWS

Values = dict[Hashable, Array]  # flat, in column order, by the variable's id; and products, once they are known
_CANCELLED = 16 * np.finfo(float).eps


class Unrecognised(Exception):
    """Its text says why, and how to restate the term."""


@dataclass(frozen=True)
class Perturbation:
    """A variable that is held at 0, such as a loosening of each entry of a constraint.

    It is carried through every step, so the slope of the restated Lagrangian along it is that constraint's dual.
    """

    size: int
    id: int = field(default_factory=get_id)


@dataclass(frozen=True, eq=False)
class Block:
    """factors * (matrix @ variable[entries])[rows]; or with no matrix, factors * variable[rows]."""

    variable: Any
    rows: Array
    factors: Array
    matrix: Matrix | None = None
    entries: Array = field(default_factory=lambda: np.zeros(0, int))

    @property
    def key(self) -> Hashable:
        return self.variable.id, id(self.matrix), self.entries.tobytes()

    def joins(self, other: Block) -> bool:
        """Whether the two are multiples of one another, in every row that both count in."""
        if self.key != other.key:
            return False
        return self.rows is other.rows or not ((self.rows != other.rows) & (self.factors * other.factors != 0)).any()

    def value(self, values: Values) -> Array:
        if self.matrix is None:
            return self.factors * values[self.variable.id][self.rows]
        if self.key not in values:
            values[self.key] = times(self.matrix, values[self.variable.id][self.entries])
        return self.factors * values[self.key][self.rows]

    def gradient(self, weights: Array) -> Array:
        """Of weights @ the block, by the variable."""
        if self.matrix is None:
            return np.bincount(self.rows, weights * self.factors, self.variable.size)
        by_entry = np.bincount(self.rows, weights * self.factors, self.matrix.shape[0]) @ self.matrix
        return np.bincount(self.entries, by_entry, self.variable.size)

    def coefficients(self) -> Matrix:
        """With a column for each entry of the variable."""
        count, size = len(self.rows), self.variable.size
        if self.matrix is None:
            return sp.csr_array((self.factors, self.rows, np.arange(count + 1)), (count, size))
        spread = sp.csr_array(
            (np.ones(len(self.entries)), self.entries, np.arange(len(self.entries) + 1)), (len(self.entries), size)
        )
        return sp.diags_array(self.factors) @ self.matrix[self.rows] @ spread


def has_any(values: Array) -> bool:
    """Most that have a number other than 0 begin with one, which spares reading them all."""
    return bool(len(values) and (values[0] != 0 or values.any()))


def _summed(first: Array, second: Array) -> Array:
    """With 0 where they cancel but for rounding, as q and 1 - q do with 1."""
    if not has_any(second):
        return first
    if not has_any(first):
        return second
    total = first + second
    total *= np.abs(total) >= _CANCELLED * np.abs(first)
    return total


@dataclass(frozen=True, eq=False)
class Affine:
    constant: Array
    blocks: tuple[Block, ...] = ()

    @staticmethod
    def of(variable: Any) -> Affine:
        return Affine(np.zeros(variable.size), (Block(variable, np.arange(variable.size), np.ones(variable.size)),))

    def __len__(self) -> int:
        return len(self.constant)

    def __add__(self, other: Affine) -> Affine:
        blocks = list(self.blocks)
        for new in other.blocks:
            if (k := next((k for k, old in enumerate(blocks) if old.joins(new)), None)) is None:
                blocks.append(new)
                continue
            old = blocks[k]
            rows = old.rows if old.rows is new.rows else np.where(old.factors != 0, old.rows, new.rows)
            blocks[k] = replace(old, rows=rows, factors=_summed(old.factors, new.factors))
        return Affine(_summed(self.constant, other.constant), tuple(each for each in blocks if has_any(each.factors)))

    def __mul__(self, factors: Array | float) -> Affine:
        if np.all(factors == 1) if isinstance(factors, np.ndarray) else factors == 1:
            return self
        blocks = (replace(each, factors=each.factors * factors) for each in self.blocks)
        constant = self.constant * factors if has_any(self.constant) else self.constant
        return Affine(constant, tuple(each for each in blocks if has_any(each.factors)))

    def __sub__(self, other: Affine) -> Affine:
        return self + other * -1.0

    def __getitem__(self, rows: Array) -> Affine:
        blocks = (replace(each, rows=each.rows[rows], factors=each.factors[rows]) for each in self.blocks)
        return Affine(self.constant[rows], tuple(each for each in blocks if has_any(each.factors)))

    def shifted(self, amounts: Array | float) -> Affine:
        return replace(self, constant=self.constant + amounts)

    def only(self, wanted: Callable[[Block], bool]) -> Affine:
        """Without its constant."""
        return Affine(np.zeros(len(self)), tuple(filter(wanted, self.blocks)))

    @cached_property
    def varying(self) -> tuple[Block, ...]:
        return tuple(each for each in self.blocks if not isinstance(each.variable, Perturbation))

    @property
    def unperturbed(self) -> Affine:
        return Affine(self.constant, self.varying)

    @property
    def perturbations(self) -> Affine:
        return self.only(lambda each: isinstance(each.variable, Perturbation))

    @property
    def products(self) -> list[Block]:
        return [each for each in self.blocks if each.matrix is not None]

    @property
    def by_row(self) -> list[Block]:
        """The blocks that give each row a direction of its own: products, and slack variables."""
        return [each for each in self.varying if each.matrix is not None or each.variable.size >= FEWEST_ROWS]

    @property
    def is_zero(self) -> bool:
        return not self.varying and not self.constant.any()

    @property
    def is_uniform(self) -> bool:
        """Whether every row has the same function."""
        parts = [self.constant, *(each.factors for each in self.varying)]
        is_one_row = all(each.rows.min() == each.rows.max() for each in self.varying)
        return is_one_row and all(common_value(part) is not None for part in parts)

    def share_of(self, other: Affine) -> Array:
        """For each row, the multiple of `other` that it holds, going by the blocks that are `by_row`."""
        ratio = np.zeros(len(self))
        for theirs in other.by_row:
            for ours in filter(theirs.joins, self.by_row):
                np.divide(ours.factors, theirs.factors, out=ratio, where=(theirs.factors != 0) & (ours.factors != 0))
        return ratio

    def multiple_of(self, other: Affine) -> tuple[Array, Affine] | None:
        """For each row a ratio, and what is left beside that multiple of `other`, if none of that is `by_row`."""
        if len(self) != len(other):
            return None
        left = self - other * (ratio := self.share_of(other))
        return None if left.by_row else (ratio, left)

    def value(self, values: Values) -> Array:
        return sum((each.value(values) for each in self.varying), self.constant)

    def size_at(self, values: Values) -> Array:
        """Of its terms, so that none cancels another."""
        return sum((np.abs(each.value(values)) for each in self.varying), np.abs(self.constant))

    def expression(self) -> Expression:
        parts = [each.coefficients() @ flat(each.variable) for each in self.varying]
        return sum(parts, cp.Constant(self.constant))

    def total(self) -> list[Expression]:
        """The terms of its sum over the rows."""
        parts = [each.gradient(np.ones(len(self))) @ flat(each.variable) for each in self.varying]
        return [*parts, cp.Constant(total)] if (total := self.constant.sum()) else parts


def is_run(positions: Array) -> bool:
    return bool((positions[1:] > positions[:-1]).all() and positions[-1] - positions[0] == len(positions) - 1)


def flat(expression: Expression) -> Expression:
    return expression if expression.ndim == 1 else cp.vec(expression, order="F")


def variables_of(functions: Iterable[Affine]) -> list[Any]:
    return list({block.variable.id: block.variable for each in functions for block in each.varying}.values())
