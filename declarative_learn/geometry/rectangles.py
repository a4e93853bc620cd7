"""Labellings by axis-parallel boxes: the least box around the inside points must hold no other."""

from __future__ import annotations

import cvxpy as cp
import numpy as np

from ..common.types import Array
from ..program.builder import Program
from .batches import vertex


class Rectangles:
    def __init__(self, X: Array, blur: Array) -> None:
        # Only the order along each axis matters, and ranks make a tie exact and any other gap wide.
        order = np.argsort(X, axis=0)
        ordered = np.take_along_axis(X, order, axis=0)
        self._ranks = np.empty_like(X)
        np.put_along_axis(self._ranks, order, (np.diff(ordered, axis=0, prepend=-np.inf) > 2 * blur).cumsum(0), 0)

    def __call__(self, inside: Array) -> Array:
        # A box is an upper limit on each coordinate and on its mirror image. Limits of 0 hold no point.
        ranks = self._ranks[: inside.shape[1]]
        p = Program(np.hstack([ranks, len(self._ranks) + 1 - ranks]), fit_intercept=False)
        limits = cp.Variable((len(inside), p.X.shape[1]), nonneg=True)
        p.minimize(cp.sum(limits))
        labelling, point = np.nonzero(inside)
        if len(point):
            p.subject_to(limits[labelling] >= p.X[point], name="inside")
        held = (vertex(p).value(limits)[:, None] + 0.5 > p.X).all(axis=2)
        return (held == inside).all(axis=1)
