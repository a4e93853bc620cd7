"""Rates that hold as counted on the training rows. Each row of positive weight counts once."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..common.errors import listing
from ..data.inputs import class_position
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
class _GapBetweenGroups:
    group: Hashable
    max_gap: float

    def __post_init__(self) -> None:
        require_within("max_gap", self.max_gap, 0, 1)


@dataclass(frozen=True)
class DemographicParity(_GapBetweenGroups):
    """No two groups' shares of positive predictions differ by more than `max_gap`.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group.
    max_gap : float
        The largest difference allowed, from 0 to 1.
    """

    def __call__(self, p: Program) -> RateLimit:
        numbers = group_numbers(row_column(p, self.group, or_feature=True), counted_rows(p), self.group)
        return RateLimit(f"gap in positive rate by {self.group}", "gap", self.max_gap, numbers)


@dataclass(frozen=True)
class EqualOpportunity(_GapBetweenGroups):
    """No two groups' recalls differ by more than `max_gap`.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group. Each group needs a positive row.
    max_gap : float
        The largest difference allowed, from 0 to 1.
    """

    def __call__(self, p: Program) -> RateLimit:
        return _gap_within_class(p, self.group, self.max_gap, 1)


@dataclass(frozen=True)
class EqualizedOdds(_GapBetweenGroups):
    """No two groups' recalls differ by more than `max_gap`, nor do their false positive rates.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group. Each group needs a row of each class.
    max_gap : float
        The largest difference allowed, from 0 to 1.
    """

    def __call__(self, p: Program) -> list[RateLimit]:
        return [_gap_within_class(p, self.group, self.max_gap, sign) for sign in (1, -1)]


@dataclass(frozen=True)
class AdverseImpactRatio:
    """The lowest group's share of rows predicted `good`, over the highest group's, is at least `min_ratio`.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that holds each row's group.
    min_ratio : float
        The least ratio, from 0 to 1. The four-fifths rule is 0.8.
    good : label
        The favourable class.
    """

    group: Hashable
    min_ratio: float
    good: Any = field(kw_only=True)

    def __post_init__(self) -> None:
        require_within("min_ratio", self.min_ratio, 0, 1)

    def __call__(self, p: Program) -> RateLimit:
        is_positive = class_position("good", self.good, p.classes)
        numbers = group_numbers(row_column(p, self.group, or_feature=True), counted_rows(p), self.group)
        title = f"ratio of shares predicted {self.good} by {self.group}"
        return RateLimit(title, "ratio" if is_positive else "ratio of negatives", self.min_ratio, numbers)


def _gap_within_class(p: Program, group: Hashable, max_gap: float, sign: int) -> RateLimit:
    side, rate = ("positive", "recall") if sign > 0 else ("negative", "false positive rate")
    column, counted = row_column(p, group, or_feature=True), counted_rows(p, sign)
    present = distinct_values(column, counted_rows(p))
    if len(present) <= MAX_GROUPS and (empty := set(present) - set(distinct_values(column, counted))):
        raise ValueError(
            f"Group {listing(empty)} of {group!r} has no {side} row, so it has no {rate}. Merge it with another group."
        )
    return RateLimit(f"gap in {rate} by {group}", "gap", max_gap, group_numbers(column, counted, group, f"{side} rows"))
