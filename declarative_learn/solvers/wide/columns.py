"""Under an L1 penalty most weights stay at 0. Solve over a few columns, add those that object, and repeat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...common.types import Array
from ...compile.candidate import Outcome
from ..base import Settings
from .problem import Estimate, WideProblem

_Inner = Callable[[WideProblem, Estimate, float, Settings], Estimate]

_FIRST_BATCH = 200
_ROUNDS_THAT_DROP = 12  # after these, the set only grows, so it cannot cycle
_MAX_ROUNDS = 50


def by_working_set(method: _Inner, problem: WideProblem, tol: float, settings: Settings) -> Estimate:
    penalty, terms, here = problem.penalty, problem.terms, problem.origin()
    may_rest = (penalty.l1 > 0) & (here.v == 0)
    # The first guess has every multiplier alike.
    seen, kept = problem.measure(here.v, np.where(np.isinf(terms.caps), 1.0, terms.caps)), ~may_rest
    precision, finest = 0.1, tol

    def pushes(force: Array) -> Array:
        """On each weight that may rest at 0, as a share of its L1 term."""
        outwards = np.maximum(force * (penalty.high > 0), -force * (penalty.low < 0))
        return np.divide(outwards, penalty.l1, out=np.zeros(len(force)), where=may_rest)

    push = pushes(seen.force)
    for round_ in range(_MAX_ROUNDS):
        if round_ < _ROUNDS_THAT_DROP and here.outcome is Outcome.SOLVED:
            kept &= ~may_rest | (here.v != 0) | (push > 0.8)
        objecting = np.flatnonzero(~kept & (push > 1))
        if round_ and not objecting.size and here.outcome is Outcome.FAILED:
            break
        support = np.count_nonzero(here.v)
        outside = np.flatnonzero(~kept & (push > (0.9 if round_ else 0.0)))
        kept[outside[np.argsort(-push[outside])[: max(_FIRST_BATCH, support)]]] = True
        kept[0] |= not kept[: problem.X.shape[1]].any()
        if round_ and len(objecting) <= 0.05 * support:
            precision = max(precision * (1e-2 if objecting.size else 0.0), finest)
        elif round_:
            precision = max(precision / 2, min(precision, 1e-3), finest)

        variables, v = np.flatnonzero(kept), np.zeros(len(kept))
        quiet = replace(settings, verbose=False)
        found = method(problem.over(variables), replace(here, v=here.v[variables]), precision, quiet)
        v[variables] = found.v
        here = replace(found, v=v, measured=(seen := problem.measure(v, found.alpha)))
        settings.report(f"columns {len(variables):>6}  objective {seen.objective:<18.12g}  error {seen.error:.1e}")
        push = pushes(seen.force)
        # The check charges a multiplier that passes its L1 term by the whole objective, which is more than we do.
        excess = push[penalty.curvature == 0].max(initial=0.0) - 1
        if seen.error <= tol < excess and finest == tol and terms.smooth:
            finest = tol / 1000
        elif seen.error <= tol or settings.expired:
            return replace(here, outcome=Outcome.SOLVED if seen.error <= tol else Outcome.LIMIT)
        if not np.isfinite(seen.error) or (here.outcome is Outcome.FAILED and precision < 1e-2):
            break
    return replace(here, outcome=Outcome.FAILED)
