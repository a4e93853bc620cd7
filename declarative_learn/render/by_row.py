"""When an expression can be printed for one row i, and when a broadcast can go unsaid."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.process import cached_property
from ..common.types import Constraint, Expression
from ..data.passes import at_hand
from ..statement.statement import Statement
from ..statement.terms import RowValues
from .atoms import BROADCASTS, is_entrywise, kind
from .selections import Selections
from .symbols import given_name, is_uniform

LEAF = cp.Variable | cp.Parameter | cp.Constant
INDEXING = ("index", "special_index")


def is_filled(node: Expression) -> bool:
    """Whether it is an unnamed array of one number."""
    return isinstance(node, cp.Constant) and given_name(node) is None and is_uniform(node.value)


def shows_shape(node: Expression) -> bool:
    """Whether its shape can still be read from it once its broadcasts are left out."""
    if kind(node) in BROADCASTS or is_filled(node):
        return False
    return not is_entrywise(node) or any(arg.shape == node.shape and shows_shape(arg) for arg in node.args)


def operands(node: Expression | Constraint) -> Iterator[Expression]:
    """The arrays that `node` combines entry by entry."""
    if is_entrywise(node):
        for arg in node.args:
            yield from operands(arg)
    elif isinstance(node, RowValues) or (node.size > 1 and not is_filled(node)):
        yield node


def _are_same(rows: Any, others: Any) -> bool:
    if rows is None or others is None or at_hand(rows) is None or at_hand(others) is None:
        return rows is others
    return np.array_equal(rows, others)


class RowFinder:
    def __init__(self, statement: Statement, selections: Selections) -> None:
        self._statement, self._selections = statement, selections

    @cached_property
    def _per_row(self) -> set[int]:
        """The variables that stand beside every row's score or margin, as a slack does."""
        groups = (list(operands(each)) for each in self._statement.constraints if is_entrywise(each))
        beside = (g for g in groups if any(isinstance(each, RowValues) and each.rows is None for each in g))
        return {id(each) for group in beside for each in group if isinstance(each, cp.Variable)}

    def rows_of(self, node: Expression | Constraint) -> RowValues | None:
        """Row values that run over the same rows as `node`, if it can be written by putting i on each array in it."""
        statement, found = self._statement, list(operands(node))
        first = next((each for each in found if isinstance(each, RowValues)), None)
        if first is None and statement.data.width == 1 and any(id(each) in self._per_row for each in found):
            first = RowValues(statement.w, statement.b, None, statement.data.n_rows, "scores")
        if first is None or node.shape != first.shape:
            return None
        return first if all(each.shape == first.shape and self._follows(each, first) for each in found) else None

    def _follows(self, node: Expression, first: RowValues) -> bool:
        if isinstance(node, RowValues):
            return _are_same(node.rows, first.rows)
        if first.width > 1:
            return False
        if kind(node) in INDEXING and isinstance(whole := node.args[0], LEAF) and whole.shape == (first.n_rows,):
            return _are_same(self._selections.chosen(node), first.rows)
        return first.rows is None and isinstance(node, LEAF)
