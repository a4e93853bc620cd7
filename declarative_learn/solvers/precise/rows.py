"""A lowered statement in which everything is a row: a loss, a bound, a square or a constraint.

A row stands for the most of alpha * (level - its part of M x) - h(alpha), over a range of its multiplier alpha.
x is w, then the intercepts of the centred columns, then the helpers. The rows of curved cones come last.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix
from ...compile.candidate import Candidate
from ...compile.problem import Lowered
from ...data.design import typical_sizes
from ...numerics.conic import inherited_units, row_max
from ...numerics.exact import exact_product
from ...numerics.least_norm import FEW_ROWS, LeastNorm
from .joint import JointRows
from .smooth import SmoothRows

_FEW_HELPERS = 100


class Rows:
    def __init__(self, lowered: Lowered) -> None:
        self.lowered, conic, data = lowered, lowered.conic, lowered.statement.data
        self._X = X = sp.csr_array(data.X).toarray() if sp.issparse(data.X) else data.X
        design, bounds, unit = data.design, lowered.bounds, lowered.score_unit
        self.n_weights = d = lowered.statement.w.size
        self.centring = _centring(lowered)
        constant = np.ones((len(X), 1))[:, : design.size - d] if design.width == 1 else X[:, d:]
        self.centred = centred = np.hstack([X[:, :d] - constant @ self.centring, constant])
        # With no objective, every linear constraint becomes a hinge. The optimum is then 0, or proves a conflict.
        self.is_elastic = not conic.c.any() and not conic.curvature.any()

        parts: list[tuple[Any, ...]] = [
            (bounds.rows, bounds.signs, bounds.lower, 0.0, 1.0 if self.is_elastic else np.inf, 0.0, False, 0.0)
        ]
        self.smooth: dict[int, SmoothRows] = {}  # by the loss's column
        self.joint: dict[int, JointRows] = {}
        for term in lowered.losses:
            form, rows = term.loss, np.flatnonzero((term.coefficient or 0.0) * term.weights)
            scale = (term.coefficient or 0.0) * term.weights[rows]
            ends, worth = (form.low * scale, form.high * scale), scale * lowered.units[term.column]
            first = sum(len(part[0]) for part in parts)
            if form.width > 1:
                own = np.arange(len(rows) // form.width)
                entries, zeros = slice(first, first + len(rows) + len(own)), np.zeros(len(own))
                self.joint[term.column] = JointRows(scale[own], entries, form.is_entropy)
                signs, levels = np.append(term.signs[rows], zeros), np.append(term.levels[rows], zeros)
                parts.append(
                    (np.append(rows, rows[own]), signs, levels, 0.0, np.inf, 0.0, False, np.append(worth, zeros))
                )
                continue
            if not form.has_dual_form:
                self.smooth[term.column] = smooth = SmoothRows(term[rows], scale, slice(first, first + len(rows)), unit)
                ends = smooth.low, smooth.high
            parts.append((rows, term.signs[rows], term.levels[rows], *ends, form.bend / scale, form.is_entropy, worth))
        self._ends = np.cumsum([len(part[0]) for part in parts])
        columns = map(np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True))
        self._data_rows, self._signs, level, low, high, bend, is_entropy, scale = columns
        self.n_data = len(level)

        squares, T = conic.square_roots(np.ones(conic.size, bool)), lowered.over_centred(self.centring)
        self._n_squares, others = squares.shape[0], sp.csr_array(sp.vstack([squares, -conic.A]) @ T)
        self.cost = conic.c @ T
        self.cost[lowered.loss_columns] = 0.0
        is_sparse = (np.arange(lowered.own_size) >= design.size) & (lowered.own_size > design.size + _FEW_HELPERS)
        is_sparse &= np.bincount(others.indices, minlength=lowered.own_size) <= FEW_ROWS
        self.full_columns, self.sparse_columns = np.flatnonzero(~is_sparse), np.flatnonzero(is_sparse)
        self.full = np.zeros((self.n_data + others.shape[0], len(self.full_columns)))
        self.full[: self.n_data, : design.size] = centred[self._data_rows] * self._signs[:, None]
        self.full[self.n_data :] = others[:, self.full_columns].toarray()
        self.sparse = sp.vstack([sp.csr_array((self.n_data, is_sparse.sum())), others[:, is_sparse]], format="csr")

        cones, count = conic.cones, self._n_squares
        self.n_scalar = self.n_data + count + cones.linear
        self.level = np.concatenate([level, np.zeros(count), -conic.b])
        self.low = np.concatenate([low, np.full(count + cones.zero, -np.inf), np.zeros(cones.nonneg)])
        self.high = np.append(high, np.full(count + cones.linear, np.inf))
        self.bend = np.concatenate([bend, np.ones(count), np.zeros(cones.linear)])
        self.is_entropy = np.append(is_entropy, np.zeros(count + cones.linear, bool))
        self.is_smooth, self.is_joint = np.zeros((2, self.n_scalar), bool)
        for joint in self.joint.values():
            self.is_joint[joint.entries] = True
        for smooth in self.smooth.values():
            self.is_smooth[smooth.entries] = True

        self.far = _far_rows(centred[:, :d])
        self.first_x = np.zeros(lowered.own_size)
        self.first_x[data.n_features : design.size] = lowered.origin
        self.first_mu, sizes = self._sizes(centred, scale, unit)
        self.sizes = np.concatenate([self.far[self._data_rows] * unit, np.ones(count), sizes])
        if self.is_elastic:
            linear = slice(self.n_data + count, self.n_scalar)
            self.high[linear] = 10.0 * len(X) / self.sizes[linear]
            self.low[linear] = np.where(self.low[linear] < 0, -self.high[linear], 0.0)

    def _sizes(self, centred: Array, scale: Array, unit: float) -> tuple[float, Array]:
        """What one row is worth, and a typical value of each conic row, where the scores are about 1."""
        lowered, size, n = self.lowered, centred.shape[1], len(centred)
        worth = float(scale[scale > 0].mean()) if scale.any() else 0.0
        rows, squares = centred / (self.far[:, None] * unit), self.full[self.n_data :][: self._n_squares, :size]
        if not worth and not lowered.conic.is_polyhedral and squares.any():
            # Under curved cones the path descends slowly, so it must not start at the cost of the dearest column.
            costs = (squares**2).sum(axis=0) / (rows**2).sum(axis=0)
            worth = float(np.nan_to_num(np.median(costs[costs > 0]), posinf=1.0))
        factor = LeastNorm(np.vstack([rows, squares / np.sqrt(worth)]) if worth else rows, None, True)
        spreads = np.linalg.norm(factor.inverse, axis=1)
        units = np.zeros(lowered.conic.size)
        units[:size] = np.where(spreads > 0, spreads, 1 / factor.norms) * np.sqrt(n)
        units[lowered.own_size :] = unit
        units = inherited_units(conic := lowered.conic, units)
        worth = worth or float(np.abs(conic.c) @ units + conic.curvature @ units**2) / n or 1.0
        # Only the conic rows that a far row enters are large. Its helpers are not, if it ends on the right side.
        units[lowered.own_size :] *= np.maximum(np.abs(lowered.row_values(self.far)), 1.0)
        own = np.maximum(row_max(conic.A, units), np.abs(conic.b) * (np.diff(conic.A.indptr) == 0))
        sizes = conic.cones.block_max(own)
        last = len(sizes) - 3 * conic.cones.exp
        sizes[last:] = np.where(own > 0, own, sizes)[last:]
        return float(worth), np.where(sizes > 0, sizes, 1.0)

    def arguments(self, x: Array, rest: Array | None = None) -> Array:
        """With `rest`, they are summed exactly, at the point x + rest."""
        of_sparse = self.sparse @ x[self.sparse_columns] if len(self.sparse_columns) else 0.0
        if rest is None:
            return self.level - self.full @ x[self.full_columns] - of_sparse
        return (
            exact_product(self.full, -x[self.full_columns], self.level, -of_sparse)
            - self.full @ rest[self.full_columns]
        )

    def stated_arguments(self, x: Array, own: Array) -> Array:
        """With those of the data rows taken from X itself, at the variables `own` that were made from x."""
        arguments, design = self.arguments(x), self.lowered.statement.data.design
        d = design.n_features
        levels = self._signs * self.level[: self.n_data]
        beyond = exact_product(self._X[self._data_rows], own[:d], own[d] if design.intercept else 0.0, -levels)
        arguments[: self.n_data] = -self._signs * beyond
        return arguments

    def objective(self, x: Array, arguments: Array) -> float:
        """Constraints count as met."""
        a, low, high, bend = arguments[: self.n_scalar], self.low, self.high, self.bend
        curved, kinked = bend > 0, (bend == 0) & ~self.is_entropy & ~self.is_smooth & np.isfinite(high)
        best = np.clip(a[curved] / bend[curved], low[curved], high[curved])
        total = best @ (a[curved] - 0.5 * bend[curved] * best)
        total += np.maximum(low[kinked] * a[kinked], high[kinked] * a[kinked]).sum()
        total += high[self.is_entropy] @ np.logaddexp(0.0, a[self.is_entropy])
        total += sum(smooth.values(a[smooth.entries]).sum() for smooth in self.smooth.values())
        total += sum(joint.total(a) for joint in self.joint.values())
        return float(total + self.cost @ x + self.lowered.conic.constant)

    def shortfall(self, arguments: Array) -> float:
        """The most by which a bound on a row is missed."""
        return float(arguments[: self._ends[0]].max(initial=0.0)) / self.lowered.score_unit

    def moves(self, room: Array) -> Matrix:
        """A column for each way in which the scalar rows' multipliers can move by one unit of their `room`."""
        places = np.arange(len(room) + 1)
        alone = sp.csr_array((np.where(self.is_joint, 0.0, room), places[:-1], places), (len(room), len(room)))
        return sum((joint.moves(room) for joint in self.joint.values()), alone)

    def factor(self, moves: Matrix, curved: Matrix | None) -> LeastNorm:
        """Of M, with the scalar rows through their `moves`, and the curved rows through their ellipsoids."""
        count = self.n_scalar
        full, sparse = moves.T @ self.full[:count], None
        if len(self.sparse_columns):
            parts = [
                moves.T @ self.sparse[:count],
                *([] if curved is None else [curved.T @ self.sparse[count:]]),
            ]
            sparse = sp.vstack(parts, format="csr")
        full = full if curved is None else np.vstack([full, curved.T @ self.full[count:]])
        full[:, self.lowered.free_shifts[:, 0]] = 0.0  # held still, or rounding would steer them
        return LeastNorm(full, sparse, True)

    def with_multipliers(self, found: Candidate, alpha: Array, conjugate_slopes: Array) -> Candidate:
        n, (on_bounds, *of_losses, rest) = len(self._X), np.split(np.arange(len(alpha)), self._ends)
        for term, entries in zip(self.lowered.losses, of_losses, strict=True):
            entries = entries[self._signs[entries] != 0]
            rows = self._data_rows[entries]
            if term.loss.is_entropy or term.column in self.smooth:
                found.touching[term.column] = np.bincount(rows, term.loss.level - conjugate_slopes[entries], n)
            else:
                found.slopes[term.column] = -np.bincount(
                    rows, alpha[entries] / (term.coefficient * term.weights[rows]), n
                )
        return replace(found, z=alpha[rest[self._n_squares :]], bound_multipliers=alpha[on_bounds])


def _centring(lowered: Lowered) -> Array:
    """For each intercept, the medians of the columns whose weights go with it."""
    statement, given = lowered.statement, lowered.statement.data.given
    if not given.design.intercept:
        return np.zeros((0, statement.w.size))
    X = sp.csr_array(given.X).toarray() if sp.issparse(given.X) else given.X
    return np.kron(np.median(X, axis=0).astype(np.float64), np.eye(statement.b.size))


def _far_rows(centred: Array) -> Array:
    """For each row, how many times further out it lies than an ordinary one may; at least 1."""
    sizes, typical = np.abs(centred), typical_sizes(centred)
    return np.maximum((sizes / np.where(typical > 0, typical, np.inf)).max(axis=1) / 10, 1.0)
