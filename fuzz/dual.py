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
    interior: bool  # Every row whose loss can fall for ever has a positive multiplier, so none does.


def bound(rows: Rows, stage: Stage) -> Bound | None:
    """Make the stage's multipliers exactly feasible, by solving for those of the rows with the most room."""
    pivots = scipy.linalg.qr(stage.leverage.T, mode="r", pivoting=True)[1][: len(rows.kept)]
    basic = np.sort(pivots)[::-1]  # Rows of single weights early: they cost the elimination least.
    A, (first, second), count = rows.A[:, rows.kept], stage.links, len(stage.multipliers)
    linked, alone = basic[basic >= count] - count, basic[basic < count]
    moves = Exact.joined([A[first[linked]] + -A[second[linked]], A[alone]])
    clipped = np.concatenate([term.clipped(stage.multipliers[place]) for term, place in rows.terms])
    # Along a direction that costs nothing, the multipliers must be exactly 0.
    faint = np.abs(clipped) < 1e-22 * stage.mu
    for guess in (clipped, np.where(faint, 0.0, clipped)):
        solved = exact.solve(moves.T, A.T @ Exact.of(-guess))
        if solved is None:
            return None
        multipliers = [Fraction(value) for value in guess]
        for row, value in zip([*first[linked], *alone], solved, strict=True):
            multipliers[row] += value
        for row, value in zip(second[linked], solved[: len(linked)], strict=True):
            multipliers[row] -= value
        if (found := dual_value(rows, multipliers)) is not None:
            return found
    return None


def dual_value(rows: Rows, multipliers: list[Fraction]) -> Bound | None:
    """The Lagrangian's least value, or None unless each multiplier is in its box and Aᵀα is exactly 0."""
    if not all(term.allows(multipliers[place]) for term, place in rows.terms):
        return None
    whole, common = exact.over_one_denominator(multipliers)
    if (whole @ rows.A.whole).any():
        return None
    value = Fraction(whole @ rows.c.whole, common << rows.c.shift)
    value -= sum(term.conjugate(multipliers[place]) for term, place in rows.terms)
    # Each cost was rounded a few times, as a product. No term is negative, so this allows for it.
    value *= 1 - Fraction(1, 2**50)
    return Bound(value, all(min(multipliers[place]) > 0 for term, place in rows.terms if term.falls))
