"""How far to go along a Newton step."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...compile.problem import Problem
from ...core.types import Array

# Where a pass is a round trip, one pass tries all these lengths.
LADDER = 0.5 ** np.r_[0.25, 0.5:4:0.5, 4:12, 12:49:3]
Line = tuple[Array, Array]  # the scores at a step's two ends


def totals_along(program: Problem, line: Line) -> dict[int, Array]:
    """By column, each loss at each length of the ladder."""
    start, move = line[0], line[1] - line[0]
    return {term.column: np.array([term.total(start + length * move) for length in LADDER]) for term in program.losses}


def is_enough(current: float, value: float, length: float, gain: float) -> bool:
    return current - value >= 0.25 * length * gain


def step_length(merit: Callable[[float], float], current: float, gain: float, may_overshoot: bool) -> float:
    """Backtrack by fitting parabolas; where nothing forbids it, go further while that pays."""
    length, value = 1.0, merit(1.0)
    if may_overshoot and current - value > 1.2 * gain:
        while length < 64 and (further := merit(2 * length)) < value:
            length, value = 2 * length, further
        return length
    for _ in range(40):
        if is_enough(current, value, length, gain):
            return length
        slope = 2 * gain * length
        length *= np.clip(slope / (2 * (value - current + slope)), 0.05, 0.6) if np.isfinite(value) else 0.05
        value = merit(length)
    return 0.0
