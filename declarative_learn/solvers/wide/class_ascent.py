"""Dual ascent for three or more classes under a ridge alone: all of one row's multipliers at a time.

They are the row's weight times shares of the classes, which sum to 1. The intercepts are held as in `ascent.py`.
"""

from __future__ import annotations

import numpy as np

from ...common.process import alone
from ...common.types import Array
from ...data.classes import MarginMatrix
from ..base import Settings
from ..rows import as_rows
from .problem import Measured, WideProblem


def is_ridge_on_classes(problem: WideProblem) -> bool:
    X, terms, penalty = problem.X, problem.terms, problem.penalty
    if not isinstance(X, MarginMatrix) or not X.is_whole or problem.G.shape != (0, X.shape[1] + 1):
        return False
    is_one_loss = len(terms.smooth) == 1 and terms.smooth[0][1] == slice(0, len(terms.rows))
    curvature, d = penalty.curvature[:-1].reshape(-1, X.n_classes), X.X.shape[1]
    is_ridge = curvature[:d].all() and not curvature[d:].any() and np.allclose(curvature, curvature[:, :1], 1e-12, 0)
    return bool(is_one_loss and is_ridge and len(penalty.kinked) == 1 and not penalty.cost.any())


class ClassState:
    """The shares, and the weights that they imply, laid out for `class_loops.sweep`."""

    def __init__(self, problem: WideProblem, entries_per_call: int) -> None:
        with alone:
            from . import class_loops, loops

        table, terms, (term, _) = problem.X, problem.terms, problem.terms.smooth[0]
        (n, d), K = table.X.shape, table.n_classes
        self._problem, self._sweep, self.is_smooth = problem, class_loops.sweep, term.loss.is_smooth
        self._level = np.nan if term.loss.is_entropy else term.loss.level
        self.visits, self.gains = terms.rows[: len(terms.rows) // (K - 1)], np.zeros(n)
        self._data, caps = as_rows(table.X), np.bincount(self.visits, terms.caps[: len(self.visits)], n)
        self._inverse = np.append(1 / problem.penalty.curvature[: d * K : K], 0.0)
        norms = loops.row_norms(self._data, self._inverse)
        self._inverse[d] = table.intercept * loops.intercept_give(norms, caps.sum())
        self._rows = table.labels.astype(np.intp), caps, np.maximum(norms + self._inverse[d], 1e-9 / caps.max())
        self._weights, self._anchors, self._shares = np.zeros((d + 1, K)), np.zeros(K), np.eye(K)[table.labels]
        self._per_call = max(entries_per_call * n // max(table.X.size * K, 1), 1)

    @property
    def alpha(self) -> Array:
        return self._problem.X.of_rivals(self._shares.T)[self._problem.terms.rows] * self._problem.terms.caps

    def sweep(self, order: Array, idle: float, settings: Settings) -> tuple[float, float]:
        gap, about = 0.0, (self._data, self._rows, self._weights, self._inverse, self._shares, self._level)
        for start in range(0, len(order), self._per_call):
            gap += self._sweep(*about, order[start : start + self._per_call])
            if settings.expired:
                break
        move, self._anchors = self._weights[-1] - self._anchors, self._weights[-1].copy()
        self._weights[-1] += move
        return gap + move @ move / (self._inverse[-1] or 1.0), 0.0

    def dwell(self, order: Array, rng: np.random.Generator, settings: Settings) -> int:
        return 0

    def measure(self) -> tuple[Array, Measured]:
        problem, table, rows = self._problem, self._problem.X, self.visits
        v = np.concatenate([self._weights[:-1].ravel(), self._anchors[: table.intercept * table.n_classes], [0.0]])
        margins = problem.margins(v)
        if self.is_smooth and table.intercept:
            # The intercepts' slopes cost the gap in proportion, not squared. One Newton step removes them.
            term, own = (
                problem.terms.smooth[0][0],
                MarginMatrix(np.zeros((len(rows), 0)), table.labels[rows], table.n_classes, True),
            )
            q = own.by_class((q := term.curvatures(margins))[:-1], q[-1])
            slope, bend = term.gradient(margins) @ own, np.diag(q.sum(axis=1)) - (q / q.sum(axis=0)) @ q.T
            if (np.abs(slope) < 0.1 * bend.diagonal()).all():
                v[-1 - table.n_classes : -1] += (step := -np.linalg.lstsq(bend, slope, rcond=1e-12)[0])
                margins = margins + own @ step
        return v, problem.measure(v, self.alpha, margins)
