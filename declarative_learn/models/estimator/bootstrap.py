"""Refits on resampled rows. A resample is a set of weights, so the table is encoded once and its rows stay in place."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from ...common.caller import without_our_warnings
from ...common.types import Array
from ...data.dataset import Dataset
from ...data.inputs import require_in_memory
from ...program.builder import Program
from ...statement.solution import Status
from .centring import centred
from .other_rows import are_of_the_fit, program_on


def resampled_fits(model: Any, count: int, X: Any, y: Any, sample_weight: Any, row_data: Any) -> list[Array]:
    """For each resample that has a model, w and then b, with a row for each class. A level that it lacks is NaN."""
    if X is None or y is None:
        raise ValueError(
            "A model keeps no rows, so bootstrap needs those of the fit: coef_table(bootstrap=200, X=X, y=y)."
        )
    require_in_memory(X, "The bootstrap", "")
    with without_our_warnings():
        p = program_on(model, X, y, sample_weight, row_data)
        data = p._data
        if not are_of_the_fit(model, p):
            raise ValueError("These are not the rows of the fit. Pass the same X and y.")
        random = np.random.default_rng(0)
        given = np.ones(data.n_rows) if sample_weight is None else np.broadcast_to(sample_weight, data.n_rows)
        fits = (_refitted(model, data, _factors(np.asarray(given, float), random)) for _ in range(count))
        return [each for each in fits if each is not None]


def _factors(weights: Array, random: np.random.Generator) -> Array:
    """For each row's weight. Whole weights count as repeated rows, and others go with their row."""
    repeats = 1.0 * (weights > 0) if (weights % 1).any() else weights
    return random.multinomial(int(repeats.sum()), repeats / repeats.sum()) / np.maximum(repeats, 1.0)


def _refitted(model: Any, data: Dataset, factors: Array) -> Array | None:
    data = copy.copy(data)
    data.weights, data.is_weighted = data.weights * factors, True
    if data.classes is not None and not data.class_masses().all():
        return None
    try:
        solution = model._stated(Program._over(data)).solve(model.solver, tol=model.tol, time_limit=model.time_limit)
    except ValueError:  # such as a group with no positive row left
        return None
    if solution.status not in (Status.OPTIMAL, Status.FEASIBLE):
        return None
    w, b = (solution.w, solution.b) if data.terms is None else centred(solution)
    is_absent = data.weights @ abs(data.X) == 0
    return np.column_stack([np.where(is_absent, np.nan, np.atleast_2d(w.T)), np.atleast_1d(b)])
