"""The same program with its row terms as losses and bounds on one table, and the way back to the user's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ...common.types import Array, Constraint, Expression
from ...data.dataset import Dataset
from ...statement.statement import Statement
from ...statement.terms import LossSum, RowTerm, RowValues, substitute
from ..row_bounds import FEWEST_ROWS
from .affine import Affine, Perturbation, Unrecognised, Values, flat, variables_of
from .elementwise import Elementwise
from .folding import LossOnRows, folded
from .maxima import without_maxima
from .parts import RowConstraint, Total
from .slacks import minimise_out
from .splitting import Splitting, limits_of
from .table import Place, Table

_MOST_OTHERS = 2_000  # entries of variables that are in no row; each Newton step would solve for them all again


@dataclass(eq=False)
class _Sum:
    """A `Total`, as losses."""

    total: Total
    lines: list[Affine]  # as they were written, with their perturbations
    losses: list[LossOnRows]
    rest: list[Expression]
    constraint: Constraint | None = None


class Restated:
    def __init__(self, statement: Statement) -> None:
        _require_plain_variables(statement)
        self.original, self._splitting = statement, (splitting := Splitting(statement))
        parts = splitting.split()
        self._definitions = minimise_out(parts, splitting.slacks)
        self._rest, self._block = parts.rest, None
        self._ceilings: list[tuple[Perturbation, list[tuple[Affine, Constraint]]]] = []
        self._linear: list[tuple[Affine, Constraint]] = []  # the constraints that stand for functions of rows
        self._sums = [self._as_losses(total) for total in parts.totals]
        bounds = [(piece, each.block) for each in parts.constraints for piece in self._as_bounds(each)]
        losses = [loss for each in self._sums for loss in each.losses]
        self._table = table = Table([*(loss.argument for loss in losses), *(bound for bound, _ in bounds)], statement.b)
        self._places = dict(zip(losses, table.places, strict=False))
        self._choose_unknowns()
        self._data = self._dataset(losses)
        self._owners: dict[LossOnRows, int] = {}
        self.terms: list[str] = []
        for (bound, block), place in zip(bounds, table.places[len(losses) :], strict=True):
            self._linear.append((bound, constraint := self._bound(bound, place)))
            self._rest.append((constraint, block))
            self.terms.append(f"a bound on {len(bound):,} rows{_in(block)}")
        self.statement = self._stated()

    def _as_losses(self, total: Total) -> _Sum:
        self._block, found = total.block, _Sum(total, [], [], list(total.rest))
        terms = [term for function in total.sums.values() for term in function.terms]
        factors = [*(t.weights.min() for t in terms), *(factor for factor, _ in [*total.norms, *total.losses])]
        if factors and (total.is_equality or min(factors) < 0):
            raise Unrecognised("a slack variable stands where a larger one would help. Let it only add to a cost")
        for function in total.sums.values():
            found.lines.append((function := without_maxima(function, self._ceiling)).linear)
            found.losses += (together := folded(function)).losses
            found.rest += [part for line in together.lines for part in line.total()]
        for factor, argument in total.norms:
            if argument.terms:
                raise Unrecognised("a 2-norm is taken of a term for each row. Use its square, which is a sum")
            found.rest.append(factor * cp.norm(_shortened(argument.linear)))
        for factor, atom in total.losses:
            term = atom.terms(self.original.data)[0]
            if len(rows := np.flatnonzero(term.weights)):
                argument, target = self._splitting.reader.arguments(term, rows), term[rows].target
                found.losses.append(LossOnRows(atom.loss, argument, factor * term.weights[rows], target))
        return found

    def _ceiling(self, functions: Sequence[Affine]) -> Affine:
        variable, slack, first = cp.Variable(name="ceiling"), Perturbation(len(functions[0])), np.zeros(1, int)
        limits = [(each, each[first].expression() <= variable) for each in functions]
        self._ceilings.append((slack, limits))
        self._rest += [(constraint, self._block) for _, constraint in limits]
        return Affine.of(variable)[np.zeros(slack.size, int)] + Affine.of(slack)

    def _as_bounds(self, constraint: RowConstraint) -> list[Affine]:
        """Those that are worth a place in the table. The others join the rest."""
        bounds = []
        for piece in constraint.function.pieces() if len(constraint.function) else ():
            if piece.terms or (constraint.is_equality and constraint.function.terms):
                raise Unrecognised("a curve is bounded in each row. Bound its argument instead")
            line = piece.linear[np.zeros(1, int)] if piece.linear.is_uniform else piece.linear
            if not line.varying and not constraint.is_equality and line.constant.max() <= 0:
                continue
            if len(line) < FEWEST_ROWS:
                small = line.expression() == 0 if constraint.is_equality else line.expression() <= 0
                self._linear.append((line, small))
                self._rest.append((small, constraint.block))
            elif constraint.is_equality:
                raise Unrecognised("each row has an equality, and no variable of its own. Use a bound or a loss")
            else:
                bounds.append(line)
        return bounds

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
                self._rest.append((shaped == variable, None))
                continue
            self._instead[variable.id], entries = shaped, flat(entries)
            for way, limit in zip((-1, 1), limits, strict=True):
                if len(rows := np.flatnonzero(np.isfinite(limit))):
                    self._rest.append((entries[rows] <= limit[rows] if way > 0 else entries[rows] >= limit[rows], None))

    def _dataset(self, losses: list[LossOnRows]) -> Dataset:
        """It has targets if the rows have constants of their own, since those then set the scale."""
        X, has_own = self._table.X, (each for each in losses if each.target is not None or each.argument.constant.any())
        target = (first := next(has_own, None)) and np.resize(
            first.argument.constant if first.target is None else first.target, X.shape[0]
        )
        data = Dataset(X, fit_intercept=self._table.intercept is not None, target=target)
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
        self.terms.append(f"the {first.loss.name} loss on {len(rows):,} rows{_in(block)}")
        return factor * LossSum(self._w, self._b, None, first.loss, given=term)

    def _stated(self) -> Statement:
        costs = []
        for each in self._sums:
            parts = [
                *self._loss_sums(each.losses, each.total.block),
                *(p if p.shape == () else cp.sum(p) for p in each.rest),
            ]
            costs.append(cost := sum(parts[1:], parts[0]) if parts else cp.Constant(0.0))
            self.terms += [f"a 2-norm over {len(f):,} rows{_in(each.total.block)}" for _, f in each.total.norms]
            if each is not self._sums[0]:
                each.constraint = cost == 0 if each.total.is_equality else cost <= 0
                self._rest.append((each.constraint, each.total.block))
        cost, *constraints = substitute(
            [costs[0], *(constraint for constraint, _ in self._rest)],
            lambda part: self._instead.get(part.id) if isinstance(part, cp.Variable) else None,
        )
        self.blocks = {str(k): block for k, (_, block) in enumerate(self._rest)}
        blocks = {name: (constraint,) for name, constraint in zip(self.blocks, constraints, strict=True)}
        statement = Statement(self._data, self._w, self._b, cost, False, blocks, {})
        if sum(each.size for each in statement.own_variables()) > max(_MOST_OTHERS, self._data.n_rows):
            raise Unrecognised("the rest of the program is larger than its rows. Nothing needs restating")
        return statement

    @property
    def row_functions(self) -> dict[int, Elementwise]:
        """Of the user's constraints on each row, by id."""
        return {key: function for key, (_, function) in self._splitting.loosened.items()}

    @property
    def counterparts(self) -> dict[int, int]:
        """For each of the user's other constraints, by id, that of the one in its place."""
        kept = {constraint.id: constraint.id for constraint, _ in self._rest}
        return kept | {
            s.total.owner.id: s.constraint.id
            for s in self._sums
            if s.total.owner is not None and s.constraint is not None
        }

    def blocks_behind(self, name: str) -> set[str | None]:
        """The user's blocks that one restated constraint draws on: its own, and those whose loosening would move it."""
        constraint = self._rest[int(name)][0]
        functions = [function for function, each in self._linear if each is constraint]
        for each in (each for each in self._sums if each.constraint is constraint):
            functions += [
                *each.lines,
                *(t.argument for loss in each.losses if loss.joined for t, _ in loss.joined.members),
            ]
        moved = {block.variable.id for function in functions for block in function.blocks}
        loosened = {key for key, (each, _) in self._splitting.loosened.items() if each.id in moved}
        return {self.blocks[name]} | {
            k for k, block in self.original.blocks.items() if any(c.id in loosened for c in block)
        }

    def own_rows(self, rows: list[int]) -> list[int]:
        """Of the program's X, for those of the table."""
        return self._table.rows_of(self.original.data.given.X, rows)

    def values(self, w: Array, b: float, others: Mapping[int, Array]) -> Values:
        """Of every variable, flat. One that nothing is left to hold takes the value nearest 0."""
        table, found = self._table, Values({key: np.ravel(value, "F") for key, value in others.items()})
        found |= zip(
            (each.id for each in table.variables),
            np.split(w, np.cumsum([v.size for v in table.variables])),
            strict=False,
        )
        found |= {} if table.intercept is None else {table.intercept.id: np.array([b])}
        for variable in [
            *self._splitting.reader.variables,
            *self.original.own_variables(),
            self.original.w,
            *self.original.b.variables(),
        ]:
            if variable.id not in found:
                found[variable.id] = np.ravel(variable.project(np.zeros(variable.shape)), "F")
        for definition in reversed(self._definitions):
            found[definition.variable.id] = definition.value(found)
        return found

    def duals(
        self, values: Values, duals: Mapping[int, Array], of_terms: Mapping[int, Array]
    ) -> tuple[dict[int, Array], Array]:
        """Those of the user's constraints, by id; and minus the Lagrangian's slope by each of the program's scores."""
        slopes: dict[int, Any] = defaultdict(float)

        def add(function: Affine, weights: Array) -> None:
            for block in function.perturbations.blocks:
                slopes[block.variable.id] += block.gradient(weights)

        for function, constraint in self._linear:
            add(function, duals.get(constraint.id, np.zeros(len(function))))
        for each in self._sums:
            if not (price := 1.0 if each.constraint is None else float(duals[each.constraint.id][0])):
                continue
            for line in each.lines:
                add(line, np.full(len(line), price))
            for factor, argument in each.total.norms:
                add(argument.linear, price * factor * (at := argument.value(values)) / (np.linalg.norm(at) or 1.0))
            for loss in each.losses:
                by_solver = -of_terms[self._owners[loss]][self._places[loss].rows] * loss.signs / price
                for argument, slope in (
                    loss.joined.slopes(values, by_solver) if loss.joined else [(loss.argument, by_solver)]
                ):
                    add(argument, price * slope)
        for slack, limits in reversed(self._ceilings):
            shares = np.array([duals[constraint.id][0] for _, constraint in limits]) + 1e-300
            for (function, _), share in zip(limits, shares / shares.sum(), strict=True):
                add(function, share * slopes[slack.id])
        found = {key: duals[other] for key, other in self.counterparts.items() if other in duals}
        found |= {key: np.zeros(each.size) - slopes[each.id] for key, (each, _) in self._splitting.loosened.items()}
        of_scores = self._splitting.reader.of_scores
        return found, np.zeros(of_scores.size) - slopes[of_scores.id]


def _in(block: str | None) -> str:
    return "" if block is None else f", in {block!r}"


def _has_attributes(variable: Any) -> bool:
    return any(value is not None and value is not False for value in variable.attributes.values())


def _require_plain_variables(statement: Statement) -> None:
    if any(v.attributes["boolean"] or v.attributes["integer"] for v in statement.own_variables()):
        raise Unrecognised("the program has integer variables of its own, which go to a solver as they are stated")
    if any(part.is_complex() for part in statement.parts(cp.expressions.leaf.Leaf)):
        raise Unrecognised("the program has complex numbers. Split them into real and imaginary parts")
    if statement.data.width > 1 and list(statement.parts(RowValues | LossSum)):
        raise Unrecognised("with three or more classes, only p.loss and bounds on p.margins() are fast. Use those")


def _shortened(function: Affine) -> Expression:
    """With the same 2-norm, and at most one entry for each unknown."""
    variables = variables_of([function])
    columns = [sum(b.coefficients() for b in function.varying if b.variable is v) for v in variables]
    cells = np.column_stack(
        [*(each if isinstance(each, np.ndarray) else each.toarray() for each in columns), function.constant]
    )  # type: ignore[union-attr]
    root = np.linalg.qr(cells, mode="r")
    return (
        root[:, :-1] @ cp.hstack([flat(each) for each in variables]) + root[:, -1]
        if variables
        else cp.Constant(root[:, -1])
    )
