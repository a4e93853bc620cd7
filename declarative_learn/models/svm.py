"""Support vector machines as quadratic programs."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core.solution import Solution
from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .linear import minimize_penalised_loss
from .parameters import Constraints
from .separator import require_margins


def _support_vectors(p: Program, solution: Solution) -> dict[str, Any]:
    assert solution.w is not None
    length = np.linalg.norm(solution.w)
    margin = float(1 / length) if length else np.inf
    if (alpha := solution.row_duals) is None:  # after a search there are no multipliers
        support = np.flatnonzero((solution.value(p.margins()) <= 1 + 1e-6) & (p.sample_weight > 0))
        return {"support_": support, "dual_coef_": np.full((1, len(support)), np.nan), "margin_": margin}
    # An interior-point solver leaves a trace of a multiplier on every row, but little beside that row's room.
    room = np.maximum(solution.value(p.margins()) - 1, 1e-9)
    support = np.flatnonzero(np.abs(alpha) > np.minimum(room, 1e-2) * np.abs(alpha).max())
    return {"support_": support, "dual_coef_": (p.y * alpha)[None, support], "margin_": margin}


class HardMarginSVM(ProgramEstimator):
    """min ½‖w‖² with all margins >= 1. `margin_` is 1/‖w‖, the distance to the nearest row.

    >>> svm = HardMarginSVM().fit([[0, 0], [2, 2], [3, 3]], ["no", "yes", "yes"])
    >>> svm.coef_.round(6), svm.support_, svm.dual_coef_.round(6)
    (array([[0.5, 0.5]]), array([0, 1]), array([[-0.25,  0.25]]))
    """

    def _state(self, p: Program) -> None:
        p.minimize(p.penalty())
        require_margins(p)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return _support_vectors(p, solution)


class SoftMarginSVM(ProgramEstimator):
    """min ½‖w‖² + C Σ ξ with margins >= 1 - ξ and ξ >= 0. `slack_` holds ξ."""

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
        minimize_penalised_loss(p, "hinge", self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return {**_support_vectors(p, solution), "slack_": np.maximum(1 - solution.value(p.margins()), 0.0)}
