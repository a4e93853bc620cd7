"""Warn of what the user passed, but the fit cannot act on."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from ..core.caller import warn_caller
from ..core.passes import over_rows
from ..core.types import Array


def warn_of_idle_parameters(estimator: Any, names: tuple[str, ...], reason: str) -> None:
    """Those of `names` that are not at their defaults."""
    defaults = inspect.signature(type(estimator).__init__).parameters
    idle = [name for name in names if name in defaults and getattr(estimator, name) != defaults[name].default]
    if idle:
        settings = ", ".join(f"{name}={getattr(estimator, name)!r}" for name in idle)
        warn_caller(f"{settings} {'has' if len(idle) == 1 else 'have'} no effect {reason}")


def warn_of_weights_on_hard_margins(weights: Array, cure: str) -> None:
    least, most = over_rows(_positive_range, weights, merge=(min, max))
    if least < most:
        warn_caller(
            "The sizes in sample_weight and class_weight have no effect here: every row of positive weight must be "
            f"classified correctly, whatever its weight. {cure}"
        )


def _positive_range(weights: Array) -> tuple[float, float]:
    return float(weights.min(where=weights > 0, initial=np.inf)), float(weights.max())
