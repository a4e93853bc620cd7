"""A risk score's risk at each total."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..data.inputs import is_class, label_array
from ..models.risk_score import RiskScore
from .canvas import AS_TEXT, BLUE, ORANGE, axes, label, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def risk(model: RiskScore, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """The card's risk at each total. With X and y, also the share observed among the rows nearest each total."""
    if not isinstance(model, RiskScore):
        raise ValueError(f"risk draws a RiskScore, not {type(model).__name__}. For other models, use weights.")
    if (X is None) != (y is None):
        raise ValueError("Give both X and y, or neither.")
    check_is_fitted(model)
    risks, ax = model._risks(), axes(ax)
    entries: list[tuple[Any, str]] = [(ax.plot(risks.index, risks, color=BLUE, marker=".")[0], "the card's risk")]
    if X is not None:
        totals, listed = model._features(X) @ model.points_, risks.index.to_numpy()
        nearest = np.searchsorted((listed[1:] + listed[:-1]) / 2, totals)
        counts = np.bincount(nearest, minlength=len(listed))
        cases = np.bincount(nearest, is_class(label_array(y, len(totals)), model.classes_, 1), len(listed))
        seen, sizes = counts > 0, 10 + 150 * np.sqrt(counts / counts.max())
        dots = ax.scatter(listed[seen], cases[seen] / counts[seen], sizes[seen], ORANGE, alpha=0.6, linewidths=0)
        entries.append((dots, "observed; larger for more rows"))
    ax.set(xlabel="total points", ylim=(-0.04, 1.04))
    ax.set_ylabel(f"risk of {label(model.classes_[1])}", **AS_TEXT)
    legend(ax, entries, loc="upper left")
    return ax
