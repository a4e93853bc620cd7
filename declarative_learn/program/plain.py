"""Any `cvxpy.Problem`, solved and checked as a `Program` is."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.problems.problem import SolverStats
from cvxpy.reductions.solution import Solution as CvxpySolution
from cvxpy.reductions.solution import failure_solution

from .._solve_method import METHOD
from ..common.caller import warn_caller
from ..common.errors import listing
from ..data.dataset import Dataset
from ..data.inputs import require_positive
from ..diagnose.explain import DESCENT_MESSAGE
from ..solvers.base import Settings
from ..statement.solution import Solution, Status
from ..statement.statement import Statement
from ..verify.verdict import verdict
from .convex import solve_convex

_NO_EFFECT = "warm_start", "ignore_dpp", "enforce_dpp", "canon_backend"  # they change only how CVXPY gets there


def solve(
    problem: cp.Problem, *, tol: float = 1e-6, time_limit: float | None = None, verbose: bool = False
) -> Solution:
    """Solve a plain CVXPY problem, and check the answer. Terms that are summed over rows of data take the fast path.

    As `problem.solve()` does, it sets the problem's status and value, and each `.value` and `.dual_value`.
    `problem.solve(method="declarative_learn")` does the same, and returns the value.

    Parameters
    ----------
    problem : cvxpy.Problem
        Convex by CVXPY's rules.
    tol : float, default=1e-6
        The most constraint violation and optimality gap that an "optimal" answer may have.
    time_limit : float or None, default=None
        Seconds for the solve. None is no limit.
    verbose : bool, default=False
        Whether to print the solver's progress.

    Returns
    -------
    Solution
        Its constraints are named "constraint_0" and so on, by position. It has no `w`.

    Examples
    --------
    >>> x = cp.Variable()
    >>> print(solve(cp.Problem(cp.Minimize(cp.square(x - 1)), [x >= 2])).status, x.value.round(6))
    optimal 2.0
    """
    start, statement = time.monotonic(), _as_statement(problem)
    parameters = statement.parameter_values()
    seconds = np.inf if time_limit is None else require_positive("time_limit", time_limit, infinite=True)
    settings = Settings(require_positive("tol", tol), start + seconds, bool(verbose))
    solution = solve_convex(statement, None, settings)
    if solution.status is Status.UNBOUNDED and solution.message != DESCENT_MESSAGE:
        # The objective falls for ever, but perhaps to a floor. CVXPY's "unbounded" would say that it has none.
        near = solve_convex(statement, None, settings, must_attain=False)
        if near.gap is not None and near.violation is not None and near.violation <= tol:
            solution = verdict(replace(near, gap=None), tol, is_local=True, message=solution.message)
    if point := solution._point:
        solution = replace(
            solution, w=None, row_duals=None, _point=replace(point, others={**point.others, **parameters})
        )
    solution = replace(solution, time=time.monotonic() - start)
    _unpack(problem, statement, solution, tol)
    return solution


def _as_statement(problem: cp.Problem) -> Statement:
    if not isinstance(problem, cp.Problem):
        raise ValueError(f"solve takes a cvxpy.Problem, not {type(problem).__name__}. For a Program, use p.solve().")
    if not problem.is_dcp() or any(each.value is None for each in problem.parameters()):
        problem.solve()  # raises CVXPY's own error, which says which part is at fault
    first = {each.id: k for k, each in reversed(list(enumerate(problem.constraints)))}  # one may be listed twice
    blocks = {f"constraint_{k}": (each,) for k, each in enumerate(problem.constraints) if first[each.id] == k}
    no_rows, maximize = Dataset(np.zeros((1, 1)), fit_intercept=False), isinstance(problem.objective, cp.Maximize)
    objective = problem.objective.expr
    return Statement(
        no_rows,
        cp.Variable(1),
        cp.Constant(0.0),
        objective if objective.ndim == 0 else cp.sum(objective),
        maximize,
        blocks,
        {},
    )


def _unpack(problem: cp.Problem, statement: Statement, solution: Solution, tol: float) -> None:
    point, problem._solver_stats = solution._point, SolverStats(METHOD, solution.time, num_iters=solution.iterations)
    if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
        failure = failure_solution(cp.INFEASIBLE if solution.status is Status.INFEASIBLE else cp.UNBOUNDED)
        failure.opt_val *= -1 if statement.maximize else 1
        problem.unpack(failure)
        return
    if point is None or solution.violation is None or solution.violation > tol:
        raise cp.SolverError(f"{solution.message} Try problem.solve(), or a larger time_limit or tol.")
    if solution.status is not Status.OPTIMAL:
        warn_caller(f"The answer is feasible, but is not proved optimal. {solution.message}")
    duals = {
        constraint.id: _as_cvxpy_holds(constraint, solution.duals[name])
        for name, (constraint,) in statement.blocks.items()
        if len(solution.duals.get(name, ())) and not isinstance(constraint, cp.PowConeND)  # which goes as smaller cones
    }
    status = cp.OPTIMAL if solution.status is Status.OPTIMAL else cp.OPTIMAL_INACCURATE
    values = {each.id: point.others[each.id] for each in problem.variables()}
    problem.unpack(CvxpySolution(status, solution.objective, values, duals, {}))


def _as_cvxpy_holds(constraint: cp.Constraint, dual: Any) -> Any:
    if len(constraint.dual_variables) > 1:  # a cone splits its own
        return dual.copy()
    return dual.reshape(constraint.shape, order="F").copy() if constraint.shape else dual[0].item()


def solve_method(problem: cp.Problem, **options: Any) -> Any:
    ours = {name: options.pop(name) for name in ("tol", "time_limit", "verbose") if name in options}
    if others := [name for name, value in options.items() if name not in _NO_EFFECT and value not in (None, False)]:
        raise ValueError(
            f"method={METHOD!r} chooses its own solver, and takes tol, time_limit and verbose. "
            f"Leave out {listing(others)}."
        )
    solve(problem, **ours)
    return problem.value
