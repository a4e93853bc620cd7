"""What the estimators that take a kernel share."""

from __future__ import annotations

from typing import Any

from ..core.kernels import Kernel, as_kernel
from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .parameters import Constraints
from .unused import warn_of_idle_parameters


class KernelEstimator(ProgramEstimator):
    def __init__(
        self,
        *,
        kernel: Any = "linear",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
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
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def _kernel(self, X: Any, sample_weight: Any = None) -> Kernel | None:
        return as_kernel(self.kernel, X, sample_weight, self.gamma, self.degree, self.coef0)

    def _warn_of_unused(self, p: Program) -> None:
        super()._warn_of_unused(p)
        if p._data.kernel is not None and not isinstance(self.kernel, str):
            reason = "on a kernel that is an object or a function. Set it there, as in dl.kernels.RBF(gamma=2)."
            warn_of_idle_parameters(self, ("gamma", "degree", "coef0"), reason)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        return tags
