"""The decision boundary of any model of two columns."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.pipeline import Pipeline

from ..common.errors import listing
from ..common.types import Array
from ..data.encoding import libsvm_indices
from ..data.inputs import column_labels, is_class
from ..models.separator import LinearSeparator
from .canvas import BLUE, GREY, INK, ORANGE, axes, legend_above
from .rows import Rows, extent, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKED = 300  # more rings or slacks than this would hide the rows
_ON_MARGIN = 1e-2  # scikit-learn's SVC stops about 1e-3 from the margin


def decision_boundary(model: Any, X: Any, y: Any, *, margins: bool | None = None, ax: Axes | None = None) -> Axes:
    """The rows, and where a fitted model of two columns changes its prediction.

    An SVM also gets its margins (the scores -1 and +1), its slacks and, on the rows that it was fitted to, its support
    vectors. `margins` turns these on or off for any model that has a `decision_function`.
    """
    rows, last = Rows.of(X, y), model[-1] if isinstance(model, Pipeline) else model
    points, drawn, columns = rows.in_plane("decision_boundary"), rows.sample(), column_labels(X)
    if getattr(last, "kernel", None) == "precomputed":
        raise ValueError("A precomputed kernel cannot score new points. Give the kernel by name, or as a callable.")
    if list(getattr(model, "classes_", rows.classes)) != list(rows.classes):
        raise ValueError(
            f"y has the classes {listing(rows.classes.tolist())}, but the model has "
            f"{listing(model.classes_.tolist())}. Pass the two labels that it was fitted on."
        )
    has_scores = hasattr(model, "decision_function")
    if margins and not has_scores:
        raise ValueError("Margins need a decision_function, and this model has none. Leave `margins` out.")

    def score(at: Array) -> Array:
        given = at if columns is None else pd.DataFrame(at, columns=columns)
        if has_scores:
            return np.ravel(model.decision_function(given))
        return np.where(is_class(np.ravel(model.predict(given)), rows.classes, 1), 1.0, -1.0)

    low, high = extent(points)
    steps = 80 if len(getattr(last, "support_", ())) > 2_000 else 240  # a kernel's cost is per support vector
    grid = np.meshgrid(*np.linspace(low, high, steps).T)
    surface = score(np.column_stack([side.ravel() for side in grid])).reshape(steps, steps)

    ax = axes(ax)
    reach = 2 * np.abs(surface).max() or 1.0
    ax.contourf(
        *grid, np.where(surface == 0, -1e-9 * reach, surface), [-reach, 0, reach], colors=[BLUE, ORANGE], alpha=0.1
    )
    entries = rows.scatter(ax, points[drawn], drawn)
    if len(_level(ax, grid, surface, 0, "solid")):
        entries.append((ax.plot([], [], color=INK)[0], "boundary"))
    if has_scores and (_has_margins(last) if margins is None else margins):
        edges = {sign: _level(ax, grid, surface, sign, "dashed") for sign in (-1, 1)}
        if any(map(len, edges.values())):
            entries.append((ax.plot([], [], color=INK, linestyle="dashed", linewidth=0.8)[0], "margins"))
        signs = rows.signs[drawn]
        shortfall = 1 - signs * score(points[drawn])
        support = points[drawn][_is_support(last, len(points), drawn, shortfall)]
        if 0 < len(support) <= _MOST_MARKED:
            rings = ax.scatter(
                support[:, 0], support[:, 1], s=110, facecolors="none", edgecolors=INK, linewidths=0.8, zorder=4
            )
            entries.append((rings, "support vectors"))
        if 0 < (short := shortfall > _ON_MARGIN).sum() <= _MOST_MARKED:
            starts = points[drawn][short]
            if hasattr(model, "coef_") and (w := np.ravel(model.coef_)).any():
                ends = starts + np.outer((signs * shortfall)[short], w / (w @ w))
            else:
                ends = _nearest(edges, starts, signs[short], high - low)
            path = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1).reshape(-1, 2)
            entries.append((ax.plot(*path.T, color=GREY, linewidth=0.9, label="slacks")[0], "slacks"))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    if (high - low).max() < 3 * (high - low).min():  # right angles and circles then look it
        ax.set_aspect("equal")
    name_axes(ax, libsvm_indices(model) or rows.names)
    legend_above(ax, entries)
    return ax


def _has_margins(model: Any) -> bool:
    is_svm = hasattr(model, "margin_") or hasattr(model, "n_support_")
    return is_svm or isinstance(model, LinearSeparator) or getattr(model, "loss", None) in ("hinge", "squared_hinge")


def _level(ax: Axes, grid: Any, surface: Array, level: int, style: str) -> Array:
    """Draw where the score equals `level`, if it does in view, and give that curve's points."""
    if not surface.min() < level < surface.max():
        return np.zeros((0, 2))
    curve = ax.contour(*grid, surface, [level], colors=INK, linestyles=style, linewidths=0.8 if level else 1.5)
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
