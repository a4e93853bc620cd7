"""What every learned term does: it turns one raw column into a few encoded ones. Their fields are saved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ...common.caller import warn_caller
from ...common.errors import listing
from ...common.types import Array
from .. import inputs


class Cells(NamedTuple):
    """For each row and slot, an encoded column and its value. A row of zeros has no effect."""

    columns: Array
    values: Array


class Pieces(NamedTuple):
    """A function of a number. Piece k ends just below `edges[k]`, and is a polynomial in x - `origins[k]`."""

    edges: Array
    origins: Array
    coefficients: Array  # a row for each piece, from the constant up


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(ABC):
    has_missing: bool = False  # if so, the last weight is that level's
    filled_level: int | None = None  # or the level that the command line filled missing values with
    slots: ClassVar[int] = 1  # the most cells that a row fills
    is_expanded: ClassVar[bool] = True  # each row's cells sum to 1, so the intercept can take up a shift of them all
    has_levels: ClassVar[bool] = True  # each row is at exactly one level

    @property
    @abstractmethod
    def levels(self) -> list[str]:
        """A label for each weight but the missing level's."""

    @abstractmethod
    def cells(self, column: pd.Series, is_training: bool = False) -> Cells:
        """In training, only a row of weight 0 can hold what the fit has not seen, so nothing is said of it."""

    @abstractmethod
    def places(self, name: Hashable) -> Array:
        """Where each level stands along the column. Raises if they are not in an order."""

    @abstractmethod
    def examples(self) -> Any:
        """Values in order: one at each level, or else the knots or the ends of the training range."""

    @property
    def labels(self) -> list[str]:
        return [*self.levels, *[unused_label("missing", self.levels)] * self.has_missing]

    @property
    def size(self) -> int:
        return len(self.levels) + self.has_missing

    def names(self, name: Hashable) -> list[Hashable]:
        return [f"{name}={label}" for label in self.labels]

    def effect(self, column: pd.Series, w: Array) -> Array:
        columns, values = self.cells(column)
        return (w[columns] * values).sum(axis=1)

    def missing_effect(self, w: Array) -> float:
        return 0.0 if self._missing_level is None else float(w[self._missing_level])

    @property
    def _missing_level(self) -> int | None:
        return self.size - 1 if self.has_missing else self.filled_level

    def extremes(self, w: Array, counts: Array | None) -> Array:
        """Effects among which are the lowest and the highest that the training range holds."""
        return w if counts is None else w[counts > 0]

    def _with_missing(self, cells: Cells, is_missing: Array, name: Hashable, is_quiet: bool) -> Cells:
        if is_missing.any():
            cells.columns[is_missing], cells.values[is_missing] = (level := self._missing_level) or 0, 0.0
            cells.values[is_missing, -1] = level is not None
            if level is None and not is_quiet:
                warn_of_unseen_missing(name, is_missing)
        return cells


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberTerm(Term):
    is_boolean: bool = False

    @abstractmethod
    def pieces(self, w: Array) -> Pieces: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Plain(NumberTerm):
    """The number itself. A missing one counts as the median, which keeps its level's own weight small."""

    median: float = np.nan
    low: float = np.nan
    high: float = np.nan
    slots, is_expanded, has_levels = 2, False, False

    @staticmethod
    def learned(column: pd.Series, weights: Array | None) -> Plain:
        values, masses, has_missing = distinct_numbers(column, weights)
        median = np.quantile(values, 0.5, weights=masses, method="inverted_cdf") if len(values) else 0.0
        low, high = values[[0, -1]] if len(values) else (0.0, 0.0)
        return Plain(median=float(median), low=float(low), high=float(high), has_missing=has_missing)

    @property
    def levels(self) -> list[str]:
        return [""]

    def names(self, name: Hashable) -> list[Hashable]:
        return [name, *super().names(name)[1:]]

    def cells(self, column: pd.Series, is_training: bool = False) -> Cells:
        values = finite_numbers(column)
        if (is_missing := np.isnan(values)).any():
            if np.isnan(self.median):
                inputs.require_finite(values[:, None], [column.name])
            if not self.has_missing and not is_training:
                warn_of_unseen_missing(column.name, is_missing, "counts as the training median")
            values = np.where(is_missing, self.median, values)
        filled = np.column_stack([values, is_missing][: self.size])
        return Cells(np.broadcast_to(np.arange(self.size), filled.shape), filled)

    def places(self, name: Hashable) -> Array:
        return np.zeros(1)

    def examples(self) -> Array:
        return np.nan_to_num([self.low, self.high])

    def extremes(self, w: Array, counts: Array | None) -> Array:
        return np.array([w[0] * self.low, w[0] * self.high, *[self.missing_effect(w)] * self.has_missing])

    def pieces(self, w: Array) -> Pieces:
        return Pieces(np.zeros(0), np.zeros(1), np.array([[0.0, w[0]]]))

    def missing_effect(self, w: Array) -> float:
        return float(w[0] * self.median) + super().missing_effect(w)


def unused_label(label: str, taken: list[str]) -> str:
    while label in taken:
        label = f"({label})"
    return label


def warn_of_empty_ranges(name: Hashable, ranges: list[str], what: str) -> None:
    if ranges:
        warn_caller(
            f"Column {name!r} has no training row in {listing(ranges, 4)}, so the effect there comes from the penalty "
            f"and constraints alone. Give {what} that suit its values."
        )


def warn_of_unseen_missing(name: Hashable, is_missing: Array, outcome: str = "has an effect of 0") -> None:
    warn_caller(
        f"Column {name!r} had no missing value in the fit, and has {is_missing.sum():,} here (first at row position "
        f"{is_missing.argmax()}). A missing value {outcome}."
    )


def numbers(column: pd.Series) -> Array:
    if not inputs.holds_numbers(column):
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but has {listing(_other_than_numbers(column), 3)}. "
            "Correct those cells, or fit it as dl.features.Categories()."
        )
    return inputs.as_floats(column)


def _other_than_numbers(column: pd.Series) -> list[Any]:
    distinct = pd.Series(column.dropna().astype(object).unique())
    words = distinct[pd.to_numeric(distinct.astype(str), errors="coerce").isna()]
    return (words if len(words) else distinct).tolist()


def finite_numbers(column: pd.Series) -> Array:
    """Or NaN."""
    if (is_infinite := np.isinf(values := numbers(column))).any():
        raise ValueError(
            f"Column {column.name!r} has an infinite value at row position {is_infinite.argmax()}. Correct it, make it "
            "missing, or fit the column as dl.features.Bins(), whose outer bins take it."
        )
    return values


def distinct_numbers(column: pd.Series, weights: Array | None) -> tuple[Array, Array, bool]:
    """Among the rows that count: the values in order, the weight at each, and whether any is missing.

    An infinity stands as a number well beyond the others.
    """
    is_missing = np.isnan(values := numbers(column))
    if np.isinf(values).any():
        beyond = min(10 * np.abs(values).max(where=np.isfinite(values), initial=1.0).item(), np.finfo(float).max)
        values = np.clip(values, -beyond, beyond)
    if weights is None:
        return *np.unique(values[~is_missing], return_counts=True), bool(is_missing.any())
    kept = ~is_missing & (weights > 0)
    distinct, places = np.unique(values[kept], return_inverse=True)
    return distinct, np.bincount(places, weights[kept], len(distinct)), bool(weights @ is_missing)


def rising_numbers(what: str, given: Any) -> tuple[float, ...]:
    """The user's edges or knots."""
    try:
        values = np.array(list(given), float)
    except (TypeError, ValueError):
        values = np.zeros((0, 0))
    if isinstance(given, str) or values.ndim != 1 or np.isnan(values).any() or (values[1:] <= values[:-1]).any():
        raise ValueError(f"{what} must be a list of numbers that rise, each given once, not {given!r}.")
    return tuple(values.tolist())
