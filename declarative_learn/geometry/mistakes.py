"""The perceptron's guarantee."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from ..data import inputs
from ..models.custom import ProgramClassifier
from ..models.separator import require_margins
from ..program.builder import Program
from ..solvers.base import Solver


@dataclass(frozen=True)
class MistakeBound:
    radius: float
    margin: float
    bound: float


def _widest_plane_through_origin(p: Program) -> None:
    """The intercept is the weight of the constant 1, so it is penalised like any other."""
    p.minimize(p.penalty() + 0.5 * cp.square(p.b))
    require_margins(p)


def mistake_bound(X: Any, y: Any, *, fit_intercept: bool = True, solver: str | Solver = "auto") -> MistakeBound:
    """The most mistakes that the perceptron can make, in any row order: `bound` = (`radius` / `margin`)².

    With an intercept, both are those of the points extended by a constant 1. Raises `InfeasibleError` if the
    classes are not separable.

    >>> round(mistake_bound([[-1], [1]], ["no", "yes"]).bound, 6)
    2.0
    """
    plane = ProgramClassifier(_widest_plane_through_origin, fit_intercept=fit_intercept, solver=solver).fit(X, y)
    rows = inputs.as_matrix(X).astype(float, copy=False)
    w, b = plane.coef_[0], plane.intercept_[0]
    margins = inputs.as_labels(y, rows.shape[0])[1] * (rows @ w + b)
    # The margin that this plane really has, less rounding, so the bound holds however near the optimum it is.
    rounding = (len(w) + 4) * np.finfo(float).eps * (abs(rows) @ np.abs(w) + abs(b))
    margin = float((margins - rounding).min() / np.hypot(np.linalg.norm(w), b))
    if not margin > 0:
        raise ValueError("The margin is within the rounding of the coordinates. Subtract the columns' means.")
    radius = float(np.sqrt((rows * rows).sum(axis=1).max() + fit_intercept))
    return MistakeBound(radius, margin, (radius / margin) * (radius / margin))
