"""A program as a textbook prints it: one line per block, whatever the row count."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.elementwise.elementwise import Elementwise
from cvxpy.constraints import PSD, Equality, Inequality

from ..common.process import cached_property
from ..common.types import Array, Constraint, Expression
from ..compile.integer_scope import needs_unit_margin, printed_assumptions
from ..data.dataset import Argument
from ..data.passes import at_hand
from ..statement.rates import RateLimit
from ..statement.statement import Statement
from ..statement.terms import LossSum, RowValues, WholeWeights, find
from .notation import LATEX, LETTERS, TEXT, Notation

_SHOWN = 4  # entries of a list, or constraints of a block, before the rest are counted instead
_SUM, _PRODUCT, _ATOM = range(3)  # how tightly a piece binds
_ENCLOSING = {"norm1": "norm 1", "norm_inf": "norm inf", "abs": "abs", "Nonzeros": "norm 0"}
_ARITHMETIC = ("AddExpression", "NegExpression", "multiply", "DivExpression", "Promote", "broadcast_to")
_LEAF = cp.Variable | cp.Parameter | cp.Constant


def _is_entrywise(node: Expression | Constraint) -> bool:
    return isinstance(node, Elementwise | Inequality | Equality) or type(node).__name__ in _ARITHMETIC


def _operands(node: Expression | Constraint) -> Iterator[Expression]:
    """The vectors that `node` combines entry by entry."""
    if _is_entrywise(node):
        for arg in node.args:
            yield from _operands(arg)
    elif node.size > 1:
        yield node


def _has_name(node: Expression) -> bool:
    return isinstance(node, cp.Variable | cp.Parameter) or (isinstance(node, cp.Constant) and node._name is not None)


def _is_array(node: Expression) -> bool:
    """Whether `node` is written as a whole vector or matrix, so that a product with another is ambiguous."""
    return node.size > 1 and (_has_name(node) or (node.ndim == 2 and type(node).__name__ not in _ARITHMETIC))


def _is_every_row(node: Expression) -> bool:
    return isinstance(node, RowValues) and node.rows is None


class _Printer:
    def __init__(self, statement: Statement, notation: Notation) -> None:
        self._statement, self._write = statement, notation
        self._hinges = list({id(a): a for a in statement.losses if a.loss._has_slacks and not a.loss._printed}.values())
        self._at_row = False  # whether the piece being written stands for its entry i

    @cached_property
    def _constraints(self) -> list[Constraint]:
        return [each for block in self._statement.blocks.values() for each in block]

    @cached_property
    def _per_row(self) -> set[int]:
        """The variables that stand beside the rows' scores or margins, as a slack does."""
        groups = (list(_operands(each)) for each in self._constraints)
        beside_rows = (each for group in groups if any(map(_is_every_row, group)) for each in group)
        return {id(each) for each in beside_rows if isinstance(each, cp.Variable)}

    @cached_property
    def _xi_is_taken(self) -> bool:
        parts = [part for part in (self._statement.objective, *self._constraints) if part is not None]
        return any(each.name() in ("xi", "ξ") for part in parts for each in part.variables())

    def lines(self) -> list[tuple[str, str, str]]:
        """Each line's heading, mathematics and name."""
        statement, write = self._statement, self._write
        if statement.objective is None:
            head = ("find", "w, b" if statement.data.given.design.intercept else "w", "")
        else:
            head = ("maximize" if statement.maximize else "minimize", self._piece(statement.objective), "")
        blocks = []
        for atom in self._hinges:
            slack, rows = self._slack(atom), self._rows(atom.rows)
            blocks.append((write("and", write(">=", self._argument("margins")[0], f"1 - {slack}"), rows), "hinge"))
            blocks.append((write("and", write(">=", slack, 0), rows), "slack"))
        blocks += [(self.block(name), name) for name in dict.fromkeys([*statement.blocks, *statement.rates])]
        kernel = statement.data.kernel
        where = [] if kernel is None else [("where", write("kernel", write.words(repr(kernel))), "")]
        where += [("assuming", write.words(line), "") for line in printed_assumptions(statement)]
        return [head, *(("" if k else "subject to", *block) for k, block in enumerate(blocks)), *where]

    def block(self, name: str) -> str:
        block = (*self._statement.blocks.get(name, ()), *self._statement.rates.get(name, ()))
        parts = [self._constraint(constraint) for constraint in block[:_SHOWN]]
        if len(block) > _SHOWN:
            parts.append(self._write.words(f"and {len(block) - _SHOWN:,} more"))
        return reduce(lambda left, right: self._write("and", left, right), parts)

    def _constraint(self, constraint: Constraint) -> str:
        if isinstance(constraint, RateLimit):
            sides = [self._write.words(constraint.title), self._write.number(constraint.level)]
            return self._write(">=" if constraint.kind == "min" else "<=", *sides)
        if isinstance(constraint.args[-1], WholeWeights):
            return self._write("whole")
        write, by_row = self._write, self._is_by_row(constraint)
        sides = [self._piece(arg, at_row=by_row) for arg in constraint.args]
        if isinstance(constraint, Inequality):
            # CVXPY stores a >= b as b <= a, so put the side that has the model in it back on the left.
            left, right = ((any(True for _ in find(arg, RowValues)), bool(arg.variables())) for arg in constraint.args)
            text = write(">=", *sides[::-1]) if right > left else write("<=", *sides)
        elif isinstance(constraint, Equality):
            text = " = ".join(sides)
        elif isinstance(constraint, PSD):
            text = write("psd", *sides)
        else:
            text = f"{write.words(type(constraint).__name__)}({', '.join(sides)})"
        if by_row:
            return write("and", text, self._rows(None))
        atom = next(find(constraint, RowValues), None)
        text = write("and", text, write("each rival")) if atom is not None and atom.width > 1 else text
        return text if atom is None else write("and", text, self._rows(atom.rows))

    def _is_by_row(self, node: Expression | Constraint) -> bool:
        """Whether `node` has an entry for each row, which can be written by putting i on each vector in it."""
        operands = list(_operands(node))
        return (
            node.shape == (self._statement.data.n_rows,)
            and any(_is_every_row(each) or id(each) in self._per_row for each in operands)
            and all(_is_every_row(each) or isinstance(each, _LEAF) for each in operands)
        )

    def _rows(self, rows: Array | None) -> str:
        if rows is None:
            return self._write("every row", self._statement.data.given.n_rows - 1)
        if (data := self._statement.data).width > 1:
            rows = np.unique(data.owners(rows))
        if len(rows) <= _SHOWN:
            return self._write("in", ", ".join(map(str, rows)))
        if self._statement.data.classes is not None and (y := at_hand(self._statement.data.y)) is not None:
            for sign in (1, -1):
                if np.array_equal(rows, np.flatnonzero(y == sign)):
                    return self._write("of class", f"{sign:+}")
        return self._write("among", self._write.words(f"{len(rows):,} rows"))

    def _score(self) -> str:
        data = self._statement.data
        product = self._write("score" if data.kernel is None else "kernel score")
        score = f"{product} + b" if data.design.intercept else product
        return score if data.offset is None else f"{score} + {self._write('offset')}"

    def _argument(self, of: Argument) -> tuple[str, int]:
        write, score = self._write, self._score()
        if self._statement.data.width > 1:
            return write("rivalry") + write("rival intercepts") * self._statement.data.given.design.intercept, _SUM
        if of == "residuals":
            return f"{write('target')} - ({score})", _SUM
        return (write("margin", score), _PRODUCT) if of == "margins" else (score, _SUM)

    def _slack(self, atom: LossSum) -> str:
        return self._write("slack", "'" * (self._xi_is_taken + [id(each) for each in self._hinges].index(id(atom))))

    def _loss(self, atom: LossSum) -> str:
        write, loss = self._write, atom.loss
        argument = self._argument(loss._argument_kind)[0]
        if any(atom is each for each in self._hinges):
            term = self._slack(atom)
        elif loss._counts_errors and needs_unit_margin(self._statement):
            term = write("short of 1", argument)
        elif loss._printed:
            term = loss._printed[write.column].replace("%s", argument).replace("%(score)s", self._score())
        else:
            target = f", {write('target')}" * (loss._argument_kind == "scores")
            term = f"{write.words(loss.name)}({argument}{target})"
        if self._statement.data.is_weighted:
            term = write("weighted", term)
        return write("sum", term) if atom.rows is None else write("sum over", self._rows(atom.rows), term)

    def _constant(self, value: Any) -> str:
        if not sp.issparse(value):
            value = np.asarray(value, dtype=float)
            if value.size and (value == value.flat[0]).all() and not 1 < value.size <= _SHOWN:
                return self._write.number(value.flat[0])
            if value.ndim == 1 and value.size <= _SHOWN:
                return f"({', '.join(map(self._write.number, value))})"
            if value.ndim == 2 and value.shape[0] == value.shape[1] == np.count_nonzero(value):
                for sign, text in ((1, "I"), (-1, "-I")):
                    if (value.diagonal() == sign).all():
                        return text
            if value.ndim == 2 and value.size <= _SHOWN:
                return f"({'; '.join(', '.join(map(self._write.number, row)) for row in value)})"
        return self._write.words(f"[{' x '.join(f'{length:,}' for length in value.shape)} numbers]")

    def _entries(self, node: Expression) -> str:
        whole, statement = node.args[0], self._statement
        chosen = np.ravel(node.numeric([np.arange(whole.size).reshape(whole.shape)])).astype(int)
        data = statement.data.given
        names: list[Any] = [None] * max(whole.ndim, 1)
        if statement.data.width > 1 and (whole is statement.w or whole is statement.b):
            names[-1] = data.classes
        if whole is statement.w and data.has_labels:
            names[0] = data.names
        if whole.ndim < 2:
            return self._write("entry", self._piece(whole, _ATOM), self._listed(chosen, names[0]))
        axes = [np.array(list(dict.fromkeys(each))) for each in np.unravel_index(chosen, whole.shape)]
        if np.array_equal(np.ravel_multi_index(np.ix_(*axes), whole.shape).ravel(), chosen):
            parts = [
                ":" if np.array_equal(axis, np.arange(length)) else self._listed(axis, labels)
                for axis, length, labels in zip(axes, whole.shape, names, strict=True)
            ]
            inside = "; ".join(parts) if any("," in part for part in parts) else ", ".join(parts)
        else:
            inside = self._write.words(f"{len(chosen):,} entries")
        return self._write("entry", self._piece(whole, _ATOM), inside)

    def _listed(self, chosen: Array, names: Any) -> str:
        def label(j: int) -> str:
            return str(j) if names is None else self._write.words(str(names[j]))

        if len(chosen) <= _SHOWN:
            return ", ".join(map(label, chosen))
        if (np.diff(chosen) == 1).all():
            return f"{label(chosen[0])}..{label(chosen[-1])}"
        return f"{label(chosen[0])}, {self._write.words(f'and {len(chosen) - 1:,} more')}"

    def _piece(self, node: Expression, at_least: int = _SUM, at_row: bool | None = None) -> str:
        outer = self._at_row
        self._at_row = (outer if at_row is None else at_row) and (_is_entrywise(node) or isinstance(node, _LEAF))
        text, binding = self._bound_piece(node)
        self._at_row = outer
        return text if binding >= at_least else f"({text})"

    def _symbol(self, node: Expression) -> str:
        name, write = node.name(), self._write
        is_ours = node is self._statement.w or node is self._statement.b
        text = name if is_ours else write(name) if name in LETTERS else write.words(name)
        return write("of row", text) if self._at_row and node.size > 1 else text

    def _bound_piece(self, node: Expression) -> tuple[str, int]:
        write, kind, args = self._write, type(node).__name__.removesuffix("Approx"), node.args
        if isinstance(node, LossSum):
            return self._loss(node), _PRODUCT
        if isinstance(node, RowValues):
            return self._argument(node.of)
        if _has_name(node):
            return self._symbol(node), _ATOM
        if kind == "transpose" and node.ndim == 2 and (node.variables() or _has_name(args[0])):
            return write("transpose", self._piece(args[0], _ATOM)), _ATOM
        if kind == "QuadForm":
            vector = self._piece(args[0], _ATOM)
            return write("quadratic form", vector, self._piece(args[1], _ATOM), vector), _PRODUCT
        if kind in ("Promote", "broadcast_to", "psd_wrap"):
            self._at_row = False
            return self._bound_piece(args[0])
        if not node.variables() and not node.parameters():
            text = self._constant(node.value)
            return text, _PRODUCT if text.startswith("-") else _ATOM
        if kind == "AddExpression":
            terms = [self._piece(arg) for arg in args]
            return reduce(lambda a, b: f"{a} - {b[1:]}" if b.startswith("-") else f"{a} + {b}", terms), _SUM
        if kind == "NegExpression":
            inner = self._piece(args[0], _PRODUCT)
            return inner[1:] if inner.startswith("-") else f"-{inner}", _PRODUCT
        if kind == "multiply" and not self._at_row and all(map(_is_array, args)):
            return write("entrywise", *(self._piece(arg, _ATOM) for arg in args)), _SUM
        if kind in ("multiply", "MulExpression"):
            return self._product(node, elementwise=kind == "multiply"), _PRODUCT
        if kind == "DivExpression":
            return f"{self._piece(args[0], _PRODUCT)} / {self._piece(args[1], _ATOM)}", _PRODUCT
        if kind in ("index", "special_index"):
            return self._entries(node), _ATOM
        if getattr(node, "axis", None) is None:
            if kind in _ENCLOSING or (kind == "Pnorm" and node.p == 2):
                return write(_ENCLOSING.get(kind, "norm"), self._piece(args[0])), _ATOM
            if kind == "quad_over_lin" and args[1].is_constant() and args[1].value == 1:
                return write("square", write("norm", self._piece(args[0]))), _PRODUCT
            if kind == "Sum":
                by_row = self._is_by_row(args[0])
                return write("sum" if by_row else "total", self._piece(args[0], _PRODUCT, by_row)), _PRODUCT
        if kind == "Power":
            return write("power", self._piece(args[0], _ATOM), write.number(float(node.p.value))), _PRODUCT
        options = [write.number(float(getattr(node, key))) for key in ("p", "k") if hasattr(node, key)]
        return f"{write.words(kind)}({', '.join([*map(self._piece, args), *options])})", _ATOM

    def _product(self, node: Expression, elementwise: bool) -> str:
        first, second = node.args[::-1] if elementwise and not node.args[1].variables() else node.args
        left, right = self._piece(first, _PRODUCT), self._piece(second, _PRODUCT)
        if elementwise and left == "1":
            return right
        if right[0] == "-":
            right = f"({right})"
        return self._write("times" if elementwise and not right[0].isdigit() else "product", left, right)


def block_to_text(statement: Statement, name: str) -> str:
    return _Printer(statement, TEXT).block(name)


def _label(statement: Statement, name: str) -> str:
    return f"({name})  {statement.descriptions.get(name, '')}".rstrip()


def to_text(statement: Statement) -> str:
    lines = _Printer(statement, TEXT).lines()
    width = min(max((len(body) for _, body, name in lines if name), default=0), 60)
    return "\n".join(
        f"{heading:<12}{body:<{width}}  {TEXT.words(_label(statement, name))}" if name else f"{heading:<12}{body}"
        for heading, body, name in lines
    )


def to_latex(statement: Statement) -> str:
    lines = [
        (LATEX.words(heading) if heading else "")
        + rf" \quad & {body}"
        + (f" && {LATEX.words(_label(statement, name))}" if name else "")
        for heading, body, name in _Printer(statement, LATEX).lines()
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
