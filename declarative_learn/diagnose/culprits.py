"""What it is about a table that keeps an answer from being proved, and the cure."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ..common.errors import listing
from ..data.dataset import Dataset
from ..data.design import Design, typical_sizes
from ..data.passes import over_rows, per_row
from ..statement.solution import Solution

_EXTREME = 1e5  # times a column's usual spread, or that share of it
_MOST_COLUMNS = 2_000


def with_culprits(solution: Solution, data: Dataset) -> Solution:
    return replace(solution, message=solution.message + _culprits(data))


def without_culprits(solution: Solution) -> Solution:
    """Without the sentences that name a row by its position."""
    return replace(solution, message=re.split(r" Row \d+", solution.message)[0])


def _culprits(data: Dataset) -> str:
    """Sentences, each with a space before it. An ordinary table gets none."""
    design, names = data.design if data.gram is None else Design(data.X, True, data.names), data.names
    distance, row, column, value = over_rows(_furthest_cell, design, merge=max)[0]
    if distance > _EXTREME:
        index = "" if data.index is None else f" (index {data.index[row : row + 1].tolist()[0]!r})"
        return (
            f" Row {row}{index} has {value:g} in column {names[column]!r}, far from the rest of that column. If it is "
            "a code for a missing value, impute it or drop the row; otherwise clip or transform the column."
        )
    notes = ""
    if 1 < data.n_features <= min(_MOST_COLUMNS, data.n_rows - 2):
        values, vectors = np.linalg.eigh(design.gram(per_row(np.sign, data.weights)))
        shares = np.linalg.norm(vectors[: data.n_features, values < values[-1] / _EXTREME**2], axis=1)
        if len(close := np.flatnonzero(shares > 1e-3).tolist()) > 1:
            notes += (
                f" Columns {listing((names[j] for j in close), 6)} are nearly collinear. Use differences in their "
                "place, centre a column before taking its powers, or drop one."
            )
    if offset := np.flatnonzero(np.abs(design.center) > _EXTREME * design.scale).tolist():
        notes += (
            f" Column {listing((names[j] for j in offset), 6)} lies far from 0 for its spread, so rounding w and b "
            "moves the scores. Centre it."
        )
    return notes


def _furthest_cell(design: Design) -> list[tuple[float, int, int, float]]:
    """Its distance from its column's median, in that column's usual distances; its row, column and value."""
    X = design.raw
    if sp.issparse(X):  # the cells that are stored are compared with one another
        cells = X.tocoo()
        logs = np.log(np.maximum(np.abs(cells.data), 1e-300)) * (cells.data != 0)
        usual = np.bincount(cells.col, logs) / np.maximum(np.bincount(cells.col, cells.data != 0), 1)
        distances = np.abs(cells.data) / np.exp(usual[cells.col])
        if not len(distances):
            return [(0.0, 0, 0, 0.0)]
        at = distances.argmax()
        return [(distances[at], int(cells.row[at]) + design.first_row, int(cells.col[at]), cells.data[at])]
    some = X[:: len(X) // 2_000 + 1]
    middle = np.median(some, axis=0)
    usual = typical_sizes(some - middle)
    reaches = np.maximum(X.max(axis=0) - middle, middle - X.min(axis=0)) / np.where(usual > 0, usual, np.inf)
    column = int(reaches.argmax())
    row = int(np.abs(X[:, column] - middle[column]).argmax())
    return [(reaches[column], row + design.first_row, column, X[row, column])]
