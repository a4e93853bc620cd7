"""A limit on how often groups of rows are predicted positive. It is counted, so it is not convex."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import permutations
from typing import Literal

import numpy as np

from ..common.process import cached_property
from ..common.types import Array
from ..data.passes import over_rows

MAX_GROUPS = 50


def _counts(group: Array, chosen: Array | bool) -> Array:
    return np.bincount(group[chosen & (group >= 0)], minlength=MAX_GROUPS)


@dataclass(frozen=True, eq=False)
class RateLimit:
    """What a rate constraint's callable returns, in place of a CVXPY constraint.

    "min" and "max" bound one group's rate; "gap" bounds the difference between any two groups' rates. "ratio"
    bounds the lowest rate over the highest, and "ratio of negatives" does so for the shares predicted negative.
    """

    title: str
    kind: Literal["min", "max", "gap", "ratio", "ratio of negatives"]
    level: float
    group: Array  # for each row, its group's number, or -1 if it is not counted

    @cached_property
    def sizes(self) -> Array:
        counts = over_rows(_counts, self.group, True)
        return counts[: np.flatnonzero(counts).max(initial=-1) + 1]

    def rates(self, predicted: Array) -> Array:
        return over_rows(_counts, self.group, predicted)[: len(self.sizes)] / self.sizes

    @property
    def compares_groups(self) -> bool:
        return self.kind not in ("min", "max")

    @property
    def is_floor(self) -> bool:
        return self.kind not in ("max", "gap")

    def achieved(self, rates: Array) -> Array:
        """The figure that is limited. The groups run along the first axis. Shares that are all 0 are equal."""
        if not self.compares_groups or self.kind == "gap":
            return np.ptp(rates, axis=0) if self.compares_groups else rates[0]
        shares = rates if self.kind == "ratio" else 1 - rates
        highest = shares.max(axis=0)
        return np.where(highest > 0, shares.min(axis=0) / np.maximum(highest, 1e-300), 1.0)

    def room(self, rates: Array) -> Array:
        return (self.achieved(rates) - self.level) * (1 if self.is_floor else -1)

    def conditions(self) -> tuple[Array, Array]:
        """M and h such that the limit is M @ rates <= h."""
        if not self.compares_groups:
            sign = -1.0 if self.kind == "min" else 1.0
            return np.array([[sign]]), np.array([sign * self.level])
        unit = np.eye(len(self.sizes))
        factor = 1.0 if self.kind == "gap" else self.level
        M = np.array([first - factor * second for first, second in permutations(unit, 2)])
        if self.kind == "ratio":
            return -M, np.zeros(len(M))
        return M, np.full(len(M), self.level if self.kind == "gap" else 1 - self.level)
