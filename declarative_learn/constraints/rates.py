"""Rates that hold as counted on the training rows. Each row of positive weight counts once."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from ..common.errors import listing
from ..data.passes import per_row
from ..program.builder import Program
from ..statement.rates import MAX_GROUPS, RateLimit
from .lookup import counted_rows, distinct_values, group_numbers, require_within, row_column


@dataclass(frozen=True)
class MinRecall:
    """At least this share of the positive rows is predicted positive.

    Parameters
    ----------
    rate : float
        The least recall, from 0 to 1.
    """

    rate: float

    def __post_init__(self) -> None:
        require_within("rate", self.rate, 0, 1)

    def __call__(self, p: Program) -> RateLimit:
        return RateLimit("recall", "min", self.rate, per_row(np.where, counted_rows(p, 1), 0, -1))


@dataclass(frozen=True)
class MaxFalsePositiveRate:
    """At most this share of the negative rows is predicted positive.

    Parameters
    ----------
    rate : float
        The highest false positive rate, from 0 to 1.
    """

    rate: float

    def __post_init__(self) -> None:
        require_within("rate", self.rate, 0, 1)

    def __call__(self, p: Program) -> RateLimit:
        return RateLimit("false positive rate", "max", self.rate, per_row(np.where, counted_rows(p, -1), 0, -1))


@dataclass(frozen=True)
class DemographicParity:
    """No two groups' shares of positive predictions differ by more than `max_gap`.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group.
    max_gap : float
        The largest difference allowed, from 0 to 1.
    """

    group: Hashable
    max_gap: float

    def __post_init__(self) -> None:
        require_within("max_gap", self.max_gap, 0, 1)

    def __call__(self, p: Program) -> RateLimit:
        numbers = group_numbers(row_column(p, self.group, or_feature=True), counted_rows(p), self.group)
        return RateLimit(f"gap in positive rate by {self.group}", "gap", self.max_gap, numbers)


@dataclass(frozen=True)
class EqualOpportunity:
    """No two groups' recalls differ by more than `max_gap`.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group. Each group needs a positive row.
    max_gap : float
        The largest difference allowed, from 0 to 1.
    """

    group: Hashable
    max_gap: float

    def __post_init__(self) -> None:
        require_within("max_gap", self.max_gap, 0, 1)

    def __call__(self, p: Program) -> RateLimit:
        column, counted = row_column(p, self.group, or_feature=True), counted_rows(p, 1)
        present = distinct_values(column, counted_rows(p))
        if len(present) <= MAX_GROUPS and (empty := set(present) - set(distinct_values(column, counted))):
            raise ValueError(
                f"Group {listing(empty)} of {self.group!r} has no positive row, so it has no recall. "
                "Merge it with another group."
            )
        numbers = group_numbers(column, counted, self.group, "positive rows")
        return RateLimit(f"gap in recall by {self.group}", "gap", self.max_gap, numbers)
