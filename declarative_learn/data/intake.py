"""From what the user passes to a data set, in memory or on Dask."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import inputs
from .dataset import Dataset


def dataset(
    X: Any,
    y: Any,
    sample_weight: Any,
    fit_intercept: bool,
    row_data: Any,
    kernel: Any,
    target: Any = None,
    offset: Any = None,
) -> Dataset:
    if not isinstance(fit_intercept, bool | np.bool_):
        raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
    if y is not None and target is not None:
        raise ValueError("A program has labels or real targets, not both. Pass y to classify, or target to regress.")
    if inputs.is_dask(X):
        from .dask.dataset import DaskDataset

        return DaskDataset(X, y, sample_weight, fit_intercept, row_data, kernel, target, offset)
    return Dataset(X, y, sample_weight, fit_intercept, row_data, kernel, target, offset)
