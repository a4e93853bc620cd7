"""What a method is given: row terms, bounds on rows, and a small conic rest with its separable penalty."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..core.conic import ConicProgram
from ..core.design import Design
from ..core.passes import PerRow
from ..core.process import cached_property
from ..core.row_bounds import RowBounds
from ..core.types import Array, Matrix
from ..losses.term import RowTerm


class Penalty:
    """The terms of single variables in a conic program, whoever wrote them: boxes, and absolute values with a cost.

    Each of `box_rows` bounds one of `box_variables`. At an optimum, x[epigraphs] = slopes * |x[under]|, by the rows
    `above` and `below`. `is_helper` marks the variables that may be such epigraphs.
    """

    def __init__(self, conic: ConicProgram, n_weights: int = 0, is_helper: Array | None = None) -> None:
        A, self._conic = conic.A, conic
        if not A.data.all():
            (A := A.copy()).eliminate_zeros()
        counts = np.diff(A.indptr)[: conic.cones.linear]
        self.box_rows = np.flatnonzero(counts == 1)
        self.box_variables, self.box_factors = A.indices[A.indptr[self.box_rows]], A.data[A.indptr[self.box_rows]]
        rows = np.flatnonzero((counts == 2) & (conic.b[: len(counts)] == 0) & (is_helper is not None))
        rows = rows[rows >= conic.cones.zero]
        self.epigraphs = self.under = self.above = self.below = rows[:0]
        self.slopes, self.on_epigraphs = np.zeros(0), (np.zeros(0), np.zeros(0))  # minus its factor in each row
        if is_helper is None or not len(rows):
            return
        starts = A.indptr[rows]
        swapped = A.indices[starts] > A.indices[starts + 1]
        on_weight, on_t = starts + swapped, starts + ~swapped
        weight, t = A.indices[on_weight], A.indices[on_t]
        fits = is_helper[t] & (conic.c[t] > 0) & (conic.curvature[t] == 0) & ~conic.coupled[t] & (A.data[on_t] < 0)
        fits &= (np.bincount(A.indices, minlength=conic.size)[t] == 2) & (weight < n_weights)
        slope = -A.data[on_weight] / A.data[on_t]
        up, down = np.flatnonzero(fits & (slope > 0)), np.flatnonzero(fits & (slope < 0))
        _, in_up, in_down = np.intersect1d(t[up], t[down], return_indices=True)
        up, down = up[in_up], down[in_down]
        mirrored = (weight[up] == weight[down]) & (np.abs(slope[up] + slope[down]) <= 1e-14 * slope[up])
        up, down = up[mirrored], down[mirrored]
        self.epigraphs, self.under, self.slopes, self.above, self.below = (
            t[up],
            weight[up],
            slope[up],
            rows[up],
            rows[down],
        )
        self.on_epigraphs = -A.data[on_t[up]], -A.data[on_t[down]]

    @cached_property
    def l1(self) -> Array:
        """The cost of each variable's absolute value."""
        return np.bincount(self.under, self._conic.c[self.epigraphs] * self.slopes, self._conic.size).astype(float)

    @cached_property
    def box_limits(self) -> tuple[Array, Array, Array]:
        """For each of `box_rows`: its limit, whether that is a floor, and whether it is a cap."""
        is_equality, factors = self.box_rows < self._conic.cones.zero, self.box_factors
        return self._conic.b[self.box_rows] / factors + 0.0, is_equality | (factors < 0), is_equality | (factors > 0)

    def box(self, count: int | None = None) -> tuple[Array, Array]:
        """The lowest and highest value that the first `count` variables' own constraints allow."""
        low, high = np.full(self._conic.size, -np.inf), np.full(self._conic.size, np.inf)
        limits, floors, caps = self.box_limits
        np.maximum.at(low, self.box_variables[floors], limits[floors])
        np.minimum.at(high, self.box_variables[caps], limits[caps])
        return low[:count], high[:count]


@dataclass(frozen=True, eq=False)
class Problem(PerRow):
    """The first `design.size` variables of `conic` give the scores. Each loss has a variable among the rest."""

    conic: ConicProgram
    design: Design
    losses: tuple[RowTerm, ...]
    bounds: RowBounds
    sample_weight: Array
    units: Array | float = 1.0  # a natural size for each variable
    rounding: float = np.inf  # the objective of an exact fit, once the targets are rounded
    _per_row: ClassVar[tuple[str, ...]] = ("design", "losses", "bounds", "sample_weight")

    @property
    def loss_columns(self) -> list[int]:
        return [term.column for term in self.losses]

    @property
    def own_size(self) -> int:
        """The number of variables that do not follow from the scores."""
        return self.conic.size

    @property
    def has_only_losses(self) -> bool:
        """No helper and no constraint stands beside the priced losses and a quadratic."""
        is_bare = self.conic.size == self.design.size + len(self.losses) and not len(self.conic.b)
        return is_bare and all(term.price is not None for term in self.losses)

    @property
    def is_least_squares(self) -> bool:
        is_one_square = len(self.losses) == 1 and self.losses[0].loss.is_quadratic and bool(self.losses[0].price)
        if not is_one_square or not self.has_only_losses or len(self.bounds):
            return False
        return not (self.conic.curvature.any() or self.conic.c[:-1].any())

    @cached_property
    def is_helper(self) -> Array:
        """The user's own variables, and those that stating a constraint or a penalty has added."""
        found = np.zeros(self.conic.size, bool)
        found[self.design.size : self.own_size], found[self.loss_columns] = True, False
        return found

    @cached_property
    def penalty(self) -> Penalty:
        return Penalty(self.conic, self.design.n_features, self.is_helper)

    def weights_under_l1(self) -> Array:
        """Those whose absolute value has a cost, if nothing but they and the losses has one."""
        others = np.delete(self.conic.c, np.append(self.penalty.epigraphs, self.loss_columns).astype(int))
        return self.penalty.under[: 0 if others.any() else None]

    def on_rows(self, X: Matrix, losses: tuple[RowTerm, ...]) -> Problem:
        """With other rows, and without its bounds on rows."""
        return replace(self, design=self.design.over(X), losses=losses, bounds=RowBounds.join([]))

    def with_all_bounds(self) -> ConicProgram:
        return self.conic.with_inequalities(*self.bounds.inequalities(self.design))

    def tightened(self, x: Array, scores: Array) -> Array:
        """x with each loss's column at the loss's true value."""
        x = x.copy()
        x[self.loss_columns] = [term.total(scores) for term in self.losses]
        return x

    @cached_property
    def least_term(self) -> float:
        """A millionth of the cheapest term's natural size."""
        costs = np.abs(self.conic.c) * self.units
        costs[self.loss_columns] *= [term.masses[1] for term in self.losses]
        curvatures = self.conic.curvature * self.units**2
        least = min(sizes.min(initial=np.inf, where=sizes > 0) for sizes in (costs, curvatures))
        return 1e-6 * float(least) if least < np.inf else 1.0

    @property
    def negligible(self) -> float:
        """Below this an objective counts as 0. Errors can be tiny beside the targets and still be real."""
        return min(self.least_term, 1e6 * self.rounding)
