"""A program as it has been read: sums over rows, constraints on each row, and the rest in CVXPY's terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...common.types import Constraint, Expression
from ...statement.terms import LossSum
from .elementwise import Elementwise
from .maxima import applied


@dataclass(eq=False)
class Total:
    """A number that is minimised, or at most 0, or 0. `owner` is the constraint that it is the whole of, if any."""

    owner: Constraint | None = None
    is_equality: bool = False
    sums: dict[int, Elementwise] = field(default_factory=dict)  # each summed over its rows, by their number
    norms: list[tuple[float, Elementwise]] = field(default_factory=list)  # a factor, and the 2-norm's argument
    losses: list[tuple[float, LossSum]] = field(default_factory=list)  # that the user asked for by name
    rest: list[Expression] = field(default_factory=list)
    block: str | None = None  # of the constraint that it stands in

    def add(self, function: Elementwise) -> None:
        count = len(function)
        self.sums[count] = self.sums[count] + function if count in self.sums else function


@dataclass(eq=False)
class RowConstraint:
    """function <= 0, or == 0, in each row."""

    function: Elementwise
    is_equality: bool = False
    block: str | None = None


@dataclass
class Parts:
    totals: list[Total] = field(default_factory=list)  # the first is the objective
    constraints: list[RowConstraint] = field(default_factory=list)
    rest: list[tuple[Constraint, str | None]] = field(default_factory=list)  # each with its block

    def substitute(self, variable: Any, definition: Elementwise, used_up: list[RowConstraint]) -> None:
        def changed(function: Elementwise) -> Elementwise:
            return function.substituted(variable, definition, applied)

        self.constraints = [each for each in self.constraints if each not in used_up]
        for constraint in self.constraints:
            constraint.function = changed(constraint.function)
        for total in self.totals:
            total.sums = {count: changed(each) for count, each in total.sums.items()}
            total.norms = [(factor, changed(each)) for factor, each in total.norms]
