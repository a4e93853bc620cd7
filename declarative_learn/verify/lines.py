"""The data rows' part of the Lagrangian: for each row, a line that lies under its loss or its bound.

A line falls by the row's multiplier for each unit of margin. Other lines lie under the same loss, so the multiplier
has a range. For a bound, a hinge or a square it is known. For any other loss it is that of the tangents nearby.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ..common.types import Array, Matrix
from ..compile.row_bounds import Entries, RowBounds, per_constraint
from ..data.design import Design
from ..data.passes import stacked
from ..losses.curve import Curve
from ..numerics.exact import ROUNDOFF
from ..statement.terms import RowTerm
from .collinear import Directions

_NEARBY = 1e-2  # of a margin, or of a typical residual


@dataclass(frozen=True)
class Movable:
    """Rows whose multipliers may be moved. A move δ adds at least δ * excess - |δ| * blur to the Lagrangian."""

    X: Matrix
    signs: Array
    multipliers: Array
    low: Array
    high: Array
    excess: Array
    blur: Array
    priority: Array

    def __len__(self) -> int:
        return len(self.signs)

    def joined(self, other: Movable, most: int) -> Movable:
        both = [stacked(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)]
        kept = _highest(both[-1], most)
        return Movable(*(part[kept] for part in both))


@dataclass(frozen=True)
class Sample:
    """Which rows to make movable."""

    count: int
    takes_edges: bool  # also rows near their kink whose multipliers are at an end of their range
    directions: tuple[Directions, ...] = ()  # that an earlier sample could not see


def _highest(values: Array, count: int) -> Array:
    return np.arange(len(values)) if len(values) <= count else np.sort(np.argpartition(-values, count)[:count])


class _Family(ABC):
    """The entries of one loss, or of all the bounds."""

    signs: Array
    multipliers: Array
    value: float
    magnitude: float  # of the terms in `value`

    def rows(self, entries: Array) -> Array:
        return entries

    def on_scores(self, n_rows: int) -> Array:
        return self.multipliers * self.signs

    @abstractmethod
    def chosen(self, sample: Sample, share: float) -> tuple[Array, Array]:
        """Some entries, and the priority of each. This block has `share` of all the rows."""

    @abstractmethod
    def ranges(self, entries: Array) -> tuple[Array, Array, Array, float]:
        """low, high, excess and blur."""

    @abstractmethod
    def room(self) -> Array:
        """For each entry, roughly how far its multiplier can move."""

    def room_once_inward(self) -> Array:
        """The same, once those at an end of their range have left it."""
        return self.room()


class _Kinked(_Family):
    """The most of multiplier * excess, for a multiplier from `floors` to `caps`."""

    def __init__(self, signs: Array, multipliers: Array, floors: Array | float, caps: Array, excess: Array) -> None:
        self.signs, self._floors, self._caps, self._excess = signs, floors, caps, excess
        self.multipliers = np.clip(multipliers, floors, caps)
        self.value, self.magnitude = float(self.multipliers @ excess), float(np.abs(self.multipliers * excess).sum())

    def room(self) -> Array:
        return np.minimum(self.multipliers - self._floors, self._caps - self.multipliers)

    def room_once_inward(self) -> Array:
        distances = np.abs(self._excess)  # the further from its kink, the more a move costs
        shares = 0.25 / (1 + 1e2 * distances / (distances.mean() or 1.0))
        return np.where(np.isfinite(self._caps), (self._caps - self._floors) * shares, self.room())

    def chosen(self, sample: Sample, share: float) -> tuple[Array, Array]:
        room = self.room()
        entries = np.flatnonzero(self._caps > self._floors if sample.takes_edges else room != 0)
        priority = np.where((own := room[entries]) > 0, own, -np.abs(self._excess[entries]))
        best = _highest(priority, sample.count)
        return entries[best], priority[best]

    def ranges(self, entries: Array) -> tuple[Array, Array, Array, float]:
        return np.broadcast_to(self._floors, len(self._caps))[entries], self._caps[entries], self._excess[entries], 0.0


class _Bounds(_Kinked):
    def __init__(self, bounds: RowBounds, scores: Array, given: Array | None) -> None:
        multipliers = np.zeros(len(bounds)) if given is None else given
        super().__init__(bounds.signs, multipliers, 0.0, np.broadcast_to(np.inf, len(bounds)), bounds.shortfall(scores))
        self.bounds = bounds
        self.magnitude += self.multipliers @ np.abs(bounds.lower)

    def rows(self, entries: Array) -> Array:
        return self.bounds.rows[entries]

    def on_scores(self, n_rows: int) -> Array:
        return self.bounds.per_row(self.multipliers, n_rows)


class _Smooth(_Family):
    _factors: Array

    def room(self) -> Array:
        return np.abs(self.multipliers)

    def chosen(self, sample: Sample, share: float) -> tuple[Array, Array]:
        count = int(sample.count * share) + 1
        if np.count_nonzero(self._factors) <= count:
            entries = np.flatnonzero(self._factors)
        else:
            passed, is_new = self.room().cumsum(), np.ones(count, bool)
            entries = passed.searchsorted(np.arange(0.5, count) / count * passed[-1])
            is_new[1:] = entries[1:] > entries[:-1]
            entries = entries[is_new]
        return entries, np.full(len(entries), np.inf)


class _Quadratic(_Smooth):
    """The most of share * excess - ½ bend share². A tiny share would be lost in the margin that it is a tangent at."""

    def __init__(self, signs: Array, factors: Array, form: Curve, margins: Array, shares: Array) -> None:
        self.signs, self._factors, self._form = signs, factors, form
        self._shares = shares = np.clip(shares, form.low, form.high)
        self._excess, self.multipliers = form.level - margins - form.bend * shares, factors * shares
        squares = form.bend * float(self.multipliers @ shares)
        self.value = float(self.multipliers @ self._excess) + squares / 2
        self.magnitude = float(np.abs(self.multipliers) @ np.abs(self._excess)) + squares
        self._step = _NEARBY * float(np.sqrt(squares / form.bend / (factors @ (shares != 0) or 1.0)))

    def ranges(self, entries: Array) -> tuple[Array, Array, Array, float]:
        shares, factors, form = self._shares[entries], self._factors[entries], self._form
        low, high = (factors * np.clip(shares + step, form.low, form.high) for step in (-self._step, self._step))
        return low, high, self._excess[entries], form.bend * self._step

    def room(self) -> Array:
        return self._factors * np.minimum(
            np.minimum(self._shares - self._form.low, self._form.high - self._shares), self._step
        )


class _Tangents(_Smooth):
    def __init__(
        self,
        term: RowTerm,
        factors: Array,
        margins: Array,
        known: list[Array],
        touching: Array | None,
        negligible: float,
        unit: float,
    ) -> None:
        """`known` are the losses and slopes at the margins."""
        self.signs, self._term, self._margins, self._step = term.signs, term, margins, _NEARBY * unit
        self._touching = margins if touching is None else touching
        heights, slopes = known if touching is None else term.loss.value_and_derivative(touching, term.target)
        if negligible and term.loss.has_dual_form:  # 0 lies under such a loss too
            factors = np.where(factors * heights > negligible, factors, 0.0)
        self._factors, self.multipliers = factors, -factors * slopes
        self.value, self.magnitude = float(factors @ heights), float(factors @ np.abs(heights))
        if touching is not None:
            self.value += self.multipliers @ (touching - margins)
            self.magnitude += np.abs(self.multipliers) @ np.abs(touching - margins)

    def ranges(self, entries: Array) -> tuple[Array, Array, Array, float]:
        at, factors, loss, target = self._touching[entries], self._factors[entries], self._term.loss, self._term.target
        target = None if target is None else target[entries]
        low, high = (-factors * loss.derivative(at + step, target) for step in (self._step, -self._step))
        return low, high, at - self._margins[entries], self._step


class _Softmax(_Tangents):
    """A row's shares may each move by a hundredth of their own size, and together by that of the own class's."""

    def ranges(self, entries: Array) -> tuple[Array, Array, Array, float]:
        width, multipliers = self._term.loss.width, self.multipliers[entries]
        reach = _NEARBY * np.minimum(multipliers, _unshared(self.multipliers, self._factors, width)[entries])
        return multipliers - reach, multipliers + reach, np.zeros(len(entries)), 2.1 * _NEARBY

    def room(self) -> Array:
        return np.minimum(self.multipliers, _unshared(self.multipliers, self._factors, self._term.loss.width))


def _unshared(multipliers: Array, factors: Array, width: int) -> Array:
    """For each entry, its part of what its row's multipliers leave of their most."""
    left = factors[: len(factors) // width] * (1 - 4 * width * ROUNDOFF) - multipliers.reshape(width, -1).sum(axis=0)
    return np.tile(np.maximum(left, 0.0) / width, width)


def _family(
    term: RowTerm,
    coefficient: float,
    at_point: tuple[Array, ...],
    slopes: Array | None,
    touching: Array | None,
    negligible: float,
    unit: float,
) -> _Family:
    factors, form, (margins, *known) = coefficient * term.weights, term.loss, at_point
    margins = margins if factors.all() else np.where(factors > 0, margins, 0.0)
    if form.has_joint_kinks:
        shares = np.maximum(-(form.derivative(margins) if slopes is None else slopes), 0.0).reshape(form.width, -1)
        given = (shares / np.maximum(shares.sum(axis=0) * (1 + 2 * form.width * ROUNDOFF), 1.0)).ravel() * factors
        if negligible:
            # Where two rivals tie, a row's sum is spent and neither has room. Shrinking all alike keeps their balance.
            worth = max(abs(float(given @ (form.level - margins))), 1e8 * negligible)
            given = np.where(given > negligible, given * (1 - 10 * negligible / worth), 0.0)
        return _Kinked(term.signs, given, 0.0, given + _unshared(given, factors, form.width), form.level - margins)
    if term.is_by_tangents:
        return (_Tangents if form.width == 1 else _Softmax)(term, factors, margins, known, touching, negligible, unit)
    shares = -(form.derivative(margins) if slopes is None else slopes)
    if form.bend:
        kept = np.where(factors * shares**2 > negligible, shares, 0.0) if negligible else shares
        return _Quadratic(term.signs, factors, form, margins, kept)
    return _Kinked(
        term.signs, shares * factors, form.low and form.low * factors, form.high * factors, form.level - margins
    )


@dataclass(frozen=True)
class Totals:
    value: float  # at the point, less what rounding may have added
    combined: Array  # minus the gradient, by w and then b
    error: Array  # a bound on the rounding in `combined`
    squared_norm: float

    def __add__(self, other: Totals) -> Totals:
        return Totals(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))


class Lines:
    """For the rows of one block. `arguments` holds each loss's margins or residuals, and any tangents there.

    A row whose smooth or joint loss is `negligible` gets no multiplier. Where rows are separated, no other is feasible.
    """

    def __init__(
        self,
        design: Design,
        scores: Array,
        bounds: RowBounds,
        on_bounds: Array | None,
        losses: tuple[RowTerm, ...],
        arguments: tuple[tuple[Array, ...], ...],
        coefficients: dict[int, float],
        slopes: dict[int, Array],
        touching: dict[int, Array],
        unit: float,
        negligible: float,
    ) -> None:
        self._design, self._bounds = design, _Bounds(bounds, scores, on_bounds) if len(bounds) or not losses else None
        self._families: list[_Family] = [] if self._bounds is None else [self._bounds]
        self.by_owner: dict[int, Any] = {}
        for term, margins in zip(losses, arguments, strict=True):
            given = slopes.get(term.column), touching.get(term.column)
            self._families.append(_family(term, coefficients[term.column], margins, *given, negligible, unit))
            if term.owner >= 0:
                self.by_owner[term.owner] = self.by_owner.get(term.owner, 0.0) + self._families[-1].multipliers
        parts = (family.on_scores(design.n_rows) for family in self._families)
        self.on_scores: Array = sum(parts, next(parts))  # minus the derivative by each row's score

    def totals(self, exactly: bool) -> Totals:
        design, depth = self._design, np.sqrt(self._design.n_rows) + 8
        value = sum(family.value - depth * ROUNDOFF * family.magnitude for family in self._families)
        combined, error = design.combination(self.on_scores, exactly)
        return Totals(float(value), combined, error, float(self.on_scores @ self.on_scores))

    def duals(self, listed: frozenset[int] | None) -> dict[int, Entries]:
        if self._bounds is None:
            return {}
        bounds = self._bounds.bounds
        return per_constraint(bounds, self._bounds.multipliers / bounds.stretch, listed, np.sum)

    def movable(self, sample: Sample, n_rows: int) -> Movable:
        """`n_rows` counts those of every block."""
        first, *others = (self._movable(family, sample, self._design.n_rows / n_rows) for family in self._families)
        for other in others:
            first = first.joined(other, len(first) + len(other))
        return first

    def _movable(self, family: _Family, sample: Sample, share: float) -> Movable:
        (entries, priority), X = family.chosen(sample, share), self._design.raw
        for directions in sample.directions:
            able = np.flatnonzero(room := family.room_once_inward() if sample.takes_edges else family.room())
            more = np.setdiff1d(able[directions.telling_rows(X, family.rows(able), room[able])], entries)
            entries, priority = np.append(entries, more), np.append(priority, np.full(len(more), np.inf))
        low, high, excess, blur = family.ranges(entries)
        multipliers, rows = family.multipliers[entries], X[family.rows(entries)].astype(np.float64, copy=False)
        low, high = np.minimum(low, multipliers), np.maximum(high, multipliers)
        return Movable(rows, family.signs[entries], multipliers, low, high, excess, np.full(len(low), blur), priority)

    def worst_moves(self, directions: Directions) -> Array:
        """For each direction, the most that it moves the score of a row with a multiplier, in roundings."""
        rows = [family.rows(np.flatnonzero(family.multipliers)) for family in self._families]
        return directions.worst_moves(self._design.raw, np.concatenate(rows))
