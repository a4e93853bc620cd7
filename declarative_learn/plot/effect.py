"""One column's effect, over its training counts."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..common.types import Array
from ..data.table.bins import Binned
from ..data.table.spline import Curve
from ..data.table.term import Term
from ..models.estimator.additive import Additive
from .canvas import AS_TEXT, BLUE, GREY, ORANGE, axes, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LEVELS = 40


def effect(model: Any, column: Hashable, *, ax: Axes | None = None) -> Axes:
    """A column's part of the score, with bars for the training rows at each level, or between a spline's knots.

    Of over 40 levels, the commonest are drawn.
    """
    if not isinstance(model, Additive):
        raise ValueError(f"effect draws a fitted linear model of this library, not {type(model).__name__}.")
    terms = model._table_terms()
    term, ax = terms.term(column), axes(ax, 3.6)
    w, counts = model.coef_.ravel()[terms.spans[column]], terms.counts_of(column)
    bars = ax.twinx()
    heading = (_by_level if term.has_levels else _by_value)(ax, bars, term, w, counts)
    bars.set_ylabel("training rows", color=GREY)
    bars.tick_params(axis="y", colors=GREY)
    bars.set_visible(bool(bars.patches))
    ax.set_zorder(bars.get_zorder() + 1)
    ax.patch.set_visible(False)
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel(f"{label(column)}{heading}", **AS_TEXT)
    of_class = f" for {label(model.classes_[1], 20)}" if hasattr(model, "classes_") else ""
    ax.set_ylabel(f"effect on the score{of_class}", **AS_TEXT)
    return ax


def _by_level(ax: Axes, bars: Any, term: Term, w: Array, counts: Array | None) -> str:
    shown = np.sort(np.argsort(-(np.abs(w) if counts is None else counts), kind="stable")[:_MOST_LEVELS])
    places, is_level = np.arange(len(shown)), shown < len(term.levels)
    if counts is not None:
        bars.bar(places, counts[shown], 0.85, color=GREY, alpha=0.25)
    is_ordered = isinstance(term, Binned) or getattr(term, "is_ordered", False)
    ax.plot(places[is_level], w[shown][is_level], "o-" if is_ordered else "o", color=BLUE)
    ax.plot(places[~is_level], w[shown][~is_level], "D", color=ORANGE)
    labels = term.labels
    names = [label(labels[k], 20) for k in shown]
    slant: dict[str, Any] = {"rotation": 45 if len(names) < 20 else 90, "ha": "right", "rotation_mode": "anchor"}
    is_crowded = len(names) * (max(map(len, names)) + 2) > 60
    ax.set_xticks(places, names, fontsize="small", **(slant if is_crowded else {}), **AS_TEXT)
    return f" ({len(shown)} of {len(w):,} levels)" * (len(shown) < len(w))


def _by_value(ax: Axes, bars: Any, term: Term, w: Array, counts: Array | None) -> str:
    knots = term.examples()
    if knots[0] == knots[-1]:  # a constant, or a range that the fit did not keep
        knots = knots[0] + np.array([-1.0, 1.0])
    values = np.unique(np.linspace(knots[:-1], knots[1:], 30))
    ax.plot(values, term.effect(pd.Series(values), w), color=BLUE)
    if isinstance(term, Curve):
        bars.bar(knots[:-1], term.counts, np.diff(knots), align="edge", color=GREY, alpha=0.25, edgecolor="white")
    if term.has_missing:
        ax.axhline(term.missing_effect(w), color=ORANGE, linestyle="--", linewidth=1)
    return " (the dashed line is a missing value's effect)" * term.has_missing
