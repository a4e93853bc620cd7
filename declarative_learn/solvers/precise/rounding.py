"""From the path's point, which has twice the usual precision, to the best w and b in floating point.

Where scores are small differences of large terms, rounding each weight to the nearest float costs more than all
the rest. The floats near the point form a lattice, and some of its points give far better scores.
"""

from __future__ import annotations

import numpy as np

from ...common.process import cached_property
from ...common.types import Array
from ...numerics.exact import ROUNDOFF, exact_product, two_sum
from .lattice import Lattice
from .rows import Rows

_MOST_COLUMNS = 16  # that are rounded together
_MOST_STEPS = 1e7  # from one float to the next, that a weight should take
_MOST_CELLS = 20_000_000


def best_rounding(rows: Rows, x: Array, rest: Array, tol: float) -> Array:
    """w, b and the helpers, for the point x + rest."""
    x, rest = _about_the_mean(rows, x, rest)
    lowered, rounding = rows.lowered, _Rounding(rows, x, tol)
    best = rounding.measured(x, rest)
    snapped = _snapped(rows, x)
    other = rounding.measured(snapped, np.where(snapped == x, rest, 0.0))
    if other[:2] <= (best[0], best[1] + 1e-9 * abs(best[1])):
        best, x, rest = other, snapped, np.where(snapped == x, rest, 0.0)
    # With no constants in the conic rows, a stretch only clears rows of their margins.
    if rounding.noise > 1e-15 and not lowered.conic.b.any() and not any(term.constants for term in lowered.losses):
        stretches = [each for each in 2.0 ** np.arange(-50, -6) if rounding.noise / 1e3 < each < 256 * rounding.noise]
        for stretch in stretches[:: len(stretches) * rows.full.size // _MOST_CELLS + 1]:
            best = min(best, rounding.measured(*two_sum(x, rest + stretch * x)), key=lambda each: each[:2])
    return best[2]


def _about_the_mean(rows: Rows, x: Array, rest: Array) -> tuple[Array, Array]:
    """Weights that are free to shift sum to 0 in the answer. Shifting them after rounding would round them again."""
    d, size = rows.n_weights, rows.lowered.design.size
    for shifted in rows.lowered.free_shifts:
        stated, move = np.append(x[:d], x[d:size] - rows.centring @ x[:d]), np.zeros(len(x))
        move[shifted] = -stated[shifted].mean()
        move[d:size] += rows.centring @ move[:d]
        x, lost = two_sum(x, move)
        x, rest = two_sum(x, rest + lost)
    return x, rest


class _Rounding:
    def __init__(self, rows: Rows, x: Array, tol: float) -> None:
        self._allowed = tol / 2
        self._rows, self._x, self._d = rows, x, rows.n_weights
        self._design = rows.lowered.statement.data.design
        self._low, self._high = (ends[: self._d] for ends in rows.lowered.weight_limits())
        self._terms = np.abs(x[: self._d]) * self._design.column_norms[: self._d] / np.sqrt(self._design.n_rows)
        self.noise = ROUNDOFF * float(self._terms.sum()) / rows.lowered.score_unit

    def measured(self, x: Array, rest: Array) -> tuple[float, float, Array]:
        """The shortfall and the objective of the better of two roundings, and that rounding."""
        rows, d, size = self._rows, self._d, self._design.size
        x = np.append(np.clip(x[:d], self._low, self._high), x[d:])
        options, error = [own := x.copy()], -rest[:size]
        if size > d:  # b comes last, so that it makes up for the rounding of w
            own[d:size] = exact_product(-rows.centring, x[:d], x[d:size], rest[d:size])
            error[d:] = exact_product(rows.centring, x[:d], own[d:size], -x[d:size], -rest[d:size])
        if self.noise > 1e-11:
            columns, steps, metric, lattice = self._lattice
            options.append(moved := own.copy())
            moved[columns] += steps * lattice.near(np.append(-metric @ error, np.zeros(len(columns))))
            moved[:d] = np.clip(moved[:d], self._low, self._high)
        arguments = [rows.stated_arguments(x, each) for each in options]
        merits = [(max(rows.shortfall(each), self._allowed), rows.objective(x, each)) for each in arguments]
        best = int(merits[-1] <= merits[0]) * (len(options) - 1)
        return *merits[best], options[best]

    @cached_property
    def _lattice(self) -> tuple[Array, Array, Array, Lattice]:
        rows, d, x, size = self._rows, self._d, self._x, self._design.size
        is_free = np.minimum(x[:d] - self._low, self._high - x[:d]) > 1e-6 * np.abs(x[:d])
        free = np.flatnonzero(is_free & (self._terms > 1e-6 * self._terms.max()))
        columns = np.append(free[np.argsort(-self._terms[free])[:_MOST_COLUMNS]], np.arange(d, size))
        at = np.append(
            x[:d], np.abs(rows.centring) @ np.abs(x[:d]) * ROUNDOFF + np.abs(x[d:size] - rows.centring @ x[:d])
        )
        steps = np.spacing(np.abs(at[columns]) * (1 + 1e-6))
        moves = np.eye(size)[:, columns] * steps
        moves[d:] += rows.centring @ moves[:d]
        metric = np.asarray(np.linalg.qr(rows.centred / rows.far[:, None], mode="r"))
        basis = metric @ moves
        reluctance = np.linalg.norm(basis, axis=0).max(initial=0.0) / _MOST_STEPS**2
        return columns, steps, metric, Lattice(np.vstack([basis, max(reluctance, 1e-150) * np.eye(len(columns))]))


def _snapped(rows: Rows, x: Array) -> Array:
    """An interior point is never on a bound, nor a weight under an L1 penalty exactly 0. This puts them there."""
    lowered, x, d = rows.lowered, x.copy(), rows.n_weights
    low, high = (ends[:d] for ends in lowered.weight_limits())
    effects = np.abs(rows.centred[:, :d]).max(axis=0) / lowered.score_unit
    under_l1 = np.isin(np.arange(d), lowered.penalty.under)
    for level in (np.where(under_l1, np.clip(0.0, low, high), np.inf), low, high):
        is_close = np.abs(x[:d] - level) <= 1e-8 * np.minimum(1 / effects, np.abs(x[:d]).max())
        x[:d] = np.where(is_close, level, x[:d])
    return x
