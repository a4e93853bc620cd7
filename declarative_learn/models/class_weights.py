"""The estimators' `class_weight` parameter."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..core import inputs
from ..core.dataset import class_masses
from ..core.errors import unknown_name
from ..core.types import Array


def combined_weights(X: Any, y: Any, sample_weight: Any, class_weight: Any) -> Any:
    """Each row's weight times its class's. "balanced" gives both classes the same total."""
    if class_weight is None:
        return sample_weight
    n_rows = inputs.as_matrix(X).shape[0]
    classes, signs = inputs.as_labels(y, n_rows)
    weights = inputs.as_weights(sample_weight, n_rows)
    return weights * class_factors(classes, class_masses(weights, signs), class_weight)[(signs > 0).astype(int)]


def class_factors(classes: Array, masses: Array, class_weight: Any) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return masses.sum() / 2 / np.where(masses > 0, masses, 1.0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be "balanced" or a dict of class to weight, not {class_weight!r}.')
    for label, factor in class_weight.items():
        if label not in classes.tolist():
            raise unknown_name("class in class_weight,", label, classes.tolist())
        if not isinstance(factor, Real) or not 0 <= float(factor) < np.inf:
            raise ValueError(f"class_weight must be finite and not negative, but is {factor!r} for {label!r}.")
    return np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)
