"""Why classes cannot be separated: a few rows of each, whose hulls meet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..common.types import Array
from ..models.separator import LinearSeparator
from ..statement.solution import Conflict, Status
from .canvas import INK, axes, legend_above
from .rows import Rows, dense, name_axes, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERED = 12


def conflict(X: Any, y: Any, conflict: Conflict | None = None, *, ax: Axes | None = None) -> Axes:
    """The rows in conflict, numbered by position, with each class's hull of them and a point that lies in both.

    `conflict` is that of a `Solution` or an `InfeasibleError`; by default, `LinearSeparator`'s. Past two columns, the
    view is the plane in which those rows spread most. Hulls that meet do so in every view. Three or more
    classes can conflict though no two hulls meet, so they get no such point.
    """
    rows = Rows.of(X, y)
    found = _separation_conflict(X, y) if conflict is None else conflict
    if not isinstance(found, Conflict):
        raise ValueError(f"Pass the `.conflict` of a Solution or an InfeasibleError, not {type(found).__name__}.")
    if not found.rows:
        raise ValueError(f"No row is part of this conflict, which lies in the constraints {found.constraints}.")
    if max(found.rows) >= len(rows.labels) or (found.point is not None and len(found.point) != len(rows.names)):
        raise ValueError("This conflict comes from other data. Pass the X and y that gave it.")
    view, names = _view(rows, found.rows)
    drawn, culprits, labels = rows.sample(), rows.X[found.rows] @ view, rows.labels[found.rows]

    ax = axes(ax)
    entries = rows.scatter(ax, rows.X[drawn] @ view, drawn, alpha=0.35)
    involved, turns = np.unique(labels, return_inverse=True)
    for position in involved:
        own, (colour, marker) = culprits[labels == position], style_of(position)
        ax.fill(*_hull(own).T, facecolor=(colour, 0.2), edgecolor=colour, linewidth=1.5, zorder=4)
        ax.scatter(own[:, 0], own[:, 1], s=60, color=colour, marker=marker, edgecolors=INK, zorder=5)
    entries.append((ax.scatter([], [], s=60, facecolors="none", edgecolors=INK), "rows in conflict"))
    if len(culprits) <= _MOST_NUMBERED:
        for position, point, turn in zip(found.rows, culprits, turns, strict=True):
            # The classes' numbers go to opposite sides, since equal rows are the commonest conflict.
            ax.annotate(str(position), point, (6, 18 * (turn % 2) - 12), textcoords="offset points", zorder=7)
    if found.point is not None:
        entries.append((ax.plot(*found.point @ view, "x", color=INK, ms=8, mew=2, zorder=6)[0], "in both hulls"))
    name_axes(ax, names)
    legend_above(ax, entries)
    return ax


def _separation_conflict(X: Any, y: Any) -> Conflict:
    solution = LinearSeparator().program(X, y).solve()
    if solution.status in (Status.OPTIMAL, Status.FEASIBLE):
        raise ValueError("A plane separates these classes, so no rows conflict. decision_boundary draws the plane.")
    if solution.conflict is None:
        raise ValueError(f"No conflict was found. {solution.message}")
    return solution.conflict


def _view(rows: Rows, chosen: list[int]) -> tuple[Array, list[Any]]:
    """The linear map to the page, and the names of its axes."""
    if (width := rows.X.shape[1]) <= 2:
        return np.eye(width, 2), [*rows.names, ""]
    if not (rows.X[chosen] != rows.X[chosen[:1] * len(chosen)]).sum():  # one row, given both labels
        return np.eye(width, 2), list(rows.names[:2])
    used = np.unique(rows.X[chosen].nonzero()[1])  # few of a wide, sparse X's columns
    culprits, view = dense(rows.X[chosen][:, used]), np.zeros((width, 2))
    spans = np.ptp(culprits, axis=0)
    spans[spans == 0] = np.inf
    directions = np.linalg.svd((culprits - culprits.mean(axis=0)) / spans, full_matrices=False)[2][:2]
    view[used, : len(directions)] = (directions / spans).T
    return view, ["first principal direction", "second principal direction"]


def _hull(points: Array) -> Array:
    try:
        return points[ConvexHull(points).vertices]
    except QhullError:  # a point or a segment
        return points[np.lexsort(points.T)[[0, -1]]]
