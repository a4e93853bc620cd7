"""The one lowering, from a statement to its `Problem`.

Losses, ‖w‖², ‖w‖₁, and bounds on rows or on single weights are read off the statement. Only the rest goes to CVXPY's
compiler, which takes longer than a small solve. It never sees X, since row terms become variables.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.elementwise.power import Power
from cvxpy.atoms.norm1 import norm1
from cvxpy.atoms.pnorm import Pnorm
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.constraints import Inequality

from ..common.process import cached_property
from ..common.types import Array, Constraint, Expression, Matrix
from ..data.dataset import Dataset, sample_of
from ..losses.base import middle_and_spread, power_of_two
from ..numerics.conic import Cones, ConicProgram, Feature, inherited_units, with_entries
from ..statement.statement import Statement
from ..statement.terms import REARRANGING, LossSum, RowTerm, RowValues, substitute
from .canonical import Canonical
from .features import features
from .problem import Lowered
from .row_bounds import RowBounds, RowMap, as_row_bounds, as_row_map

_ROUNDING = 3e-13  # of a target; rounding w and b would cost a smaller error more than a millionth


class Forms:
    """One statement in the course of a solve: each form of it is built at most once, and only if asked for."""

    def __init__(self, statement: Statement) -> None:
        self.statement = statement

    @cached_property
    def compact(self) -> Lowered:
        """With the losses kept as row terms."""
        return lower(self.statement)

    @cached_property
    def expanded(self) -> Lowered:
        """With the losses written out in cones, but for a tall sum of squares in the objective."""
        return lower(self.statement, expand_losses=True) if self.statement.losses else self.compact

    @cached_property
    def features(self) -> frozenset[Feature]:
        return features(self.statement)


def lower(statement: Statement, *, expand_losses: bool = False) -> Lowered:
    return _Lowering(statement, expand_losses).lowered()


class _Lowering:
    def __init__(self, statement: Statement, expand_losses: bool) -> None:
        self._statement, self._data, self._expand_losses = statement, statement.data, expand_losses
        self._ridge: Any = 0.0  # one factor for all the weights, or one for each
        self._l1: Any = 0.0
        self._constant = 0.0
        self._terms: list[RowTerm] = []
        self._on_rows: list[RowBounds] = []
        self._on_weights: list[_WeightBounds] = []
        self._stand_ins: dict[int, Expression] = {}
        self._row_variables: list[tuple[Expression, RowMap]] = []
        self._loss_variables: list[tuple[Expression, RowTerm]] = []
        costs = list(self._unread_terms(statement.cost, 1.0))
        constraints = [each for each in statement.constraints if not self._read_bounds(each)]
        self._canonical = None
        if costs or constraints:
            cost, *constraints = substitute([sum(costs, cp.Constant(0.0)), *constraints], self._stand_in)
            # CVXPY does not canonicalise a problem that has no variable.
            self._canonical = Canonical(cost if cost.variables() else cost + 0 * cp.sum(statement.w[0]), constraints)

    def _unread_terms(self, node: Expression, factor: float) -> Iterator[Expression]:
        w = self._statement.w
        if isinstance(node, LossSum) and not (self._expand_losses and self._needs_cones(node)):
            self._terms += [replace(term, coefficient=factor) for term in node.terms(self._data)]
        elif (penalty := as_penalty(node, w)) is not None:
            power, factors = penalty
            self._ridge, self._l1 = (
                self._ridge + factor * factors * (power == 2),
                self._l1 + factor * factors * (power == 1),
            )
        elif isinstance(node, DivExpression) and (value := as_number(node.args[1]) or 0.0) > 0:
            yield from self._unread_terms(node.args[0], factor / value)
        elif isinstance(node, NegExpression) and isinstance(node.args[0], NegExpression):
            yield from self._unread_terms(node.args[0].args[0], factor)
        elif isinstance(node, AddExpression):
            for arg in node.args:
                yield from self._unread_terms(arg, factor)
        elif isinstance(node, multiply) and (value := max(as_number(arg) or 0.0 for arg in node.args)):
            yield from self._unread_terms(node.args[as_number(node.args[0]) == value], factor * value)
        elif (number := as_number(node)) is not None:
            self._constant += factor * number
        else:
            yield node if factor == 1 else factor * node

    def _needs_cones(self, atom: LossSum) -> bool:
        """A sum of squares has a smaller form, of at most one row for each unknown, unless X is wide and sparse."""
        if not all(curve.is_quadratic for curve in atom.loss._row_curves()):
            return True
        design = self._data.design
        return design.size > 5_000 or min(design.n_rows, design.size) * design.size > 2 * design.raw.size + 1e6

    def _read_bounds(self, constraint: Constraint) -> bool:
        if (on_rows := as_row_bounds(constraint, self._data)) is not None:
            self._on_rows.append(on_rows)
        elif on_weights := _as_weight_bounds(constraint, self._statement.w):
            self._on_weights.append(on_weights)
        return on_rows is not None or on_weights is not None

    def _stand_in(self, part: Any) -> Expression | None:
        if id(part) not in self._stand_ins:
            if isinstance(part, LossSum):
                self._stand_ins[id(part)] = self._written_out(part) if self._expand_losses else self._kept(part)
            elif found := as_row_map(part, self._data):
                self._stand_ins[id(part)] = self._row_variable(*found, part.shape)
        return self._stand_ins.get(id(part))

    def _kept(self, atom: LossSum) -> Expression:
        self._loss_variables += (new := [(cp.Variable(), term) for term in atom.terms(self._data)])
        return sum((variable for variable, _ in new[1:]), new[0][0])

    def _written_out(self, atom: LossSum) -> Expression:
        term = atom.terms(self._data)[0]
        term = term[
            rows := np.flatnonzero(term.weights) if term.weights.any() else self._data.entries(np.zeros(1, int))
        ]
        arguments = self._row_variable(RowMap(rows, term.signs, owner=term.owner), term.at_zero(), rows.shape)
        losses = atom.loss._conic_form(arguments, term.target)
        return term.weights[: losses.size] @ losses

    def _row_variable(self, row_map: RowMap, constant: Any, shape: tuple[int, ...]) -> Expression:
        self._row_variables.append((variable := cp.Variable(shape), row_map))
        return variable + np.reshape(constant, shape) if np.any(constant) else variable

    def lowered(self) -> Lowered:
        data, design, d = self._data, self._data.design, self._statement.w.size
        self._under_l1 = np.flatnonzero(np.broadcast_to(self._l1, d) if np.count_nonzero(self._l1) else ())
        first_loss = design.size + len(self._under_l1)
        terms = [replace(term, column=first_loss + k) for k, term in enumerate(self._terms)]
        self._rest, row_maps = self._compiled(first_loss + len(terms))
        conic = self._with_what_was_read(self._rest, terms)
        for variable, term in self._loss_variables:
            column = int(self.columns(variable)[0])
            is_fixed = not conic.A.data[conic.A.indices == column].any() and not conic.curvature[column]
            terms.append(replace(term, column=column, coefficient=float(conic.c[column]) if is_fixed else None))
        origin, unit = score_scale(self._statement)
        units, rounding = np.zeros(conic.size), 0.0
        units[: design.size] = unit
        units[: design.n_features] /= design.scale
        units[conic.size - sum(each.size for each in row_maps) :] = unit
        units[design.size : first_loss], units[conic.integer] = units[self._under_l1], 1.0
        for term in terms:
            units[term.column], of_term = _height_and_rounding(term, data, origin, unit)
            rounding += of_term
        return Lowered(
            *(conic, design, tuple(terms), RowBounds.join(self._on_rows), data.weights),
            units=inherited_units(conic, units),
            rounding=rounding or np.inf,
            statement=self._statement,
            origin=origin,
            score_unit=unit,
            row_maps=row_maps,
            names=self,
        )

    def _compiled(self, taken: int) -> tuple[ConicProgram, tuple[RowMap, ...]]:
        """CVXPY's part, with its helpers placed after the columns that are `taken`."""
        if (canonical := self._canonical) is None:
            return ConicProgram(_empty(taken, taken), np.zeros(taken), 0.0, _empty(0, taken), np.zeros(0), Cones()), ()
        self._place = place = np.full(canonical.conic.size, -1)
        used = [pair for pair in self._row_variables if canonical.columns(pair[0]).size]
        of_rows = np.concatenate([np.zeros(0, int), *(canonical.columns(variable) for variable, _ in used)])
        w, of_w, of_b = self._statement.w, canonical.columns(self._statement.w), canonical.columns(self._statement.b)
        place[of_rows] = 0
        place[of_w] = np.arange(w.size).reshape(w.shape).ravel(order="F")[: len(of_w)]
        place[of_b] = w.size + np.arange(len(of_b))
        later = np.append(np.flatnonzero(place < 0), of_rows)
        place[later] = taken + np.arange(len(later))
        return canonical.conic.reordered(place, taken + len(later)), tuple(row_map for _, row_map in used)

    def _with_what_was_read(self, conic: ConicProgram, terms: list[RowTerm]) -> ConicProgram:
        design, size, P, costs = self._data.design, conic.size, conic.P, conic.c.copy()
        d, bounds = self._statement.w.size, self._on_weights
        costs[[term.column for term in terms]] = [term.coefficient for term in terms]
        if np.count_nonzero(self._ridge):
            starts = np.arange(size + 1, dtype=P.indptr.dtype)
            starts[d:] = d
            ridge = with_entries(P, np.full(d, 2.0 * self._ridge), starts[:d].copy(), starts)
            P = P + ridge if P.nnz else ridge
        conic = replace(conic, P=P, c=costs, constant=conic.constant + self._constant)
        if not bounds and not len(self._under_l1):
            return conic
        columns = np.concatenate([np.zeros(0, int), *(each.columns for each in bounds)])
        factors = np.concatenate([[], *(np.full(len(each.columns), each.sign) for each in bounds)])
        limits, starts = np.concatenate([[], *(each.limits for each in bounds)]), np.arange(len(columns) + 1)
        if count := len(under := self._under_l1):  # weight <= t and -weight <= t
            costs[epigraphs := design.size + np.arange(count)] = np.broadcast_to(self._l1, d)[under]
            starts = np.append(starts, len(columns) + 2 * np.arange(1, 2 * count + 1))
            limits = np.append(limits, np.zeros(2 * count))
            columns = np.append(columns, np.column_stack([under, epigraphs, under, epigraphs]))
            factors = np.append(factors, np.tile([1.0, -1.0, -1.0, -1.0], count))
        return conic.with_inequalities(sp.csr_array((factors, columns, starts), (len(limits), size)), limits)

    def columns(self, variable: Expression) -> Array:
        return self._place[self._canonical.columns(variable)] if self._canonical else np.zeros(0, int)

    def variable_values(self, y: Array) -> dict[int, Array]:
        return self._canonical.values(y[self._place]) if self._canonical else {}

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        rest, read = self._rest.split_multipliers(per_row)
        ends = pairwise(accumulate((len(each.columns) for each in self._on_weights), initial=0))
        found = {each.owner: read[start:stop] for each, (start, stop) in zip(self._on_weights, ends, strict=True)}
        return found | self._canonical.per_constraint(rest) if self._canonical else found


@lru_cache(maxsize=4)
def _empty(n_rows: int, n_columns: int) -> Matrix:
    """SciPy takes as long to make one as a small fit's Newton step does."""
    return sp.csr_array((n_rows, n_columns))


def score_scale(statement: Statement) -> tuple[float, float]:
    """A typical score, and a typical distance between scores."""
    data, intercept = statement.data, statement.data.design.intercept
    if data.some_targets is None:
        return 0.0, 1.0
    for atom in statement.losses:
        some = sample_of(atom.terms(data)[0], data)
        return atom.loss._score_scale(sum(some.constants, np.zeros(len(some.signs))), some.target, intercept)
    uses_targets = any(atom.of == "residuals" for atom in statement.parts(RowValues))
    if not uses_targets:
        return 0.0, 1.0
    return middle_and_spread(np.asarray(sample_of(data.score_map("residuals"), data).at_zero()), intercept)


def _height_and_rounding(term: RowTerm, data: Dataset, origin: float, unit: float) -> tuple[float, float]:
    """A typical row's loss, and what rounding its targets adds to the objective."""
    if data.some_targets is None:
        return 1.0, 0.0
    some, sides = sample_of(term, data), np.array([-1.0, 1.0])
    with np.errstate(all="ignore"):
        ends = [
            some.loss.value(some.arguments(np.full(len(some.signs), origin + s * unit)), some.target) for s in sides
        ]
    height = power_of_two(np.median(np.abs(ends).max(axis=0)))
    if not term.loss.has_dual_form:
        return height, 0.0
    error = _ROUNDING * max(np.sqrt(np.mean(data.some_targets**2)), unit)
    return height, (term.coefficient or 0.0) * term.masses[0] * float(
        term.loss.value(term.loss.level + sides * error).max()
    )


@dataclass(frozen=True)
class _WeightBounds:
    """sign * w[columns] <= limits."""

    owner: int
    sign: float
    columns: Array
    limits: Array


def as_number(node: Expression) -> float | None:
    value = None if node.variables() or node.shape != () else node.value
    return float(value) if value is not None and np.isfinite(value) else None


def entries_of(node: Any, w: Expression) -> Array | None:
    """The weights that the node lists, by their columns and in its shape; None if it is anything else."""
    if node is w:
        return np.arange(w.size).reshape(w.shape)
    if not isinstance(node, REARRANGING):
        return None
    parts = [entries_of(arg, w) for arg in node.args]
    return None if any(each is None for each in parts) else np.asarray(node.numeric(parts)).astype(int)


def as_penalty(node: Any, w: Expression) -> tuple[int, Array | float] | None:
    """For a sum of weights' absolute values or squares, the power, and each weight's factor."""
    if node.shape != () or not node.args:
        return None
    inner, power, factor = node.args[0], 0, 1.0
    if isinstance(node, quad_over_lin) and (divisor := as_number(node.args[1]) or 0.0) > 0:
        power, factor = 2, 1 / divisor
    elif isinstance(node, norm1):
        power = 1
    elif isinstance(node, Sum) and (isinstance(inner, cp.abs) or _is_square(inner)):
        inner, power = inner.args[0], 1 + _is_square(inner)
    elif _is_square(node) and isinstance(inner, Pnorm) and inner.p == 2:
        inner, power = inner.args[0], 2
    if not power or inner is w:
        return (power, factor) if power else None
    entries = entries_of(inner, w)
    return None if entries is None else (power, factor * np.bincount(entries.ravel(), minlength=w.size))


def _is_square(node: Any) -> bool:
    return isinstance(node, Power) and node.p.value == 2


def _as_weight_bounds(constraint: Constraint, w: Expression) -> _WeightBounds | None:
    if not isinstance(constraint, Inequality):
        return None
    for sign, (side, other) in ((1.0, constraint.args), (-1.0, constraint.args[::-1])):
        if side.shape == constraint.shape and not other.variables() and (places := entries_of(side, w)) is not None:
            if not isinstance(other.value, float | np.ndarray) or not np.isfinite(other.value).all():
                return None
            limits = sign * np.broadcast_to(other.value, side.shape).ravel("F")
            return _WeightBounds(constraint.id, sign, places.ravel("F"), limits)
    return None
