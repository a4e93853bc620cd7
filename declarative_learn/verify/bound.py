"""A lower bound on the optimum, by weak duality. It assumes nothing about where the optimum lies.

Cheap attempts come first. Most programs need only the first: under a penalty, the intercept is the one variable
whose slope has to be cancelled.
"""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..common.types import Array
from ..compile.candidate import Candidate
from ..compile.problem import Lowered
from ..compile.row_bounds import Entries, listed_owners
from ..data.passes import at_hand, over_rows, per_row
from ..numerics.least_norm import FEW_ROWS, LeastNorm
from ..statement.statement import Point
from .collinear import Directions
from .conic_multipliers import ConicMultipliers, ConicRows, Separable
from .lines import Lines, Movable, Sample, Totals
from .repair import Bound, Columns, Repair, Start

_HANDFUL, _FEW_HELPERS = 100, 600
_MANY_HELPERS = 100  # as full columns, they would cost the cube of their number
MOST_FREE_COLUMNS = 5_001
_LEAST_SAMPLE = 300
_SAMPLE_CELLS = 4_000_000
_MOST_LOOKS = 4


class _RowPasses:
    def __init__(self, lowered: Lowered, lines: Lines) -> None:
        self.lines, self._data, self._listed = lines, lowered.statement.data, listed_owners(lowered.bounds)
        self.duals: dict[int, Array] = {}  # of the bounds on rows, by constraint id
        self._totals: dict[bool, Totals] = {}
        self._samples: dict[tuple[int, bool], Movable] = {}
        self._directions: tuple[Directions, ...] = ()

    def taken(self, width: int, takes_edges: bool, exactly: bool) -> tuple[Totals, Movable]:
        """For a repair of `width` columns, in at most one round trip. An exact one is the last, and takes more."""
        data, count = self._data, _LEAST_SAMPLE + 4 * min(width, MOST_FREE_COLUMNS)
        if exactly:
            count = max(count, int(min(_SAMPLE_CELLS // data.design.size, data.access.most_rows, data.n_rows)))
        if (count, takes_edges) not in self._samples or exactly not in self._totals:
            sample = Sample(count, takes_edges, self._directions)
            most = 2 * count + sum(4 * each.vectors.shape[1] for each in self._directions)
            about = None if exactly in self._totals else exactly, sample, data.n_rows, self._listed
            merge = operator.add, partial(Movable.joined, most=most), operator.add
            totals, self._samples[count, takes_edges], entries = over_rows(_on_block, self.lines, *about, merge=merge)
            self._totals.setdefault(exactly, totals)
            self.duals = {owner: each.values for owner, each in entries.items()}
        return self._totals[exactly], self._samples[count, takes_edges]

    def look_along(self, directions: Directions) -> bool:
        """Let later samples hold rows that these directions move, such as a rare level's. False if that cannot help."""
        if self._data.n_rows <= _LEAST_SAMPLE or len(self._directions) >= _MOST_LOOKS:
            return False
        self._directions, self._samples = (*self._directions, directions), {}
        return True

    def worst_moves(self, directions: Directions) -> Array:
        return over_rows(Lines.worst_moves, self.lines, directions, merge=np.maximum)


def _on_block(
    lines: Lines, exactly: bool | None, sample: Sample, n_rows: int, listed: frozenset[int] | None
) -> tuple[Totals | float, Movable, dict[int, Entries]]:
    """`exactly` is None where the totals are known already."""
    return 0.0 if exactly is None else lines.totals(exactly), lines.movable(sample, n_rows), lines.duals(listed)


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
        coefficients = self._coefficients()
        self._costs = conic.c.copy()
        self._costs[list(coefficients)] -= list(coefficients.values())
        arguments = tuple(point.tangents(term) or (point.arguments(term),) for term in lowered.losses)
        of_losses = lowered.losses, arguments, coefficients, given.slopes, given.touching, lowered.score_unit
        self._about = self._data.design, point.scores, lowered.bounds, given.bound_multipliers, *of_losses
        self._given = _RowPasses(lowered, per_row(Lines, *self._about, 0.0))
        self._pruned: _RowPasses | None = None
        self._totals, _ = self._given.taken(len(self._columns(_USUAL).full), takes_edges=False, exactly=False)
        if conic.cones.linear:
            self._recover_bound_multipliers()

    def _coefficients(self) -> dict[int, float]:
        """Of each loss. One that stands in a constraint gets it from that constraint's multiplier."""
        lowered, conic = self._lowered, self._lowered.conic
        if all(term.coefficient is not None for term in lowered.losses):
            return {term.column: max(term.coefficient or 0.0, 0.0) for term in lowered.losses}
        is_helper = lowered.is_helper & ~self._separable.absorbed
        found = ConicMultipliers(self._rows, self.z, conic.c, np.zeros(len(self.z), bool), is_helper)
        # The coefficients stay fixed from here on, so the helpers that they depend on are balanced first.
        for _ in range(3 if is_helper.any() and len(self.z) else 0):
            generators, none = found.generators(), np.zeros(0)
            assert generators is not None
            factor = LeastNorm(np.zeros((generators.shape[0], 0)), generators[:, is_helper], may_use_qr=False)
            found.move(factor.solve(np.zeros(generators.shape[0]), none, -found.gradient(False)[0][is_helper])[2])
        self.z, gradient = found.z, found.gradient(False)[0]
        return {term.column: max(gradient[term.column], 0.0) for term in lowered.losses}

    def _conic_gradient(self) -> Array:
        return self._rows.bend + self._costs + self.z @ self._lowered.conic.A

    def _recover_bound_multipliers(self) -> None:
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

    def of_terms(self) -> dict[int, Array]:
        """Minus the slope by each row's argument, for the row terms that have an owner."""
        lowered, lines = self._lowered, at_hand(self._given.lines)
        found, start = {} if lines is None else dict(lines.by_owner), lowered.own_size
        for each in lowered.row_maps:
            start += each.size
            if each.owner >= 0:
                slopes = self._conic_gradient()[start - each.size : start]
                found[each.owner] = -np.bincount(each.rows, slopes, self._data.n_rows)
        return found

    def on_scores(self) -> Array | None:
        """y·α for each row, if the rows are in memory."""
        if (lines := at_hand(self._given.lines)) is None:
            return None
        of_maps = self._lowered.onto_scores(self._conic_gradient()) if self._lowered.row_maps else 0.0
        return lines.on_scores - of_maps

    def bound(self, goal: float) -> Bound:
        """The best that the plans prove, stopping once it reaches `goal`."""
        best, absorbs_any = Bound(), bool(self._separable.absorbed.any())
        for plan in (replace(_USUAL, absorbs=absorbs_any, start=Start.INWARD),) * self._is_degenerate() + _PLANS:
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

    def _is_degenerate(self) -> bool:
        """Too few multipliers have room to cancel every slope, as where a quantile falls between two rows."""
        if self._rows.has_rows or not all(term.loss.is_kinked for term in self._lowered.losses):
            return False
        width = len(self._columns(_USUAL).full)
        return 0 < len(self._given.taken(width, takes_edges=False, exactly=False)[1]) < width

    @property
    def _has_handful_of_helpers(self) -> bool:
        return self._rows.has_rows and 0 < len(self._columns(_USUAL).sparse) <= _HANDFUL

    def _is_hopeless(self, goal: float) -> bool:
        """A repair only moves multipliers a little, so it cannot help those that are far from complementary."""
        rows = self._rows
        value = self._totals.value + self._y @ (self._costs + 0.5 * rows.bend) + rows.conic.constant
        return not value - self.z @ rows.slack > goal - 1e-3 * self._size

    def _cannot_balance(self, totals: Totals, rows: Movable) -> bool:
        """Rows lean on the intercept, and every multiplier is at an end of its range."""
        return self._data.design.intercept and totals.squared_norm > 0 and not (len(rows) or self._rows.has_rows)

    def _columns(self, plan: _Plan) -> Columns:
        lowered, size = self._lowered, self._data.design.size
        is_free = ~self._separable.absorbed[: lowered.own_size] if plan.absorbs else np.ones(lowered.own_size, bool)
        is_free[[term.column for term in lowered.losses if term.coefficient is not None]] = False
        is_free[lowered.free_shifts[:, 0]] = False  # some optimum leaves each where it is
        free = np.flatnonzero(is_free)
        is_thorough = plan.exactly and len(free) <= _FEW_HELPERS and plan.start is Start.INWARD
        if not self._rows.has_rows or plan.is_quick or is_thorough:
            return Columns(free, free[:0])
        lengths = np.where((free >= size) & ~lowered.conic.coupled[free], self._rows.column_lengths[free], np.inf)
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
        passes = self._given
        if plan.start is Start.PRUNED:
            passes = self._pruned = self._pruned or _RowPasses(lowered, per_row(Lines, *self._about, budget / 100))
        found, count = Bound(), -1
        while True:
            conic = ConicMultipliers(self._rows, self.z, self._costs, replaced, free)
            taken = passes.taken(len(columns.full), plan.start is Start.INWARD, plan.exactly)
            if plan.start is Start.AS_GIVEN and not plan.exactly and self._cannot_balance(*taken):
                return Bound()
            if len(taken[1]) == count and len(taken[1]) < _LEAST_SAMPLE:  # there are no other rows with room to move
                return replace(found, unseen=None)
            count = len(taken[1])
            repair = Repair(lowered, self._y, conic, *taken, separable, columns, self._point.rounding, plan.exactly)
            found = repair.run(plan.start, budget, goal, passes.worst_moves)
            if found.unseen is None or not passes.look_along(found.unseen):
                return replace(found, unseen=None)
