"""Any program of the user's, as an estimator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .parameters import Constraints


class ProgramClassifier(ProgramEstimator):
    """Whatever `build(p)` states on a `Program`."""

    def __init__(
        self,
        build: Callable[[Program], object],
        *,
        constraints: Constraints = None,
        solver: str | Solver = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            constraints=constraints,
            solver=solver,
            fit_intercept=fit_intercept,
            class_weight=class_weight,
            tol=tol,
            time_limit=time_limit,
            verbose=verbose,
        )
        self.build = build

    def _state(self, p: Program) -> None:
        if not callable(self.build):
            raise ValueError(f"build must be a callable that takes the Program, not {self.build!r}.")
        self.build(p)
        if p._objective is None and not p._blocks and self.constraints is None:
            raise ValueError("build(p) stated nothing. It must call p.minimize, p.maximize or p.subject_to.")
