"""How neighbours vote, and the leave-one-out errors of every k at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...common.errors import unknown_name
from ...common.types import Array
from ...data.inputs import require_positive
from .index import Index, blocks, without_own

_WEIGHTINGS = ("uniform", "distance", "exponential")


@dataclass(frozen=True)
class Voting:
    weights: str
    beta: float
    n_classes: int

    def __post_init__(self) -> None:
        if not isinstance(self.weights, str) or self.weights not in _WEIGHTINGS:
            raise unknown_name("weights", self.weights, _WEIGHTINGS)
        require_positive("beta", self.beta)

    def _strengths(self, distances: Array) -> Array:
        """Relative to the nearest neighbour's, so that they neither overflow nor all vanish."""
        nearest = distances[:, :1]
        if self.weights == "uniform":
            return np.ones_like(distances)
        with np.errstate(under="ignore", over="ignore"):
            if self.weights == "exponential":
                return np.exp(-float(self.beta) * (distances - nearest))
            return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > 0) ** float(self.beta)

    def running_totals(self, distances: Array, labels: Array) -> Iterator[Array]:
        """Each class's votes after 1, 2, ... neighbours: one array, updated in place."""
        totals, queries = np.zeros((len(labels), self.n_classes)), np.arange(len(labels))
        for label, strength in zip(labels.T, self._strengths(distances).T, strict=True):
            totals[queries, label] += strength
            yield totals

    def totals(self, distances: Array, labels: Array) -> Array:
        *_, totals = self.running_totals(distances, labels)
        return totals


def leave_one_out_errors(points: Array, labels: Array, voting: Voting, most: int) -> Array:
    """For k = 1 to `most`, how many rows their k nearest other rows misclassify."""
    index, errors = Index(points, most + 1), np.zeros(most, int)
    for block in blocks(np.arange(len(points)), most + voting.n_classes):
        distances, rows = without_own(block, *index.nearest(points[block], most + 1))
        for rank, totals in enumerate(voting.running_totals(distances, labels[rows])):
            errors[rank] += np.count_nonzero(totals.argmax(axis=1) != labels[block])
    return errors
