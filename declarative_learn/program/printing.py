"""A program as a textbook prints it: one line per block, whatever the row count."""

from __future__ import annotations

from functools import reduce
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.constraints import PSD, Equality, Inequality

from ..core.atoms import LossSum, RowValues, find
from ..core.losses import LOSSES
from ..core.rates import RateLimit
from ..core.statement import Statement
from ..core.types import Array, Constraint, Expression
from .notation import LATEX, TEXT, Notation

_SHOWN = 4  # entries of a list, or constraints of a block, before the rest are counted instead
_SUM, _PRODUCT, _ATOM = range(3)  # how tightly a piece binds
_ENCLOSING = {"norm1": "norm 1", "norm_inf": "norm inf", "abs": "abs"}


class _Printer:
    def __init__(self, statement: Statement, notation: Notation) -> None:
        self._statement, self._write = statement, notation
        self._hinges = list({id(a): a for a in statement.losses() if a.loss is LOSSES["hinge"]}.values())

    def lines(self) -> list[tuple[str, str, str]]:
        """Each line's heading, mathematics and name."""
        statement, write = self._statement, self._write
        if statement.objective is None:
            head = ("find", "w, b" if statement.data.design.intercept else "w", "")
        else:
            head = ("maximize" if statement.maximize else "minimize", self._piece(statement.objective), "")
        blocks = []
        for atom in self._hinges:
            slack, rows = self._slack(atom), self._rows(atom.rows)
            blocks.append((write("and", write(">=", self._margin(), f"1 - {slack}"), rows), "hinge"))
            blocks.append((write("and", write(">=", slack, 0), rows), "slack"))
        blocks += [(self.block(name), name) for name in dict.fromkeys([*statement.blocks, *statement.rates])]
        kernel = statement.data.kernel
        where = [] if kernel is None else [("where", write("kernel", write.words(repr(kernel))), "")]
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
        write, sides = self._write, [self._piece(arg) for arg in constraint.args]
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
        atom = next(find(constraint, RowValues), None)
        return text if atom is None else write("and", text, self._rows(atom.rows))

    def _rows(self, rows: Array | None) -> str:
        if rows is None:
            return self._write("every row", self._statement.data.n_rows - 1)
        if len(rows) <= _SHOWN:
            return self._write("in", ", ".join(map(str, rows)))
        return self._write("among", self._write.words(f"{len(rows):,} rows"))

    def _score(self) -> str:
        data = self._statement.data
        product = self._write("score" if data.kernel is None else "kernel score")
        return f"{product} + b" if data.design.intercept else product

    def _margin(self) -> str:
        return self._write("margin", self._score())

    def _slack(self, atom: LossSum) -> str:
        return self._write("slack", "'" * [id(each) for each in self._hinges].index(id(atom)))

    def _loss(self, atom: LossSum) -> str:
        write, loss = self._write, atom.loss
        if loss is LOSSES["hinge"]:
            term = self._slack(atom)
        elif loss in LOSSES.values():
            term = write(loss.name, self._margin())
        else:
            term = f"{write.words(loss.name)}({self._margin()})"
        if (self._statement.data.weights != 1).any():
            term = write("weighted", term)
        return write("sum", term) if atom.rows is None else write("sum over", self._rows(atom.rows), term)

    def _constant(self, value: Any) -> str:
        if not sp.issparse(value):
            value = np.asarray(value, dtype=float)
            if value.size and (value == value.flat[0]).all() and not 1 < value.size <= _SHOWN:
                return self._write.number(value.flat[0])
            if value.ndim == 1 and value.size <= _SHOWN:
                return f"({', '.join(map(self._write.number, value))})"
        return self._write.words(f"[{' x '.join(f'{length:,}' for length in value.shape)} numbers]")

    def _entries(self, node: Expression) -> str:
        whole, data = node.args[0], self._statement.data
        chosen = np.ravel(node.numeric([np.arange(whole.size).reshape(whole.shape)])).astype(int)
        by_name = whole is self._statement.w and data.has_labels
        labels = [self._write.words(data.names[j]) if by_name else str(j) for j in chosen[[0, -1]]]
        if len(chosen) <= _SHOWN:
            inside = ", ".join(self._write.words(data.names[j]) if by_name else str(j) for j in chosen)
        elif (np.diff(chosen) == 1).all():
            inside = "..".join(labels)
        else:
            inside = f"{labels[0]}, {self._write.words(f'and {len(chosen) - 1:,} more')}"
        return self._write("entry", self._piece(whole, _ATOM), inside)

    def _piece(self, node: Expression, at_least: int = _SUM) -> str:
        text, binding = self._bound_piece(node)
        return text if binding >= at_least else f"({text})"

    def _bound_piece(self, node: Expression) -> tuple[str, int]:
        write, kind, args = self._write, type(node).__name__.removesuffix("Approx"), node.args
        if isinstance(node, LossSum):
            return self._loss(node), _PRODUCT
        if isinstance(node, RowValues):
            return (self._margin(), _PRODUCT) if node.signed else (self._score(), _SUM)
        if isinstance(node, cp.Variable | cp.Parameter):
            is_ours = node is self._statement.w or node is self._statement.b
            if node.name() == "alpha":
                return write("alpha"), _ATOM
            return node.name() if is_ours else write.words(node.name()), _ATOM
        if isinstance(node, cp.Constant) and node._name is not None:
            return write.words(node.name()), _ATOM
        if kind == "QuadForm":
            vector = self._piece(args[0], _ATOM)
            return write("quadratic form", vector, self._piece(args[1], _ATOM), vector), _PRODUCT
        if kind in ("Promote", "broadcast_to", "psd_wrap"):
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
                return write("total", self._piece(args[0], _PRODUCT)), _PRODUCT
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


def to_text(statement: Statement) -> str:
    lines = _Printer(statement, TEXT).lines()
    width = min(max((len(body) for _, body, name in lines if name), default=0), 60)
    return "\n".join(
        f"{heading:<12}{body:<{width}}  ({TEXT.words(name)})" if name else f"{heading:<12}{body}"
        for heading, body, name in lines
    )


def to_latex(statement: Statement) -> str:
    lines = [
        (LATEX.words(heading) if heading else "")
        + rf" \quad & {body}"
        + (f" && {LATEX.words(f'({name})')}" if name else "")
        for heading, body, name in _Printer(statement, LATEX).lines()
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
