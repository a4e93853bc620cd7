"""The backends by name. Listing one here enrols it in the command line and the conformance tests."""

from __future__ import annotations

from functools import cache

import cvxpy as cp
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

from ..common.errors import UnsupportedError, unknown_name
from ..common.process import alone
from ..compile.lower import Forms
from .backends.clarabel import Clarabel
from .backends.highs import HiGHS
from .backends.optional import Cvxpy
from .backends.osqp import OSQP
from .backends.pulp import PuLP
from .backends.scipy import SciPy
from .backends.scs import SCS
from .base import Solver
from .first_order.gradient_descent import GradientDescent
from .first_order.perceptron import Perceptron
from .first_order.scipy_methods import LBFGS, ConjugateGradient
from .first_order.sgd import SGD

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


def able_solvers(forms: Forms) -> list[Solver]:
    return [solver for solver in installed().values() if solver.is_advised and solver.refusal(forms) is None]


def integer_solver(forms: Forms) -> Solver:
    """The choice of "auto", which may refuse. A search with no time limit may never end."""
    able = able_solvers(forms)
    return min(able, key=lambda solver: (solver.name != HiGHS.name, not solver.keeps_time), default=HiGHS())


def unsupported(forms: Forms, reason: str) -> UnsupportedError:
    able = [solver.name for solver in able_solvers(forms)]
    cure = f"Solvers that can take it: {', '.join(able)}." if able else "No installed solver can take it."
    return UnsupportedError(f"{reason} {cure}")
