"""Standard errors of a maximum-likelihood logistic fit, from the inverse of its information matrix."""

from __future__ import annotations

import numpy as np

from ..core.passes import per_row
from ..core.statement import Point
from ..core.types import Array
from ..losses.term import RowTerm


def standard_errors(point: Point, free: Array | None = None) -> Array | None:
    """For the weights, then the intercept; None if the columns are collinear. Row weights count as repeats.

    `free` is a basis of the moves of (w·scale, b) that equalities allow. What they fix is not estimated, and gets NaN.
    """
    data = point.statement.data
    design, d = data.design, data.n_features
    curvature = per_row(RowTerm.curvatures, point.statement.losses[0].terms(data)[0], point.scores)
    information, is_fixed = design.gram(curvature), np.zeros(d + 1, bool)
    if free is not None:
        is_fixed[: design.size] = np.linalg.norm(free, axis=1) < 1e-12
        if is_fixed[: design.size].all():
            return np.full(d + 1, np.nan)
        free = np.where(is_fixed[: design.size, None], 0.0, free)
        free[d:] += (design.center / design.scale) @ free[:d]  # the information is about the centred intercept
        free = np.linalg.qr(free)[0]
        information = free.T @ information @ free
    values, vectors = np.linalg.eigh(information)
    if values[0] <= 1e-13 * values[-1]:
        return None
    root = (vectors if free is None else free @ vectors) / np.sqrt(values)
    of_weights = root[:d] / design.scale[:, None]
    of_intercept = root[d] - design.center @ of_weights if design.intercept else np.full(len(values), np.nan)
    return np.where(is_fixed, np.nan, np.linalg.norm(np.vstack([of_weights, of_intercept]), axis=1))
