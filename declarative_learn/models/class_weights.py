"""The estimators' `class_weight` parameter."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..core import inputs
from ..core.caller import warn_caller
from ..core.dataset import Dataset, class_masses
from ..core.errors import listing, unknown_name
from ..core.types import Array


def weighted_by_class(data: Dataset, class_weight: Any) -> Dataset:
    """With each row's weight times its class's. "balanced" gives both classes the same total."""
    if class_weight is not None:
        assert data.classes is not None
        data = data.reweighted(_factors(data.classes, class_masses(data.weights, data.y), class_weight))
    if not class_masses(data.weights, data.y).all():
        raise ValueError("The weights leave only one class. Give some rows of each class a positive weight.")
    return data


def _factors(classes: Array, masses: Array, class_weight: Any) -> Array:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return masses.sum() / 2 / np.where(masses > 0, masses, 1.0)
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
