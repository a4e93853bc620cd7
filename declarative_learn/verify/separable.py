"""Variables whose own terms bound what a leftover gradient can gain: a square, an absolute value, or a box."""

from __future__ import annotations

import numpy as np

from ..compile.lowered import Lowered
from ..core.types import Array

_RUN = 1 << 13  # variables; fresh memory for a whole vector would cost more than the arithmetic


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
