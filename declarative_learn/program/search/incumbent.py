"""The best model so far, and what a node must prove to be closed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...common.types import Array


@dataclass(frozen=True)
class Model:
    cost: float
    w: Array
    b: float
    others: Mapping[int, Array] = field(default_factory=dict)  # the user's own variables, and `used`
    scale: float = 1.0  # of w in the scores
    violation: float = 0.0
    is_attained: bool = True  # if not, larger weights would still gain a little


class Incumbent:
    def __init__(self, tol: float, floor: float, on_progress: Callable[[], None]) -> None:
        """A cost under `floor` is measured against that."""
        self.tol, self.floor, self.on_progress = tol, floor, on_progress
        self.model: Model | None = None

    @property
    def cost(self) -> float:
        return np.inf if self.model is None else self.model.cost

    def size(self, cost: float) -> float:
        return max(abs(cost), self.floor)

    @property
    def goal(self) -> float:
        """No model of a node with this bound is better by enough to matter."""
        return np.inf if self.model is None else self.cost - 0.5 * self.tol * self.size(self.cost)

    def offer(self, model: Model) -> None:
        if model.cost < self.cost:
            self.model = model
