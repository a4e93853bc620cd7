"""A score as one SQL expression. sqlglot quotes every name and category."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np
from sqlglot import exp

from ..common.errors import listing, unknown_name
from ..common.types import Array
from ..data.table.categories import Levels
from ..data.table.term import NumberTerm, Term

DIALECTS = {"sqlite": "sqlite", "duckdb": "duckdb", "postgres": "postgres", "postgresql": "postgres"}
_IN_A_RUN = 50  # terms; a parser's depth grows with the length of a sum that has no brackets


def score_as_sql(parts: Sequence[tuple[Hashable, Term, Array]], b: float, offset: Hashable, dialect: str) -> str:
    if (engine := DIALECTS.get(str(dialect).lower())) is None:
        raise unknown_name("dialect", dialect, DIALECTS)
    names = [str(name) for name, _, _ in parts] + [str(offset)] * (offset is not None)
    folded = [name if engine == "postgres" else name.lower() for name in names]
    if len(set(folded)) < len(folded):
        alike = [name for name, key in zip(names, folded, strict=True) if folded.count(key) > 1]
        raise ValueError(f"{engine} takes the columns {listing(alike)} for one. Rename them, and fit again.")
    terms = [_number(b), *([] if offset is None else [_as_double(offset, engine)])]
    for name, term, w in parts:
        if isinstance(term, NumberTerm):
            terms.append(_of_number(name, term, w, engine))
        elif isinstance(term, Levels):
            terms.append(_of_category(name, term, w))
    return _sum(terms).sql(engine)


def _sum(terms: list[Any]) -> Any:
    if len(terms) > _IN_A_RUN:
        return _sum([exp.Paren(this=_sum(terms[k : k + _IN_A_RUN])) for k in range(0, len(terms), _IN_A_RUN)])
    total = terms[0]
    for each in terms[1:]:
        total = exp.Add(this=total, expression=each)
    return total


def _number(value: float) -> Any:
    """With an exponent, or DuckDB would read a decimal."""
    if np.isnan(value):
        return exp.Null()
    text = repr(float(value) + 0.0)
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def _edge(value: float, engine: str) -> Any:
    """SQLite may read a long number one rounding off, and a row on an edge must not change bins. Division is exact."""
    if engine != "sqlite" or (float(f"{value:.4f}") == value and abs(value) < 1e11):
        return _number(value)
    decimal = Fraction(repr(float(value)))
    ratio = decimal if max(abs(decimal.numerator), decimal.denominator) < 2**53 else Fraction(value)
    first, *factors = _as_product(ratio.numerator)
    found: Any = exp.cast(first, "DOUBLE")
    for factor in factors:
        found = exp.Mul(this=found, expression=factor)
    for divisor in _as_product(ratio.denominator):
        found = exp.Div(this=found, expression=divisor, typed=True, safe=True)
    return exp.Paren(this=found)


def _as_product(whole: int) -> list[Any]:
    """In factors that fit 64 bits. One that is larger is a double's mantissa times a power of two."""
    factors: list[int] = []
    while abs(whole) >= 2**63:
        shift = min(abs(whole).bit_length() - 62, 62)
        whole, factors = whole >> shift, [*factors, 2**shift]
    return [exp.Literal.number(each) for each in (whole, *factors)]


def _text(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"{text!r} holds a NUL character, which SQL text cannot. Rename it, and fit again.")
    return text


def _column(name: Hashable) -> Any:
    return exp.Column(this=exp.Identifier(this=_text(str(name)), quoted=True))


def _as_double(name: Hashable, engine: str, is_flag: bool = False) -> Any:
    if engine == "sqlite":
        return _column(name)
    # PostgreSQL turns a Boolean into a number only by way of an integer.
    value = exp.cast(exp.cast(_column(name), "INT") if is_flag and engine == "postgres" else _column(name), "DOUBLE")
    return exp.Nullif(this=value, expression=exp.cast(exp.Literal.string("NaN"), "DOUBLE"))


def _of_number(name: Hashable, term: NumberTerm, w: Array, engine: str) -> Any:
    edges, origins, coefficients = term.pieces(w)

    def x() -> Any:
        return _as_double(name, engine, term.is_boolean)

    def polynomial(origin: float, factors: Array) -> Any:
        step = exp.Paren(this=exp.Sub(this=x(), expression=_edge(origin, engine))) if origin else x()
        *lower, highest = np.trim_zeros(factors, "b") if factors[1:].any() else factors[:1]
        total = _number(highest)
        for factor in reversed(lower):
            total = exp.Mul(this=step.copy(), expression=total)
            total = exp.Paren(this=exp.Add(this=_number(factor), expression=total)) if factor else total
        return total

    *pieces, last = map(polynomial, origins, coefficients)
    if not pieces and np.isnan(term.missing_effect(w)) and coefficients[0, 1:].any():
        return last
    found = exp.Case().when(x().is_(exp.Null()), _number(term.missing_effect(w)), copy=False)
    for edge, piece in zip(edges, pieces, strict=True):
        found.when(exp.LT(this=x(), expression=_edge(edge, engine)), piece, copy=False)
    return found.else_(last, copy=False)


def _of_category(name: Hashable, term: Levels, w: Array) -> Any:
    found = exp.Case().when(_column(name).is_(exp.Null()), _number(term.missing_effect(w)), copy=False)
    for values, weight in zip(term.members, w, strict=False):
        found.when(exp.In(this=_column(name), expressions=list(map(_category, values))), _number(weight), copy=False)
    return found if term.is_strict else found.else_(_number(0.0), copy=False)


def _category(value: Any) -> Any:
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if isinstance(value, Integral):
        return exp.Literal.number(int(value))
    is_number = isinstance(value, Real) and np.isfinite(float(value))
    return _number(float(value)) if is_number else exp.Literal.string(_text(str(value)))
