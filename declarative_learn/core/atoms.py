"""Row terms as private CVXPY atoms. They hold no data, so a program's size does not follow its rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from cvxpy import Variable
from cvxpy.atoms.atom import Atom

from ..losses.base import RowLoss
from ..losses.term import RowTerm
from .dataset import Argument, Dataset
from .design import Design
from .passes import at_hand, per_row
from .types import Array, Expression


class _RowAtom(Atom):
    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False

    def _outside_its_program(self, *_: Any, **__: Any) -> Any:
        raise ValueError(
            "Scores, margins and losses belong to their Program. Use solution.value(expression) for a "
            "value, or program.to_cvxpy() for a plain CVXPY problem."
        )

    numeric = graph_implementation = _grad = _outside_its_program


class RowValues(_RowAtom):
    """The scores, margins or residuals of some rows. `rows` is None for all of them."""

    def __init__(self, w: Expression, b: Expression, rows: Array | None, n_rows: int, of: Argument) -> None:
        self.rows, self.n_rows, self.of = rows, n_rows, of
        super().__init__(w, b)

    @property
    def positions(self) -> Array:
        return np.arange(self.n_rows) if self.rows is None else self.rows

    def __getitem__(self, key: Any) -> Expression:
        # A selection stays a row term, so that the fast path and conflicts still see its rows.
        is_selection = isinstance(key, slice | list | np.ndarray) and at_hand(self.rows) is self.rows
        if is_selection and (rows := self.positions[key]).ndim == 1 and rows.size:
            return RowValues(self.args[0], self.args[1], rows, self.n_rows, self.of)
        return super().__getitem__(key)

    def get_data(self) -> list[Any]:
        return [self.rows, self.n_rows, self.of]

    def shape_from_args(self) -> tuple[int, ...]:
        return (self.n_rows if self.rows is None else len(self.rows),)

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return True

    def name(self) -> str:
        return f"{self.of}({'' if self.rows is None else 'rows'})"


class LossSum(_RowAtom):
    """The weighted sum of a loss over some rows. `gains`, if given, stands for weight times label."""

    def __init__(
        self, w: Expression, b: Expression, rows: Array | None, loss: RowLoss, gains: Array | None = None
    ) -> None:
        self.rows, self.loss, self.gains = rows, loss, gains
        super().__init__(w, b)

    def terms(self, data: Dataset) -> list[RowTerm]:
        """Over every row of the data. Those outside the sum have weight 0."""
        weights, score_map = data.weights, data.score_map(self.loss._of)
        signs, target = score_map.signs, data.target if self.loss._of == "scores" else None
        if self.gains is not None:
            weights, signs = per_row(np.abs, self.gains), per_row(_signs_of, self.gains)
        if self.rows is not None:
            weights = per_row(_only_on, data.design, weights, self.rows)
        return [
            RowTerm(signs, score_map.constants, loss=c, weights=weights, target=target) for c in self.loss._curves()
        ]

    def get_data(self) -> list[Any]:
        return [self.rows, self.loss, self.gains]

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.loss._is_nonneg, False

    def is_atom_convex(self) -> bool:
        return self.loss.convex or self.loss._counts_errors  # a count becomes a sum of binary variables

    def is_atom_concave(self) -> bool:
        return False

    def name(self) -> str:
        return f"loss({self.loss.name!r})"


class Nonzeros(_RowAtom):
    """How many weights are not 0. It is restated in convex terms before a solver sees it."""

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def numeric(self, values: list[Array]) -> int:
        return int(np.count_nonzero(values[0]))


class WholeWeights(Variable):
    """The integers that w is set equal to."""


def _signs_of(gains: Array) -> Array:
    return np.where(gains > 0, 1.0, -1.0)


def _only_on(design: Design, weights: Array, rows: Array) -> Array:
    return weights * np.bincount(design.locate(rows)[1], minlength=design.n_rows)


def substitute(node: Any, replace: Callable[[Any], Expression | None]) -> Any:
    """Rebuild an expression or constraint, or a list of them, with `replace(part)` wherever that is not None.

    A rebuilt constraint keeps its id.
    """
    rebuilt: dict[int, Any] = {}

    def visit(part: Any) -> Any:
        if id(part) not in rebuilt:
            new = replace(part)
            if new is None:
                args = [visit(arg) for arg in part.args]
                new = part if all(a is b for a, b in zip(args, part.args, strict=True)) else part.copy(args)
            rebuilt[id(part)] = new
        return rebuilt[id(part)]

    return [visit(each) for each in node] if isinstance(node, list) else visit(node)


def find(node: Any, kind: type) -> Iterator[Any]:
    """Each part of an expression or constraint that is of this kind, once."""
    seen, pending = set(), [node]
    while pending:
        part = pending.pop()
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, kind):
                yield part
            else:
                pending.extend(reversed(part.args))
