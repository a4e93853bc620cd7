"""Scores, margins, residuals and losses in print."""

from __future__ import annotations

from ..common.types import Array
from ..compile.integer_scope import needs_unit_margin
from ..data.dataset import Argument
from ..statement.statement import Statement
from ..statement.terms import LossSum, RowValues
from .notation import ATOM, PRODUCT, SUM, Notation, Piece
from .selections import Selections
from .symbols import Symbols


class RowTerms:
    def __init__(self, statement: Statement, write: Notation, symbols: Symbols, selections: Selections) -> None:
        self._statement, self._write, self._symbols, self._selections = statement, write, symbols, selections
        self.hinges = {id(a): a for a in statement.losses if a.loss._has_slacks and not a.loss._printed}

    def _score(self) -> str:
        data = self._statement.data
        product = self._write("score" if data.kernel is None else "kernel score")
        score = f"{product} + b" if data.design.intercept else product
        return score if data.offset is None else f"{score} + {self._write('offset')}"

    def at_row(self, of: Argument) -> Piece:
        write, score = self._write, self._score()
        if self._statement.data.width > 1:
            return write("rivalry") + write("rival intercepts") * self._statement.data.given.design.intercept, SUM
        if of == "residuals":
            return f"{write(self._symbols.target)} - ({score})", SUM
        return (write("margin", score), PRODUCT) if of == "margins" else (score, SUM)

    def span(self, atom: RowValues) -> str:
        rows = self._selections.rows(atom.rows)
        return self._write("and", self._write("each rival"), rows) if atom.width > 1 else rows

    def whole(self, atom: RowValues) -> Piece:
        """As one vector, for where i cannot be shared with its neighbours."""
        write, data = self._write, self._statement.data
        if atom.rows is not None or atom.width > 1 or data.kernel is not None:
            return write("vector", self.at_row(atom.of)[0], self.span(atom)), ATOM
        scores = write("product", "X", "w") + " + b" * data.design.intercept + " + o" * (data.offset is not None)
        if atom.of == "margins":
            return write("entrywise", "y", f"({scores})"), SUM
        return scores if atom.of == "scores" else f"{self._symbols.target} - ({scores})", SUM

    def slack(self, atom: LossSum) -> str:
        return self._write("slack", self._symbols.named(id(atom), "xi"))

    def total(self, rows: Array | None, term: str) -> str:
        return self._write("sum", term) if rows is None else self._write("sum over", self._selections.rows(rows), term)

    def loss(self, atom: LossSum) -> str:
        write, loss = self._write, atom.loss
        argument, target = self.at_row(loss._argument_kind)[0], write(self._symbols.target)
        if id(atom) in self.hinges:
            term = self.slack(atom)
        elif loss._counts_errors and needs_unit_margin(self._statement):
            term = write("short of 1", argument)
        elif loss._printed:
            term = loss._printed[write.column]
            term = term if loss._argument_kind == "margins" else term.replace(write("y"), target)
            term = term.replace("%s", argument).replace("%(score)s", self._score())
        else:
            name = self._symbols.named(("loss", repr(loss)), loss.name)
            term = f"{name}({argument}, {target})" if loss._argument_kind == "scores" else f"{name}({argument})"
        return self.total(atom.rows, write("weighted", term) if self._statement.data.is_weighted else term)
