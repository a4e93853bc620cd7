"""The same program with its row terms as losses and bounds on one table, and the way back to the user's."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Constraint, Expression
from ...data.dataset import Dataset
from ...data.stacked import StackedDesign
from ...statement.statement import Statement
from ...statement.terms import LossSum, RowTerm, RowValues, substitute
from .affine import Affine, Unrecognised, Values, flat
from .folding import LossOnRows
from .row_terms import RowTerms
from .splitting import limits_of
from .table import Place, Table

_MOST_OTHERS = 2_000  # entries of variables that are in no row; each Newton step would solve for them all again


class Restated:
    def __init__(self, statement: Statement) -> None:
        self.original, self.found = statement, (found := RowTerms(statement))
        losses = [loss for each in found.sums for loss in each.losses]
        arguments = [*(loss.argument for loss in losses), *(bound for bound, _ in found.bounds)]
        if (width := max((each.loss._n_arguments for each in losses), default=1)) > 1 and len(arguments) > 1:
            raise Unrecognised(
                "a term of several arguments a row stands beside other terms or bounds. It must be alone"
            )
        self._table = Table(arguments, statement.b, may_turn=width == 1)
        self._places = dict(zip(losses, self._table.places, strict=False))
        self._choose_unknowns()
        self._data, self._owners = self._dataset(losses, width), dict[LossOnRows, int]()
        self.terms: list[str] = []  # in words
        for (bound, block), place in zip(found.bounds, self._table.places[len(losses) :], strict=True):
            found.hold(bound, self._bound(bound, place), block)
            self.terms.append(f"a bound on {len(bound):,} rows{_in(block)}")
        self.statement = self._stated()

    def _choose_unknowns(self) -> None:
        """w and b. The user's own serve where they can, and otherwise stand for parts of new ones."""
        variables, intercept, self._instead = self._table.variables, self._table.intercept, dict[int, Expression]()
        is_lone = len(variables) == 1 and variables[0].ndim == 1 and not _has_attributes(variables[0])
        self._w = variables[0] if is_lone else cp.Variable(self._table.X.shape[1], name="w")
        starts = np.cumsum([0, *(each.size for each in variables)])
        replaced = [] if is_lone else [(v, self._w[at : at + v.size]) for v, at in zip(variables, starts, strict=False)]
        self._b = cp.Constant(0.0) if intercept is None else intercept
        if intercept is not None and (intercept.ndim or _has_attributes(intercept)):
            self._b = cp.Variable(name="b")
            replaced.append((intercept, self._b))
        for variable, entries in replaced:
            shaped = entries if entries.shape == variable.shape else cp.reshape(entries, variable.shape, order="F")
            if (limits := limits_of(variable)) is None:
                self.found.rest.append((shaped == variable, None))
                continue
            self._instead[variable.id], entries = shaped, flat(entries)
            for way, limit in zip((-1, 1), limits, strict=True):
                if len(rows := np.flatnonzero(np.isfinite(limit))):
                    self.found.rest.append(
                        (entries[rows] <= limit[rows] if way > 0 else entries[rows] >= limit[rows], None)
                    )

    def _dataset(self, losses: list[LossOnRows], width: int) -> Dataset:
        """It has targets if the rows have constants of their own, since those then set the scale."""
        X, of_rows = self._table.X, (each.argument.constant if each.target is None else each.target for each in losses)
        target = next((np.resize(each, X.shape[0]) for each in of_rows if each.any() and width == 1), None)
        intercept, own = self._table.intercept is not None, self.original.data.given.design
        is_measured = own.raw is X and own.intercept == intercept
        data = Dataset(X, fit_intercept=intercept, target=target, design=own if is_measured else None)
        data.design, data.is_excerpt = data.design if width == 1 else StackedDesign(X, width), True
        data.names = [name for variable in self._table.variables for name in self._names_of(variable)] or [0]
        return data

    def _names_of(self, variable: Any) -> Sequence[Hashable]:
        if variable is self.original.w and variable.ndim == 1:
            return self.original.data.names
        return [f"{variable.name()}[{k}]" if variable.ndim else variable.name() for k in range(variable.size)]

    def _bound(self, function: Affine, place: Place) -> Constraint:
        count = self._data.n_rows
        rows = None if np.array_equal(place.rows, np.arange(count)) else place.rows
        return cp.multiply(place.signs, RowValues(self._w, self._b, rows, count, "scores")) <= -function.constant

    def _loss_sums(self, losses: list[LossOnRows], block: str | None) -> list[Expression]:
        """Equal losses on different rows become one, which the solvers take faster."""
        groups, count = list[tuple[list[LossOnRows], Array]](), self._data.n_rows
        for loss in losses:
            rows = self._places[loss].rows
            if not (fits := [each for each in groups if each[0][0].loss == loss.loss and not each[1][rows].any()]):
                groups.append((fits := [([], np.zeros(count, bool))])[0])
            fits[0][0].append(loss)
            fits[0][1][rows] = True
        return [self._loss_sum(members, block) for members, _ in groups]

    def _loss_sum(self, members: list[LossOnRows], block: str | None) -> Expression:
        first, places, count = members[0], [self._places[each] for each in members], self._data.n_rows
        rows = np.concatenate([place.rows for place in places])

        def in_table(parts: list[Any], elsewhere: float | None = None) -> Array:
            """Rows outside the sum get copies of those in it, which keeps them in the loss's domain and scale."""
            own = np.concatenate(parts)
            values = np.resize(own, count) if elsewhere is None else np.full(count, elsewhere)
            values[rows] = own
            return values

        signs, weights = in_table([place.signs for place in places]), in_table([each.weights for each in members], 0.0)
        constant = signs * in_table([each.argument.constant for each in members])
        target = None if first.target is None else in_table([each.target for each in members])
        self._owners |= dict.fromkeys(members, owner := len(self._owners))
        factor, curve = float(weights.max()), first.loss._row_curves()[0]
        term = RowTerm(
            signs, (constant,) * bool(constant.any()), loss=curve, weights=weights / factor, target=target, owner=owner
        )
        self.terms.append(f"the {first.loss.name} loss on {len(rows) // first.loss._n_arguments:,} rows{_in(block)}")
        return factor * LossSum(self._w, self._b, None, first.loss, given=term)

    def _stated(self) -> Statement:
        costs = []
        for each in self.found.sums:
            parts = [
                *self._loss_sums(each.losses, each.total.block),
                *(p if p.shape == () else cp.sum(p) for p in each.rest),
            ]
            costs.append(cost := sum(parts[1:], parts[0]) if parts else cp.Constant(0.0))
            self.terms += [f"a 2-norm over {len(f):,} rows{_in(each.total.block)}" for _, f in each.total.norms]
            if each is not self.found.sums[0]:
                each.constraint = cost == 0 if each.total.is_equality else cost <= 0
                self.found.rest.append((each.constraint, each.total.block))
        cost, *constraints = substitute(
            [costs[0], *(constraint for constraint, _ in self.found.rest)],
            lambda part: self._instead.get(part.id) if isinstance(part, cp.Variable) else None,
        )
        self.blocks = {str(k): block for k, (_, block) in enumerate(self.found.rest)}
        blocks = {name: (constraint,) for name, constraint in zip(self.blocks, constraints, strict=True)}
        statement = Statement(self._data, self._w, self._b, cost, False, blocks, {})
        if not (cost.is_convex() and all(each.is_dcp() for each in constraints)):
            raise Unrecognised("their restated form is not convex by CVXPY's rules. Keep sums out of other atoms")
        if sum(each.size for each in statement.own_variables()) > max(_MOST_OTHERS, self._data.n_rows):
            raise Unrecognised("the rest of the program is larger than its rows. Nothing needs restating")
        return statement

    def own_rows(self, rows: list[int]) -> list[int]:
        """Of the program's X, for those of the table."""
        return self._table.rows_of(self.original.data.given.X, rows)

    def values(self, w: Array, b: float, others: Mapping[int, Array]) -> Values:
        """Of every variable, flat. One that nothing is left to hold takes the value nearest 0."""
        table, found = self._table, Values({key: _flattened(value) for key, value in others.items()})
        found |= zip(
            (each.id for each in table.variables),
            np.split(w, np.cumsum([v.size for v in table.variables])),
            strict=False,
        )
        found |= {} if table.intercept is None else {table.intercept.id: np.array([b])}
        for variable in [
            *self.found.reader.variables,
            *self.original.own_variables(),
            self.original.w,
            *self.original.b.variables(),
        ]:
            if variable.id not in found:
                found[variable.id] = _flattened(variable.project(np.zeros(variable.shape)))
        for definition in reversed(self.found.definitions):
            found[definition.variable.id] = definition.value(found)
        return found

    def duals(
        self, values: Values, duals: Mapping[int, Array], of_terms: Mapping[int, Array]
    ) -> tuple[dict[int, Array], Array]:
        slopes = {loss: -of_terms[self._owners[loss]][place.rows] for loss, place in self._places.items()}
        return self.found.duals(values, duals, slopes)

    def blocks_behind(self, name: str) -> set[str | None]:
        return {self.blocks[name], *self.found.blocks_behind(self.found.rest[int(name)][0])}


def _flattened(value: Any) -> Array:
    return np.ravel(value.toarray() if sp.issparse(value) else value, "F")


def _in(block: str | None) -> str:
    return "" if block is None else f", in {block!r}"


def _has_attributes(variable: Any) -> bool:
    return any(value is not None and value is not False for value in variable.attributes.values())
