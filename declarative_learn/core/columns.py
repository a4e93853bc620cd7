"""The columns of a fit, and the test that later input has the same."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from . import inputs
from .errors import listing
from .types import Matrix

Labels = list[Hashable] | None


def column_attributes(columns: Labels, n_features: int) -> dict[str, Any]:
    """scikit-learn's two attributes, and `_columns`, which holds labels of any type."""
    named = {"feature_names_in_": np.array(columns, dtype=object)} if _are_text(columns) else {}
    return {"n_features_in_": n_features, "_columns": columns, **named}


def are_same(first: Labels, second: Labels) -> bool:
    if first == second or first is None or second is None:
        return first == second
    as_indexes = [pd.Index(labels, dtype=object, tupleize_cols=False) for labels in (first, second)]
    return bool(as_indexes[0].equals(as_indexes[1]))  # NaN is a label too


def matrix_for(estimator: Any, X: Any) -> Matrix:
    """X as a matrix, if its columns are those of the estimator's fit."""
    columns, fitted = inputs.column_labels(X), vars(estimator).get("_columns")
    if columns and are_same(columns, fitted):
        return inputs.as_matrix(X)
    # scikit-learn compares labels only if all are plain strings.
    is_comparable = _are_text(columns) and all(type(name) is str for name in columns or ())
    if is_comparable and (fitted is None or _are_text(fitted)):
        validate_data(estimator, X, reset=False, skip_check_array=True)
        return inputs.as_matrix(X)
    is_nameless = _are_text(fitted) and not any(isinstance(name, str) for name in columns or ())  # it warns of this
    if columns and fitted and not is_nameless:
        raise ValueError(
            f"X has the columns {listing(columns)}, but the model was fitted on {listing(fitted)}. "
            "Pass the same columns in the same order."
        )
    validate_data(estimator, matrix := inputs.as_matrix(X), reset=False, skip_check_array=True)
    return matrix


def _are_text(columns: Labels) -> bool:
    return bool(columns) and all(isinstance(name, str) for name in columns or ())
