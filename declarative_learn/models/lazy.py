"""Predictions for Dask data: the same method, on each partition, when the user computes it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from ..core import inputs

Method = TypeVar("Method", bound=Callable[..., Any])

_NOT_NEEDED = ("solution_", "slack_", "constraints")  # large, or the user's code


def _light_copy(estimator: Any) -> Any:
    model = copy.copy(estimator)
    vars(model).update({name: None for name in _NOT_NEEDED if name in vars(model)})
    return model


def lazy_on_dask(method: Method) -> Method:
    @wraps(method)
    def call(self: Any, X: Any) -> Any:
        if not inputs.is_dask(X):
            return method(self, X)
        model = _light_copy(self)
        columns = model._columns if "_encoding" in vars(model) else inputs.column_labels(X)
        zeros = np.zeros((1, len(columns)) if columns else (1, *X.shape[1:]))
        # One made-up row shows a wrong column at once, and gives the result's type.
        empty = method(model, pd.DataFrame(zeros, columns=columns) if columns else zeros)[:0]
        on_partition = partial(_on_partition, model, method.__name__, empty)
        if hasattr(X, "columns"):
            return X.map_partitions(on_partition, meta=empty)
        X = X.rechunk({1: -1})
        if empty.ndim == 1:
            return X.map_blocks(on_partition, drop_axis=1, meta=empty)
        return X.map_blocks(on_partition, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)

    return cast(Method, call)


def _on_partition(model: Any, method: str, empty: Any, X: Any) -> Any:
    return getattr(model, method)(X) if X.shape[0] else empty


def accuracy_on_dask(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    from ..core.spread.partitions import Partitions

    partitions = Partitions(X)
    for name, values in (("y", y), ("sample_weight", sample_weight)):
        if values is not None:
            partitions.add(name, values)
    work = partial(_correct_and_total, _light_copy(estimator))
    return float(partitions.round_trip(work, np.add, lambda sums: sums[0] / sums[1], even_empty=True))


def _correct_and_total(model: Any, block: Any) -> Any:
    block.require_aligned()
    X = block.given["X"]
    if not (weights := inputs.as_weights(block.given.get("sample_weight"), X.shape[0], may_be_zero=True)).any():
        return np.zeros(2)
    return weights.sum() * np.array([model.score(X, block.given["y"], weights), 1.0])
