"""Copies of an estimator, fitted on some rows and tested on the others."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ...common.caller import without_our_warnings
from ...common.errors import InfeasibleError, SolverError, UnboundedError
from ...common.types import Array
from ...data import inputs
from .other_rows import labels_like_fit


class Rows(NamedTuple):
    X: Any
    y: Array
    sample_weight: Array | None = None
    row_data: Any = None

    @staticmethod
    def of(X: Any, y: Any, sample_weight: Any, row_data: Any) -> Rows:
        inputs.warn_if_misaligned(X=X, y=y, sample_weight=sample_weight, row_data=row_data)
        inputs.require_length("y", len(labels := inputs.as_column(y)), n_rows := np.shape(X)[0])
        weights = None if sample_weight is None else inputs.as_weights(sample_weight, n_rows)
        return Rows(X, labels, weights, inputs.as_row_data(row_data, n_rows))

    def at(self, positions: Array) -> Rows:
        return Rows._make(None if each is None else _safe_indexing(each, positions) for each in self)


def refitted(model: Any, rows: Rows, **params: Any) -> Any:
    """A rare category may be only among the other rows, so one that these lack is neutral."""
    fit = clone(model).set_params(**params).fit(rows.X, labels_like_fit(model, rows.y), *rows[2:])
    if fit._terms is not None:
        fit._terms = fit._terms.lenient()
    return fit


def scores_by_value(model: Any, rows: Rows, splits: list[Any], parameter: str, values: Iterable[Any]) -> Array:
    """By value and split, the score on the training rows and on the others. NaN where no model meets the limits."""

    def scores(value: Any, *parts: Rows) -> list[float]:
        try:
            with without_our_warnings():
                fit = refitted(model, parts[0], **{parameter: value})
        except (InfeasibleError, UnboundedError, SolverError):
            return [np.nan, np.nan]
        return [fit.score(*part[:3]) for part in parts]

    return np.array([[scores(value, *map(rows.at, split)) for split in splits] for value in values])
