"""Standard errors of a maximum-likelihood logistic fit, from the inverse of its information matrix."""

from __future__ import annotations

import numpy as np

from ..core.losses import LOSSES
from ..core.passes import per_row
from ..core.statement import Point
from ..core.types import Array


def standard_errors(point: Point) -> Array | None:
    """For the weights, then the intercept; None if the columns are collinear. Row weights count as repeats."""
    data = point.statement.data
    design, d = data.design, data.n_features
    curvature = per_row(np.multiply, data.weights, per_row(LOSSES["logistic"].curvature, point.scores))
    values, vectors = np.linalg.eigh(design.gram(curvature))
    if values[0] <= 1e-13 * values[-1]:
        return None
    root = vectors / np.sqrt(values)
    of_weights = root[:d] / design.scale[:, None]
    of_intercept = root[d] - design.center @ of_weights if design.intercept else np.full(d, np.nan)
    return np.linalg.norm(np.vstack([of_weights, of_intercept]), axis=1)
