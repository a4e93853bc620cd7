"""What a report says and shows of two classes, of more, and of a regression."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import calibration_curve
from sklearn.metrics import r2_score, roc_auc_score, roc_curve

from .. import plot
from ..common import markup
from ..common.errors import listing
from ..common.types import Array
from ..data.inputs import class_positions
from ..plot.canvas import BLUE, INK, ORANGE, legend_above
from .measures import Tally, loss_of
from .page import figure, paragraph, scrolling, section

_MOST_CONFUSED = 50  # classes in a table of counts


class Kind(ABC):
    has_classes, format = True, ".3f"

    @abstractmethod
    def about(self, model: Any) -> str:
        """How a score becomes a prediction."""

    def picture(self, model: Any, X: Any, y: Any) -> str:
        if np.shape(X)[1] != 2 or model._terms is not None:
            return ""
        draw = partial(plot.decision_boundary, model, X, y)
        return section("Decision boundary", figure("The rows, and where the prediction changes.", draw, 5))

    @abstractmethod
    def measures(self, model: Any, X: Any, y: Array) -> dict[str, float]: ...

    def details(self, model: Any, X: Any, y: Array) -> list[str]:
        """Of the held-out rows."""
        names, counts = model.classes_.tolist(), _confusion(model, X, y)
        if len(names) > _MOST_CONFUSED:
            return [paragraph(f"With over {_MOST_CONFUSED} classes, the table of their confusions is left out.")]
        table = pd.DataFrame(counts.astype(float), columns=[f"predicted {name!r}" for name in names])
        table.insert(0, "held-out rows", [f"truly {name!r}" for name in names])
        return [scrolling(markup.table(table, dict.fromkeys(table.columns, ",.0f")))]


class _TwoClasses(Kind):
    def about(self, model: Any) -> str:
        negative, positive = model.classes_.tolist()
        return f"A positive score predicts {positive!r}; any other, {negative!r}."

    def measures(self, model: Any, X: Any, y: Array) -> dict[str, float]:
        scores, truth = model.decision_function(X), class_positions(y, model.classes_) == 1
        predicted = scores > 0
        return {
            "accuracy": np.mean(predicted == truth),
            "accuracy of always guessing the larger class": max(truth.mean(), 1 - truth.mean()),
            "precision": truth[predicted].mean() if predicted.any() else np.nan,
            "recall": predicted[truth].mean(),
            "false positive rate": predicted[~truth].mean(),
            "area under the ROC curve": roc_auc_score(truth, scores),
            "Kolmogorov-Smirnov distance (KS) between the classes' scores": np.ptp(
                roc_curve(truth, scores)[:2], 0
            ).max(),
        }

    def details(self, model: Any, X: Any, y: Array) -> list[str]:
        caption = "Scores of the held-out rows. Right of the line, the positive class is predicted."
        truth = class_positions(y, model.classes_) == 1
        pictures = [figure(caption, partial(_histogram, model.decision_function(X), truth, model.classes_), 3)]
        if hasattr(model, "predict_proba"):
            caption = (
                "Calibration, on the held-out rows in bins of equal size. Right probabilities lie on the diagonal."
            )
            pictures.append(figure(caption, partial(_calibration, model.predict_proba(X)[:, 1], truth), 3.6))
        return [*super().details(model, X, y), *pictures]


class _ManyClasses(Kind):
    def about(self, model: Any) -> str:
        classes = model.classes_.tolist()
        return f"Each of {len(classes)} classes has a score, and the largest is predicted: {listing(classes)}."

    def measures(self, model: Any, X: Any, y: Array) -> dict[str, float]:
        counts = _confusion(model, X, y)
        sizes = counts.sum(axis=1)
        found = {
            "accuracy": counts.trace() / len(y),
            "accuracy of always guessing the largest class": sizes.max() / len(y),
            "mean of the classes' recalls": np.mean(counts.diagonal()[sizes > 0] / sizes[sizes > 0]),
        }
        if hasattr(model, "predict_log_proba"):
            own = np.arange(len(y)), class_positions(y, model.classes_)
            found["log loss"] = -model.predict_log_proba(X)[own].mean()
        return found


class _Regression(Kind):
    has_classes, format = False, ".5g"

    def about(self, model: Any) -> str:
        link = "exponential of the score" if model._link == "log" else "score"
        offset = f", which includes the offset {model.offset!r}" * (model.offset is not None)
        return f"The prediction is the {link}{offset}."

    def picture(self, model: Any, X: Any, y: Any) -> str:
        return section("Fitted against observed", figure("The rows of the fit.", partial(plot.fitted, model, X, y)))

    def measures(self, model: Any, X: Any, y: Array) -> dict[str, float]:
        predicted = model.predict(X)
        found = Tally.of(model, predicted, y).figures | {"R²": r2_score(y, predicted) if np.ptp(y) else np.nan}
        if getattr(loss_of(model), "name", None) == "quantile":
            found["share of targets below the prediction"] = np.mean(y < predicted)
        return found | {"mean prediction": predicted.mean(), "mean target": y.mean()}

    def details(self, model: Any, X: Any, y: Array) -> list[str]:
        return [figure("The held-out rows, as the copy predicts them.", partial(plot.fitted, model, X, y))]


def kind_of(model: Any) -> Kind:
    return {0: _Regression(), 2: _TwoClasses()}.get(len(getattr(model, "classes_", ())), _ManyClasses())


def _confusion(model: Any, X: Any, y: Array) -> Array:
    """Counts of rows, with a line for each true class."""
    count = len(model.classes_)
    truth, predicted = (class_positions(labels, model.classes_) for labels in (y, model.predict(X)))
    return np.bincount(count * truth + predicted, minlength=count**2).reshape(count, count)


def _calibration(probabilities: Array, truth: Array, ax: Any) -> None:
    count = int(np.clip(len(truth) // 30, 2, 10))
    observed, predicted = calibration_curve(truth, probabilities, n_bins=count, strategy="quantile")
    ends = [min(observed.min(), predicted.min()), max(observed.max(), predicted.max())]
    ax.plot(ends, ends, color=INK, linewidth=1)
    ax.plot(predicted, observed, color=BLUE, marker="o")
    ax.set(xlabel="mean probability of the positive class", ylabel="share observed")


def _histogram(scores: Array, truth: Array, classes: Array, ax: Any) -> None:
    edges = np.histogram_bin_edges(np.append(scores, 0.0), 30)
    bars = [
        ax.stairs(np.histogram(scores[rows], edges)[0], edges, fill=True, color=colour, alpha=0.55)
        for rows, colour in ((~truth, BLUE), (truth, ORANGE))
    ]
    ax.axvline(0, color=INK, linewidth=1)
    ax.set(xlabel="score", ylabel="rows")
    legend_above(ax, zip(bars, classes, strict=True))
