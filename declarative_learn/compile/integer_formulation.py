"""An integer program as solvers take it: with binary variables, with its choices fixed, or relaxed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Constraint, Expression
from ..losses.base import OF_LABELS
from ..statement.statement import Statement
from ..statement.terms import LossSum, Nonzeros, RowValues, Used, WholeWeights
from .integer_scope import Scope, error_counts, has, refusal


def _with_block(statement: Statement, name: str, constraints: list[Constraint]) -> Statement:
    while name in statement.blocks:
        name += "'"
    return replace(statement, blocks={**statement.blocks, name: tuple(constraints)}) if constraints else statement


class Formulation:
    """Copies of a row share one binary variable. `rows` holds the first of each, among the rows that are counted."""

    def __init__(self, statement: Statement) -> None:
        if error := refusal(statement):
            raise error
        self.statement, self.scope, data = statement, Scope(statement), statement.data
        self.selects, self.is_whole = has(statement, Nonzeros) or has(statement, Used), has(statement, WholeWeights)
        self.rows = self._counted = self._group = np.zeros(0, int)
        if atoms := error_counts(statement):
            self._counted = np.flatnonzero(np.sum([atom.terms(data)[0].weights for atom in atoms], axis=0))
            keys = (2 * self.scope.copy_of + (data.y > 0))[self._counted]
            _, first, self._group = np.unique(keys, return_index=True, return_inverse=True)
            self.rows = self._counted[first]
        self.wrong = cp.Variable(max(len(self.rows), 1), name="wrong", boolean=True)
        self.used = cp.Variable(len(data.columns), name="used", boolean=True)

    def error_costs(self, atom: LossSum) -> Array:
        """What an error on each of `rows` adds to this count."""
        weights = atom.terms(self.statement.data)[0].weights
        return np.bincount(self._group, weights[self._counted], self.wrong.size)

    def _margins(self, rows: Array) -> Expression:
        return RowValues(self.statement.w, self.statement.b, rows, self.statement.data.n_rows, "margins")

    def _restated(self, errors: Callable[[LossSum], Any], nonzeros: Any, points: Any) -> Statement:
        def new_part(part: Any) -> Expression | None:
            if isinstance(part, LossSum) and part.loss._counts_errors:
                return errors(part)
            return nonzeros if isinstance(part, Nonzeros) else points if isinstance(part, WholeWeights) else None

        return self.statement.rewritten(new_part)

    def _box(self) -> list[Constraint]:
        return [self.statement.w >= self.scope.low, self.statement.w <= self.scope.high]

    def _unused(self, used: Array) -> list[Constraint]:
        return [] if used.all() else [self.statement.w[np.flatnonzero(~used[self.statement.data.column_of])] == 0]

    def _permitted(self, used: Any) -> list[Constraint]:
        return [each >= used for each in {v.id: v for v in self.statement.parts(Used)}.values()]

    def with_binaries(self, coarse: bool = False) -> Statement:
        w, scope, links = self.statement.w, self.scope, self._box()
        if self.selects:
            links += self._permitted(self.used)
            by_weight = self.used if self.used.size == w.size else self.used[self.statement.data.column_of]
            links += [w >= cp.multiply(scope.low, by_weight), w <= cp.multiply(scope.high, by_weight)]
        if self.rows.size:
            least, largest = (each[self.rows] for each in scope.margins(coarse))
            links.append(self._margins(self.rows) >= least - cp.multiply(least + largest, self.wrong))
            if (opposed := np.flatnonzero(np.diff(scope.copy_of[self.rows]) == 0)).size:
                links.append(self.wrong[opposed] + self.wrong[opposed + 1] >= 1)
        restated = self._restated(lambda atom: self.error_costs(atom) @ self.wrong, cp.sum(self.used), None)
        return _with_block(restated, "big-M", links)

    def relaxed(self, used: Array, points: Array | None = None) -> Statement:
        """Convex, with the hinge loss for a count of errors, and only the `used` columns."""
        w, b = self.statement.w, self.statement.b
        restated = self._restated(
            lambda atom: LossSum(w, b, atom.rows, OF_LABELS["hinge"]),
            cp.Constant(0.0),
            cp.Variable(w.size) if points is None else cp.Constant(points),
        )
        return _with_block(restated, "big-M", self._box() + self._unused(used))

    def counted(self, wrong: Array, nonzeros: int, points: Array) -> Statement:
        """With a number in place of each count."""
        errors = wrong if wrong.size else np.zeros(1)
        return self._restated(
            lambda atom: cp.Constant(self.error_costs(atom) @ errors), cp.Constant(nonzeros), cp.Constant(points)
        )

    def fixed(self, wrong: Array, used: Array, points: Array) -> Statement:
        """Convex, and free of any big-M: every choice is made."""
        holds = self._unused(used) + self._permitted(1.0 * used)
        if (right := self.rows[~wrong]).size:
            # Half, since the solver that made the choices may have used its tolerance.
            least = self.scope.margins()[0][right] / (1 if self.scope.unit_margin else 2)
            holds.append(self._margins(right) >= least)
        return _with_block(self.counted(wrong, int(used.sum()), points), "choices", holds)

    def widest(self, wrong: Array, used: Array, points: Array) -> Statement:
        """Among the models that make these choices, the one that keeps furthest from its correct rows."""
        right, room = self.rows[~wrong], cp.Variable()
        widened = [*self._box(), self._margins(right) >= room, room <= self.scope.margins()[1].min()]
        return replace(_with_block(self.fixed(wrong, used, points), "room", widened), objective=room, maximize=True)
