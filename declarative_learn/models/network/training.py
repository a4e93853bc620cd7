"""One start of a network's training, as a cost that the iterative backend's methods can descend."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from ...common.types import Array
from ...solvers.base import Settings
from ...solvers.first_order.descent import Descent, RowPass
from ...solvers.first_order.trace import Trace
from .layers import Layers

_BLOCK_CELLS = 1 << 16
_PATIENCE = 30  # iterations over which progress is measured
_FIRST_STEP = 8.0
_LARGEST_BATCH = 32


@dataclass(frozen=True)
class Cost:
    """(Σ squared errors + weight_decay · ½‖W‖²) / n, on standardised inputs. The biases do not decay."""

    layers: Layers
    inputs: Array  # columns × rows
    targets: Array  # outputs × rows
    weight_decay: float

    @property
    def n_rows(self) -> int:
        return self.inputs.shape[1]

    def decayed(self, theta: Array) -> Array:
        weights = theta.copy()
        for _, biases in self.layers.split(weights):
            biases[:] = 0.0
        return weights

    def __call__(self, theta: Array) -> tuple[float, Array, int]:
        """The cost, its gradient, and the number of rows misclassified."""
        weights = self.decayed(theta)
        value, gradient, mistakes = self.weight_decay / 2 * (weights @ weights), self.weight_decay * weights, 0
        step = max(_BLOCK_CELLS // sum(self.layers.widths[1:]), 64)
        for start in range(0, self.n_rows, step):
            targets = self.targets[:, start : start + step]
            error, slope, outputs = self.layers.backpropagate(theta, self.inputs[:, start : start + step], targets)
            value, gradient = value + error, gradient + slope
            wrong = (outputs > 0.5) != targets if len(targets) == 1 else outputs.argmax(0) != targets.argmax(0)
            mistakes += int(np.count_nonzero(wrong))
        return value / self.n_rows, gradient / self.n_rows, mistakes

    def batch_gradient(self, theta: Array, rows: Array) -> Array:
        gradient = self.layers.backpropagate(theta, self.inputs[:, rows], self.targets[:, rows])[1] / len(rows)
        return gradient + self.weight_decay / self.n_rows * self.decayed(theta) if self.weight_decay else gradient


class Training(Descent):
    """The unknowns u are the change from the starting weights. Keeps the best weights seen."""

    def __init__(self, cost: Cost, start: Array, settings: Settings) -> None:
        self.cost, self.start, self.settings = cost, start, settings
        self.size, self.n_rows = len(start), cost.n_rows
        self.best, self.lowest, self.iterations, self.converged = start, np.inf, -1, False
        self.trace = Trace(settings)
        # Against the error of a constant guess, so that a rare class is not lost in the tolerance.
        self._negligible = settings.tol * cost.targets.var(axis=1).sum()
        self._recent: deque[float] = deque(maxlen=_PATIENCE + 1)
        self._last: tuple[Array, float, Array, int] | None = None
        self.step_to(np.zeros(self.size))

    def _evaluated(self, u: Array) -> tuple[float, Array, int]:
        if self._last is None or not np.array_equal(u, self._last[0]):
            self._last = (u.copy(), *self.cost(self.start + u))
        return self._last[1:]

    def __call__(self, u: Array) -> tuple[float, Array]:
        return self._evaluated(u)[:2]

    @property
    def is_perfect(self) -> bool:
        """The cost is never negative, so no other start could gain much."""
        return self.lowest <= self._negligible and not self._mistakes

    def step_to(self, u: Array) -> bool:
        value, _, mistakes = self._evaluated(u)
        self.iterations += 1
        self.trace.record(self.iterations, value * self.n_rows, mistakes)
        if value < self.lowest:
            self.best, self.lowest, self._mistakes = self.start + u, value, mistakes
        # Weights can grow for ever while the error creeps down, so the gradient makes no test: progress does.
        self._recent.append(self.lowest)
        has_stalled = self.iterations >= _PATIENCE and self._recent[0] - self.lowest <= self._negligible
        self.converged = has_stalled or self.is_perfect
        return self.converged or self.settings.expired or not np.isfinite(value)

    def ending(self, said: str, max_iter: int) -> str:
        """Why the run ended, given the method's own word. One that finds no step downhill has converged."""
        if self._last is not None and not np.isfinite(self._last[1]):
            return said
        return "converged" if self.converged or self.iterations < max_iter else "iteration limit"

    def stochastic(self) -> tuple[RowPass, float]:
        theta, batch = self.start.copy(), int(np.clip(self.n_rows // 16, 1, _LARGEST_BATCH))

        def one_pass(order: Array, step: float) -> Array:
            mean = np.zeros(self.size)
            for count, first in enumerate(range(0, self.n_rows, batch), 1):
                theta[:] -= step * self.cost.batch_gradient(theta, order[first : first + batch])
                mean += (theta - mean) / count
                if self.settings.expired:
                    break
            return mean - self.start

        return one_pass, _FIRST_STEP
