"""Logistic regression as an exponential-cone program."""

from __future__ import annotations

from typing import Any

from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .linear import Probabilities, minimize_penalised_loss
from .parameters import Constraints


class LogisticRegression(Probabilities, ProgramEstimator):
    """min ½‖w‖² + C Σ log(1 + exp(-margin)). `C=inf` is plain maximum likelihood.

    >>> model = LogisticRegression(C=float("inf")).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> model.predict_proba([[1]]).round(4)
    array([[0.3333, 0.6667]])
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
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
        self.C = C
        self.l1_ratio = l1_ratio

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, "logistic", self.C, self.l1_ratio)
