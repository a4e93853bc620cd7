"""What can be shown about a case without the library: a witness, a lower bound, and whether an optimum exists."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from fuzz import dual, evaluate
from fuzz.barrier import HORIZON, Barrier
from fuzz.cases import LOG_LINKS, Case
from fuzz.exact import Exact, into_null_space
from fuzz.rows import interior_point, rows_of

ACCURACY = 1e-10  # The relative gap at which the barrier stops


@dataclass(frozen=True)
class Truth:
    """None stands for "not shown either way"."""

    witness: Exact | None = None  # It meets every constraint exactly.
    upper: float = math.inf  # The witness's objective
    lower: Fraction = Fraction(0)  # No objective here is ever negative.
    feasible: bool | None = None
    attained: bool | None = None  # Whether there is a finite optimum


def truth(case: Case) -> Truth:
    with np.errstate(all="ignore"):
        if case.hard:
            return _hard_margins(case)
        found, interior = _minimise(case, interior_point(case))
        # With every class present, or some target above 0, any limit on all of w stops a loss from falling for ever.
        may_fall = case.model == "logistic" or (case.model in LOG_LINKS and not case.y.all())
        if not may_fall or case.penalised or case.constraint == "norm" or interior:
            return replace(found, attained=True)
        return replace(found, attained=False) if _separated(case, found.witness) else found


def _hard_margins(case: Case) -> Truth:
    """The margins can all be met just when the least sum of hinges is 0."""
    hinges, _ = _minimise(replace(case, model="hinge"), interior_point(case))
    if hinges.lower > 0:
        return Truth(feasible=False, attained=False)
    if hinges.witness is None or evaluate.violation(case, hinges.witness):
        return Truth()
    return replace(_minimise(case, hinges.witness)[0], attained=True)


def _minimise(case: Case, start: Exact) -> tuple[Truth, bool]:
    """The best feasible point and bound along the central path, and whether any bound's multipliers were interior."""
    best = Truth(start, evaluate.objective(case, start), feasible=True)
    zero = evaluate.negligible(case) / 100
    if evaluate.violation(case, start):
        raise ValueError("the starting point is not feasible")
    if best.upper <= zero:
        return best, False
    rows = rows_of(case, start)
    count, stages = len(rows.c.whole), []
    with contextlib.suppress(ArithmeticError, np.linalg.LinAlgError):
        for stage in Barrier(rows).stages(best.upper / count):
            stages.append(stage)
            value = evaluate.objective(case, stage.point)
            if value < best.upper and not evaluate.violation(case, stage.point):
                best = replace(best, witness=stage.point, upper=value)
            if best.upper <= zero or count * stage.mu < ACCURACY * best.upper:
                break
    if best.upper > zero:
        for stage in reversed(stages[-3:]):
            if (found := dual.bound(rows, stage)) is not None:
                return replace(best, lower=max(found.value, best.lower)), found.interior
    return best, False


def _separated(case: Case, far_point: Exact) -> bool:
    """On separated rows the barrier runs off to its horizon. Make a ray of that point, and check it."""
    sizes = np.append(case.spreads, np.ones(case.scores))
    blocks = [evaluate.design(case), np.diag(sizes)[list(case.limits)]]
    if case.normal is not None:
        blocks.append(np.append(case.normal, np.zeros(case.scores)))
    rows = Exact.of(np.vstack(blocks))
    values = np.abs((rows @ far_point).rounded())
    if case.normal is not None:
        values[-1] /= np.abs(case.normal / case.spreads).max()
    return evaluate.separates(case, into_null_space(rows[values < math.sqrt(HORIZON)], far_point))
