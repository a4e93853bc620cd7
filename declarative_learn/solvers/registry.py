"""The backends by name. Listing one here enrols it in the command line and the conformance tests."""

from __future__ import annotations

from functools import cache

import cvxpy as cp
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

from ..core.errors import UnsupportedError, unknown_name
from ..core.task import Task
from .base import Solver
from .clarabel import Clarabel
from .highs import HiGHS
from .iterative.gradient_descent import GradientDescent
from .iterative.perceptron import Perceptron
from .iterative.scipy_methods import LBFGS, ConjugateGradient
from .iterative.sgd import SGD
from .osqp import OSQP
from .pulp import PuLP
from .scipy import SciPy
from .scs import SCS
from .through_cvxpy import Cvxpy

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
    for name in cp.installed_solvers():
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


def unsupported(task: Task, reason: str) -> UnsupportedError:
    able = [name for name, solver in installed().items() if solver.refusal(task) is None]
    cure = f"Solvers that can take it: {', '.join(able)}." if able else "No installed solver can take it."
    return UnsupportedError(f"{reason} {cure}")
