"""What `compare --all` adds: the learners that are not linear, or not convex, each with its default solver."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..constraints import IntegerWeights, MaxFeatures
from ..core.errors import SolverError
from ..core.types import Array
from ..models.discrete.rules import RuleClassifier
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
_MOST_LOCAL_FITS = 2_000
_MOST_NEIGHBOR_CELLS = 5e10  # pairs of rows, times columns; a neighbour search has no time limit


def _learners(n_rows: int, seconds: float) -> Iterator[tuple[str, str, Any]]:
    scorecard: list[Any] = [MaxFeatures(5), IntegerWeights(-5, 5)]
    yield "zero-one", "MILP", LinearClassifier("zero_one", np.inf, time_limit=seconds)
    yield "scorecard", "MILP", LinearClassifier("hinge", l1_ratio=1, constraints=scorecard, time_limit=seconds)
    for kind in ("conjunction", "disjunction", "m_of_n"):
        yield f"rule: {kind}", "MILP", RuleClassifier(kind, time_limit=seconds)
    yield "tree", "MILP", OptimalTree(time_limit=seconds)
    nested = [OptimalTree(depth) for depth in (1, 2, 3)]
    yield "structural-risk", "MILP", StructuralRiskMinimizer(nested, time_limit=seconds)
    yield "neighbors", "-", NeighborsClassifier()
    yield "neighbors: learned", "QP", NeighborsClassifier(metric="learned", time_limit=seconds)
    yield "local", "QP", LocalClassifier(SoftMarginSVM(time_limit=seconds), min(30, n_rows))
    yield "network", "NLP", NeuralNetwork((8,), time_limit=seconds)
    yield "regression", "QP", LinearRegression(time_limit=seconds)


def _predictions(model: Any, X: Any, y: Array, X_test: Any) -> Array:
    if isinstance(model, NeighborsClassifier | LocalClassifier) and len(y) ** 2 * X.shape[1] > _MOST_NEIGHBOR_CELLS:
        raise ValueError("The neighbour search would take minutes. Compare on fewer rows.")
    if isinstance(model, LocalClassifier) and X_test.shape[0] > _MOST_LOCAL_FITS:
        raise ValueError(f"It fits a model for each held-out row, and {_MOST_LOCAL_FITS:,} is the limit here.")
    if isinstance(model, RuleClassifier):
        X, X_test = (each != 0 if sp.issparse(each) else np.hstack([each > 0, each <= 0]) for each in (X, X_test))
    if isinstance(model, LinearRegression):
        return model.fit(X, 2.0 * y - 1).predict(X_test) > 0
    return model.fit(X, y).predict(X_test)


def learner_rows(X: Any, y: Array, X_test: Any, y_test: Array, seconds: float) -> Iterator[tuple[Any, ...]]:
    """As the rows of `Comparison.results`. A learner that refuses the data says why in a note."""
    for name, kind, model in _learners(len(y), seconds):
        start, solver = time.perf_counter(), getattr(model, "solver", None) or "auto"
        try:
            with warnings.catch_warnings(action="ignore"):  # the status says if a run stopped short
                accuracy = np.mean(_predictions(model, X, y, X_test) == y_test)
        except (ValueError, SolverError) as error:
            note(f"{name} gave no model: {in_options(str(error))}")
            yield name, kind, solver, "limit" if isinstance(error, SolverError) else "refused", None, None, None, None
            continue
        s = getattr(model, "solution_", None)
        figures = ("fitted", None, None) if s is None else (str(s.status), s.objective, s.gap)
        yield name, kind, "-" if kind == "-" else solver, *figures, accuracy, time.perf_counter() - start
