"""A primal barrier method whose point is exact, so that it need not be representable in float64.

Only Newton's direction is found in floats. Whenever its system is ill conditioned, the variables are changed, exactly,
to ones in which it is not. Nothing rests on this method: its points and multipliers are checked elsewhere.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from fuzz.exact import Exact
from fuzz.rows import Rows
from fuzz.terms import Links

SHRINK = 20.0  # The barrier's weight falls by this factor at each stage.
STEPS = 400  # At most, in one stage. Nearly all take under 10, but progress along a curved wall can be slow.
CENTRED = 0.05  # The squared Newton decrement, over mu, at which a stage ends
CONDITION = 1e5
HORIZON = 1e30  # A faint pull on z stops it here, where a logarithm would push it for ever.


@dataclass(frozen=True)
class Stage:
    mu: float
    point: Exact
    multipliers: np.ndarray  # Dual feasible but for rounding
    # A multiplier may move alone, or pass an amount to another that it is linked to.
    links: tuple[np.ndarray, np.ndarray]
    leverage: np.ndarray  # For each such move, its row in well-conditioned variables, scaled by how free it is


class Barrier:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.point, self.exact_z, self.z = rows, rows.origin, rows.c, rows.c.rounded()
        self.basis, self.A = rows.basis[:, rows.kept], rows.A[:, rows.kept]
        self.float_A = self.A.rounded()

    def stages(self, mu: float) -> Iterator[Stage]:
        """Points along the central path, until the caller has had enough or floats give out."""
        while True:
            for count in range(STEPS):
                slope, curvature, coupling = self._derivatives(mu)
                first, second, weights = links = self._links(mu)
                inverse = self._factor(curvature, coupling, links)
                step, decrement = self._newton(inverse, slope)
                if decrement < CENTRED * mu or count == STEPS - 1 or not self._move(step, mu):
                    break
            change = self.float_A @ step
            multipliers = slope + curvature * change + coupling * (coupling @ change)
            passed = weights * (change[first] - change[second])
            multipliers += np.bincount(first, passed, len(change)) - np.bincount(second, passed, len(change))
            yield Stage(mu, self.point, multipliers, (first, second), self._root(curvature, links) @ inverse)
            mu /= SHRINK
            # The old Hessian with the new gradient gives the path's tangent.
            self._move(self._newton(inverse, self._derivatives(mu)[0])[0], mu)

    def _derivatives(self, mu: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        slope, curvature, coupling = np.empty((3, len(self.z)))
        for term, place in self.rows.terms:
            slope[place], curvature[place] = term.derivatives(self.z[place], mu)
            coupling[place] = term.coupling(self.z[place], mu)
        return slope + mu / HORIZON**2 * self.z, curvature + mu / HORIZON**2, coupling

    def _links(self, mu: float) -> Links:
        found = [(place.start, *term.links(self.z[place], mu)) for term, place in self.rows.terms]
        first, second, weights = zip(*((start + i, start + j, weight) for start, i, j, weight in found), strict=True)
        return np.concatenate(first), np.concatenate(second), np.concatenate(weights)

    def _root(self, curvature: np.ndarray, links: Links) -> np.ndarray:
        first, second, weights = links
        moves = np.vstack([self.float_A, self.float_A[first] - self.float_A[second]])
        return np.sqrt(np.append(curvature, weights))[:, None] * moves

    def _values(self, z: np.ndarray, mu: float) -> np.ndarray:
        values = [term.smooth(z[place], mu) for term, place in self.rows.terms]
        return np.concatenate([*values, mu / 2 * (z / HORIZON) ** 2])

    def _factor(self, curvature: np.ndarray, coupling: np.ndarray, links: Links) -> np.ndarray:
        """A matrix F for which F Fᵀ is the Hessian's inverse, after changing variables if need be."""
        for _ in range(8):
            root = np.vstack([self._root(curvature, links), coupling @ self.float_A])
            lengths = np.linalg.norm(root, axis=0)
            R = np.linalg.qr(root / lengths, mode="r")
            np.fill_diagonal(R, np.copysign(np.maximum(np.abs(R.diagonal()), 1e-16), R.diagonal()))
            unscaled = lapack.dtrtri(R)[0]
            inverse = unscaled / lengths[:, None]
            if np.abs(unscaled).max() < CONDITION:
                return inverse
            change = Exact.of(inverse)
            self.basis, self.A = self.basis @ change, self.A @ change
            self.float_A = self.A.rounded()
        raise FloatingPointError("no change of variables made the Hessian well conditioned")

    def _newton(self, inverse: np.ndarray, slope: np.ndarray) -> tuple[np.ndarray, float]:
        gradient = inverse.T @ (self.A.T @ Exact.of(slope)).rounded()
        return -inverse @ gradient, float(gradient @ gradient)

    def _move(self, step: np.ndarray, mu: float) -> bool:
        """Go along the step by the best power of two. False if none helps."""
        change, here = self.float_A @ step, self._values(self.z, mu)

        def rise(length: float) -> float:
            total = (self._values(self.z + length * change, mu) - here).sum()
            return total if np.isfinite(total) else np.inf

        length, best = 1.0, rise(1.0)
        while best < 0 and length < 2**12 and (longer := rise(2 * length)) < best:
            length, best = 2 * length, longer
        while length <= 1 and ((shorter := rise(length / 2)) < best or best >= 0):
            length, best = length / 2, shorter
            if length < 2**-90:
                return False
        move = Exact.of(length * step)
        exact_z = self.exact_z + self.A @ move
        z = exact_z.rounded()
        if not np.isfinite(self._values(z, mu)).all():
            return False
        self.point, self.exact_z, self.z = self.point + self.basis @ move, exact_z, z
        return True
