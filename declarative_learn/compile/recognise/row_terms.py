"""A statement's losses and bounds on rows, once its slacks are gone; and its duals, from their slopes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.expressions.leaf import Leaf

from ...common.types import Array, Constraint, Expression
from ...statement.statement import Statement
from ..row_bounds import FEWEST_ROWS
from .affine import Affine, Perturbation, Unrecognised, Values, flat, variables_of
from .elementwise import Elementwise
from .folding import LossOnRows, folded
from .maxima import without_maxima
from .parts import RowConstraint, Total
from .slacks import minimise_out
from .splitting import Splitting


class _Norm:
    """The 2-norm of many rows is that of their triangular factor, which has at most a row for each unknown."""

    def __init__(self, argument: Affine) -> None:
        self.argument, self._variables = argument, variables_of([argument])
        parts: list[Any] = [sum(b.coefficients() for b in argument.varying if b.variable is v) for v in self._variables]
        cells = np.column_stack([*(each.toarray() if sp.issparse(each) else each for each in parts), argument.constant])
        self._root, self.size = np.asarray(np.linalg.qr(cells, mode="r")), cp.Variable(name="norm")
        self.cone = cp.SOC(self.size, self._root @ cp.hstack([*map(flat, self._variables), np.ones(1)]))

    def slopes(self, dual: Array) -> Array:
        """By each row. They come from the cone's dual, since a norm of 0 has no gradient."""
        lengths = np.linalg.norm(self._root, axis=0) + 1e-300
        mix = -np.linalg.lstsq(self._root / lengths, dual[1:], rcond=1e-12)[0] / lengths
        parts = np.split(mix, np.cumsum([each.size for each in self._variables], dtype=int))
        values = Values(zip((each.id for each in self._variables), parts, strict=False))
        return Affine(self.argument.constant * mix[-1], self.argument.blocks).value(values)


@dataclass(eq=False)
class Sum:
    """A `Total`, as losses."""

    total: Total
    lines: list[Affine]  # as they were written, with their perturbations
    losses: list[LossOnRows]
    rest: list[Expression]
    norms: list[_Norm] = field(default_factory=list)
    constraint: Constraint | None = None


class RowTerms:
    def __init__(self, statement: Statement) -> None:
        _require_plain_variables(statement)
        parts = (splitting := Splitting(statement)).split()
        self._statement, self.reader, self._loosened = statement, splitting.reader, splitting.loosened
        self.definitions, self.rest = minimise_out(parts, splitting.slacks), parts.rest
        self._block: str | None = None
        self._ceilings: list[tuple[Perturbation, list[tuple[Affine, Constraint]]]] = []
        self._linear: list[tuple[Affine, Constraint]] = []
        self.sums = [self._as_losses(total) for total in parts.totals]
        self.bounds = [(piece, each.block) for each in parts.constraints for piece in self._as_bounds(each)]

    def hold(self, function: Affine, constraint: Constraint, block: str | None) -> None:
        """Let this constraint stand for the function's being at most 0, or 0."""
        self._linear.append((function, constraint))
        self.rest.append((constraint, block))

    def _as_losses(self, total: Total) -> Sum:
        self._block, found = total.block, Sum(total, [], [], list(total.rest))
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
            found.norms.append(norm := _Norm(argument.linear))
            found.rest.append(factor * norm.size)
            self.rest.append((norm.cone, total.block))
        for factor, atom in total.losses:
            term = atom.terms(self._statement.data)[0]
            if len(rows := np.flatnonzero(term.weights)):
                own, target = self.reader.arguments(term, rows), term[rows].target
                found.losses.append(LossOnRows(atom.loss, own, factor * term.weights[rows], target))
        return found

    def _ceiling(self, functions: Sequence[Affine]) -> Affine:
        variable, slack, first = cp.Variable(name="ceiling"), Perturbation(len(functions[0])), np.zeros(1, int)
        limits = [(each, each[first].expression() <= variable) for each in functions]
        self._ceilings.append((slack, limits))
        self.rest += [(constraint, self._block) for _, constraint in limits]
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
                self.hold(line, small, constraint.block)
            elif constraint.is_equality:
                raise Unrecognised("each row has an equality, and no variable of its own. Use a bound or a loss")
            else:
                bounds.append(line)
        return bounds

    @property
    def row_functions(self) -> dict[int, Elementwise]:
        """Of the user's constraints on each row, by id."""
        return {key: function for key, (_, function) in self._loosened.items()}

    @property
    def counterparts(self) -> dict[int, int]:
        """For each of the user's other constraints, by id, that of the one in its place."""
        kept = {constraint.id: constraint.id for constraint, _ in self.rest}
        return kept | {
            s.total.owner.id: s.constraint.id
            for s in self.sums
            if s.total.owner is not None and s.constraint is not None
        }

    def blocks_behind(self, constraint: Constraint) -> set[str]:
        """The user's blocks whose loosening would move this restated constraint."""
        functions = [function for function, each in self._linear if each is constraint]
        for each in (each for each in self.sums if each.constraint is constraint):
            functions += [*each.lines, *(part for loss in each.losses if loss.joined for part in loss.joined.arguments)]
        moved = {block.variable.id for function in functions for block in function.blocks}
        loosened = {key for key, (each, _) in self._loosened.items() if each.id in moved}
        return {name for name, block in self._statement.blocks.items() if any(c.id in loosened for c in block)}

    def duals(
        self, values: Values, duals: Mapping[int, Array], of_losses: Mapping[LossOnRows, Array]
    ) -> tuple[dict[int, Array], Array]:
        """Those of the user's constraints, by id; and minus the Lagrangian's slope by each of the program's scores."""
        slopes: dict[int, Any] = defaultdict(float)

        def add(function: Affine, weights: Array) -> None:
            for block in function.perturbations.blocks:
                slopes[block.variable.id] += block.gradient(weights)

        for function, constraint in self._linear:
            add(function, duals.get(constraint.id, np.zeros(len(function))))
        for each in self.sums:
            for norm in each.norms:
                add(norm.argument, norm.slopes(duals[norm.cone.id]))
            if not (price := 1.0 if each.constraint is None else float(duals[each.constraint.id][0])):
                continue
            for line in each.lines:
                add(line, np.full(len(line), price))
            for loss in each.losses:
                by_solver = of_losses[loss] * loss.signs / price
                for part, slope in (
                    loss.joined.slopes(values, by_solver) if loss.joined else [(loss.argument, by_solver)]
                ):
                    add(part, price * slope)
        for slack, limits in reversed(self._ceilings):
            shares = np.array([duals[constraint.id][0] for _, constraint in limits]) + 1e-300
            for (function, _), share in zip(limits, shares / shares.sum(), strict=True):
                add(function, share * slopes[slack.id])
        found = {key: duals[other] for key, other in self.counterparts.items() if other in duals}
        found |= {key: np.zeros(each.size) - slopes[each.id] for key, (each, _) in self._loosened.items()}
        of_scores = self.reader.of_scores
        return found, np.zeros(of_scores.size) - slopes[of_scores.id]


def _require_plain_variables(statement: Statement) -> None:
    if any(v.attributes["boolean"] or v.attributes["integer"] for v in statement.own_variables()):
        raise Unrecognised("the program has integer variables of its own, which go to a solver as they are stated")
    if any(part.is_complex() for part in statement.parts(Leaf)):
        raise Unrecognised("the program has complex numbers. Split them into real and imaginary parts")
