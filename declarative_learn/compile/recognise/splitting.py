"""Split a statement into its sums over rows, its constraints on each row, and the rest."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression, multiply
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.norm_inf import norm_inf
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.constraints import Equality, Inequality, NonNeg, NonPos, Zero

from ...common.types import Array, Constraint, Expression
from ...losses.shapes import ABSOLUTE, SQUARE, Exponential
from ...statement.statement import Statement
from ...statement.terms import REARRANGING, LossSum, substitute
from ..row_bounds import FEWEST_ROWS
from .affine import Affine, Perturbation, Unrecognised
from .elementwise import Elementwise
from .maxima import applied
from .parts import Parts, RowConstraint, Total
from .reader import Reader, along_axis, numbers, positions
from .rowwise import LINEAR, Rowwise, entrywise

_MOST_SUMS = 200  # in one product with a matrix
_SIGNS = {Inequality: 1.0, NonPos: 1.0, NonNeg: -1.0, Equality: 1.0, Zero: 1.0}  # of `expr`, in expr <= 0


def limits_of(variable: Any) -> tuple[Any, Any] | None:
    """Its lowest and highest values; None if it has an attribute that is no such limit."""
    has = {name for name, value in variable.attributes.items() if value is not None and value is not False}
    if has - {"nonneg", "nonpos", "pos", "neg", "bounds"}:
        return None
    ends = variable.bounds if "bounds" in has else (-np.inf, np.inf)
    low, high = (np.broadcast_to(getattr(end, "value", end), variable.shape).ravel("F") for end in ends)
    return np.maximum(low, 0.0 if has & {"nonneg", "pos"} else -np.inf), np.minimum(
        high, 0.0 if has & {"nonpos", "neg"} else np.inf
    )


class Splitting:
    def __init__(self, statement: Statement) -> None:
        self._statement, self.parts, self.reader = statement, Parts(), Reader(statement, self._stand_in)
        self.loosened: dict[int, tuple[Perturbation, Elementwise]] = {}  # by constraint id, with its function
        self._block: str | None = None
        self._rewritten: dict[int, tuple[Any, Any]] = {}
        self._undecided: list[tuple[cp.Variable, Total]] = []
        self._rows = Rowwise(statement)
        self.slacks = self._rows.slacks

    def split(self) -> Parts:
        self.parts.totals.append(objective := Total())
        self._add(objective, self._statement.cost, 1.0)
        for name, block in self._statement.blocks.items():
            self._block = name
            for constraint in block:
                self._split_constraint(constraint)
        self._block = None
        for slack in self.slacks:
            if (limits := limits_of(slack)) is None:
                raise Unrecognised(f"{slack.name()} has an entry for each row, and an attribute that is no bound")
            for way, limit in zip((-1.0, 1.0), limits, strict=True):
                if len(rows := np.flatnonzero(np.isfinite(limit))):
                    self.parts.constraints.append(
                        RowConstraint(Elementwise(Affine.of(slack)[rows].shifted(-limit[rows]) * way))
                    )
        for variable, total in self._undecided:
            self._decide(variable, total)
        return self.parts

    def _split_constraint(self, constraint: Constraint) -> None:
        sign, is_equality = _SIGNS.get(type(constraint)), isinstance(constraint, Equality | Zero)
        if not constraint.size:
            return
        if sign is None or not self._rows.are_in(constraint):
            self.parts.rest.append((self._rewrite(constraint), self._block))
        elif self._rows.has(constraint):
            function, loosening = self.reader.read(constraint.expr) * sign, Perturbation(constraint.size)
            self.loosened[constraint.id] = loosening, function
            loosened = function - Elementwise(Affine.of(loosening))
            places = positions(constraint.expr)
            # A slack that is repeated along a short axis is bounded once by each line.
            is_repeated = places.ndim == 2 and any(
                v.size == max(places.shape) < places.size for v in entrywise(constraint)
            )
            for line in (
                (places.T if places.shape[0] > places.shape[1] else places) if is_repeated else [places.ravel("F")]
            ):
                rows = line[loosened.linear.constant[line] != -np.inf]  # an endless bound holds
                self.parts.constraints.append(RowConstraint(loosened[rows], is_equality, self._block))
        elif constraint.size == 1:
            self.parts.totals.append(total := Total(constraint, is_equality, block=self._block))
            self._add(total, constraint.expr, sign)
        else:
            self.parts.rest.append((self._rewrite(constraint), self._block))

    def _add(self, total: Total, node: Any, factor: float) -> None:
        """`node` is one number."""
        args = node.args
        if not factor:
            return
        if not self._rows.are_in(node):
            total.rest.append(node if factor == 1 else factor * node)
        elif isinstance(node, LossSum):
            total.losses.append((factor, node))
        elif self._rows.has(node):
            total.add(self.reader.read(node) * factor)
        elif isinstance(node, (AddExpression, NegExpression, Wrap, Sum, *REARRANGING)) and all(
            a.size == 1 for a in args
        ):
            for arg in args:
                self._add(total, arg, -factor if isinstance(node, NegExpression) else factor)
        elif isinstance(node, multiply | DivExpression):
            varying, fixed = args if args[0].variables() else args[::-1]
            self._add(total, varying, factor * numbers(fixed)[0] ** (-1 if isinstance(node, DivExpression) else 1))
        elif not self._add_sum(total, node, factor):
            total.rest.append(factor * self._rewrite(node))

    def _add_sum(self, total: Total, node: Any, factor: float, entry: int = 0) -> bool:
        """Add one entry of a reduction over rows. False if the node is none."""
        if not self._rows.are_reduced_by(node):
            return False
        if not all(arg.size for arg in node.args):  # a sum over an empty group
            return True
        if isinstance(node, Power):
            total.add(applied(SQUARE, self.reader.read(node.args[0].args[0])) * factor)
            return True
        if isinstance(node, MulExpression):
            rows, weights = _weighted_entries(node, entry)
            self._add_weighted(total, node.args[not node.args[0].variables()], rows, factor * weights)
            return True
        rows = np.arange(node.args[0].size) if node.size == 1 else along_axis(node)[:, entry]
        if isinstance(node, Sum):
            self._add_weighted(total, node.args[0], rows, np.full(len(rows), factor))
            return True
        inner = self.reader.read(node.args[0])[rows]
        if isinstance(node, cp.norm1):
            total.add(applied(ABSOLUTE, inner) * factor)
        elif isinstance(node, cp.quad_over_lin):
            total.add(applied(SQUARE, inner) * (factor / numbers(node.args[1])[0]))
        elif isinstance(node, QuadForm):
            total.add(applied(SQUARE, inner) * (factor * node.args[1].value.diagonal()))
        elif isinstance(node, Pnorm):
            total.norms.append((factor, inner))
        else:
            self._add_by_level(total, node, inner, factor)
        return True

    def _add_weighted(self, total: Total, node: Any, rows: Array, weights: Array) -> None:
        """A sum over some rows is one over all, with weights of 0. Sums over several groups then make one term."""
        while isinstance(node, index | special_index):
            node, rows = node.args[0], np.ravel(node.numeric([positions(node.args[0])]), "F").astype(int)[rows]
        if node.ndim > 1 and len(rows) < node.size:
            total.add(self.reader.read(node)[rows] * weights)
        else:
            total.add(self.reader.read(node) * np.bincount(rows, weights, node.size))

    def _add_by_level(self, total: Total, node: Any, inner: Elementwise, factor: float) -> None:
        """These reductions are the least, over one more variable, of a sum or of a bound on each row."""
        if isinstance(node, cp.min):
            inner, factor = inner * -1.0, -factor
        level, zeros = cp.Variable(name="level"), np.zeros(len(inner))
        excess = (applied(ABSOLUTE, inner) if isinstance(node, norm_inf) else inner) - Elementwise(
            Affine.of(level)[zeros.astype(int)]
        )
        total.rest.append(factor * min(float(getattr(node, "k", 1)), len(inner)) * level)
        if isinstance(node, cp.sum_largest):
            total.add(applied(None, excess, Elementwise.constant(zeros)) * factor)
        elif isinstance(node, cp.log_sum_exp):
            total.add(applied(Exponential(), excess) * (factor / len(inner)))
            total.rest.append(cp.Constant(factor * (np.log(len(inner)) - 1)))
        else:
            self.parts.constraints.append(RowConstraint(excess, block=self._block))

    def _rewrite(self, node: Any) -> Any:
        """With a new variable in place of each sum over rows, and of each handful of rows."""
        if id(node) not in self._rewritten:
            self._rewritten[id(node)] = node, self._without_rows(node) if self._rows.are_in(node) else node
        return self._rewritten[id(node)][1]

    def _without_rows(self, node: Any) -> Any:
        if isinstance(node, LossSum) or self._rows.are_reduced_by(node):
            if node.size > _MOST_SUMS:
                raise Unrecognised(f"more than {_MOST_SUMS} sums are taken over the rows. Use fewer groups")
            entries = [self._epigraph(node, entry) for entry in range(node.size)]
            return entries[0] if node.shape == () else cp.reshape(cp.hstack(entries), node.shape, order="F")
        if isinstance(node, cp.Constraint) or not self._rows.has(node):
            return node.copy([self._rewrite(arg) for arg in node.args])
        if node.size >= FEWEST_ROWS:
            raise Unrecognised(
                "values for each row go into a cone, or into an atom that is no sum, norm, maximum or mean of them. "
                "Write the term as a sum over rows"
            )
        variable = _standing_for(node, node.shape)
        way = -1.0 if not node.is_convex() else 1.0
        link = (self.reader.read(node) - Elementwise(Affine.of(variable))) * way
        self.parts.constraints.append(RowConstraint(link, node.is_affine(), self._block))
        return variable

    def _epigraph(self, node: Any, entry: int) -> Expression:
        """By CVXPY's rules, whatever holds a convex part gains nothing by its being larger."""
        variable, way = _standing_for(node, ()), 1.0 if node.is_convex() else -1.0
        self.parts.totals.append(total := Total(rest=[-way * variable], block=self._block))
        if isinstance(node, LossSum):
            self._add(total, node, way)
        else:
            self._add_sum(total, node, way, entry)
        if node.is_affine():
            self._undecided.append((variable, total))
        return variable

    def _decide(self, variable: cp.Variable, total: Total) -> None:
        """An affine sum may turn convex, as its slacks go, only where CVXPY's rules would allow that."""
        parts, total.is_equality = self.parts, True
        if not any(each.uses(slack) for each in total.sums.values() for slack in self.slacks):
            return
        holders: list[Any] = [constraint for constraint, _ in parts.rest]
        for other in (each for each in parts.totals if each is not total and each.rest):
            holders.append(sum(other.rest) == 0 if other.is_equality else sum(other.rest) <= 0)
        functions = [c.function for c in parts.constraints] + [f for t in parts.totals for f in t.sums.values()]
        if any(each.uses(variable) for each in functions) or any(
            f.uses(variable) for t in parts.totals for _, f in t.norms
        ):
            return
        for way in (1.0, -1.0):
            curved = way * (cp.square(cp.Variable()) - (not (way * variable).is_nonneg()))
            if all(each.is_dcp() for each in _with(holders, variable, curved)):
                total.is_equality, total.rest = False, [-way * variable]
                total.sums = {count: each * way for count, each in total.sums.items()}
                return

    def _stand_in(self, node: Expression) -> Expression | None:
        """For the reader. A part that is the same for every row and not linear becomes a variable of its own."""
        if self._rows.has(node):
            return None
        if isinstance(node, LossSum) or self._rows.are_reduced_by(node):
            return self._rewrite(node)
        if isinstance(node, LINEAR) and (type(node) is not Sum or node.args[0].size <= 64 * node.size):
            return None
        variable, small = _standing_for(node, node.shape), self._rewrite(node)
        link = variable == small if node.is_affine() else variable >= small if node.is_convex() else variable <= small
        self.parts.rest.append((link, self._block))
        return variable


def _standing_for(node: Any, shape: tuple[int, ...]) -> Any:
    """With its sign, which CVXPY's rules may need of it."""
    return cp.Variable(shape, name="term", nonneg=node.is_nonneg(), nonpos=node.is_nonpos() and not node.is_nonneg())


def _with(constraints: list[Any], variable: Expression, other: Expression) -> Any:
    return substitute(constraints, lambda part: other if part is variable else None)


def _weighted_entries(node: Any, entry: int) -> tuple[Array, Array]:
    """The entries of a product's varying side that make one entry of the product, and their weights."""
    left, right = node.args
    row, column = entry % (count := left.shape[0] if left.ndim == 2 else 1), entry // count
    is_left = not left.variables()
    places, value = positions(right if is_left else left), (left if is_left else right).value
    if value.ndim == 2:
        value = value[[row]] if is_left else value[:, [column]]
    weights = np.ravel(value.toarray() if sp.issparse(value) else value).astype(float)
    return places if places.ndim == 1 else places[:, column] if is_left else places[row], weights
