"""The gradient and Hessian of the smooth losses at a point, at no more cost than they are worth.

A Gram matrix over d columns costs about d/64 Newton steps. Where that matters, the last one is kept, with a BFGS
update, for as long as the steps converge fast. A new one is amended from the last, or estimated from the rows that
curve most.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import lapack

from ...common.types import Array
from ...compile.problem import Problem
from ...data.passes import over_rows, thinned
from ...statement.terms import RowTerm

# Where a pass is a round trip, one pass tries all these lengths of a step.
TRIAL_LENGTHS = 0.5 ** np.r_[0.25, 0.5:4:0.5, 4:12, 12:49:3]
Line = tuple[Array, Array]  # the scores at a step's two ends
_WORTH_KEEPING, _DEAR = 1e6, 1e8  # multiplications
_STALE = 0.1  # a row whose curvature has changed by a smaller share keeps its part in the Hessian
_TALL = 3_000  # rows for each column; a sample's Hessian then serves for the first step


class Curvature:
    def __init__(self, problem: Problem, inherited: Array | None, may_approximate: bool) -> None:
        self._design = design = problem.design
        self._conic, self._is_single = problem.conic, design.gains_by_single
        self._frugal = may_approximate and design.size >= 32 and design.n_rows / design.width * design.size**2 > _DEAR
        self._gain, self._age, self._is_near = np.inf, 1, False
        self._frugal = self._frugal and (not design.access.has_latency or self.share < 1)
        is_worth_keeping = design.n_rows * (design.size + 8) ** 2 > _WORTH_KEEPING
        self._spares = may_approximate and is_worth_keeping and not design.access.has_latency
        is_tall = design.n_rows > _TALL * design.size * design.width
        self.matrix = inherited if self._frugal or (self._spares and is_tall) else None
        self.is_exact = False  # or nearly, on every row
        self._is_amended = False  # then it is cheap to amend again
        self._whole: tuple[Array, Array] | None = None  # the rows' curvatures, and the Hessian of them all

    @property
    def share(self) -> float:
        """Of rows that live elsewhere, how many go into the Hessian that comes with a pass. Near the end, none."""
        design = self._design
        if self._frugal and self._is_near and self.matrix is not None:
            return 0.0
        return max(20 / design.size, 2_000 * design.size / design.n_rows) if self._frugal else 1.0

    def adopt(self, matrix: Array, is_exact: bool) -> Array:
        self.matrix, self.is_exact = matrix, is_exact
        return matrix

    def at(self, curvatures: Callable[[], list[Array]]) -> Array:
        self.is_exact = False
        if self.matrix is None:
            amended = self._amended(of_losses := curvatures())
            self._is_amended = amended is not None
            self.matrix = self._built(of_losses) if amended is None else amended
        return self.matrix

    def _built(self, curvatures: list[Array]) -> Array:
        design = self._design
        budget = max(128 * design.width * design.n_rows // design.size, 12 * design.size * design.width)
        about = curvatures, budget if self._frugal else np.inf
        matrix, self.is_exact = design.hessian(*about, np.float32 if self._is_single else np.float64)
        if self._is_single and not self._outweighs_rounding(matrix, matrix):
            (matrix, self.is_exact), self._is_single = design.hessian(*about), False
        if self._spares and self.is_exact and design.width == 1:
            self._whole = sum(curvatures[1:], curvatures[0]), matrix
        return matrix

    def _amended(self, curvatures: list[Array]) -> Array | None:
        """The last whole one, set right on the rows whose curvature has changed much, as a rare column's do."""
        if self._whole is None:
            return None
        (before, whole), now = self._whole, sum(curvatures[1:], curvatures[0])
        is_stale = np.abs(change := now - before) > _STALE * before
        if 8 * np.count_nonzero(is_stale) > len(now):
            return None
        gained, lost = (self._design.gram(np.maximum(way * change * is_stale, 0.0)) for way in (1, -1))
        self.is_exact = self._outweighs_rounding(matrix := whole + gained - lost, whole)
        return matrix if self.is_exact else None

    def _outweighs_rounding(self, hessian: Array, rounded: Array) -> bool:
        """Whether, with the penalty, it curves every way by far more than single precision may have lost."""
        size = len(hessian)
        rest = hessian + self._conic.dense_P[:size, :size] - self._design.single_rounding(rounded)
        return not lapack.dpotrf(rest.T, overwrite_a=True, clean=False)[1]

    def stepped(self, gain: float, length: float, size: float) -> None:
        """Judge the matrix by the step that it gave."""
        # An estimate can miss a direction, as of a rare column. Elsewhere it is recent, so slowness shows it too.
        if not self.is_exact and (length < 0.2 or (self._design.access.has_latency and gain > 0.1 * self._gain)):
            self._frugal = False
        is_slow = self._age >= self._design.size / 200 and gain > 0.1 * self._gain
        has_hardly_moved = self._spares and gain < (
            3e-2 * size if self.is_exact else 1e-2 * min(self._gain, 3e-2 * size)
        )
        if not (self._frugal or has_hardly_moved) or is_slow or self._is_amended or not 0.4 < length <= 1:
            self.matrix = None
        self._is_near = length == 1 and gain < 1e-2 * size
        self._gain, self._age = gain, 1 if self.matrix is None else self._age + 1

    def update(self, move: Array, change: Array) -> None:
        if self.matrix is not None and (bend := move.dot(change)) > 0:
            expected = self.matrix.dot(move)
            if (expected_bend := move.dot(expected)) > 0:
                both = np.array([change, expected])
                self.matrix = self.matrix + (both.T / (bend, -expected_bend)).dot(both)


@dataclass(frozen=True)
class Evaluation:
    """By loss column. Where a pass is a round trip, the Hessians come along in case they are needed."""

    losses: tuple[RowTerm, ...]
    gradients: dict[int, Array]
    hessians: dict[int, Array] = field(default_factory=dict)
    is_exact: bool = True  # the Hessians are of all rows
    curved_rows: int | None = None  # those that tie within a block count once
    along: dict[int, Array] = field(default_factory=dict)  # the totals at the trial lengths of the step that led here


def evaluate(problem: Problem, theta: Array, share: float, step_from: Array | None) -> tuple[Array, Evaluation]:
    """The scores too. The losses remember their totals there. `share` of the rows may go into a Hessian."""
    if not problem.design.access.has_latency:
        scores, gradients = _swept(problem, theta)
        return scores, Evaluation(problem.losses, gradients)
    scores = problem.design.scores(theta)
    totals, gradients, hessians, dropped, curved, along = over_rows(_on_block, problem, theta, share, step_from)
    for term in problem.losses:
        term.remember(scores, totals[term.column])
    return scores, Evaluation(problem.losses, gradients, hessians, not dropped, curved if share else None, along)


def _swept(problem: Problem, theta: Array) -> tuple[Array, dict[int, Array]]:
    design, smooth = problem.design, [term for term in problem.losses if term.loss.is_smooth]
    if not smooth:
        return design.scores(theta), {}
    scores, _, gradient = smooth[0].swept(design, theta)
    return scores, {smooth[0].column: gradient} | {
        term.column: design.combine(term.gradient(scores)) for term in smooth[1:]
    }


def _on_block(problem: Problem, theta: Array, share: float, step_from: Array | None) -> tuple[object, ...]:
    design, (scores, gradients) = problem.design, _swept(problem, theta)
    hessians, dropped, curved, budget = {}, 0, 0, max(int(share * design.n_rows), design.size)
    for term in problem.losses:
        if share and term.column in gradients:
            weights = term.curvatures(scores)
            count = int(np.count_nonzero(weights))
            hessians[term.column] = design.gram(weights if count <= budget else thinned(weights, budget))
            dropped += max(count - budget, 0)
            curved += len(np.unique(term.arguments(scores)[weights != 0])) if count < design.n_rows else count
    totals = {term.column: term.total(scores) for term in problem.losses}
    along = {} if step_from is None else totals_along(problem, (step_from, scores))
    return totals, gradients, hessians, dropped, curved, along


def totals_along(problem: Problem, line: Line) -> dict[int, Array]:
    """By column, each loss at each trial length."""
    start, move = line[0], line[1] - line[0]
    return {
        term.column: np.array([term.total(start + length * move) for length in TRIAL_LENGTHS])
        for term in problem.losses
    }
