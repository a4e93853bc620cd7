"""Labelled rows as points in a plane."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix
from ..data import inputs
from ..data.inputs import warn_if_misaligned
from .canvas import AS_TEXT, BLUE, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

STYLES = ((-1, BLUE, "o"), (1, ORANGE, "^"))  # sign, colour, marker
_MOST_DRAWN, _FEWEST_OF_A_CLASS = 2_000, 100


class Rows(NamedTuple):
    X: Matrix
    signs: Array
    classes: Array
    names: Sequence[Hashable]

    @classmethod
    def of(cls, X: Any, y: Any) -> Rows:
        matrix = inputs.as_matrix(X)
        names = inputs.column_labels(X) or [f"x{j}" for j in range(matrix.shape[1])]
        inputs.require_finite(matrix, names)
        classes, signs = inputs.as_labels(y, matrix.shape[0])
        warn_if_misaligned(X=X, y=y)
        return cls(matrix, signs, classes, names)

    def in_plane(self, plot: str) -> Array:
        if self.X.shape[1] != 2:
            raise ValueError(f"{plot} draws two columns, but X has {self.X.shape[1]:,}. Fit a model on two of them.")
        return dense(self.X)

    def sample(self) -> Array:
        """The positions to draw: all, or a seeded sample in which a rare class still shows."""
        rng, share, chosen = np.random.default_rng(0), _MOST_DRAWN / len(self.signs), []
        for sign in (-1, 1):
            members = np.flatnonzero(self.signs == sign)
            count = min(len(members), max(round(share * len(members)), _FEWEST_OF_A_CLASS))
            chosen.append(rng.choice(members, count, replace=False))
        return np.sort(np.concatenate(chosen))

    def scatter(self, ax: Axes, points: Array, drawn: Array, **style: Any) -> list[tuple[Any, object]]:
        """Draw `points`, which stand for the rows at the positions `drawn`. Gives the legend's entries."""
        style = {"s": 24 if len(drawn) <= 500 else 8, "linewidths": 0, "zorder": 3, **style}
        entries: list[tuple[Any, object]] = [
            (ax.scatter(*points[self.signs[drawn] == sign].T, color=colour, marker=marker, **style), name)
            for (sign, colour, marker), name in zip(STYLES, self.classes, strict=True)
        ]
        if len(drawn) < len(self.signs):
            entries.append((ax.plot([], [], " ")[0], f"{len(drawn):,} of {len(self.signs):,} rows"))
        return entries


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
