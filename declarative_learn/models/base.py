"""What the estimators of one program share: state it, solve it, keep the arrays."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning

from ..core import inputs
from ..core.dataset import class_masses, dataset
from ..core.design import times
from ..core.errors import InfeasibleError, SolverError, UnboundedError
from ..core.kernels import Kernel
from ..core.solution import Solution, Status
from ..core.types import Array
from ..program.builder import Program
from ..program.rate_search import RATE_SEARCH
from ..solvers.base import Solver
from .class_weights import class_factors
from .fitted import FittedEstimator
from .lazy import accuracy_on_dask, lazy_on_dask
from .parameters import Constraints, add_constraints
from .surprises import warn_of_surprises


def _model_attributes(p: Program, solution: Solution) -> dict[str, Any]:
    if solution.w is not None:
        return {"coef_": solution.w[None].copy(), "_expansion": None}
    assert solution.row_coef is not None
    assert p._data.gram is not None
    expansion, support = p._data.gram.expansion(solution.row_coef), np.flatnonzero(solution.row_coef)
    return {
        "_expansion": expansion,
        "support_": support,
        "support_vectors_": expansion.points,
        "dual_coef_": expansion.coef[None],
    }


class SolvedEstimator(FittedEstimator):
    """Keeps a program's answer."""

    # With metadata routing on, row_data reaches `fit` without having to be requested.
    __metadata_request__fit = {"row_data": True}

    constraints: Constraints
    solver: str | Solver
    tol: float

    def _keep(self, X: Any, p: Program, solution: Solution, own: dict[str, Any]) -> Self:
        return self._replace_fit(inputs.column_labels(X), p._data.n_features, solution_=solution._detached(), **own)

    def _require_usable(self, solution: Solution) -> None:
        if solution.status is Status.INFEASIBLE:
            raise InfeasibleError(solution.message, solution.conflict)
        if solution.status is Status.UNBOUNDED:
            raise UnboundedError(solution.message)
        if solution.status is Status.OPTIMAL or (solution.status is Status.FEASIBLE and not solution._stopped_short):
            return
        if solution.solver_status == RATE_SEARCH and solution.b is None:
            raise SolverError(solution.message)
        cure = 'Raise its limit, standardise the columns, or use solver="auto".'
        if self.solver == "auto":
            cure = (
                "Raise time_limit or tol."
                if solution._stopped_short
                else "Rescale the columns and constraints, or raise tol."
            )
        if solution.violation is not None and solution.violation <= self.tol:
            warnings.warn(f"{solution.message} {cure}", ConvergenceWarning, stacklevel=4)
        elif solution.trace is not None and self.constraints is None:
            warnings.warn(
                f"{solution.message} The classes may not be linearly separable; the best weights seen are kept. "
                "LinearSeparator decides the question, and SoftMarginSVM does not need it.",
                ConvergenceWarning,
                stacklevel=4,
            )
        else:
            raise SolverError(f"{solution.message} {cure}")


class ProgramEstimator(ClassifierMixin, SolvedEstimator, ABC):
    def __init__(
        self,
        *,
        constraints: Constraints = None,
        solver: str | Solver = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        self.constraints = constraints
        self.solver = solver
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.time_limit = time_limit
        self.verbose = verbose

    @abstractmethod
    def _state(self, p: Program) -> None:
        """State the formulation."""

    def _kernel(self, X: Any) -> Kernel | None:
        return None

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return {}

    def program(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Program:
        """The program that `fit` would solve, to print, edit or solve yourself."""
        return self._stated(self._blank_program(X, y, sample_weight, row_data))

    def _blank_program(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Program:
        self._require_target(y)
        data = dataset(X, y, sample_weight, self.fit_intercept, row_data, self._kernel(X))
        if self.class_weight is not None:
            assert data.classes is not None
            data = data.reweighted(class_factors(data.classes, class_masses(data.weights, data.y), self.class_weight))
        if not class_masses(data.weights, data.y).all():
            raise ValueError("The weights leave only one class. Give some rows of each class a positive weight.")
        return Program._over(data)

    def _stated(self, p: Program) -> Program:
        self._state(p)
        add_constraints(p, self.constraints)
        return p

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Self:
        """Solve the program. If that fails, the estimator stays as it was."""
        p = self.program(X, y, sample_weight, row_data)
        return self._adopt(X, p, p.solve(self.solver, tol=self.tol, time_limit=self.time_limit, verbose=self.verbose))

    def _adopt(self, X: Any, p: Program, solution: Solution) -> Self:
        self._require_usable(solution)
        warn_of_surprises(self, p, solution)
        fitted = {
            **_model_attributes(p, solution),
            "intercept_": np.array([solution.b]),
            "classes_": p.classes,
            **self._more_attributes(p, solution),
        }
        return self._keep(X, p, solution, fitted)

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """The score of each row. A positive score predicts `classes_[1]`."""
        X = self._features(X)
        return (times(X, self.coef_[0]) if self._expansion is None else self._expansion(X)) + self.intercept_[0]

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of rows that are predicted correctly."""
        if inputs.is_dask(X):
            return accuracy_on_dask(self, X, y, sample_weight)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
