"""The Hessian of the smooth losses, at no more cost than it is worth.

A Gram matrix over d columns costs about d/64 Newton steps. Where that matters, the last one is kept, with a BFGS
update, for as long as the steps converge fast; and a new one is estimated from the rows that curve most.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...core.design import Design
from ...core.types import Array

_DEAR = 1e8  # multiplications


class Curvature:
    def __init__(self, design: Design, inherited: Array | None, may_approximate: bool) -> None:
        self._design = design
        self._frugal = may_approximate and design.size >= 32 and design.n_rows * design.size**2 > _DEAR
        self._gain, self._age, self._is_near = np.inf, 1, False
        self._frugal = self._frugal and (not design.access.has_latency or self.share < 1)
        self.matrix = inherited if self._frugal else None
        self.is_exact = False

    @property
    def share(self) -> float:
        """Of rows that live elsewhere, how many go into the Hessian that comes with a pass. Near the end, none."""
        design = self._design
        if self._frugal and self._is_near and self.matrix is not None:
            return 0.0
        return max(20 / design.size, 2_000 * design.size / design.n_rows) if self._frugal else 1.0

    def adopt(self, matrix: Array, is_exact: bool) -> Array:
        self.matrix, self.is_exact = matrix, is_exact
        return matrix

    def at(self, per_row: Callable[[], Array]) -> Array:
        self.is_exact = False
        if self.matrix is None:
            design, weights = self._design, per_row()
            budget = max(128 * design.n_rows // design.size, 12 * design.size)
            self.is_exact = not self._frugal or int(np.count_nonzero(weights)) <= budget
            self.matrix = design.gram(weights if self.is_exact else thinned(weights, budget))
        return self.matrix

    def stepped(self, gain: float, length: float, size: float) -> None:
        """Judge the matrix by the step that it gave."""
        # An estimate can miss a direction, as of a rare column. Elsewhere it is recent, so slowness shows it too.
        if not self.is_exact and (length < 0.2 or (self._design.access.has_latency and gain > 0.1 * self._gain)):
            self._frugal = False
        is_slow = self._age >= self._design.size / 200 and gain > 0.1 * self._gain
        if not self._frugal or is_slow or not 0.4 < length <= 1:
            self.matrix = None
        self._is_near = length == 1 and gain < 1e-2 * size
        self._gain, self._age = gain, 1 if self.matrix is None else self._age + 1

    def update(self, move: Array, change: Array) -> None:
        if self.matrix is not None and (bend := move @ change) > 0:
            expected = self.matrix @ move
            if move @ expected > 0:
                self.matrix = (
                    self.matrix + np.outer(change, change / bend) - np.outer(expected, expected / (move @ expected))
                )


def thinned(weights: Array, count: int) -> Array:
    """At most `count` rows, drawn by weight, with the same expected weights."""
    unit = weights.sum() / count
    for _ in range(2):  # heavy rows are kept once, which leaves room for more of the light
        light = weights < unit
        unit = weights @ light / max(count - len(weights) + np.count_nonzero(light), 1)
    draws = np.random.default_rng(0).random(len(weights))
    return np.where(weights > unit * draws, np.maximum(weights, unit), 0.0)
