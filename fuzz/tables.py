"""Awkward tables. Each starts as standard normal columns that decide the labels, and is then disguised.

Two kinds never disguise the same column in ways that would leave columns equal only to rounding.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

KINDS = ("far", "near", "offset", "times", "powers", "units", "dummies", "duplicate", "constant", "repeats")
SHARES = np.array([5, 2, 2, 2, 2, 2, 1.2, 0.7, 0.7, 1]) / 18.6


@dataclass
class Table:
    X: np.ndarray
    y: np.ndarray
    signal: np.ndarray
    notes: list[str]


@dataclass
class Draft:
    """A table under way. The labels depend on `signal`, which is an affine function of X up to rounding."""

    rng: Generator
    X: np.ndarray
    signal: np.ndarray
    plain: list[int]  # Columns that no kind has taken yet
    notes: list[str] = field(default_factory=list)

    def take(self, count: int) -> list[int]:
        taken, self.plain = self.plain[:count], self.plain[count:]
        return taken

    def near(self, count: int) -> None:
        first, second = self.take(count)
        distance = 10.0 ** -self.rng.integers(4, 10)
        self.X[:, second] = self.X[:, first] + distance * self.X[:, second]
        self.notes.append(f"columns {first} and {second} within {distance:.0e}")

    def offset(self, count: int) -> None:
        columns = self.take(count + self.rng.integers(len(self.plain)))
        size = 10.0 ** self.rng.integers(3, 10)
        self.X[:, columns] += size * self.rng.uniform(0.2, 1, len(columns)) * self.rng.choice([1, 1, -1], len(columns))
        self.notes.append(f"offsets of {size:.0e} in {len(columns)} columns")

    def times(self, count: int) -> None:
        start, end = self.take(count)
        span, length = self.rng.choice([8.64e7, 3e9, 3e11]), self.rng.choice([10, 1000, 60_000])
        share = self.rng.random(len(self.X))
        duration = np.round(length * (5 + self.X[:, end]))
        self.X[:, start] = np.round(1.4e12 + span * share)
        self.X[:, end] = self.X[:, start] + duration
        self.signal[:, start], self.signal[:, end] = 3 * share - 1.5, duration / length - 5
        self.notes.append(f"times over {span:.0e} ms, lasting {5 * length}")

    def powers(self, count: int) -> None:
        span = self.rng.choice([30, 50, 120])
        year = self.rng.integers(2021 - span, 2021, len(self.X))
        for degree, column in enumerate(self.take(count), 1):
            self.X[:, column] = [float(int(value) ** degree) for value in year]
            self.signal[:, column] = np.cos(degree * np.arccos(2 * (2020.5 - year) / span - 1))
        self.notes.append(f"powers 1 to {count} of {span} years")

    def dummies(self, count: int) -> None:
        columns = self.take(count)
        level = self.rng.choice(count, len(self.X), p=self.rng.dirichlet(np.full(count, 4)))
        self.X[:, columns] = self.signal[:, columns] = np.eye(count)[level]
        self.notes.append(f"all {count} dummies")

    def units(self) -> None:
        exponents = self.rng.uniform(-4, 7, self.X.shape[1])
        self.X *= 10**exponents
        self.notes.append(f"units {10 ** exponents.min():.0e} to {10 ** exponents.max():.0e}")

    def keep(self, rows: np.ndarray) -> None:
        self.X, self.signal = self.X[rows], self.signal[rows]

    def far(self, sides: np.ndarray | None) -> None:
        """Overwrite some cells. `sides` gives each cell the sign that keeps its row on the right side."""
        rng, (height, width) = self.rng, self.X.shape
        choices = self.plain if sides is not None and self.plain else list(range(width))
        layout = rng.choice(["one", "scattered", "in a row", "in a column"], p=[0.4, 0.2, 0.2, 0.2])
        count = 1 if layout == "one" else rng.integers(2, 6)
        rows, columns = rng.integers(height, size=count), rng.choice(choices, count)
        if layout == "in a row":
            rows[:], columns = rows[0], np.resize(rng.permutation(choices), count)
        if layout == "in a column":
            columns[:] = columns[0]
        sizes = rng.choice([1e6, 1e7, 1e8, 999_999_999, 999_999_999, 1e10, 1e11, 1e12], count)
        signs = rng.choice([-1, 1], count)
        if rng.random() < 0.5:  # One code for "missing" throughout
            sizes[:], signs[:] = sizes[0], signs[0]
        self.X[rows, columns] = sizes * (signs if sides is None else sides[rows, columns])
        cells = sorted(set(zip(rows, columns, strict=True)))
        self.notes.append(" ".join(f"X[{i},{j}]={self.X[i, j]:.9g}" for i, j in cells))

    def append(self, column: np.ndarray, note: str) -> None:
        self.X = np.column_stack([self.X, column])
        self.notes.append(note)


def table(rng: Generator, kinds: tuple[str, ...], labels: str, wide: bool, intercept: bool) -> Table:
    """A table of those kinds. `labels` is "noisy", "separable", "quasi" (-separated) or "real"."""
    needs = {"near": 2, "times": 2, "powers": int(rng.integers(2, 6)), "dummies": int(rng.integers(2, 4)), "offset": 1}
    needs = {kind: count for kind, count in needs.items() if kind in kinds}
    appended = ("duplicate" in kinds) + ("constant" in kinds) + (labels == "quasi")
    height = int(rng.integers(20, 41) if wide else round(40 * 10 ** rng.random()))
    width = int(rng.integers(45, 61) if wide else max(rng.integers(2, 9) - appended, sum(needs.values()), 1))

    signal = rng.standard_normal((4 * height, width))  # The spare rows allow for a gap between the classes.
    draft = Draft(rng, signal.copy(), signal, rng.permutation(width).tolist())
    for kind, count in needs.items():
        getattr(draft, kind)(count)
    if "units" in kinds:
        draft.units()

    truth = rng.choice([-1, 1], width) * rng.uniform(0.3, 1, width)
    score = draft.signal @ truth
    score = (score - (np.quantile(score, rng.uniform(0.3, 0.7)) + 1e-3 if intercept else 0)) / (score.std() or 1)
    rows = np.arange(height)
    if labels == "separable":
        rows = np.argsort(np.abs(score) < rng.choice([0.02, 0.1, 0.4]), kind="stable")[:height]
    draft.keep(rows)
    y = _labels(rng, score[rows], labels)

    if "far" in kinds:
        draft.far(np.outer(y, np.sign(truth)) if labels == "separable" else None)
    if "duplicate" in kinds:
        source = rng.integers(width)
        draft.append(draft.X[:, source], f"column {source} twice")
    if "constant" in kinds:
        value = rng.choice([0, 1, 0.1, 2020, 1e9])
        draft.append(np.full(height, value), f"a column of {value:g}")
    if labels == "quasi":
        _quasi_separate(draft, y, intercept)
    if "repeats" in kinds:
        rows = _repeats(rng, height)
        draft.keep(rows)
        y = y[rows]
        draft.notes.append("repeated rows")
    return Table(draft.X, y, draft.signal, draft.notes)


def _labels(rng: Generator, score: np.ndarray, labels: str) -> np.ndarray:
    if labels == "real":
        noisy = score + 10 ** rng.uniform(-3, 0) * rng.standard_normal(len(score))
        return noisy * rng.choice([1, 1, 1e-3, 1e5]) + rng.choice([0, 0, 1000])
    if labels != "separable":
        score = rng.uniform(1, 4) * score + rng.logistic(size=len(score))
    return np.where(score > 0, 1.0, -1.0)


def _repeats(rng: Generator, height: int) -> np.ndarray:
    distinct = max(15, height // rng.integers(2, 6))
    return rng.permutation(np.r_[np.arange(distinct), rng.integers(distinct, size=height - distinct)])


def _quasi_separate(draft: Draft, y: np.ndarray, intercept: bool) -> None:
    """Add a count that decides the label, except at one value that most rows share."""
    rng = draft.rng
    tie = rng.choice([0, 3, 2000]) if intercept else 0
    steps = rng.integers(1, 4, len(y)) * (rng.random(len(y)) < rng.choice([0.05, 0.3]))
    steps[0] = 1
    if rng.random() < 0.5:  # A flag that only one class ever has
        steps = (steps > 0) & (y == y[0])
    draft.append(tie + y * steps, f"last column decides unless {tie}")
