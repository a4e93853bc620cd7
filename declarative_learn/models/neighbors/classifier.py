"""k nearest neighbours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from ...common.errors import unknown_name
from ...common.process import cached_property
from ...common.types import Array
from ...data.inputs import require_count
from ...program.builder import Program
from ...solvers.base import Solver
from ..dense_classifier import DenseClassifier, Examples
from ..estimator.declared import declared
from ..estimator.docstrings import NEIGHBORS, documented
from ..estimator.fitted import Constraints
from ..estimator.unused import warn_of_idle_parameters
from .index import Index, blocks
from .learned import ScaleLearner
from .metrics import METRICS, embedded
from .votes import Voting, leave_one_out_errors

_MOST_LOO_PAIRS = 100_000_000  # rows times neighbours
_ALWAYS_TRIED = 100  # neighbours, however many the rows


class NeighborSearch(DenseClassifier):
    """Keeps the training rows, and finds the `n_neighbors_` nearest to a query."""

    metric: str

    def _metric_attributes(self, data: Examples) -> dict[str, Any]:
        if not isinstance(self.metric, str) or self.metric not in [*METRICS, "learned"]:
            raise unknown_name("metric", self.metric, [*METRICS, "learned"])
        return self._learner(data).fitted() if self.metric == "learned" else METRICS[self.metric](data)

    def _learner(self, data: Examples) -> ScaleLearner:
        return ScaleLearner(data, 1.0, None, "auto", None)

    def _keep(self, data: Examples, k: int, fitted: dict[str, Any]) -> Self:
        index = Index(embedded(data.X, fitted), k)
        rows = {"_rows": data.X.copy(), "_labels": data.labels, "_index": index}
        return self._adopt(data, {**fitted, **rows, "n_neighbors_": k})

    @cached_property
    def _index(self) -> Index:
        return Index(embedded(self._rows, vars(self)), self.n_neighbors_)

    def _nearest(self, X: Array) -> tuple[Array, Array]:
        return self._index.nearest(embedded(X, vars(self)), self.n_neighbors_)


def neighbor_count(n_neighbors: Any, n_rows: int, alternative: str = "") -> int:
    if (k := require_count("n_neighbors", n_neighbors, alternative=alternative)) > n_rows:
        raise ValueError(f"n_neighbors is {k:,}, but X has only {n_rows:,} rows. Lower n_neighbors.")
    return k


@documented(*NEIGHBORS)
@declared
class NeighborsClassifier(NeighborSearch):
    """The nearest rows vote. With `n_neighbors="loo"`, k is the one with the fewest leave-one-out errors.

    Parameters
    ----------
    n_neighbors : int or "loo", default="loo"
        How many rows vote.
    weights : {"uniform", "distance", "exponential"}, default="uniform"
        A neighbour's vote: 1, 1/distance^beta, or exp(-beta·distance).
    beta : float, default=1.0
        How fast a vote falls with distance.
    max_neighbors : int, default=30
        The largest k that "loo" tries.
    C : float, default=1.0
        With `metric="learned"`, the weight of the loss against the penalty on the scales.
    constraints : callable, list or dict, default=None
        With `metric="learned"`, constraints on the scales, which are the program's weights.
    solver : str or solver object, default="auto"
        With `metric="learned"`, what solves for the scales.
    time_limit : float or None, default=None
        With `metric="learned"`, seconds for learning the scales.

    Attributes
    ----------
    loo_errors_ : ndarray
        The leave-one-out errors for k = 1, 2, ... Set only with `n_neighbors="loo"`.
    solution_ : Solution
        The answer to the program for the scales. Set only with `metric="learned"`.

    Examples
    --------
    >>> model = NeighborsClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> print(model.n_neighbors_, model.loo_errors_, model.predict([[3], [6]]))
    1 [0 0 0 3 6] ['a' 'b']
    """

    n_neighbors: int | str = "loo"
    _: KW_ONLY
    weights: str = "uniform"
    beta: float = 1.0
    metric: str = "euclidean"
    max_neighbors: int = 30
    C: float = 1.0
    constraints: Constraints = None
    solver: str | Solver = "auto"
    time_limit: float | None = None

    def _learner(self, data: Examples) -> ScaleLearner:
        return ScaleLearner(data, self.C, self.constraints, self.solver, self.time_limit)

    def program(self, X: Any, y: Any) -> Program:
        """The program whose weights are the learned scales. Finding its triples takes as long as learning them."""
        if self.metric != "learned":
            raise ValueError(f'metric={self.metric!r} solves no program. Use metric="learned".')
        return self._learner(self._examples(X, y)).last_round()[0]

    def fit(self, X: Any, y: Any) -> Self:
        """Find the metric, then k. If that fails, the estimator stays as it was."""
        data = self._examples(X, y)
        voting = Voting(self.weights, self.beta, len(data.classes))
        if self.constraints is not None and self.metric != "learned":
            raise ValueError(f'constraints apply to the scales of metric="learned", not to metric={self.metric!r}.')
        if self.metric != "learned":
            warn_of_idle_parameters(self, ("C", "solver", "time_limit"), 'unless metric="learned".')
        if self.weights == "uniform":
            warn_of_idle_parameters(self, ("beta",), 'unless weights is "distance" or "exponential".')
        if not (isinstance(self.n_neighbors, str) and self.n_neighbors == "loo"):
            k = neighbor_count(self.n_neighbors, len(data.X), '"loo" or ')
            warn_of_idle_parameters(self, ("max_neighbors",), 'unless n_neighbors="loo".')
            return self._keep(data, k, self._metric_attributes(data))
        most = min(require_count("max_neighbors", self.max_neighbors), len(data.X) - 1)
        if most > (limit := max(_MOST_LOO_PAIRS // len(data.X), _ALWAYS_TRIED)):
            raise ValueError(
                f"max_neighbors is {self.max_neighbors:,}, and leave-one-out on {len(data.X):,} rows tries at most "
                f"{limit:,}. Lower max_neighbors, or give n_neighbors a number."
            )
        metric = self._metric_attributes(data)
        errors = leave_one_out_errors(embedded(data.X, metric), data.labels, voting, most)
        return self._keep(data, int(errors.argmin()) + 1, {**metric, "loo_errors_": errors})

    def _votes(self, X: Any) -> Iterator[Array]:
        """A block of rows at a time, since there may be thousands of classes."""
        X = self._features(X)
        voting = Voting(self.weights, self.beta, len(self.classes_))
        for block in blocks(np.arange(len(X)), self.n_neighbors_ + voting.n_classes):
            distances, rows = self._nearest(X[block[0] : block[-1] + 1])
            yield voting.totals(distances, self._labels[rows])

    def predict_proba(self, X: Any) -> Array:
        """Each class's share of the vote, in the order of `classes_`."""
        votes = np.vstack(list(self._votes(X)))
        return votes / votes.sum(axis=1, keepdims=True)

    def decision_function(self, X: Any) -> Array:
        """The lead of `classes_[1]` in the share of the vote, from -1 to 1. With more classes, each one's share."""
        shares = self.predict_proba(X)
        return shares[:, 1] - shares[:, 0] if len(self.classes_) == 2 else shares

    def predict(self, X: Any) -> Array:
        winners = np.concatenate([votes.argmax(axis=1) for votes in self._votes(X)])
        return self.classes_[winners]
