"""A number as one of a few ranges."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import compress, pairwise

import numpy as np
import pandas as pd

from ...common.types import Array
from ..inputs import require_count
from .term import Cells, NumberTerm, Pieces, distinct_numbers, numbers, rising_numbers, warn_of_empty_ranges

_SLIVER = 0.1  # of a bin's usual weight, as is left between two common values


@dataclass(frozen=True)
class Bins:
    """A weight for each range of a number. A range is closed on the left, and the outer two have no end.

    Parameters
    ----------
    edges : sequence of float, optional
        The numbers at which a new bin starts. By default they are learned, so that the bins hold about equal weight.
    max_bins : int, default=10
        The most bins to learn, beside that of missing values. It is not used with `edges`.
    """

    edges: Sequence[float] | None = None
    max_bins: int = 10

    def __post_init__(self) -> None:
        require_count("max_bins", self.max_bins, least=2)
        if self.edges is not None:
            object.__setattr__(self, "edges", rising_numbers("edges (for a number of bins, use max_bins)", self.edges))

    def _learned(self, column: pd.Series, weights: Array | None) -> Binned:
        values, masses, has_missing = distinct_numbers(column, weights)
        if self.edges is None:
            edges = np.array([_shortest(values[k - 1], values[k]) for k in _first_of_each(masses, self.max_bins)])
        else:
            edges = np.array([edge for edge in self.edges if np.isfinite(edge)])
        term = Binned(edges=edges, medians=_medians(values, masses, edges), has_missing=has_missing)
        is_empty = np.diff([0, *np.searchsorted(values, edges), len(values)]) == 0
        warn_of_empty_ranges(column.name, list(compress(term.levels, is_empty)), "edges")
        return term


def _first_of_each(masses: Array, most: int) -> Array:
    """Among the distinct values, where each bin but the first starts: on the nearer side of a quantile's value.

    KBinsDiscretizer always starts a bin at that value, so a column that is mostly 0 gets no bin for its zeros.
    """
    if len(masses) <= most:
        return np.arange(1, len(masses))
    below = np.cumsum(masses, dtype=float)
    shares = np.arange(1, most) * below[-1] / most
    at = np.searchsorted(below, shares)
    firsts = np.unique(np.clip(at + (below[at] - shares <= masses[at] / 2), 1, len(masses) - 1))
    while len(firsts) > 1 and (sizes := np.diff([0, *below[firsts - 1], below[-1]])).min() < _SLIVER * shares[0]:
        k, beside = sizes.argmin(), np.pad(sizes, 1, constant_values=np.inf)
        firsts = np.delete(firsts, k - (beside[k] <= beside[k + 2]))  # it joins its lighter neighbour
    return firsts


def _shortest(below: float, value: float) -> float:
    """The number of fewest digits that parts two neighbouring values, since people read an edge.

    It is no number such as 0.7, which single precision would round to the other side.
    """
    if below < 0 <= value:
        return 0.0
    edge = _rounded_down(below, value)
    is_at_risk = abs(value) < 1e38 and below < float(np.float32(value)) < edge
    return _rounded_down(below, float(f"{below / 2 + value / 2:.12g}")) if is_at_risk else edge


def _rounded_down(below: float, value: float) -> float:
    exact = Decimal(repr(float(value)))
    rounded = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(1, 18))
    return next((each for each in rounded if each > below), float(np.nextafter(below, np.inf)))


def _medians(values: Array, masses: Array, edges: Array) -> Array:
    """An empty bin stands at its middle, or just inside its one edge."""
    bounds = np.concatenate([edges[:1] - np.maximum(np.abs(edges[:1]), 1), edges, edges[-1:]])
    places = bounds[:-1] / 2 + bounds[1:] / 2 if len(edges) else np.zeros(1)
    for k, (first, end) in enumerate(pairwise([0, *np.searchsorted(values, edges), len(values)])):
        if end > first:
            below = np.cumsum(masses[first:end])
            middle = [np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right")]
            places[k] = (values[first:end][middle] / 2).sum()
    return places


def number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


@dataclass(frozen=True, eq=False, kw_only=True)
class Binned(NumberTerm):
    edges: Array
    medians: Array

    @property
    def levels(self) -> list[str]:
        ends = pairwise(map(number_text, [-np.inf, *self.edges, np.inf]))
        return [f"{'[' if k else '('}{low}, {high})" for k, (low, high) in enumerate(ends)]

    def cells(self, column: pd.Series, is_training: bool = False) -> Cells:
        values = numbers(column)
        found = Cells(np.digitize(values, self.edges)[:, None], np.ones((len(values), 1)))
        return self._with_missing(found, np.isnan(values), column.name, is_training)

    def places(self, name: Hashable) -> Array:
        return self.medians

    def examples(self) -> Array:
        return self.medians

    def pieces(self, w: Array) -> Pieces:
        return Pieces(self.edges, np.zeros(len(self.medians)), w[: len(self.medians), None])
