"""The symbols of one printout. Each stands for one thing, and those that need it are defined at the foot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from itertools import count
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Expression
from ..statement.statement import Statement
from ..statement.terms import LossSum, RowValues, WholeWeights
from .notation import ATOM, LETTERS, PRODUCT, SHOWN, Notation, Piece

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SPELT = {letter: name for name, letter in LETTERS.items()}
_ATTRIBUTES = {
    "nonneg": "nonnegative",
    "nonpos": "nonpositive",
    "pos": "positive",
    "neg": "negative",
    "imag": "imaginary",
    "diag": "diagonal",
    "PSD": "positive semidefinite",
    "NSD": "negative semidefinite",
    "boolean": "0 or 1",
    "sparsity": "0 except",
}


def given_name(leaf: Expression) -> str | None:
    """None if it has only the name that CVXPY makes from its id."""
    if isinstance(leaf, cp.Constant):
        return leaf._name
    return None if leaf.name() in (f"var{leaf.id}", f"param{leaf.id}") else leaf.name()


def is_uniform(value: Any) -> bool:
    if sp.issparse(value) or not (value := np.asarray(value)).size:
        return False
    return bool((value.flat[:64] == value.flat[0]).all() and (value == value.flat[0]).all())


def _first(value: Any, how_many: int) -> Array:
    if not sp.issparse(value):
        return value.flat[:how_many]
    rows = (
        value
        if value.ndim == 2 and value.format in ("csr", "csc")
        else sp.csr_array(value.reshape(value.shape[0] if value.ndim > 1 else 1, -1))
    )
    return rows[:how_many, :how_many].toarray().flat[:how_many]


def _are_equal(a: Any, b: Any) -> bool:
    if a is b or a.shape != b.shape or not np.array_equal(_first(a, 1), _first(b, 1)):
        return a is b
    return not (sp.csr_array(a) != sp.csr_array(b)).nnz if sp.issparse(a) or sp.issparse(b) else np.array_equal(a, b)


def _sign_of_identity(value: Any) -> int:
    """0 unless it is I or -I."""
    if value.ndim != 2 or not value.shape[0] == value.shape[1] > 1:
        return 0
    sign = next((each for each in (1, -1) if (value.diagonal() == each).all()), 0)
    return sign if sign and (value != 0).sum() == value.shape[0] else 0


class Symbols:
    def __init__(self, statement: Statement, write: Notation, text_of: Callable[[Expression], str]) -> None:
        self._text_of = text_of  # a variable's bound may be any expression
        self._write, data = write, statement.data.given
        self.definitions: dict[str, str] = {}
        self.target = "y" if data.classes is None else "t"
        self._known: dict[Hashable, str] = {id(statement.w): "w"}
        self._counts: Counter[str] = Counter()
        self._arrays: dict[Hashable, list[Any]] = {}
        self._taken = {"w", "b", "I", "X"}
        if isinstance(statement.b, cp.Variable):
            self._known[id(statement.b)] = "b"
        pairs = ("y", data._signs), (self.target, data._target), ("o", data.offset)
        columns = {name: each for name, each in pairs if each is not None}
        columns |= {"s": data.weights} if data.is_weighted else {}
        self._taken |= {*columns, *("xy" if any(True for _ in statement.parts(RowValues | LossSum)) else "")}
        self._data = {} if data.access.is_limited else {"X": data.X, **columns}
        # The user's names come first, so that none of ours takes one.
        leaves = list(statement.parts(cp.Variable | cp.Parameter | cp.Constant))
        for leaf in sorted(leaves, key=lambda each: given_name(each) is None):
            if not isinstance(leaf, WholeWeights) and (given_name(leaf) or not isinstance(leaf, cp.Constant)):
                self._name(leaf)
        self._unknowns = statement.w, statement.b

    def named(self, key: Hashable, name: str) -> str:
        """With primes, if something else has the name."""
        if key not in self._known:
            name, write = LETTERS.get(name, name), self._write
            name = name if name.rstrip("₀₁₂₃₄₅₆₇₈₉").isidentifier() and not name.endswith(("ᵢ", "ᵀ")) else f'"{name}"'
            primes = next("'" * n for n in count() if name + "'" * n not in self._taken)
            self._taken.add(name + primes)
            is_letter = len(name) == 1 and name.isascii() and name.isalpha()
            self._known[key] = (
                write(_SPELT[name]) if name in _SPELT else name if is_letter else write.words(name)
            ) + primes
        return self._known[key]

    def numbered(self, key: Hashable, letter: str) -> str:
        while letter in self._taken:  # in LaTeX, v₁ would be an entry of the user's v
            letter += "'"
        while key not in self._known:
            self._counts[letter] += 1
            number = str(self._counts[letter])
            if (
                name := letter + number.translate(_SUBSCRIPTS)
            ) not in self._taken and letter + number not in self._taken:
                self._taken.add(name)
                self._known[key] = self._write("numbered", letter, number) if self._write.column else name
        return self._known[key]

    def identity(self, value: Any) -> int:
        """The same for equal arrays. Comparing them is quicker than hashing them, as most differ at once."""
        alike = self._arrays.setdefault((value.shape, _first(value, 16).tobytes()), [])
        found = next((each for each in alike if _are_equal(each, value)), None)
        if found is None:
            alike.append(found := value)
        return id(found)

    def _name(self, leaf: Expression) -> str:
        name = given_name(leaf)
        if isinstance(leaf, cp.Constant):
            value = leaf.value if sp.issparse(leaf.value) else np.asarray(leaf.value)
            if name in self._data and _are_equal(self._data[name], value):
                return str(name)
            if name == "X":  # with a prime it would read as the transpose of the data
                return self.numbered(("array", self.identity(value)), "A")
            return self.named((name, self.identity(value)), str(name))
        if name is None:
            return self.numbered(id(leaf), "v" if isinstance(leaf, cp.Variable) else "p")
        return self.named(id(leaf), name)

    def leaf(self, leaf: Expression) -> str:
        """Of a variable, a parameter or a named constant."""
        symbol, write = self._name(leaf), self._write
        if symbol in self.definitions or any(leaf is each for each in self._unknowns):
            return symbol
        if isinstance(leaf, cp.Constant):
            if symbol.endswith("'") or (given_name(leaf) == "X" and symbol != "X"):
                self.definitions[symbol] = write("=", symbol, self._excerpt(leaf.value))
            return symbol
        is_variable = isinstance(leaf, cp.Variable)
        facts = self._attributes(leaf, symbol) if is_variable else []
        if not is_variable and leaf.value is not None:
            facts.append(write("beside", write.words("now"), self.constant(leaf.value)[0]))
        if facts or not is_variable or given_name(leaf) is None or symbol.endswith("'"):
            what = f"is a {'variable' if is_variable else 'parameter'}" + f" of size {_size(leaf)}" * bool(leaf.shape)
            self.definitions[symbol] = write("beside", symbol, ", ".join([write.words(what), *facts]))
        return symbol

    def _attributes(self, variable: Expression, symbol: str) -> list[str]:
        write, facts = self._write, []
        for key, value in variable.attributes.items():
            if value is None or value is False:
                continue
            if key == "bounds":
                for relation, end, infinite in zip((">=", "<="), value, (-np.inf, np.inf), strict=True):
                    if isinstance(end, cp.Expression):
                        facts.append(write(relation, symbol, self._text_of(end)))
                    elif end is not None and (sp.issparse(end) or np.any(end != infinite)):
                        facts.append(write(relation, symbol, self.constant(end, is_loose=True)[0]))
            elif isinstance(value, bool | np.bool_):
                facts.append(write.words(_ATTRIBUTES.get(key, key)))
            else:
                places = ", ".join(self.constant(np.asarray(each))[0] for each in value)
                facts.append(write("beside", write.words(f"{_ATTRIBUTES.get(key, key)} at"), f"[{places}]"))
        return facts

    def number(self, value: Any) -> Piece:
        if np.imag(value):
            imaginary = self._write("beside", self._write.number(abs(value.imag)), self._write.words("j"))
            return f"({self._write.number(value.real)} {'+-'[int(value.imag < 0)]} {imaginary})", ATOM
        text = self._write.number(float(np.real(value)))
        return text, PRODUCT if text.startswith("-") or "e" in text or "frac" in text else ATOM

    def constant(self, value: Any, is_loose: bool = False) -> Piece:
        """`is_loose` says that its neighbours give its shape, so that one number can stand for many."""
        write, value = self._write, value if sp.issparse(value) else np.asarray(value)
        if sp.issparse(value) and np.prod(value.shape) <= SHOWN:
            value = value.toarray()
        if (uniform := is_uniform(value)) and (is_loose or not value.ndim):
            return self.number(value.flat[0])
        for name, known in self._data.items():
            if _are_equal(known, value):
                return name, ATOM
            if known.ndim == 2 and _are_equal(known.T, value):
                return write("transpose", name), ATOM
        if sign := _sign_of_identity(value):
            return ("I", ATOM) if sign == 1 else ("-I", PRODUCT)
        if value.ndim <= 2 and np.prod(value.shape) <= SHOWN:
            return self._excerpt(value), ATOM
        if uniform:
            filled = write.call("ones" if value.flat[0] else "zeros", *map(str, value.shape))
            return (
                (filled, ATOM)
                if value.flat[0] in (0, 1)
                else (write("times", self.number(value.flat[0])[0], filled), PRODUCT)
            )
        symbol = self.numbered(("array", self.identity(value)), "c" if value.ndim == 1 else "A")
        self.definitions[symbol] = write("=", symbol, self._excerpt(value))
        return symbol, ATOM

    def _excerpt(self, value: Any) -> str:
        def listed(numbers: Any) -> str:
            return ", ".join(self.number(each)[0] for each in numbers)

        write, value = self._write, value if sp.issparse(value) else np.asarray(value)
        if value.ndim > 2 or sp.issparse(value) or value.size > SHOWN:
            start = f"({listed(_first(value, 3))}, {write('dots')})"
            return write("and", start, write.words(f"{_size(value)} numbers"))
        if value.ndim < 2:
            return f"({listed(value.flat)})" if value.ndim else listed(value.flat)
        return f"({'; '.join(map(listed, value))}{';' * (len(value) == 1)})"


def _size(array: Any) -> str:
    return " x ".join(f"{length:,}" for length in array.shape)
