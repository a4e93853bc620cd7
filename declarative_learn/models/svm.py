"""Support vector machines as quadratic programs."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Expression
from ..data.gram import Gram
from ..data.inputs import as_matrix
from ..data.kernels import Linear
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import KernelEstimator, minimize_penalised_loss
from .estimator.declared import declared
from .estimator.docstrings import KERNELISED, documented
from .estimator.support_vectors import support_vectors
from .separator import require_margins


class _SVM(KernelEstimator):
    def dual_program(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Program, Expression]:
        """The dual, to print or solve, and its variable α. Q holds yᵢ yⱼ k(xᵢ, xⱼ)."""
        if self.constraints is not None or vars(self).get("l1_ratio") or vars(self).get("C") == np.inf:
            raise ValueError("dual_program gives the plain SVM's dual: with no constraints, l1_ratio=0 and a finite C.")
        what = "The dual, which has a variable for each row,"
        rows = as_matrix(X, what) if self.features is None else self.program(X, y, sample_weight).X
        primal, gram = self.program(X, y, sample_weight), Gram(self._kernel(X, sample_weight) or Linear(), rows)
        if primal.classes is not None and len(primal.classes) > 2:
            raise ValueError(
                "dual_program takes two classes. Pass the labels of one against the rest, as in y == label."
            )
        signs, weights = primal.y, primal.sample_weight
        _ = gram.noise  # Mercer's condition
        Q = cp.psd_wrap(cp.Constant(gram.whole() * signs * signs[:, None], name="Q"))
        p, alpha = (
            Program(X, y, fit_intercept=self.fit_intercept, features=self.features),
            cp.Variable(len(signs), name="alpha"),
        )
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
        return support_vectors(p, solution)


@documented("margin_", *KERNELISED)
@declared
class SoftMarginSVM(_SVM):
    """min ½‖w‖² + C Σ ξ with margins >= 1 - ξ and ξ >= 0. `slack_` holds ξ.

    Attributes
    ----------
    slack_ : ndarray of shape (n_samples,)
        Each training row's ξ. Not kept for Dask input.
    """

    C: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, "hinge", self.C, self.l1_ratio)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return support_vectors(p, solution, has_slack=True)
