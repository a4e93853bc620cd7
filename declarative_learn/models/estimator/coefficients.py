"""The table of a logistic regression's coefficients, with Wald statistics only where they are valid."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ...common.types import Array
from ...data.passes import per_row
from ...diagnose.explain import named
from ...statement.solution import Solution, Status
from ...statement.statement import Point
from ...statement.terms import RowTerm
from .equalities import free_directions

_MAX_COLUMNS = 2_000


def errors_or_reason(solution: Solution, class_weight: object) -> Array | str:
    """The standard errors, or why there are none."""
    assert solution._point is not None
    if len(solution._point.w) > _MAX_COLUMNS:
        return f"they are computed for at most {_MAX_COLUMNS:,} columns"
    binding = [name for name, standing in solution._standings.items() if standing.binding]
    free = free_directions(solution._point, binding) if binding else None
    if isinstance(free, list):
        names = named(solution._point.statement.descriptions, free)
        return f"the constraint {names} binds, so the estimates are not asymptotically normal"
    if class_weight is not None:
        return "class_weight makes the objective something other than the likelihood"
    if solution.status is not Status.OPTIMAL:
        return f"the fit is {solution.status}, not optimal"
    errors = standard_errors(solution._point, free)
    return "the columns are collinear or constant. Drop the redundant ones" if errors is None else errors


def wald_table(names: Sequence[Hashable], coefficients: Array, errors: Array, level: float) -> pd.DataFrame:
    z, reach = coefficients / errors, ndtri((1 + level) / 2) * errors
    columns = {"coef": coefficients, "std_err": errors, "z": z, "p": 2 * ndtr(-np.abs(z))}
    return pd.DataFrame(columns | {"ci_low": coefficients - reach, "ci_high": coefficients + reach}, index=list(names))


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
