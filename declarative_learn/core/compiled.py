"""What a solver is given: a small conic program in standardised units, beside its row terms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .conic import ConicProgram
from .dataset import class_masses
from .design import Design
from .losses import Loss
from .passes import Block, MaySpread, over_rows, part_of, source_of
from .process import cached_property
from .row_bounds import RowBounds
from .threads import map_spans
from .types import Array

_RUN = 1 << 15  # rows; their temporaries stay in cache


@dataclass(frozen=True)
class LossTerm(MaySpread):
    """x[column] >= weights @ loss(signs * scores)."""

    loss: Loss
    weights: Array
    signs: Array
    column: int
    price: float | None  # its fixed factor in the objective; None if it also stands in a constraint or a curve
    targets: Array | None = None  # if given, the loss is of score - target. No solver is given such a term
    unit: float = 1.0  # the natural size of a score
    _recent: list[tuple[Array, float]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        vars(self)["source"] = source_of(self.weights)

    def on_block(self, block: Block) -> LossTerm:
        return replace(self, weights=part_of(self.weights, block), signs=part_of(self.signs, block))

    @cached_property
    def mass(self) -> float:
        return float((class_masses(self.weights, self.signs) if self.source else self.weights).sum())

    @cached_property
    def usual_mass(self) -> float:
        """Without what a few huge weights add."""
        if self.source or not len(some := self.weights[self.weights > 0]):
            return self.mass
        return min(self.mass, 1e2 * len(some) * float(sorted(few := some[:: len(some) // 31 + 1])[len(few) // 2]))

    @cached_property
    def signed_weights(self) -> Array:
        return self.weights * self.signs

    def total(self, scores: Array) -> float:
        """A solve asks about the same two points several times, so those are remembered."""
        for known, total in self._recent:
            if known is scores:
                return total
        return self.remember(scores, over_rows(LossTerm._sum, self, scores))

    def _sum(self, scores: Array) -> float:
        def over(run: slice) -> float:
            return float(self.weights[run] @ self.loss.value(self.signs[run] * scores[run]))

        return sum(map_spans(over, len(scores), _RUN), 0.0)

    def remember(self, scores: Array, total: float) -> float:
        self._recent[:] = [*self._recent[-1:], (scores, total)]
        return total


@dataclass(frozen=True)
class RowProgram(MaySpread):
    """The first `design.size` variables of `conic` are theta."""

    conic: ConicProgram
    design: Design
    losses: tuple[LossTerm, ...]
    bounds: RowBounds
    sample_weight: Array
    telling: float = np.inf  # an objective that is known to be more than rounding

    def __post_init__(self) -> None:
        vars(self)["source"] = self.design.source

    def on_block(self, block: Block) -> RowProgram:
        return RowProgram(self.conic, *part_of((self.design, self.losses, self.bounds, self.sample_weight), block))

    def with_all_bounds(self) -> ConicProgram:
        return self.conic.with_inequalities(*self.bounds.inequalities(self.design))

    def tightened(self, x: Array, scores: Array) -> Array:
        """x with each loss's column at the loss's true value."""
        x = x.copy()
        for term in self.losses:
            x[term.column] = term.total(scores)
        return x

    @cached_property
    def negligible(self) -> float:
        """An objective below this is zero but for rounding."""
        return min(negligible_cost(self.conic.c, self.conic.curvature, self.losses), self.telling)


def negligible_cost(costs: Array, curvatures: Array, losses: Sequence[LossTerm]) -> float:
    """A millionth of the cheapest term's natural size. The arguments are per natural unit of each variable."""
    costs = np.abs(costs)
    for term in losses:
        costs[term.column] *= term.usual_mass * term.unit**2
    least = min(sizes.min(initial=np.inf, where=sizes > 0) for sizes in (costs, curvatures))
    return 1e-6 * float(least) if least < np.inf else 1.0
