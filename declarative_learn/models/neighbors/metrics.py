"""The distances that need no program: scales for the columns, or the discriminant axes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import mutual_info_classif

from ...common.types import Array
from ..dense_classifier import Examples, inverse, spreads

_MOST_LEVELS = 10  # a column with no more values than this, each seen a few times, is counted as discrete


def _euclidean(data: Examples) -> dict[str, Array]:
    return {"scales_": np.ones(data.X.shape[1])}


def _standardized(data: Examples) -> dict[str, Array]:
    return {"scales_": inverse(spreads(data.X) ** 2)}


def _information_gain(data: Examples) -> dict[str, Array]:
    codes = np.column_stack([pd.factorize(column)[0] for column in data.X.T])
    is_discrete = codes.max(axis=0) < min(_MOST_LEVELS, len(codes) / 2)
    _require_a_pair(data, "information_gain")
    per_spread = inverse(spreads(data.X))
    # The estimate breaks ties with noise in proportion to a column's mean, so centre the columns.
    columns = np.where(is_discrete, codes, (data.X - data.X.mean(axis=0)) * per_spread)
    gains = mutual_info_classif(columns, data.labels, discrete_features=is_discrete, random_state=0) * (per_spread > 0)
    # Where no column tells anything alone, as in XOR, they count equally.
    return {"scales_": (gains if gains.max() > 1e-12 else 1.0) * per_spread**2}


def _discriminant(data: Examples) -> dict[str, Array]:
    _require_a_pair(data, "lda")
    a_member = np.unique(data.labels, return_index=True)[1][data.labels]
    varies, spread = (data.X[a_member] != data.X).any(axis=0), spreads(data.X)
    # The analysis drops a column that is constant within each class, though it may tell the classes apart.
    telling = np.flatnonzero(~varies & (spread > 0))
    axes = (np.arange(len(spread)) == telling[:, None]) * inverse(spread)
    if varies.any():
        with np.errstate(invalid="ignore"):  # its share of variance explained is 0/0 if the class means coincide
            found = LinearDiscriminantAnalysis().fit(data.X[:, varies], data.labels).scalings_.T
        found = found[: len(data.classes) - 1]
        widened = np.zeros((len(found), len(spread)))
        widened[:, varies] = found
        axes = np.vstack([widened, axes])
    if not len(axes):
        raise ValueError('The classes have the same mean, so metric="lda" finds no axis. Use another metric.')
    return {"components_": axes}


def _require_a_pair(data: Examples, metric: str) -> None:
    if len(data.X) == len(data.classes):
        raise ValueError(f"metric={metric!r} needs a class with two rows or more. Add rows, or use another metric.")


METRICS: dict[str, Callable[[Examples], dict[str, Array]]] = {
    "euclidean": _euclidean,
    "standardized": _standardized,
    "information_gain": _information_gain,
    "lda": _discriminant,
}


def embedded(X: Array, metric: Mapping[str, Any]) -> Array:
    """New rows whose Euclidean distances are those of the metric, given as its fitted attributes."""
    if "components_" in metric:
        return np.einsum("ij,kj->ik", X, metric["components_"])  # BLAS may round two copies of a row differently
    return X * np.sqrt(metric["scales_"])
