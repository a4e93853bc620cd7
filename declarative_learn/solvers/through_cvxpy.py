"""Any solver that CVXPY can drive."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, ExpCone, PowCone3D, SvecPSD
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

from ..core.conic import ConicProgram, Feature, triangle_to_square
from ..core.types import Array, Constraint, Expression
from .base import Attempt, Outcome, Settings
from .process import interruptibly, silenced
from .scaling import ConicSolver

_OUTCOMES = {
    cp.OPTIMAL: Outcome.SOLVED,
    cp.OPTIMAL_INACCURATE: Outcome.SOLVED,
    cp.INFEASIBLE: Outcome.INFEASIBLE,
    cp.INFEASIBLE_INACCURATE: Outcome.INFEASIBLE,
    "infeasible_or_unbounded": Outcome.INFEASIBLE,
    cp.UNBOUNDED: Outcome.UNBOUNDED,
    cp.UNBOUNDED_INACCURATE: Outcome.UNBOUNDED,
    cp.USER_LIMIT: Outcome.LIMIT,
}


@dataclass(frozen=True)
class ThroughCvxpy(ConicSolver):
    """`options` go to the solver as CVXPY would pass them, and override ours."""

    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    # True for a solver that catches Ctrl-C itself, and prints even when told not to.
    takes_over_terminal = False

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        return {}

    def interpret(self, attempt: Attempt, result: Any) -> Attempt:
        """Correct CVXPY's reading of the solver's native result."""
        return attempt

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Attempt:
        x = cp.Variable(conic.size, integer=(conic.integer,) if conic.integer.size else False)
        return self.solve_for(x, conic, settings)

    def solve_for(self, x: Expression, conic: ConicProgram, settings: Settings) -> Attempt:
        cost = conic.c @ x
        if conic.P.count_nonzero():
            cost = cost + 0.5 * cp.quad_form(x, conic.P, assume_PSD=True)
        constraints = _constraints(conic, x)
        # Some solvers refuse a program with no rows.
        problem = cp.Problem(cp.Minimize(cost), constraints or [0 * x[0] <= 1])
        options = {**self.default_options(conic, settings), **self.options}

        def call() -> Any:
            return chain.solve_via_data(problem, data, False, settings.verbose, options)

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # advice on accuracy, which the check measures instead
                data, chain, inverse = problem.get_problem_data(self.name.upper(), solver_opts=options)
                if not self.takes_over_terminal:
                    result = interruptibly(call)
                elif settings.verbose:
                    result = call()
                else:
                    with silenced():
                        result = call()
                solution = chain.invert(result, inverse)
        except cp.SolverError as error:
            return Attempt(Outcome.FAILED, str(error))
        attempt = Attempt(
            _OUTCOMES.get(solution.status, Outcome.FAILED),
            solution.status,
            x=(solution.primal_vars or {}).get(x.id),
            z=_multipliers(constraints, solution.dual_vars or {}),
            iterations=solution.attr.get("num_iters"),
        )
        attempt = self.interpret(attempt, result)
        stopped_short = settings.expired and attempt.own_status != cp.OPTIMAL and attempt.outcome is Outcome.FAILED
        return replace(attempt, outcome=Outcome.LIMIT) if stopped_short else attempt


@dataclass(frozen=True)
class Cvxpy(ThroughCvxpy):
    """Any installed CVXPY solver, by name: `Cvxpy("ecos", options={"max_iters": 500})`.

    CVXPY has no common option for time, so give a limit through `options`.
    """

    solver: str
    about = "through CVXPY"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.solver.lower()

    @property
    def features(self) -> frozenset[Feature]:  # type: ignore[override]
        conic, quadratic = (table.get(self.solver.upper()) for table in (SOLVER_MAP_CONIC, SOLVER_MAP_QP))
        cones = set(conic.SUPPORTED_CONSTRAINTS if conic else ())
        has = {
            Feature.QUADRATIC: quadratic or SOC in cones,
            Feature.SECOND_ORDER: SOC in cones,
            Feature.EXPONENTIAL: ExpCone in cones,
            Feature.POWER: PowCone3D in cones,
            Feature.SEMIDEFINITE: cones & {PSD, SvecPSD},
            Feature.INTEGER: any(interface and interface.MIP_CAPABLE for interface in (conic, quadratic)),
        }
        return frozenset(feature for feature, present in has.items() if present)


def _constraints(conic: ConicProgram, x: Expression) -> list[Constraint]:
    """The rows as CVXPY constraints, in their order, with equal cones stated together."""
    cones, start = conic.cones, 0

    def slack(count: int) -> Expression:
        nonlocal start
        start += count
        return conic.b[start - count : start] - conic.A[start - count : start] @ x

    def triples(count: int) -> list[Expression]:
        rows = slack(3 * count)
        return [rows[offset::3] for offset in range(3)]

    constraints = []
    if cones.zero:
        constraints.append(-slack(cones.zero) == 0)
    if cones.nonneg:
        constraints.append(slack(cones.nonneg) >= 0)
    for size, run in groupby(cones.soc):
        count = len(list(run))
        columns = cp.reshape(slack(size * count), (size, count), order="F")
        constraints.append(SOC(columns[0], columns[1:]))
    for order in cones.psd:
        unpack = triangle_to_square(order)
        constraints.append(PSD(cp.reshape(unpack @ slack(unpack.shape[1]), (order, order), order="F")))
    if cones.exp:
        constraints.append(ExpCone(*triples(cones.exp)))
    if cones.power:
        constraints.append(PowCone3D(*triples(len(cones.power)), np.array(cones.power)))
    return constraints


def _multipliers(constraints: list[Constraint], duals: Mapping[int, Any]) -> Array | None:
    if any(duals.get(constraint.id) is None for constraint in constraints):
        return None
    parts = [np.zeros(0)]
    for constraint in constraints:
        flat = np.ravel(duals[constraint.id], order="F")
        parts.append(flat @ triangle_to_square(constraint.shape[0]) if isinstance(constraint, PSD) else flat)
    return np.concatenate(parts)
