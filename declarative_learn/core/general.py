"""Compile a statement through CVXPY."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from .atoms import LossSum, substitute
from .canonical import Canonical
from .compiled import Compiled, LossTerm, RowProgram, row_sizes
from .conic import ConicProgram, row_max, single_variable_rows, widened
from .row_bounds import RowBounds
from .row_map import RowMap, as_row_map
from .statement import Statement
from .types import Array, Constraint, Expression, Matrix


class General(Compiled):
    """Any convex statement.

    CVXPY never sees X. Row terms become variables; after canonicalisation one linear map, `_to_stated`,
    puts in their rows and the standardised variables. With `expand_losses`, each loss is written out in
    cones; without, it stays a `LossTerm`.
    """

    def __init__(self, statement: Statement, bounds: RowBounds, others: list[Constraint], expand_losses: bool) -> None:
        self.statement = statement
        data = statement.data
        self._expand_losses = expand_losses
        self._stand_ins: dict[int, Expression] = {}
        self._row_variables: list[tuple[Expression, RowMap]] = []
        self._loss_variables: list[tuple[Expression, LossSum]] = []

        general = substitute(others, self._stand_in)
        cost = substitute(statement.cost, self._stand_in)
        # CVXPY does not canonicalise a problem that has no variable.
        self.canonical = Canonical(cost if cost.variables() else cost + 0 * statement.w[0], general)

        stated = self.canonical.conic
        self._units = self._measure_units()
        self._to_stated, column_of = self._substitution()
        T = self._to_stated
        conic = replace(
            stated,
            P=sp.csr_array(T.T @ stated.P @ T),
            c=stated.c @ T,
            A=sp.csr_array(stated.A @ T),
            integer=column_of[stated.integer],
        )
        losses = tuple(self._loss_term(conic, column_of, *pair) for pair in self._loss_variables)
        self.program = RowProgram(conic, data.design, losses, bounds, data.weights)

    def _stand_in(self, part: Any) -> Expression | None:
        if id(part) not in self._stand_ins and (new := self._new_stand_in(part)) is not None:
            self._stand_ins[id(part)] = new
        return self._stand_ins.get(id(part))

    def _new_stand_in(self, part: Any) -> Expression | None:
        data = self.statement.data
        if isinstance(part, LossSum) and not self._expand_losses:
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

    def _loss_term(self, conic: ConicProgram, column_of: Array, variable: Expression, atom: LossSum) -> LossTerm:
        data = self.statement.data
        column = int(column_of[self.canonical.columns(variable)[0]])
        fixed = not conic.A.data[conic.A.indices == column].any() and not conic.curvature[column]
        price = float(conic.c[column]) if fixed else None
        return LossTerm(atom.loss, *atom.weights_and_signs(data), column, price)

    def _measure_units(self) -> Array:
        """A natural size for each stated variable. Helper variables inherit it along the rows that they share."""
        stated, design = self.canonical.conic, self.statement.data.design
        units = np.zeros(stated.size)
        units[stated.integer] = 1.0
        known: list[tuple[Expression, Any]] = [(self.statement.w, 1 / design.scale)]
        known += [(self.statement.b, 1.0)] if design.intercept else []
        known += [(variable, 1.0) for variable, _ in (*self._row_variables, *self._loss_variables)]
        for variable, unit in known:
            if (columns := self.canonical.columns(variable)).size:
                units[columns] = unit
        if not units.all():
            inverse = sp.csr_array(stated.A.T)
            inverse.eliminate_zeros()
            inverse.data = 1 / inverse.data
            for _ in range(8):  # as deep as atoms nest in practice; the rest keep the unit 1
                inherited = row_max(inverse, stated.cones.block_max(row_max(stated.A, units)))
                if not inherited[units == 0].any():
                    break
                units = np.where(units > 0, units, inherited)
        return np.where(units > 0, units, 1.0)

    def _substitution(self) -> tuple[Matrix, Array]:
        """T with stated variables = T @ x, and the column in x of each stated variable that keeps one."""
        design, size = self.statement.data.design, self.canonical.conic.size
        d = design.n_features
        from_theta: list[tuple[Array, Matrix]] = []
        if (columns := self.canonical.columns(self.statement.w)).size:
            from_theta.append((columns, sp.diags_array(1 / design.scale, shape=(d, design.size), format="csr")))
        if design.intercept and (columns := self.canonical.columns(self.statement.b)).size:
            from_theta.append((columns, sp.csr_array(np.append(-design.center / design.scale, 1.0)[None])))
        for variable, row_map in self._row_variables:
            if (columns := self.canonical.columns(variable)).size:
                from_theta.append((columns, row_map.matrix(design)))
        is_own = np.ones(size, bool)
        for columns, _ in from_theta:
            is_own[columns] = False
        own = np.flatnonzero(is_own)
        width = design.size + len(own)
        column_of = np.zeros(size, int)
        column_of[own] = np.arange(design.size, width)
        pieces = [widened(piece, width) for _, piece in from_theta]
        pieces.append(sp.csr_array((self._units[own], column_of[own], np.arange(len(own) + 1)), (len(own), width)))
        order = np.argsort(np.concatenate([*(columns for columns, _ in from_theta), own]))
        return sp.vstack(pieces, format="csr")[order], column_of

    def variable_values(self, x: Array) -> dict[int, Array]:
        return self.canonical.values(self._to_stated @ x)

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        return self.canonical.per_constraint(per_row)

    def constraint_sizes(self, x: Array) -> dict[int, Array]:
        stated = self.canonical.conic
        terms = abs(stated.A) @ np.abs(self._to_stated @ x)
        sizes = stated.cones.block_max(row_sizes(terms, stated.b, row_max(stated.A, self._units)))
        return {key: np.abs(part) for key, part in self.canonical.per_constraint(sizes).items()}

    def row_pull(self, x: Array, z: Array) -> Array:
        stated, n_rows = self.canonical.conic, self.statement.data.n_rows
        pull = np.zeros(n_rows)
        if self._row_variables:
            gradient = stated.P @ (self._to_stated @ x) + stated.c + z @ stated.A
            for variable, row_map in self._row_variables:
                if (columns := self.canonical.columns(variable)).size:
                    pull -= row_map.spread(gradient[columns], n_rows)
        return pull

    def weight_limits(self) -> tuple[Array, Array]:
        stated, d = self.canonical.conic, self.statement.data.n_features
        low, high = np.full(d, -np.inf), np.full(d, np.inf)
        columns = self.canonical.columns(self.statement.w)
        if columns.size and stated.cones.linear:
            rows, variable, factor = single_variable_rows(stated)
            on_w = np.isin(variable, columns)
            rows, weight, factor = rows[on_w], variable[on_w] - columns[0], factor[on_w]
            limit, is_equality = stated.b[rows] / factor + 0.0, rows < stated.cones.zero
            caps, floors = is_equality | (factor > 0), is_equality | (factor < 0)
            np.minimum.at(high, weight[caps], limit[caps])
            np.maximum.at(low, weight[floors], limit[floors])
        return low, high
