"""How well a model predicts, from sums that add up over the parts of a file: its accuracy, or its errors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common.types import Array
from ..losses.base import OF_TARGETS, TargetLoss

_ACCURACY, _ROOT = "accuracy", "root mean squared error"


def loss_of(model: Any) -> TargetLoss | None:
    """A regression's loss, unless it was written by hand and so is not in the saved model."""
    loss = getattr(model, "loss", None)
    loss = OF_TARGETS.get(loss) if isinstance(loss, str) else loss
    return loss if isinstance(loss, TargetLoss) else None


@dataclass(frozen=True)
class Tally:
    count: int
    sums: dict[str, float]

    @classmethod
    def of(cls, model: Any, predicted: Array, truth: Array) -> Tally:
        if hasattr(model, "classes_"):
            return cls(len(truth), {_ACCURACY: int((predicted == truth).sum())})
        residuals, loss = truth - predicted, loss_of(model)
        sums = {_ROOT: residuals @ residuals, "mean absolute error": np.abs(residuals).sum()}
        if loss is not None and loss._has_log_link:
            scores = np.log(np.maximum(predicted, np.finfo(float).tiny))
            sums[f"mean {loss.name} deviance"] = 2 * loss.value(scores, truth).sum()
        elif loss is not None and loss.name not in ("squared", "absolute"):
            sums[f"mean {loss.name.replace('_', '-')} loss"] = loss.value(predicted, truth).sum()
        return cls(len(truth), sums)

    @classmethod
    def total(cls, parts: Iterable[Tally]) -> Tally:
        parts = list(parts)
        sums = {name: sum(part.sums[name] for part in parts) for name in parts[0].sums}
        return cls(sum(part.count for part in parts), sums)

    @property
    def figures(self) -> dict[str, float]:
        return {name: float(total / self.count) ** (0.5 if name == _ROOT else 1) for name, total in self.sums.items()}

    @property
    def heading(self) -> str:
        return _ACCURACY if _ACCURACY in self.sums else "errors"

    def facts(self) -> dict[str, Any]:
        """For JSON. "accuracy" is always there, and null for a regression."""
        errors = {name.replace(" ", "_").replace("-", "_"): value for name, value in self.figures.items()}
        return {_ACCURACY: None, self.heading: self.figures.get(_ACCURACY, errors)}

    def __str__(self) -> str:
        if _ACCURACY in self.sums:
            return f"{self.figures[_ACCURACY]:.4f}"
        return ", ".join(f"{name} {value:.6g}" for name, value in self.figures.items())
