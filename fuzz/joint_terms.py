"""The losses of three or more classes. In z, the entries for each row's rivals lie together; its own class's is 0."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.special import softmax

from fuzz.terms import Links, Pair, Term


@dataclass(frozen=True)
class WorstRival(Term):
    """cost·max(0, z₁, z₂, …), smoothed as the least of cost·ξ - mu·Σ log(ξ - zₖ)."""

    rivals: int

    def _with_own(self, z: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros(len(self.cost)), z.reshape(-1, self.rivals)])

    def _slacks(self, z: np.ndarray, mu: float) -> np.ndarray:
        """Each cost·(ξ - zₖ) / mu. Their reciprocals sum to 1."""
        scores = self._with_own(z)
        slacks = 1 + (scores.max(axis=1, keepdims=True) - scores) * self.cost[:, None] / mu
        for _ in range(6):  # Newton's method on the harmonic mean, which is nearly straight
            total = (1 / slacks).sum(axis=1, keepdims=True)
            slacks += total * (total - 1) / (slacks**-2).sum(axis=1, keepdims=True)
        return slacks

    def _parts(self, z: np.ndarray, mu: float) -> Pair:
        """For each row, the slope for each class, and the Hessian's weight on each pair of classes."""
        slopes = self.cost[:, None] / self._slacks(z, mu)
        return slopes, _pair_weights(slopes**2 / mu)

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        slacks = self._slacks(z, mu)
        return mu * (slacks[:, 0] - np.log(slacks).sum(axis=1))

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        slopes, weights = self._parts(z, mu)
        return slopes[:, 1:].ravel(), weights[:, 0, 1:].ravel()

    def links(self, z: np.ndarray, mu: float) -> Links:
        (first, second), starts = np.triu_indices(self.rivals, 1), np.arange(0, len(z), self.rivals)[:, None]
        return (
            (starts + first).ravel(),
            (starts + second).ravel(),
            self._parts(z, mu)[1][:, first + 1, second + 1].ravel(),
        )

    def clipped(self, multipliers: np.ndarray) -> np.ndarray:
        by_row = np.maximum(multipliers, 0).reshape(-1, self.rivals)
        return (by_row / np.maximum(by_row.sum(axis=1) / self.cost * (1 + 1e-15), 1)[:, None]).ravel()

    def _shares(self, multipliers: list[Fraction]) -> np.ndarray:
        """Of each row's cost, exactly. The own class's comes first, and is what the rivals leave."""
        costs = np.array([[Fraction(cost)] for cost in self.cost])
        shares = np.array(multipliers).reshape(-1, self.rivals) / costs
        return np.column_stack([1 - shares.sum(axis=1), shares])

    def allows(self, multipliers: list[Fraction]) -> bool:
        return bool(self._shares(multipliers).min() >= 0)


class Softmax(WorstRival):
    """cost·log(1 + Σ exp(zₖ)). Its smooth form trades a share of it for a smoothed worst rival."""

    falls = True

    def _tail(self, mu: float) -> WorstRival:
        return WorstRival(np.minimum(mu, self.cost / 2), self.rivals)

    def _parts(self, z: np.ndarray, mu: float) -> Pair:
        tail = self._tail(mu)
        slopes, weights = tail._parts(z, mu)
        own = (self.cost - tail.cost)[:, None] * softmax(self._with_own(z), axis=1)
        return slopes + own, weights + _pair_weights(own)

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        tail = self._tail(mu)
        return (self.cost - tail.cost) * np.logaddexp.reduce(self._with_own(z), axis=1) + tail.smooth(z, mu)

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        """The entropy is not rational, so it is taken in floats, with room for their rounding."""
        shares = self._shares(multipliers)
        p, rest = shares.astype(float), (1 - shares).astype(float)
        logs = np.where(p > 0.5, np.log1p(-np.minimum(rest, 0.5)), np.log(np.maximum(p, 1e-300)))
        return Fraction(math.fsum(self.cost * (p * logs).sum(axis=1)) * (1 - 1e-13))


def _pair_weights(q: np.ndarray) -> np.ndarray:
    """diag(q) - q qᵀ / Σq is a sum over pairs with these weights. In that form nothing cancels."""
    return q[:, :, None] * (q / q.sum(axis=1, keepdims=True))[:, None, :]
