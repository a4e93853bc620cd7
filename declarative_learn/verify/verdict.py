"""The one place where a status is made. A point is optimal only if a proved bound lies within `tol` of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, Inequality, NonNeg, Zero

from ..common.errors import listing
from ..common.types import Array, Constraint
from ..compile.candidate import Candidate
from ..compile.problem import Lowered
from ..statement.solution import Solution, Standing, Status
from ..statement.statement import Point
from .bound import Lagrangian
from .point import Examined, examine


def verdict(
    run: Solution,
    tol: float = 1e-6,
    *,
    direction: Array | None = None,
    is_local: bool = False,
    is_complete: bool = True,
    **evidence: Any,
) -> Solution:
    """`run` with these fields, and with the status that they support.

    A conflict, and a `direction` that improves for ever, have been proved already. A method that `is_local` promises
    a feasible point and no more. Unless the proof `is_complete`, a small gap is not enough.
    """
    run = replace(run, **evidence)
    holds = run.violation is not None and run.violation <= tol
    if run.conflict is not None:
        status = Status.INFEASIBLE
    elif direction is not None:
        status = Status.UNBOUNDED
    elif holds and is_complete and run.gap is not None and abs(run.gap) <= tol:
        status = Status.OPTIMAL
    elif holds and (is_local or run._stopped_short):
        status = Status.FEASIBLE
    else:
        status = Status.LIMIT if run._stopped_short else Status.INACCURATE
    return replace(run, status=status)


def unproven(solver: str, solver_status: str = "", message: str = "", stopped: bool = False, **fields: Any) -> Solution:
    """How a run ended, before any evidence."""
    status = Status.LIMIT if stopped else Status.INACCURATE
    return Solution(status, solver, solver_status, message, _stopped_short=stopped, **fields)


@dataclass(frozen=True)
class Certificate:
    bound: float
    floor: float = 0.0  # that of the feasible point that it came with
    duals: dict[int, Array] | None = None  # by constraint id
    on_scores: Array | None = None  # y·α for each row, if the rows are at hand
    collinear: tuple[int, ...] = ()  # columns that the bound takes to be so
    of_terms: dict[int, Array] = field(default_factory=dict)  # the multipliers of row terms that have an owner


class Check:
    """Of one statement. A bound holds for the program, so one method's multipliers may prove another's point."""

    def __init__(self, tol: float) -> None:
        self._tol, self._best = tol, Certificate(-np.inf)

    def examined(self, lowered: Lowered, point: Point, candidate: Candidate) -> Examined:
        """Measure the point, and keep the bound from the candidate's multipliers if that is the best so far."""
        found = examine(lowered, point, candidate.x, self._tol)
        if not lowered.conic.integer.size:
            offered = _certificate(lowered, found, candidate, self._tol)
        else:
            bound = candidate.search_bound if lowered.statement.cost.variables() else found.cost
            offered = Certificate(-np.inf if bound is None else bound)
        floor = max(
            self._best.floor, found.floor if found.cost <= lowered.rounding < np.inf and self.holds(found) else 0.0
        )
        self._best = replace(
            max(self._best, offered, key=lambda each: (each.bound, each.duals is not None)), floor=floor
        )
        return found

    def carried(self, found: Examined, back: Callable[..., tuple[Examined, Certificate]]) -> tuple[Check, Examined]:
        """The check and the point of the program that this one restates."""
        check = Check(self._tol)
        found, check._best = back(found, self._best, self._tol)
        return check, found

    def holds(self, found: Examined | None) -> bool:
        return found is not None and found.violation <= self._tol

    def proves(self, found: Examined | None) -> bool:
        return found is not None and self.holds(found) and abs(self._gap(found)) <= self._tol

    def _gap(self, found: Examined) -> float:
        return replace(found, floor=max(found.floor, self._best.floor)).gap(self._best.bound)

    def solution(self, run: Solution, found: Examined, is_local: bool = False) -> Solution:
        """`run` with this point and the verdict on it."""
        statement, tol = found.point.statement, self._tol
        gap = self._gap(found) if np.isfinite(self._best.bound) else None
        if not self.holds(found):
            message = f"{run.message}, but its point breaks a constraint by {found.violation:.1e} (tol is {tol:g})."
        elif self.proves(found):
            names = statement.data.column_names(self._best.collinear) if statement.data.kernel is None else []
            message = f"Taken as collinear, as they are to rounding: column {listing(names, 6)}." if names else ""
        elif is_local:
            message = "The loss is not convex, so this is a stationary point and may not be the best."
        else:
            distance = "its optimality is not proven" if gap is None else f"the gap is {gap:.1e} (tol is {tol:g})"
            message = f"{run.message}. Its point is feasible, but {distance}."
        gap = max(gap, 0.0) if gap is not None and gap >= -tol else gap
        evidence = found.evidence() | _duals(found, self._best)
        return verdict(run, tol, is_local=is_local, message=message, gap=gap, **evidence)


def _certificate(lowered: Lowered, found: Examined, given: Candidate, tol: float) -> Certificate:
    statement = lowered.statement
    if not statement.is_convex or not np.isfinite(found.cost):
        return Certificate(-np.inf)
    floor = 0.0 if statement.cost.is_nonneg() else -np.inf
    if not statement.cost.variables():
        if found.violation > tol:
            return Certificate(-np.inf)
        floor, given = found.cost, Candidate(given.outcome, z=np.zeros(len(lowered.conic.b)))
    if given.z is None:
        return Certificate(floor)
    with np.errstate(all="ignore"):  # a wild candidate overflows, and NaN is no bound
        lagrangian = Lagrangian(lowered, found.point, found.variables, given, found.cost, found.size)
        certificate = Certificate(
            floor, duals=lagrangian.duals(), on_scores=lagrangian.on_scores(), of_terms=lagrangian.of_terms()
        )
        if floor >= (goal := found.cost - 0.99 * tol * found.size):
            return certificate
        proved = lagrangian.bound(goal)
    if not (bound := proved.bound - max(proved.bound - found.cost + _wasted(found, certificate), 0.0)) > floor:
        return certificate
    # A bound above a feasible point's objective shows a fault, so it is passed on as it is, and then proves nothing.
    return replace(
        certificate, bound=proved.bound if found.gap(proved.bound) < -tol else bound, collinear=proved.collinear
    )


def _wasted(found: Examined, certificate: Certificate) -> float:
    """What the multipliers put on constraints that have room as they were written.

    The bound has paid for that already, unless the matrices state a tighter constraint than the user did.
    """
    statement, duals = found.point.statement, certificate.duals or {}
    pairs = [
        (duals[each.id], np.nan_to_num(found.rooms[each.id], posinf=1.0))  # an endless bound is compiled as 0 <= 1
        for each in statement.constraints
        if isinstance(each, Inequality) and each.id in duals and duals[each.id].size == each.size
    ]
    return float(sum(np.maximum(dual, 0.0) @ np.where(dual > 0, np.maximum(room, 0.0), 0.0) for dual, room in pairs))


def _duals(found: Examined, certificate: Certificate) -> dict[str, Any]:
    if (by_id := certificate.duals) is None:
        return {}
    data, duals, standings = found.point.statement.data, {}, {}
    for name, block in found.point.statement.blocks.items():
        duals[name] = np.concatenate([by_id.get(c.id, np.zeros(0)) for c in block]) + 0.0
        price = sum(_shadow_price(c, by_id[c.id]) if c.id in by_id else np.nan for c in block)
        standings[name] = Standing(found.binding[name], price if found.binding[name] else 0.0)
    row_duals = (
        None
        if certificate.on_scores is None
        else certificate.on_scores * (1.0 if data.classes is None else data.y) + 0.0
    )
    if row_duals is not None and data.width > 1:
        row_duals = row_duals.reshape(data.width, -1).T
    return {"duals": duals, "row_duals": row_duals, "_standings": standings}


def _shadow_price(constraint: Constraint, duals: Array) -> float:
    """The objective's gain per unit by which every entry of the constraint is loosened."""
    if isinstance(constraint, SOC):
        return float(duals.reshape(constraint.num_cones(), -1)[:, 0].sum())
    if isinstance(constraint, PSD):
        return float(np.trace(duals.reshape(constraint.shape)).real)
    return float(duals.sum().real) if isinstance(constraint, Inequality | Equality | NonNeg | Zero) else np.nan
