"""The precise path: the interior-point method, and then the best way to round its answer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Lowered
from ...numerics.least_norm import FEW_ROWS
from ..base import Method, Settings
from .path import Path
from .rounding import best_rounding
from .rows import Rows

_MOST_CELLS = 40_000_000
_MOST_WORK = 2e10  # multiplications in a step
_WORDS = {Outcome.SOLVED: "converged", Outcome.LIMIT: "time limit", Outcome.FAILED: "no further progress"}


class PrecisePath(Method):
    name = "precise path"
    snaps, is_last_word = False, True

    def form(self, forms: Forms) -> Lowered:
        is_direct = all(
            (term.loss.has_dual_form or term.loss.is_smooth or term.loss.has_joint_kinks)
            and term.coefficient is not None
            for term in forms.compact.losses
        )
        return forms.compact if is_direct else forms.expanded

    def refusal(self, forms: Forms) -> str | None:
        return None if self.takes(self.form(forms)) else "the program is beyond the precise path"

    def takes(self, lowered: Lowered) -> bool:
        conic, design = lowered.conic, lowered.design
        if design.access.is_limited or conic.cones.power or conic.integer.size:
            return False
        long_columns = int(np.count_nonzero(np.bincount(conic.A.indices) > FEW_ROWS))
        width, height = design.size + long_columns, design.n_rows + design.size + len(conic.b)
        return width * height <= _MOST_CELLS and width**2 * height <= _MOST_WORK

    def solve(self, lowered: Lowered, settings: Settings, state: object = None) -> Candidate:
        with np.errstate(all="ignore"):  # a program with no optimum overflows, and ends as FAILED
            path = Path(rows := Rows(lowered))
            outcome = path.follow(min(1e-4 * settings.tol, 1e-10), settings)
            found = Candidate(outcome, _WORDS[outcome], iterations=path.steps)
            if not np.abs(path.x).max() < 1e100:
                return found
            found = replace(found, x=best_rounding(rows, path.x, path.rest, settings.tol))
            return rows.with_multipliers(found, path.alpha, path.conjugate_slopes())
