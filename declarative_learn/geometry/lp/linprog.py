"""`linprog`: SciPy's arguments, answered by separating points."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.optimize import OptimizeWarning

from ...common.caller import warn_caller
from ...common.errors import listing, unknown_name
from ...data.inputs import require_positive
from ...solvers import Perceptron, registry
from ...solvers.base import Settings, Solver
from ...solvers.first_order.trace import require_iteration_limit
from .search import Search
from .separation import FIRST_LOOSENESS, LinprogResult, lp_as_separation

_METHODS = ("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex", "simplex")
_ROUNDS = 100


def linprog(
    c: Any,
    A_ub: Any = None,
    b_ub: Any = None,
    A_eq: Any = None,
    b_eq: Any = None,
    bounds: Any = (0, None),
    method: str = "highs",
    callback: None = None,
    options: Mapping[str, Any] | None = None,
    x0: Any = None,
    integrality: Any = None,
    *,
    solver: str | Solver = "auto",
) -> LinprogResult:
    """Minimise c·x with A_ub x <= b_ub, A_eq x = b_eq and `bounds`, by separating red points from blue ones.

    The arguments are those of `scipy.optimize.linprog`. `solver` finds the planes; `method` and `x0` have no effect.

    >>> result = linprog([-1, -2], A_ub=[[1, 1], [0, 1]], b_ub=[4, 3], solver="perceptron")
    >>> print(result.status, result.x.round(9), round(result.fun, 9))
    optimal [1. 3.] -7.0
    """
    _refuse_unsupported(method, callback, integrality)
    settings, rounds = _read_options(options or {})
    named = registry.resolve(solver)
    if isinstance(solver, str) and isinstance(named, Perceptron):
        named = Perceptron(dilation=True)
    first = lp_as_separation(c, A_ub, b_ub, A_eq, b_eq, bounds, looseness=FIRST_LOOSENESS)
    return Search(settings, rounds).run(first, named)


def _refuse_unsupported(method: Any, callback: Any, integrality: Any) -> None:
    if str(method).lower() not in _METHODS:
        raise ValueError(f"{unknown_name('method', method, _METHODS)} To choose what finds the planes, use solver=.")
    if callback is not None:
        raise ValueError('linprog takes no callback. To follow its progress, pass options={"disp": True}.')
    if np.any(integrality):
        raise ValueError("Integer variables cannot be found by separating points. Use scipy.optimize.milp.")


def _read_options(options: Mapping[str, Any]) -> tuple[Settings, int]:
    if not isinstance(options, Mapping):
        raise ValueError(f'options must be a dict, such as {{"time_limit": 10}}, not {options!r}.')
    given = {name: value for name, value in options.items() if value is not None}
    seconds = require_positive("time_limit", given.pop("time_limit", np.inf), infinite=True)
    require_iteration_limit(rounds := given.pop("maxiter", _ROUNDS))
    verbose = bool(given.pop("disp", False))
    if given:
        warn_caller(f"These options have no effect here: {listing(given)}.", OptimizeWarning)
    return Settings(deadline=time.monotonic() + seconds, verbose=verbose), rounds
