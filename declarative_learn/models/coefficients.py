"""The table of a logistic regression's coefficients, with Wald statistics only where they are valid."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from ..core.solution import Solution, Status
from ..core.types import Array
from ..program.equalities import free_directions
from ..program.explain import named
from ..program.inference import standard_errors

_MAX_COLUMNS = 2_000


def errors_or_reason(solution: Solution, C: float, class_weight: object) -> Array | str:
    """The standard errors, or why there are none."""
    assert solution._point is not None
    if np.inf > C:
        return "the penalty biases the coefficients. Fit with C=float('inf')"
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
