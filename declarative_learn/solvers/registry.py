"""The backends by name. Listing one here enrols it in the command line and the conformance tests."""

from __future__ import annotations

from functools import cache

import cvxpy as cp
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

from ..compile.lower import Forms
from ..core.errors import UnsupportedError, unknown_name
from ..core.process import alone
from .base import Solver
from .clarabel import Clarabel
from .highs import HiGHS
from .iterative.gradient_descent import GradientDescent
from .iterative.perceptron import Perceptron
from .iterative.scipy_methods import LBFGS, ConjugateGradient
from .iterative.sgd import SGD
from .optional import Cvxpy
from .osqp import OSQP
from .pulp import PuLP
from .scipy import SciPy
from .scs import SCS

_BACKENDS = (
    Clarabel,
    OSQP,
    SCS,
    HiGHS,
    SciPy,
    PuLP,
    Perceptron,
    GradientDescent,
    SGD,
    ConjugateGradient,
    LBFGS,
)


@cache
def installed() -> dict[str, Solver]:
    solvers: dict[str, Solver] = {backend.name: backend() for backend in _BACKENDS}
    with alone:  # it imports each
        names = cp.installed_solvers()
    for name in names:
        if name in SOLVER_MAP_CONIC or name in SOLVER_MAP_QP:
            solvers.setdefault(name.lower(), Cvxpy(name))
    return solvers


def resolve(solver: str | Solver) -> Solver | None:
    """The named or configured solver; None for "auto"."""
    if isinstance(solver, Solver) and not isinstance(solver, Cvxpy):
        return solver
    if not isinstance(solver, str | Cvxpy):
        raise ValueError(f"solver must be a name or an object such as dl.solvers.Clarabel(), not {solver!r}.")
    name = solver.lower() if isinstance(solver, str) else solver.name
    if name == "auto":
        return None
    if name in installed():
        return installed()[name] if isinstance(solver, str) else solver
    if name.upper() in SOLVER_MAP_CONIC or name.upper() in SOLVER_MAP_QP:
        raise ValueError(f"The solver {name!r} is not installed. Install it, or use one of {', '.join(installed())}.")
    raise unknown_name("solver", solver, ["auto", *installed()])


def able_solvers(task: Forms) -> list[Solver]:
    return [solver for solver in installed().values() if solver.is_advised and solver.refusal(task) is None]


def integer_solver(task: Forms) -> Solver:
    """The choice of "auto", which may refuse. A search with no time limit may never end."""
    able = able_solvers(task)
    return min(able, key=lambda solver: (solver.name != HiGHS.name, not solver.keeps_time), default=HiGHS())


def unsupported(task: Forms, reason: str) -> UnsupportedError:
    able = [solver.name for solver in able_solvers(task)]
    cure = f"Solvers that can take it: {', '.join(able)}." if able else "No installed solver can take it."
    return UnsupportedError(f"{reason} {cure}")
