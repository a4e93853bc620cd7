"""Which parts of a statement have an entry for each row of data."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression, multiply
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.norm_inf import norm_inf
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.atoms.quad_form import QuadForm

from ...statement.statement import Statement
from ...statement.terms import REARRANGING, LossSum, RowValues
from ..row_bounds import FEWEST_ROWS, is_data_product
from .affine import Unrecognised

_KEEP_ENTRIES = Wrap, cp.conj, NegExpression, AddExpression, multiply, DivExpression, *REARRANGING
LINEAR = MulExpression, Sum, *_KEEP_ENTRIES
_REDUCTIONS = Sum, cp.norm1, norm_inf, cp.max, cp.min, cp.sum_largest, cp.log_sum_exp


class Rowwise:
    def __init__(self, statement: Statement) -> None:
        """Its `slacks` are the long variables that stand beside rows of data, or beside other such variables."""
        self._data, self.slacks = statement.data, list[Any]()
        self._known: dict[int, tuple[Any, bool]] = {}
        parts = [part for root in (statement.cost, *statement.constraints) for part in _parts(root)]
        products = [each for each in parts if is_data_product(each, statement.data)]
        if not products and not any(isinstance(each, RowValues) and each.size >= FEWEST_ROWS for each in parts):
            raise Unrecognised("they are written one by one, or in small groups. Write them as one product, X @ w")
        weights = {v.id for each in products for v in each.variables() if v.size < each.size} | {statement.w.id}
        meetings = [each for each in parts if isinstance(each, cp.Constraint | AddExpression | Elementwise)]
        while True:
            beside = (v for each in meetings if self.has(each) for v in entrywise(each))
            found = {v.id: v for v in beside if v.size >= FEWEST_ROWS and v.id not in weights}
            if len(found) <= len(self.slacks):
                return
            self.slacks, self._known = list(found.values()), {}

    def has(self, node: Any) -> bool:
        """Whether its entries belong to single rows. Those of a sum over rows do not."""
        if id(node) not in self._known:
            found = isinstance(node, RowValues) or any(node is each for each in self.slacks)
            if not (found := found or is_data_product(node, self._data)):
                keeps = isinstance(node, (cp.Constraint, Elementwise, *_KEEP_ENTRIES)) or node.size >= FEWEST_ROWS
                found = keeps and any(map(self.has, node.args))
            self._known[id(node)] = node, found
        return self._known[id(node)][1]

    def are_in(self, node: Any) -> bool:
        return any(isinstance(part, LossSum) or self.has(part) for part in _parts(node))

    def are_reduced_by(self, node: Any) -> bool:
        """Whether it is a sum, norm or extreme of rows that can be restated."""
        if isinstance(node, Power) and node.p.value == 2 and isinstance(node.args[0], Pnorm) and node.size == 1:
            return self.are_reduced_by(node.args[0])
        if self.has(node) or not any(map(self.has, node.args)):
            return False
        if isinstance(node, cp.quad_over_lin | QuadForm) and not node.args[1].variables():
            return not isinstance(node, QuadForm) or _is_diagonal(node.args[1].value)
        return isinstance(node, _REDUCTIONS) or type(node) is MulExpression or (isinstance(node, Pnorm) and node.p == 2)


def _is_diagonal(matrix: Any) -> bool:
    count = matrix.count_nonzero() if sp.issparse(matrix) else np.count_nonzero(matrix)
    return bool(count == np.count_nonzero(matrix.diagonal()))


def _parts(node: Any) -> list[Any]:
    seen, pending = {}, [node]
    while pending:
        if id(part := pending.pop()) not in seen:
            seen[id(part)] = part
            pending += part.args
    return list(seen.values())


def entrywise(node: Any) -> list[Any]:
    """The variables that reach the node entry by entry."""
    if isinstance(node, cp.Variable):
        return [node]
    keeps = isinstance(node, (cp.Constraint, Elementwise, *_KEEP_ENTRIES)) or node.size >= FEWEST_ROWS
    return [v for arg in node.args for v in entrywise(arg)] if keeps and not isinstance(node, RowValues) else []
