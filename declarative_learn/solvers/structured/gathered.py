"""Some of a program's rows, brought together in one place, and the program on them alone."""

from __future__ import annotations

from dataclasses import replace

from ...core.compiled import RowProgram
from ...core.design import Design
from ...core.row_bounds import RowBounds
from ...core.types import Array, Matrix

_MOST_CELLS = 4_000_000
Gathered = tuple[Matrix, tuple[Array, ...], tuple[Array, ...]]  # the rows, and each loss's weights and signs


def most_on_a_worker(design: Design) -> int:
    return max(_MOST_CELLS // design.size, 20 * design.size)


def gather(program: RowProgram, rows: Array, factor: float = 1.0) -> Gathered:
    weights = tuple(term.weights[rows] * factor for term in program.losses)
    return program.design.raw_rows(rows), weights, tuple(term.signs[rows] for term in program.losses)


def program_on(program: RowProgram, gathered: Gathered) -> RowProgram:
    """Without its bounds on rows."""
    X, weights, signs = gathered
    terms = tuple(replace(t, weights=w, signs=s) for t, w, s in zip(program.losses, weights, signs, strict=True))
    return RowProgram(program.conic, program.design.over(X), terms, RowBounds.join([]), weights[0])
