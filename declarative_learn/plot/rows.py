"""Labelled rows as points in a plane."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.errors import listing
from ..common.types import Array, Matrix
from ..data import inputs
from ..data.inputs import warn_if_misaligned
from .canvas import AS_TEXT, BLUE, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = (
    BLUE,
    ORANGE,
    "#009e73",
    "#cc79a7",
    "#e6ab02",
    "#56b4e9",
    "#6a3d9a",
    "#8c564b",
    "#555555",
    "#9acd32",
    "#e7298a",
)
_MARKERS = "o^sDvP*"  # neither count divides the other, so 77 classes all differ
_MOST_DRAWN, _FEWEST_OF_A_CLASS, _MOST_NAMED = 2_000, 100, 30


def style_of(position: int) -> tuple[str, str]:
    """A class's colour and marker."""
    return COLOURS[position % len(COLOURS)], _MARKERS[position % len(_MARKERS)]


class Rows(NamedTuple):
    X: Matrix
    labels: Array  # positions among the classes
    classes: Array
    names: Sequence[Hashable]

    @classmethod
    def of(cls, X: Any, y: Any, classes: Array | None = None) -> Rows:
        """`classes` are a model's, of which y may lack some."""
        matrix = inputs.as_matrix(X)
        names = inputs.column_labels(X) or [f"x{j}" for j in range(matrix.shape[1])]
        inputs.require_finite(matrix, names)
        given = inputs.label_array(y, matrix.shape[0])
        classes = inputs.classes_of(given) if classes is None else np.asarray(classes)
        if ((labels := inputs.class_positions(given, classes)) < 0).any():
            raise ValueError(
                f"y has the classes {listing(pd.unique(given).tolist())}, but the model has "
                f"{listing(classes.tolist())}. Pass the labels that it was fitted on."
            )
        warn_if_misaligned(X=X, y=y)
        return cls(matrix, labels, classes, names)

    def in_plane(self, plot: str) -> Array:
        if self.X.shape[1] != 2:
            raise ValueError(f"{plot} draws two columns, but X has {self.X.shape[1]:,}. Fit a model on two of them.")
        return dense(self.X)

    def sample(self) -> Array:
        return sample(self.labels)

    def scatter(self, ax: Axes, points: Array, drawn: Array, **style: Any) -> list[tuple[Any, object]]:
        """Draw `points`, which stand for the rows at the positions `drawn`. Gives the legend's entries."""
        style = {"s": dot_size(drawn), "linewidths": 0, "zorder": 3, **style}
        entries: list[tuple[Any, object]] = []
        for k, name in enumerate(self.classes):
            colour, marker = style_of(k)
            entries.append((ax.scatter(*points[self.labels[drawn] == k].T, color=colour, marker=marker, **style), name))
        if len(entries) > _MOST_NAMED:
            entries = [(ax.plot([], [], " ")[0], f"{len(entries):,} classes")]
        return entries + thinning_entries(ax, drawn, len(self.labels))


def sample(labels: Array) -> Array:
    """The positions to draw: all, or a seeded sample in which a rare class still shows."""
    rng, share, chosen, present = np.random.default_rng(0), _MOST_DRAWN / len(labels), [], np.unique(labels)
    fewest = min(_FEWEST_OF_A_CLASS, _MOST_DRAWN // len(present) or 1)
    for position in present:
        members = np.flatnonzero(labels == position)
        chosen.append(rng.choice(members, min(len(members), max(round(share * len(members)), fewest)), replace=False))
    return np.sort(np.concatenate(chosen))


def dot_size(drawn: Array) -> int:
    return 24 if len(drawn) <= 500 else 8


def thinning_entries(ax: Axes, drawn: Array, n_rows: int) -> list[tuple[Any, Any]]:
    """For the legend, if some rows are left out."""
    return [(ax.plot([], [], " ")[0], f"{len(drawn):,} of {n_rows:,} rows")] if len(drawn) < n_rows else []


def dense(X: Any) -> Array:
    return np.asarray(X.toarray() if sp.issparse(X) else X, dtype=float)


def extent(points: Array) -> tuple[Array, Array]:
    """The corners of a box round the points, with some room."""
    low, high = points.min(axis=0), points.max(axis=0)
    spans = high - low
    room = np.where(spans > 0, 0.1 * spans, 0.5 * spans.max() or 1.0)
    return low - room, high + room


def name_axes(ax: Axes, names: Sequence[Hashable]) -> None:
    ax.set_xlabel(label(names[0]), **AS_TEXT)
    ax.set_ylabel(label(names[1]), **AS_TEXT)
