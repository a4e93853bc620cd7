"""The conic part of the Lagrangian: its multipliers, how they can move, and the variables that need none."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ..common.process import cached_property
from ..common.types import Array, Matrix
from ..compile.problem import Lowered
from ..numerics import dual_cones
from ..numerics.conic import rescaled
from ..numerics.exact import ROUNDOFF, exact_product

_RUN = 1 << 13  # variables; fresh memory for a whole vector would cost more than the arithmetic


class ConicRows:
    """The statement's conic part at the variables y. `size` is that of the objective."""

    def __init__(self, lowered: Lowered, y: Array, size: float) -> None:
        self.lowered, self.y, self.size = lowered, y, size
        self.conic = conic = lowered.conic
        self.has_rows = bool(len(conic.b))
        self.slack = conic.b - conic.A @ y if self.has_rows else conic.b
        self.bend = conic.bend(y)

    @cached_property
    def magnitudes(self) -> Matrix:
        return abs(self.conic.A)

    @cached_property
    def sizes(self) -> Array:
        """Of each row's terms, and never 0."""
        sizes = self.conic.cones.block_max(np.maximum(self.lowered.row_sizes(self.y), np.abs(self.slack)))
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def slack_error(self) -> Array:
        A = self.conic.A
        return (np.diff(A.indptr) + 1) * ROUNDOFF * (self.magnitudes @ np.abs(self.y) + np.abs(self.conic.b))

    @cached_property
    def column_lengths(self) -> Array:
        return np.bincount(self.conic.A.indices, minlength=self.conic.size)


class ConicMultipliers:
    """z, and a shift in the point at which each square of the quadratic has its tangent taken.

    `costs` is c less the losses' coefficients. Rows that are `replaced` keep the multiplier 0. Only squares of `free`
    variables shift.
    """

    def __init__(self, rows: ConicRows, z: Array, costs: Array, replaced: Array, free: Array) -> None:
        self._rows, self._conic, self._costs, self._replaced = rows, rows.conic, costs, replaced
        self.z, self._has_rows = np.where(replaced, 0.0, z), not replaced.all()
        self._squares = self._conic.square_roots(free) if self._conic.curvature[free].any() else None
        self._shift = np.zeros(0 if self._squares is None else self._squares.shape[0])
        self._shift_room = 1e-3 * np.sqrt(rows.size)
        self._generators: Matrix = None

    def prune(self, budget: float) -> None:
        """Drop multipliers that together are worth less than `budget`. An optimum may need them to be exactly 0."""
        if self._has_rows:
            rows, blocks = self._rows, self._conic.cones.block_of_row()
            sizes = np.maximum(rows.magnitudes @ np.maximum(np.abs(rows.y), rows.lowered.units), np.abs(rows.slack))
            worth = np.bincount(blocks, np.abs(self.z) * sizes)[blocks]
            self.z = np.where(worth > budget / len(worth), self.z, 0.0)

    def move_inward(self, budget: float) -> None:
        if self._has_rows:
            cones, steps = self._conic.cones, budget / len(self.z) / self._rows.sizes * ~self._replaced
            linear = slice(cones.zero, cones.linear)
            self.z[linear] = np.maximum(self.z[linear], steps[linear])
            self.z[cones.linear :] += dual_cones.inside(cones, steps[cones.linear :])

    def value(self) -> float:
        """Their part of the Lagrangian at y, less what rounding may have added."""
        rows = self._rows
        linear, bent = self._costs * rows.y, 0.5 * rows.y @ rows.bend
        value = linear.sum() + bent + self._conic.constant - 0.5 * self._shift @ self._shift
        value -= 64 * ROUNDOFF * (np.abs(linear).sum() + abs(bent))
        return float(value - self.z @ rows.slack - np.abs(self.z) @ rows.slack_error if self._has_rows else value)

    def gradient(self, exactly: bool) -> tuple[Array, Array, Array]:
        """By each variable: the gradient, the size of its terms, and a bound on its rounding."""
        rows = self._rows
        gradient, terms = rows.bend + self._costs, np.abs(rows.bend) + np.abs(self._costs)
        if self._squares is not None:
            gradient += self._shift @ self._squares
            terms += np.abs(self._shift) @ abs(self._squares)
        if not self._has_rows:
            return gradient, terms, 4 * ROUNDOFF * terms
        of_rows = np.abs(self.z) @ rows.magnitudes
        if exactly:
            gradient = exact_product(self._conic.A.T, self.z, gradient)
            return gradient, terms + of_rows, 4 * ROUNDOFF * (terms + np.abs(gradient) + 1e-8 * of_rows)
        terms += of_rows
        return gradient + self.z @ self._conic.A, terms, (rows.column_lengths + 4) * ROUNDOFF * terms

    def generators(self) -> Matrix | None:
        """E such that, for any ‖u‖ <= 1, valid multipliers nearby have a gradient that is greater by u @ E."""
        parts, cones, rows = [], self._conic.cones, self._rows
        if self._has_rows:
            room = np.abs(self.z[: cones.linear])
            room[: cones.zero] = np.maximum(room[: cones.zero], rows.size / len(self.z) / rows.sizes[: cones.zero])
            places = np.arange(cones.linear + 1)
            self._generators = sp.csr_array(
                (room * ~self._replaced[: cones.linear], places[:-1], places), 2 * room.shape
            )
            if not self._conic.is_polyhedral:
                curved = dual_cones.ellipsoids(cones, self.z[cones.linear :])
                self._generators = dual_cones.diagonally([self._generators, curved])
            parts.append((self._generators.T @ self._conic.A).tocsr())
        if self._squares is not None:
            parts.append(rescaled(self._squares, np.full(len(self._shift), self._shift_room)))
        return None if not parts else parts[0] if len(parts) == 1 else sp.vstack(parts, format="csr")

    def squared_cost(self) -> float:
        """A move by u lowers the value by at most ‖u‖ times the root of this."""
        of_rows = self._rows.slack @ self._generators if self._has_rows else np.zeros(0)
        of_squares = self._shift_room * (np.linalg.norm(self._shift) + self._shift_room) * bool(len(self._shift))
        return float(of_rows @ of_rows + of_squares**2)

    def reach(self, u: Array) -> float:
        """The largest share of the way to its cone's edge that u takes a multiplier, roughly."""
        return float(np.abs(u[self._conic.cones.zero : len(u) - len(self._shift)]).max(initial=0.0))

    def move(self, u: Array) -> None:
        """Along the last `generators`. A multiplier that comes close to 0 is put on it."""
        count, cones = len(u) - len(self._shift), self._conic.cones
        self._shift = self._shift + self._shift_room * u[count:]
        if self._has_rows:
            moved = cones.into_dual(self.z + self._generators @ u[:count])
            self.z = dual_cones.without_spent(cones, self.z, moved)


class Separable:
    """Those variables are `absorbed`. The conic rows that state their boxes and absolute values are `replaced`.

    `level` is any objective that the optimum does not pass.
    """

    def __init__(self, lowered: Lowered, level: float) -> None:
        conic, design = lowered.conic, lowered.design
        self._curvature = conic.curvature if conic.is_separable else np.where(conic.coupled, 0.0, conic.curvature)
        self.absorbed, self.replaced = self._curvature > 0, np.zeros(len(conic.b), bool)
        self.absorbed[lowered.own_size :] = False
        self._kinked, self._budget = np.zeros(0, int), np.inf
        if not conic.cones.linear:
            return
        penalty = lowered.penalty
        (low, high), epigraphs, l1 = penalty.box(), penalty.epigraphs, penalty.l1.copy()
        low[epigraphs] = high[epigraphs] = 0.0
        # A cost on a weight that keeps its sign is an L1 term too.
        costly = np.setdiff1d(np.flatnonzero(conic.c), np.append(epigraphs, lowered.loss_columns))
        keeps_sign = np.where(conic.c[costly] > 0, low[costly] >= 0, high[costly] <= 0)
        losses_are_nonneg = all(atom.loss._is_nonneg for atom in lowered.statement.losses)
        if losses_are_nonneg and (keeps_sign & (costly < design.n_features)).all():  # no term is negative
            self._budget = max(level - conic.constant, 0.0)
            costly = costly[conic.curvature[costly] == 0]
            l1[costly] += np.abs(conic.c[costly])
        else:
            costly = costly[:0]
        self.absorbed |= (l1 > 0) | np.isfinite(high - low)
        self.absorbed[[*lowered.loss_columns, *range(lowered.own_size, conic.size)]] = False
        boxes = penalty.box_rows[self.absorbed[penalty.box_variables]]
        self.replaced[np.concatenate([boxes, penalty.above, penalty.below])] = True
        self._kinked = kinked = np.flatnonzero(self.absorbed & ((l1 > 0) | (low > -np.inf) | (high < np.inf)))
        self._l1, self._low, self._high = l1[kinked], low[kinked], high[kinked]
        self._in_l1 = np.where(np.isin(kinked, costly), conic.c[kinked], 0.0)

    def least(self, y: Array, gradient: Array, error: Array) -> float:
        """The least that these variables add to the Lagrangian by leaving y, for any gradient within `error`."""
        only_curved, least = self.absorbed.copy(), 0.0
        only_curved[self._kinked] = False
        for run in (slice(start, start + _RUN) for start in range(0, len(y), _RUN)):
            steepest = np.abs(gradient[run]) + error[run]
            least -= 0.5 * (steepest @ (steepest / np.where(only_curved[run], self._curvature[run], np.inf)))
        if not len(kinked := self._kinked):
            return float(least)
        y, curvature, l1, low, high = y[kinked], self._curvature[kinked], self._l1, self._low, self._high
        ends = gradient[kinked] - self._in_l1 + np.multiply.outer([-1.0, 1.0], error[kinked])
        least -= self._in_l1 @ y
        is_flat = curvature == 0
        # Where the gradient outweighs an L1 term, that term is raised by a share. No optimum pays more for the
        # rise than that share of its whole objective.
        outward = np.maximum(np.where(high == np.inf, -ends[0], 0.0), np.where(low == -np.inf, ends[1], 0.0))
        is_open = is_flat & (outward > l1)
        if is_open.any():
            share = float((outward[is_open] / l1[is_open]).max()) * (1 + 1e-15) - 1
            l1, least = np.where(is_flat, l1 * (1 + share), l1), least - share * self._budget
        target = curvature * y - ends
        target -= np.clip(target, -l1, l1)
        with np.errstate(divide="ignore", invalid="ignore"):
            x = np.clip(np.where(target == 0, 0.0, target / curvature), low, high)
            gains = (x - y) * (ends + 0.5 * curvature * (x - y)) + l1 * np.abs(x)
        return float(least + gains.min(axis=0).sum())
