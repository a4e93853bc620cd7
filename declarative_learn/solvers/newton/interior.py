"""An interior-point method for a small dense program.

The method eliminates a kink's slack variables, so a step costs one weighted Gram matrix over the rows. A general
sparse solver takes ten to a hundred times as long on these full rows.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ...common.process import map_spans
from ...common.types import Array
from ...numerics.conic import DenseProgram
from ..base import Settings

_MAX_STEPS = 60
_PART = 20_000_000  # multiplications that are worth a thread
_SMALL = 20_000  # cells; in a larger program, ties that defeat the polish are not worth more steps
Solve = Callable[[Array, Array], tuple[Array, Array]]


def solve_dense(
    qp: DenseProgram, start: Array, size: float, negligible: float, settings: Settings
) -> tuple[Array, Array, Array] | None:
    """x, and the multipliers of E, G and the norms. None if it does not converge, as where there is no optimum."""
    with np.errstate(all="ignore"):
        return _Path(qp, start, size).follow(negligible, settings)


class _Path:
    """Mehrotra's predictor-corrector method.

    `primal` holds each row's room, then each soft row's slack; `dual` holds their multipliers, z and slope - z.
    `qp` is the program near x, where a norm is one more row.
    """

    def __init__(self, whole: DenseProgram, x: Array, size: float) -> None:
        self._whole, qp = whole, whole.near(x, np.zeros(len(whole.h) + len(whole.norms)))
        self.qp, self.x, self.y = qp, x.copy(), np.zeros(len(qp.f))
        self.m, self.k = len(qp.h), len(qp.slopes)
        excess = qp.G @ x - qp.h
        soft, hard = excess[: self.k] * qp.slopes, excess[self.k :]
        level = (np.abs(soft).mean() if self.k else 0.0) or size / max(self.m, 1)
        # A start on its bounds, as the last step leaves it, would make their multipliers huge.
        room = np.maximum(-hard, max(np.abs(hard).mean(), 1e-2 * np.abs(x).max()) if hard.any() else 1.0)
        if len(hard):  # their multipliers must start about large enough to hold the objective back
            rows, gradient = qp.G[self.k :], qp.H @ x + qp.c + (qp.slopes * (soft > 0)) @ qp.G[: self.k]
            needed = np.abs(rows @ gradient) / np.maximum((rows**2).sum(axis=1), 1e-300)
            if self.k and x.any():  # smoothing has brought x close, and a higher level would take steps to come down
                room = np.clip(level / np.maximum(needed, needed.mean()), np.abs(hard), np.maximum(room, hard))
                needed *= hard > 0
            level = max(level, np.mean(needed * room))
        # The soft rows start on the central path.
        far = 2 * level + np.abs(soft) + np.hypot(soft, 2 * level)
        small = qp.slopes * 2 * level / far
        z = np.where(soft > 0, qp.slopes - small, small)
        self.dual = np.concatenate([z, level / room, np.where(soft > 0, small, qp.slopes - small)])
        self.primal = level / self.dual

    def follow(self, negligible: float, settings: Settings) -> tuple[Array, Array, Array] | None:
        m, k, fallback, least = self.m, self.k, None, 1e-7
        for _ in range(_MAX_STEPS):
            self.qp = qp = self._whole.near(self.x, self.dual[:m])
            resistance = self.primal / self.dual
            resistance[:k] += resistance[m:]
            stiffness = 1 / resistance[:m]
            if (solve := self._factor(stiffness)) is None or settings.expired:
                break
            gap = self.primal @ self.dual / max(abs(qp.objective(self.x)), negligible)
            if gap < 1e-8:
                if polished := self._polished(solve, stiffness):
                    return polished
                z = self.dual[:m]
                if gap < 1e-9 and qp.is_stationary(self.x, self.y, z, 1e-9) and qp.holds(self.x, 1e-10):
                    fallback, least = (self.x.copy(), self.y.copy(), z.copy()), 0.0
                elif qp.G.size > _SMALL and qp.holds(self.x, 1e-10):
                    # The last steps can lose more in stationarity, to rounding, than they gain in the gap.
                    error = gap + self._residual_cost(z) / max(abs(qp.objective(self.x)), negligible)
                    if error < least:
                        fallback, least = (self.x.copy(), self.y.copy(), z.copy()), error
            if not (1e-11 if fallback and qp.G.size > _SMALL else 1e-15) < gap < 1e40:
                break
            self._step(solve, stiffness)
        return fallback

    def _factor(self, stiffness: Array) -> Solve | None:
        qp, n = self.qp, len(self.x)
        weighted = qp.G * np.sqrt(stiffness)[:, None]
        step = max(self.m // 4 + 1, _PART // n**2, 1)
        system = sum(map_spans(lambda span: weighted[span].T @ weighted[span], self.m, step), qp.H.copy())
        diagonal = system.ravel()[:: n + 1]
        diagonal += 1e-14 * diagonal + (diagonal == 0) * 1e-14 * diagonal.max()
        if not len(qp.f):
            factor, failed = lapack.dpotrf(system.T, overwrite_a=True, clean=False)
            return None if failed else lambda top, bottom: (lapack.dpotrs(factor, top)[0], bottom)
        corner = -1e-14 * np.diag(qp.E**2 @ (1 / diagonal))
        packed, order, failed = lapack.dgetrf(np.block([[system, qp.E.T], [qp.E, corner]]))

        def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
            both = lapack.dgetrs(packed, order, np.append(top, bottom))[0]
            return both[:n], both[n:]

        return None if failed else solve

    def _step(self, solve: Solve, stiffness: Array) -> None:
        qp, m, k, primal, dual = self.qp, self.m, self.k, self.primal, self.dual
        gradient, unmet = qp.gradient(self.x, self.y, dual[:m]), qp.f - qp.E @ self.x
        room = qp.h - qp.G @ self.x

        def direction(aim: Array | float) -> tuple[Array, Array, Array, Array, float]:
            """Toward primal * dual = aim."""
            wanted = aim / dual
            target = room - wanted[:m]
            target[:k] += wanted[m:]
            dx, dy = solve((stiffness * target) @ qp.G - gradient, unmet)
            dz = stiffness * (qp.G @ dx - target)
            d_dual = np.concatenate([dz, -dz[:k]])
            shrink = d_dual / dual
            d_primal = wanted - primal * (1 + shrink)
            return dx, dy, d_primal, d_dual, -min(shrink.min(initial=0.0), (d_primal / primal).min(initial=0.0))

        _, _, d_primal, d_dual, overshoot = direction(0.0)
        length, total = 1 / max(overshoot, 1.0), primal @ dual
        centring = ((primal + length * d_primal) @ (dual + length * d_dual) / total) ** 3
        dx, dy, d_primal, d_dual, overshoot = direction(centring * total / len(dual) - length * d_primal * d_dual)
        length = 1 / max(overshoot / 0.995, 1.0)
        self.x += length * dx
        self.y += length * dy
        primal += length * d_primal
        dual += length * d_dual

    def _polished(self, solve: Solve, stiffness: Array) -> tuple[Array, Array, Array] | None:
        """Make the rows that look active exactly so, and keep the result only if it is then optimal.

        The last factor serves: it is stiff along just those rows.
        """
        qp, m, k = self.qp, self.m, self.k
        limits = np.append(qp.slopes, np.full(m - k, np.inf))
        x, y, z = self.x.copy(), self.y.copy(), self.dual[:m].copy()
        unit = np.append(qp.slopes, np.full(m - k, z.max(initial=0.0)))
        slack = np.append(self.primal[m:] * qp.slopes > self.dual[m:], np.zeros(m - k, bool))
        idle = ~slack & (self.primal[:m] * unit > z)
        z[idle], z[slack] = 0.0, limits[slack]
        stiffness = np.where(idle | slack, 0.0, stiffness)
        for count in range(5):
            excess = qp.G @ x - qp.h
            dx, dy = solve(-qp.gradient(x, y, z) - (stiffness * excess) @ qp.G, qp.f - qp.E @ x)
            x, y, z = x + dx, y + dy, z + stiffness * (qp.G @ dx + excess)
            if count and np.abs(dx).max() > 1e-6 * np.abs(x).max(initial=1.0):  # too slow to reach rounding
                return None
        qp = self._whole.near(x, z)  # no sooner, since the factor is stiff along the old tangent alone
        excess, noise, z = qp.G @ x - qp.h, qp.noise(x, 1e-14), np.clip(z, 0.0, limits)
        in_place = ((idle | (excess >= -noise)) & (slack | (excess <= noise))).all()
        return (x, y, z) if in_place and qp.holds(x, 1e-13) and qp.is_stationary(x, y, z, 1e-12) else None

    def _residual_cost(self, z: Array) -> float:
        """An estimate of what the gradient that is left could still gain."""
        residual = np.abs(self.qp.gradient(self.x, self.y, z))
        return float(residual @ np.fmin(max(np.abs(self.x).max(), 1.0), residual / self.qp.H.diagonal()))
