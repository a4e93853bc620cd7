"""What a method gives back. None of it is trusted: the check decides."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import pandas as pd

from ..common.types import Array


class Outcome(Enum):
    """What the solver claims."""

    SOLVED = auto()
    INFEASIBLE = auto()
    UNBOUNDED = auto()
    LIMIT = auto()
    FAILED = auto()


NO_ANSWER = Outcome.INFEASIBLE, Outcome.UNBOUNDED


@dataclass(frozen=True)
class Candidate:
    """A loss that is in neither `slopes` nor `touching` is taken at its tangents at the point."""

    outcome: Outcome
    own_status: str = ""
    x: Array | None = None
    z: Array | None = None  # multipliers of the conic rows; a ray, if the claim is "infeasible"
    bound_multipliers: Array | None = None
    slopes: dict[int, Array] = field(default_factory=dict)  # of piecewise losses, by column: each row's subgradient
    iterations: int | None = None
    touching: dict[int, Array] = field(default_factory=dict)  # of other losses: where to take each row's tangent
    trace: pd.DataFrame | None = None
    corrections: Array | None = None  # how much of each row the perceptron has added
    search_bound: float | None = None  # branch and bound's lower bound, which has no short proof
    state: Any = None  # what the backend's `resume` needs
