"""A smooth curve of a number: B-splines between the outer knots, and their tangents beyond."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import factorial
from numbers import Real

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline, PPoly

from ...common.types import Array
from ..inputs import require_count
from .bins import Bins
from .term import Cells, NumberTerm, Pieces, distinct_numbers, finite_numbers, rising_numbers, warn_of_empty_ranges

_DEGREE = 3


@dataclass(frozen=True)
class Spline:
    """A cubic spline of a number, which goes on as a straight line outside its knots.

    Parameters
    ----------
    knots : int or sequence of float, default=10
        How many knots to put at quantiles, the least and greatest values included; or the knots themselves.
        A column with too few distinct values gets fewer, and below four a lower degree.
    """

    knots: int | Sequence[float] = 10

    def __post_init__(self) -> None:
        if isinstance(self.knots, Real):
            require_count("knots", self.knots, least=2)
            return
        object.__setattr__(self, "knots", knots := rising_numbers("knots", self.knots))
        if len(knots) < 2 or not np.isfinite(knots).all():
            raise ValueError(f"A spline needs two or more finite knots, not {list(knots)!r}.")

    def _learned(self, column: pd.Series, weights: Array | None) -> NumberTerm:
        finite_numbers(column)
        values, masses, has_missing = distinct_numbers(column, weights)
        if isinstance(self.knots, Sequence):
            knots, degree = np.array(self.knots), _DEGREE
        elif len(values) < 2:
            return Bins()._learned(column, weights)
        else:
            degree = min(len(values) - 1, _DEGREE)
            shares = np.linspace(0, 1, min(self.knots, len(values) - degree + 1))[1:-1]
            inner = np.quantile(values, shares, weights=masses, method="inverted_cdf")
            knots = np.unique([values[0], *inner, values[-1]])
        counts = np.bincount(np.digitize(values, knots[1:-1]), masses, len(knots) - 1)
        ends = np.flatnonzero((knots[1:] <= values[0]) | (knots[:-1] >= values[-1]))
        warn_of_empty_ranges(column.name, [f"{knots[k]:g} to {knots[k + 1]:g}" for k in ends], "knots")
        return Curve(knots=knots, degree=degree, counts=counts, ends=values[[0, -1]], has_missing=has_missing)


@dataclass(frozen=True, eq=False, kw_only=True)
class Curve(NumberTerm):
    knots: Array
    degree: int
    counts: Array  # the training weight between each two knots
    ends: Array  # of the training range
    slots, has_levels = _DEGREE + 1, False

    @property
    def _clamped(self) -> Array:
        """With the ends repeated, the outer weights are the values there, and the next ones set the slopes."""
        return np.pad(self.knots, self.degree, "edge")

    @property
    def levels(self) -> list[str]:
        return [f"spline {k}" for k in range(len(self.knots) + self.degree - 1)]

    def cells(self, column: pd.Series, is_training: bool = False) -> Cells:
        values, (low, high) = finite_numbers(column), self.knots[[0, -1]]
        inside = np.clip(np.nan_to_num(values, nan=low), low, high)
        basis = BSpline.design_matrix(inside, self._clamped, self.degree)
        found = Cells(basis.indices.reshape(len(values), -1), basis.data.reshape(len(values), -1))
        spans = np.diff(self.knots)[[0, -1]] / self.degree
        for beyond, slots, span in ((values < low, [0, 1], spans[0]), (values > high, [-2, -1], spans[1])):
            found.values[np.ix_(beyond, slots)] += np.outer((values - inside)[beyond] / span, [-1, 1])
        return self._with_missing(found, np.isnan(values), column.name, is_training)

    def places(self, name: Hashable) -> Array:
        """Greville's abscissae. If the weights rise over them so does the curve, and if they are convex so is it."""
        return np.lib.stride_tricks.sliding_window_view(self._clamped[1:-1], self.degree).mean(axis=1)

    def examples(self) -> Array:
        return self.knots

    def _spline(self, w: Array) -> BSpline:
        return BSpline(self._clamped, w[: len(self.levels)], self.degree)

    def extremes(self, w: Array, counts: Array | None) -> Array:
        turns = PPoly.from_spline(self._spline(w)).derivative().roots(extrapolate=False)
        values = np.clip([*self.ends, *self.knots, *turns[np.isfinite(turns)]], *self.ends)
        return np.append(self.effect(pd.Series(values), w), w[len(self.levels) :])

    def pieces(self, w: Array) -> Pieces:
        origins, spline = np.append(self.knots[0], self.knots), self._spline(w)
        coefficients = np.column_stack([spline(origins, nu) / factorial(nu) for nu in range(self.degree + 1)])
        coefficients[[0, -1], 2:] = 0.0
        return Pieces(self.knots, origins, coefficients)
