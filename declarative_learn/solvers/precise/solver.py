"""The precise path: the interior-point method, and then the best way to round its answer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...core.least_norm import FEW_ROWS
from ...core.standardised import Compiled
from ...core.task import Task
from ..base import Attempt, Method, Outcome, Settings
from .path import Path
from .rounding import best_rounding
from .rows import Rows

_MOST_CELLS = 40_000_000
_MOST_WORK = 2e10  # multiplications in a step
_WORDS = {Outcome.SOLVED: "converged", Outcome.LIMIT: "time limit", Outcome.FAILED: "no further progress"}


class PrecisePath(Method):
    name = "precise path"
    snaps = False

    def compiled(self, task: Task) -> Compiled:
        is_direct = all(term.loss._dual_form and term.price is not None for term in task.compact.lowered.losses)
        return task.compact if is_direct else task.expanded

    def takes(self, compiled: Compiled) -> bool:
        lowered, data = compiled.lowered, compiled.statement.data
        if data.is_spread or lowered.conic.cones.power or lowered.conic.integer.size:
            return False
        long_columns = int(np.count_nonzero(np.bincount(lowered.conic.A.indices) > FEW_ROWS))
        width, height = data.design.size + long_columns, data.n_rows + data.design.size + len(lowered.conic.b)
        return width * height <= _MOST_CELLS and width**2 * height <= _MOST_WORK

    def attempt(self, compiled: Compiled, settings: Settings, state: object = None) -> Attempt:
        with np.errstate(all="ignore"):  # a program with no optimum overflows, and ends as FAILED
            path = Path(rows := Rows(compiled.lowered))
            outcome = path.follow(min(1e-4 * settings.tol, 1e-10), settings)
            if not np.abs(path.x).max() < 1e100:
                return Attempt(outcome, _WORDS[outcome], iterations=path.steps)
            own, found = (
                best_rounding(rows, path.x, path.rest, settings.tol),
                rows.multipliers(path.alpha, path.conjugate_slopes()),
            )
        ended = Attempt(outcome, _WORDS[outcome], own, found.z, found.on_bounds, found.slopes, path.steps)
        return replace(ended, touching=found.touching)
