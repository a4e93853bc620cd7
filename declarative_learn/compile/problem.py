"""What a method is given: row terms, bounds on rows and a small conic rest, in the user's units or standardised."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
import scipy.sparse as sp

from ..common.process import cached_property
from ..common.types import Array, Expression, Matrix
from ..data.design import Design
from ..data.passes import PerRow, per_row
from ..numerics.conic import ConicProgram, Penalty, rescaled, row_max, widened
from ..statement.statement import Statement
from ..statement.terms import RowTerm
from .candidate import Candidate
from .row_bounds import RowBounds, RowMap, bounds_from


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

    @cached_property
    def other_columns(self) -> Array:
        return np.delete(np.arange(self.conic.size), self.loss_columns)

    @property
    def live_losses(self) -> tuple[RowTerm, ...]:
        """Without those that are multiplied by 0."""
        return tuple(term for term in self.losses if term.coefficient != 0)

    @property
    def loss_coefficient(self) -> float:
        """Of all the objective's losses together. It grows in step with C."""
        return sum(term.coefficient or 0.0 for term in self.losses)

    def penalty_slope(self, x: Array) -> Array:
        """Of the objective without its losses, by the variables that give the scores."""
        return (self.conic.bend(x) + self.conic.c)[: self.design.size]

    @property
    def own_size(self) -> int:
        """The number of variables that do not follow from the scores."""
        return self.conic.size

    @property
    def has_only_losses(self) -> bool:
        """No helper and no constraint stands beside the objective's losses and a quadratic."""
        is_bare = self.conic.size == self.design.size + len(self.losses) and not len(self.conic.b)
        return is_bare and all(term.coefficient is not None for term in self.losses)

    @property
    def is_least_squares(self) -> bool:
        is_one_square = len(self.losses) == 1 and self.losses[0].loss.is_quadratic and bool(self.losses[0].coefficient)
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
        least = min(sizes[sizes > 0].min(initial=np.inf) for sizes in (costs, curvatures))
        return 1e-6 * float(least) if least < np.inf else 1.0

    @property
    def negligible(self) -> float:
        """Below this an objective counts as 0. Errors can be tiny beside the targets and still be real."""
        return min(self.least_term, 1e6 * self.rounding)


class Names(Protocol):
    """The way back from columns and rows to the user's variables and constraints."""

    def columns(self, variable: Expression) -> Array:
        """Of a variable that has no attributes."""

    def variable_values(self, y: Array) -> dict[int, Array]:
        """The user's own variables, by id."""

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        """A number per conic row, as a flat array per constraint id."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Lowered(Problem):
    """The variables of `conic` are w, then b if it is fitted, then helpers and losses, then the `row_maps`' values.

    X is not in the matrices: rows enter only through their scores, which lie about `score_unit` from `origin`.
    """

    statement: Statement
    units: Array
    origin: float
    score_unit: float
    row_maps: tuple[RowMap, ...]
    names: Names

    @property
    def own_size(self) -> int:
        return self.conic.size - sum(each.size for each in self.row_maps)

    def row_values(self, per_row: Array) -> Array:
        """The last variables, from the scores; or their factors, from the columns of X."""
        return np.concatenate([np.zeros((0, *per_row.shape[1:])), *(each.apply(per_row) for each in self.row_maps)])

    def completed(self, own: Array, scores: Array) -> Array:
        """Every variable, from those that do not follow from the scores."""
        return np.append(own, self.row_values(scores)) if self.row_maps else own

    def onto_scores(self, gradient: Array, in_size: bool = False) -> Array:
        """What a gradient over all the variables gives each row's score. `in_size`, no term cancels another."""
        n_rows, maps = self.design.n_rows, [abs(each) if in_size else each for each in self.row_maps]
        parts = np.split(gradient[self.own_size :], np.cumsum([each.size for each in maps], dtype=int))
        return sum((each.transposed(part, n_rows) for each, part in zip(maps, parts, strict=False)), np.zeros(n_rows))

    def over_centred(self, centring: Array) -> Matrix:
        """T with all the variables = T @ (w, b + centring @ w, helpers). `centring` has a row for each intercept."""
        data, size, centring = self.statement.data, self.own_size, np.atleast_2d(centring)
        rows, columns = np.nonzero(centring)
        moved = sp.csr_array((centring[rows, columns], (centring.shape[1] + rows, columns)), shape=(size, size))
        own, width = sp.eye_array(size, format="csr") - moved, data.design.size
        if not self.row_maps:
            return own
        ones = sp.csr_array(np.ones((data.n_rows, 1)))
        rows = sp.hstack([sp.csr_array(data.X), ones], format="csr")[:, :width] @ own[:width, :width]
        return sp.vstack([own, *(widened(each.of_rows(rows), size) for each in self.row_maps)], format="csr")

    def row_sizes(self, y: Array) -> Array:
        """A row with no constant, such as w >= 0, has no size when it binds, and takes that of one natural unit."""
        conic = self.conic
        terms, unit = abs(conic.A) @ np.abs(y), row_max(conic.A, self.units)
        return conic.cones.block_max(np.maximum((terms + np.abs(conic.b)) / 2, np.where(conic.b == 0, 1, 1e-6) * unit))

    def weight_limits(self) -> tuple[Array, Array]:
        return self.penalty.box(self.design.n_features)

    def idle_weights(self) -> Array:
        """Those that change no score, and that only their own bounds mention. A solver leaves them anywhere."""
        conic, design, idle = self.conic, self.design, self.design.constant_columns
        if not len(idle):
            return idle
        is_free = np.bincount(conic.A.indices, minlength=conic.size) == np.bincount(
            self.penalty.box_variables, minlength=conic.size
        )
        is_free &= (conic.c == 0) & (conic.curvature == 0)
        is_b_free = not design.intercept or (is_free[design.n_features] and design.n_features not in conic.A.indices)
        return idle[is_free[idle] & (is_b_free | (design.center[idle] == 0))]

    @cached_property
    def free_shifts(self) -> Array:
        """The design's `shifts` that change nothing else either."""
        conic, sets = self.conic, self.design.shifts
        sets = sets[~conic.curvature[sets[:, 0]].astype(bool) | conic.coupled[sets[:, 0]]] if len(sets) else sets
        if not len(sets):
            return sets
        moves = sp.csc_array(
            (np.ones(sets.size), sets.ravel(), np.arange(len(sets) + 1) * sets.shape[1]), (conic.size, len(sets))
        )
        rows = sp.vstack([conic.A, sp.csr_array(conic.c[None]), *[conic.P] * (not conic.is_separable)], format="csr")
        is_flat = conic.coupled[sets].any(axis=1) | ~conic.curvature[sets].any(axis=1)
        return sets[is_flat & (((abs(rows @ moves) - 1e-14 * (abs(rows) @ moves)) > 0).sum(axis=0) == 0)]

    def crossed_weights(self) -> Array:
        """Those whose own floor lies above their own cap, however slightly."""
        if not self.conic.cones.linear:
            return np.zeros(0, int)
        low, high = self.weight_limits()
        return np.flatnonzero(low - 1e-15 * np.abs(low) > high)

    def rows_may_run_off(self) -> bool:
        """Whether some row's loss never stops falling, and no penalty or other row plainly holds it back."""
        if not (falling := [term for term in self.losses if term.coefficient and term.may_keep_falling]):
            return False
        penalised = self.conic.curvature[: self.statement.w.size] > 0
        if not penalised.all():
            penalised[self.weights_under_l1()] = True
        return not (
            penalised.all()
            and self.conic.is_separable
            and any(term.holds_intercept(self.statement.data) for term in falling)
        )

    def with_bounds(self, bounds: RowBounds) -> Self:
        other = replace(self, bounds=bounds)
        vars(other)["_standard_conic"] = self._standard_conic
        return other

    @cached_property
    def standardised(self) -> Problem:
        """Over theta and then the helpers, each in its natural unit. Its scores lie about 1 from 0."""
        losses, bounds, origin, unit = self.losses, self.bounds, self.origin, self.score_unit
        if origin or unit != 1 or (self.units[self.loss_columns] != 1).any():
            losses = tuple(_rescaled(term, origin, unit, self.units[term.column]) for term in losses)
            bounds = bounds_from(_rescaled_bounds, bounds, origin, unit, count=len(bounds), excludes_origin=True)
        return Problem(self._standard_conic, self.design, losses, bounds, self.sample_weight, 1.0, self.rounding)

    def to_stated(self, x: Array, is_direction: bool = False) -> Array:
        """w, b and the helpers."""
        design, own = self.design, x[: self.own_size] * self.units[: self.own_size]
        own[design.n_features : design.size] += (
            self.origin * (not is_direction) - design.center @ own[: design.n_features]
        )
        return own

    def stated(self, found: Candidate) -> Candidate:
        """From one for `standardised`."""
        found = replace(found, x=None if found.x is None else self.to_stated(found.x))
        if self.standardised.bounds is self.bounds:
            return found
        unit, on_bounds = self.score_unit, found.bound_multipliers
        slopes = {k: per_row(np.multiply, each, self.units[k] / unit) for k, each in found.slopes.items()}
        on_bounds = None if on_bounds is None else per_row(np.divide, on_bounds, unit)
        return replace(found, slopes=slopes, bound_multipliers=on_bounds)

    @cached_property
    def _standard_conic(self) -> ConicProgram:
        conic, design, units, d = self.conic, self.design, self.units[: self.own_size], self.design.n_features
        mentions_b = design.intercept and (conic.c[d] or d in conic.A.indices or d in conic.P.indices)
        if not mentions_b and not self.row_maps:
            P, A = (
                rescaled(conic.P, units, units),
                rescaled(conic.A, np.ones(len(conic.b)), units) if len(conic.b) else conic.A,
            )
            return replace(conic, P=P, c=conic.c * units, A=A)
        if self.origin:
            at = self.completed(self.to_stated(0 * units), np.full(design.n_rows * bool(self.row_maps), self.origin))
            conic = replace(conic, c=conic.c + conic.P @ at, constant=conic.objective(at), b=conic.b - conic.A @ at)
        own = sp.diags_array(units, format="csr")
        if design.intercept:
            own = own + sp.csr_array((-design.center * units[:d], (np.full(d, d), np.arange(d))), shape=own.shape)
        of_rows = [widened(self.score_unit * each.matrix(design), len(units)) for each in self.row_maps]
        T = sp.vstack([own, *of_rows], format="csr")
        return replace(conic, P=sp.csr_array(T.T @ conic.P @ T), c=conic.c @ T, A=sp.csr_array(conic.A @ T))


def _rescaled(term: RowTerm, origin: float, unit: float, height: float) -> RowTerm:
    constants = (per_row(lambda own: sum(own.constants, np.full(len(own.weights), origin)) / unit, term),)
    coefficient = term.coefficient and term.coefficient * height
    return replace(term, loss=term.loss.rescaled(unit, height), constants=constants, coefficient=coefficient)


def _rescaled_bounds(bounds: RowBounds, origin: float, unit: float) -> RowBounds:
    return replace(bounds, lower=(bounds.lower - bounds.signs * origin) / unit)
