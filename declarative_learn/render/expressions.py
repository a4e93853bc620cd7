"""Expressions and constraints in print, with the parentheses that their meaning needs."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from numbers import Number
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.wraps import Wrap

from ..common.types import Constraint, Expression
from ..statement.statement import Statement
from ..statement.terms import LossSum, RowValues, WholeWeights, find
from .atoms import ATOMS, BROADCASTS, CONES, Spelling, is_entrywise, kind, settings
from .by_row import INDEXING, LEAF, RowFinder, is_filled, operands, shows_shape
from .notation import ATOM, OPEN, POWER, PRODUCT, SUM, Notation, Piece, bound
from .row_terms import RowTerms
from .selections import Selections
from .symbols import Symbols, given_name


class _Place(NamedTuple):
    at_row: bool = False  # each array stands for its entry i
    is_loose: bool = False  # the neighbours give the shape, so a broadcast goes unsaid


_ALONE = _Place()
_BRACKETS = {"abs": "abs", "ceil": "ceil", "floor": "floor"}
_NORMS = {"norm1": "norm 1", "norm_inf": "norm inf", "Nonzeros": "norm 0", "Pnorm": "norm", "quad_over_lin": "norm"}
_WITH_ZERO = {"NonNeg": ">=", "NonPos": "<=", "Zero": "="}


def _is_whole(node: Expression) -> bool:
    """Whether an atom reduces its whole argument to one number."""
    return node.ndim == 0 and (getattr(node, "axis", None) is None or node.args[0].ndim < 2)


class Writer:
    """Each textbook form returns None where it does not apply, and the atom is then written as a function."""

    def __init__(self, statement: Statement, write: Notation) -> None:
        self._write = write
        self.symbols = Symbols(statement, write, self.text)
        self.selections = Selections(statement, write, self.symbols)
        self.terms = RowTerms(statement, write, self.symbols, self.selections)
        self._finder = RowFinder(statement, self.selections)

    def text(self, node: Expression, at_least: int = SUM, place: _Place = _ALONE) -> str:
        return bound(self._piece(node, place), at_least)

    def constraint(self, node: Constraint) -> str:
        write, known, args = self._write, kind(node), node.args
        if isinstance(args[-1], WholeWeights):
            return write("whole", self.text(args[0]))
        rows = self._finder.rows_of(node) if is_entrywise(node) else None
        sides = [self.text(arg, SUM, _Place(rows is not None, is_entrywise(node))) for arg in args]
        if known == "Inequality":
            # CVXPY stores a >= b as b <= a, so put the side that has the model in it back on the left.
            left, right = ((any(True for _ in find(arg, RowValues)), bool(arg.variables())) for arg in args)
            text = write(">=", *sides[::-1]) if right > left else write("<=", *sides)
        elif known == "Equality":
            text = write("=", *sides)
        elif known in _WITH_ZERO:
            text = write(_WITH_ZERO[known], *sides, 0)
        elif known == "PSD":
            text = write("psd", *sides)
        elif known == "FiniteSet":
            text = write("member", sides[0], write.call("set", sides[1]))
        elif known == "SOC":
            by_axis = write.call("norm", sides[1], self._option("p", 2), self._option("axis", node.axis))
            text = write("<=", write("norm", sides[1]) if args[1].ndim < 2 else by_axis, sides[0])
        elif cone := CONES.get(known):
            options = self._options(node, cone)
            text = write(
                "member",
                f"({', '.join(sides)})",
                write.call(cone.name, *options) if options else write.words(cone.name),
            )
        else:
            text = write.call(type(node).__name__, *sides, *self._options(node, None))
        return text if rows is None else write("and", text, self.terms.span(rows))

    def _piece(self, node: Expression, place: _Place = _ALONE) -> Piece:
        write, known = self._write, kind(node)
        if isinstance(node, LossSum):
            return self.terms.loss(node), OPEN
        if isinstance(node, RowValues):
            return self.terms.at_row(node.of) if place.at_row else self.terms.whole(node)
        at_row = place.at_row and node.size > 1 and not is_filled(node)
        if isinstance(node, LEAF):
            is_bare = isinstance(node, cp.Constant) and given_name(node) is None
            piece = self.symbols.constant(node.value, place.is_loose) if is_bare else (self.symbols.leaf(node), ATOM)
            return (write("of row", bound(piece, ATOM)), ATOM) if at_row else piece
        if known in INDEXING:
            whole = node.args[0]
            return (
                self._piece(whole, place) if at_row else (self.selections.entries(node, self.text(whole, ATOM)), ATOM)
            )
        if known and isinstance(node, Wrap):  # it only makes a promise to the solver
            return self._piece(node.args[0])
        inner = (
            _Place(place.at_row, place.is_loose or node.size == 1 or shows_shape(node))
            if is_entrywise(node)
            else _ALONE
        )
        if known in BROADCASTS and place.is_loose:
            return self._piece(node.args[0], inner)
        if known in _FORMS and (found := _FORMS[known](self, node, inner)):
            return found
        spelling = ATOMS.get(known)
        inner = _ALONE if known in BROADCASTS else inner
        parts = [*(self._value(arg, inner) for arg in node.args), *self._options(node, spelling)]
        return write.call(spelling.name if spelling else type(node).__name__, *parts), ATOM

    def _options(self, node: Any, spelling: Spelling | None) -> list[str]:
        return [self._option(label, value) for label, value in settings(node, spelling)]

    def _option(self, label: str, value: Any) -> str:
        return self._write("option", self._write.words(label), self._value(value)) if label else self._value(value)

    def _value(self, value: Any, place: _Place = _ALONE) -> str:
        if isinstance(value, cp.Expression):
            return self.text(value, SUM, place)
        if isinstance(value, cp.Constraint):
            return self.constraint(value)
        if isinstance(value, list | tuple):
            return f"({', '.join(map(self._value, value))})"
        if isinstance(value, Number) and not isinstance(value, bool):
            return self.symbols.number(complex(value))[0]  # type: ignore[call-overload]
        if sp.issparse(value) or (isinstance(value, np.ndarray) and value.dtype.kind in "biufc"):
            return self.symbols.constant(value)[0]
        return self._write.words(value)

    def _addition(self, node: Expression, place: _Place) -> Piece:
        first, *rest = (self.text(arg, SUM, place) for arg in node.args)
        return "".join([first, *(f" - {each[1:]}" if each[0] == "-" else f" + {each}" for each in rest)]), SUM

    def _negation(self, node: Expression, place: _Place) -> Piece:
        piece = self._piece(node.args[0], place)
        text = bound(piece, OPEN)
        return text[1:] if text[0] == "-" else f"-{text}", OPEN if piece[1] == OPEN else PRODUCT

    def _multiple(self, node: Expression, place: _Place) -> Piece:
        first, second = node.args if node.args[1].variables() else node.args[::-1]
        is_array = [
            any(each.size > 1 for each in operands(arg)) or not (place.is_loose or arg.size == 1) for arg in node.args
        ]
        if all(is_array) and not place.at_row:
            return self._write("entrywise", *(self.text(arg, POWER, place) for arg in node.args)), SUM
        if not place.at_row and any(is_array):  # the number goes first, as x y·z would read as (x y)·z
            first, second = node.args[::-1] if is_array[0] else node.args
        left, piece = self.text(first, PRODUCT, place), self._piece(second, place)
        if left == "1":
            return piece
        right = f"({piece[0]})" if piece[0][0] == "-" else bound(piece, OPEN)
        text = self._write("product" if right[0].isdigit() or right.startswith(r"\tfrac") else "times", left, right)
        return text, OPEN if piece[1] == OPEN else PRODUCT

    def _product(self, node: Expression, _: _Place) -> Piece:
        return self._write("product", self.text(node.args[0], PRODUCT), self.text(node.args[1], POWER)), PRODUCT

    def _quotient(self, node: Expression, place: _Place) -> Piece:
        top, bottom = node.args
        is_linear = next(operands(bottom), None) is None  # then (Σ x) / 2 and Σ (x / 2) are equal
        return f"{self.text(top, OPEN if is_linear else PRODUCT, place)} / {self.text(bottom, POWER, place)}", OPEN

    def _power(self, node: Expression, place: _Place) -> Piece:
        write, p = self._write, node.p.value if isinstance(node.p, cp.Constant) else None
        if p == 0.5:
            return write("root", self.text(node.args[0], SUM, place)), POWER
        if p != 2 and node.domain and not node.args[0].is_nonneg():  # as x^3 it would hide that x may not be negative
            return write.call("power", self.text(node.args[0], SUM, place), self.text(node.p)), ATOM
        base = self.text(node.args[0], ATOM, place)
        exponent = self.text(node.p, SUM if write.column else ATOM)  # LaTeX raises it, which groups it
        return write("square", base) if p == 2 else write("power", base, exponent), POWER

    def _bracket(self, node: Expression, place: _Place) -> Piece:
        return self._write(_BRACKETS[kind(node)], self.text(node.args[0], SUM, place)), ATOM

    def _norm(self, node: Expression, _: _Place) -> Piece | None:
        write, known, arg = self._write, kind(node), node.args[0]
        if not _is_whole(node):
            return None
        # The norm of a matrix would be read as an operator norm.
        inside = self.text(arg) if arg.ndim < 2 else write.call("vec", self.text(arg))
        if known == "Pnorm" and node.p != 2:
            return write("norm p", inside, bound(self.symbols.number(float(node.p)), ATOM)), POWER
        if known != "quad_over_lin":
            return write(_NORMS[known], inside), ATOM
        square, divisor = write("square", write("norm", inside)), self.text(node.args[1], POWER)
        return (square, POWER) if divisor == "1" else (f"{square} / {divisor}", OPEN)

    def _sum(self, node: Expression, _: _Place) -> Piece | None:
        arg = node.args[0]
        is_over_last = arg.ndim and node.shape == arg.shape[:-1] and node.axis in (None, arg.ndim - 1)
        if is_over_last and kind(arg) in INDEXING and (term := self.selections.over_classes(arg)):
            return self._write("class sum", term), OPEN
        if not _is_whole(node):
            return None
        if (rows := self._finder.rows_of(arg)) is None or rows.width > 1:
            return self._write("total", self.text(arg, PRODUCT)), OPEN
        return self.terms.total(rows.rows, self.text(arg, OPEN, _Place(True, True))), OPEN

    def _transpose(self, node: Expression, _: _Place) -> Piece | None:
        if node.ndim != 2 or node.axes is not None:
            return None
        return self._write("transpose", self.text(node.args[0], ATOM)), POWER

    def _reshape(self, node: Expression, _: _Place) -> Piece | None:
        arg = node.args[0]
        if node.shape == arg.shape or (node.size == 1 and max(node.ndim, arg.ndim) < 2):
            return self._piece(arg)
        return (self._write.call("vec", self.text(arg)), ATOM) if node.ndim == 1 and node.order == "F" else None

    def _quadratic_form(self, node: Expression, _: _Place) -> Piece:
        vector = self.text(node.args[0], ATOM)
        return self._write("quadratic form", vector, self.text(node.args[1], ATOM), vector), OPEN

    def _perspective(self, node: Expression, _: _Place) -> Piece:
        at_zero = [] if node.f_recession is None else [self._option("recession", node.f_recession)]
        return self._write.call("perspective", self.text(node.f), self.text(node.args[0]), *at_zero), ATOM

    def _optimum(self, sense: str, over: list[Expression], objective: str, constraints: list[Constraint]) -> Piece:
        write, conditions = self._write, [self.constraint(each) for each in constraints]
        body = write("set", objective)
        if conditions:
            body = write("such that", objective, reduce(lambda a, b: write("and", a, b), conditions))
        return write("over", sense, ", ".join(map(self.text, over)), body), OPEN

    def _support(self, node: Expression, _: _Place) -> Piece:
        x, y = node._parent.x, node.args[0]
        sides = [
            self.text(each, POWER) if each.ndim < 2 else self._write.call("vec", self.text(each)) for each in (y, x)
        ]
        return self._optimum("sup", [x], self._write("product", *sides), node._parent.constraints)

    def _partial(self, node: Expression, _: _Place) -> Piece:
        problem = node.args[0]
        sense = "inf" if isinstance(problem.objective, cp.Minimize) else "sup"
        return self._optimum(sense, node.opt_vars, self.text(problem.objective.expr), problem.constraints)


_FORMS: dict[str, Callable[[Writer, Expression, _Place], Piece | None]] = {
    "AddExpression": Writer._addition,
    "DivExpression": Writer._quotient,
    "MulExpression": Writer._product,
    "NegExpression": Writer._negation,
    "PartialProblem": Writer._partial,
    "PerspectiveAtom": Writer._perspective,
    "Power": Writer._power,
    "QuadForm": Writer._quadratic_form,
    "Sum": Writer._sum,
    "SuppFuncAtom": Writer._support,
    "SymbolicQuadForm": lambda writer, node, _: writer._piece(node.original_expression),
    "multiply": Writer._multiple,
    "reshape": Writer._reshape,
    "transpose": Writer._transpose,
    **dict.fromkeys(_BRACKETS, Writer._bracket),
    **dict.fromkeys(_NORMS, Writer._norm),
}
