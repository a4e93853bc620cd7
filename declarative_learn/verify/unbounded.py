"""Directions along which nothing gets worse, ever, and something gets better.

A solver's direction breaks its ties by a little, and so would a false one. Each row that it breaks is therefore
held still, and the direction projected, until every row holds to rounding or nothing is left of it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix
from ..compile.problem import Lowered
from ..compile.row_bounds import RowBounds
from ..data.design import Design
from ..data.passes import over_rows, stacked, with_ones
from ..numerics.conic import rescaled, row_max
from ..numerics.exact import ROUNDOFF
from ..numerics.least_norm import LeastNorm
from ..statement.terms import RowTerm
from .collinear import Directions, small_cells

_ROUNDS = 30
_CONIC_HOLDS = 1e-13  # of a row's terms
_CLEAR = 1e3  # roundings, for a move to count as a gain
_MOST_CELLS = 60_000_000


def improving_direction(lowered: Lowered, own: Array, gain: Array) -> Array | None:
    """A checked direction made from `own`, which is over w, b and the helpers; or None.

    It raises `gain` @ variables, or moves a row the way in which its loss never stops falling.
    """
    conic, design, size = lowered.conic, lowered.statement.data.design, lowered.own_size
    own = np.where((conic.curvature[:size] > 0) & ~conic.coupled[:size], 0.0, own)
    own[lowered.loss_columns] = 0.0
    own = _without_shifts(own, lowered.free_shifts)
    squares = conic.square_roots(conic.coupled | (np.arange(conic.size) >= size))
    # These must all be 0 or, in their cones, non-negative.
    rows = sp.vstack([-conic.A, sp.csr_array(-conic.c[None]), squares], format="csr")
    is_held, held, count = np.zeros(rows.shape[0], bool), None, len(conic.b)

    for _ in range(_ROUNDS):
        if not own.any() or not np.isfinite(own).all():
            return None
        theta, quota = _without_shifts(own[: design.size], design.shifts), 2 * np.count_nonzero(own[: design.size]) + 20
        about = design, lowered.bounds, lowered.live_losses, theta, quota
        broken, best = over_rows(_broken_rows, *about, merge=(lambda a, b, most=quota: stacked(a, b)[:most], max))
        y = lowered.completed(own, _moves(design.raw, theta)[0] if lowered.row_maps else own)
        values, noise = rows @ y, _CONIC_HOLDS * (abs(rows) @ np.abs(y)) + 1e-250
        outside = conic.cones.block_max(conic.cones.distance_outside(values[:count])) > conic.cones.block_max(
            noise[:count]
        )
        fails = np.append(outside, np.append(-values[count], np.abs(values[count + 1 :])) > noise[count:])
        if not broken.shape[0] and not fails.any():
            gains = best > _CLEAR or gain @ y > _CLEAR * _CONIC_HOLDS * (np.abs(gain) @ np.abs(y))
            return own if gains else None
        is_held, held = is_held | fails, broken if held is None else stacked(held, broken)
        own = _projected(lowered, own, held, rows[is_held])
    return None


def _without_shifts(theta: Array, shifts: Array) -> Array:
    """A shift moves no row. Left in, its size would let real moves pass for rounding."""
    theta = theta.copy()
    theta[shifts] -= np.sort(theta[shifts], axis=1)[:, [shifts.shape[1] // 2]]
    return theta


def _moves(X: Matrix, theta: Array) -> tuple[Array, Array]:
    """The change in each score, with 0 where it is only rounding; and that rounding."""
    columns = np.flatnonzero(theta)
    some = with_ones(X[:: X.shape[0] // 200 + 1], columns)
    moves, noise = (each[:, 0] for each in Directions(columns, theta[columns, None], small_cells(some)).moves(X))
    return np.where(np.abs(moves) > noise, moves, 0.0), noise


def _broken_rows(
    design: Design, bounds: RowBounds, losses: Sequence[RowTerm], theta: Array, quota: int
) -> tuple[Matrix, float]:
    """Some rows that the direction makes worse, and the clearest gain in a margin, in roundings."""
    moves, noise = _moves(design.raw, theta)
    moves, best = moves / np.maximum(noise, 1e-300), 0.0
    worse = np.zeros(design.n_rows)
    np.maximum.at(worse, bounds.rows, -bounds.signs * moves[bounds.rows])
    for term in losses:
        sides, keeps_falling = term.free_moves()
        worse = np.maximum(worse, np.where(sides, -sides * moves, np.abs(moves)) * (term.weights > 0))
        best = max(best, (sides * moves).max(where=keeps_falling & bool(term.coefficient), initial=0.0))
    rows = np.flatnonzero(worse)
    return design.raw[rows[:: len(rows) // quota + 1]], float(best)


def _projected(lowered: Lowered, own: Array, held: Matrix, conic_rows: Matrix) -> Array:
    """`own`, changed only where it is not 0, so that it moves neither the `held` rows of X nor the conic rows."""
    data, support = lowered.statement.data, np.flatnonzero(own)
    of_data, helpers = support[support < data.design.size], support[support >= data.design.size]
    if (held.shape[0] + conic_rows.shape[0]) * len(of_data) > _MOST_CELLS:
        return 0 * own
    full = conic_rows[:, of_data].toarray()
    if lowered.row_maps:
        full += conic_rows[:, lowered.own_size :] @ lowered.row_values(with_ones(data.X, of_data))
    full = np.vstack([full, cells := with_ones(held, of_data)])
    sparse = conic_rows[:, helpers]
    sparse.resize((len(full), len(helpers)))
    x, center = own[of_data], np.zeros(len(of_data))
    if data.design.intercept and own[data.n_features] and len(cells):
        center[:-1] = np.median(cells[:, :-1], axis=0)
        full, x[-1] = full - np.outer(full[:, -1], center), x[-1] + center @ x

    small = small_cells(full)
    sizes = (np.abs(full) / np.where(small > 0, small, 1.0)).max(axis=1, initial=0.0)
    weights = 1 / np.where(sizes > 0, sizes, np.maximum(row_max(sparse), 1e-300))
    full, sparse = full * weights[:, None], rescaled(sparse, weights)
    noise = 8 * ROUNDOFF * np.abs(center) * np.linalg.norm(full[:, -1:])
    factor, before, on_helpers = LeastNorm(full, sparse, True, noise), np.append(x, own[helpers]), own[helpers]
    for _ in range(3):
        steps = factor.solve(full @ x + sparse @ on_helpers, np.zeros(len(x)), np.zeros(len(helpers)))
        x, on_helpers = x - steps[0], on_helpers - steps[1]
    shares = np.abs(x) * np.linalg.norm(full, axis=0)
    x[(shares > 0) & (shares < 1e-14 * shares.max(initial=0.0))] = 0.0
    after = np.append(x, on_helpers)
    after[np.abs(after) <= 1e-12 * np.abs(before)] = 0.0
    if center.any():
        terms = center * after[: len(x)]
        b = after[len(x) - 1] - terms.sum()
        after[len(x) - 1] = b if abs(b) > 8 * ROUNDOFF * np.abs(terms).sum() else 0.0
    projected = np.zeros(len(own))
    projected[support] = after
    return projected
