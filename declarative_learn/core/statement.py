"""A program as the user stated it, frozen, and a point at which to evaluate it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.perspective import PerspectiveAtom

from ..losses.term import RowTerm
from .atoms import LossSum, RowValues, find, substitute
from .dataset import Argument, Dataset, ScoreMap
from .design import Design
from .exact import exact_product
from .passes import over_rows, per_row
from .process import cached_property
from .rates import RateLimit
from .types import Array, Constraint, Expression


@dataclass(frozen=True)
class Statement:
    data: Dataset
    w: Expression
    b: Expression
    objective: Expression | None
    maximize: bool
    blocks: Mapping[str, tuple[Constraint, ...]]
    rates: Mapping[str, tuple[RateLimit, ...]]
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of blocks that the user did not name

    @property
    def constraints(self) -> list[Constraint]:
        return [constraint for block in self.blocks.values() for constraint in block]

    @cached_property
    def cost(self) -> Expression:
        """What is minimised."""
        if self.objective is None:
            return cp.Constant(0.0)
        return -self.objective if self.maximize else self.objective

    def parts(self, kind: type) -> Iterator[Any]:
        for node in [self.cost, *self.constraints]:
            yield from find(node, kind)

    @cached_property
    def losses(self) -> list[LossSum]:
        return list(self.parts(LossSum))

    def rewritten(self, new_part: Callable[[Any], Expression | None]) -> Statement:
        """With `new_part(part)` wherever that is not None. A term that stands in two places stays one term."""
        rebuilt = iter(substitute([*([] if self.objective is None else [self.objective]), *self.constraints], new_part))
        objective = None if self.objective is None else next(rebuilt)
        blocks = {name: tuple(next(rebuilt) for _ in block) for name, block in self.blocks.items()}
        return replace(self, objective=objective, blocks=blocks)

    def own_variables(self) -> list[Expression]:
        """The variables that the user brought."""
        found = {v.id: v for node in [self.cost, *self.constraints] for v in node.variables()}
        return [v for v in found.values() if v is not self.w and v is not self.b]

    @cached_property
    def is_convex(self) -> bool:
        return all(atom.loss.convex for atom in self.losses)

    def feasibility(self, names: Collection[str]) -> Statement:
        """The program that asks only whether these constraints can hold."""
        blocks = {name: self.blocks[name] for name in names}
        return replace(self, objective=None, maximize=False, blocks=blocks, rates={})


@dataclass(frozen=True)
class Point:
    """Values for a statement's variables and parameters, by id, and the scores that they give."""

    statement: Statement
    w: Array
    b: float
    scores: Array
    others: Mapping[int, Array]
    rounding: float = 0.0  # a bound on the norm of what cancellation has cost the scores
    is_exact: bool = False  # the scores were summed exactly, and so must be any constants beside them

    def arguments(self, score_map: ScoreMap) -> Array:
        if self.is_exact and score_map.constants:
            return per_row(_exact_arguments, score_map, self.statement.data.design, self.w, self.b)
        return per_row(ScoreMap.arguments, score_map, self.scores)

    def fix(self, node: Any) -> Any:
        """The expression or constraint with this point's values in place of its variables."""
        return substitute(node, self._constant_for)

    def value(self, expression: Expression) -> Any:
        with np.errstate(all="ignore"):  # outside an atom's domain the value is NaN, which fails the check
            return self.fix(expression).value

    def _constant_for(self, part: Any) -> Expression | None:
        statement, data = self.statement, self.statement.data
        if isinstance(part, RowValues | LossSum) and part.args[0] is not statement.w:
            raise ValueError("This expression comes from another Program. Build it from the one that was solved.")
        if isinstance(part, RowValues):
            return cp.Constant(data.at(self.arguments(data.score_map(part.of)), part.rows))
        if isinstance(part, LossSum):
            return cp.Constant(
                sum(over_rows(RowTerm.total_of, term, self.arguments(term)) for term in part.terms(data))
            )
        if part is statement.w:
            return cp.Constant(self.w)
        if part is statement.b:
            return cp.Constant(self.b)
        if isinstance(part, PerspectiveAtom):  # CVXPY's own evaluation writes to the variables, and fails at s = 0
            s, inputs = max(self.value(part.args[0]).item(), 1e-30), zip(part.f.variables(), part.args[1:], strict=True)
            scaled = {id(variable): cp.Constant(self.value(given) / s) for variable, given in inputs}
            return cp.Constant(s * self.value(substitute(part.f, lambda each: scaled.get(id(each)))))
        if isinstance(part, cp.Parameter) and part.id in self.others:
            return cp.Constant(self.others[part.id])
        if isinstance(part, cp.Variable):
            if part.id not in self.others:
                raise ValueError(f"The variable {part.name()} is not in the program that was solved.")
            return cp.Constant(self.others[part.id])
        return None


def as_expression(statement: Statement, of: Argument, rows: Array | None) -> Expression:
    """Row values as plain CVXPY, with X in them."""
    data = statement.data
    X, score_map = data.rows_at(rows), data.score_map(of).mapped(lambda values: data.at(values, rows))
    # The signs go into the constants. CVXPY 1.10 bounds a multiple of X @ w by [0, 0], and tells HiGHS so.
    linear = cp.Constant(sp.diags_array(score_map.signs) @ X) @ statement.w + cp.multiply(
        np.array(score_map.signs), statement.b
    )
    return linear + score_map.at_zero() if score_map.constants else linear


def _exact_arguments(score_map: ScoreMap, design: Design, w: Array, b: float) -> Array:
    return score_map.signs * exact_product(design.raw, w, b, *score_map.constants)
