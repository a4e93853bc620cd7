"""Row terms that a few rows settle. Each stand-in is a relaxation, tightened until no row objects."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...core.compiled import LossTerm, RowProgram
from ...core.design import Design
from ...core.passes import over_rows, per_row
from ...core.row_bounds import RowBounds
from ...core.types import Array, Matrix
from .chosen import Chosen, nearest
from .submodel import Answer, Submodel, is_dense

_ROUNDS_THAT_DROP = 12  # after these, the set only grows, so it cannot cycle
_MOST_BATCHES = 64  # of rows that live elsewhere, in search of a bound on an unbounded relaxation


def working_size(program: RowProgram) -> int:
    """An optimum rests on at most one row per variable; twice that leaves room for a rough guess."""
    return max(2 * program.design.size, 60)


def band_size(program: RowProgram) -> int:
    """The rows of a hinge to keep exactly. The dense method takes more for less than it costs to rule them out."""
    size = program.design.size
    return max(3 * size, min(1_000, 10_000_000 // size**2)) if is_dense(program) else working_size(program)


def _distinct(G: Matrix) -> tuple[Array, Array]:
    """One of each set of equal rows, and each row's set."""
    cells = np.ascontiguousarray(G if isinstance(G, np.ndarray) else G.toarray())
    _, first, group = np.unique(cells.view(f"V{cells[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    return first, group


class BoundRows:
    """Bounds on rows: keep a few, add the worst violators, drop those with room."""

    def __init__(self, program: RowProgram) -> None:
        self._design, self._bounds = program.design, program.bounds
        self._batch, self._rounds = working_size(program), 0
        self._kept: Chosen = over_rows(_any_entries, self._design, self._bounds, np.zeros(0, int), 2 * self._batch)
        self._pulls = self._kept.ids, np.zeros(len(self._kept))

    @property
    def multipliers(self) -> Array:
        return per_row(_on_entries, self._bounds, *self._pulls)

    def add_to(self, model: Submodel) -> None:
        self._place = model.add_rows(self._kept.G, -self._kept.values)

    def read(self, answer: Answer) -> None:
        self._pulls = self._kept.ids, answer.multipliers[self._place]

    def tighten(self, theta: Array, scores: Array, allowance: float) -> bool:
        kept = self._kept
        if not len(worst := over_rows(_worst_entries, self._design, self._bounds, scores, kept.ids, self._batch)):
            return False
        self._rounds += 1
        if self._rounds <= _ROUNDS_THAT_DROP:
            pulling = self._pulls[1] > 1e-9 * self._pulls[1].max()
            pulling[nearest(-kept.values - kept.G @ theta, self._batch // 2)] = True
            kept = kept[np.flatnonzero(pulling)]
        self._kept = kept | worst
        return True

    def widen(self) -> bool:
        if self._design.source and len(self._kept) > _MOST_BATCHES * self._batch:
            return False
        more = over_rows(_any_entries, self._design, self._bounds, self._kept.ids, 2 * len(self._kept))
        self._kept, self._rounds = self._kept | more, _ROUNDS_THAT_DROP
        return bool(len(more))


def _entries(design: Design, bounds: RowBounds, some: Array, distances: Array, quota: tuple[int, float]) -> Chosen:
    return Chosen.among(
        design, bounds.rows[some], bounds.signs[some], bounds.ids[some], distances, bounds.lower[some], quota
    )


def _any_entries(design: Design, bounds: RowBounds, kept: Array, count: int) -> Chosen:
    rest = np.flatnonzero(~np.isin(bounds.ids, kept))
    draws = np.random.default_rng(design.first_row).random(len(rest))
    return _entries(design, bounds, rest, draws, (count, count))


def _worst_entries(design: Design, bounds: RowBounds, scores: Array, kept: Array, count: int) -> Chosen:
    shortfall, lower = bounds.shortfall(scores), bounds.lower
    violated = np.flatnonzero(
        shortfall > np.where(lower == 0, 1e-11, 1e-12 * np.abs(lower)) + 1e-14 * np.abs(scores).max()
    )
    violated = violated[~np.isin(bounds.ids[violated], kept)]
    return _entries(design, bounds, violated, -shortfall[violated], (count, 2 * count))


def _on_entries(bounds: RowBounds, ids: Array, values: Array) -> Array:
    spread, here = np.zeros(len(bounds)), np.flatnonzero(np.isin(bounds.ids, ids))
    spread[here] = values[np.searchsorted(ids, bounds.ids[here])]
    return spread


class HingeRows:
    """A hinge: rows near the kink are kept exactly, with equal ones merged.

    Every other row is replaced by the line `slope * (margin - kink)`, for a slope in [-1, 0]. Such a line
    lies under the hinge, and all of them sum to one linear term.
    """

    def __init__(self, program: RowProgram, term: LossTerm, kink: float, scores: Array, slopes: Array) -> None:
        self._design, self.term, self._kink = program.design, term, kink
        self._batch = band_size(program)
        self.slopes = self._guessed = slopes
        self._distances = per_row(_distances, term, kink, scores)
        self._kept: Chosen = self._nearest(np.zeros(0, int), self._batch)

    def _quota(self, count: int) -> tuple[int, float]:
        """Ties are merged, so in memory they are free. Elsewhere each must travel."""
        return count, 4 * count if self._design.source else np.inf

    def _nearest(self, kept: Array, count: int) -> Chosen:
        return over_rows(_nearest_rows, self._design, self.term, self._distances, True, kept, self._quota(count))

    def add_to(self, model: Submodel) -> None:
        term, kept = self.term, self._kept
        first, self._group = _distinct(kept.G)
        self._weights = np.bincount(self._group, kept.values)
        self._place = model.add_rows(kept.G[first], np.full(len(first), -self._kink), term, self._weights)
        slope, total = over_rows(_lines, self._design, term, self._guessed, kept.ids)
        model.stand_in(term, slope, -self._kink * total)

    def read(self, answer: Answer) -> None:
        term = self.term
        self._price = answer.prices[term.column] if term.price is None else term.price
        if self._price > 0:
            shares = np.clip(answer.multipliers[self._place] / (self._price * self._weights), 0.0, 1.0)
            self.slopes = per_row(_overridden, self._design, self._guessed, self._kept.ids, -shares[self._group])

    def tighten(self, theta: Array, scores: Array, allowance: float) -> bool:
        term, design = self.term, self._design
        budget = None if term.price is None else allowance / max(term.price, 1e-300)
        quota = self._quota(max(self._batch, len(self._kept if design.source else self._weights) // 2))
        about = design, term, self._kink, self._guessed, self._distances, self._kept.ids
        total, missed, more = over_rows(_missed, *about, scores, budget and budget / design.n_rows, quota)
        term.remember(scores, total)
        if missed <= (1e-10 * total if budget is None else budget):
            return False
        self._kept |= more
        return bool(len(more))

    def widen(self) -> bool:
        if self._design.source and len(self._kept) > _MOST_BATCHES * self._batch:
            return False
        self._kept |= (more := self._nearest(self._kept.ids, 2 * len(self._weights)))
        return bool(len(more))


def _distances(term: LossTerm, kink: float, scores: Array) -> Array:
    return np.abs(term.signs * scores - kink)


def _overridden(design: Design, values: Array, rows: Array, others: Any) -> Array:
    values, (places, own) = values.copy(), design.locate(rows)
    values[own] = others[places] if np.ndim(others) else others
    return values


def _nearest_rows(
    design: Design, term: LossTerm, distances: Array, wanted: Array | bool, kept: Array, quota: tuple[int, float]
) -> Chosen:
    rows = np.flatnonzero(_overridden(design, wanted & (term.weights > 0), kept, False))
    return Chosen.among(
        design, rows, term.signs[rows], rows + design.first_row, distances[rows], term.weights[rows], quota
    )


def _lines(design: Design, term: LossTerm, slopes: Array, kept: Array) -> tuple[Array, float]:
    lines = _overridden(design, term.weights * slopes, kept, 0.0)
    return design.combine(lines * term.signs), float(lines.sum())


def _missed(
    design: Design,
    term: LossTerm,
    kink: float,
    slopes: Array,
    distances: Array,
    kept: Array,
    scores: Array,
    allowed: float | None,
    quota: tuple[int, float],
) -> tuple[float, float, Chosen]:
    """The loss, how much of it the lines miss, and the nearest rows that miss more than is `allowed` each."""
    margins = term.signs * scores
    losses = term.weights * term.loss.value(margins)
    missed = _overridden(design, losses - term.weights * slopes * (margins - kink), kept, 0.0)
    wanted = missed > (1e-10 * losses.mean() if allowed is None else allowed)
    return float(losses.sum()), float(missed.sum()), _nearest_rows(design, term, distances, wanted, kept, quota)
