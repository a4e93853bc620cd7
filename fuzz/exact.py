"""Linear algebra with no rounding. Every float is a whole number over a power of two, and so are sums and products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

PRIME = 2_147_483_629  # Under 2³¹, so that a product of two residues fits in int64.


@dataclass(frozen=True)
class Exact:
    """The array `whole / 2**shift`, where `whole` holds Python integers."""

    whole: np.ndarray
    shift: int

    @staticmethod
    def of(values: ArrayLike) -> Exact:
        floats = np.asarray(values, dtype=float)
        if not np.isfinite(floats).all():
            raise OverflowError("only finite numbers have an exact form")
        mantissa, exponent = np.frexp(floats)
        shift = 53 - int(exponent.min(initial=0))
        digits = np.ldexp(mantissa, 53).astype(np.int64).astype(object)
        return Exact(digits << (exponent + shift - 53).astype(object), shift)

    @staticmethod
    def joined(parts: Sequence[Exact]) -> Exact:
        shift = max(part.shift for part in parts)
        return Exact(np.concatenate([part.whole << shift - part.shift for part in parts]), shift)

    @property
    def T(self) -> Exact:
        return Exact(self.whole.T, self.shift)

    def __getitem__(self, index: Any) -> Exact:
        return Exact(self.whole[index], self.shift)

    def __matmul__(self, other: Exact) -> Exact:
        return Exact(self.whole @ other.whole, self.shift + other.shift)

    def __neg__(self) -> Exact:
        return Exact(-self.whole, self.shift)

    def __add__(self, other: Exact) -> Exact:
        shift = max(self.shift, other.shift)
        return Exact((self.whole << shift - self.shift) + (other.whole << shift - other.shift), shift)

    def rounded(self) -> np.ndarray:
        """The nearest floats."""
        return (self.whole / (1 << self.shift)).astype(float)

    def fractions(self) -> list[Fraction]:
        return [Fraction(value, 1 << self.shift) for value in self.whole]


def independent_columns(matrix: Exact) -> list[int]:
    """Columns that span the rest, by elimination modulo a prime. One is missed about once in 2³¹."""
    rest = (matrix.whole % PRIME).astype(np.int64)
    kept = []
    for column in range(rest.shape[1]):
        rows = np.flatnonzero(rest[:, column])
        if len(rows):
            pivot = rest[rows[0]] * pow(int(rest[rows[0], column]), -1, PRIME) % PRIME
            rest = (rest - np.outer(rest[:, column], pivot)) % PRIME
            kept.append(column)
    return kept


def solve(matrix: Exact, target: Exact) -> list[Fraction] | None:
    """The x with `matrix @ x == target`, by Bareiss's fraction-free elimination. None if the matrix is singular."""
    size = len(target.whole)
    # Dividing each column by its common factor keeps the integers short.
    factors = [int(np.gcd.reduce(column)) or 1 for column in matrix.whole.T]
    rows = np.column_stack([matrix.whole // np.array(factors, dtype=object), target.whole])
    previous = 1
    for k in range(size):
        candidates = k + np.flatnonzero(rows[k:, k])
        if not len(candidates):
            return None
        rows[[k, candidates[0]]] = rows[[candidates[0], k]]
        below = rows[k + 1 :, k:]
        rows[k + 1 :, k:] = (below * rows[k, k] - np.outer(below[:, 0], rows[k, k:])) // previous
        previous = rows[k, k]
    tops = np.zeros(size, dtype=object)  # Over the determinant, which is the last pivot.
    for k in reversed(range(size)):
        tops[k] = (rows[k, -1] * previous - rows[k, :-1] @ tops) // rows[k, k]
    return [
        Fraction(top << matrix.shift, previous * factor << target.shift)
        for top, factor in zip(tops, factors, strict=True)
    ]


def into_null_space(matrix: Exact, vector: Exact) -> Exact:
    """A vector that the matrix sends to 0. But for one entry per independent row, it is a positive multiple of this."""
    columns = independent_columns(matrix)
    if not columns:
        return vector
    rows = matrix[independent_columns(matrix.T)]
    entries = vector.fractions()
    for column, excess in zip(columns, solve(rows[:, columns], rows @ vector) or [], strict=True):
        entries[column] -= excess
    return Exact(over_one_denominator(entries)[0], 0)


def over_one_denominator(values: list[Fraction]) -> tuple[np.ndarray, int]:
    common = math.lcm(*(value.denominator for value in values))
    return np.array([value.numerator * (common // value.denominator) for value in values], dtype=object), common
