"""A statement compiled for solvers: a small conic program in standardised units, beside its row terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .conic import ConicProgram
from .design import Design
from .losses import Loss
from .row_bounds import RowBounds
from .statement import Statement
from .threads import map_spans
from .types import Array

_RUN = 1 << 15  # rows; their temporaries stay in cache


@dataclass(frozen=True)
class LossTerm:
    """x[column] >= weights @ loss(signs * scores)."""

    loss: Loss
    weights: Array
    signs: Array
    column: int
    price: float | None  # its fixed factor in the objective; None if it also stands in a constraint or a curve
    _recent: list[tuple[Array, float]] = field(default_factory=list, init=False)

    @cached_property
    def signed_weights(self) -> Array:
        return self.weights * self.signs

    def total(self, scores: Array) -> float:
        """A solve asks about the same two points several times, so those are remembered."""
        for known, total in self._recent:
            if known is scores:
                return total

        def over(run: slice) -> float:
            return float(self.weights[run] @ self.loss.value(self.signs[run] * scores[run]))

        return self.remember(scores, sum(map_spans(over, len(scores), _RUN), 0.0))

    def remember(self, scores: Array, total: float) -> float:
        self._recent[:] = [*self._recent[-1:], (scores, total)]
        return total


@dataclass(frozen=True)
class RowProgram:
    """What a solver is given. The first `design.size` variables of `conic` are theta."""

    conic: ConicProgram
    design: Design
    losses: tuple[LossTerm, ...]
    bounds: RowBounds
    sample_weight: Array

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
        """An objective below this is zero but for rounding: a millionth of its cheapest term's natural size."""
        costs = np.abs(self.conic.c)
        for term in self.losses:
            costs[term.column] *= term.weights.sum()
        least = min(sizes[sizes > 0].min(initial=np.inf) for sizes in (costs, self.conic.curvature))
        return 1e-6 * float(least) if least < np.inf else 1.0


def row_sizes(terms: Array, constants: Array, unit: Array) -> Array:
    """A row with no constant, such as w >= 0, has no size when it binds, and takes that of one standardised unit."""
    return np.maximum((terms + np.abs(constants)) / 2, np.where(constants == 0, unit, 1e-6 * unit))


class Compiled(ABC):
    """A statement's `program` for solvers, and the way back from it to the user's variables and constraints."""

    statement: Statement
    program: RowProgram

    @abstractmethod
    def variable_values(self, x: Array) -> dict[int, Array]:
        """The user's own variables, by id."""

    @abstractmethod
    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        """A number per conic row, as a flat array per constraint id."""

    @abstractmethod
    def constraint_sizes(self, x: Array) -> dict[int, Array]:
        """What each constraint's violation is measured against, by constraint id."""

    @abstractmethod
    def row_pull(self, x: Array, z: Array) -> Array:
        """Minus the derivative, by each row's score, of the conic part's Lagrangian."""

    @abstractmethod
    def weight_limits(self) -> tuple[Array, Array]:
        """The lowest and highest value that each weight's own constraints allow, in the user's units."""
