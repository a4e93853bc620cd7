"""Predictions for Dask data: the same method, on each partition, when the user computes it."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from . import inputs

_Method = TypeVar("_Method", bound=Callable[..., Any])

_NOT_NEEDED = ("solution_", "slack_", "constraints")  # large, or the user's code


def _light_copy(estimator: Any) -> Any:
    model = copy.copy(estimator)
    vars(model).update({name: None for name in _NOT_NEEDED if name in vars(model)})
    return model


def lazy_on_dask(method: _Method) -> _Method:
    @wraps(method)
    def call(self: Any, X: Any) -> Any:
        if not inputs.is_dask(X):
            return method(self, X)
        model = _light_copy(self)
        columns = model._columns if "_encoding" in vars(model) else inputs.column_labels(X)
        zeros = np.zeros((1, len(columns)) if columns else (1, *X.shape[1:]))
        # One made-up row shows a wrong column at once, and gives the result's type.
        row = pd.DataFrame(zeros, columns=columns) if columns else zeros
        empty = method(model, row if model._terms is None or not columns else model._terms.example(columns))[:0]
        on_partition = partial(_on_frame if hasattr(X, "columns") else _on_array, model, method.__name__, empty)
        if hasattr(X, "columns"):
            return X.map_partitions(on_partition, meta=empty)
        X = X.rechunk({1: -1})
        if empty.ndim == 1:
            return X.map_blocks(on_partition, drop_axis=1, meta=empty)
        return X.map_blocks(on_partition, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)

    return cast(_Method, call)


@contextmanager
def _in_partition(number: int) -> Iterator[None]:
    """Nothing has counted the rows of the partitions before this one, so a position is within it."""
    try:
        yield
    except ValueError as error:
        if "at row position" not in str(error):
            raise
        raise ValueError(re.sub(r"(at row position \d+)", rf"\1 of partition {number}", str(error))) from None


def _on_frame(model: Any, method: str, empty: Any, X: Any, partition_info: Any = None) -> Any:
    return _on_array(model, method, empty, X, (partition_info["number"],))


def _on_array(model: Any, method: str, empty: Any, X: Any, block_id: Any = None) -> Any:
    with _in_partition(block_id[0]):
        return getattr(model, method)(X) if X.shape[0] else empty


def scored_by_partition(score: _Method) -> _Method:
    """For a score that is a weighted mean over the rows."""

    @wraps(score)
    def call(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        return _mean_score(self, X, y, sample_weight) if inputs.is_dask(X) else score(self, X, y, sample_weight)

    return cast(_Method, call)


def _mean_score(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    from .dask.partitions import Partitions

    partitions = Partitions(X)
    if isinstance(sample_weight, Real):  # equal weights change nothing, once they are known to be valid
        inputs.as_weights(sample_weight, 1)
        sample_weight = None
    for name, values in (("y", y), ("sample_weight", sample_weight)):
        if values is not None:
            partitions.add(name, values)
    work = partial(_correct_and_total, _light_copy(estimator))
    correct, total = partitions.round_trip(work, np.add, tuple, even_empty=True)
    if not total:
        raise ValueError("There is nothing to score: X has no rows, or every sample weight is zero.")
    return float(correct / total)


def _correct_and_total(model: Any, block: Any) -> Any:
    block.require_aligned()
    X = block.given["X"]
    with _in_partition(block.number):
        weights = inputs.as_weights(block.given.get("sample_weight"), X.shape[0], may_be_zero=True)
        if not weights.any():
            return np.zeros(2)
        return weights.sum() * np.array([model.score(X, block.given["y"], weights), 1.0])
