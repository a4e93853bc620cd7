"""Solve a program whose row terms are written in the user's own way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..compile.recognise.affine import Unrecognised
from ..compile.recognise.restated import Restated
from ..diagnose import explain
from ..statement.solution import Conflict, Solution, Status
from ..statement.statement import Statement


def solve_restated(statement: Statement, solve: Callable[..., Solution]) -> Solution:
    try:
        restated = Restated(statement)
    except (Unrecognised, ValueError, IndexError) as error:  # what cannot be read can still be solved
        reason = error if isinstance(error, Unrecognised) else f"they could not be read ({error})"
        return _noted(solve(statement), ("slow", f"The rows were solved as written, since {reason}."))
    solution = solve(restated.statement, restated)
    if solution.status is Status.INACCURATE:
        return _noted(
            solve(statement), ("slow", "The rows were solved as written, since their restated form was not proved.")
        )
    if solution.conflict is not None:
        conflict = _in_own_names(restated, solution.conflict)
        solution = replace(solution, conflict=conflict, message=explain.conflict_message(statement, conflict))
    return _noted(solution, *(("recognised", term) for term in restated.terms))


def _noted(solution: Solution, *notes: tuple[str, str]) -> Solution:
    return replace(solution, _row_terms=notes)


def _in_own_names(restated: Restated, conflict: Conflict) -> Conflict:
    """A term that stands for slack variables brings in the constraints that defined them."""
    blamed = {block for name in conflict.constraints for block in restated.blocks_behind(name)}
    names = [name for name in restated.original.blocks if name in blamed]
    loosened: dict[str, float] = {}
    for name, amount in (conflict.relaxation or {}).items():
        if (block := restated.blocks[name]) is None:
            return Conflict(names, restated.own_rows(conflict.rows))
        loosened[block] = max(loosened.get(block, 0.0), amount)
    return Conflict(names, restated.own_rows(conflict.rows), relaxation=loosened or None)
