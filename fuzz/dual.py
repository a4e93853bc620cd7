"""Lower bounds by weak duality, from multipliers that are dual feasible in rational arithmetic."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.linalg

from fuzz import exact
from fuzz.barrier import Stage
from fuzz.exact import Exact
from fuzz.rows import Rows


@dataclass(frozen=True)
class Bound:
    value: Fraction
    interior: bool  # Every row of the table has a positive multiplier, so no direction separates them.


def bound(rows: Rows, stage: Stage) -> Bound | None:
    """Make the stage's multipliers exactly feasible, by solving for those of the rows with the most room."""
    low, high = (np.concatenate(ends) for ends in zip(*(term.box() for term, _ in rows.terms), strict=True))
    pivots = scipy.linalg.qr(stage.leverage.T, mode="r", pivoting=True)[1][: len(rows.kept)]
    basic = sorted(pivots, reverse=True)  # Rows of single weights first: they cost the elimination least.
    clipped = np.clip(stage.multipliers, low, high)
    # Along a direction that costs nothing, the multipliers must be exactly 0.
    faint = np.abs(clipped) < 1e-22 * stage.mu
    for guess in (clipped, np.where(faint, 0.0, clipped)):
        guess[basic] = 0
        solved = exact.solve(rows.A[basic][:, rows.kept].T, rows.A[:, rows.kept].T @ Exact.of(-guess))
        if solved is None:
            return None
        multipliers = [Fraction(value) for value in guess]
        for row, value in zip(basic, solved, strict=True):
            multipliers[row] = value
        if (found := dual_value(rows, multipliers)) is not None:
            return found
    return None


def dual_value(rows: Rows, multipliers: list[Fraction]) -> Bound | None:
    """The Lagrangian's least value, or None unless each multiplier is in its box and Aᵀα is exactly 0."""
    for term, place in rows.terms:
        low, high = (ends.tolist() for ends in term.box())
        if not all(a <= value <= b for a, value, b in zip(low, multipliers[place], high, strict=True)):
            return None
    whole, common = exact.over_one_denominator(multipliers)
    if (whole @ rows.A.whole).any():
        return None
    value = Fraction(whole @ rows.c.whole, common << rows.c.shift)
    value -= sum(term.conjugate(multipliers[place]) for term, place in rows.terms)
    # Each cost was rounded once, as C times a weight. No term is negative, so this allows for it.
    value *= 1 - Fraction(1, 2**52)
    return Bound(value, min(multipliers[rows.terms[0][1]]) > 0)
