"""Recognise an L1 penalty in a conic program, where it is written out as weight <= t and -weight <= t."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .compiled import LossTerm, RowProgram
from .conic import ConicProgram
from .design import Design
from .types import Array


@dataclass(frozen=True)
class AbsoluteValues:
    """Helpers with a cost that stand in two rows only, so that x[epigraphs] = slopes * |x[under]| at an optimum."""

    epigraphs: Array
    under: Array
    slopes: Array
    above: Array  # the rows for weight <= t
    below: Array
    on_t: tuple[Array, Array]  # minus t's factor in each


def absolute_values(conic: ConicProgram, design: Design, losses: Sequence[LossTerm]) -> AbsoluteValues:
    A = conic.A.copy()
    A.eliminate_zeros()
    counts, is_helper = np.diff(A.indptr), np.arange(conic.size) >= design.size
    is_helper[[term.column for term in losses]] = False
    rows = np.flatnonzero((counts == 2) & (conic.b == 0))
    rows = rows[(rows >= conic.cones.zero) & (rows < conic.cones.linear)]
    starts = A.indptr[rows]
    swapped = A.indices[starts] > A.indices[starts + 1]
    on_weight, on_t = starts + swapped, starts + ~swapped
    weight, t = A.indices[on_weight], A.indices[on_t]
    fits = is_helper[t] & (conic.c[t] > 0) & (conic.curvature[t] == 0) & (A.data[on_t] < 0)
    fits &= (np.bincount(A.indices, minlength=conic.size)[t] == 2) & (weight < design.n_features)
    slope = -A.data[on_weight] / A.data[on_t]
    up, down = np.flatnonzero(fits & (slope > 0)), np.flatnonzero(fits & (slope < 0))
    _, in_up, in_down = np.intersect1d(t[up], t[down], assume_unique=False, return_indices=True)
    up, down = up[in_up], down[in_down]
    mirrored = (weight[up] == weight[down]) & (np.abs(slope[up] + slope[down]) <= 1e-14 * slope[up])
    up, down = up[mirrored], down[mirrored]
    return AbsoluteValues(t[up], weight[up], slope[up], rows[up], rows[down], (-A.data[on_t[up]], -A.data[on_t[down]]))


def weights_under_l1(program: RowProgram) -> Array:
    """The weights whose absolute value has a cost, if nothing but those and the losses has one."""
    if not len(program.conic.b):
        return np.zeros(0, int)
    found = absolute_values(program.conic, program.design, program.losses)
    others = np.delete(program.conic.c, np.append(found.epigraphs, [t.column for t in program.losses]).astype(int))
    return found.under[: 0 if others.any() else None]
