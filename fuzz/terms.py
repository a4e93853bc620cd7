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
Links = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Term(ABC):
    cost: np.ndarray  # One for each row
    falls = False  # Whether it keeps falling for ever as z does

    @abstractmethod
    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        """Values that sum to the smooth form. They are not finite outside its domain."""

    @abstractmethod
    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        """The smooth form's gradient, and the diagonal part of its Hessian."""

    def coupling(self, z: np.ndarray, mu: float) -> np.ndarray:
        """The rest of the Hessian is this vector's outer product with itself."""
        return np.zeros(len(z))

    def links(self, z: np.ndarray, mu: float) -> Links:
        """The Hessian also has weight·(eᵢ - eⱼ)(eᵢ - eⱼ)ᵀ, for each i, j and weight here."""
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0)

    def clipped(self, multipliers: np.ndarray) -> np.ndarray:
        return np.clip(multipliers, *self.box())

    def allows(self, multipliers: list[Fraction]) -> bool:
        """Whether the conjugate is finite."""
        low, high = (ends.tolist() for ends in self.box())
        return all(a <= value <= b for a, value, b in zip(low, multipliers, high, strict=True))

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

    falls = True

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


@dataclass(frozen=True)
class Huber(Square):
    """cost·z² up to |z| = delta, and lines beyond. Smoothed by mu·(p + log(1 - p)), at a share p of the most slope."""

    delta: float

    def _shares(self, z: np.ndarray, mu: float) -> tuple[np.ndarray, ...]:
        """p and 1 - p, where u = k p + p / (1 - p); then u and k."""
        u, k = np.abs(z) * self.box()[1] / mu, 2 * self.cost * self.delta**2 / mu
        middle = u + 1 - k
        root = np.sqrt(middle**2 + 4 * k)
        return 2 * u / (k + 1 + u + root), np.where(middle > 0, 2 / (middle + root), (root - middle) / (2 * k)), u, k

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        p, rest, u, k = self._shares(z, mu)
        return mu * (p * (u - k * p / 2) + p + np.where(p < 0.5, np.log1p(-p), np.log(rest)))

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        (p, rest, _, k), most = self._shares(z, mu), self.box()[1]
        return np.sign(z) * most * p, most**2 / mu / (k + rest**-2)

    def box(self) -> Pair:
        return -2 * self.delta * self.cost, 2 * self.delta * self.cost


def deviance(r: np.ndarray, up: float) -> np.ndarray:
    """The integral of exp(up·x) - exp((up - 1)·x) from 0 to r. Near 0 the two cancel, so a series is used."""
    rising, falling = (np.expm1(rate * r) / rate if rate else r for rate in (up, up - 1))
    series = [(up ** (k - 1) - (up - 1) ** (k - 1)) / math.factorial(k) for k in range(8, 1, -1)]
    return np.where(np.abs(r) < 0.01, r * r * np.polyval(series, r), rising - falling)


@dataclass(frozen=True)
class Deviance(Term):
    """cost·deviance(z, up). A faint smoothed hinge gives it a tail on the side where it may be straight."""

    up: float

    def _tail(self, mu: float) -> tuple[Hinge, int]:
        return Hinge(np.minimum(mu, self.cost)), 1 if self.up > 0.5 else -1

    def _slope(self, z: np.ndarray) -> np.ndarray:
        return np.where(z > 0, -np.exp(self.up * z) * np.expm1(-z), np.exp((self.up - 1) * z) * np.expm1(z))

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        tail, side = self._tail(mu)
        return self.cost * deviance(z, self.up) + tail.smooth(side * z, mu)

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        tail, side = self._tail(mu)
        slope, curvature = tail.derivatives(side * z, mu)
        own = sum(abs(rate) * np.exp(rate * z) for rate in (self.up, self.up - 1))
        return side * slope + self.cost * self._slope(z), curvature + self.cost * own

    def box(self) -> Pair:
        endless = np.full(len(self.cost), np.inf)
        return -self.cost if self.up == 1 else -endless, self.cost if self.up == 0 else endless

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        """In floats, with room for their rounding. Bisection finds where each is the slope."""
        slopes = np.array([float(value) for value in multipliers]) / self.cost
        z, step = np.zeros(len(slopes)), 700 / (min(self.up, 1 - self.up) or 1)
        while (step := step / 2) > 1e-20:
            z += np.where(self._slope(z) < slopes, step, -step)
        return Fraction(math.fsum(self.cost * (slopes * z * (1 + 1e-13) - deviance(z, self.up))))


@dataclass(frozen=True)
class Exponential(Term):
    """cost·exp(up·z) / up, which is the deviance of a zero. A faint smoothed hinge gives it a tail."""

    up: float
    falls = True

    def smooth(self, z: np.ndarray, mu: float) -> np.ndarray:
        return self.cost * np.exp(self.up * z) / self.up + Hinge(np.full(len(z), mu)).smooth(z, mu)

    def derivatives(self, z: np.ndarray, mu: float) -> Pair:
        slope, curvature = Hinge(np.full(len(z), mu)).derivatives(z, mu)
        own = self.cost * np.exp(self.up * z)
        return slope + own, curvature + self.up * own

    def box(self) -> Pair:
        return np.zeros(len(self.cost)), np.full(len(self.cost), np.inf)

    def conjugate(self, multipliers: list[Fraction]) -> Fraction:
        slopes = np.array([float(value) for value in multipliers])
        logs = np.log(np.maximum(slopes / self.cost, 1e-300))
        return Fraction(math.fsum(slopes / self.up * (logs - 1 + 1e-14 * (np.abs(logs) + 1))))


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
