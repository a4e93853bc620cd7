"""The largest of a row's several pieces, or their log_sum_exp, as a loss of three or more classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...common.types import Array
from ...losses.shapes import JointShape
from .affine import Affine, Values
from .elementwise import Elementwise, Term


@dataclass(eq=False)
class Rivals:
    """The term is the row's `own` piece, plus a loss of its margins over the others."""

    term: Term
    own: Array

    @staticmethod
    def of(term: Term, line: Affine) -> Rivals:
        """The own piece is the one that `line` takes off again, or else one with no data in it."""
        pieces = [each.linear for each in term.arguments]
        own = np.full(len(line), next((k for k, piece in enumerate(pieces) if not piece.by_row), 0))
        for k, piece in enumerate(pieces):
            own[np.abs(line.share_of(piece) + term.weights) <= 1e-13 * term.weights] = k
        return Rivals(term, own)

    @property
    def _order(self) -> Array:
        """Each row's rivals."""
        places = np.arange(len(self.term.arguments) - 1)[:, None]
        return places + (places >= self.own)

    def _chosen(self, which: Array) -> Affine:
        pieces = (each.linear.unperturbed * (1.0 * (which == k)) for k, each in enumerate(self.term.arguments))
        return sum(pieces, Affine(np.zeros(len(which))))

    @property
    def arguments(self) -> list[Affine]:
        return [each.linear for each in self.term.arguments]

    def own_piece(self) -> Affine:
        return self._chosen(self.own)

    def margins(self) -> Affine:
        """All the rows' first, then their second, and so on."""
        assert isinstance(self.term.shape, JointShape)
        own, order, count = self.own_piece().shifted(self.term.shape.level), self._order, len(self.own)
        parts = (Elementwise(own - self._chosen(each)) for each in order)
        placed = (part.placed(r * count + np.arange(count), order.size).linear for r, part in enumerate(parts))
        return sum(placed, Affine(np.zeros(order.size)))

    def slopes(self, values: Values, by_solver: Array) -> list[tuple[Affine, Array]]:
        """Each piece, and the term's slope by it."""
        of_rivals, rows = -by_solver.reshape(self._order.shape), np.arange(len(self.own))
        slopes = np.empty((len(self.term.arguments), len(rows)))
        slopes[self._order, rows], slopes[self.own, rows] = of_rivals, self.term.weights - of_rivals.sum(axis=0)
        return list(zip(self.arguments, slopes, strict=True))
