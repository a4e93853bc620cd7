"""A report's figures on rows that a refitted copy of the model has not seen."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing

from ..common import markup
from ..common.errors import SolverError
from ..common.types import Array
from ..data.inputs import as_labels, as_row_data
from ..plot.canvas import BLUE, INK, ORANGE, legend_above
from .console import in_options
from .page import figure, paragraph, scrolling, section

_FEWEST = 4  # rows of a class, for a quarter of them to be a row


def performance(model: Any, X: Any, y: Any, row_data: Any) -> str:
    classes, signs = as_labels(y, X.shape[0])
    is_positive = signs > 0
    figures = {"training rows": _measures(model.decision_function(X), is_positive)}
    try:
        scores, truth, doubts = _held_out(model, X, np.asarray(y), is_positive, as_row_data(row_data, len(signs)))
    # A hand-written constraint may count on every row being there, and then fails with IndexError or KeyError.
    except (ValueError, LookupError, SolverError) as error:
        notes = [f"There are no held-out figures, as the model could not be refitted on part of the rows. {error}"]
        details = []
    else:
        figures["held-out rows"] = _measures(scores, truth)
        notes = [
            f"The held-out figures come from a copy of the model, refitted on {len(signs) - len(truth):,} rows and "
            f"tested on the other {len(truth):,} (a stratified split, seed 0). The rest of this page is about the "
            "model fitted on every row. A constraint that names rows by position means other rows in the copy.",
            *(f"The refit warned: {in_options(doubt)}" for doubt in doubts),
        ]
        caption = "Scores of the held-out rows. Right of the line, the positive class is predicted."
        details = [_confusion(scores, truth, classes), figure(caption, partial(_histogram, scores, truth, classes), 3)]
    table = markup.table(pd.DataFrame(figures).reset_index(names="measure"), dict.fromkeys(figures, ".3f"))
    return section("Held-out figures", *map(paragraph, notes), scrolling(table), *details)


def _held_out(model: Any, X: Any, y: Array, is_positive: Array, row_data: Any) -> tuple[Array, Array, list[str]]:
    if min(is_positive.sum(), (~is_positive).sum()) < _FEWEST:
        raise ValueError(f"Each class needs at least {_FEWEST} rows.")
    train, test = map(np.sort, train_test_split(np.arange(len(y)), test_size=0.25, stratify=y, random_state=0))
    facts = {} if row_data is None else {"row_data": _safe_indexing(row_data, train)}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        copy = clone(model).fit(_safe_indexing(X, train), y[train], **facts)
    doubts = [str(each.message) for each in caught if each.category is ConvergenceWarning]
    return copy.decision_function(_safe_indexing(X, test)), is_positive[test], doubts


def _measures(scores: Array, truth: Array) -> dict[str, float]:
    predicted = scores > 0
    return {
        "accuracy": np.mean(predicted == truth),
        "accuracy of always guessing the larger class": max(truth.mean(), 1 - truth.mean()),
        "precision": truth[predicted].mean() if predicted.any() else np.nan,
        "recall": predicted[truth].mean(),
        "false positive rate": predicted[~truth].mean(),
        "area under the ROC curve": roc_auc_score(truth, scores),
    }


def _confusion(scores: Array, truth: Array, classes: Array) -> str:
    counts = np.bincount(2 * truth + (scores > 0), minlength=4).reshape(2, 2)
    table = pd.DataFrame(counts.astype(float), columns=[f"predicted {name!r}" for name in classes.tolist()])
    table.insert(0, "held-out rows", [f"truly {name!r}" for name in classes.tolist()])
    return scrolling(markup.table(table, dict.fromkeys(table.columns, ",.0f")))


def _histogram(scores: Array, truth: Array, classes: Array, ax: Any) -> None:
    edges = np.histogram_bin_edges(np.append(scores, 0.0), 30)
    bars = [
        ax.stairs(np.histogram(scores[rows], edges)[0], edges, fill=True, color=colour, alpha=0.55)
        for rows, colour in ((~truth, BLUE), (truth, ORANGE))
    ]
    ax.axvline(0, color=INK, linewidth=1)
    ax.set(xlabel="score", ylabel="rows")
    legend_above(ax, zip(bars, classes, strict=True))
