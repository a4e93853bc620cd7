"""A small model for each query, fitted to its neighbours."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from ...common.caller import warn_caller, without_our_warnings
from ...common.errors import InfeasibleError, UnboundedError
from ...common.types import Array
from ...data import inputs
from ..dense_classifier import Examples
from ..estimator.declared import declared
from ..estimator.docstrings import NEIGHBORS, documented
from .classifier import NeighborSearch, neighbor_count
from .index import blocks


@documented(*NEIGHBORS)
@declared
class LocalClassifier(MetaEstimatorMixin, NeighborSearch):
    """Fits a copy of `estimator` to the `n_neighbors` rows nearest to each query, and asks it.

    Neighbours of one class give that class. Neighbours that a hard-margin model cannot separate vote instead.

    Parameters
    ----------
    estimator : classifier
        The model to fit near each query, such as `dl.SoftMarginSVM()`.
    n_neighbors : int, default=30
        How many rows each copy is fitted to.

    Attributes
    ----------
    solution_ : Solution
        The answer to the program for the scales. Set only with `metric="learned"`.
    """

    estimator: Any
    n_neighbors: int = 30
    _: KW_ONLY
    metric: str = "euclidean"

    def fit(self, X: Any, y: Any) -> Self:
        """Keep the rows. One trial fit shows a fault in `estimator` here, rather than at some later query."""
        if not isinstance(self.estimator, BaseEstimator) or not is_classifier(self.estimator):
            raise ValueError(f"estimator must be a classifier such as dl.SoftMarginSVM(), not {self.estimator!r}.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("A precomputed kernel has no features to find neighbours by. Name the kernel instead.")
        data = self._examples(X, y)
        if not get_tags(self.estimator).classifier_tags.multi_class:
            inputs.as_labels(data.classes[data.labels], len(data.X))
        k = neighbor_count(self.n_neighbors, len(data.X))
        rank_in_class = pd.Series(data.labels).groupby(data.labels).cumcount().to_numpy()
        # What the trial rows alone cause says nothing about the real neighbourhoods.
        with without_our_warnings(), suppress(UnboundedError):
            self._fitted_to(data, np.argsort(rank_in_class, kind="stable")[: max(k, 2)])
        return self._keep(data, k, self._metric_attributes(data))

    def _fitted_to(self, data: Examples, rows: Array) -> Any:
        """None if the rows are inseparable. Constraints that contradict each other are an error."""
        try:
            return clone(self.estimator).fit(data.named(data.X[rows]), data.classes[data.labels[rows]])
        except Exception as error:
            if isinstance(error, InfeasibleError) and error.conflict is not None and error.conflict.rows:
                return None
            error.add_note(f"Raised while LocalClassifier fitted its estimator to {len(rows)} of the rows.")
            raise

    def _shares(self, X: Any, as_probabilities: bool) -> Array:
        X = self._features(X)
        data = Examples(self._rows, self._labels, self.classes_, self._columns)
        shares, n_voted, classes = np.zeros((len(X), len(data.classes))), 0, pd.Index(data.classes)
        for block in blocks(np.arange(len(X)), self.n_neighbors_):
            # Queries with the same neighbours share a fit.
            neighborhoods, which = np.unique(np.sort(self._nearest(X[block])[1]), axis=0, return_inverse=True)
            for number, members in pd.Series(block).groupby(which.ravel()):
                rows, queries = neighborhoods[number], members.to_numpy()
                votes = np.bincount(data.labels[rows], minlength=len(classes)) / len(rows)
                if votes.max() == 1 or (model := self._fitted_to(data, rows)) is None:
                    shares[queries] = votes
                    n_voted += len(queries) * (votes.max() < 1)
                elif as_probabilities:
                    cells = np.ix_(queries, classes.get_indexer(model.classes_))
                    shares[cells] = model.predict_proba(data.named(X[queries]))
                else:
                    shares[queries, classes.get_indexer(model.predict(data.named(X[queries])))] = 1.0
        if n_voted:
            warn_caller(
                f"The estimator could not separate the neighbours of {n_voted:,} of {len(X):,} queries, so those "
                "neighbours voted instead. A soft margin, such as SoftMarginSVM's, fits any neighbourhood."
            )
        return shares

    def predict(self, X: Any) -> Array:
        winners = self._shares(X, as_probabilities=False).argmax(axis=1)
        return self.classes_[winners]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """The local models' probabilities, in the order of `classes_`."""
        return self._shares(X, as_probabilities=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = get_tags(self.estimator).classifier_tags.multi_class
        return tags
