"""The form that the wide methods solve, and how far a point is from its optimum."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...common.process import cached_property
from ...common.types import Array, Matrix
from ...compile.candidate import Outcome
from ...statement.terms import RowTerm

_FEASIBILITY = 10.0  # a violation counts this many times a gap of the same size


@dataclass(frozen=True)
class WidePenalty:
    """Σ ½ curvature v² + cost v + l1 |v|, with low <= v <= high."""

    curvature: Array
    cost: Array
    l1: Array
    low: Array
    high: Array

    def __getitem__(self, chosen: Array) -> WidePenalty:
        return WidePenalty(
            self.curvature[chosen], self.cost[chosen], self.l1[chosen], self.low[chosen], self.high[chosen]
        )

    @cached_property
    def kinked(self) -> Array:
        return np.flatnonzero((self.l1 > 0) | (self.low > -np.inf) | (self.high < np.inf))

    @cached_property
    def flat(self) -> Array:
        return np.flatnonzero(self.curvature == 0)

    @cached_property
    def give(self) -> Array:
        """The inverse curvature, or 0 where there is none."""
        with np.errstate(divide="ignore"):
            give = 1 / self.curvature
        give[self.flat] = 0.0
        return give

    def nearest(self, v: Array, stiffness: Array) -> Array:
        """The proximal point of the L1 term and the bounds."""
        reach = self.l1 / stiffness
        return np.clip(v - np.clip(v, -reach, reach), self.low, self.high)

    def resistance(self, v: Array, force: Array) -> Array:
        """As much of `force` as the L1 term and the bounds can balance at v."""
        least = np.where(v <= self.low, -np.inf, np.where(v > 0, self.l1, -self.l1))
        most = np.where(v >= self.high, np.inf, np.where(v < 0, -self.l1, self.l1))
        return np.clip(force, least, most)


@dataclass(frozen=True)
class Terms:
    """Functions of one margin each: signs * (the value of the row).

    Each is the most of alpha * (level - margin), for floor <= alpha <= cap: a kink, an inequality (no cap) or an
    equality (no floor either). But in a `smooth` span it is that loss, which has its rows' caps for weights, and
    takes their margins for scores.
    """

    rows: Array
    signs: Array
    levels: Array
    floors: Array
    caps: Array
    sizes: Array  # what a violation is measured against
    smooth: tuple[tuple[RowTerm, slice], ...]

    def aims(self, tol: float) -> Array:
        """Levels raised by a hair. Falling short of a margin can cost a huge C; overshooting costs little."""
        is_margin = (self.floors == 0) & (self.levels > 0)
        return self.levels + np.where(is_margin, 0.1 * tol * np.minimum(self.levels, self.sizes), 0.0)


@dataclass(frozen=True)
class Estimate:
    v: Array
    alpha: Array
    steps: int = 0
    outcome: Outcome = Outcome.FAILED
    measured: Measured | None = None  # at this very v and alpha


@dataclass(frozen=True)
class Measured:
    objective: float
    gap: float
    error: float  # the relative gap or the weighted violation, whichever is worse
    alpha: Array  # with each smooth term's taken from its derivative, as the check will
    margins: Array
    force: Array  # minus the gradient of the Lagrangian's smooth part


@dataclass(frozen=True)
class WideProblem:
    """Minimise the penalty plus the terms over v = (w, b, helper variables). The rows are X w + b, then G v."""

    X: Matrix
    G: Matrix
    penalty: WidePenalty
    terms: Terms
    units: Array  # standardised units in one unit of each variable
    constant: float
    negligible: float

    def origin(self) -> Estimate:
        return Estimate(np.clip(0.0, self.penalty.low, self.penalty.high), np.zeros(len(self.terms.rows)))

    def over(self, variables: Array) -> WideProblem:
        """With every other weight held at 0. `variables` is sorted, and has all those after the weights."""
        X = self.X[:, variables[variables < self.X.shape[1]]]
        X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else X
        return replace(self, X=X, G=self.G[:, variables], penalty=self.penalty[variables], units=self.units[variables])

    def margins(self, v: Array) -> Array:
        d = self.X.shape[1]
        return self.terms.signs * np.concatenate([self.X @ v[:d] + v[d], self.G @ v])[self.terms.rows]

    def per_row(self, values: Array) -> Array:
        return np.bincount(self.terms.rows, values, self.X.shape[0] + self.G.shape[0])

    def combine(self, alpha: Array) -> Array:
        """The transpose of `margins`."""
        (n, d), on_rows = self.X.shape, self.per_row(alpha * self.terms.signs)
        combined = np.concatenate([self.X.T @ on_rows[:n], [on_rows[:n].sum()], np.zeros(self.G.shape[1] - d - 1)])
        if self.G.nnz:
            combined += self.G.T @ on_rows[n:]
        return combined

    @cached_property
    def _squared(self) -> Matrix:
        return self.X.power(2)

    def column_squares(self, weights: Array) -> Array:
        """For each variable, the weighted sum of its squared entries in the data rows."""
        X = self.X
        squares = np.einsum("i,ij,ij->j", weights, X, X) if isinstance(X, np.ndarray) else weights @ self._squared
        return np.concatenate([squares, [weights.sum()], np.zeros(self.G.shape[1] - X.shape[1] - 1)])

    def row_squares(self, factors: Array) -> Array:
        X = self.X
        return np.einsum("ij,ij,j->i", X, X, factors) if isinstance(X, np.ndarray) else self._squared @ factors

    def measure(self, v: Array, alpha: Array, margins: Array | None = None) -> Measured:
        """An estimate of the duality gap, to decide when to stop. v must be within its bounds."""
        terms, penalty, alpha = self.terms, self.penalty, alpha.copy()
        margins = self.margins(v) if margins is None else margins
        short, is_hard = terms.levels - margins, np.isinf(terms.caps)
        values = np.where(is_hard, 0.0, np.where(short > 0, terms.caps, terms.floors)) * short
        gaps = np.abs(values - alpha * short)
        for loss, span in terms.smooth:
            values[span] = loss.weights * loss.loss.value(loss.arguments(margins[span]), loss.target)
            if loss.loss.is_smooth:
                alpha[span], gaps[span] = -loss.gradient(margins[span]), 0.0
            else:
                gaps[span] = values[span] - alpha[span] * loss.short(margins[span])
        violation = (np.where(terms.floors < 0, np.abs(short), short) / terms.sizes).max(where=is_hard, initial=0.0)

        kinked, flat, bend = penalty.kinked, penalty.flat, penalty.curvature * v
        objective = values.sum() + 0.5 * (v @ bend) + v @ penalty.cost + penalty.l1[kinked] @ np.abs(v[kinked])
        force = self.combine(alpha)
        force -= bend
        force -= penalty.cost
        # `bend` is spent, and fresh memory for a vector this long costs more than the arithmetic.
        reach = np.abs(np.multiply(v, self.units, out=bend), out=bend).max(initial=1.0)
        residual = force.copy() if len(kinked) else force
        residual[kinked] -= penalty[kinked].resistance(v[kinked], force[kinked])
        gap = gaps.sum() + reach * np.abs(residual[flat] / self.units[flat]).sum()
        gap += 0.5 * (residual @ np.multiply(residual, penalty.give, out=bend))
        objective += self.constant
        error = np.maximum(gap / max(abs(objective), self.negligible), _FEASIBILITY * violation)
        return Measured(float(objective), float(gap), float(error), alpha, margins, force)
