"""Awkward things to predict from a table: real targets, amounts under a log link, offsets, and several classes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fuzz.tables import Table

TARGETS = ("plain", "huge", "tiny", "far from 0", "outliers", "zeros", "constant")
OFFSETS = ("none", "modest", "shifted", "spread")


@dataclass(frozen=True)
class Outcome:
    table: Table
    offset: np.ndarray | None = None
    unit: float = 1.0  # Of the scores


def real(rng: Generator, table: Table, kind: str, offsets: str) -> Outcome:
    score = _score(rng, table)
    y, unit = score + 10 ** rng.uniform(-3, 0) * rng.standard_t(rng.choice([2, 30]), len(score)), 1.0
    if kind in ("huge", "tiny"):
        unit = 10.0 ** (rng.integers(5, 13) * (1 if kind == "huge" else -1))
    if kind == "far from 0":
        y += rng.choice([-1, 1]) * 10.0 ** rng.integers(4, 10)
    if kind == "outliers":
        y[rng.integers(len(y), size=rng.integers(1, 4))] = rng.choice([1e4, -1e6, 999_999_999, 1e12])
    if kind == "zeros":
        y = np.maximum(y - np.quantile(y, rng.uniform(0.5, 0.95)), 0)
    if kind == "constant":
        y[:] = rng.choice([0, 1, 0.1, 1e9])
    offset = _offset(rng, len(y), offsets, 10.0 ** rng.integers(3, 10))
    if offset is not None and offsets == "spread":
        y += offset
    return Outcome(replace(table, y=unit * y), None if offset is None else unit * offset, unit)


def amounts(rng: Generator, table: Table, power: float, kind: str, offsets: str, is_quasi: bool) -> Outcome:
    """Counts, or sums of claims. If the table `is_quasi` (-separated), it gains a level that has none."""
    height = len(table.X)
    offset = _offset(rng, height, offsets, rng.choice([5, 15, 40]) / (4 if offsets == "spread" else 1))
    exposure = 0 if offset is None else np.clip(offset - offset.mean(), -20, 20)
    level = {"zeros": 0.1, "far from 0": 10.0 ** rng.integers(4, 9)}.get(kind, 3.0)
    mean = level * np.exp(rng.uniform(0.1, 1) * np.clip(_score(rng, table), -5, 5) + exposure)
    y = rng.poisson(np.minimum(mean, 1e15)).astype(float)
    if power == 2:
        shape = {"zeros": 0.2, "far from 0": 1e6}.get(kind, 3.0)  # With the least, many are all but 0.
        y = mean * rng.gamma(shape, 1 / shape, height)
    elif power > 1:
        y = rng.gamma(2 * y, 0.5)
    if kind in ("huge", "tiny"):
        y *= 10.0 ** (rng.integers(5, 13) * (1 if kind == "huge" else -1))
    if kind == "outliers":
        y[rng.integers(height, size=rng.integers(1, 4))] = rng.choice([1e4, 1e6, 999_999_999])
    if kind == "constant":
        y[:] = rng.choice([1, 0.1, 1e9])
    if is_quasi:
        table, rows = _with_a_level(rng, table)
        y[rows] = 0
    return Outcome(replace(table, y=y), offset)


def classes(rng: Generator, table: Table, count: int, labels: str, offsets: str) -> Outcome:
    """Labels from 0 up, or -1 and 1 for two. Far cells may undo "separable"."""
    scores = np.column_stack([_score(rng, table) for _ in range(count)])
    offset = _offset(rng, len(scores), offsets, 10.0 ** rng.integers(1, 7 if offsets == "shifted" else 3))
    if labels == "separable":
        top = np.sort(scores, axis=1)
        rows = top[:, -1] - top[:, -2] >= np.quantile(top[:, -1] - top[:, -2], rng.choice([0.05, 0.3]))
        table, scores = replace(table, X=table.X[rows], signal=table.signal[rows]), scores[rows]
        offset = None if offset is None else offset[rows]
    else:
        scores = rng.uniform(1, 3) * scores + rng.gumbel(size=scores.shape)
    y = scores.argmax(axis=1)
    if labels == "quasi":
        table, rows = _with_a_level(rng, table)
        y[rows] = y[0]
    return Outcome(replace(table, y=2.0 * y - 1 if count == 2 else y), offset)


def _score(rng: Generator, table: Table) -> np.ndarray:
    score = table.signal @ rng.standard_normal(table.signal.shape[1])
    return (score - score.mean()) / (score.std() or 1)


def _offset(rng: Generator, height: int, kind: str, size: float) -> np.ndarray | None:
    noise = rng.standard_normal(height)
    return {"none": None, "modest": noise / 2, "shifted": noise / 2 + rng.choice([-1, 1]) * size}.get(
        kind, size * noise
    )


def _with_a_level(rng: Generator, table: Table) -> tuple[Table, np.ndarray]:
    rows = rng.random(len(table.X)) < rng.choice([0.02, 0.2])
    rows[0] = True
    column = rng.choice([0, 0, 2000]) + rng.choice([-1, 1]) * rows
    return replace(table, X=np.column_stack([table.X, column]), notes=[*table.notes, "last column is a level"]), rows
