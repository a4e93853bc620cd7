"""Meet counted rates by a search around the convex program.

Each rate has a multiplier, which adds to the cost of predicting its rows positive. The losses are reweighted
by those costs, and a negative cost flips a label. Every such fit keeps all the convex constraints; its
intercept is then moved to meet the rates, and the most accurate model that does is kept.

Convex bounds on rates would need no search, but they cost much accuracy and refuse demands that can be met.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..common.errors import UnsupportedError
from ..common.types import Array, Expression
from ..compile.lower import lower
from ..data.passes import over_rows, per_row, times
from ..diagnose import explain
from ..diagnose.rate_conflict import find_rate_conflict
from ..solvers.base import Settings, Solver
from ..statement.solution import Solution, Standing
from ..statement.statement import Point, Statement
from ..statement.terms import LossSum, find, substitute
from ..verify.point import Examined, examine
from ..verify.verdict import unproven, verdict
from .convex import solve_convex
from .threshold import ROUNDING, promising_shifts

RATE_SEARCH = "rate search"
_FITS = 24, 70  # for one pair of opposed conditions, and for more


@dataclass(frozen=True)
class _Candidate:
    accuracy: float
    examined: Examined


def search_rates(statement: Statement, named: Solver | None, settings: Settings) -> Solution:
    if not list(find(statement.cost, LossSum)):
        raise UnsupportedError(
            f"The rate constraint {explain.named(statement.descriptions, list(statement.rates)[:1])} is met by "
            "reweighting a loss, and the objective has no p.loss. Use SoftMarginSVM or LogisticRegression."
        )
    free = solve_convex(replace(statement, rates={}), named, settings)
    if free._point is None or free.violation is None or free.violation > settings.tol:
        return free
    search = _Search(statement, named, settings)
    if search.meets_rates(free._point):
        return search.with_rates(free, free._point)
    search.offer(free._point)
    fits = search.run(free._point)
    ran = unproven(free.solver, RATE_SEARCH, explain.rate_search_message(statement), stopped=True, iterations=fits)
    if search.best is None:
        if conflict := find_rate_conflict(statement, settings):
            message = explain.conflict_message(statement, conflict)
            return verdict(ran, conflict=conflict, message=message)
        return ran
    found = search.best.examined
    message = f"The rates hold as counted. This is the most accurate of {fits} fits; a better model may exist."
    solution = verdict(
        ran, settings.tol, is_local=True, message=message, _stopped_short=settings.expired, **found.evidence()
    )
    return search.with_rates(solution, found.point, searched=True)


def _weight_of_correct(weights: Array, y: Array, predicted: Array) -> float:
    return float(weights @ (predicted == (y > 0)))


def _gains(weights: Array, y: Array, groups: list[Array], costs: list[Array]) -> Array:
    return weights * y - sum(np.append(cost, 0.0)[group] for cost, group in zip(costs, groups, strict=True))


class _Search:
    def __init__(self, statement: Statement, named: Solver | None, settings: Settings) -> None:
        self._statement, self._named, self._settings = replace(statement, rates={}), named, settings
        self._rates, self._data = statement.rates, statement.data
        self._limits = [limit for block in statement.rates.values() for limit in block]
        self._lowered = lower(self._statement)
        self.best: _Candidate | None = None

    def _predicted(self, point: Point) -> Array:
        """Computed as `predict` computes it, so that the rates hold there to the last row."""
        w, b = point.w, point.b
        return per_row(lambda design: times(design.raw, w) + b > 0, self._data.design)

    def meets_rates(self, point: Point) -> bool:
        predicted = self._predicted(point)
        return all(limit.room(limit.rates(predicted)) >= -ROUNDING for limit in self._limits)

    def with_rates(self, solution: Solution, point: Point, searched: bool = False) -> Solution:
        predicted, slacks, standings = self._predicted(point), dict(solution.slacks), dict(solution._standings)
        for name, block in self._rates.items():
            room = np.array([max(limit.room(limit.rates(predicted)), 0.0) for limit in block])
            tightest = block[room.argmin()]
            # A count moves in steps, so a limit binds once the search has had to bring it within a few of them.
            near = room.min() <= max(2 / tightest.sizes.min(), 0.005)
            binds = searched and (bool(near) or len(self._limits) == 1)
            convex = standings.get(name, Standing(False))
            rate = float(tightest.achieved(tightest.rates(predicted)))
            standings[name] = replace(convex, binding=convex.binding or binds, rate=rate)
            slacks[name] = np.append(slacks.get(name, []), room + 0.0)
        return replace(solution, slacks=slacks, _standings=standings)

    def offer(self, point: Point) -> None:
        for shift in promising_shifts(point, self._limits, self._lowered.bounds):
            moved = replace(
                point, statement=self._statement, b=point.b + shift, scores=per_row(np.add, point.scores, shift)
            )
            accuracy = over_rows(_weight_of_correct, self._data.weights, self._data.y, self._predicted(moved))
            if (self.best and accuracy <= self.best.accuracy) or not self.meets_rates(moved):
                continue
            if (found := examine(self._lowered, moved, tol=self._settings.tol)).violation <= self._settings.tol:
                self.best = _Candidate(accuracy, found)
                return

    def run(self, free: Point) -> int:
        """Each multiplier's step grows until its condition changes sides, then halves: bracket, then bisect."""
        matrices, levels = zip(*(limit.conditions() for limit in self._limits), strict=True)
        M, h = block_diag(*matrices), np.concatenate(levels)
        sizes = np.concatenate([limit.sizes for limit in self._limits])
        is_simple = len(self._limits) == 1 and len(h) <= 2
        budget, data = _FITS[not is_simple], self._data
        total, count = over_rows(lambda weights: (weights.sum(), np.count_nonzero(weights)), data.weights)
        # At first, a step moves a row's cost by a fraction of a typical weight.
        steps = 0.3 * np.where(M != 0, sizes, np.inf).min(axis=1) / count
        steps /= np.sqrt((np.abs(M) @ np.abs(M).sum(axis=0)) / np.abs(M).sum(axis=1) ** 2)
        multipliers, sides, crossed = np.zeros(len(h)), np.zeros(len(h)), np.zeros(len(h), bool)
        predicted, fits = self._predicted(free), 1
        while fits < budget and not self._settings.expired:
            rates = np.concatenate([limit.rates(predicted) for limit in self._limits])
            # Several conditions seldom land on their edges together, so aim inside them, by less and less.
            inside = (
                0.0 if is_simple else np.minimum(np.minimum(np.abs(h), 1 - np.abs(h)) / 4, 0.01) * (1 - fits / budget)
            )
            side = np.where(M @ rates > h - inside + ROUNDING, 1.0, np.where(multipliers > 0, -1.0, 0.0))
            crossed |= side * sides < 0
            growth = np.where(crossed, 0.5 if is_simple else 1.15, 2.0 if is_simple else 1.4)
            steps *= np.where(side * sides < 0, 0.5, np.where(side * sides > 0, growth, 1.0))
            if not (steps * np.abs(side) > 3e-4 * multipliers).any() or multipliers.max() > 1e3:
                break
            multipliers, sides = np.maximum(multipliers + side * steps, 0.0), side
            per_group = np.split(total * (multipliers @ M) / sizes, np.cumsum([m.shape[1] for m in matrices])[:-1])
            gains = per_row(_gains, data.weights, data.y, [limit.group for limit in self._limits], per_group)
            predicted, fits = self._fit(gains), fits + 1
            best = self.best.accuracy / total if self.best else np.nan
            self._settings.report(f"fit {fits:>3}  worst excess {(M @ rates - h).max():+.4f}  best accuracy {best:.4f}")
        return fits

    def _fit(self, gains: Array) -> Array:
        """Fit with each row worth `gains` if predicted positive. Returns the predictions."""

        def reweighted(part: Any) -> Expression | None:
            return (
                LossSum(part.args[0], part.args[1], part.rows, part.loss, gains) if isinstance(part, LossSum) else None
            )

        statement = replace(self._statement, objective=substitute(self._statement.objective, reweighted))
        solution = solve_convex(statement, self._named, replace(self._settings, verbose=False))
        if solution._point is None:  # unbounded: the flipped labels are separable, so a fit would follow them
            return per_row(np.greater, gains, 0)
        self.offer(solution._point)
        return self._predicted(solution._point)
