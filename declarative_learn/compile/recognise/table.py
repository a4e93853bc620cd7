"""One table whose scores give every argument. It is the user's own matrix where that will do, and otherwise a copy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix
from ...losses.shapes import common_value
from .affine import Affine, Block, is_run, variables_of

_SPARSE = 6  # a table is kept sparse if at most one cell in so many is filled


@dataclass(frozen=True)
class Place:
    """An argument is signs * the table's scores[rows], plus its own constant."""

    rows: Array
    signs: Array


class Table:
    def __init__(self, arguments: list[Affine], usual_intercept: Any, may_turn: bool) -> None:
        """Unless it `may_turn` rows by their signs, each is its argument as it is."""
        self._sources: list[Affine] = []
        found = [self._home_of(each.only(each.varying.__contains__)) for each in arguments]
        self._drop_unused_rows(found)
        self.intercept = self._find_intercept(usual_intercept) if may_turn else None
        self.variables = [each for each in variables_of(self._sources) if each is not self.intercept]
        turns = [self._turns(source) if may_turn else np.ones(len(source)) for source in self._sources]
        self._sources = [source * turn for source, turn in zip(self._sources, turns, strict=True)]
        starts = np.cumsum([0, *map(len, self._sources)])
        self.places = [Place(starts[k] + rows, signs * turns[k][rows]) for k, rows, signs in found]
        self.X = self._matrix(starts)

    def rows_of(self, matrix: Matrix, rows: list[int]) -> list[int]:
        """The rows of that matrix from which these of the table were made."""
        parts = (
            [b.rows for b in each.products if b.matrix is matrix] or [np.full(len(each), -1)] for each in self._sources
        )
        origins = np.concatenate([np.zeros(0, int), *(each[0] for each in parts)])
        return sorted(set(origins[rows].tolist()) - {-1})

    def _home_of(self, argument: Affine) -> tuple[int, Array, Array]:
        """The source that holds its rows, and its place there. Terms on the same rows of a matrix share one."""
        whole, rows, signs = _on_whole_matrix(argument)
        for k, source in enumerate(self._sources):
            if (found := whole.multiple_of(source)) and found[1].is_zero and (np.abs(found[0]) == 1).all():
                return k, rows, signs * found[0][rows]
        self._sources.append(whole)
        return len(self._sources) - 1, rows, signs

    def _drop_unused_rows(self, found: list[tuple[int, Array, Array]]) -> None:
        for k, source in enumerate(self._sources):
            is_used = np.bincount(np.concatenate([rows for j, rows, _ in found if j == k]), minlength=len(source)) > 0
            if not is_used.all():
                self._sources[k], renumbered = source[np.flatnonzero(is_used)], np.cumsum(is_used) - 1
                found[:] = [(j, renumbered[rows] if j == k else rows, signs) for j, rows, signs in found]

    def _find_intercept(self, usual: Any) -> Any:
        """A single number that every row has once. The solvers can then centre the columns."""
        for variable in sorted(variables_of(self._sources), key=lambda each: each is not usual):
            blocks = [[b for b in source.blocks if b.variable is variable] for source in self._sources]
            if variable.size == 1 and all(
                len(own) == 1 and own[0].matrix is None and (np.abs(own[0].factors) == 1).all() for own in blocks
            ):
                return variable if len(variables_of(self._sources)) > 1 else None
        return None

    def _turns(self, source: Affine) -> Array:
        """The signs that give the intercept, or else the matrix, as it is."""
        own = [block for block in source.blocks if block.variable is self.intercept] or source.products
        return np.where(own[0].factors < 0, -1.0, 1.0) if own else np.ones(len(source))

    def _matrix(self, starts: Array) -> Matrix:
        sizes = [each.size for each in self.variables]
        first = {each.id: at for each, at in zip(self.variables, np.cumsum([0, *sizes]), strict=False)}
        shape = int(starts[-1]), sum(sizes)
        placed = [
            (at, b)
            for at, source in zip(starts, self._sources, strict=False)
            for b in source.blocks
            if b.variable.id in first
        ]
        if not placed:
            return np.zeros((max(shape[0], 1), 1))
        if len(placed) == 1 and _is_as_given(only := placed[0][1]) and only.matrix.shape == shape:  # type: ignore[union-attr]
            return only.matrix
        if _SPARSE * sum(map(_filled_cells, (block for _, block in placed))) < shape[0] * shape[1]:
            parts = [(at, first[b.variable.id], sp.coo_array(b.coefficients())) for at, b in placed]
            cells = zip(*((each.data, each.row + at, each.col + left) for at, left, each in parts), strict=True)
            values, rows, columns = map(np.concatenate, cells)
            return sp.csr_array((values, (rows, columns)), shape)
        X = np.zeros(shape)
        for at, block in placed:
            _add_to(X[at : at + len(block.rows), first[block.variable.id] :], block)
        return X


def _is_as_given(block: Block) -> bool:
    return (
        block.matrix is not None and is_run(block.rows) and is_run(block.entries) and bool((block.factors == 1).all())
    )


def _filled_cells(block: Block) -> float:
    return int(np.count_nonzero(block.factors)) * (
        1 if block.matrix is None else block.matrix.size / block.matrix.shape[0]
    )


def _add_to(cells: Array, block: Block) -> None:
    """`cells` begins at the block's first row and its variable's first column."""
    if block.matrix is None:
        cells[np.arange(len(cells)), block.rows] += block.factors
        return
    rows, entries = block.rows, block.entries
    part = block.matrix[slice(rows[0], rows[-1] + 1) if is_run(rows) else rows]
    part = part.toarray() if sp.issparse(part) else part
    columns = slice(entries[0], entries[-1] + 1) if is_run(entries) else entries
    cells[:, columns] += part if (block.factors == 1).all() else part * block.factors[:, None]


def _on_whole_matrix(argument: Affine) -> tuple[Affine, Array, Array]:
    """The same function on every row of its matrix, and its rows and signs there; or else itself."""
    if len(products := argument.products) == 1 and (np.abs(signs := products[0].factors) == 1).all():
        rows, count = products[0].rows, products[0].matrix.shape[0]  # type: ignore[union-attr]
        others = [replace(each, factors=each.factors * signs) for each in argument.blocks if each.matrix is None]
        if np.bincount(rows).max() == 1 and all(not np.ptp(b.rows) and common_value(b.factors) for b in others):
            blocks = [replace(b, rows=np.full(count, b.rows[0]), factors=np.full(count, b.factors[0])) for b in others]
            whole = replace(products[0], rows=np.arange(count), factors=np.ones(count))
            return Affine(np.zeros(count), (whole, *blocks)), rows, signs
    return argument, np.arange(len(argument)), np.ones(len(argument))
