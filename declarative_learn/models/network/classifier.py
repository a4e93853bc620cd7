"""A network of sigmoid units as a classifier, and as a source of features."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ...common.caller import warn_caller
from ...common.errors import UnsupportedError
from ...common.process import own_threads
from ...common.types import Array
from ...data.inputs import require_count, require_positive
from ...solvers.base import Settings, Solver
from ...solvers.first_order.gradient_method import GradientMethod
from ...solvers.registry import resolve
from ...verify.verdict import unproven, verdict
from ..dense_classifier import DenseClassifier, Examples, inverse, spreads
from ..estimator.declared import declared
from ..estimator.docstrings import documented
from .layers import Layers
from .training import Cost, Training

MAX_WEIGHTS = 1_000_000
MAX_LAYERS = 100
MAX_TARGETS = 100_000_000


@documented("classes_")
@declared
class NeuralNetwork(TransformerMixin, DenseClassifier):
    """Layers of sigmoid units, trained by back-propagation on the squared error. The best of `n_restarts` is kept.

    Parameters
    ----------
    hidden : int or sequence of int, default=(2,)
        The number of units in each hidden layer.
    weight_decay : float, default=0.0001
        The factor of ½‖W‖² in the cost, on standardised columns. Biases are free.
    solver : str or solver object, default="lbfgs"
        "lbfgs", "conjugate_gradient", "gradient_descent", "sgd", or the matching object of `dl.solvers`.
    n_restarts : int, default=10
        The most random starts. One whose cost is under the tolerance ends the search.
    random_state : int, RandomState or None, default=0
        Seeds the starting weights.
    tol : float, default=0.001
        A start ends when 30 iterations gain less than this share of a constant guess's error.
    time_limit : float or None, default=None
        Seconds for all starts together.

    Attributes
    ----------
    coefs_ : list of ndarray
        Each layer's weights, of shape (inputs, units). The first is in the units of the columns.
    intercepts_ : list of ndarray
        Each layer's biases.
    solution_ : Solution
        The start that was kept, with its `trace`. Its status is "feasible" or "limit", never "optimal".

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> network = NeuralNetwork(hidden=(2,)).fit(X, y)
    >>> print(network.predict(X), network.solution_.status)
    [0 1 1 0] feasible
    """

    hidden: Sequence[int] | int = (2,)
    _: KW_ONLY
    weight_decay: float = 1e-4
    solver: str | Solver = "lbfgs"
    n_restarts: int = 10
    random_state: Any = 0
    tol: float = 1e-3
    time_limit: float | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        """Train from each random start in turn. If that fails, the estimator stays as it was."""
        began, method, data = time.monotonic(), self._method(), self._examples(X, y)
        seconds = np.inf if self.time_limit is None else require_positive("time_limit", self.time_limit, infinite=True)
        settings = Settings(require_positive("tol", self.tol), began + seconds, self.verbose)
        if not isinstance(self.weight_decay, Real) or not 0 <= self.weight_decay < np.inf:
            raise ValueError(f"weight_decay must be a finite number, at least 0, not {self.weight_decay!r}.")
        layers, center, per_spread = self._layers(data), data.X.mean(axis=0), inverse(spreads(data.X))
        output_classes = np.arange(len(data.classes))[-layers.widths[-1] :]
        inputs = np.ascontiguousarray(((data.X - center) * per_spread).T)
        cost = Cost(layers, inputs, 1.0 * (data.labels == output_classes[:, None]), float(self.weight_decay))
        best, reason, n_starts = self._best_start(cost, method, settings)

        coefs, intercepts = ([part.copy() for part in parts] for parts in zip(*layers.split(best.best), strict=True))
        coefs[0] *= per_spread[:, None]
        intercepts[0] -= center @ coefs[0]
        stopped_short = reason != "converged"
        message = f"The best of {n_starts} random start(s). The cost has local minima, so other weights may do better."
        solution = unproven(
            method.name,
            reason,
            f"Training stopped early ({reason}). {message}" if stopped_short else message,
            stopped_short,
            w=coefs[-1][:, 0].copy() if len(output_classes) == 1 else None,
            b=float(intercepts[-1][0]) if len(output_classes) == 1 else None,
            objective=float(best.lowest * cost.n_rows),
            trace=best.trace.frame(),
            iterations=best.iterations,
            time=time.monotonic() - began,
        )
        solution = solution if stopped_short else verdict(solution, is_local=True, violation=0.0)
        if stopped_short:
            cure = "Raise time_limit, tol or the solver's max_iter."
            warn_caller(f"{solution.message} {cure}", ConvergenceWarning)
        return self._adopt(data, {"coefs_": coefs, "intercepts_": intercepts, "solution_": solution})

    def _method(self) -> GradientMethod:
        method = resolve(self.solver) or resolve("lbfgs")
        if not isinstance(method, GradientMethod):
            raise UnsupportedError(
                f"A network's cost is not convex, and {self.solver!r} cannot take it. "
                "Solvers that can: lbfgs, conjugate_gradient, gradient_descent, sgd."
            )
        return method

    def _layers(self, data: Examples) -> Layers:
        hidden = [self.hidden] if isinstance(self.hidden, Integral) else self.hidden
        if not isinstance(hidden, list | tuple | range | np.ndarray | pd.Series) or not 1 <= len(hidden) <= MAX_LAYERS:
            raise ValueError(
                f"hidden must list the units of 1 to {MAX_LAYERS} layers, as in hidden=(8,), not {self.hidden!r:.60}."
            )
        widths = [require_count("Each entry of hidden", units) for units in hidden]
        layers = Layers([data.X.shape[1], *widths, len(data.classes) if len(data.classes) > 2 else 1])
        if layers.size > MAX_WEIGHTS:
            raise ValueError(
                f"This network has {layers.size:,} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer hidden units or fewer columns."
            )
        if len(data.X) * layers.widths[-1] > MAX_TARGETS:
            raise ValueError(
                f"y has {len(data.classes):,} classes on {len(data.X):,} rows, and the limit on rows times outputs is "
                f"{MAX_TARGETS:,}. Check that y holds classes, or use fewer rows."
            )
        return layers

    def _best_start(self, cost: Cost, method: GradientMethod, settings: Settings) -> tuple[Training, str, int]:
        """The run with the lowest cost, why training ended, and how many starts were made."""
        random, n_restarts = check_random_state(self.random_state), require_count("n_restarts", self.n_restarts)
        best, reason = None, ""
        with own_threads(), np.errstate(over="ignore", invalid="ignore"):  # a step size of the user's may diverge
            for n_starts in range(1, n_restarts + 1):
                settings.report(f"start {n_starts} of {n_restarts}")
                run = Training(cost, cost.layers.random_weights(random), settings)
                said = method.descend(run)
                if best is None or run.lowest < best.lowest:
                    best, reason = run, run.ending(said, method.max_iter)
                if best.is_perfect:
                    break
                if settings.expired:
                    return best, "time limit", n_starts
        assert best is not None
        return best, reason, n_starts

    def _hidden_features(self, X: Any) -> Array:
        values = self._features(X)
        for matrix, biases in zip(self.coefs_[:-1], self.intercepts_[:-1], strict=True):
            values = expit(values @ matrix + biases)
        return values

    def transform(self, X: Any) -> Array:
        """The outputs of the last hidden layer, on which the prediction is linear."""
        return self._hidden_features(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of `transform`'s columns: "hidden0", "hidden1", ..."""
        check_is_fitted(self)
        return np.array([f"hidden{unit}" for unit in range(len(self.coefs_[-1]))], dtype=object)

    def decision_function(self, X: Any) -> Array:
        """The output unit's score, before its sigmoid. With more than two classes, one column for each."""
        scores = self._hidden_features(X) @ self.coefs_[-1] + self.intercepts_[-1]
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """The output, as one column per class. With more than two classes, the outputs scaled to sum to 1."""
        scores = self.decision_function(X)
        return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(log_expit(scores), axis=1)

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
