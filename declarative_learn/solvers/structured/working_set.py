"""Row terms that a few rows settle. Each stand-in is a relaxation, tightened until no row objects."""

from __future__ import annotations

import numpy as np

from ...core.compiled import LossTerm, RowProgram
from ...core.types import Array, Matrix
from .submodel import Answer, Submodel, is_dense

_ROUNDS_THAT_DROP = 12  # after these, the set only grows, so it cannot cycle


def working_size(program: RowProgram) -> int:
    """An optimum rests on at most one row per variable; twice that leaves room for a rough guess."""
    return max(2 * program.design.size, 60)


def band_size(program: RowProgram) -> int:
    """The rows of a hinge to keep exactly. The dense method takes more for less than it costs to rule them out."""
    size = program.design.size
    return max(3 * size, min(1_000, 10_000_000 // size**2)) if is_dense(program) else working_size(program)


def nearest(distances: Array, count: int) -> Array:
    """The positions of the `count` smallest distinct values, with all their ties."""
    if len(distances) <= count:
        return np.arange(len(distances))
    pool = min(len(distances) - 1, 8 * count)
    distinct = np.unique(np.partition(distances, pool)[: pool + 1])
    if len(distinct) < count:
        distinct = np.unique(distances)
    return np.flatnonzero(distances <= distinct[:count][-1])


def _distinct(G: Matrix) -> tuple[Array, Array]:
    """One of each set of equal rows, and each row's set."""
    cells = np.ascontiguousarray(G if isinstance(G, np.ndarray) else G.toarray())
    _, first, group = np.unique(cells.view(f"V{cells[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
    return first, group


class BoundRows:
    """Bounds on rows: keep a few, add the worst violators, drop those with room."""

    def __init__(self, program: RowProgram) -> None:
        self._program, self._bounds = program, program.bounds
        self._batch, self._rounds = working_size(program), 0
        count = len(self._bounds)
        self.kept = np.sort(np.random.default_rng(0).choice(count, min(count, 2 * self._batch), replace=False))
        self.multipliers = np.zeros(count)

    def add_to(self, model: Submodel) -> None:
        kept = self._bounds[self.kept]
        self._place = model.add_rows(self._program.design.take(kept.rows, -kept.signs), -kept.lower)

    def read(self, answer: Answer) -> None:
        self.multipliers = np.zeros(len(self._bounds))
        self.multipliers[self.kept] = answer.multipliers[self._place]

    def tighten(self, scores: Array, allowance: float) -> bool:
        shortfall = self._bounds.shortfall(scores)
        lower = self._bounds.lower
        outside = shortfall > np.where(lower == 0, 1e-11, 1e-12 * np.abs(lower)) + 1e-14 * np.abs(scores).max()
        outside[self.kept] = False
        violated = np.flatnonzero(outside)
        if not violated.size:
            return False
        self._rounds += 1
        if self._rounds <= _ROUNDS_THAT_DROP:
            pulling = self.multipliers[self.kept] > 1e-9 * self.multipliers.max()
            pulling[nearest(-shortfall[self.kept], self._batch // 2)] = True
            self.kept = self.kept[pulling]
        worst = violated[nearest(-shortfall[violated], self._batch)]
        _, one_of_each = np.unique(shortfall[worst], return_index=True)
        self.kept = np.union1d(self.kept, worst if len(worst) <= 2 * self._batch else worst[one_of_each])
        return True

    def widen(self) -> bool:
        rest = np.setdiff1d(np.arange(len(self._bounds)), self.kept)
        self.kept = np.union1d(self.kept, np.random.default_rng(0).permutation(rest)[: 2 * len(self.kept)])
        self._rounds = _ROUNDS_THAT_DROP
        return bool(rest.size)


class HingeRows:
    """A hinge: rows near the kink are kept exactly, with equal ones merged.

    Every other row is replaced by the line `slope * (margin - kink)`, for a slope in [-1, 0]. Such a line
    lies under the hinge, and all of them sum to one linear term.
    """

    def __init__(self, program: RowProgram, term: LossTerm, kink: float, scores: Array, slopes: Array) -> None:
        self._design, self.term, self._kink = program.design, term, kink
        self._batch = band_size(program)
        self.slopes = slopes
        self._distance = np.where(term.weights > 0, np.abs(term.signs * scores - kink), np.inf)
        self._kept = np.zeros(len(scores), bool)
        self._keep_nearest(term.weights > 0, self._batch)

    def _keep_nearest(self, candidates: Array, count: int) -> bool:
        rows = np.flatnonzero(candidates & ~self._kept)
        self._kept[rows[nearest(self._distance[rows], count)]] = True
        return bool(rows.size)

    def add_to(self, model: Submodel) -> None:
        term, self._rows = self.term, np.flatnonzero(self._kept)
        G = self._design.take(self._rows, -term.signs[self._rows])
        first, self._group = _distinct(G)
        self._weights = np.bincount(self._group, term.weights[self._rows])
        self._place = model.add_rows(G[first], np.full(len(first), -self._kink), term, self._weights)
        lines = np.where(self._kept, 0.0, term.weights * self.slopes)
        model.stand_in(term, self._design.combine(lines * term.signs), -self._kink * lines.sum())

    def read(self, answer: Answer) -> None:
        term = self.term
        self._price = answer.prices[term.column] if term.price is None else term.price
        if self._price > 0:
            shares = np.clip(answer.multipliers[self._place] / (self._price * self._weights), 0.0, 1.0)
            self.slopes[self._rows] = -shares[self._group]

    def tighten(self, scores: Array, allowance: float) -> bool:
        term = self.term
        margins = term.signs * scores
        losses = term.weights * term.loss.value(margins)
        missed = np.where(self._kept, 0.0, losses - term.weights * self.slopes * (margins - self._kink))
        budget = 1e-10 * losses.sum() if term.price is None else allowance / max(term.price, 1e-300)
        if missed.sum() <= budget:
            return False
        return self._keep_nearest(missed > budget / len(missed), max(self._batch, len(self._weights) // 2))

    def widen(self) -> bool:
        return self._keep_nearest(self.term.weights > 0, 2 * len(self._weights))
