"""Any solver that CVXPY can drive."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, ExpCone, PowCone3D

from ...common.process import alone
from ...common.types import Array, Constraint, Expression
from ...compile.candidate import Candidate, Outcome
from ...numerics.conic import ConicProgram, triangle_to_square
from ..base import Settings
from .native import interruptibly, own_terminal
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
    """`options` go to the solver under its own names, and override ours."""

    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    # True for a solver that catches Ctrl-C itself, and prints even when told not to.
    takes_over_terminal = False
    options_key = ""

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        return {}

    def all_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        """CVXPY takes some solvers' options in a dict of their own. Ours may be given either way."""
        given = dict(self.options)
        return {**self.default_options(conic, settings), **given.pop(self.options_key, {}), **given}

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        """Correct CVXPY's reading of the solver's native result."""
        return candidate

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        x = cp.Variable(conic.size, integer=(conic.integer,) if conic.integer.size else False)
        return self.solve_for(x, conic, settings)

    def solve_for(self, x: Expression, conic: ConicProgram, settings: Settings) -> Candidate:
        cost = conic.c @ x
        if conic.P.count_nonzero():
            cost = cost + 0.5 * cp.quad_form(x, conic.P, assume_PSD=True)
        constraints = _constraints(conic, x)
        # Some solvers refuse a program with no rows.
        problem = cp.Problem(cp.Minimize(cost), constraints or [0 * x[0] <= 1])
        options = self.all_options(conic, settings)
        verbose = bool(options.pop("verbose", settings.verbose))

        def call() -> Any:
            return chain.solve_via_data(problem, data, False, verbose, options)

        try:
            with alone:  # CVXPY imports as it goes
                data, chain, inverse = problem.get_problem_data(self.name.upper(), solver_opts=options)
                chain.solver.import_solver()
            if self.takes_over_terminal:
                with own_terminal(verbose):
                    result = call()
            else:
                result = interruptibly(call)
            solution = chain.invert(result, inverse)
        except cp.SolverError as error:
            return Candidate(Outcome.FAILED, str(error))
        candidate = Candidate(
            _OUTCOMES.get(solution.status, Outcome.FAILED),
            solution.status,
            x=(solution.primal_vars or {}).get(x.id),
            z=_multipliers(constraints, solution.dual_vars or {}),
            iterations=solution.attr.get("num_iters"),
        )
        candidate = self.interpret(candidate, result)
        stopped_short = settings.expired and candidate.own_status != cp.OPTIMAL and candidate.outcome is Outcome.FAILED
        return replace(candidate, outcome=Outcome.LIMIT) if stopped_short else candidate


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
