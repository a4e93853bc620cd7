"""PuLP 3 and 4: CBC where it is present, else PuLP's HiGHS interface."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...compile.candidate import Candidate, Outcome
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from . import cbc
from .native import interruptibly
from .scaling import ConicSolver

_OPTIMAL, _WITHIN_GAP = 1, -7
_OUTCOMES = {
    _OPTIMAL: Outcome.SOLVED,
    _WITHIN_GAP: Outcome.SOLVED,
    -1: Outcome.INFEASIBLE,
    -2: Outcome.UNBOUNDED,
}
_INCUMBENT_ONLY = 2  # PuLP 3 calls a run stopped by its time limit "Optimal"; only this `sol_status` tells
_ZOOM = 1e4


@dataclass(frozen=True)
class PuLP(ConicSolver):
    """LPs and integer LPs."""

    name = "pulp"
    about = "CBC if present, else HiGHS, through PuLP"
    features = frozenset({Feature.INTEGER})

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        first = _solve(conic, settings)
        if first.x is None or first.outcome is not Outcome.SOLVED or not first.own_status.startswith("CBC"):
            return first
        # CBC prints 8 digits, which is too few for a thin margin. Ask it for the next ones: the same LP,
        # magnified about its answer.
        reach = np.full(conic.size, max(np.abs(first.x).max(), 1.0))
        reach[conic.integer] = 0.0
        closer = replace(conic, b=_ZOOM * (conic.b - conic.A @ first.x), integer=conic.integer[:0])
        digits = _solve(closer, settings, reach)
        if digits.x is None or digits.outcome is not Outcome.SOLVED:
            return first
        return replace(first, x=first.x + digits.x / _ZOOM)


def _model(conic: ConicProgram, reach: Any, settings: Settings) -> Any:
    """None if the time runs out first."""
    import pulp

    model = pulp.LpProblem("program", pulp.LpMinimize)
    whole = set(conic.integer.tolist())
    variables = []
    for j in range(conic.size):
        # Our own names, since PuLP rewrites others and can make two collide.
        limits = (None, None) if reach is None else (-float(reach[j]), float(reach[j]))
        variables.append(model.add_variable(f"x{j}", *limits, "Integer" if j in whole else "Continuous"))
    model += pulp.lpSum(cost * variable for cost, variable in zip(conic.c.tolist(), variables, strict=True))
    entries, columns, starts = conic.A.data.tolist(), conic.A.indices.tolist(), conic.A.indptr.tolist()
    for i, limit in enumerate(conic.b.tolist()):
        if settings.expired:
            return None
        terms = [entries[k] * variables[columns[k]] for k in range(starts[i], starts[i + 1])]
        row = pulp.lpSum(terms or [0.0 * variables[0]])
        model += (row == limit if i < conic.cones.zero else row <= limit), f"r{i}"
    return model


def _with_highs(model: Any, settings: Settings) -> cbc.Answer:
    import pulp

    limit = settings.seconds_left if np.isfinite(settings.deadline) else None
    engine = pulp.HiGHS(msg=settings.verbose, timeLimit=limit, gapRel=settings.tol / 10)
    try:
        result = interruptibly(lambda: model.solve(engine))
    except pulp.PulpSolverError as error:
        return Outcome.FAILED, str(error), None
    code = int(getattr(result, "status", result))
    outcome = _OUTCOMES.get(code, Outcome.LIMIT if settings.expired else Outcome.FAILED)
    if code == _OPTIMAL and getattr(model, "sol_status", None) == _INCUMBENT_ONLY:
        outcome = Outcome.LIMIT
    words = f"{outcome.name.lower()} (code {code})"
    if not getattr(result, "has_solution", code == _OPTIMAL):
        return outcome, words, None
    values = {variable.name: variable.value() or 0.0 for variable in model.variables()}
    return outcome, words, values | {row.name: row.pi or 0.0 for row in model.constraints()}


def _solve(conic: ConicProgram, settings: Settings, reach: Any = None) -> Candidate:
    path = cbc.executable()
    if (model := _model(conic, reach, settings)) is None:
        return Candidate(Outcome.LIMIT, "the time ran out while PuLP built the model")
    outcome, words, numbers = cbc.solve(path, model, settings) if path else _with_highs(model, settings)
    label = "CBC" if path else "HiGHS"
    status = f"{label}: {words}"
    if numbers is None:
        return Candidate(outcome, status)
    x = np.array([numbers.get(f"x{j}", 0.0) for j in range(conic.size)])
    if not np.isfinite(x).all():
        return Candidate(Outcome.FAILED, f"{label}: gave a value that is not finite")
    if conic.integer.size:
        return Candidate(outcome, status, x, search_bound=conic.objective(x) if outcome is Outcome.SOLVED else None)
    return Candidate(outcome, status, x, -np.array([numbers.get(f"r{i}", 0.0) for i in range(len(conic.b))]))
