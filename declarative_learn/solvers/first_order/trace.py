"""The history of an iterative run."""

from __future__ import annotations

import time
from numbers import Integral

import pandas as pd

from ...common.process import one_at_a_time
from ..base import Settings


class Trace:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start = time.monotonic()
        self._records: list[dict[str, float]] = []

    def record(self, iteration: int, objective: float, mistakes: int, **more: float) -> None:
        elapsed = time.monotonic() - self._start
        self._records.append(
            {"iteration": iteration, "objective": objective, "mistakes": mistakes, "time": elapsed, **more}
        )
        self._settings.report(f"iteration {iteration:>6}  objective {objective:<16.10g}  mistakes {mistakes}")

    @one_at_a_time
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._records)


def require_iteration_limit(max_iter: object) -> None:
    if not isinstance(max_iter, Integral) or max_iter < 1:
        raise ValueError(f"max_iter must be a whole number, at least 1, not {max_iter!r}.")
