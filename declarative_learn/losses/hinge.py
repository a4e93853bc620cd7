"""The hinge loss, and its variants."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Expression
from .base import JointLoss, MarginCurve, RowLoss
from .curve import Curve, JointCurve
from .piecewise import Piecewise


class Hinge(MarginCurve):
    """max(0, 1 - m)."""

    name = "hinge"
    _curve = Piecewise(1.0, 0.0, 1.0)
    _has_slacks = True

    def expression(self, margins: Expression) -> Expression:
        return cp.pos(self._curve.level - margins)

    def _for_many_classes(self, count: int) -> RowLoss | None:
        return CrammerSinger(count) if self._curve.level else None


class PerceptronLoss(Hinge):
    """max(0, -m)."""

    name = "perceptron"
    _curve = Piecewise(0.0, 0.0, 1.0)
    _printed = "max(0, -%s)", r"\max(0, -%s)"
    _note_at_zero = "The perceptron loss is minimised by w = 0, which classifies nothing."


class SquaredHinge(MarginCurve):
    """max(0, 1 - m)²."""

    name = "squared_hinge"
    _curve = Piecewise(1.0, 0.0, np.inf, bend=0.5)
    _printed = "max(0, 1 - %s)²", r"\max(0, 1 - %s)^2"

    def expression(self, margins: Expression) -> Expression:
        return cp.square(cp.pos(1 - margins))


class _WorstRival(JointCurve):
    """The most of shares @ (1 - m), for shares that sum to at most 1.

    With a `bend`, less ½ bend ‖shares - target‖², where the own class's share counts too. That is smooth.
    """

    level = 1.0

    def __init__(self, width: int, bend: float = 0.0) -> None:
        super().__init__(width)
        self.bend, self.is_smooth, self.has_joint_kinks = bend, bool(bend), not bend

    def _evaluate(self, margins: Array, target: Any) -> tuple[Array, Array, Array]:
        count, shares = margins.shape[1], np.zeros(margins.shape)
        if not self.bend:
            losses = np.maximum(1 - margins.min(axis=0), 0.0)
            shares[margins.argmin(axis=0), np.arange(count)] = losses > 0
            return losses, shares, 1.0 * (losses == 0)
        centre = np.zeros(margins.shape) if target is None else target.reshape(margins.shape)
        own_centre, free = 1 - centre.sum(axis=0), np.subtract(1, margins)
        free /= self.bend
        free += centre
        cut = np.maximum(free.max(axis=0), own_centre) - 1
        rows, values = (entries := np.flatnonzero(free > cut)) % count, free.take(entries)  # few rivals get a share
        cut = _simplex_cut(cut, np.append(rows, np.arange(count)), np.append(values, own_centre))
        given, own = np.maximum(values - cut[rows], 0.0), np.maximum(own_centre - cut, 0.0)
        shares.put(entries, given)
        gains = given * (1 - margins.take(entries) + self.bend * (centre.take(entries) - given / 2))
        rest = np.einsum("ij,ij->j", centre, centre) + (own - own_centre) ** 2
        return np.bincount(rows, gains, count) - 0.5 * self.bend * rest, shares, own

    def curvature(self, m: Array, target: Any = None) -> Array:
        return (np.vstack(self._at(m, target)[1:]) > 0) / self.bend

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return 1.0, False

    def smoothed(self, width: float) -> Curve:
        return _WorstRival(self.width, width)


def _simplex_cut(cut: Array, rows: Array, values: Array) -> Array:
    """For each row, what to take off its values so that their positive parts sum to 1 (Michelot). `cut` is below it."""
    while True:
        is_in = values > cut[rows]
        rows, values = rows[is_in], values[is_in]
        counts = np.bincount(rows, minlength=len(cut))
        better = np.where(counts > 1, (np.bincount(rows, values, len(cut)) - 1) / np.maximum(counts, 1), cut)
        if not (has_risen := (better > cut)[rows]).any():
            return cut
        cut, rows, values = np.maximum(better, cut), rows[has_risen], values[has_risen]


class CrammerSinger(JointLoss):
    """max(0, 1 - m), at the least of the margins."""

    name = "hinge"
    _printed = "maxₖ[k ≠ yᵢ] max(0, 1 - (%s))", r"\max_{k \ne y_i} \max(0, 1 - (%s))"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (_WorstRival(self._n_arguments),)

    def expression(self, margins: Expression) -> Expression:
        return cp.max(cp.hstack([np.zeros((margins.shape[0], 1)), 1 - margins]), axis=1)
