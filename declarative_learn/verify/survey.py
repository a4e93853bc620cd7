"""Passes over the data rows: their totals, and a sample whose multipliers a repair may move.

A repair needs only enough rows to span the columns, so its size does not follow the number of rows.
"""

from __future__ import annotations

import operator
from functools import partial

import numpy as np

from ..compile.lowered import Lowered
from ..core.passes import over_rows
from ..core.row_bounds import Entries, listed_owners
from ..core.types import Array
from .collinear import Directions
from .lines import Lines, Movable, Sample, Totals

MOST_FREE_COLUMNS = 5_001
_LEAST_SAMPLE = 300
_SAMPLE_CELLS = 4_000_000
_MOST_LOOKS = 4


class Survey:
    def __init__(self, lowered: Lowered, lines: Lines) -> None:
        self.lines, self._data, self._listed = lines, lowered.statement.data, listed_owners(lowered.bounds)
        self.duals: dict[int, Array] = {}  # of the bounds on rows, by constraint id
        self._totals: dict[bool, Totals] = {}
        self._samples: dict[tuple[int, bool], Movable] = {}
        self._directions: tuple[Directions, ...] = ()

    def taken(self, width: int, takes_edges: bool, exactly: bool) -> tuple[Totals, Movable]:
        """For a repair of `width` columns, in at most one round trip. An exact one is the last, and takes more."""
        data, count = self._data, _LEAST_SAMPLE + 4 * min(width, MOST_FREE_COLUMNS)
        if exactly:
            count = max(count, int(min(_SAMPLE_CELLS // data.design.size, data.access.most_rows, data.n_rows)))
        if (count, takes_edges) not in self._samples or exactly not in self._totals:
            sample = Sample(count, takes_edges, self._directions)
            most = 2 * count + sum(4 * each.vectors.shape[1] for each in self._directions)
            about = None if exactly in self._totals else exactly, sample, data.n_rows, self._listed
            merge = operator.add, partial(Movable.joined, most=most), operator.add
            totals, self._samples[count, takes_edges], entries = over_rows(_on_block, self.lines, *about, merge=merge)
            self._totals.setdefault(exactly, totals)
            self.duals = {owner: each.values for owner, each in entries.items()}
        return self._totals[exactly], self._samples[count, takes_edges]

    def look_along(self, directions: Directions) -> bool:
        """Let later samples hold rows that these directions move, such as a rare level's. False if that cannot help."""
        if self._data.n_rows <= _LEAST_SAMPLE or len(self._directions) >= _MOST_LOOKS:
            return False
        self._directions, self._samples = (*self._directions, directions), {}
        return True

    def worst_moves(self, directions: Directions) -> Array:
        return over_rows(Lines.worst_moves, self.lines, directions, merge=np.maximum)


def _on_block(
    lines: Lines, exactly: bool | None, sample: Sample, n_rows: int, listed: frozenset[int] | None
) -> tuple[Totals | float, Movable, dict[int, Entries]]:
    """`exactly` is None where the totals are known already."""
    return 0.0 if exactly is None else lines.totals(exactly), lines.movable(sample, n_rows), lines.duals(listed)
