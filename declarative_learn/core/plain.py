"""Lower the commonest statement: multiples of ‖w‖² and of losses, with bounds on rows or on single weights.

CVXPY's compiler would take longer over it than the whole solve does, on small data and on very wide data.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import multiply
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.constraints import Inequality

from .atoms import LossSum, SquaredError
from .conic import Cones, ConicProgram
from .lowered import Lowered, loss_term, weight_units
from .row_bounds import RowBounds
from .statement import Statement
from .types import Array, Constraint, Expression


@dataclass(frozen=True)
class _WeightBounds:
    """sign * w[columns] <= limits."""

    owner: int
    sign: float
    columns: Array
    limits: Array


class Plain(Lowered):
    @classmethod
    def of(cls, statement: Statement, bounds: RowBounds, others: list[Constraint]) -> Plain | None:
        terms = _plain_terms(statement.cost, statement.w)
        if terms is None or None in (limits := [_as_weight_bounds(each, statement.w) for each in others]):
            return None
        return cls(statement, terms, bounds, [each for each in limits if each])

    def __init__(
        self,
        statement: Statement,
        terms: list[tuple[LossSum | SquaredError | None, float]],
        bounds: RowBounds,
        limits: list[_WeightBounds],
    ) -> None:
        data, design = statement.data, statement.data.design
        priced = [(atom, factor) for atom, factor in terms if atom is not None]
        losses = tuple(loss_term(atom, data, design.size + k, factor) for k, (atom, factor) in enumerate(priced))
        size, ridge = design.size + len(losses), sum(factor for atom, factor in terms if atom is None)
        curved = design.n_features if ridge else 0
        starts = np.minimum(np.arange(size + 1), curved)
        P = sp.csr_array((np.full(curved, 2.0 * ridge), starts[:curved], starts), (size, size))
        columns = np.concatenate([np.zeros(0, int), *(each.columns for each in limits)])
        signs = np.concatenate([[], *(np.full(len(each.columns), each.sign) for each in limits)])
        A = sp.csr_array((signs, columns, np.arange(len(columns) + 1)), (len(columns), size))
        costs = np.append(np.zeros(design.size), [factor for _, factor in priced])
        b = np.concatenate([[], *(each.limits for each in limits)])
        self.statement, self.losses, self.bounds, self._limits = statement, losses, bounds, limits
        self.conic = ConicProgram(P, costs, 0.0, A, b, Cones(nonneg=len(b)))
        self.units = np.append(weight_units(design, self.score_unit), np.ones(len(losses)))

    def variable_values(self, x: Array) -> dict[int, Array]:
        return {}

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        parts = np.split(per_row, np.cumsum([len(each.columns) for each in self._limits], dtype=int))
        return {each.owner: part for each, part in zip(self._limits, parts, strict=False)}


def _number(node: Expression) -> float | None:
    value = None if node.variables() or node.shape != () else node.value
    return float(value) if value is not None and np.isfinite(value) else None


def _plain_terms(
    node: Expression, w: Expression, factor: float = 1.0
) -> list[tuple[LossSum | SquaredError | None, float]] | None:
    """Each loss, or None for ‖w‖², with its factor. None if the expression has anything else."""
    if _number(node) == 0:
        return []
    if isinstance(node, LossSum | SquaredError):
        return [(node, factor)]
    if isinstance(node, quad_over_lin) and node.args[0] is w and node.shape == () and _number(node.args[1]) == 1:
        return [(None, factor)]
    if isinstance(node, multiply):
        for number, other in (node.args, node.args[::-1]):
            if (value := _number(number)) is not None and value > 0:
                return _plain_terms(other, w, factor * value)
    if isinstance(node, AddExpression):
        parts = [_plain_terms(arg, w, factor) for arg in node.args]
        return None if None in parts else [term for part in parts for term in part or ()]
    return None


def _as_weight_bounds(constraint: Constraint, w: Expression) -> _WeightBounds | None:
    if not isinstance(constraint, Inequality):
        return None
    for sign, (side, other) in ((1.0, constraint.args), (-1.0, constraint.args[::-1])):
        is_selection = isinstance(side, index | special_index) and side.args[0] is w
        if (side is w or is_selection) and side.shape == constraint.shape and side.ndim < 2 and not other.variables():
            if not isinstance(other.value, float | np.ndarray) or not np.isfinite(other.value).all():
                return None
            columns = np.ravel(side.numeric([np.arange(w.size)]) if is_selection else np.arange(w.size)).astype(int)
            return _WeightBounds(constraint.id, sign, columns, sign * np.broadcast_to(other.value, columns.shape))
    return None
