"""Labellings by convex polygons, as a covering LP over the directions in which the sides face.

A side pushed up against the inside points cuts off an outside point for one arc of directions. A polygon needs
a side in every such arc and, to be bounded, in every half turn. The fewest directions that meet a set of arcs
is the LP's optimum rounded up: in running totals, with the whole turn's fixed at k, the constraints bound
differences by whole numbers, so they have a whole solution if they have any.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..common.types import Array
from ..program.builder import Program
from .batches import vertex

_ANGLE_ROUNDING = 4e-15


@dataclass(frozen=True)
class ConvexPolygon:
    """The family of bounded convex polygons with at most `k` sides.

    Parameters
    ----------
    k : int
        The most sides, at least 3.
    """

    k: int

    def __post_init__(self) -> None:
        if not isinstance(self.k, Integral) or self.k < 3:
            raise ValueError(f'k must be a whole number of sides, at least 3, not {self.k!r}. One is "halfplane".')


class Polygons:
    def __init__(self, X: Array, blur: Array, k: int) -> None:
        if X.shape[1] != 2:
            raise ValueError(f"ConvexPolygon takes points in the plane, with 2 coordinates, not {X.shape[1]}.")
        units = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
        steps, blur = (X[:, None] - X) / units, 2 * blur / units
        is_same = (np.abs(steps) <= blur).all(axis=2)
        doubt = np.abs(steps) @ blur[::-1] / np.where(is_same, 1.0, (steps**2).sum(axis=2))
        # Point i is beyond point j, whatever their rounding, in the directions within reach[i, j] of angles[i, j].
        self._angles = np.arctan2(steps[..., 1], steps[..., 0])
        self._reach = np.where(is_same, -1.0, np.pi / 2 - np.arcsin(np.minimum(doubt, 1)) - 2 * _ANGLE_ROUNDING)
        self._k = min(k, len(X) + 3)
        self._sides: dict[bytes, float] = {}  # by covering matrix, which many labellings share

    def __call__(self, inside: Array) -> Array:
        covers = [self._cover(labelling) for labelling in inside]
        if new := {
            cover.tobytes(): cover for cover in covers if cover is not None and cover.tobytes() not in self._sides
        }:
            self._sides.update(zip(new, _fewest_sides(list(new.values())), strict=True))
        # An optimum is a count of arcs over a count of turns, so one above k is above it by far more than this.
        return np.array([cover is not None and self._sides[cover.tobytes()] < self._k + 0.01 for cover in covers])

    def _cover(self, inside: Array) -> Array | None:
        """Which directions (columns) meet which arcs (rows). None if an outside point has no arc."""
        if inside.all() or not inside.any():
            return np.eye(2, dtype=bool)
        pairs = np.ix_(~inside, inside)
        angles, reach = self._angles[pairs], self._reach[pairs]
        angles = angles[:, :1] + (angles - angles[:, :1] + np.pi) % (2 * np.pi) - np.pi
        starts, ends = (angles - reach).max(axis=1), (angles + reach).min(axis=1)
        if (starts > ends).any():
            return None
        # A side can be turned until it reaches the end of an arc, or is half a turn past the side before.
        half = np.sort(ends % np.pi)
        directions = np.concatenate([half, half + np.pi])
        to_end = (ends[:, None] - directions + _ANGLE_ROUNDING) % (2 * np.pi)
        arcs = to_end <= (ends - starts)[:, None] + 2 * _ANGLE_ROUNDING
        steps = np.arange(len(directions))
        half_turns = (steps - steps[:, None]) % len(steps) < len(half)
        return np.vstack([arcs[np.lexsort(arcs.T)], half_turns])


def _fewest_sides(covers: list[Array]) -> Array:
    p = Program(sp.block_diag([sp.coo_array(cover, dtype=float) for cover in covers]), fit_intercept=False)
    p.minimize(cp.sum(p.w))
    p.subject_to(p.scores() >= 1, name="a side in each arc")
    p.subject_to(p.w >= 0, name="counts")
    firsts = np.cumsum([0] + [cover.shape[1] for cover in covers[:-1]])
    return np.add.reduceat(vertex(p).value(p.w), firsts)
