"""What every backend takes and gives back. Nothing that a backend says is trusted: the check decides."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..compile.candidate import Candidate
from ..compile.features import term_needing
from ..compile.lower import Forms
from ..compile.problem import Lowered, Problem
from ..data.design import Design
from ..numerics.conic import Feature


class Enough(Exception):
    """A method has met a point below `Settings.enough`."""


@dataclass(frozen=True)
class Settings:
    tol: float = 1e-6
    deadline: float = np.inf  # on the monotonic clock
    verbose: bool = False
    enough: float = -np.inf  # a feasible point with an objective below this settles the question

    @property
    def seconds_left(self) -> float:
        """Never quite 0, which several solvers read as "no limit"."""
        return max(self.deadline - time.monotonic(), 1e-4)

    @property
    def expired(self) -> bool:
        return time.monotonic() >= self.deadline

    def beside_the_rows(self, design: Design) -> Settings:
        """For a quiet solve within a pass, which may run where the clock is not ours."""
        return Settings(self.tol, np.inf if design.access.has_latency else self.deadline)

    def report(self, line: str) -> None:
        if self.verbose:
            print(line, flush=True)


class Method:
    """Anything that "auto" can try."""

    name: str
    snaps = True  # whether "auto" should put weights that are within rounding of a bound, or of 0, on it

    is_last_word = False  # if it has converged and is not certified, no other method will be
    needs_every_row = True  # if not, it reaches the rows through passes alone

    def refusal(self, forms: Forms) -> str | None:
        """Why it cannot take the program; None if it can."""
        return None

    def form(self, forms: Forms) -> Lowered:
        return forms.compact

    def solve(self, lowered: Lowered, settings: Settings, state: Any = None) -> Candidate:
        """The point and multipliers are in the user's units."""
        return lowered.stated(self.resume(lowered.standardised, settings, state))

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        raise NotImplementedError

    def resume(self, problem: Problem, settings: Settings, state: Any) -> Candidate:
        """Run with the help of a candidate for a problem that differed only in the coefficient of its losses."""
        return self.run(problem, settings)


class Solver(Method):
    """A backend. To add one, subclass this in a file of its own and list it in `registry.py`."""

    about: str
    features: frozenset[Feature] = frozenset()
    is_iterative = False
    expands_losses = True
    keeps_time = True  # whether `time_limit` reaches it
    is_advised = True

    def features_beside(self, forms: Forms) -> frozenset[Feature]:
        """Some solvers take fewer cones once there are integer variables."""
        return self.features

    def refusal(self, forms: Forms) -> str | None:
        for atom in forms.statement.losses:
            if not atom.loss.convex:
                return f"The loss {atom.loss.name!r} is not convex, and {self.name} takes convex programs only."
        for feature in reversed(Feature):  # the rarest lack first
            if feature in forms.features and feature not in self.features_beside(forms):
                return f"{term_needing(forms.statement, feature)} needs {feature.value}, which {self.name} lacks."
        return None

    def form(self, forms: Forms) -> Lowered:
        return forms.expanded if self.expands_losses else forms.compact
