"""Lower a statement through CVXPY."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from .atoms import LossSum, SquaredError, substitute
from .canonical import Canonical
from .compiled import LossTerm
from .conic import ConicProgram, inherited_units
from .lowered import Lowered, loss_term, weight_units
from .row_bounds import RowBounds
from .row_map import RowMap, as_row_map
from .statement import Statement
from .types import Array, Constraint, Expression, Matrix


class General(Lowered):
    """Any convex statement.

    CVXPY never sees X, since row terms become variables. With `expand_losses`, each loss of the margin is written
    out in cones; without, it stays a `LossTerm`.
    """

    def __init__(self, statement: Statement, bounds: RowBounds, others: list[Constraint], expand_losses: bool) -> None:
        self.statement, self.bounds = statement, bounds
        self._expand_losses = expand_losses
        self._stand_ins: dict[int, Expression] = {}
        self._row_variables: list[tuple[Expression, RowMap]] = []
        self._loss_variables: list[tuple[Expression, LossSum | SquaredError]] = []

        general = substitute(others, self._stand_in)
        cost = substitute(statement.cost, self._stand_in)
        # CVXPY does not canonicalise a problem that has no variable.
        self._canonical = Canonical(cost if cost.variables() else cost + 0 * statement.w[0], general)
        self._row_variables = [pair for pair in self._row_variables if self._canonical.columns(pair[0]).size]
        self.row_maps = tuple(row_map for _, row_map in self._row_variables)
        self._place, size = self._places()
        self.conic = _reordered(self._canonical.conic, self._place, size)
        self.losses = tuple(self._loss_term(*pair) for pair in self._loss_variables)
        self.units = self._measure_units()

    def _stand_in(self, part: Any) -> Expression | None:
        if id(part) not in self._stand_ins and (new := self._new_stand_in(part)) is not None:
            self._stand_ins[id(part)] = new
        return self._stand_ins.get(id(part))

    def _new_stand_in(self, part: Any) -> Expression | None:
        data = self.statement.data
        if isinstance(part, SquaredError) or (isinstance(part, LossSum) and not self._expand_losses):
            self._loss_variables.append((cp.Variable(), part))
            return self._loss_variables[-1][0]
        if isinstance(part, LossSum):
            weights, signs = part.weights_and_signs(data)
            rows = np.flatnonzero(weights) if weights.any() else np.zeros(1, int)
            return weights[rows] @ part.loss.expression(self._row_variable(RowMap(rows, signs[rows]), rows.shape))
        row_map = as_row_map(part, data)
        return None if row_map is None else self._row_variable(row_map, part.shape)

    def _row_variable(self, row_map: RowMap, shape: tuple[int, ...]) -> Expression:
        self._row_variables.append((cp.Variable(shape), row_map))
        return self._row_variables[-1][0]

    def columns(self, variable: Expression) -> Array:
        """The columns of a variable that has no attributes."""
        return self._place[self._canonical.columns(variable)]

    def _places(self) -> tuple[Array, int]:
        """Our column for each of CVXPY's, and how many we have."""
        statement, design, columns = self.statement, self.statement.data.design, self._canonical.columns
        place = np.full(self._canonical.conic.size, -1)
        of_rows = np.concatenate([np.zeros(0, int), *(columns(variable) for variable, _ in self._row_variables)])
        place[of_rows] = 0
        of_w = columns(statement.w)
        place[of_w] = np.arange(len(of_w))
        if design.intercept:
            place[columns(statement.b)] = design.n_features
        later = np.append(np.flatnonzero(place < 0), of_rows)
        place[later] = design.size + np.arange(len(later))
        return place, design.size + len(later)

    def _loss_term(self, variable: Expression, atom: LossSum | SquaredError) -> LossTerm:
        conic, column = self.conic, int(self.columns(variable)[0])
        fixed = not conic.A.data[conic.A.indices == column].any() and not conic.curvature[column]
        return loss_term(atom, self.statement.data, column, float(conic.c[column]) if fixed else None)

    def _measure_units(self) -> Array:
        conic, design = self.conic, self.statement.data.design
        units = np.zeros(conic.size)
        units[: design.size], units[self.own_size :] = weight_units(design, self.score_unit), self.score_unit
        units[conic.integer] = units[[term.column for term in self.losses]] = 1.0
        return inherited_units(conic, units)

    def variable_values(self, y: Array) -> dict[int, Array]:
        return self._canonical.values(y[self._place])

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        return self._canonical.per_constraint(per_row)


def _reordered(conic: ConicProgram, place: Array, size: int) -> ConicProgram:
    def moved(matrix: Matrix) -> Matrix:
        parts = matrix.data.copy(), place[matrix.indices], matrix.indptr.copy()
        return sp.csr_array(parts, shape=(matrix.shape[0], size)).sorted_indices()

    P = conic.P.tocoo()
    return replace(
        conic,
        P=sp.csr_array((P.data, (place[P.row], place[P.col])), shape=(size, size)),
        c=np.bincount(place, conic.c, size),
        A=moved(conic.A),
        integer=place[conic.integer],
    )
