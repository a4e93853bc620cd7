"""The way in: check the settings, and choose between a convex solve and the search around one."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np

from ..core.inputs import require_positive
from ..core.needs import parameter_values
from ..core.solution import Solution
from ..core.statement import Statement
from ..solvers import registry
from ..solvers.base import Settings, Solver
from .convex import solve_convex
from .excerpt import with_listed_rows_written_out
from .integer.scope import is_integer_program
from .integer.search import DEFAULT_SECONDS, solve_integer
from .rate_search import search_rates
from .under_kernel import solve_under_kernel


def solve(
    statement: Statement,
    solver: str | Solver,
    tol: float,
    time_limit: float | None,
    verbose: bool,
    earlier: Solution | None = None,
) -> Solution:
    """`earlier` is the solution of the same statement at another C."""
    start = time.monotonic()
    parameters = parameter_values(statement)
    is_integer = is_integer_program(statement)
    default = DEFAULT_SECONDS if is_integer else np.inf
    seconds = default if time_limit is None else require_positive("time_limit", time_limit, infinite=True)
    settings = Settings(require_positive("tol", tol), start + seconds, bool(verbose))
    named, route = registry.resolve(solver), search_rates if statement.rates else solve_convex
    if named is not None and not is_integer:
        statement.data.require_every_row(
            f"The solver {named.name!r}, which takes the whole program,", 'Use solver="auto".'
        )
    if statement.data.access.is_limited and not is_integer:
        statement = with_listed_rows_written_out(statement)
    if is_integer:
        solution = solve_integer(statement, named, settings)
    elif statement.data.gram is not None:
        solution = solve_under_kernel(statement, named, settings, route)
    elif statement.rates:
        solution = search_rates(statement, named, settings)
    else:
        solution = solve_convex(statement, named, settings, earlier and earlier._state)
    if parameters and (point := solution._point):  # the user may give them other values later
        solution = replace(solution, _point=replace(point, others={**point.others, **parameters}))
    return replace(solution, time=time.monotonic() - start)._described(statement.descriptions)
