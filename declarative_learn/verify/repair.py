"""Make multipliers dual feasible, and prove that exactly feasible ones lie nearby.

The Lagrangian bounds the optimum only if it has no slope along any variable that is not absorbed. Each multiplier
has some room to move. Scaled by that room, the moves that cancel the slope form a linear system. If its shortest
solution is shorter than 1, rounding included, then those moves stay valid, and their cost is bounded.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix
from ..compile.problem import Lowered
from ..data.passes import combination, with_ones
from ..numerics.conic import rescaled
from ..numerics.exact import ROUNDOFF
from ..numerics.least_norm import LeastNorm
from .collinear import Directions, small_cells
from .conic_multipliers import ConicMultipliers, Separable
from .lines import Movable, Totals

_MOST_CELLS = 60_000_000
_LARGE = 1e9
_QUICK_QR = 500  # columns
_HELPERS_HOLD = 1e-13  # of their terms


class Start(Enum):
    AS_GIVEN = auto()
    PRUNED = auto()
    INWARD = auto()


@dataclass(frozen=True)
class Columns:
    """The variables whose slope must be cancelled. Each of the `sparse` helpers stands in only a few rows."""

    full: Array
    sparse: Array


@dataclass(frozen=True)
class Bound:
    bound: float = -np.inf
    collinear: tuple[int, ...] = ()  # columns of X that the bound takes to be so
    unseen: Directions | None = None  # that move some rows' scores, but none of the movable rows'


class Repair:
    def __init__(
        self,
        lowered: Lowered,
        y: Array,
        conic: ConicMultipliers,
        totals: Totals,
        rows: Movable,
        separable: Separable | None,
        columns: Columns,
        score_error: float,
        exactly: bool,
    ) -> None:
        self._lowered, self._y, self._conic, self._totals, self._rows = lowered, y, conic, totals, rows
        self._separable, self._columns, self._score_error, self._exactly = separable, columns, score_error, exactly
        self._data = lowered.statement.data
        self._moves = np.zeros(len(rows))

    def run(self, start: Start, budget: float, goal: float, worst_moves: Callable[[Directions], Array]) -> Bound:
        """Stop at a bound of `goal`. A change of `start` may cost `budget`."""
        # Most exact attempts take the last digits of the cells as meant. The others take them as rounding.
        self._doubts_cells = not self._exactly or start is Start.PRUNED
        if start is Start.PRUNED:
            self._conic.prune(budget)
        elif start is Start.INWARD:
            self._move_inward(budget)
        self._measure()
        if not self._prepare():
            return Bound()
        best, proof = -np.inf, None
        for _ in range(12 if start is Start.INWARD else 5):
            factor, room, generators = self._factor()
            slope, error = self._centred(self._slope, -1.0), self._centred(self._error, 1.0)
            rounding = np.linalg.norm(error @ np.abs(factor.inverse))
            length = 2 * (np.linalg.norm(slope @ factor.inverse) + rounding)
            sparse = self._columns.sparse
            holds = (np.abs(self._slope[sparse]) <= _HELPERS_HOLD * self._terms[sparse]).all()
            if length < 0.5 and holds and factor.is_trustworthy:
                if not (bound := self._bound(float(length), room, generators)) > best:
                    break
                best, proof = bound, (factor, self._slope, self._conic_slope, self._terms)
                if best >= goal or length < 1e-12:
                    break
            if not np.isfinite(length) or (rounding > 1e3 and not self._exactly):
                break
            count = 0 if generators is None else generators.shape[0]
            u = factor.solve(np.zeros(count + len(room)), -slope, -self._slope[sparse])[2]
            if start is Start.INWARD:
                u /= max(self._conic.reach(u[:count]) / 0.9, np.abs(u[count:]).max(initial=0.0) / 0.9, 1.0)
            self._conic.move(u[:count])
            self._move_rows(room * u[count:])
            self._measure()
        if proof is None or not len(proof[0].dependent):
            return Bound(best)
        return self._given_collinear_columns(best, budget, *proof, worst_moves)

    def _move_inward(self, budget: float) -> None:
        rows = self._rows
        self._conic.move_inward(budget)
        if len(rows):
            costs = np.abs(rows.excess) + rows.blur + 1e-2 * self._lowered.score_unit
            depth = np.minimum(budget / len(rows) / costs, (rows.high - rows.low) / 4)
            self._moves = np.clip(0.0, rows.low - rows.multipliers + depth, rows.high - rows.multipliers - depth)

    def _move_rows(self, steps: Array) -> None:
        rows = self._rows
        self._moves = np.clip(self._moves + steps, rows.low - rows.multipliers, rows.high - rows.multipliers)

    def _measure(self) -> None:
        """The Lagrangian's slope by w, b and the helpers."""
        lowered, data, size = self._lowered, self._data, self._data.design.size
        self._conic_slope, self._terms, error = self._conic.gradient(self._exactly)
        slope = self._conic_slope.copy()
        parts, self._on_scores = [(self._totals.combined, self._totals.error)], np.sqrt(self._totals.squared_norm)
        norms = data.design.column_norms
        if self._moves.any():
            parts.append(combination(self._rows.X, self._moves * self._rows.signs, norms, self._exactly))
        if lowered.row_maps:
            parts.append(combination(data.X, on_scores := -lowered.onto_scores(slope), norms, self._exactly))
            self._on_scores += np.linalg.norm(on_scores)
        for combined, rounding in parts:
            slope[:size] -= combined[:size]
            error[:size] += rounding[:size]
            error[:size] += ROUNDOFF * np.abs(slope[:size])
        self._slope, self._error = slope, error

    def _prepare(self) -> bool:
        """Take the full columns of the movable rows, centred on their medians. False if they are too many."""
        lowered, design, full, X = self._lowered, self._data.design, self._columns.full, self._rows.X
        if len(full) > design.intercept and not lowered.row_maps:
            is_used = (self._error > 0) | (lowered.conic.curvature > 0)
            is_used[lowered.conic.A.indices] = True
            is_used[: design.size] |= np.append(np.ravel(abs(X).sum(axis=0)) > 0, len(self._rows))[: design.size] > 0
            full = full[is_used[full]]
        self._full, self._of_data = full, full[full < design.size]
        conic_rows = len(lowered.conic.b) + np.count_nonzero(lowered.conic.curvature[full])
        if (X.shape[0] + conic_rows + design.n_rows * bool(lowered.row_maps)) * len(full) > _MOST_CELLS:
            return False
        self._cells = with_ones(X, self._of_data)
        mapped = with_ones(self._data.X, self._of_data) if lowered.row_maps else self._cells[:0]
        self._seen = self._cells if len(self._cells) else mapped
        self._b = len(self._of_data) - 1 if design.intercept and design.n_features in self._of_data[-1:] else None
        self._center = np.zeros(len(full))
        if self._b and len(self._seen):
            self._center[: self._b] = np.median(self._seen[:: len(self._seen) // 200 + 1, : self._b], axis=0)
        center = self._center[: len(self._of_data)]
        # Whole numbers, such as timestamps, hold no rounding however large they are.
        self._shift = np.zeros(len(full))
        for j in np.flatnonzero((np.abs(center) > _LARGE) & (np.abs(center) < 2.0**52)):
            self._shift[j] = center[j] * (self._seen[:, j] % 1 == 0).all()
        self._centred_cells, self._mapped = self._cells - center, lowered.row_values(mapped - center)
        self._shrink = np.ones(len(self._cells))
        if self._exactly and self._cells.size:  # a far row must not make its columns look equal
            small = small_cells(self._centred_cells)
            sizes = (np.abs(self._centred_cells) / np.where(small > 0, small, np.inf)).max(axis=1)
            self._shrink = 1 / np.clip(sizes / 100, 1.0, 1e8)
        return True

    def _centred(self, values: Array, sign: float) -> Array:
        """From a slope to that by the centred variables; with `sign` 1, from its error to that one's."""
        values = values[self._full]
        if self._b is None:
            return values
        if sign < 0:
            return values - self._center * values[self._b]
        slope = np.abs(self._slope[self._full])
        return values + ROUNDOFF * slope + np.abs(self._center) * (values[self._b] + 2 * ROUNDOFF * slope[self._b])

    def _factor(self) -> tuple[LeastNorm, Array, Matrix | None]:
        rows, count, own = self._rows, len(self._of_data), self._lowered.own_size
        room = np.minimum(rows.multipliers - rows.low + self._moves, rows.high - rows.multipliers - self._moves)
        room = np.clip(room, 0.0, room.max(initial=0.0) * self._shrink)
        full, sparse = np.zeros((len(rows), len(self._full))), None
        full[:, :count] = self._centred_cells * (-room * rows.signs)[:, None]
        noise = 8 * ROUNDOFF * np.abs(self._center - self._shift) * np.linalg.norm(room) * self._doubts_cells
        if (generators := self._conic.generators()) is not None:
            of_conic = generators[:, self._full].toarray()
            if self._b:
                of_conic -= np.outer(of_conic[:, self._b], self._center)
            if self._lowered.row_maps:
                of_conic[:, :count] += generators[:, own:] @ self._mapped
            full = np.vstack([of_conic, full])
            if len(self._columns.sparse):
                sparse = generators[:, self._columns.sparse]
                sparse.resize((len(full), sparse.shape[1]))
        return LeastNorm(full, sparse, self._exactly or min(full.shape) <= _QUICK_QR, noise), room, generators

    def _bound(self, length: float, room: Array, generators: Matrix | None) -> float:
        """Exactly feasible multipliers lie within `length`, in units of the room."""
        rows, moves = self._rows, self._moves
        costs = room * (np.abs(rows.excess) + rows.blur)
        bound = self._conic.value() + self._totals.value + moves @ rows.excess - np.abs(moves) @ rows.blur
        bound -= length * np.sqrt(costs @ costs + self._conic.squared_cost())
        bound -= (self._on_scores + np.linalg.norm(moves) + length * room.max(initial=0.0)) * self._score_error
        if self._separable is not None:
            error = self._column_norms(room, generators)
            error *= length
            error += self._error
            bound += self._separable.least(self._y, self._slope, error)
        return float(bound)

    def _column_norms(self, room: Array, generators: Matrix | None) -> Array:
        """At least how much a move of length 1 can change each variable's slope."""
        X, design, lowered = self._rows.X, self._data.design, self._lowered
        norms = np.zeros(len(self._y))
        if sp.issparse(X):
            norms[: design.n_features] = np.bincount(X.indices, rescaled(X, room).data ** 2, design.n_features)
        else:
            norms[: design.n_features] = room**2 @ X**2
        norms[design.n_features : design.size] = room @ room
        np.sqrt(norms, out=norms)
        if generators is not None:
            norms += np.sqrt(np.bincount(generators.indices, generators.data**2, len(norms)))
            if lowered.row_maps:
                of_scores = np.linalg.norm(lowered.onto_scores(norms, in_size=True))
                norms[: design.size] += (
                    of_scores * np.append(design.column_norms, np.sqrt(design.n_rows))[: design.size]
                )
        return norms

    def _uncentred(self, vectors: Matrix, center: Array) -> Matrix:
        if not self._b:
            return vectors
        size = len(self._full)
        return vectors - sp.csr_array((center, (np.full(size, self._b), np.arange(size))), (size, size)) @ vectors

    def _given_collinear_columns(
        self,
        bound: float,
        budget: float,
        factor: LeastNorm,
        whole: Array,
        slope: Array,
        terms: Array,
        worst_moves: Callable[[Directions], Array],
    ) -> Bound:
        """The factor left some columns out. The bound holds if the Lagrangian is flat along each, but for rounding."""
        lowered, count, vectors = self._lowered, len(self._of_data), factor.null_vectors()
        # An entry that rounding alone could have made would look real in a row with a far cell.
        noise = (
            64
            * ROUNDOFF
            * ((factor.norms + np.abs(self._center - self._shift) * factor.norms[self._b or 0]) @ abs(vectors))
        )
        spreads = np.linalg.norm(factor.inverse, axis=1)
        cleaned = sp.csr_array(vectors * (rescaled(abs(vectors), 1 / np.maximum(spreads, 1e-200), 1 / noise) > 1))
        cleaned.eliminate_zeros()
        vectors = sp.hstack([cleaned, vectors], format="csr")
        shift = self._shift[:count]
        shifted = self._uncentred(vectors, self._center - self._shift)[:count]
        directions = Directions(self._of_data, shifted, small_cells(self._seen - shift), shift if shift.any() else None)
        vectors = self._uncentred(vectors, self._center)
        moved = np.maximum(worst_moves(directions), directions.worst_moves(self._rows.X, np.flatnonzero(self._moves)))
        left, allowed = slope[self._full] @ vectors, _HELPERS_HOLD * (terms[self._full] @ abs(vectors))
        allowed += ROUNDOFF * (np.abs(self._rows.multipliers) @ np.abs(self._cells) @ abs(vectors[:count]))
        if lowered.row_maps:
            of_rows = lowered.row_values(directions.real_moves(self._data.X))
            left += slope[lowered.own_size :] @ of_rows
            allowed += _HELPERS_HOLD * (terms[lowered.own_size :] @ np.abs(of_rows))
        if not ((moved <= 1) & (np.abs(left) <= allowed)).reshape(2, -1).any(axis=0).all():
            return Bound(unseen=directions if (moved > 1).reshape(2, -1).all(axis=0).any() else None)
        # They can stand in for one another, so the bound must also cover the points that leave any one of them out.
        weights = sp.coo_array(cleaned[: count - (self._b is not None)])
        reach = np.zeros(cleaned.shape[1])
        np.maximum.at(reach, weights.col, np.abs(self._y[self._full[weights.row]] / weights.data))
        if not (charge := reach @ np.abs(whole[self._full] @ vectors).reshape(2, -1).min(axis=0)) <= budget:
            return Bound()
        bound -= charge
        if cleaned.shape[1] <= self._data.given.redundant_by_design * self._data.width:
            return Bound(bound)
        involved = self._full[np.diff(cleaned.indptr) > 0]
        return Bound(bound, tuple(involved[involved < self._data.n_features].tolist()))
