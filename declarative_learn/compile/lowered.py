"""A statement's `Problem` in the user's own units, with the way to the solvers' standardised variables and back."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import scipy.sparse as sp

from ..core.conic import ConicProgram, rescaled, row_max, widened
from ..core.passes import per_row
from ..core.process import cached_property
from ..core.row_bounds import RowBounds, bounds_from
from ..core.row_map import RowMap
from ..core.statement import Statement
from ..core.types import Array, Expression, Matrix
from ..losses.term import RowTerm
from .candidate import Candidate
from .problem import Problem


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
        return sum((each.spread(part, n_rows) for each, part in zip(maps, parts, strict=False)), np.zeros(n_rows))

    def over_centred(self, center: Array) -> Matrix:
        """T with all the variables = T @ (w, b + center @ w, helpers)."""
        data, size = self.statement.data, self.own_size
        own, d = sp.eye_array(size, format="csr"), data.n_features
        if data.design.intercept and center.any():
            own = own - sp.csr_array((center, (np.full(d, d), np.arange(d))), shape=own.shape)
        if not self.row_maps:
            return own
        centred = sp.csr_array(data.X - center if center.any() else data.X)
        rows = sp.hstack([centred, sp.csr_array(np.ones((data.n_rows, 1)))], format="csr")[:, : data.design.size]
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

    def crossed_weights(self) -> Array:
        """Those whose own floor lies above their own cap, however slightly."""
        if not self.conic.cones.linear:
            return np.zeros(0, int)
        low, high = self.weight_limits()
        return np.flatnonzero(low - 1e-15 * np.abs(low) > high)

    def rows_may_run_off(self) -> bool:
        """Whether some row's loss never stops falling, and no penalty or other row plainly holds it back."""
        if not (falling := [term for term in self.losses if term.price and term.may_keep_falling]):
            return False
        penalised = self.conic.curvature[: self.design.n_features] > 0
        if not penalised.all():
            penalised[self.weights_under_l1()] = True
        return not (penalised.all() and self.conic.is_separable and any(term.holds_intercept for term in falling))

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
            P, A = rescaled(conic.P, units, units), rescaled(conic.A, np.ones(len(conic.b)), units)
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
    price = term.price and term.price * height
    return replace(term, loss=term.loss.rescaled(unit, height), constants=constants, price=price)


def _rescaled_bounds(bounds: RowBounds, origin: float, unit: float) -> RowBounds:
    return replace(bounds, lower=(bounds.lower - bounds.signs * origin) / unit)
