"""A lower bound on the optimum, by weak duality. It assumes nothing about where the optimum lies.

Cheap attempts come first. Most programs need only the first: under a penalty, the intercept is the one variable
whose slope has to be cancelled.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..compile.candidate import Candidate
from ..compile.lowered import Lowered
from ..core.least_norm import FEW_ROWS, LeastNorm
from ..core.passes import at_hand, per_row
from ..core.statement import Point
from ..core.types import Array
from .conic_multipliers import ConicMultipliers, ConicRows
from .lines import Lines, Movable, Totals
from .repair import Bound, Columns, Repair, Start
from .separable import Separable
from .survey import MOST_FREE_COLUMNS, Survey

_HANDFUL, _FEW_HELPERS = 20, 600
_MANY_HELPERS = 100  # as full columns, they would cost the cube of their number


@dataclass(frozen=True)
class _Plan:
    absorbs: bool
    start: Start
    exactly: bool = False
    is_quick: bool = False  # takes a handful of helpers as full columns, which spares a sparse factor


_USUAL = _Plan(True, Start.AS_GIVEN)
_PLANS = (
    replace(_USUAL, is_quick=True),
    *(_Plan(absorbs, start) for start in (Start.AS_GIVEN, Start.INWARD, Start.PRUNED) for absorbs in (True, False)),
    *(_Plan(False, start, exactly=True) for start in Start),
    *(_Plan(True, start, exactly=True) for start in (Start.AS_GIVEN, Start.INWARD)),
)


class Lagrangian:
    """At a point whose lowered variables are y. `size` is that of the objective, and `level` its value there."""

    def __init__(self, lowered: Lowered, point: Point, y: Array, given: Candidate, level: float, size: float) -> None:
        self._lowered, self._point, self._y, self._level, self._size = lowered, point, y, level, size
        self._data, conic = lowered.statement.data, lowered.conic
        self._rows, self._separable = ConicRows(lowered, y, size), Separable(lowered, level)
        assert given.z is not None
        self.z = conic.cones.into_dual(given.z) if len(conic.b) else given.z
        prices = self._prices()
        self._costs = conic.c.copy()
        self._costs[list(prices)] -= list(prices.values())
        arguments = tuple(point.arguments(term) for term in lowered.losses)
        of_losses = lowered.losses, arguments, prices, given.slopes, given.touching, lowered.score_unit
        self._about = self._data.design, point.scores, lowered.bounds, given.bound_multipliers, *of_losses
        self._given = Survey(lowered, per_row(Lines, *self._about, 0.0))
        self._pruned: Survey | None = None
        self._totals, _ = self._given.taken(len(self._columns(_USUAL).full), takes_edges=False, exactly=False)
        if conic.cones.linear:
            self._price_bounds()

    def _prices(self) -> dict[int, float]:
        """Of each loss. One that stands in a constraint has the price that the constraint's multiplier gives it."""
        lowered, conic = self._lowered, self._lowered.conic
        if all(term.price is not None for term in lowered.losses):
            return {term.column: max(term.price or 0.0, 0.0) for term in lowered.losses}
        is_helper = lowered.is_helper & ~self._separable.absorbed
        found = ConicMultipliers(self._rows, self.z, conic.c, np.zeros(len(self.z), bool), is_helper)
        # The prices stay fixed from here on, so the helpers that they depend on are balanced first.
        for _ in range(3 if is_helper.any() and len(self.z) else 0):
            generators, none = found.generators(), np.zeros(0)
            assert generators is not None
            factor = LeastNorm(np.zeros((generators.shape[0], 0)), generators[:, is_helper], may_use_qr=False)
            found.move(factor.solve(np.zeros(generators.shape[0]), none, -found.gradient(False)[0][is_helper])[2])
        self.z, gradient = found.z, found.gradient(False)[0]
        return {term.column: max(gradient[term.column], 0.0) for term in lowered.losses}

    def _conic_gradient(self) -> Array:
        return self._rows.bend + self._costs + self.z @ self._lowered.conic.A

    def _price_bounds(self) -> None:
        """A variable at its own bound has the multiplier that cancels its slope. Not every solver reports that."""
        lowered, size = self._lowered, self._data.design.size
        if lowered.row_maps:
            return
        slope = self._conic_gradient()
        slope[:size] -= self._totals.combined[:size]
        if self._data.design.intercept and not lowered.conic.A.data[lowered.conic.A.indices == size - 1].any():
            slope[: size - 1] -= self._data.design.center * slope[size - 1]  # the intercept's own is cancelled later
        rows, columns, factors = lowered.penalty.box_rows, lowered.penalty.box_variables, lowered.penalty.box_factors
        reach = np.maximum(np.abs(self._y[columns]), lowered.units[columns])
        close = np.flatnonzero(self._rows.slack[rows] <= 1e-6 * np.abs(factors) * reach)
        chosen = close[np.unique(columns[close], return_index=True)[1]]
        rows, wanted = rows[chosen], self.z[rows[chosen]] - slope[columns[chosen]] / factors[chosen]
        self.z[rows] = np.where(rows < lowered.conic.cones.zero, wanted, np.maximum(wanted, 0.0))

    def duals(self) -> dict[int, Array]:
        """By constraint id."""
        return self._lowered.names.per_constraint(self.z) | self._given.duals

    def pull(self) -> Array | None:
        """y·α for each row, if the rows are in memory."""
        if (lines := at_hand(self._given.lines)) is None:
            return None
        of_maps = self._lowered.onto_scores(self._conic_gradient()) if self._lowered.row_maps else 0.0
        return lines.pull - of_maps

    def bound(self, goal: float) -> Bound:
        """The best that the plans prove, stopping once it reaches `goal`."""
        best, absorbs_any = Bound(), self._separable.absorbed.any()
        for plan in _PLANS:
            if (plan.absorbs and not absorbs_any) or (plan.is_quick and not self._has_handful_of_helpers):
                continue
            try:
                found = self._follow(plan, goal)
            except np.linalg.LinAlgError:
                continue
            best = found if found.bound > best.bound else best
            if best.bound >= goal or self._is_hopeless(goal):
                break
        return best

    @property
    def _has_handful_of_helpers(self) -> bool:
        return self._rows.has_rows and 0 < len(self._columns(_USUAL).sparse) <= _HANDFUL

    def _is_hopeless(self, goal: float) -> bool:
        """A repair only moves multipliers a little, so it cannot help those that are far from complementary."""
        rows = self._rows
        value = self._totals.value + self._y @ (self._costs + 0.5 * rows.bend) + rows.conic.constant
        return not value - self.z @ rows.slack > goal - 1e-3 * self._size

    def _cannot_balance(self, totals: Totals, rows: Movable) -> bool:
        """Rows pull on the intercept, and every multiplier is at an end of its range."""
        return self._data.design.intercept and totals.squared_pull > 0 and not (len(rows) or self._rows.has_rows)

    def _columns(self, plan: _Plan) -> Columns:
        lowered, size = self._lowered, self._data.design.size
        free = (
            np.flatnonzero(~self._separable.absorbed[: lowered.own_size])
            if plan.absorbs
            else np.arange(lowered.own_size)
        )
        free = free[~np.isin(free, [term.column for term in lowered.losses if term.price is not None])]
        is_thorough = plan.exactly and len(free) <= _FEW_HELPERS and plan.start is Start.INWARD
        if not self._rows.has_rows or plan.is_quick or is_thorough:
            return Columns(free, free[:0])
        lengths = np.where(free >= size, self._rows.column_lengths[free], np.inf)
        is_sparse, is_thin = lengths <= FEW_ROWS, lengths <= len(self.z) / 20
        if not plan.exactly and np.count_nonzero(is_thin & ~is_sparse) > _MANY_HELPERS:
            is_sparse |= is_thin
        return Columns(free[~is_sparse], free[is_sparse])

    def _follow(self, plan: _Plan, goal: float) -> Bound:
        lowered, columns, separable = self._lowered, self._columns(plan), self._separable if plan.absorbs else None
        free = np.ones(lowered.conic.size, bool) if separable is None else ~separable.absorbed
        if np.count_nonzero(lowered.conic.curvature[columns.full]) > MOST_FREE_COLUMNS:
            return Bound()
        replaced = np.zeros(len(self.z), bool) if separable is None else separable.replaced
        budget = max(0.1 * min(abs(self._level - goal), 1e-4 * self._size), 1e-14 * self._size)
        survey = self._given
        if plan.start is Start.PRUNED:
            survey = self._pruned = self._pruned or Survey(lowered, per_row(Lines, *self._about, budget / 100))
        while True:
            conic = ConicMultipliers(self._rows, self.z, self._costs, replaced, free)
            taken = survey.taken(len(columns.full), plan.start is Start.INWARD, plan.exactly)
            if plan.start is Start.AS_GIVEN and not plan.exactly and self._cannot_balance(*taken):
                return Bound()
            repair = Repair(lowered, self._y, conic, *taken, separable, columns, self._point.rounding, plan.exactly)
            found = repair.run(plan.start, budget, goal, survey.worst_moves)
            if found.unseen is None or not survey.look_along(found.unseen):
                return replace(found, unseen=None)
