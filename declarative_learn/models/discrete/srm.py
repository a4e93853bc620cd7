"""Structural risk minimisation: the class whose training error plus capacity bound is least."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.metaestimators import available_if

from ...common.errors import InfeasibleError
from ...common.types import Array, Matrix
from ...data import inputs
from ...program.builder import Program
from ...solvers.base import Solver
from ..estimator.accuracy import Classifier
from ..estimator.declared import declared
from ..estimator.docstrings import documented
from ..estimator.fitted import FittedEstimator
from ..estimator.unused import warn_of_idle_parameters
from .capacity import capacity_term, vc_dimension


def _last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def _best_has(method: str) -> Any:
    def check(self: Any) -> bool:
        models = [self.best_estimator_] if hasattr(self, "best_estimator_") else self.estimators
        return all(hasattr(model, method) for model in models)

    return available_if(check)


def _sample_size(weights: Array) -> float:
    """Whole weights count repeated rows. Others give Kish's effective size."""
    return float(weights.sum() ** 2 / (weights @ weights) if (weights % 1).any() else weights.sum())


@documented("classes_")
@declared
class StructuralRiskMinimizer(Classifier, FittedEstimator):
    """Fit each of `estimators`, and keep the one with the least bound on its true error.

    The bound is Vapnik's: training error + sqrt((h (ln(2n/h) + 1) + ln(4K/δ)) / n), for VC dimension h, n rows,
    K classes and δ = 1 - `confidence`. `solver` and `time_limit`, if given, replace those of each estimator.

    Parameters
    ----------
    estimators : list of classifiers
        One for each class of models, the smallest class first.
    vc_dimensions : sequence of float or None, default=None
        One for each estimator. None, for one or for all, takes the dimension known for that model.
    confidence : float, default=0.95
        The probability, between 0 and 1, with which all the bounds hold together.
    solver : str, solver object or None, default=None
        Replaces the solver of each estimator that is stated as a program.
    time_limit : float or None, default=None
        Replaces the time limit of each such estimator.

    Attributes
    ----------
    table_ : DataFrame
        A row for each estimator: model, vc_dimension, training_error, capacity, bound and chosen.
    best_index_ : int
        The position of the chosen estimator.
    best_estimator_ : classifier
        Its fitted copy, which makes the predictions.
    solution_ : Solution or None
        That copy's `solution_`, if it has one.
    """

    estimators: Sequence[Any]
    vc_dimensions: Sequence[float | None] | None = None
    _: KW_ONLY
    confidence: float = 0.95
    solver: str | Solver | None = None
    time_limit: float | None = None

    def _dimensions(self, X: Matrix) -> list[float]:
        models = self.estimators
        if not isinstance(models, list | tuple) or not models or not all(hasattr(each, "fit") for each in models):
            raise ValueError(f"estimators must be a list of classifiers, the smallest class first, not {models!r}.")
        given = [None] * len(models) if self.vc_dimensions is None else self.vc_dimensions
        if np.ndim(np.array(given, dtype=object)) != 1 or len(given) != len(models):
            raise ValueError(f"vc_dimensions must have one entry for each of the {len(models)} estimators.")
        dimensions = []
        for k, (model, dimension) in enumerate(zip(models, given, strict=True)):
            if dimension is None and (dimension := vc_dimension(model, X)) is None:
                raise ValueError(f"No finite VC dimension is known for {model!r}. Give it as vc_dimensions[{k}].")
            inputs.require_positive(f"vc_dimensions[{k}]", dimension)
            dimensions.append(dimension)
        return dimensions

    def _fitted(self, model: Any, X: Any, y: Array, weights: Array | None) -> Any:
        last = _last_step(model := clone(model))
        settings = {"solver": self.solver, "time_limit": self.time_limit}
        if hasattr(last, "program"):  # "solver" means something else to scikit-learn's estimators
            last.set_params(**{name: value for name, value in settings.items() if value is not None})
        if weights is None:
            return model.fit(X, y)
        # Our estimators leave out rows of weight 0 themselves. A scaler or a stranger may learn from them.
        counted = np.flatnonzero(weights)
        if not isinstance(last, FittedEstimator) and not get_tags(model).input_tags.pairwise:
            X, y, weights = _safe_indexing(X, counted), y[counted], weights[counted]
        elif isinstance(model, Pipeline) and len(model) > 1 and len(counted) < len(y):
            head = model[:-1].fit(_safe_indexing(X, counted), y[counted])
            model.steps = [*head.steps, model.steps[-1]]
            last.fit(head.transform(X), y, sample_weight=weights)
            return model
        prefix = f"{model.steps[-1][0]}__" if isinstance(model, Pipeline) else ""
        return model.fit(X, y, **{f"{prefix}sample_weight": weights})

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit every class. One whose program is infeasible has no error in `table_`, and is not chosen."""
        self._require_target(y)
        if not isinstance(self.confidence, Real) or not 0 < self.confidence < 1:
            raise ValueError(f"confidence must be a number between 0 and 1, not {self.confidence!r}.")
        matrix = inputs.as_matrix(X)
        inputs.require_finite(matrix, inputs.column_labels(X) or range(matrix.shape[1]))
        labels, weights = inputs.label_array(y, matrix.shape[0]), inputs.as_weights(sample_weight, matrix.shape[0])
        classes, dimensions = inputs.as_labels(labels, len(labels), weights)[0], self._dimensions(matrix)
        inputs.warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        if not any(hasattr(_last_step(each), "program") for each in self.estimators):
            warn_of_idle_parameters(self, ("solver", "time_limit"), "on estimators that are not stated as programs.")
        risk, models, rows = (1 - self.confidence) / len(dimensions), {}, []
        for k, (estimator, dimension) in enumerate(zip(self.estimators, dimensions, strict=True)):
            try:
                models[k] = self._fitted(estimator, X, labels, None if sample_weight is None else weights)
                error = np.average(models[k].predict(X) != labels, weights=weights)
            except InfeasibleError:
                if not models and k == len(dimensions) - 1:
                    raise
                error = np.nan
            term = capacity_term(dimension, _sample_size(weights), risk)
            rows.append((" ".join(repr(estimator).split()), dimension, error, term, error + term))
        table = pd.DataFrame(rows, columns=["model", "vc_dimension", "training_error", "capacity", "bound"])
        best = int(table["bound"].idxmin())
        return self._replace_fit(
            inputs.column_labels(X),
            matrix.shape[1],
            classes_=classes,
            table_=table.assign(chosen=table.index == best),
            best_index_=best,
            best_estimator_=models[best],
            solution_=getattr(_last_step(models[best]), "solution_", None),
        )

    def program(self, X: Any, y: Any, sample_weight: Any = None) -> Program:
        """The program of the class that `fit` would choose. Finding that takes a fit."""
        best = clone(self).fit(X, y, sample_weight).best_estimator_
        if not hasattr(_last_step(best), "program"):
            raise ValueError(f"The chosen model, {best!r}, is not stated as a program.")
        features = best[:-1].transform(X) if isinstance(best, Pipeline) and len(best) > 1 else X
        return _last_step(best).program(features, y, sample_weight)

    def predict(self, X: Any) -> Array:
        self._features(X)
        return self.best_estimator_.predict(X)

    @_best_has("decision_function")
    def decision_function(self, X: Any) -> Array:
        self._features(X)
        return self.best_estimator_.decision_function(X)

    @_best_has("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        self._features(X)
        return self.best_estimator_.predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
