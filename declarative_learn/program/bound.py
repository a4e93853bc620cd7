"""A lower bound on the optimum, from any multipliers, by weak duality. No backend shares this code.

The Lagrangian lies under the objective wherever the constraints hold. It is linear or quadratic in x, and
its gradient is the stationarity residual. Where the objective curves, the residual's cost is known exactly.
Where it does not (an intercept, unpenalised weights), we charge the most that the residual could gain within
the point's own size, and at least one standardised unit where the objective can afford that.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.compiled import Compiled, RowProgram
from ..core.conic import ConicProgram, affordable_units, single_variable_rows
from ..core.passes import over_rows, per_row
from ..core.row_bounds import Entries, listed_owners, per_constraint
from ..core.types import Array
from ..solvers.base import Attempt


@dataclass(frozen=True)
class Certificate:
    bound: float
    duals: dict[int, Array]  # by constraint id
    pull: Array | None  # y·α for each row, if the rows are in memory


def certify(compiled: Compiled, attempt: Attempt, scores: Array | None = None) -> Certificate | None:
    """`scores` are those of the attempt's point, if the check has computed them already."""
    if attempt.x is None or attempt.z is None or not compiled.statement.is_convex:
        return None
    program, x = compiled.program, attempt.x
    conic, design, bounds = program.conic, program.design, program.bounds
    scores = design.scores(x[: design.size]) if scores is None else scores
    z = conic.cones.into_dual(attempt.z)
    residual = conic.P @ x + conic.c + z @ conic.A

    prices = {term.column: max(residual[term.column], 0.0) for term in program.losses}
    on_rows = per_row(_on_rows, program, scores, attempt.bound_multipliers, attempt.slopes, prices)
    value, combined, entries = over_rows(_summed, program, on_rows, listed_owners(bounds))
    value += conic.objective(x) - sum(price * x[column] for column, price in prices.items())
    residual[list(prices)] -= list(prices.values())
    residual[: design.size] -= combined

    reach = np.maximum(np.abs(x), 1.0)
    reach[: design.size] = reach[: design.size].max()
    if compiled.statement.cost.is_nonneg():  # no term can pay for another, so a dear variable stays small
        units = affordable_units(conic, max(abs(float(value)), program.negligible))
        reach = np.where(units < 1, np.maximum(np.abs(x), units), reach)
    slack = conic.b - conic.A @ x
    _absorb_into_bounds(conic, slack, reach, z, residual)
    bound = value - z @ slack - _most_gained(conic, residual, reach)
    if not np.isfinite(bound):
        return None
    duals = compiled.per_constraint(z) | {owner: each.values for owner, each in entries.items()}
    return Certificate(float(bound), duals, None if program.source else on_rows[1] + compiled.row_pull(x, z))


def _on_rows(
    program: RowProgram, scores: Array, given: Array | None, given_slopes: dict[int, Array], prices: dict[int, float]
) -> tuple[float, Array, Array]:
    """The rows' part of the Lagrangian, its pull on each score, and the bounds' multipliers."""
    bounds = program.bounds
    multipliers = np.zeros(len(bounds)) if given is None else np.maximum(given, 0.0)
    value, pull = multipliers @ bounds.shortfall(scores), bounds.per_row(multipliers, len(scores))
    for term in program.losses:
        margins = term.signs * scores
        if (slopes := given_slopes.get(term.column)) is None:
            slopes, tangents = term.loss.derivative(margins), term.loss.value(margins)
        else:
            tangents = slopes * margins - term.loss.conjugate(slopes)
        value += prices[term.column] * (term.weights @ tangents)
        pull -= prices[term.column] * term.weights * slopes * term.signs
    return float(value), pull, multipliers


def _summed(
    program: RowProgram, on_rows: tuple[float, Array, Array], listed: frozenset[int] | None
) -> tuple[float, Array, dict[int, Entries]]:
    (value, pull, multipliers), design, bounds = on_rows, program.design, program.bounds
    combined = design.combine(pull) if pull.any() else np.zeros(design.size)
    return value, combined, per_constraint(bounds, multipliers / bounds.stretch, listed, np.sum)


def _absorb_into_bounds(conic: ConicProgram, slack: Array, reach: Array, z: Array, residual: Array) -> None:
    """A variable that sits at its own bound can have its residual cancelled by that bound's multiplier."""
    rows, columns, factors = single_variable_rows(conic)
    close = np.flatnonzero(slack[rows] <= 1e-6 * np.abs(factors) * reach[columns])
    chosen = close[np.unique(columns[close], return_index=True)[1]]
    rows, columns, factors = rows[chosen], columns[chosen], factors[chosen]
    wanted = z[rows] - residual[columns] / factors
    z[rows] = np.where(rows < conic.cones.zero, wanted, np.maximum(wanted, 0.0))
    residual[columns] = (z[rows] - wanted) * factors


def _most_gained(conic: ConicProgram, residual: Array, reach: Array) -> float:
    curvature = conic.curvature
    if not conic.is_separable:
        curvature, entries = curvature.copy(), conic.P.tocoo()
        curvature[entries.row[(entries.row != entries.col) & (entries.data != 0)]] = 0.0
    move = np.minimum(reach, np.abs(residual) / np.maximum(curvature, 1e-200))
    return float(move @ (np.abs(residual) - 0.5 * curvature * move))
