"""Row terms: in a statement, as private CVXPY atoms that hold no data; and for solvers, bound to their rows."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from cvxpy import Variable
from cvxpy.atoms.affine.broadcast_to import broadcast_to
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.reshape import reshape
from cvxpy.atoms.affine.transpose import transpose
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.atom import Atom

from ..common.process import cached_property, map_spans
from ..common.types import Array, Expression
from ..data.dataset import Argument, Dataset, ScoreMap, total_and_usual_mass
from ..data.design import Design
from ..data.passes import at_hand, over_rows, per_row
from ..losses.base import RowLoss
from ..losses.curve import Curve

_RUN = 1 << 15  # rows; their temporaries stay in cache
# The atoms whose every entry is an entry of an argument.
REARRANGING = index, special_index, reshape, transpose, Promote, broadcast_to, Hstack, Vstack, Concatenate


@dataclass(frozen=True, kw_only=True, eq=False)
class RowTerm(ScoreMap):
    """weights @ loss(arguments). In a `Problem`, the variable in `column` is at least that."""

    loss: Curve
    weights: Array
    target: Array | None = None
    column: int = -1
    coefficient: float | None = (
        None  # its fixed factor in the objective; None if it also stands in a constraint or a curve
    )
    owner: int = -1  # what its multipliers are reported under, if they are wanted
    _recent: list[tuple[Array, float]] = field(default_factory=list, init=False)
    _per_row = ("weights", "signs", "constants", "target")

    @cached_property
    def masses(self) -> tuple[float, float]:
        return total_and_usual_mass(self.weights, self.signs)

    @cached_property
    def signed_weights(self) -> Array:
        return self.weights * self.signs

    @cached_property
    def levels(self) -> Array:
        """Where sign * score reaches the curve's level."""
        return np.broadcast_to(self.loss.level - self.at_zero(), len(self.weights))

    def short(self, scores: Array) -> Array:
        """How far each argument is below the curve's level."""
        return self.loss.level - self.arguments(scores)

    def slopes(self, scores: Array) -> Array:
        return self.loss.derivative(self.arguments(scores), self.target)

    def gradient(self, scores: Array) -> Array:
        """Of the total, by each score."""
        return self.signed_weights * self.slopes(scores)

    def swept(self, design: Design, theta: Array) -> tuple[Array, float, Array]:
        """The scores at theta, the total, and its gradient by theta, reading X once."""
        signs, weights, signed, target = self.signs, self.weights, self.signed_weights, self.target

        def on_span(span: slice, scores: Array) -> tuple[float, Array]:
            at = (
                signs[span] * sum((each[span] for each in self.constants), scores),
                target if target is None else target[span],
            )
            with np.errstate(over="ignore", invalid="ignore"):  # a trial step may go far too far
                values, slopes = self.loss.value_and_derivative(*at)
                return float(weights[span].dot(values)), signed[span] * slopes

        scores, total, gradient = design.sweep(theta, on_span)
        return scores, self.remember(scores, total), gradient

    def curvatures(self, scores: Array) -> Array:
        curvatures = self.loss.curvature(self.arguments(scores), self.target)
        return self.weights[: curvatures.shape[-1]] * curvatures

    def free_moves(self) -> tuple[Array, Array]:
        """`Curve.recession`, for the scores."""
        sides, is_strict = self.loss.recession(self.target)
        return self.signs * sides, is_strict & (self.weights > 0)

    @cached_property
    def may_keep_falling(self) -> bool:
        return self.target is not None or bool(self.loss.recession()[1])

    def holds_intercept(self, data: Dataset) -> bool:
        """Whether any change of the intercept raises some row's loss for ever."""
        if self.target is None:  # every row's curve is the same, so the classes tell
            return data.has_every_class(self.weights, self.signs)
        return bool(over_rows(_resisted_ways, self).all())

    def total(self, scores: Array) -> float:
        """A solve asks about the same two points several times, so those are remembered."""
        for known, total in self._recent:
            if known is scores:
                return self.remember(scores, total)
        return self.remember(scores, over_rows(lambda term, at: term.total_of(term.arguments(at)), self, scores))

    def total_of(self, arguments: Array) -> float:
        def over(run: slice) -> float:
            weights = self.weights[run]
            with np.errstate(over="ignore", invalid="ignore"):
                values = self.loss.value(arguments[run], None if self.target is None else self.target[run])
                total = float(weights.dot(values))
            return total if math.isfinite(total) else float(weights[weights > 0] @ values[weights > 0])

        return sum(map_spans(over, len(arguments), _RUN if self.loss.width == 1 else len(arguments)), 0.0)

    @property
    def is_by_tangents(self) -> bool:
        """Whether the check bounds the loss by its tangents, and not by a dual form."""
        return not self.loss.has_joint_kinks and (self.loss.is_entropy or not self.loss.has_dual_form)

    def tangents(self, arguments: Array) -> tuple[Array, Array, Array]:
        """Each row's argument, loss and slope. A row of weight 0 may have any argument, so it gets 0 for both."""
        values, slopes = np.empty((2, len(arguments)))

        def fill(run: slice) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                found = self.loss.value_and_derivative(
                    arguments[run], None if self.target is None else self.target[run]
                )
            is_counted = self.weights[run] > 0
            values[run], slopes[run] = found if is_counted.all() else np.where(is_counted, found, 0.0)

        map_spans(fill, len(arguments), _RUN if self.loss.width == 1 else len(arguments))
        return arguments, values, slopes

    def remember(self, scores: Array, total: float) -> float:
        if not self._recent or self._recent[-1][0] is not scores:
            self._recent[:] = [*self._recent[-1:], (scores, total)]
        return total


def _resisted_ways(term: RowTerm) -> Array:
    sides = term.free_moves()[0]
    return np.array([term.weights @ (sides <= 0), term.weights @ (sides >= 0)])


class _RowAtom(Atom):
    def is_incr(self, idx: int) -> bool:
        return False

    def is_decr(self, idx: int) -> bool:
        return False

    def _outside_its_program(self, *_: Any, **__: Any) -> Any:
        raise ValueError(
            "Scores, margins and losses belong to their Program. Use solution.value(expression) for a "
            "value, or program.to_cvxpy() for a plain CVXPY problem."
        )

    numeric = graph_implementation = _grad = _outside_its_program


class RowValues(_RowAtom):
    """The scores, margins or residuals of some rows. `rows` is None for all of them."""

    width = 1  # with more, it is a matrix, and `rows` are its entries

    def __init__(
        self, w: Expression, b: Expression, rows: Array | None, n_rows: int, of: Argument, width: int = 1
    ) -> None:
        self.rows, self.n_rows, self.of, self.width = rows, n_rows, of, width
        super().__init__(w, b)

    @property
    def positions(self) -> Array:
        return np.arange(self.n_rows) if self.rows is None else self.rows

    def __getitem__(self, key: Any) -> Expression:
        # A selection stays a row term, so that the fast path and conflicts still see its rows.
        is_selection = isinstance(key, slice | list | np.ndarray) and at_hand(self.rows) is self.rows
        if (
            is_selection
            and (rows := self.positions.reshape(self.shape, order="F")[key]).ndim == self.ndim
            and rows.size
        ):
            return RowValues(self.args[0], self.args[1], rows.ravel(order="F"), self.n_rows, self.of, self.width)
        return super().__getitem__(key)

    def get_data(self) -> list[Any]:
        return [self.rows, self.n_rows, self.of, self.width]

    def shape_from_args(self) -> tuple[int, ...]:
        count = self.n_rows if self.rows is None else len(self.rows)
        return (count,) if self.width == 1 else (count // self.width, self.width)

    def sign_from_args(self) -> tuple[bool, bool]:
        return False, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return True

    def name(self) -> str:
        return f"{self.of}({'' if self.rows is None else 'rows'})"


class LossSum(_RowAtom):
    """The weighted sum of a loss over some rows. `gains`, if given, stands for weight times label.

    A restated program has the rows' weights, signs and constants `given`, in place of the data's.
    """

    given: RowTerm | None = None

    def __init__(
        self,
        w: Expression,
        b: Expression,
        rows: Array | None,
        loss: RowLoss,
        gains: Array | None = None,
        given: RowTerm | None = None,
    ) -> None:
        self.rows, self.loss, self.gains, self.given = rows, loss, gains, given
        super().__init__(w, b)

    def terms(self, data: Dataset) -> list[RowTerm]:
        """Over every row of the data. Those outside the sum have weight 0."""
        if self.given is not None:
            return [dataclasses.replace(self.given, loss=curve) for curve in self.loss._row_curves()]
        weights, score_map = data.weights, data.score_map(self.loss._argument_kind)
        signs, target = score_map.signs, data.target if self.loss._argument_kind == "scores" else None
        if self.gains is not None:
            weights, signs = per_row(np.abs, self.gains), per_row(_signs_of, self.gains)
        if self.rows is not None:
            weights = per_row(_only_on, data.design, weights, self.rows)
        if self.loss._target_domain and (
            self.rows is not None or data.is_weighted
        ):  # a row that is left out may hold anything
            target = per_row(np.where, weights, target, 1.0)
        return [
            RowTerm(signs, score_map.constants, loss=c, weights=weights, target=target) for c in self.loss._row_curves()
        ]

    def require_targets_in_domain(self, data: Dataset) -> None:
        if self.loss._target_domain:
            row, value = over_rows(_first_outside, data.design, self.terms(data)[0], self.loss, merge=min)[0]
            if row < np.inf:
                raise ValueError(
                    f"The target y is {value:g} at row position {row}, but the loss {self.loss.name!r} takes targets "
                    f"{self.loss._target_domain[1]}."
                )

    def get_data(self) -> list[Any]:
        return [self.rows, self.loss, self.gains, self.given]

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.loss._is_nonneg, False

    def is_atom_convex(self) -> bool:
        return self.loss.convex or self.loss._counts_errors  # a count becomes a sum of binary variables

    def is_atom_concave(self) -> bool:
        return False

    def name(self) -> str:
        return f"loss({self.loss.name!r})"


class Nonzeros(_RowAtom):
    """How many weights are not 0. It is restated in convex terms before a solver sees it."""

    def shape_from_args(self) -> tuple[int, ...]:
        return ()

    def sign_from_args(self) -> tuple[bool, bool]:
        return True, False

    def is_atom_convex(self) -> bool:
        return True

    def is_atom_concave(self) -> bool:
        return False

    def numeric(self, values: list[Array]) -> int:
        return int(np.count_nonzero(values[0]))


class ColumnsInUse(Nonzeros):
    """How many of a raw table's columns have a weight that is not 0."""

    def __init__(self, w: Expression, column_of: Array) -> None:
        self.column_of = column_of
        super().__init__(w)

    def get_data(self) -> list[Any]:
        return [self.column_of]

    def numeric(self, values: list[Array]) -> int:
        return len(np.unique(self.column_of[values[0] != 0]))


class WholeWeights(Variable):
    """The integers that w is set equal to."""


class ScaledPoints(WholeWeights):
    """The same, where the scores take w times a fitted scale that is not negative."""


class Used(Variable):
    """For each column, 0 or 1. A 0 forces its weights to 0."""


def _first_outside(design: Design, term: RowTerm, loss: Any) -> list[tuple[float, float]]:
    assert term.target is not None
    rows = np.flatnonzero(~loss._target_domain[0](term.target))
    return [(int(rows[0]) + design.first_row, term.target[rows[0]]) if len(rows) else (np.inf, 0.0)]


def _signs_of(gains: Array) -> Array:
    return np.where(gains > 0, 1.0, -1.0)


def _only_on(design: Design, weights: Array, rows: Array) -> Array:
    return weights * np.bincount(design.locate(rows)[1], minlength=design.n_rows)


def substitute(node: Any, replace: Callable[[Any], Expression | None]) -> Any:
    """Rebuild an expression or constraint, or a list of them, with `replace(part)` wherever that is not None.

    A rebuilt constraint keeps its id.
    """
    rebuilt: dict[int, Any] = {}
    visit = partial(_substituted, replace, rebuilt)
    return [visit(each) for each in node] if isinstance(node, list) else visit(node)


def _substituted(replace: Callable[[Any], Expression | None], rebuilt: dict[int, Any], part: Any) -> Any:
    """Not a closure: one that calls itself is a reference cycle, and keeps a fit's arrays until a collection."""
    if id(part) not in rebuilt:
        new = replace(part)
        if new is None:
            args = [_substituted(replace, rebuilt, arg) for arg in part.args]
            new = part if all(a is b for a, b in zip(args, part.args, strict=True)) else part.copy(args)
        rebuilt[id(part)] = new
    return rebuilt[id(part)]


def find(node: Any, kind: Any) -> Iterator[Any]:
    """Each part of an expression or constraint that is of this kind, once."""
    seen, pending = set(), [node]
    while pending:
        part = pending.pop()
        if id(part) not in seen:
            seen.add(id(part))
            if isinstance(part, kind):
                yield part
            else:
                pending.extend(reversed(part.args))
