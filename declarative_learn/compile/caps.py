"""Constraints that a penalty could stand in for."""

from __future__ import annotations

from dataclasses import dataclass

import cvxpy as cp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import multiply
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.constraints import Inequality

from ..common.types import Constraint, Expression
from ..statement.terms import LossSum
from .lower import as_number, as_penalty, entries_of


@dataclass(frozen=True)
class Cap:
    """A constraint that says `expression <= limit`, of something that could be read off as a term of an objective."""

    constraint: Constraint
    expression: Expression
    limit: float
    stated_limit: float
    slope: float = 1.0  # of the limit, by the stated one


def as_cap(constraint: Constraint, w: Expression) -> Cap | None:
    if (
        not isinstance(constraint, Inequality)
        or constraint.shape
        or not (limit := as_number(constraint.args[1]) or 0.0) > 0
    ):
        return None
    if isinstance(node := constraint.args[0], Pnorm) and node.p == 2 and entries_of(node.args[0], w) is not None:
        return Cap(constraint, cp.sum_squares(node.args[0]), limit**2, limit, 2 * limit)
    return Cap(constraint, node, limit, limit) if _is_read_off(node, w) else None


def _is_read_off(node: Expression, w: Expression) -> bool:
    if isinstance(node, AddExpression):
        return all(_is_read_off(arg, w) for arg in node.args)
    if isinstance(node, multiply) and (as_number(node.args[0]) or 0.0) > 0:
        return _is_read_off(node.args[1], w)
    return isinstance(node, LossSum) or as_penalty(node, w) is not None
