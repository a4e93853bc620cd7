"""The perceptron: the separation program, solved by correcting mistakes."""

from __future__ import annotations

from typing import Any

from ..core.solution import Solution
from ..program.builder import Program
from ..solvers.base import Solver
from .docstrings import KERNELISED, documented
from .kernelised import KernelEstimator
from .parameters import Constraints
from .separator import require_margins


@documented(*KERNELISED)
class Perceptron(KernelEstimator):
    """The mistake-driven algorithm. `n_mistakes_` counts its updates.

    On inseparable data it stops at its limit, keeps its best weights, and warns. Set the limit with
    `solver=dl.solvers.Perceptron(max_iter=...)`.

    Attributes
    ----------
    n_mistakes_ : int or None
        The number of updates. None if the solver keeps no trace.
    """

    def __init__(
        self,
        *,
        kernel: Any = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        constraints: Constraints = None,
        solver: str | Solver = "perceptron",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            kernel=kernel,
            gamma=gamma,
            degree=degree,
            coef0=coef0,
            constraints=constraints,
            solver=solver,
            fit_intercept=fit_intercept,
            class_weight=class_weight,
            tol=tol,
            time_limit=time_limit,
            verbose=verbose,
        )

    def _state(self, p: Program) -> None:
        require_margins(p)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        trace = solution.trace
        return {"n_mistakes_": None if trace is None else int(trace["updates"].iloc[-1])}
