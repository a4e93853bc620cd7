"""The estimators' `constraints` parameter, applied to a program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import cvxpy as cp

from ..core.hand_written import HandWritten
from ..program.builder import Program

Rule: TypeAlias = Callable[[Program], Any]
Constraints: TypeAlias = Rule | Sequence[Rule] | Mapping[str, Rule] | None


def by_name(constraints: Constraints) -> list[tuple[str | None, Any]]:
    """Each rule, with its name if the user gave it one."""
    if isinstance(constraints, Mapping):
        return list(constraints.items())
    if isinstance(constraints, list | tuple):
        return [(None, rule) for rule in constraints]
    return [] if constraints is None else [(None, constraints)]


def add_constraints(p: Program, constraints: Constraints) -> None:
    for position, (name, rule) in enumerate(by_name(constraints)):
        label = f"constraints[{position if name is None else name!r}]"
        if isinstance(rule, cp.Constraint):
            raise ValueError(
                f"{label} is a stored CVXPY constraint, which sklearn.clone would silently detach from its "
                "variables. Pass a callable instead, as in constraints=lambda p: p.w >= 0."
            )
        if isinstance(rule, HandWritten) and name is not None:
            HandWritten(rule.parameter, name).refuse()
        if not callable(rule) or isinstance(rule, type):
            raise ValueError(f"{label} must be a callable that takes the Program, not {rule!r}.")
        try:
            stated = rule(p)
        except Exception as error:
            error.add_note(f"Raised while stating {label}.")
            raise
        if stated is None:
            raise ValueError(f"{label} returned None. It must return a constraint, or a list of them.")
        p._add_block([stated], name, [rule])
