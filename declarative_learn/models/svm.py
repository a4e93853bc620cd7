"""Support vector machines as quadratic programs."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np

from ..core.errors import pulls_all_rows
from ..core.gram import Gram
from ..core.inputs import is_dask
from ..core.kernels import Linear
from ..core.solution import Solution
from ..core.types import Array, Expression
from ..program.builder import Program
from ..solvers.base import Solver
from .docstrings import KERNELISED, documented
from .kernelised import KernelEstimator
from .linear import minimize_penalised_loss
from .parameters import Constraints
from .separator import require_margins


def _support_vectors(p: Program, solution: Solution) -> dict[str, Any]:
    length = np.sqrt(2 * solution.value(p.penalty())) if solution.w is None else np.linalg.norm(solution.w)
    found: dict[str, Any] = {"margin_": float(1 / length) if length else np.inf}
    if p._data.access.is_limited:  # the rest have a value for each row
        return found
    margins = solution.value(p.margins())
    if (alpha := solution.row_duals) is None:  # after a search there are no multipliers
        support = np.flatnonzero((margins <= 1 + 1e-6) & (p.sample_weight > 0))
        unknown = {"support_": support, "dual_coef_": np.full((1, len(support)), np.nan)}
        return found | (unknown if solution.row_coef is None else {})
    # An interior-point solver leaves a trace of a multiplier on every row, but little beside that row's room.
    support = np.flatnonzero(np.abs(alpha) > np.clip(margins - 1, 1e-9, 1e-2) * np.abs(alpha).max())
    coef = (p.y * alpha)[support]
    if (gram := p._data.gram) is not None:
        if not _gives_the_model(p, solution, np.bincount(support, coef, len(alpha))):
            return found
        found["support_vectors_"] = gram.points[support]
    return found | {"support_": support, "dual_coef_": coef[None]}


def _gives_the_model(p: Program, solution: Solution, row_coef: Array) -> bool:
    """With no penalty, or one in a constraint, the multipliers are not the kernel's coefficients."""
    assert p._data.gram is not None
    assert solution.row_coef is not None
    if np.allclose(row_coef, solution.row_coef, rtol=1e-9, atol=0):
        return True
    scores = solution.value(p.scores()) - solution.b
    return bool(np.abs(p._data.gram.expansion(row_coef)(p._data.gram.X) - scores).max() <= 1e-3 * np.abs(scores).max())


class _SVM(KernelEstimator):
    def dual_program(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Program, Expression]:
        """The dual, to print or solve, and its variable α. Q holds yᵢ yⱼ k(xᵢ, xⱼ)."""
        if self.constraints is not None or vars(self).get("l1_ratio") or vars(self).get("C") == np.inf:
            raise ValueError("dual_program gives the plain SVM's dual: with no constraints, l1_ratio=0 and a finite C.")
        if is_dask(X):
            raise pulls_all_rows("The dual, which has a variable for each row,", "")
        primal = self.program(X, y, sample_weight)
        gram, signs, weights = primal._data.gram or Gram(Linear(), primal.X), primal.y, primal.sample_weight
        _ = gram.noise  # Mercer's condition
        Q = cp.psd_wrap(cp.Constant(gram.whole() * signs * signs[:, None], name="Q"))
        p, alpha = Program._over(primal._data.excerpt(np.arange(len(signs)))), cp.Variable(len(signs), name="alpha")
        p.maximize(cp.sum(alpha) - 0.5 * cp.quad_form(alpha, Q))
        p.subject_to(alpha >= 0, name="signs")
        if isinstance(self, SoftMarginSVM):
            p.subject_to(alpha <= self.C * weights, name="box")
        elif not weights.all():
            p.subject_to(alpha[weights == 0] <= 0, name="left out")
        if self.fit_intercept:
            p.subject_to(cp.Constant(signs, name="y") @ alpha == 0, name="balance")
        return p, alpha


@documented("margin_", *KERNELISED)
class HardMarginSVM(_SVM):
    """min ½‖w‖² with all margins >= 1. `margin_` is 1/‖w‖, the distance to the nearest row.

    Examples
    --------
    >>> svm = HardMarginSVM().fit([[0, 0], [2, 2], [3, 3]], ["no", "yes", "yes"])
    >>> svm.coef_.round(6), svm.support_, svm.dual_coef_.round(6)
    (array([[0.5, 0.5]]), array([0, 1]), array([[-0.25,  0.25]]))
    """

    def _state(self, p: Program) -> None:
        p.minimize(p.penalty())
        require_margins(p)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return _support_vectors(p, solution)


@documented("margin_", *KERNELISED)
class SoftMarginSVM(_SVM):
    """min ½‖w‖² + C Σ ξ with margins >= 1 - ξ and ξ >= 0. `slack_` holds ξ.

    Attributes
    ----------
    slack_ : ndarray of shape (n_samples,)
        Each training row's ξ. Not kept for Dask input.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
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
        self.C = C
        self.l1_ratio = l1_ratio

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, "hinge", self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        slack = {} if p._data.access.is_limited else {"slack_": np.maximum(1 - solution.value(p.margins()), 0.0)}
        return _support_vectors(p, solution) | slack
