"""A few columns of a wide linear program, by the dense interior-point method. Newton-CG crawls at an LP's vertex."""

from __future__ import annotations

import numpy as np

from ...compile.candidate import Outcome
from ...numerics.conic import DenseProgram
from ..base import Settings
from ..newton.interior import solve_dense
from .problem import Estimate, WideProblem


def dense_step_cost(problem: WideProblem) -> float:
    """In multiplications; infinite where the method does not apply."""
    size = len(problem.units)
    return np.inf if problem.terms.smooth else (len(problem.terms.rows) + 2 * size) * size**2


def solve_densely(problem: WideProblem, start: Estimate, settings: Settings) -> Estimate:
    penalty, terms, units = problem.penalty, problem.terms, problem.units
    X = problem.X if isinstance(problem.X, np.ndarray) else problem.X.toarray()
    data_rows = np.column_stack([X, np.ones(len(X)), np.zeros((len(X), len(units) - X.shape[1] - 1))])
    rows = np.vstack([data_rows, problem.G.toarray()])[terms.rows] * -terms.signs[:, None] / units
    soft, equal = np.isfinite(terms.caps), np.isinf(terms.floors)
    floors = terms.floors[soft]
    firm, fixed, eye = ~soft & ~equal, penalty.low == penalty.high, np.eye(len(units))
    kinked, capped, floored = penalty.l1 > 0, (penalty.high < np.inf) & ~fixed, (penalty.low > -np.inf) & ~fixed
    low, high, l1 = penalty.low * units, penalty.high * units, penalty.l1 / units
    qp = DenseProgram(  # |v| = 2 max(0, v) - v
        np.diag(penalty.curvature / units**2),
        penalty.cost / units - l1 + floors @ rows[soft],
        problem.constant + floors @ terms.levels[soft],
        np.vstack([rows[soft], eye[kinked], rows[firm], eye[capped], -eye[floored]]),
        np.concatenate([-terms.levels[soft], 0 * l1[kinked], -terms.levels[firm], high[capped], -low[floored]]),
        np.append(terms.caps[soft] - floors, 2 * l1[kinked]),
        np.vstack([rows[equal], eye[fixed]]),
        np.append(-terms.levels[equal], low[fixed]),
    )
    x = start.v * units
    if (found := solve_dense(qp, x, abs(qp.objective(x)) or 1.0, problem.negligible, settings)) is None:
        return Estimate(start.v, start.alpha, start.steps)
    (x, on_equal, on_rows), alpha = found, np.empty(len(rows))
    alpha[soft], alpha[equal] = on_rows[: soft.sum()] + floors, on_equal[: equal.sum()]
    alpha[firm] = on_rows[len(qp.slopes) :][: firm.sum()]
    v, noise = x / units, 1e-9 * max(np.abs(x).max(), 1.0) / units
    for level in (np.where(kinked, 0.0, np.inf), penalty.low, penalty.high):
        v = np.where(np.abs(v - level) <= noise, level, v)
    return Estimate(np.clip(v, penalty.low, penalty.high), alpha, start.steps + 1, Outcome.SOLVED)
