"""The classifiers' `score`, for every kind of label that `fit` takes."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from ...common.errors import listing
from ...common.types import Array
from ...data import inputs
from ...data.inputs import warn_if_misaligned


class Classifier(ClassifierMixin):
    classes_: Array
    predict: Any

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of rows that are predicted correctly. A label that the fit never saw is a mistake."""
        predicted = self.predict(X)
        labels, weights = inputs.label_array(y, len(predicted)), inputs.as_weights(sample_weight, len(predicted))
        warn_if_misaligned(X=X, y=y, sample_weight=sample_weight)
        _require_comparable(pd.unique(labels[weights > 0]), self.classes_)
        truth, found = (inputs.class_positions(each, self.classes_) for each in (labels, predicted))
        return float(np.average(truth == found, weights=weights))


def _require_comparable(labels: Array, classes: Array) -> None:
    """Otherwise a slip such as "1" for 1 would pass for a model that is always wrong."""
    strangers = labels[inputs.class_positions(labels, classes) < 0]
    kinds = {_kind(label) for label in classes}
    are_measurements = strangers.dtype.kind == "f" and (strangers % 1).any()
    if are_measurements or any(_kind(label) not in kinds for label in strangers):
        raise ValueError(
            f"y has the label {listing(strangers.tolist(), 4)}, but the model's classes are "
            f"{listing(classes.tolist(), 6)}. Pass labels of the kind that it was fitted on."
        )


def _kind(label: Any) -> type:
    return Number if isinstance(label, Number | np.bool_) else str if isinstance(label, str) else object
