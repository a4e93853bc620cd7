"""Row terms that a few rows settle. Each stand-in is a relaxation, tightened until no row objects."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...common.types import Array
from ...compile.problem import Problem
from ...compile.row_bounds import RowBounds
from ...data.design import Design
from ...data.passes import over_rows, per_row
from ...statement.terms import RowTerm
from .row_subset import RowSubset, fingerprints, nearest
from .submodel import Answer, Submodel, suits_interior

_ROUNDS_THAT_DROP = 12  # after these, the set only grows, so it cannot cycle
_MOST_BATCHES = 64  # of rows that live elsewhere, in search of a bound on an unbounded relaxation


def working_size(problem: Problem) -> int:
    """An optimum rests on at most one row per variable; twice that leaves room for a rough guess."""
    return max(2 * problem.design.size, 60)


def band_size(problem: Problem, x: Array) -> int:
    """The rows of a hinge to keep exactly, near x. The dense method takes more for less than ruling them out costs."""
    size, most = problem.design.size, 1_000 if problem.design.access.has_latency else 500
    return max(3 * size, min(most, 10_000_000 // size**2)) if suits_interior(problem, x) else working_size(problem)


def _distinct(rows: RowSubset) -> tuple[Array, Array]:
    """One of each set of equal rows, and each row's set."""
    cells = np.ascontiguousarray(
        np.column_stack([rows.G if isinstance(rows.G, np.ndarray) else rows.G.toarray(), rows.levels])
    )
    _, first, group = np.unique(cells.view(f"V{cells[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    return first, group


class BoundRows:
    """Bounds on rows: keep a few, add the worst violators, drop those with room."""

    def __init__(self, problem: Problem) -> None:
        self._design, self._bounds = problem.design, problem.bounds
        self._batch, self._rounds = 3 * working_size(problem) // 2, 0
        self._kept: RowSubset = over_rows(_any_entries, self._design, self._bounds, np.zeros(0, int), 2 * self._batch)
        self._multipliers = self._kept.ids, np.zeros(len(self._kept))

    @property
    def multipliers(self) -> Array:
        return per_row(_on_entries, self._bounds, *self._multipliers)

    def add_to(self, model: Submodel) -> None:
        self._place = model.add_rows(self._kept.G, -self._kept.levels)

    def read(self, answer: Answer) -> None:
        self._multipliers = self._kept.ids, answer.multipliers[self._place]

    def tighten(self, theta: Array, scores: Array, allowance: float) -> bool:
        kept = self._kept
        if not len(worst := over_rows(_worst_entries, self._design, self._bounds, scores, kept.ids, self._batch)):
            return False
        self._rounds += 1
        if self._rounds <= _ROUNDS_THAT_DROP:
            is_active = self._multipliers[1] > 1e-9 * self._multipliers[1].max()
            is_active[nearest(-kept.levels - kept.G @ theta, self._batch // 2)] = True
            kept = kept[np.flatnonzero(is_active)]
        self._kept = kept | worst
        return True

    def widen(self) -> bool:
        if self._design.access.is_limited and len(self._kept) > _MOST_BATCHES * self._batch:
            return False
        more = over_rows(_any_entries, self._design, self._bounds, self._kept.ids, 2 * len(self._kept))
        self._kept, self._rounds = self._kept | more, _ROUNDS_THAT_DROP
        return bool(len(more))


def _entries(design: Design, bounds: RowBounds, some: Array, distances: Array, quota: tuple[int, float]) -> RowSubset:
    entries = some[best := nearest(distances, *quota)]
    G = design.take(bounds.rows[entries], -bounds.signs[entries])
    return RowSubset(bounds.ids[entries], distances[best], G, bounds.lower[entries], np.ones(len(best)), quota)


def _any_entries(design: Design, bounds: RowBounds, kept: Array, count: int) -> RowSubset:
    rest = np.flatnonzero(~np.isin(bounds.ids, kept))
    draws = np.random.default_rng(design.first_row).random(len(rest))
    return _entries(design, bounds, rest, draws, (count, count))


def _worst_entries(design: Design, bounds: RowBounds, scores: Array, kept: Array, count: int) -> RowSubset:
    shortfall = bounds.shortfall(scores)
    lower = bounds.lower[violated := np.flatnonzero(shortfall > 0)]
    noise = np.where(lower == 0, 1e-11, 1e-12 * np.abs(lower)) + 1e-14 * max(scores.max(), -scores.min())
    violated = violated[(shortfall[violated] > noise) & ~np.isin(bounds.ids[violated], kept)]
    return _entries(design, bounds, violated, -shortfall[violated], (count, 2 * count))


def _on_entries(bounds: RowBounds, ids: Array, values: Array) -> Array:
    placed, here = np.zeros(len(bounds)), np.flatnonzero(np.isin(bounds.ids, ids))
    placed[here] = values[np.searchsorted(ids, bounds.ids[here])]
    return placed


class KinkRows:
    """A piecewise linear loss: rows near the kink are kept exactly, with equal ones merged.

    Every other row is replaced by a line through its kink, with its slope under the loss smoothed over `width`. Such
    a line lies under the loss, and all of them sum to one linear term.

    Kept rows are known by position. If rows that must travel mostly repeat, they are known by fingerprint, which
    costs a hash of the data in each pass.
    """

    def __init__(self, problem: Problem, term: RowTerm, x: Array, scores: Array, width: float) -> None:
        self._design, self.term, self._batch = problem.design, term, band_size(problem, x)
        self._is_limited, self._rise = problem.design.access.is_limited, term.loss.high - term.loss.low
        self.slopes = self._guessed = per_row(RowTerm.slopes, replace(term, loss=term.loss.smoothed(width)), scores)
        self._distances = per_row(np.abs, per_row(RowTerm.short, term, scores))
        self._prints: Array | None = None
        self._kept: RowSubset = self._nearest(np.zeros(0, int), self._batch)
        if self._is_limited and 2 * len(_distinct(self._kept)[0]) <= len(self._kept):
            self._prints = per_row(fingerprints, self._design, term)
            self._kept = self._nearest(np.zeros(0, np.uint64), self._batch)

    def _quota(self, count: int) -> tuple[int, float]:
        """Ties are merged, so at hand they are free. Otherwise different rows at one distance each travel."""
        return count, 4 * count if self._is_limited else np.inf

    def _nearest(self, kept: Array, count: int) -> RowSubset:
        about = self._design, self._prints, self.term, self._distances
        return over_rows(_nearest_rows, *about, True, kept, self._quota(count))

    def add_to(self, model: Submodel) -> None:
        term, kept = self.term, self._kept
        first, self._group = _distinct(kept)
        slope, constant, weights = over_rows(_lines, self._design, self._prints, term, self._guessed, kept.ids)
        self._weights = self._rise * np.bincount(self._group, kept.weights if self._prints is None else weights)
        self._place = model.add_rows(kept.G[first], -kept.levels[first], term, self._weights)
        model.stand_in(term, slope, constant)

    def read(self, answer: Answer) -> None:
        term = self.term
        if (coefficient := answer.coefficients[term.column] if term.coefficient is None else term.coefficient) > 0:
            shares = np.clip(answer.multipliers[self._place] / (coefficient * self._weights), 0.0, 1.0)
            about = self._design, self._prints, self._guessed, self._kept.ids
            self.slopes = per_row(overridden, *about, -term.loss.low - self._rise * shares[self._group])

    def tighten(self, theta: Array, scores: Array, allowance: float) -> bool:
        term, design = self.term, self._design
        budget = None if term.coefficient is None else allowance / max(term.coefficient, 1e-300)
        quota = self._quota(max(self._batch, len(self._kept if self._is_limited else self._weights) // 2))
        about = design, self._prints, term, self._guessed, self._distances, self._kept.ids
        total, missed, more = over_rows(_missed, *about, scores, budget and budget / design.n_rows, quota)
        term.remember(scores, total)
        if missed <= (1e-10 * total if budget is None else budget):
            return False
        self._kept |= more
        return bool(len(more))

    def widen(self) -> bool:
        if self._is_limited and len(self._kept) > _MOST_BATCHES * self._batch:
            return False
        self._kept |= (more := self._nearest(self._kept.ids, 2 * len(self._weights)))
        return bool(len(more))


def _located(design: Design, prints: Array | None, kept: Array) -> tuple[Any, Array]:
    """The places in `kept` of this block's rows that are in it, and those rows."""
    if prints is None:
        return design.locate(kept)
    own = np.flatnonzero(np.isin(prints, kept))
    return np.searchsorted(kept, prints[own]), own


def overridden(design: Design, prints: Array | None, values: Array, kept: Array, others: Any) -> Array:
    values, (places, own) = values.copy(), _located(design, prints, kept)
    values[own] = others[places] if np.ndim(others) else others
    return values


def _nearest_rows(
    design: Design,
    prints: Array | None,
    term: RowTerm,
    distances: Array,
    wanted: Array | bool,
    kept: Array,
    quota: tuple[int, float],
) -> RowSubset:
    rows = np.flatnonzero(overridden(design, prints, wanted & (term.weights > 0), kept, False))
    if prints is not None:
        rows = rows[np.unique(prints[rows], return_index=True)[1]]
    rows = rows[nearest(distances[rows], *quota)]
    ids = rows + design.first_row if prints is None else prints[rows]
    return RowSubset(
        ids, distances[rows], design.take(rows, -term.signs[rows]), term.levels[rows], term.weights[rows], quota
    )


def _lines(
    design: Design, prints: Array | None, term: RowTerm, slopes: Array, kept: Array
) -> tuple[Array, float, Array]:
    """The sum of the lines, a kept row's being its lower one; and the whole weight behind each kept fingerprint."""
    lines, (places, own) = term.weights * slopes, _located(design, prints, kept)
    lines[own] = -term.loss.low * term.weights[own]
    weights = np.zeros(0) if prints is None else np.bincount(places, term.weights[own], len(kept))
    return design.combine(lines * term.signs), -float(lines @ term.levels), weights


def _missed(
    design: Design,
    prints: Array | None,
    term: RowTerm,
    slopes: Array,
    distances: Array,
    kept: Array,
    scores: Array,
    allowed: float | None,
    quota: tuple[int, float],
) -> tuple[float, float, RowSubset]:
    """The loss, how much of it the lines miss, and the nearest rows that miss more than is `allowed` each."""
    arguments = term.arguments(scores)
    losses = term.weights * term.loss.value(arguments)
    missed = overridden(design, prints, losses - term.weights * slopes * (arguments - term.loss.level), kept, 0.0)
    wanted = missed > (1e-10 * losses.mean() if allowed is None else allowed)
    return float(losses.sum()), float(missed.sum()), _nearest_rows(design, prints, term, distances, wanted, kept, quota)
