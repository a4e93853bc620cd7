"""What a constraint costs: accuracy against its limit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from ..models.estimator.base import SolvedEstimator
from ..models.estimator.refit import Rows, scores_by_value
from .canvas import AS_TEXT, BLUE, GREY, INK, axes, label, legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def trade_off(
    estimator: Any,
    X: Any,
    y: Any,
    parameter: str,
    limits: Iterable[float],
    *,
    cv: Any = 5,
    sample_weight: Any = None,
    row_data: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Cross-validated accuracy, or a regression's R², with a parameter such as "constraints__max_gap" at each limit.

    The band spans the folds. A limit that no model meets in some fold is marked on the axis.
    """
    if not isinstance(estimator, SolvedEstimator):
        raise ValueError(f"trade_off takes an estimator that has constraints, not {type(estimator).__name__}.")
    if isinstance(limits, str) or not isinstance(limits, Iterable) or not (values := sorted(limits)):
        raise ValueError(f"limits must list the values to try, as in [0.01, 0.02, 0.05], not {limits!r}.")
    rows, has_classes = Rows.of(X, y, sample_weight, row_data), is_classifier(estimator)
    splits = list(check_cv(cv, rows.y, classifier=has_classes).split(X, rows.y))
    training, held_out = scores_by_value(estimator, rows, splits, parameter, values).T

    ax, places = axes(ax, 4.0), np.array(values, float)
    ax.fill_between(places, held_out.min(axis=0), held_out.max(axis=0), color=BLUE, alpha=0.15, linewidth=0)
    entries: list[tuple[Any, str]] = [
        (ax.plot(places, held_out.mean(axis=0), color=BLUE, marker="o")[0], "held-out rows"),
        (ax.plot(places, training.mean(axis=0), color=GREY, marker=".", linestyle="--")[0], "training rows"),
    ]
    if len(unmet := places[np.isnan(held_out).any(axis=0)]):
        crosses = ax.plot(unmet, np.full(len(unmet), 0.04), "x", color=INK, transform=ax.get_xaxis_transform())
        entries.append((crosses[0], "no model"))
    ax.set_xlabel(label(parameter.removeprefix("constraints__").replace("__", ": "), 60), **AS_TEXT)
    ax.set_ylabel("accuracy" if has_classes else "R²")
    legend_above(ax, entries)
    return ax
