"""Rows of the Gram matrix, of which a bounded number are kept."""

from __future__ import annotations

import numpy as np
from scipy.linalg.blas import daxpy

from ...common.process import map_spans
from ...common.types import Array
from ...data.gram import Expansion, Gram

CACHE_BYTES = 1 << 28
_BATCH_CELLS = 1 << 21


class RowCache:
    def __init__(self, gram: Gram) -> None:
        n = gram.n_rows
        self._gram, self._columns = gram, gram.kernel._against(gram.points)
        self._store = np.empty((min(max(CACHE_BYTES // (8 * n), 1), n), n))
        self._slot, self._owner = np.full(n, -1), np.full(len(self._store), -1)
        self._last_used, self._clock = np.zeros(len(self._store)), 0

    def combine(self, rows: Array, amounts: Array, worth_keeping: Array) -> Array:
        """amounts @ K[rows], for distinct rows. Those not worth keeping are summed in blocks and forgotten."""
        self._clock += 1
        self._last_used[self._slot[rows][self._slot[rows] >= 0]] = self._clock
        self._load(rows[worth_keeping & (self._slot[rows] < 0)])
        slots, gram = self._slot[rows], self._gram
        total = Expansion(gram.kernel, gram.points[rows[slots < 0]], amounts[slots < 0])(gram.X)
        for slot, amount in zip(slots[slots >= 0].tolist(), amounts[slots >= 0].tolist(), strict=True):
            total = daxpy(self._store[slot], total, a=amount)
        return total

    def _load(self, rows: Array) -> None:
        slots = np.argsort(self._last_used, kind="stable")[: len(rows)]
        slots = slots[self._last_used[slots] < self._clock]
        rows, evicted = rows[: len(slots)], self._owner[slots]
        self._slot[evicted[evicted >= 0]] = -1
        self._slot[rows], self._owner[slots], self._last_used[slots] = slots, rows, self._clock

        def fill(span: slice) -> None:
            self._store[slots[span]] = self._columns(self._gram.X[rows[span]])

        step = min(max(_BATCH_CELLS // self._gram.n_rows, 1), max(len(rows) // 4, 16))
        map_spans(fill, len(rows), step, threads=self._gram.kernel._is_mercer)
