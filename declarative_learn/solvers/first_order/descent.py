"""What a gradient method needs of a cost, be it a linear program's or a network's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

from ...common.types import Array

RowPass: TypeAlias = Callable[[Array, float], Array]  # from an order of the rows and a step size, to the next iterate


class Descent(ABC):
    """A cost of `size` unknowns u, summed over `n_rows` rows, to be lowered from u = 0."""

    size: int
    n_rows: int
    has_kinks = False

    @abstractmethod
    def __call__(self, u: Array) -> tuple[float, Array]:
        """The cost and its gradient."""

    @abstractmethod
    def step_to(self, u: Array) -> bool:
        """Record an iterate, and say whether to stop."""

    @abstractmethod
    def stochastic(self) -> tuple[RowPass, float]:
        """A pass of stochastic descent, which goes on from where its last call ended, and a good first step size."""
