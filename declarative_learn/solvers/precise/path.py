"""Follow the central path of a program of rows, by Mehrotra's predictor and corrector.

The unknowns of a step are the multipliers' moves, each in units of its own room. A far row then has little room
where it would otherwise have a huge weight, and the step is one least-squares problem.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...common.types import Array, Matrix
from ...compile.candidate import Outcome
from ...numerics import dual_cones
from ...numerics.exact import two_sum
from ..base import Settings
from .rows import Rows

_MOST_STEPS = 200


@dataclass(frozen=True)
class _Step:
    x: Array
    alpha: Array
    below: Array
    above: Array
    longest: float
    change: float  # the squared length of the multipliers' move, in the objective's units


class Path:
    """Each multiplier is `from_low` and `from_high` from its ends, whose own multipliers are `below` and `above`."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.x, self.steps = rows, rows.first_x.copy(), 0
        self.rest = np.zeros(len(self.x))  # what rounding has taken off x
        count, mu, self._cones = rows.n_scalar, rows.first_mu, rows.lowered.conic.cones
        self._has_low, self._has_high = np.isfinite(rows.low), np.isfinite(rows.high)
        self._is_equality = ~self._has_low & (rows.bend == 0) & ~rows.is_smooth
        self._typical = typical = mu / rows.sizes
        share = np.minimum(rows.lowered.score_unit / rows.sizes[:count], 1.0) / 2
        alpha = np.where(self._has_high, rows.high * share, typical[:count])
        alpha[rows.n_data :] = typical[rows.n_data : count]
        alpha = np.where(rows.low == 0, alpha, np.where(rows.high == 0, rows.low * share, 0.0))
        alpha = np.where(np.isinf(alpha), -typical[:count], alpha)
        for joint in rows.joint.values():
            alpha[joint.entries] = joint.first_multipliers(2 * share)
        self._touching = np.zeros(count)  # for each smooth row, the argument at which its multiplier is the slope
        self.alpha = np.append(alpha, dual_cones.inside(self._cones, typical[count:]))
        self._from_low = np.where(self._has_low, alpha - rows.low, 1.0)
        self._from_high = np.where(self._has_high, rows.high - alpha, 1.0)
        # A constraint that starts far from its limit keeps that distance, and so starts off the path's centre.
        distance = np.abs(rows.arguments(self.x)[:count]) * ~(
            self._has_high | (rows.bend > 0) | rows.is_smooth | rows.is_joint
        )
        self._below = self._has_low * np.maximum(mu / self._from_low, distance)
        self._above = self._has_high * mu / self._from_high
        curved = self._cones.block_max(np.abs(rows.lowered.conic.b))[self._cones.linear :] * typical[count:]
        self._degree = 2 * len(self._cones.soc) + sum(self._cones.psd) + 3 * self._cones.exp
        share = abs(rows.objective(self.x, rows.arguments(self.x))) / max(self._degree, 1)
        self._cone_mu = max(float(curved.max(initial=mu)), share)
        self._pairs = max(self._has_low.sum() + self._has_high.sum() + self._degree, 1)
        self._touch(rows.arguments(self.x))

    def _touch(self, near: Array) -> None:
        for smooth in self.rows.smooth.values():
            self._touching[smooth.entries] = smooth.arguments_at(self.alpha[smooth.entries], near[smooth.entries])

    def conjugate_slopes(self) -> Array:
        rows = self.rows
        others = self._touching + rows.bend * self.alpha[: rows.n_scalar]
        for joint in rows.joint.values():
            others[joint.entries] = joint.conjugate_slopes(self._from_low)
        return np.where(rows.is_entropy, np.log(self._from_low / self._from_high), others)

    def follow(self, precision: float, settings: Settings) -> Outcome:
        rows, unmet, exactly, stalled = self.rows, 1.0, False, 0
        for self.steps in range(1, _MOST_STEPS + 1):  # noqa: B020
            arguments = rows.arguments(self.x, self.rest if exactly else None)
            objective = rows.objective(self.x, arguments)
            if rows.is_elastic and self._holds(arguments):
                return Outcome.SOLVED
            # One far row on the wrong side of its kink makes the objective no measure of the optimum.
            size = max(min(abs(objective), abs(self._lagrangian(arguments))), rows.lowered.negligible)
            gap = self._below @ self._from_low + self._above @ self._from_high + self._degree * self._cone_mu
            settings.report(f"step {self.steps:>3}  objective {objective:<18.12g}  gap {gap / size:.1e}")
            curved = self._curved_room()
            is_central = curved is None or self._is_central(-arguments[rows.n_scalar :], curved)
            try:
                step, target, exactly = self._newton(arguments, curved, is_central, gap, 0.1 * precision * size)
            except np.linalg.LinAlgError:
                return Outcome.FAILED
            if not (np.isfinite(step.x).all() and np.isfinite(step.alpha).all()):
                return Outcome.FAILED
            length = min(1.0, 0.99 * step.longest)
            self._take(step, length, target)
            unmet *= 1 - length
            if gap <= precision * size and unmet <= 1e-16 and is_central:
                # Smooth rows may have no barrier, so their gap is small from the start.
                stalled += not rows.smooth or step.change <= 1e4 * precision * size
                if step.change <= precision * size or stalled > 4:  # noise in the scores sets a floor
                    return Outcome.SOLVED
            if settings.expired:
                return Outcome.LIMIT
        return Outcome.FAILED

    def _lagrangian(self, arguments: Array) -> float:
        rows, alpha = self.rows, self.alpha[: self.rows.n_scalar]
        low, high, caps = (each[rows.is_entropy] for each in (self._from_low, self._from_high, rows.high))
        conjugates = 0.5 * rows.bend @ alpha**2 + low @ np.log(low / caps) + high @ np.log(high / caps)
        for smooth in rows.smooth.values():
            touching = self._touching[smooth.entries]
            conjugates += alpha[smooth.entries] @ touching - smooth.values(touching).sum()
        conjugates += sum(joint.conjugate(alpha) for joint in rows.joint.values())
        return float(self.alpha @ arguments - conjugates + rows.cost @ self.x + rows.lowered.conic.constant)

    def _holds(self, arguments: Array) -> bool:
        count = self.rows.n_scalar
        is_inside = dual_cones.is_interior(self._cones, -arguments[count:]) if not self._cones.exp else False
        return bool(is_inside and (self.rows.low == 0).all() and (arguments[:count] < 0).all())

    def _curved_room(self) -> Matrix | None:
        z = self.alpha[self.rows.n_scalar :]
        return dual_cones.ellipsoids(self._cones, z) / np.sqrt(self._cone_mu) if len(z) else None

    def _is_central(self, slack: Array, curved: Matrix) -> bool:
        """Whether the cones' slacks are near those that the barrier implies, in the barrier's own norm."""
        scaled, mu = slack @ curved, self._cone_mu
        distance = (scaled @ scaled - 2 * self.alpha[self.rows.n_scalar :] @ slack) / mu + self._degree
        return bool(distance < 0.5 + 0.02 * self._degree)

    def _newton(
        self, arguments: Array, curved: Matrix | None, is_central: bool, gap: float, least_gap: float
    ) -> tuple[_Step, float, bool]:
        """The step, the complementarity that it aims at, and whether it needed a QR."""
        rows, count, mu = self.rows, self.rows.n_scalar, gap / self._pairs
        low, high, below, above = self._from_low, self._from_high, self._below, self._above
        stiffness = np.where(rows.is_entropy, 1 / low + 1 / high, rows.bend) + below / low + above / high
        for smooth in rows.smooth.values():
            stiffness[smooth.entries] += 1 / smooth.curvatures(self._touching[smooth.entries])
        for joint in rows.joint.values():
            stiffness[joint.entries] += joint.is_entropy / low[joint.entries]
        # An equality is as stiff as an inequality that binds. The error that this allows vanishes with mu.
        weight = np.abs(self.alpha[:count]) + self._typical[:count]
        stiffness = np.where(self._is_equality, 1e-2 * (mu or least_gap) / weight**2, stiffness)
        moves, z = rows.moves(1 / np.sqrt(stiffness)), self.alpha[count:]
        factor, excess = rows.factor(moves, curved), arguments[:count] - self.conjugate_slopes()

        def toward(target: float, on_low: Array | float, on_high: Array | float) -> _Step:
            on_low, on_high = self._has_low * (target - on_low), self._has_high * (target - on_high)
            v, shift = (excess + on_low / low - on_high / high) @ moves, np.zeros(len(self.alpha))
            if curved is not None:
                v, shift[count:] = np.append(v, arguments[count:] @ curved), target / self._cone_mu * z
            moved = self.alpha + shift
            on_full = rows.cost[rows.full_columns] - moved @ rows.full
            on_sparse = rows.cost[rows.sparse_columns] - moved @ rows.sparse if len(rows.sparse_columns) else z[:0]
            x = np.zeros(len(self.x))
            x[rows.full_columns], x[rows.sparse_columns], u = factor.solve(v, on_full, on_sparse)
            move = moves @ u[:count]
            d_below, d_above = (on_low - below * move) / low - below, (on_high + above * move) / high - above
            shares = [-move / low * self._has_low, move / high * self._has_high]
            shares += [-change[now > 0] / now[now > 0] for change, now in ((d_below, below), (d_above, above))]
            shares += [
                each.flattening(self._touching[each.entries], move[each.entries]) for each in rows.smooth.values()
            ]
            longest = 1 / np.concatenate(shares).max(initial=1e-9)
            shift[:count] = move
            if curved is not None:
                shift[count:] += curved @ u[count:]
                longest = self._within_cones(shift[count:], min(longest, 2.0))
            return _Step(x, shift, d_below, d_above, float(longest), float(u[:count] @ u[:count]))

        if curved is not None:  # their scaling knows nothing of the primal side, so it must stay near the path
            target = max(self._cone_mu * (0.1 if is_central else 1.0), min(self._cone_mu, least_gap / self._pairs))
            return toward(target, 0.0, 0.0), target, factor.is_by_qr
        trial = toward(0.0, 0.0, 0.0)
        length, move = min(trial.longest, 1.0), trial.alpha
        left = (below + length * trial.below) @ (low + length * move) + (above + length * trial.above) @ (
            high - length * move
        )
        target = max(mu * max((left / (gap or 1.0)) ** 3, 1e-3), min(mu, least_gap / self._pairs))
        return toward(target, length * trial.below * move, -length * trial.above * move), target, factor.is_by_qr

    def _within_cones(self, move: Array, length: float) -> float:
        z = self.alpha[self.rows.n_scalar :]
        while length > 1e-12 and not dual_cones.is_interior(self._cones, z + 1.05 * length * move):
            length *= 0.8
        return length if length > 1 / 0.99 else 0.8 * length

    def _take(self, step: _Step, length: float, target: float) -> None:
        move = length * step.alpha[: self.rows.n_scalar]
        self.x, self.rest = two_sum(self.x, self.rest + length * step.x)
        self.alpha = self.alpha + length * step.alpha
        self._from_low, self._from_high = self._from_low + self._has_low * move, self._from_high - self._has_high * move
        self._below, self._above = self._below + length * step.below, self._above + length * step.above
        self._cone_mu += length * (target - self._cone_mu)
        self._touch(self._touching)
