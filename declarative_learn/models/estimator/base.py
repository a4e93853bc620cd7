"""What the estimators of one program share: state it, solve it, keep the arrays."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ...common.caller import warn_caller
from ...common.errors import InfeasibleError, SolverError, UnboundedError
from ...common.types import Array, Matrix
from ...data import inputs
from ...data.dataset import Dataset
from ...data.inputs import require_positive
from ...data.intake import dataset, features_under_kernel
from ...data.kernels import Kernel, Linear, as_kernel
from ...data.on_partitions import lazy_on_dask, scored_by_partition
from ...data.passes import times
from ...diagnose.culprits import without_culprits
from ...diagnose.explain import NOT_ATTAINED
from ...program.builder import Program
from ...program.rate_search import RATE_SEARCH
from ...solvers.base import Solver
from ...solvers.first_order.perceptron import Perceptron
from ...solvers.registry import resolve
from ...statement.solution import Solution, Status
from .accuracy import Classifier
from .additive import Additive
from .centring import centred
from .declared import declared
from .fitted import Constraints, add_constraints
from .row_weights import counted_part, may_name_rows, renumber, weighted_by_class
from .surprises import warn_of_surprises
from .unused import warn_of_idle_parameters, warn_of_weights_on_hard_margins


@declared
class SolvedEstimator(Additive, ABC):
    _program_type = Program

    # With metadata routing on, row_data reaches `fit` without having to be requested.
    __metadata_request__fit = {"row_data": True}

    _: KW_ONLY
    constraints: Constraints = None
    solver: str | Solver = "auto"
    fit_intercept: bool = True
    tol: float = 1e-6
    time_limit: float | None = None
    verbose: bool = False
    features: Any = None

    @abstractmethod
    def _dataset(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Dataset: ...

    @abstractmethod
    def _model_attributes(self, p: Program, solution: Solution) -> dict[str, Any]: ...

    @abstractmethod
    def _state(self, p: Program) -> None:
        """State the formulation."""

    @staticmethod
    def _weights(p: Program, solution: Solution) -> tuple[Array | None, Any]:
        return (solution.w, solution.b) if p._data.terms is None else centred(solution)

    def _steps_by_weight(self) -> bool:
        solver = resolve(self.solver)
        return isinstance(solver, Perceptron) and not solver.dilation

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return {}

    def program(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Program:
        """The program that `fit` would solve, to print, edit or solve yourself."""
        return self._stated(self._blank_program(X, y, sample_weight, row_data))

    def _stated(self, p: Program) -> Program:
        self._state(p)
        add_constraints(p, self.constraints)
        return p

    def fit(self, X: Any, y: Any, sample_weight: Any = None, row_data: Any = None) -> Self:
        """Solve the program. If that fails, the estimator stays as it was."""
        p = self.program(X, y, sample_weight, row_data)
        self._warn_of_unused(p)
        solved, solution = self._solve(p, self._counted_part(p._data))
        return self._adopt(X, solved, solution, p._data)

    def _counted_part(self, data: Dataset) -> Dataset:
        is_own = type(self).program is SolvedEstimator.program  # a subclass may have added anything
        return counted_part(data, self.constraints) if is_own and data.is_weighted else data

    def _solve(self, p: Program, part: Dataset, earlier: Solution | None = None) -> tuple[Program, Solution]:
        """Over `part` of the program's rows, unless the answer may name rows, which the user numbers among all."""
        if part is not p._data:
            smaller = self._stated(Program._over(part))
            solution = smaller._solve(self.solver, self.tol, self.time_limit, self.verbose, earlier)
            if not may_name_rows(solution):
                return smaller, solution
            left = None if self.time_limit is None else max(self.time_limit - solution.time, 1e-3)
            again = p.solve(self.solver, tol=self.tol, time_limit=left, verbose=self.verbose)
            if again._stopped_short and solution.violation is not None and solution.violation <= self.tol:
                return smaller, without_culprits(solution)  # the first had all the time, and its point is the better
            return p, again
        return p, p._solve(self.solver, self.tol, self.time_limit, self.verbose, earlier)

    def _warn_of_unused(self, p: Program) -> None:
        """Of whatever the user passed that this program does not act on."""
        if vars(self).get("C") == np.inf and vars(self).get("l1_ratio"):
            warn_of_idle_parameters(self, ("l1_ratio",), "with C=inf, which leaves out the penalty. Lower C.")
        if p._data.is_weighted and not p._statement().losses and not self._steps_by_weight():
            warn_of_weights_on_hard_margins(p._data.weights, "SoftMarginSVM weighs its mistakes.")

    def _blank_program(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Program:
        self._require_target(y)
        return self._program_type._over(self._dataset(X, y, sample_weight, row_data))

    def _at(self, C: float) -> Self | None:
        """An unfitted copy with this C; None if it has none."""
        return clone(self).set_params(C=C) if "C" in self.get_params(deep=False) else None

    def _adopt(self, X: Any, p: Program, solution: Solution, whole: Dataset) -> Self:
        """`whole` is the data as given, of which the program may hold only the counted part."""
        self._require_usable(solution)
        fitted = {**self._model_attributes(p, solution), **self._more_attributes(p, solution)}
        fitted |= {"_digest": whole.digest} | ({} if whole.terms is None else {"_terms": whole.terms})
        model, width = (
            self if p._data is whole else copy.copy(self),
            len(whole.columns) + (whole.offset_position is not None),
        )
        model._replace_fit(inputs.column_labels(X), width, solution_=solution._detached(), **fitted)
        if model is not self:
            renumber(model, whole)  # on a copy, since scoring the other rows may fail
            self.__dict__ = model.__dict__
        return self

    def _require_usable(self, solution: Solution) -> None:
        if solution.status is Status.INFEASIBLE:
            raise InfeasibleError(solution.message, solution.conflict)
        if solution.status is Status.UNBOUNDED:
            raise UnboundedError(solution.message)
        if NOT_ATTAINED in solution.message:
            warn_caller(
                "The model separates some of the training rows, and is surer of them than new rows may bear out. "
                "Its order of the rows is sound. Use fewer columns or more rows, or calibrate it on other rows."
            )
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
            warn_caller(f"{solution.message} {cure}", ConvergenceWarning)
        elif solution.trace is not None and self.constraints is None:
            warn_caller(
                f"{solution.message} The classes may not be linearly separable; the best weights seen are kept. "
                "LinearSeparator decides the question, and SoftMarginSVM does not need it.",
                ConvergenceWarning,
            )
        else:
            raise SolverError(f"{solution.message} {cure}")


@declared
class ProgramEstimator(Classifier, SolvedEstimator):
    """A classifier."""

    _: KW_ONLY
    class_weight: dict[Any, float] | str | None = None

    def _kernel(self, X: Any, sample_weight: Any = None) -> Kernel | None:
        return None

    def _dataset(self, X: Any, y: Any, sample_weight: Any, row_data: Any) -> Dataset:
        if self.features is not None and not self._is_linear:
            raise features_under_kernel()
        kernel = self._kernel(X, sample_weight)
        data = dataset(X, y, sample_weight, self.fit_intercept, row_data, kernel, features=self.features)
        return weighted_by_class(data, self.class_weight) if data.is_weighted or self.class_weight is not None else data

    def _model_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        warn_of_surprises(self, p, solution)
        w, b = self._weights(p, solution)
        shared = {"intercept_": np.array(b, ndmin=1), "classes_": p.classes, "_expansion": None}
        if w is not None:
            return shared | {"coef_": np.array(w.T, ndmin=2, order="C")}
        assert solution.row_coef is not None and p._data.gram is not None
        expansion, support = p._data.gram.expansion(solution.row_coef), np.flatnonzero(solution.row_coef)
        of_rows = {"support_": support, "support_vectors_": expansion.points, "dual_coef_": expansion.coef[None]}
        return shared | of_rows | {"_expansion": expansion}

    def _scores(self, X: Matrix) -> Array:
        if len(self.intercept_) > 1:
            return X @ self.coef_.T + self.intercept_
        return (times(X, self.coef_[0]) if self._expansion is None else self._expansion(X)) + self.intercept_[0]

    @lazy_on_dask
    def decision_function(self, X: Any) -> Array:
        """The score of each row; a positive one predicts `classes_[1]`. With more classes, a column for each."""
        return self._scores(self._features(X))

    @lazy_on_dask
    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    @property
    def _is_linear(self) -> bool:
        kernel = getattr(self, "kernel", None)
        return kernel is None or isinstance(kernel, Linear) or (isinstance(kernel, str) and kernel == "linear")

    def _takes_many_classes(self) -> bool:
        return self._is_linear

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_many_classes()
        tags.input_tags.pairwise = isinstance(kernel := getattr(self, "kernel", None), str) and kernel == "precomputed"
        return tags

    score = scored_by_partition(Classifier.score)


def minimize_penalised_loss(p: Program, loss: Any, C: float, l1_ratio: float | None) -> None:
    penalty, total = p.penalty(0 if l1_ratio is None else l1_ratio), p.loss(loss)
    price = require_positive("C", C, infinite=True)
    p._objective, p._maximize = total if price == np.inf else penalty + (total if price == 1 else price * total), False


@declared
class KernelEstimator(ProgramEstimator):
    _: KW_ONLY
    kernel: Any = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0

    def _kernel(self, X: Any, sample_weight: Any = None) -> Kernel | None:
        return (
            None if self._is_linear else as_kernel(self.kernel, X, sample_weight, self.gamma, self.degree, self.coef0)
        )

    def _warn_of_unused(self, p: Program) -> None:
        super()._warn_of_unused(p)
        if p._data.kernel is not None and not isinstance(self.kernel, str):
            reason = "on a kernel that is an object or a function. Set it there, as in dl.kernels.RBF(gamma=2)."
            warn_of_idle_parameters(self, ("gamma", "degree", "coef0"), reason)
