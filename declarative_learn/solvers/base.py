"""What every backend takes and gives back. Nothing that a backend says is trusted: the check decides."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd

from ..core.compiled import RowProgram
from ..core.conic import Feature
from ..core.lowered import Multipliers
from ..core.standardised import Compiled
from ..core.task import Task
from ..core.types import Array


@dataclass(frozen=True)
class Settings:
    tol: float = 1e-6
    deadline: float = np.inf  # on the monotonic clock
    verbose: bool = False

    @property
    def seconds_left(self) -> float:
        """Never quite 0, which several solvers read as "no limit"."""
        return max(self.deadline - time.monotonic(), 1e-4)

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.deadline

    def report(self, line: str) -> None:
        if self.verbose:
            print(line, flush=True)


class Outcome(Enum):
    """What the solver claims."""

    SOLVED = auto()
    INFEASIBLE = auto()
    UNBOUNDED = auto()
    LIMIT = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    own_status: str
    x: Array | None = None
    z: Array | None = None  # multipliers of the conic rows; a ray, if the claim is "infeasible"
    bound_multipliers: Array | None = None
    slopes: dict[int, Array] = field(default_factory=dict)  # by loss column: each row's subgradient
    iterations: int | None = None
    trace: pd.DataFrame | None = None
    corrections: Array | None = None  # how much of each row the perceptron has added
    search_bound: float | None = None  # branch and bound's lower bound, which has no short proof
    state: Any = None  # what the backend's `resume` needs
    touching: dict[int, Array] = field(default_factory=dict)  # by loss column: where to take each row's tangent

    @property
    def multipliers(self) -> Multipliers | None:
        return None if self.z is None else Multipliers(self.z, self.bound_multipliers, self.slopes, self.touching)


class Method(ABC):
    """Anything that "auto" can try."""

    name: str
    snaps = True  # whether "auto" should put weights that are within rounding of a bound, or of 0, on it

    def compiled(self, task: Task) -> Compiled:
        return task.compact

    @abstractmethod
    def attempt(self, compiled: Compiled, settings: Settings, state: Any = None) -> Attempt:
        """The point and multipliers are those of the lowered statement, in the user's units."""


class Solver(Method):
    """A backend. To add one, subclass this in a file of its own and list it in `registry.py`."""

    about: str
    features: frozenset[Feature] = frozenset()
    is_iterative = False
    expands_losses = True
    keeps_time = True  # whether `time_limit` reaches it
    is_advised = True

    def features_beside(self, task: Task) -> frozenset[Feature]:
        """Some solvers take fewer cones once there are integer variables."""
        return self.features

    def refusal(self, task: Task) -> str | None:
        """Why this solver cannot take the program, naming the term; None if it can."""
        for atom in task.statement.losses():
            if not atom.loss.convex:
                return f"The loss {atom.loss.name!r} is not convex, and {self.name} takes convex programs only."
        for feature in reversed(Feature):  # the rarest lack first
            if feature in task.features and feature not in self.features_beside(task):
                return f"{task.term_needing(feature)} needs {feature.value}, which {self.name} lacks."
        return None

    def compiled(self, task: Task) -> Compiled:
        return task.expanded if self.expands_losses else task.compact

    def attempt(self, compiled: Compiled, settings: Settings, state: Any = None) -> Attempt:
        found = self.resume(compiled.program, settings, state)
        if found.multipliers is not None:
            stated = compiled.stated_multipliers(found.multipliers)
            found = replace(found, z=stated.z, bound_multipliers=stated.on_bounds)
        return found if found.x is None else replace(found, x=compiled.to_stated(found.x))

    @abstractmethod
    def run(self, program: RowProgram, settings: Settings) -> Attempt: ...

    def resume(self, program: RowProgram, settings: Settings, state: Any) -> Attempt:
        """Run with the help of an attempt at a program that differed only in the price of its losses."""
        return self.run(program, settings)
