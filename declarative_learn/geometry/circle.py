"""One class inside a ball, as a quadratic program."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..common.types import Array
from ..models.estimator.docstrings import documented
from ..program.builder import Program
from .enclosure import Enclosure, drawn_in
from .lifts import CircleLift


@documented("classes_", "solution_")
class CircleClassifier(Enclosure):
    """`classes_[1]` inside the ball with `center_` and `radius_`, in any dimension. Hard, or soft with `C`.

    The score is the radius less the distance to the centre.

    Parameters
    ----------
    C : float or None, default=None
        The weight of the hinge loss. None or `inf` allows no mistakes.

    Attributes
    ----------
    center_ : ndarray of shape (n_features,)
        The centre of the ball.
    radius_ : float
        Its radius.

    Examples
    --------
    >>> ball = CircleClassifier().fit([[0], [4], [6], [10]], [0, 1, 1, 0])
    >>> ball.center_.round(6), ball.predict([[5], [11]])
    (array([5.]), array([1, 0]))
    """

    _shape = "ball"
    _lift = CircleLift()

    def _local(self, offsets: Array, inside: Array, shares: Array) -> Array:
        spread = np.sqrt(shares @ (drawn_in(offsets, inside) ** 2).sum(axis=1))
        return np.array(1 / (spread or 1.0))

    def _curve(self, p: Program) -> None:
        # A hard separator can be scaled up freely, so asking for 1 in place of "above 0" excludes no ball.
        p.subject_to(p.weight("squared_norm") <= (-1 if self._is_hard else 0), name="curvature")

    def _region(self, w: Array, b: float, origin: Array, axes: Array) -> dict[str, Any]:
        curvature = -w[-1]
        self._require_curved(curvature, w, b)
        center = w[:-1] / (2 * curvature)
        peak = b + curvature * center @ center
        self._require_not_empty(peak)
        return {"center_": origin + center / axes, "radius_": float(np.sqrt(peak / curvature) / axes)}

    def _depth(self, X: Array, region: dict[str, Any]) -> Array:
        return region["radius_"] - np.linalg.norm(X - region["center_"], axis=1)
