"""`solver="auto"`: the routes to try, best first, each with the reason for it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.absolute_values import weights_under_l1
from ..core.design import Design
from ..core.errors import pulls_all_rows
from ..core.task import Task
from .base import Method
from .highs import HiGHS
from .iterative.scipy_methods import LBFGS
from .least_squares import LeastSquares
from .precise.solver import PrecisePath
from .registry import integer_solver, unsupported
from .scs import SCS
from .structured.direct import PolishedClarabel
from .structured.fast_path import FastPath
from .wide.solver import WidePath

_MANY_COLUMNS = 500  # with fewer, a Hessian is cheap whatever the rows
_BRIEF = 100_000  # matrix entries; SCS sometimes succeeds at once, but would take minutes to fail
_FAR = 1e5
_MANY_L1 = 300  # weights; the fast path pays for each that an L1 penalty leaves at 0


def routes(task: Task) -> Iterator[tuple[Method, str]]:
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
        if (solver := integer_solver(task)) is None:
            raise unsupported(task, HiGHS().refusal(task) or "")
        yield solver, "the program has integer variables"
    elif task.compact.lowered.squared_error and not task.statement.blocks:
        yield LeastSquares(), "there are no constraints"
        yield from _precisely(task, "the first answer was not certified", [PrecisePath()])
    else:
        yield from _convex_routes(task)


def _convex_routes(task: Task) -> Iterator[tuple[Method, str]]:
    design, reason = task.compact.program.design, FastPath().refusal(task)
    is_wide = design.size > _MANY_COLUMNS and (reason is not None or 2 * design.size > design.n_rows)
    is_wide = is_wide or (design.size > _MANY_L1 and len(weights_under_l1(task.compact.program)) > _MANY_L1)
    precise = [PrecisePath()]  # until it has had its turn
    if not is_wide and _has_far_cells(design):
        yield from _precisely(task, "some cells lie far from the rest of their column", precise)
    if is_wide and (obstacle := (wide := WidePath()).refusal(task)):
        reason = reason and f"{reason}, and {obstacle}"
    elif is_wide:
        yield wide, "there are many columns"
        reason = reason and "the wide path's answer was not certified"
    if reason is None:
        yield FastPath(), "the rows can be summarised"
        yield from _precisely(task, reason := "the fast path's answer was not certified", precise)
    yield PolishedClarabel(), reason
    yield from _precisely(task, "Clarabel's answer was not certified", precise)
    if task.expanded.program.conic.A.nnz + design.size * len(task.compact.program.bounds) <= _BRIEF:
        yield SCS(max_iter=2_000), "Clarabel's answer was not certified"


def _precisely(task: Task, why: str, untried: list[PrecisePath]) -> Iterator[tuple[Method, str]]:
    if untried and (path := untried.pop()).takes(path.compiled(task)):
        yield path, why


def _has_far_cells(design: Design) -> bool:
    """Whether some column's deviation owes nearly all to a few cells. Standardising then flattens the rest of it."""
    if design.is_sparse or design.source:
        return False
    some = np.sort(design.raw[:: design.n_rows // 16 + 1], axis=0)
    spread = some[len(some) * 3 // 4] - some[len(some) // 4]
    if not design.intercept:  # the scale is then measured from 0
        spread = np.maximum(spread, np.abs(some[len(some) // 2]))
    return bool(((spread > 0) & (design.scale > _FAR * spread)).any())
