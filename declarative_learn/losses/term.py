"""A loss bound to its rows: the one form in which solvers and the check meet it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..core.dataset import ScoreMap, class_masses, total_and_usual_mass
from ..core.design import Design
from ..core.passes import over_rows, per_row
from ..core.process import cached_property
from ..core.threads import map_spans
from ..core.types import Array
from .base import Curve

_RUN = 1 << 15  # rows; their temporaries stay in cache


@dataclass(frozen=True, kw_only=True, eq=False)
class RowTerm(ScoreMap):
    """weights @ loss(arguments). In a `Problem`, the variable in `column` is at least that."""

    loss: Curve
    weights: Array
    target: Array | None = None
    column: int = -1
    price: float | None = None  # its fixed factor in the objective; None if it also stands in a constraint or a curve
    _recent: list[tuple[Array, float]] = field(default_factory=list, init=False)
    _per_row = ("weights", "signs", "constants", "target")

    @cached_property
    def masses(self) -> tuple[float, float]:
        return total_and_usual_mass(self.weights, self.signs)

    @cached_property
    def signed_weights(self) -> Array:
        return self.weights * self.signs

    @cached_property
    def levels(self) -> Array:
        """Where sign * score reaches the curve's level."""
        return np.broadcast_to(self.loss.level - self.at_zero(), len(self.weights))

    def short(self, scores: Array) -> Array:
        """How far each argument is below the curve's level."""
        return self.loss.level - self.arguments(scores)

    def slopes(self, scores: Array) -> Array:
        return self.loss.derivative(self.arguments(scores), self.target)

    def gradient(self, scores: Array) -> Array:
        """Of the total, by each score."""
        return self.signed_weights * self.slopes(scores)

    def swept(self, design: Design, theta: Array) -> tuple[Array, float, Array]:
        """The scores at theta, the total, and its gradient by theta, reading X once."""
        signs, weights, signed, target = self.signs, self.weights, self.signed_weights, self.target

        def on_span(span: slice, scores: Array) -> tuple[float, Array]:
            at = (
                signs[span] * sum((each[span] for each in self.constants), scores),
                target if target is None else target[span],
            )
            with np.errstate(over="ignore", invalid="ignore"):  # a trial step may go far too far
                return float(weights[span] @ self.loss.value(*at)), signed[span] * self.loss.derivative(*at)

        scores, total, gradient = design.sweep(theta, on_span)
        return scores, self.remember(scores, total), gradient

    def curvatures(self, scores: Array) -> Array:
        return self.weights * self.loss.curvature(self.arguments(scores), self.target)

    def free_moves(self) -> tuple[Array, Array]:
        """`Curve.recession`, for the scores."""
        sides, is_strict = self.loss.recession(self.target)
        return self.signs * sides, is_strict & (self.weights > 0)

    @cached_property
    def may_keep_falling(self) -> bool:
        return self.target is not None or bool(self.loss.recession()[1])

    @property
    def holds_intercept(self) -> bool:
        """Whether a change of the intercept, either way, raises some row's loss for ever."""
        if self.target is None:  # every row's curve is the same, so the classes tell
            return bool(class_masses(self.weights, self.signs).all())
        return bool(over_rows(_resisted_ways, self).all())

    def total(self, scores: Array) -> float:
        """A solve asks about the same two points several times, so those are remembered."""
        for known, total in self._recent:
            if known is scores:
                return total
        return self.remember(scores, over_rows(RowTerm.total_of, self, per_row(RowTerm.arguments, self, scores)))

    def total_of(self, arguments: Array) -> float:
        def over(run: slice) -> float:
            weights = self.weights[run]
            with np.errstate(over="ignore", invalid="ignore"):
                values = self.loss.value(arguments[run], None if self.target is None else self.target[run])
                total = weights @ values
            return float(total if np.isfinite(total) else weights[weights > 0] @ values[weights > 0])

        return sum(map_spans(over, len(arguments), _RUN), 0.0)

    def remember(self, scores: Array, total: float) -> float:
        self._recent[:] = [*self._recent[-1:], (scores, total)]
        return total


def _resisted_ways(term: RowTerm) -> Array:
    sides = term.free_moves()[0]
    return np.array([term.weights @ (sides <= 0), term.weights @ (sides >= 0)])
