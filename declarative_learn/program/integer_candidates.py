"""From choices to a checked model. A convex solve finds the weights, and every count is then taken from the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..common.types import Array
from ..compile.integer_formulation import Formulation
from ..compile.integer_scope import error_counts
from ..data.passes import times
from ..solvers.base import Settings
from ..statement.solution import Solution, Standing
from ..statement.statement import Point, Statement
from ..statement.terms import LossSum, Nonzeros, WholeWeights, find
from ..verify.point import room_in
from .convex import find_point


class Candidates:
    """Keeps the best model that it is offered. These solves are short, and run even once the time is up."""

    def __init__(self, formulation: Formulation, settings: Settings) -> None:
        self._form, self._statement, self._scope = formulation, formulation.statement, formulation.scope
        self._settings = replace(settings, deadline=np.inf, verbose=False)
        self.best: Solution | None = None
        self.cost = np.inf
        self.floor = -np.inf  # the convex relaxation's optimum

    def _solved(self, statement: Statement) -> Solution | None:
        return find_point(statement, self._settings)

    def _wrong(self, scores: Array) -> Array:
        rows = self._form.rows
        margins = scores[rows] * self._statement.data.y[rows] if rows.size else np.zeros(0)
        return margins < 1 - self._settings.tol if self._scope.unit_margin else margins <= 0

    def offer(self, wrong: Array, used: Array, w: Array) -> None:
        form, points = self._form, np.round(w) * used[self._statement.data.column_of] + 0.0
        found = None
        # A count alone is the same all over a region, whose corners are poor models.
        if not wrong.all() and not form.counted(wrong, 0, points).cost.variables():
            found = self._solved(form.widest(wrong, used, points))
        if found := found or self._solved(form.fixed(wrong, used, points)):
            self._recount(found)

    def _recount(self, found: Solution) -> None:
        statement, point = self._statement, found._point
        assert point is not None
        scores = times(statement.data.X, point.w) + point.b  # as `predict` computes them
        others = {**point.others, **{each.id: point.w for each in statement.parts(WholeWeights)}}
        point = Point(statement, point.w, point.b, scores, others)
        counted = self._form.counted(self._wrong(scores), int(statement.data.in_use(point.w).sum()), np.round(point.w))
        cost, slacks, standings = float(point.value(counted.cost)), {}, {}
        for name, block in statement.blocks.items():
            slacks[name], binding = found.slacks[name], found._standings[name].binding
            if any(list(find(each, LossSum | Nonzeros)) for each in block):
                rooms = np.concatenate([room_in(point.fix(each)) for each in counted.blocks[name]]) + 0.0
                if (rooms < np.minimum(slacks[name], 0.0) - self._settings.tol).any():
                    return
                slacks[name], binding = rooms, bool(rooms.min() <= self._settings.tol)
            standings[name] = Standing(binding)
        if cost < self.cost:
            self.cost, objective = cost, (-cost if statement.maximize else cost) + 0.0
            self.best = replace(
                found, objective=objective, duals={}, row_duals=None, slacks=slacks, _standings=standings, _point=point
            )

    def start(self) -> None:
        """Round a convex fit, so that there is a model however soon the search stops."""
        form, used = self._form, np.ones(self._form.used.size, bool)
        if (fit := self._solved(form.relaxed(used))) is None or fit.w is None:
            return
        if not form.rows.size and fit.objective is not None and fit.gap is not None:
            cost = -fit.objective if self._statement.maximize else fit.objective
            self.floor = cost - abs(cost * fit.gap)
        if form.selects:
            used = self._strongest(fit.w)
            fit = self._solved(form.relaxed(used))
        if fit is None or fit.w is None:
            return
        for points in self._roundings(fit.w) if form.is_whole else [None]:
            rounded = fit if points is None else self._solved(form.relaxed(used, points))
            if rounded is not None and (point := rounded._point) is not None:
                for shift in dict.fromkeys([self._best_shift(point.scores), 0.0]):
                    scores = point.scores + shift
                    self.offer(self._wrong(scores) | self._too_close(scores), used, point.w)

    def _too_close(self, scores: Array) -> Array:
        rows = self._form.rows
        return np.abs(scores[rows]) < self._scope.margins()[0][rows] / 2

    def _strongest(self, w: Array) -> Array:
        """As many columns as the limit on features allows. Those whose weight cannot be 0 come first."""
        strength = np.where((self._scope.low > 0) | (self._scope.high < 0), np.inf, np.abs(w) * self._scope.spreads)
        order = np.argsort(-np.bincount(self._statement.data.column_of, strength), kind="stable")
        return np.isin(np.arange(len(order)), order[: self._statement.most_columns])

    def _roundings(self, w: Array) -> Iterator[Array]:
        """The fit, the fit stretched over the range of points (a count of errors is blind to that), and no points."""
        low, high = np.ceil(self._scope.low), np.floor(self._scope.high)
        limits = np.where(w > 0, high, low)
        shares = w[limits != 0] / limits[limits != 0]
        stretched = w / (np.abs(shares).max(initial=0.0) or 1.0)
        yield from np.unique(np.clip(np.round([w, stretched, 0 * w]), low, high) + 0.0, axis=0)

    def _best_shift(self, scores: Array) -> float:
        """The change of intercept that makes the fewest errors."""
        data, rows = self._statement.data, self._form.rows
        if not rows.size or not data.design.intercept or self._scope.unit_margin:
            return 0.0
        error_costs = np.sum([self._form.error_costs(atom) for atom in error_counts(self._statement)], axis=0)
        levels, level_of = np.unique(scores[rows], return_inverse=True)
        errors = np.append(0.0, np.cumsum(np.bincount(level_of, error_costs * data.y[rows])))
        edge = self._scope.margins()[0].max()
        cuts = np.concatenate([[levels[0] - edge], (levels[1:] + levels[:-1]) / 2, [levels[-1] + edge]])
        return -float(cuts[errors.argmin()])
