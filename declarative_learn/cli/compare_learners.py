"""What `compare --all` adds: the learners that are not linear, or not convex, each with its default solver."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import resample

from ..common.errors import SolverError
from ..common.types import Array
from ..compile.integer_scope import MAX_CELLS, MAX_ROWS
from ..constraints import IntegerWeights, MaxFeatures
from ..models.discrete.rules import MOST_PROGRAM_CELLS, RuleClassifier
from ..models.discrete.srm import StructuralRiskMinimizer
from ..models.discrete.tree import OptimalTree
from ..models.linear import LinearClassifier
from ..models.neighbors.classifier import NeighborsClassifier
from ..models.neighbors.local import LocalClassifier
from ..models.network.classifier import NeuralNetwork
from ..models.regression import LinearRegression
from ..models.svm import SoftMarginSVM
from .console import in_options, note

METHOD = "Rules test columns against their means (sparse ones, against 0). Regression fits the labels as -1 and +1."
_MOST_LOCAL_FITS = 1_000
_FEWEST_ROWS = 1_000  # a smaller sample would say little about the learner
_MOST_NEIGHBOR_CELLS = 5e10  # pairs of rows, times columns; a neighbour search has no time limit


def _learners(n_rows: int, seconds: float) -> Iterator[tuple[str, str, Any]]:
    scorecard: list[Any] = [MaxFeatures(5), IntegerWeights(-5, 5)]
    yield "zero-one", "MILP", LinearClassifier("zero_one", np.inf, time_limit=seconds)
    yield "scorecard", "MILP", LinearClassifier("hinge", l1_ratio=1, constraints=scorecard, time_limit=seconds)
    for kind in ("conjunction", "disjunction", "m_of_n"):
        yield f"rule: {kind}", "MILP", RuleClassifier(kind, time_limit=seconds)
    yield "tree", "search", OptimalTree(time_limit=seconds)
    nested = [OptimalTree(depth) for depth in (1, 2, 3)]
    yield "structural-risk", "search", StructuralRiskMinimizer(nested, time_limit=seconds)
    yield "neighbors", "-", NeighborsClassifier()
    yield "neighbors: learned", "QP", NeighborsClassifier(metric="learned", time_limit=seconds)
    yield "local", "QP", LocalClassifier(SoftMarginSVM(time_limit=seconds), min(30, n_rows))
    yield "network", "NLP", NeuralNetwork((8,), time_limit=seconds)
    yield "regression", "QP", LinearRegression(time_limit=seconds)


def _most_rows(model: Any, n_columns: int, n_test_rows: int) -> float:
    """How many training rows this learner can take."""
    if isinstance(model, LinearClassifier):
        return min(MAX_ROWS, MAX_CELLS // n_columns)
    if isinstance(model, RuleClassifier):
        return MOST_PROGRAM_CELLS // (2 * n_columns)
    if isinstance(model, NeighborsClassifier | LocalClassifier):
        pairs = _MOST_NEIGHBOR_CELLS / n_columns
        return min(math.sqrt(pairs), pairs / n_test_rows)
    return math.inf


def _sample(X: Any, y: Array, most: float, use: str) -> tuple[Any, Array]:
    if len(y) <= most:
        return X, y
    note(f"{use} {int(most):,} of the {len(y):,} rows, chosen at random.")
    return resample(X, y, replace=False, n_samples=int(most), stratify=y, random_state=0)


def _accuracy(name: str, model: Any, X: Any, y: Array, X_test: Any, y_test: Array) -> float:
    if isinstance(model, LocalClassifier):  # it fits a model for each row that it is asked about
        X_test, y_test = _sample(X_test, y_test, _MOST_LOCAL_FITS, f"{name} is scored on")
    most = max(_most_rows(model, X.shape[1], len(y_test)), _FEWEST_ROWS)
    X, y = _sample(X, y, most, f"{name} is fitted to")
    return float(np.mean(_predictions(model, X, y, X_test) == y_test))


def _predictions(model: Any, X: Any, y: Array, X_test: Any) -> Array:
    if isinstance(model, RuleClassifier):
        X, X_test = (each != 0 if sp.issparse(each) else np.hstack([each > 0, each <= 0]) for each in (X, X_test))
    if isinstance(model, LinearRegression):
        return model.fit(X, 2.0 * y - 1).predict(X_test) > 0
    return model.fit(X, y).predict(X_test)


def learner_rows(X: Any, y: Array, X_test: Any, y_test: Array, seconds: float) -> Iterator[tuple[Any, ...]]:
    """As the rows of `Comparison.results`. A learner that refuses the data says why in a note."""
    for name, kind, model in _learners(len(y), seconds):
        start, solver = (
            time.perf_counter(),
            "-" if kind in ("-", "search") else getattr(model, "solver", None) or "auto",
        )
        try:
            with warnings.catch_warnings(action="ignore"):  # the status says if a run stopped short
                accuracy = _accuracy(name, model, X, y, X_test, y_test)
        except (ValueError, SolverError) as error:
            note(f"{name} gave no model: {in_options(str(error))}")
            yield name, kind, solver, "limit" if isinstance(error, SolverError) else "refused", None, None, None, None
            continue
        s = getattr(model, "solution_", None)
        figures = ("fitted", None, None) if s is None else (str(s.status), s.objective, s.gap)
        yield name, kind, solver, *figures, accuracy, time.perf_counter() - start
