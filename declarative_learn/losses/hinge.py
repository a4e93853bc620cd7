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
        short = 1 - margins
        if not self.bend:
            losses, shares = np.maximum(short.max(axis=0), 0.0), np.zeros(short.shape)
            shares[short.argmax(axis=0), np.arange(len(losses))] = losses > 0
            return losses, shares, 1.0 * (losses == 0)
        centre = np.zeros(short.shape) if target is None else target.reshape(short.shape)
        own_centre = 1 - centre.sum(axis=0)
        free = centre + short / self.bend
        cut = _simplex_cut(free, own_centre)
        shares, own = np.maximum(np.subtract(free, cut, out=free), 0.0, out=free), np.maximum(own_centre - cut, 0.0)
        distances = np.einsum("ij,ij->j", moves := shares - centre, moves) + (own - own_centre) ** 2
        return np.einsum("ij,ij->j", shares, short) - 0.5 * self.bend * distances, shares, own

    def curvature(self, m: Array, target: Any = None) -> Array:
        return (np.vstack(self._at(m, target)[1:]) > 0) / self.bend

    def recession(self, target: Any = None) -> tuple[Any, Any]:
        return 1.0, False

    def smoothed(self, width: float) -> Curve:
        return _WorstRival(self.width, width)


def _simplex_cut(rivals: Array, own: Array) -> Array:
    """For each column, what to take off its entries so that their positive parts sum to 1 (Michelot)."""
    cut = np.maximum(rivals.max(axis=0), own) - 1
    rows = np.flatnonzero(np.count_nonzero(rivals > cut, axis=0) + (own > cut) > 1)
    entries = np.vstack([rivals[:, rows], own[rows]])
    while len(rows):
        is_in = entries > cut[rows]
        better = (np.einsum("ij,ij->j", entries, is_in) - 1) / is_in.sum(axis=0)
        has_risen, cut[rows] = better > cut[rows], np.maximum(better, cut[rows])
        rows, entries = rows[has_risen], entries[:, has_risen]
    return cut


class CrammerSinger(JointLoss):
    """max(0, 1 - m), at the least of the margins."""

    name = "hinge"
    _printed = "maxₖ[k ≠ yᵢ] max(0, 1 - (%s))", r"\max_{k \ne y_i} \max(0, 1 - (%s))"

    def _row_curves(self) -> tuple[Curve, ...]:
        return (_WorstRival(self._n_arguments),)

    def expression(self, margins: Expression) -> Expression:
        return cp.max(cp.hstack([np.zeros((margins.shape[0], 1)), 1 - margins]), axis=1)
