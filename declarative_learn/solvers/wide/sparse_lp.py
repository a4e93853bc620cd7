"""Many columns of a sparse linear program, by HiGHS on its dual, which has a row for each and a box for each term."""

from __future__ import annotations

from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog

from ...compile.candidate import Outcome
from ...numerics.conic import rescaled
from ..backends.native import interruptibly
from ..base import Settings
from .problem import Estimate, WideProblem

_TOLERANCES = dict.fromkeys(["primal_feasibility_tolerance", "dual_feasibility_tolerance"], 1e-9)


def is_sparse_lp(problem: WideProblem) -> bool:
    is_linear = not problem.penalty.curvature.any() and all(t.loss.has_joint_kinks for t, _ in problem.terms.smooth)
    return is_linear and not isinstance(problem.X, np.ndarray)


def solve_sparse_lp(problem: WideProblem, start: Estimate, settings: Settings) -> Estimate:
    """The force of the terms on each variable must be met by its L1 term, or paid for at one of its bounds."""
    penalty, terms, (n, d), size = problem.penalty, problem.terms, problem.X.shape, len(problem.units)
    ones = sp.csr_array((np.ones(n), np.zeros(n, int), np.arange(n + 1)), (n, size - d))
    rows = sp.vstack([sp.hstack([problem.X.tocsr(), ones]), problem.G], format="csr")[terms.rows]
    sign = 1.0 * (penalty.low > 0) - (penalty.high < 0)  # where a box fixes it, the L1 term is a cost
    l1, levels, shared, limits = penalty.l1 * (sign == 0), terms.levels.copy(), [], []
    eye, capped, floored = sp.eye_array(size, format="csc"), penalty.high < np.inf, penalty.low > -np.inf
    A = sp.hstack([rescaled(rows, terms.signs).T, eye[:, l1 > 0], -eye[:, capped], eye[:, floored]], format="csc")
    for term, span in terms.smooth:  # a row's multipliers for its rivals share its weight
        entries, count = np.arange(span.start, span.stop), (span.stop - span.start) // term.loss.width
        shared.append(
            sp.csr_array((np.ones(len(entries)), (np.arange(len(entries)) % count, entries)), (count, A.shape[1]))
        )
        levels[span] = term.levels
        limits.append(term.weights[:count])
    n_paid = np.count_nonzero(capped) + np.count_nonzero(floored)
    lows = np.concatenate([terms.floors, -l1[l1 > 0], np.zeros(n_paid)])
    highs = np.concatenate([terms.caps, l1[l1 > 0], np.full(n_paid, np.inf)])
    costs = np.concatenate([-levels, 0 * l1[l1 > 0], penalty.high[capped], -penalty.low[floored]])
    solve = partial(
        linprog,
        *(costs, sp.vstack(shared) if shared else None, np.concatenate(limits) if shared else None),
        *(A, penalty.cost + sign * penalty.l1, np.column_stack([lows, highs])),
        method="highs-ipm",
        options={"time_limit": settings.seconds_left, **_TOLERANCES},
    )
    if (found := interruptibly(solve)).status:
        return Estimate(start.v, start.alpha, start.steps)
    v = np.clip(-found.eqlin.marginals, penalty.low, penalty.high)
    alpha = np.clip(found.x[: len(levels)], terms.floors, terms.caps)
    return Estimate(v + 0.0, alpha, start.steps + 1, Outcome.SOLVED)
