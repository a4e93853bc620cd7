"""The verdict on a feasible point: optimal only if a proved bound lies within `tol` of its objective."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from cvxpy.constraints import Inequality

from ..core.atoms import SquaredError
from ..core.errors import listing
from ..core.lowered import Lowered, Multipliers
from ..core.solution import Solution, Standing, Status
from ..core.types import Array
from .bound import Lagrangian
from .point import Examined, shadow_price


@dataclass(frozen=True)
class Certificate:
    bound: float
    duals: dict[int, Array] | None = None  # by constraint id
    pull: Array | None = None  # y·α for each row, if the rows are in memory
    collinear: tuple[int, ...] = ()  # columns that the bound takes to be so

    @property
    def rank(self) -> tuple[float, bool]:
        return self.bound, self.duals is not None

    def proves(self, found: Examined, tol: float) -> bool:
        return found.violation <= tol and abs(found.gap(self.bound)) <= tol


def certify(lowered: Lowered, found: Examined, given: Multipliers | None, tol: float) -> Certificate | None:
    """A bound from the multipliers that came with this point. It holds for the program, and so for any point."""
    statement = lowered.statement
    if not statement.cost.variables():
        if found.violation > tol:
            return None
        given = Multipliers(np.zeros(len(lowered.conic.b)))
    if not statement.is_convex or not np.isfinite(found.cost):
        return None
    floor = found.cost if not statement.cost.variables() else 0.0 if statement.cost.is_nonneg() else -np.inf
    if given is None:
        return Certificate(floor)
    with np.errstate(all="ignore"):  # a wild candidate overflows, and NaN is no bound
        lagrangian = Lagrangian(lowered, found.point, found.variables, given, found.cost, found.size)
        certificate = Certificate(floor, lagrangian.duals(), lagrangian.pull())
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


def judged(unproven: Solution, found: Examined, certificate: Certificate | None, tol: float) -> Solution:
    """`unproven` with this point and the verdict on it. Its status and message say how the solver ended."""
    point, statement = found.point, found.point.statement
    gap = None if certificate is None or not np.isfinite(certificate.bound) else found.gap(certificate.bound)
    if found.violation > tol:
        status = unproven.status
        message = f"{unproven.message}, but its point breaks a constraint by {found.violation:.1e} (tol is {tol:g})."
    elif certificate is not None and certificate.proves(found, tol):
        names = listing((statement.data.names[j] for j in certificate.collinear), 6)
        is_shown = certificate.collinear and statement.data.kernel is None
        status, message = (
            Status.OPTIMAL,
            f"Taken as collinear, as they are to rounding: column {names}." * bool(is_shown),
        )
    else:
        distance = "its optimality is not proven" if gap is None else f"the gap is {gap:.1e} (tol is {tol:g})"
        status = Status.FEASIBLE if unproven.status is Status.LIMIT else unproven.status
        message = f"{unproven.message}. Its point is feasible, but {distance}."
    return replace(
        _with_duals(unproven, found, certificate),
        status=status,
        message=message,
        w=point.w,
        b=point.b,
        objective=(-found.cost if statement.maximize else found.cost) + 0.0,
        violation=found.violation,
        gap=max(gap, 0.0) if gap is not None and gap >= -tol else gap,
        slacks=found.slacks,
        _point=point,
    )


def _with_duals(solution: Solution, found: Examined, certificate: Certificate | None) -> Solution:
    statement = found.point.statement
    standings = {name: Standing(binding) for name, binding in found.binding.items()}
    if certificate is None or (by_id := certificate.duals) is None:
        return replace(solution, _standings=standings)
    data, duals = statement.data, {}
    for name, block in statement.blocks.items():
        duals[name] = np.concatenate([by_id.get(c.id, np.zeros(0)) for c in block]) + 0.0
        price = sum(shadow_price(c, by_id[c.id]) if c.id in by_id else np.nan for c in block)
        standings[name] = Standing(found.binding[name], price if found.binding[name] else 0.0)
    pull = None if list(statement.parts(SquaredError)) else certificate.pull
    row_duals = None if pull is None else pull * (1.0 if data.classes is None else data.y) + 0.0
    return replace(solution, duals=duals, row_duals=row_duals, _standings=standings)
