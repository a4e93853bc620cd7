"""The convex functions that a program sums, each of its own block z of an affine function of the point.

Each has a smooth form, which tends to it as the barrier's weight `mu` tends to 0, and a conjugate for the dual. Every
smooth form keeps a logarithmic tail. Without one, a far row's curvature makes Newton's method look finished early.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.special import expit

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Term(ABC):
    cost: np.ndarray  # One for each row

    @abstractmethod
    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        """Values that sum to the smooth form. They are not finite outside its domain."""

    @abstractmethod
    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        """The smooth form's gradient, and the diagonal part of its Hessian."""

    def coupling(self, z: np.ndarray, mu: float) -> np.ndarray:
        """The rest of the Hessian is this vector's outer product with itself."""
        return np.zeros(len(z))

    def box(self) -> Pair:
        """The least and greatest multipliers at which the conjugate is finite."""
        return np.full(len(self.cost), -np.inf), np.full(len(self.cost), np.inf)

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        """The conjugate within the box, or a little more."""
        return Fraction(0)


def _kink(u: np.ndarray) -> Pair:
    """The ξ and ξ - u that minimise ξ - log ξ - log(ξ - u), free of cancellation."""
    root = (np.abs(u) + np.hypot(u, 2)) / 2
    return 1 + np.where(u > 0, root, 1 / root), 1 + np.where(u > 0, 1 / root, root)


class Hinge(Term):
    """cost·max(0, z)"""

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        above, below = _kink(self.cost * z / mu)
        return mu * (above - np.log(above * below))

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        above, below = _kink(self.cost * z / mu)
        return self.cost / below, self.cost**2 / mu / (above**2 + below**2)

    def box(self) -> Pair:
        return np.zeros(len(self.cost)), self.cost


class Logistic(Term):
    """cost·log(1 + exp(z)). Its smooth form trades a share of it for a smoothed hinge."""

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        share = np.minimum(mu, self.cost / 2)
        return (self.cost - share) * np.logaddexp(0, z) + Hinge(share).smooth(z, mu)

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        share = np.minimum(mu, self.cost / 2)
        slope, curvature = Hinge(share).derivatives(z, mu)
        rest = (self.cost - share) * expit(z)
        return slope + rest, curvature + rest * expit(-z)

    def box(self) -> Pair:
        return np.zeros(len(self.cost)), self.cost

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        """The entropy is not rational, so it is taken in floats, with room for their rounding."""
        shares = np.array([float(value) for value in multipliers]) / self.cost
        p = np.clip(np.minimum(shares, 1 - shares), 1e-300, None)
        return Fraction(math.fsum(self.cost * (p * np.log(p) + (1 - p) * np.log1p(-p))) * (1 - 1e-13))


class Square(Term):
    """cost·z²"""

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        return self.cost * z * z

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        return 2 * self.cost * z, 2 * self.cost

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        return sum((a * a / Fraction(4 * k) for a, k in zip(multipliers, self.cost, strict=True)), Fraction(0))


class SquaredHinge(Square):
    """cost·max(0, z)², smoothed as the least of cost·ξ² - mu·log(ξ - z)."""

    def _slacks(self, z: np.ndarray, mu: float) -> Pair:
        product = mu / (2 * self.cost)
        root = (np.abs(z) + np.sqrt(z * z + 4 * product)) / 2
        return np.where(z > 0, root, product / root), np.where(z > 0, product / root, root)

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        above, below = self._slacks(z, mu)
        return self.cost * above**2 - mu * np.log(below)

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        above, below = self._slacks(z, mu)
        return 2 * self.cost * above, 2 * self.cost * above / (above + below)

    def box(self) -> Pair:
        return np.zeros(len(self.cost)), np.full(len(self.cost), np.inf)


class Wall(Term):
    """The constraint z <= 0."""

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        return -mu * np.log(-z)

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        return -mu / z, mu / z**2

    def box(self) -> Pair:
        return np.zeros(len(self.cost)), np.full(len(self.cost), np.inf)


@dataclass(frozen=True)
class Ball(Term):
    """The constraint ‖z‖ <= radius."""

    radius: float

    def _room(self, z: np.ndarray) -> float:
        return self.radius**2 - z @ z

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        return np.full(len(z), -mu * np.log(self._room(z) / self.radius**2) / len(z))

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        pull = 2 * mu / self._room(z)
        return pull * z, np.full(len(z), pull)

    def coupling(self, z: np.ndarray, mu: float) -> np.ndarray:
        return 2 * math.sqrt(mu) / self._room(z) * z

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        length = math.sqrt(sum(value * value for value in multipliers)) * (1 + 2**-50)  # Rounded up
        return Fraction(self.radius) * Fraction(length)
