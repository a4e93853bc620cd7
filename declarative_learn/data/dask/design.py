"""The row passes of `Design`, over Dask partitions: each is the pass in memory, on every block."""

from __future__ import annotations

import numpy as np

from ...common.types import Array, Matrix
from ..design import Design, Moments
from ..passes import Access, over_rows, per_row
from .partitions import Block, Partitions


class DaskDesign(Design):
    access = Access(has_latency=True, most_rows=20_000)

    def __init__(self, partitions: Partitions, intercept: bool, moments: Moments) -> None:
        self._standardise(intercept, moments)
        self.source, self.n_rows = partitions, moments.count

    def on_block(self, block: Block) -> Design:
        return self.over(block.X, block.first_row)

    def scores(self, theta: Array) -> Array:
        return per_row(Design.scores, self, theta.copy())

    def combine(self, weights: Array) -> Array:
        return over_rows(Design.combine, self, weights)

    def gram(self, weights: Array, cells: type = np.float64) -> Array:
        return over_rows(Design.gram, self, weights, cells)

    def take(self, rows: Array, factors: Array) -> Matrix:
        assert not len(rows), "rows are taken within a pass"
        return np.zeros((0, self.size))
