"""A fit without the rows of weight 0, and its per-row results put back in the user's numbering.

The optimum does not depend on such rows, but a solver's scaling, its start and its order of visits do.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .. import constraints as ready_made
from ..core.dataset import Dataset
from ..core.kernels import Precomputed
from ..core.solution import Solution, Status


def counted_part(data: Dataset, constraints: Any) -> Dataset:
    """The rows of positive weight; or `data` itself, where something may refer to the others."""
    if data.access.is_limited or not data.is_weighted or data.weights.all() or isinstance(data.kernel, Precomputed):
        return data
    rules = list(constraints.values()) if isinstance(constraints, Mapping) else constraints or []
    kinds = {getattr(ready_made, name) for name in ready_made.__all__} - {ready_made.MustClassify}
    if any(type(rule) not in kinds for rule in (rules if isinstance(rules, list | tuple) else [rules])):
        return data
    return data.only(np.flatnonzero(data.weights))


def may_name_rows(solution: Solution) -> bool:
    return solution.status is Status.INACCURATE or bool(solution.conflict and solution.conflict.rows)


def renumber(model: Any, whole: Dataset) -> None:
    """The model has just been fitted to the counted part of `whole`."""
    counted, solution = np.flatnonzero(whole.weights), model.solution_
    spread = {
        name: np.bincount(counted, values, whole.n_rows)
        for name in ("row_duals", "row_coef")
        if (values := getattr(solution, name)) is not None
    }
    model.solution_ = replace(solution, **spread)
    vars(model.solution_)["_names"] = solution._names
    if hasattr(model, "support_"):
        model.support_ = counted[model.support_]
    if hasattr(model, "slack_"):
        absent, slack = np.flatnonzero(whole.weights == 0), np.bincount(counted, model.slack_, whole.n_rows)
        slack[absent] = np.maximum(1 - whole.y[absent] * model._scores(whole.X[absent]), 0.0)
        model.slack_ = slack
