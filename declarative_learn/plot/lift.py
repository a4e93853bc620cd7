"""A circle in the plane is a plane through the paraboloid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..common.types import Array
from ..geometry.circle import CircleClassifier
from .canvas import GREY, INK, axes, legend_above
from .rows import Rows, extent, name_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def circle_lift(model: CircleClassifier, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """The rows lifted to the height ‖x‖², and the plane that cuts out a fitted `CircleClassifier`'s circle."""
    if not isinstance(model, CircleClassifier):
        raise ValueError(f"circle_lift takes a fitted CircleClassifier, not {type(model).__name__}.")
    check_is_fitted(model)
    if ax is not None and ax.name != "3d":
        raise ValueError('circle_lift needs a 3D Axes, as from figure.add_subplot(projection="3d").')
    rows = Rows.of(X, y)
    drawn = rows.sample()
    points = rows.in_plane("circle_lift")[drawn]
    model._features(X)
    center, radius = vars(model)["center_"], vars(model)["radius_"]
    angles = np.linspace(0, 2 * np.pi, 121)
    around = np.column_stack([np.cos(angles), np.sin(angles)])
    circle = center + radius * around

    space: Any = axes(ax, 5.6, "3d")
    reach = max(np.linalg.norm(points - center, axis=1).max(), radius)
    bowl = _lifted(center + np.linspace(0, reach, 7)[:, None, None] * around)
    space.plot_wireframe(*bowl.T, rstride=10, cstride=1, color=GREY, linewidth=0.3)
    across, along = np.meshgrid(*np.transpose(extent(center + 1.2 * radius * around)))
    height = 2 * (center[0] * across + center[1] * along) + radius**2 - center @ center
    space.plot_surface(across, along, height, color=GREY, alpha=0.25, shade=False)
    entries = rows.scatter(space, _lifted(points), drawn, depthshade=False)
    entries.append((space.plot(*_lifted(circle).T, color=INK)[0], "the plane's cut"))
    floor = min(bowl[..., 2].min(), height.min())
    entries.append((space.plot(*circle.T, floor, color=INK, linestyle="dashed", linewidth=0.8)[0], "the circle"))
    name_axes(space, rows.names)
    space.set_zlabel("‖x‖²")
    space.view_init(elev=6, azim=np.degrees(np.arctan2(center[1], center[0])) - 90)  # along the plane's level lines
    space.set_box_aspect(None, zoom=0.92)
    space.locator_params(nbins=4)
    legend_above(space, entries)
    return space


def _lifted(points: Array) -> Array:
    return np.concatenate([points, (points**2).sum(axis=-1, keepdims=True)], axis=-1)
