"""Constraints that make a program an integer one."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

from ..common.types import Constraint
from ..program.builder import Program
from ..statement.terms import ColumnsInUse, Nonzeros, ScaledPoints, WholeWeights

_LARGEST = 1_000_000


def _require_whole(name: str, value: object, low: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not low <= int(value) <= _LARGEST:
        raise ValueError(f"{name} must be an integer from {low:,} to {_LARGEST:,}, not {value!r}.")


def _columns_in_use(p: Program) -> Nonzeros:
    return Nonzeros(p.w) if p._data.terms is None else ColumnsInUse(p.w, p._data.column_of)


@dataclass(frozen=True)
class MaxFeatures:
    """At most `k` columns have a weight that differs from 0. Under `features`, a column's levels count as one.

    Parameters
    ----------
    k : int
        The most columns in use, 0 or more.
    """

    k: int

    def __post_init__(self) -> None:
        _require_whole("k", self.k, 0)

    def __call__(self, p: Program) -> Constraint:
        p._data.require_two_classes("MaxFeatures")
        return _columns_in_use(p) <= self.k


@dataclass(frozen=True)
class IntegerWeights:
    """Every weight is an integer from `low` to `high`. The intercept, a scorecard's threshold, stays free.

    Parameters
    ----------
    low : int
        The least weight.
    high : int
        The greatest weight, at least `low`.
    """

    low: int
    high: int

    def __post_init__(self) -> None:
        _require_whole("low", self.low, -_LARGEST)
        _require_whole("high", self.high, int(self.low))

    def __call__(self, p: Program) -> list[Constraint]:
        p._data.require_two_classes("IntegerWeights")
        return [p.w == WholeWeights(p.w.size, name="points", integer=True), p.w >= self.low, p.w <= self.high]


def card_limits(max_features: int, max_points: int, p: Program) -> list[Constraint]:
    """A `RiskScore`'s: w is whole points, which the scores take times a fitted scale."""
    _require_whole("max_features", max_features, 0)
    _require_whole("max_points", max_points, 1)
    p._data.require_two_classes("a RiskScore")
    points = ScaledPoints(p.w.size, name="points", integer=True)
    return [p.w == points, p.w >= -max_points, p.w <= max_points, _columns_in_use(p) <= max_features]
