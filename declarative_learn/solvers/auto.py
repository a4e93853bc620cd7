"""`solver="auto"`: the routes to try, best first, each with the reason for it."""

from __future__ import annotations

from collections.abc import Iterator

from ..core.absolute_values import weights_under_l1
from ..core.conic import Feature
from ..core.errors import pulls_all_rows
from ..core.task import Task
from .base import Solver
from .highs import HiGHS
from .iterative.scipy_methods import LBFGS
from .registry import installed, unsupported
from .scs import SCS
from .structured.direct import PolishedClarabel
from .structured.fast_path import FastPath
from .wide.solver import WidePath

_MANY_COLUMNS = 500  # with fewer, a Hessian is cheap whatever the rows
_MANY_L1 = 300  # weights; the fast path pays for each that an L1 penalty leaves at 0


def routes(task: Task) -> Iterator[tuple[Solver, str]]:
    """Each later route is for when the check has refused the one before."""
    if task.statement.data.is_spread and (list(task.statement.losses()) or len(task.compact.program.bounds)):
        if not task.statement.is_convex or task.compact.program.conic.integer.size:
            raise pulls_all_rows("A program that is not convex", "Use a convex loss, and no integer variables.")
        if reason := FastPath().refusal(task):
            raise pulls_all_rows(f"A direct solve, which is needed since {reason},", "")
        yield FastPath(), "the rows can be summarised"
    elif not task.statement.is_convex:
        if reason := LBFGS().refusal(task):
            raise unsupported(task, reason)
        yield LBFGS(), "the loss is not convex"
    elif task.compact.program.conic.integer.size:
        able = [solver for solver in (HiGHS(), *installed().values()) if solver.refusal(task) is None]
        if not able:
            raise unsupported(task, HiGHS().refusal(task) or "")
        yield able[0], "the program has integer variables"
    else:
        design, reason = task.compact.program.design, FastPath().refusal(task)
        is_wide = design.size > _MANY_COLUMNS and (reason is not None or 2 * design.size > design.n_rows)
        is_wide = is_wide or (design.size > _MANY_L1 and len(weights_under_l1(task.compact.program)) > _MANY_L1)
        if is_wide and (obstacle := (wide := WidePath()).refusal(task)):
            reason = reason and f"{reason}, and {obstacle}"
        elif is_wide:
            yield wide, "there are many columns"
            reason = reason and "the wide path's answer was not certified"
        if reason is None:
            yield FastPath(), "the rows can be summarised"
            reason = "the fast path's answer was not certified"
        yield PolishedClarabel(), reason
        fallback = HiGHS() if task.features <= {Feature.QUADRATIC} else SCS()
        yield fallback, "Clarabel's answer was not certified"
