"""Which entries of an array, and which rows of the data, a printed piece is about."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ..common.types import Array, Expression
from ..data.passes import at_hand
from ..statement.statement import Statement
from .notation import SHOWN, Notation
from .symbols import Symbols


class Selections:
    def __init__(self, statement: Statement, write: Notation, symbols: Symbols) -> None:
        self._statement, self._write, self._symbols = statement, write, symbols
        self._positions: dict[tuple[int, ...], Array] = {}

    def rows(self, rows: Array | None) -> str:
        """The range of i."""
        write, data = self._write, self._statement.data
        if rows is None:
            return write("=", "i", write("range", 0, data.given.n_rows - 1))
        if at_hand(rows) is None:
            symbol = self._symbols.numbered(id(rows), "S")
            self._symbols.definitions[symbol] = write("beside", symbol, write.words("is a selection of rows"))
            return write("among", symbol)
        if data.width > 1:
            rows = data.owners(rows[: len(rows) // data.width])
        if len(rows) <= SHOWN:
            return write("among", write("set", self._listed(rows)))
        y = at_hand(data.y) if data.width == 1 and data.classes is not None else None
        if y is not None and np.array_equal(rows, np.flatnonzero(y == y[rows[0]])):
            return write("of class", f"{y[rows[0]]:+.0f}")
        if run := self._run(rows):
            return write("=", "i", run)
        symbol = self._symbols.numbered(("rows", self._symbols.identity(rows)), "S")
        start = write("set", f"{self._listed(rows[:3])}, {write('dots')}")
        self._symbols.definitions[symbol] = write("and", write("=", symbol, start), write.words(f"{len(rows):,} rows"))
        return write("among", symbol)

    def chosen(self, node: Expression) -> Array:
        """The positions that an indexing picks, with both arrays read row by row."""
        whole = node.args[0]
        if whole.shape not in self._positions:
            self._positions[whole.shape] = np.arange(whole.size).reshape(whole.shape)
        return np.ravel(node.numeric([self._positions[whole.shape]])).astype(int)

    def entries(self, node: Expression, whole_text: str) -> str:
        write, whole, chosen = self._write, node.args[0], self.chosen(node)
        names = self._names(whole)
        shape: tuple[int, ...] = (len(chosen),)
        if whole.ndim < 2:
            inside = self._listed(chosen, names[0])
        elif (axes := _grid(chosen, whole.shape)) is None:
            places = zip(*np.unravel_index(chosen[:SHOWN], whole.shape), strict=True)
            shown = [f"({', '.join(map(self._label, place, names))})" for place in places]
            inside = ", ".join(shown) if len(chosen) <= SHOWN else self._abridged(chosen, shown[:2])
        else:
            keeps_axes = node.ndim == whole.ndim
            shape = tuple(len(axis) for axis in axes if keeps_axes or len(axis) > 1) or (1,)
            parts = [self._axis(*each, keeps_axes) for each in zip(axes, whole.shape, names, strict=True)]
            inside = _joined(parts)
        text = write("entry", whole_text, inside) if whole.ndim else whole_text
        if shape == node.shape or (node.size == 1 and node.ndim < 2):
            return text
        return write.call("reshape", text, str(node.shape), write("option", write.words("order"), write.words("C")))

    def over_classes(self, node: Expression) -> str | None:
        """`w[columns, k]`, if the last axis of this indexing runs through the classes."""
        w = self._statement.w
        if node.args[0] is not w or w.ndim != 2 or (axes := _grid(self.chosen(node), w.shape)) is None:
            return None
        if not np.array_equal(axes[1], np.arange(w.shape[1])) or node.shape[-1] != w.shape[1] or node.ndim > 2:
            return None
        return self._write("entry", "w", _joined([self._axis(axes[0], w.shape[0], self._names(w)[0], False), "k"]))

    def _names(self, whole: Expression) -> list[Any]:
        statement, data = self._statement, self._statement.data.given
        names: list[Any] = [None] * max(whole.ndim, 1)
        if statement.data.width > 1 and (whole is statement.w or whole is statement.b):
            names[-1] = data.classes
        if whole is statement.w and data.has_labels:
            names[0] = data.names
        return names

    def _axis(self, chosen: Array, length: int, names: Any, is_kept: bool) -> str:
        if len(chosen) == 1:
            return f"[{self._listed(chosen, names)}]" if is_kept else self._listed(chosen, names)
        return ":" if np.array_equal(chosen, np.arange(length)) else self._listed(chosen, names)

    def _label(self, position: int, names: Any) -> str:
        if names is None:
            return str(position)
        name = str(names[position])
        return self._write.words(f'"{name}"' if re.search(r"[,;\[\]]|\.\.|^:?$", name) else name)

    def _run(self, chosen: Array, names: Any = None) -> str | None:
        steps = np.diff(chosen)
        if not steps[0] or (steps != steps[0]).any():
            return None
        first, second, last = (self._label(each, names) for each in chosen[[0, 1, -1]])
        if steps[0] == 1:
            return self._write("range", first, last)
        return f"{first}, {second}, {self._write('dots')}, {last}"

    def _listed(self, chosen: Array, names: Any = None) -> str:
        shown = [self._label(each, names) for each in chosen[:SHOWN]]
        return (
            ", ".join(shown) if len(chosen) <= SHOWN else self._run(chosen, names) or self._abridged(chosen, shown[:2])
        )

    def _abridged(self, chosen: Array, shown: list[str]) -> str:
        """The list has a symbol, to tell it from another that starts alike."""
        symbol = self._symbols.numbered(("entries", self._symbols.identity(chosen)), "J")
        rest = self._write.words(f"and {len(chosen) - len(shown):,} more")
        return self._write("=", symbol, self._write("beside", ", ".join(shown), rest))


def _joined(parts: list[str]) -> str:
    return ("; " if any("," in part for part in parts) else ", ").join(parts)


def _grid(chosen: Array, shape: tuple[int, ...]) -> list[Array] | None:
    """The choice along each axis, if the entries are every combination of those."""
    axes = [pd.unique(each) for each in np.unravel_index(chosen, shape)]
    if np.prod([float(len(axis)) for axis in axes]) != len(chosen):
        return None
    return axes if np.array_equal(np.ravel_multi_index(np.ix_(*axes), shape).ravel(), chosen) else None
