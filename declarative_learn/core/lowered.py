"""A statement as matrices, in the user's own units. X is not in them: rows enter only through their scores."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import scipy.sparse as sp

from .atoms import LossSum, SquaredError
from .compiled import LossTerm, negligible_cost
from .conic import ConicProgram, row_max, single_variable_rows, widened
from .dataset import Dataset
from .design import Design
from .losses import SquaredResidual
from .process import cached_property
from .row_bounds import RowBounds
from .row_map import RowMap
from .statement import Statement
from .types import Array, Matrix


@dataclass(frozen=True)
class Multipliers:
    """What a solver offers toward a proof. A loss that is in neither dict is taken at its tangents at the point."""

    z: Array  # of the conic rows
    on_bounds: Array | None = None
    slopes: dict[int, Array] = field(default_factory=dict)  # of hinges and squares, by loss column
    touching: dict[int, Array] = field(default_factory=dict)  # of other losses: where to take each row's tangent


def loss_term(atom: LossSum | SquaredError, data: Dataset, column: int, price: float | None) -> LossTerm:
    if isinstance(atom, LossSum):
        return LossTerm(atom.loss, *atom.weights_and_signs(data), column, price)
    signs, unit = np.broadcast_to(1.0, data.n_rows), target_unit(atom.targets, data)
    return LossTerm(SquaredResidual(), data.weights, signs, column, price, atom.targets, unit)


def target_unit(targets: Array, data: Dataset) -> float:
    """A typical distance between targets, whatever a few far ones do. A power of two, so dividing loses no digit."""
    some = targets[data.weights > 0]
    some = some[:: len(some) // 1_000 + 1]
    distances = np.abs(some - np.median(some) * data.design.intercept)
    typical = np.median(distances[distances > 0]) if distances.any() else np.abs(targets).max() or 1.0
    return float(2.0 ** np.round(np.log2(typical)))


def weight_units(design: Design, score_unit: float) -> Array:
    """The amount of each weight, and of the intercept, that moves a typical score by one unit."""
    return np.append(score_unit / design.scale, score_unit)[: design.size]


class Lowered(ABC):
    """The variables of `conic` are w, then b if it is fitted, then helpers, then the values of the `row_maps`.

    Helpers are the user's own variables, those that CVXPY adds, and one for each loss.
    """

    statement: Statement
    conic: ConicProgram
    losses: tuple[LossTerm, ...]
    bounds: RowBounds
    units: Array  # a natural size for each variable
    row_maps: tuple[RowMap, ...] = ()

    @abstractmethod
    def variable_values(self, y: Array) -> dict[int, Array]:
        """The user's own variables, by id."""

    @abstractmethod
    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        """A number per conic row, as a flat array per constraint id."""

    @property
    def own_size(self) -> int:
        """The number of variables that do not follow from the scores."""
        return self.conic.size - sum(each.size for each in self.row_maps)

    @property
    def squared_error(self) -> LossTerm | None:
        return next((term for term in self.losses if term.targets is not None), None)

    @property
    def score_unit(self) -> float:
        return self.squared_error.unit if self.squared_error else 1.0

    @cached_property
    def negligible(self) -> float:
        return negligible_cost(self.conic.c * self.units, self.conic.curvature * self.units**2, self.losses)

    def with_bounds(self, bounds: RowBounds) -> Self:
        other = copy.copy(self)
        other.bounds = bounds
        return other

    def row_values(self, per_row: Array) -> Array:
        """The last variables, from the scores; or their factors, from the columns of X."""
        return np.concatenate([np.zeros((0, *per_row.shape[1:])), *(each.apply(per_row) for each in self.row_maps)])

    def completed(self, own: Array, scores: Array) -> Array:
        """Every variable, from those that do not follow from the scores."""
        return np.append(own, self.row_values(scores)) if self.row_maps else own

    def onto_scores(self, gradient: Array, in_size: bool = False) -> Array:
        """What a gradient over all the variables gives each row's score. `in_size`, no term cancels another."""
        n_rows, maps = self.statement.data.n_rows, [abs(each) if in_size else each for each in self.row_maps]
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

    @cached_property
    def limits(self) -> tuple[Array, Array]:
        """The lowest and highest value that each variable's own constraints allow."""
        conic = self.conic
        low, high = np.full(conic.size, -np.inf), np.full(conic.size, np.inf)
        if conic.cones.linear:
            rows, variables, factors = single_variable_rows(conic)
            limit, is_equality = conic.b[rows] / factors + 0.0, rows < conic.cones.zero
            caps, floors = is_equality | (factors > 0), is_equality | (factors < 0)
            np.minimum.at(high, variables[caps], limit[caps])
            np.maximum.at(low, variables[floors], limit[floors])
        return low, high

    def weight_limits(self) -> tuple[Array, Array]:
        d, (low, high) = self.statement.data.n_features, self.limits
        return low[:d].copy(), high[:d].copy()
