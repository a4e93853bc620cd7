"""The text of LP and MPS files, in the spellings that HiGHS, CBC, GLPK, SCIP and PuLP share.

They disagree on a constant in the objective, so it is the cost of a variable that is fixed at 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import scipy.sparse as sp

from ..common.types import Matrix
from ..numerics.conic import ConicProgram

_TERMS_PER_LINE = 3  # some readers limit a line's length


@dataclass(frozen=True)
class NamedProgram:
    """`conic` is a minimum: of the opposite, if `maximize`. Its variables are free, with any bounds among its rows."""

    conic: ConicProgram
    maximize: bool
    columns: list[str]
    rows: list[str]

    @property
    def sign(self) -> float:
        return -1.0 if self.maximize else 1.0

    def curvature(self) -> Iterator[tuple[str, str, float]]:
        """One triangle of Q, in the objective's x'Qx / 2."""
        triangle = sp.triu(self.conic.P, format="csr").tocoo()
        for i, j, value in zip(triangle.row, triangle.col, triangle.data, strict=True):
            if value:
                yield self.columns[i], self.columns[j], self.sign * value


def lp_lines(program: NamedProgram) -> Iterator[str]:
    conic, columns = program.conic, program.columns
    yield "Maximize" if program.maximize else "Minimize"
    # Zeros too, since CBC forgets a variable that is in no row and not here.
    costs = [_term(program.sign * cost, name) for name, cost in zip(columns, conic.c, strict=True)]
    yield from _wrapped(" obj:", costs + [_term(program.sign * conic.constant, "constant")] * bool(conic.constant))
    if squares := [_term(q, f"{a}^2") if a == b else _term(2 * q, f"{a} * {b}") for a, b, q in program.curvature()]:
        yield from _wrapped(" + [", [*squares, "]/2"])
    yield "Subject To"
    A, nothing = sp.csr_array(conic.A), [_term(0, columns[0])]
    for i, row in enumerate(program.rows):
        terms = [_term(value, columns[j]) for j, value in _entries(A, i)] or nothing
        yield from _wrapped(f" {row}:", [*terms, f"{'=' if i < conic.cones.zero else '<='} {_number(conic.b[i])}"])
    if not program.rows:
        yield f" r0: {nothing[0]} <= 0"  # GLPK wants a row
    yield "Bounds"
    yield from (f" {name} free" for name in columns)
    if conic.constant:
        yield " constant = 1"
    if conic.integer.size:
        yield "Generals"
        yield from (f" {columns[j]}" for j in conic.integer)
    yield "End"


def mps_lines(program: NamedProgram) -> Iterator[str]:
    conic, whole = program.conic, set(program.conic.integer.tolist())
    yield "NAME          program FREE"  # without the last word, CBC guesses the layout line by line
    if program.maximize:
        yield from ("OBJSENSE", "    MAX")
    yield from ("ROWS", " N  obj")
    yield from (f" {'E' if i < conic.cones.zero else 'L'}  {row}" for i, row in enumerate(program.rows))
    yield "COLUMNS"
    A = sp.csc_array(conic.A)
    for j, name in enumerate(program.columns):
        if j in whole:
            yield "    MARKER    'MARKER'                 'INTORG'"
        yield _card(name, "obj", program.sign * conic.c[j])
        yield from (_card(name, program.rows[i], value) for i, value in _entries(A, j))
        if j in whole:
            yield "    MARKER    'MARKER'                 'INTEND'"
    if conic.constant:
        yield _card("constant", "obj", program.sign * conic.constant)
    yield "RHS"
    yield from (_card("RHS", row, side) for row, side in zip(program.rows, conic.b, strict=True) if side)
    yield "BOUNDS"
    yield from (f" FR BOUND     {name}" for name in program.columns)
    if conic.constant:
        yield " FX BOUND     constant  1"
    if squares := [_card(*entry) for entry in program.curvature()]:
        yield from ("QUADOBJ", *squares)
    yield "ENDATA"


def _entries(A: Matrix, k: int) -> Iterator[tuple[int, float]]:
    """Those of a CSR matrix's row, or a CSC matrix's column."""
    span = slice(A.indptr[k], A.indptr[k + 1])
    return (entry for entry in zip(A.indices[span].tolist(), A.data[span].tolist(), strict=True) if entry[1])


def _number(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def _term(factor: float, name: str) -> str:
    return f"{'-' if factor < 0 else '+'} {_number(abs(factor))} {name}"


def _card(first: str, second: str, value: float) -> str:
    return f"    {first:<8}  {second:<8}  {_number(value)}"


def _wrapped(start: str, terms: Iterable[str]) -> Iterator[str]:
    rest = iter(terms)
    while some := list(islice(rest, _TERMS_PER_LINE)):
        yield " ".join([start, *some])
        start = "  "
