"""Each row's weight in a fit: its class's factor, and rows of weight 0 left out and put back in the user's numbering.

The optimum does not depend on such rows, but a solver's scaling, its start and its order of visits do.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ... import constraints as ready_made
from ...common.caller import warn_caller
from ...common.errors import listing, unknown_name
from ...common.types import Array
from ...data import inputs
from ...data.dataset import Dataset
from ...data.kernels import Precomputed
from ...statement.solution import Solution, Status


def weighted_by_class(data: Dataset, class_weight: Any) -> Dataset:
    """With each row's weight times its class's. "balanced" gives all classes the same total."""
    if class_weight is not None:
        assert data.classes is not None
        data = data.reweighted(_factors(data.classes, data.class_masses(), class_weight))
    if not data.class_masses().all():
        what = "only one class" if np.count_nonzero(data.class_masses()) < 2 else "a class out"
        raise ValueError(f"The weights leave {what}. Give some rows of each class a positive weight.")
    return data


def _factors(classes: Array, masses: Array, class_weight: Any) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return masses.sum() / len(masses) / np.where(masses > 0, masses, 1.0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be "balanced" or a dict of class to weight, not {class_weight!r}.')
    labels, factors = inputs.plain_labels(classes), np.ones(len(classes))
    strangers = [label for label in class_weight if label not in labels]
    # As in scikit-learn: beside a class that has no weight, a stranger is likely a misspelling of it.
    if strangers and len(class_weight) - len(strangers) < len(labels):
        raise unknown_name("class in class_weight,", strangers[0], labels)
    for label, factor in class_weight.items():
        if not isinstance(factor, Real | Decimal | np.bool_) or not 0 <= float(factor) < np.inf:
            raise ValueError(f"class_weight must be finite and not negative, but is {factor!r} for {label!r}.")
        if label in labels:
            factors[labels.index(label)] = float(factor)
    if strangers:
        warn_caller(f"class_weight names {listing(strangers)}, which is no class of these rows, so that has no effect.")
    return factors


def counted_part(data: Dataset, constraints: Any) -> Dataset:
    """The rows of positive weight; or `data` itself, where something may refer to the others."""
    if data.access.is_limited or data.weights.all() or isinstance(data.kernel, Precomputed):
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

    def among_all(values: Array) -> Array:
        placed = np.zeros((whole.n_rows, *values.shape[1:]))
        placed[counted] = values
        return placed

    per_row = {
        name: among_all(values) for name in ("row_duals", "row_coef") if (values := getattr(solution, name)) is not None
    }
    model.solution_ = replace(solution, **per_row)
    vars(model.solution_)["_names"] = solution._names
    if hasattr(model, "support_"):
        model.support_ = counted[model.support_]
    if hasattr(model, "slack_"):
        absent, model.slack_ = np.flatnonzero(whole.weights == 0), among_all(model.slack_)
        scores, own = model._scores(whole.X[absent]), whole.labels[absent]
        scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
        is_own = np.arange(scores.shape[1]) == own[:, None]
        model.slack_[absent] = np.where(is_own, 0.0, 1 + scores - scores[is_own][:, None]).max(axis=1)
