"""One model at many values of C."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...data.inputs import require_positive
from .base import SolvedEstimator


def regularization_path(
    estimator: Any, X: Any, y: Any, Cs: Iterable[float], *, sample_weight: Any = None, row_data: Any = None
) -> list[Any]:
    """A fitted clone of the estimator for each C, in the order given. Each is checked as its own fit would be.

    The data are prepared once, and the fast path starts from the Cs before. `time_limit` applies to each.
    A `ProgramClassifier` or `ProgramRegressor` is given each C as `build(p, C=C)`.

    >>> from declarative_learn import SoftMarginSVM
    >>> path = regularization_path(SoftMarginSVM(), [[-1], [1]], [0, 1], Cs=[0.1, 10])
    >>> [float(model.coef_[0, 0].round(6)) for model in path]
    [0.2, 1.0]
    """
    if not isinstance(estimator, SolvedEstimator) or estimator._at(1.0) is None:
        raise ValueError(
            f"regularization_path takes a linear or kernel estimator that has a C, such as SoftMarginSVM(), not "
            f"{estimator!r}. A build needs a parameter named C, as in "
            "build(p, C=1.0). For a Pipeline, transform X first and pass the last step."
        )
    if isinstance(Cs, str) or not isinstance(Cs, Iterable) or not (values := list(Cs)):
        raise ValueError(f"Cs must list the values of C, as in np.logspace(-3, 3, 20), not {Cs!r}.")
    values = [require_positive("Each of Cs", C, infinite=True) for C in values]
    models: list[Any] = [estimator._at(C) for C in values]
    data, earlier = estimator._blank_program(X, y, sample_weight, row_data)._data, None
    part = estimator._counted_part(data)
    for rank, position in enumerate(np.argsort(values, kind="stable")):
        model = models[position]
        p = model._stated(model._program_type._over(data))
        if not rank:
            model._warn_of_unused(p)
        try:
            solved, solution = model._solve(p, part, earlier)
            model._adopt(X, solved, solution, data)
            earlier = solution if solved._data is part else None
        except Exception as error:
            error.add_note(f"Raised at C={values[position]:g}.")
            raise
    return models
