"""A regression's predictions, beside what was observed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..common.types import Array
from ..data import inputs
from .canvas import AS_TEXT, BLUE, INK, ORANGE, axes, label, legend_above
from .rows import dot_size, sample, thinning_entries

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BINS, _FEWEST_IN_A_BIN = 20, 30
_LONG_TAIL = 4  # times the largest fitted value


def fitted(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Each row's observed target over its fitted value, for any fitted regressor.

    From 90 rows, a line joins the mean of the observed in bins of the fitted, or the quantile that the model fits.
    It follows the diagonal where the model is right, even for counts whose rows never do.
    """
    last = model[-1] if isinstance(model, Pipeline) else model
    if hasattr(last, "classes_") or not hasattr(model, "predict"):
        raise ValueError(f"fitted takes a regressor, not {type(last).__name__}. decision_boundary draws a classifier.")
    predicted = np.asarray(model.predict(X))
    if predicted.size != len(predicted):
        raise ValueError("This model predicts several targets, and fitted draws one. Fit a model to one of them.")
    predicted = inputs.as_numbers(predicted.ravel(), len(predicted), "The prediction")
    observed = inputs.as_numbers(y, len(predicted))
    inputs.warn_if_misaligned(X=X, y=y)

    ax, drawn = axes(ax), sample(np.zeros(len(observed), int))
    dots = ax.scatter(predicted[drawn], observed[drawn], dot_size(drawn), BLUE, alpha=0.5, linewidths=0)
    ends = [predicted.min(), predicted.max()]
    entries = [(dots, "rows"), (ax.plot(ends, ends, color=INK, linewidth=1)[0], "observed = fitted")]
    if len(bins := _bins(predicted)) > 1:
        q = _quantile_of(last)
        levels = [observed[rows].mean() if q is None else np.quantile(observed[rows], q) for rows in bins]
        line = ax.plot([predicted[rows].mean() for rows in bins], levels, color=ORANGE, marker="o", ms=4)[0]
        entries.append((line, f"{'mean' if q is None else f'{q:g} quantile'} in each bin"))
    name = "" if getattr(y, "name", None) is None else f" {label(y.name)}"
    ax.set_xlabel(f"fitted{name}", **AS_TEXT)
    ax.set_ylabel(f"observed{name}{_shorten_tail(ax, ends[1], observed[drawn])}", **AS_TEXT)
    legend_above(ax, entries + thinning_entries(ax, drawn, len(observed)))
    return ax


def _bins(predicted: Array) -> list[Array]:
    """The rows of each. They are about equally many, but rows that are fitted alike stay together."""
    if (count := min(len(predicted) // _FEWEST_IN_A_BIN, _MOST_BINS)) < 3:
        return []
    places = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count, method="lower"), predicted)
    return [np.flatnonzero(places == place) for place in np.unique(places)]


def _quantile_of(model: Any) -> float | None:
    """None for a model of the mean. scikit-learn's regressors call it `quantile`, or `alpha` beside such a loss."""
    loss = getattr(model, "loss", "quantile" if hasattr(model, "quantile") else None)
    name = getattr(loss, "name", loss)
    if name == "quantile":
        return getattr(loss, "q", None) or getattr(model, "quantile", getattr(model, "alpha", None))
    return 0.5 if name in ("absolute", "absolute_error") else None


def _shorten_tail(ax: Axes, top: float, observed: Array) -> str:
    """Rare claims would flatten the diagonal, so the scale turns logarithmic above it. Gives words that say so."""
    from matplotlib.ticker import MaxNLocator

    if observed.min() < 0 or not 0 < _LONG_TAIL * top < observed.max():
        return ""
    even = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top)
    turn = float(even[-1])
    decades = np.log10(observed.max() / turn)
    ax.set_yscale("symlog", linthresh=turn, linscale=1.5 * decades)
    powers = 10.0 ** np.arange(np.floor(np.log10(turn)), np.log10(observed.max()) + 1)
    above = np.outer(powers, [1, 2, 5] if decades < 2 else [1]).ravel()
    ticks = [*even, *above[(above > turn * 10 ** (decades / 8)) & (above <= observed.max())]]
    ax.set_yticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    ax.set_yticks([], minor=True)
    ax.set_ylim(-0.05 * turn, observed.max() * 10 ** (0.1 * decades))
    return f"\n(logarithmic above {turn:,.10g})"
