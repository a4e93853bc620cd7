"""From what the user passes to a data set, in memory or on Dask."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import inputs
from .dataset import Dataset
from .kernels import Linear
from .table.dataset import TableDataset


class NumberedLabels(NamedTuple):
    """Labels as positions among classes whose order is given. Each class has some rows."""

    positions: Any
    classes: Any


def features_under_kernel() -> ValueError:
    return ValueError(
        'Under a kernel no column has an effect of its own, so features= needs kernel="linear". For a kernel, encode '
        "the table first, with sklearn.compose.ColumnTransformer."
    )


def dataset(
    X: Any,
    y: Any,
    sample_weight: Any,
    fit_intercept: bool,
    row_data: Any,
    kernel: Any,
    target: Any = None,
    offset: Any = None,
    features: Any = None,
) -> Dataset:
    if not isinstance(fit_intercept, bool | np.bool_):
        raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}.")
    if y is not None and target is not None:
        raise ValueError("A program has labels or real targets, not both. Pass y to classify, or target to regress.")
    if isinstance(y, NumberedLabels):
        data = dataset(X, y.positions, sample_weight, fit_intercept, row_data, kernel, target, offset, features)
        data.classes = y.classes
        return data
    if features is not None:
        if kernel is not None and kernel != "linear" and not isinstance(kernel, Linear):
            raise features_under_kernel()
        return TableDataset(features, X, y, sample_weight, fit_intercept, row_data, None, target, offset)
    if inputs.is_dask(X):
        from .dask.dataset import DaskDataset

        return DaskDataset(X, y, sample_weight, fit_intercept, row_data, kernel, target, offset)
    return Dataset(X, y, sample_weight, fit_intercept, row_data, kernel, target, offset)
