"""Read a CVXPY expression as a function for each of its entries, in column order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression, multiply
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.wraps import Wrap
from cvxpy.atoms.elementwise.huber import HuberAtom
from cvxpy.atoms.elementwise.power import Power

from ...common.types import Array, Expression, Matrix
from ...data.dataset import ScoreMap
from ...losses.shapes import ABSOLUTE, SQUARE, Exponential, JointShape, Ramp, Shape, Softplus
from ...statement.statement import Statement
from ...statement.terms import REARRANGING, RowValues
from ..row_bounds import is_data_product
from .affine import Affine, Block, Perturbation, Unrecognised
from .elementwise import Elementwise
from .maxima import applied

_SHORT = 64  # an axis that may be summed entry by entry
_SHAPES: dict[type, Shape] = {cp.abs: ABSOLUTE, cp.logistic: Softplus(), cp.exp: Exponential()}


def numbers(node: Expression) -> Array:
    """A constant's value, flat."""
    value = node.args[0].value if isinstance(node, cp.atoms.affine.promote.Promote) else node.value
    value = value.toarray() if sp.issparse(value) else value
    return np.broadcast_to(np.asarray(value, float), node.shape).ravel("F")


def positions(node: Expression) -> Array:
    return np.arange(node.size).reshape(node.shape, order="F")


def along_axis(node: Any) -> Array:
    """For a reduction, the positions in its argument: a column for each of its own entries."""
    places, axes = positions(node.args[0]), np.atleast_1d(() if node.axis is None else node.axis).astype(int)
    return np.moveaxis(places, axes, np.arange(len(axes))).reshape(-1, node.size, order="F")


class Reader:
    """`stand_in` gives, for a part that is not by rows, an expression without rows; or None for one that is."""

    def __init__(self, statement: Statement, stand_in: Callable[[Expression], Expression | None]) -> None:
        self._statement, self._stand_in = statement, stand_in
        self._known: dict[int, tuple[Expression, Elementwise]] = {}
        self._matrices: list[Matrix] = [statement.data.given.X]
        self.variables: list[Any] = []
        self.of_scores = Perturbation(statement.data.n_rows)

    def read(self, node: Expression) -> Elementwise:
        if id(node) not in self._known:
            if not node.variables():
                found = Elementwise.constant(numbers(node))
            elif isinstance(node, cp.Variable):
                found = Elementwise(Affine.of(node))
                self.variables.append(node)
            elif (other := self._stand_in(node)) is not None:
                found = self.read(other)
            else:
                found = self._atom(node)
            self._known[id(node)] = node, found
        return self._known[id(node)][1]

    def arguments(self, score_map: ScoreMap, rows: Array) -> Affine:
        """Of some of the program's own rows."""
        w, b, data = self._statement.w, self._statement.b, self._statement.data.given
        ones, owners, blocks = np.ones(len(rows)), self._statement.data.owners(rows), []
        by_class = [ones]
        if w.ndim > 1:  # an entry is the own class's score less a rival's
            own, place = data.labels[owners], rows // data.n_rows
            by_class = [1.0 * (own == k) - (place + (place >= own) == k) for k in range(w.shape[1])]
        for k, factors in enumerate(by_class):
            blocks.append(Block(w, owners, factors, data.X, k * w.shape[0] + np.arange(w.shape[0])))
            blocks += [Block(b, np.full(len(rows), k), factors)] * data.design.intercept
        constant = sum((each[rows] for each in score_map.constants), 0 * ones)
        return Affine(constant, (*blocks, Block(self.of_scores, rows, ones))) * score_map.signs[rows]

    def _as_wide_as(self, node: Expression, arg: Expression) -> Elementwise:
        found = self.read(arg)
        return found if arg.size == node.size else found[np.broadcast_to(positions(arg), node.shape).ravel("F")]

    def _atom(self, node: Any) -> Elementwise:
        args = node.args
        if isinstance(node, RowValues):
            return Elementwise(self.arguments(self._statement.data.score_map(node.of), node.positions))
        if isinstance(node, Wrap | cp.conj):
            return self.read(args[0])
        if isinstance(node, REARRANGING):
            return self._rearranged(node)
        if isinstance(node, NegExpression):
            return self.read(args[0]) * -1.0
        if isinstance(node, AddExpression):
            return _sum([self._as_wide_as(node, arg) for arg in args])
        if isinstance(node, multiply | DivExpression):
            varying, fixed = args if args[0].variables() else args[::-1]
            factors = self._as_wide_as(node, fixed).linear.constant
            if is_data_product(node, self._statement.data):  # one column, times its weight
                column = self._known_matrix(factors[:, None])
                return Elementwise(_times(column, self.read(varying.args[0]).linear))
            return self._as_wide_as(node, varying) * (1 / factors if isinstance(node, DivExpression) else factors)
        if isinstance(node, MulExpression):
            return self._product(node)
        if isinstance(node, cp.maximum | cp.minimum):
            return _extreme(isinstance(node, cp.maximum), [self._as_wide_as(node, arg) for arg in args])
        if isinstance(node, Sum | cp.max | cp.min | cp.log_sum_exp) and args[0].size <= _SHORT * node.size:
            return self._along_axis(node)
        if (shape := _shape_of(node)) is not None:
            return applied(shape, self.read(args[0]))
        if isinstance(node, Power) and node.p.value == 1:
            return self.read(args[0])
        name = type(node).__name__.removesuffix("Approx").removesuffix("Atom").lower()
        raise Unrecognised(
            f"{name} is not among the atoms that are read: pos, neg, abs, "
            "maximum, minimum, square, huber, logistic and exp. Use those, or a dl.Loss or dl.TargetLoss of your own"
        )

    def _rearranged(self, node: Any) -> Elementwise:
        starts = np.cumsum([0, *(arg.size for arg in node.args)])
        taken = np.ravel(node.numeric([positions(a) + at for a, at in zip(node.args, starts, strict=False)]), "F")
        taken, parts = taken.astype(int), []
        for arg, start in zip(node.args, starts, strict=False):
            if len(places := np.flatnonzero((taken >= start) & (taken < start + arg.size))):
                parts.append(self.read(arg)[taken[places] - start].placed(places, node.size))
        return _sum(parts)

    def _along_axis(self, node: Any) -> Elementwise:
        slices = [self.read(node.args[0])[each] for each in along_axis(node)]
        if isinstance(node, Sum):
            return _sum(slices)
        if not isinstance(node, cp.log_sum_exp):
            return _extreme(isinstance(node, cp.max), slices)
        if len(slices) != 2:
            return applied(JointShape(is_soft=True), *slices) if len(slices) > 2 else slices[0]
        base, other = sorted(slices, key=lambda each: bool(each.linear.by_row))
        return base + applied(Softplus(), other - base)

    def _product(self, node: Any) -> Elementwise:
        """As matrix @ varying, transposing both if the constant is on the right."""
        is_left = not node.args[0].variables()
        fixed, varying = node.args if is_left else node.args[::-1]
        if max(fixed.ndim, varying.ndim) > 2:
            raise Unrecognised("a product has more than two dimensions. Flatten it to a matrix")
        matrix, inner, places = fixed.value, self.read(varying), positions(varying)
        if not is_left:
            matrix, places = matrix.T, places.T
        matrix, places = matrix.reshape(1, -1) if fixed.ndim == 1 else matrix, places.reshape(len(places), -1)
        (count, width), n_columns = matrix.shape, places.shape[1]
        out = np.arange(node.size).reshape((count, n_columns), order="F" if is_left else "C")
        if (picks := _picks(matrix)) is not None:
            rows, factors = np.empty(node.size, int), np.empty(node.size)
            rows[out], factors[out] = places[picks[0]], picks[1][:, None]
            return inner[rows] * factors
        if n_columns > _SHORT >= width or inner.terms:
            if width > _SHORT:
                raise Unrecognised("a matrix mixes the rows' terms. Sum them with a vector of weights")
            dense, (at, of) = matrix.toarray() if sp.issparse(matrix) else matrix, np.empty((2, node.size), int)
            at[out], of[out] = np.indices(out.shape)
            return _sum([inner[places[k][of]] * dense[at, k] for k in range(width)])
        columns = (_times(self._known_matrix(matrix), inner.linear[each]) for each in places.T)
        return _sum([Elementwise(each).placed(rows, node.size) for each, rows in zip(columns, out.T, strict=True)])

    def _known_matrix(self, matrix: Matrix) -> Matrix:
        """CVXPY copies X each time that it is named. Equal copies must be seen to be one, so that terms share rows."""
        matrix = sp.csr_array(matrix) if sp.issparse(matrix) else matrix
        for known in self._matrices:
            if known is matrix or (
                known.shape == matrix.shape and sp.issparse(known) == sp.issparse(matrix) and _are_equal(known, matrix)
            ):
                return known
        self._matrices.append(matrix)
        return matrix


def _are_equal(first: Matrix, second: Matrix) -> bool:
    if sp.issparse(first):
        return not (first != second).nnz
    return np.array_equal(first[:2], second[:2]) and np.array_equal(first, second)


def _sum(functions: list[Elementwise]) -> Elementwise:
    return sum(functions[1:], functions[0])


def _extreme(is_largest: bool, functions: list[Elementwise]) -> Elementwise:
    return applied(None, *functions) if is_largest else applied(None, *(each * -1.0 for each in functions)) * -1.0


def _shape_of(node: Any) -> Shape | None:
    if isinstance(node, HuberAtom) and not node.M.variables() and node.M.value > 0:
        return Ramp(2 * float(node.M.value), 0.5, is_even=True)
    return SQUARE if isinstance(node, Power) and node.p.value == 2 else _SHAPES.get(type(node))


def _picks(matrix: Matrix) -> tuple[Array, Array] | None:
    """Each row's one column and factor, if the matrix only selects and scales."""
    if not sp.issparse(matrix) and np.count_nonzero(matrix[:32], axis=1).max() > 1:
        return None
    rows = sp.csr_array(matrix)
    if (counts := np.diff(rows.indptr)).max() > 1 or (
        matrix.shape[1] == 1 and np.ptp(np.abs(rows.data) if rows.nnz else 0)
    ):
        return None
    columns, factors = np.zeros(len(counts), int), np.zeros(len(counts))
    columns[counts > 0], factors[counts > 0] = rows.indices, rows.data
    return columns, factors


def _times(matrix: Matrix, vector: Affine) -> Affine:
    count = matrix.shape[0]
    found = Affine(matrix @ vector.constant if vector.constant.any() else np.zeros(count))
    for block in vector.blocks:
        factor = block.factors[0]
        if block.matrix is None and (block.factors == factor).all() and np.bincount(block.rows).max() == 1:
            mixed, entries = matrix, block.rows
        else:
            factor, mixed, entries = 1.0, matrix @ block.coefficients(), np.arange(block.variable.size)
        found += Affine(
            np.zeros(count), (Block(block.variable, np.arange(count), np.full(count, factor), mixed, entries),)
        )
    return found
