"""The decision boundary of any model of two columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
from sklearn.base import RegressorMixin
from sklearn.pipeline import Pipeline

from ..common.types import Array
from ..data.encoding import libsvm_indices
from ..data.inputs import class_positions, column_labels
from ..models.separator import LinearSeparator
from .canvas import AS_TEXT, GREY, INK, axes, label, legend_above
from .rows import COLOURS, Rows, dense, extent, name_axes, style_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKED = 300  # more rings or slacks than this would hide the rows
_SMALLEST_NAMED = 0.005  # of the picture, for a region to hold its class's name
_ON_MARGIN = 1e-2  # scikit-learn's SVC stops about 1e-3 from the margin


def decision_boundary(model: Any, X: Any, y: Any, *, margins: bool | None = None, ax: Axes | None = None) -> Axes:
    """The rows, and where a fitted model of two columns changes its prediction.

    With three or more classes, each has its region. An SVM of two also gets its margins (the scores -1 and +1), its
    slacks and, on the rows that it was fitted to, its support vectors. `margins` turns these on or off for any model
    of two classes that has a `decision_function`.
    """
    last = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(last, RegressorMixin):
        raise ValueError(f"decision_boundary takes a classifier, not {type(last).__name__}. dl.plot.fitted draws it.")
    rows = Rows.of(X, y, getattr(model, "classes_", None))
    points, drawn, is_binary = rows.in_plane("decision_boundary"), rows.sample(), len(rows.classes) == 2
    if getattr(last, "kernel", None) == "precomputed":
        raise ValueError("A precomputed kernel cannot score new points. Give the kernel by name, or as a callable.")
    has_scores = hasattr(model, "decision_function")
    if margins and not has_scores:
        raise ValueError("Margins need a decision_function, and this model has none. Leave `margins` out.")
    if margins and not is_binary:
        raise ValueError(f"Margins are drawn for two classes, not {len(rows.classes)}. Leave `margins` out.")

    leads, (low, high) = partial(_leads, model, rows.classes, column_labels(X)), extent(points)
    steps = 80 if len(getattr(last, "support_", ())) > 2_000 else 240  # a kernel's cost is per support vector
    grid = np.meshgrid(*np.linspace(low, high, steps).T)
    surfaces = leads(np.column_stack([side.ravel() for side in grid])).reshape(-1, steps, steps)

    ax = axes(ax)
    _shade(ax, grid, surfaces)
    if len(rows.classes) > len(COLOURS):  # a colour then no longer tells the class
        _name_regions(ax, grid, surfaces, rows.classes)
    entries = rows.scatter(ax, points[drawn], drawn)
    if sum(len(_level(ax, grid, each, 0, "solid", 1.5 if is_binary else 0.8)) for each in surfaces):
        entries.append((ax.plot([], [], color=INK)[0], "boundary"))
    if is_binary and has_scores and (_has_margins(last) if margins is None else margins):
        edges = {sign: _level(ax, grid, surfaces[0], sign, "dashed", 0.8) for sign in (-1, 1)}
        entries += _mark_margins(ax, model, rows, drawn, leads, edges)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if (high - low).max() < 3 * (high - low).min():  # right angles and circles then look it
        ax.set_aspect("equal")
    name_axes(ax, libsvm_indices(model) or rows.names)
    legend_above(ax, entries)
    return ax


def _leads(model: Any, classes: Array, columns: Any, points: Array) -> Array:
    """For each class, a number at each point that is positive where it is predicted. Of two, only the second's."""
    given = points if columns is None else pd.DataFrame(points, columns=columns)
    scores = np.asarray(model.decision_function(given)) if hasattr(model, "decision_function") else None
    if len(classes) == 2 and scores is not None:
        return scores.reshape(1, -1)
    winners = class_positions(np.ravel(model.predict(given)), classes)
    wins = winners == np.arange(len(classes))[:, None]
    # Scores give smooth edges, but only if the largest decides, which it need not in a vote between pairs.
    if scores is not None and scores.shape == wins.T.shape and np.array_equal(scores.argmax(axis=1), winners):
        second, best = np.sort(scores, axis=1)[:, -2:].T
        if (best > second).mean() > 0.99:  # a region of ties would be left to nobody
            return scores.T - np.where(wins, second, best)
    return np.where(wins[1:] if len(classes) == 2 else wins, 1.0, -1.0)


def _shade(ax: Axes, grid: Any, surfaces: Array) -> None:
    reach = 2 * np.abs(surfaces).max() or 1.0
    if len(surfaces) == 1:
        surface = np.where(surfaces[0] == 0, -1e-9 * reach, surfaces[0])
        ax.contourf(*grid, surface, [-reach, 0, reach], colors=[style_of(0)[0], style_of(1)[0]], alpha=0.1)
        return
    for position, surface in enumerate(surfaces):
        ax.contourf(*grid, surface, [0, reach], colors=[style_of(position)[0]], alpha=0.15)


def _name_regions(ax: Axes, grid: Any, surfaces: Array, classes: Array) -> None:
    for name, surface in zip(classes, surfaces, strict=True):
        if (surface > 0).mean() > _SMALLEST_NAMED:
            deepest = distance_transform_edt(np.pad(surface > 0, 1))[1:-1, 1:-1].argmax()
            x, y = (side.flat[deepest] for side in grid)
            ax.text(x, y, label(name, 12), ha="center", va="center", fontsize="small", zorder=5, **AS_TEXT)


def _mark_margins(
    ax: Axes, model: Any, rows: Rows, drawn: Array, leads: Callable[[Array], Array], edges: dict[int, Array]
) -> list[tuple[Any, object]]:
    """Draw the support vectors and slacks. Gives the legend's entries, with one for the margins at `edges`."""
    entries: list[tuple[Any, object]] = []
    if any(map(len, edges.values())):
        entries.append((ax.plot([], [], color=INK, linestyle="dashed", linewidth=0.8)[0], "margins"))
    whole, last = dense(rows.X), model[-1] if isinstance(model, Pipeline) else model
    points, signs = whole[drawn], 2 * rows.labels[drawn] - 1
    shortfall = 1 - signs * leads(points)[0]
    support = points[_is_support(last, len(whole), drawn, shortfall)]
    if 0 < len(support) <= _MOST_MARKED:
        rings = ax.scatter(
            support[:, 0], support[:, 1], s=110, facecolors="none", edgecolors=INK, linewidths=0.8, zorder=4
        )
        entries.append((rings, "support vectors"))
    if 0 < (short := shortfall > _ON_MARGIN).sum() <= _MOST_MARKED:
        starts, (low, high) = points[short], extent(whole)
        if hasattr(model, "coef_") and (w := np.ravel(model.coef_)).any():
            ends = starts + np.outer((signs * shortfall)[short], w / (w @ w))
        else:
            ends = _nearest(edges, starts, signs[short], high - low)
        path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
        entries.append((ax.plot(*path.T, color=GREY, linewidth=0.9, label="slacks")[0], "slacks"))
    return entries


def _has_margins(model: Any) -> bool:
    is_svm = hasattr(model, "margin_") or hasattr(model, "n_support_")
    return is_svm or isinstance(model, LinearSeparator) or getattr(model, "loss", None) in ("hinge", "squared_hinge")


def _level(ax: Axes, grid: Any, surface: Array, level: int, style: str, width: float) -> Array:
    """Draw where the score equals `level`, if it does in view, and give that curve's points."""
    if not surface.min() < level < surface.max():
        return np.zeros((0, 2))
    curve = ax.contour(*grid, surface, [level], colors=INK, linestyles=style, linewidths=width)
    return np.concatenate(curve.allsegs[0])


def _is_support(model: Any, n_rows: int, drawn: Array, shortfall: Array) -> Array:
    """`support_` counts the rows of the fit, so it marks nothing if these are other rows."""
    marked = np.isin(drawn, getattr(model, "support_", ()))
    if hasattr(model, "slack_"):
        slack = model.slack_
        return marked & (len(slack) == n_rows and np.allclose(slack[drawn], shortfall.clip(0), atol=_ON_MARGIN))
    return marked & (marked >= (shortfall > _ON_MARGIN)).all() & (shortfall[marked] > -_ON_MARGIN).all()


def _nearest(edges: dict[int, Array], starts: Array, signs: Array, spans: Array) -> Array:
    """For each row, the point of its own class's margin that looks nearest; NaN if that margin is out of view."""
    ends = np.full_like(starts, np.nan)
    for sign, edge in edges.items():
        if len(edge):
            ends[signs == sign] = edge[KDTree(edge / spans).query(starts[signs == sign] / spans)[1]]
    return ends
