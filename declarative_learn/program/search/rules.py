"""Which sets of columns may be in use. A subset of such a set always may be too, since a permission forces nothing."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from ...common.types import Array, Constraint
from ...compile.canonical import Canonical
from ...statement.statement import Statement
from ...statement.terms import Nonzeros, Used, WholeWeights, find, substitute


class Rules:
    """The limit on features, and the linear constraints that are on `used` alone. The `others` are the caller's.

    Sets are given by their weights. A raw table's column may have several, which come and go together.
    """

    def __init__(self, statement: Statement) -> None:
        self.used: Any = next(statement.parts(Used), None)
        self.whole: Any = next(statement.parts(WholeWeights), None)
        self.most, self.others = statement.most_columns, list[Constraint]()
        self.column_of, self.n_columns, own = statement.data.column_of, len(statement.data.columns), []
        self._starts = np.searchsorted(self.column_of, np.arange(self.n_columns + 1)).tolist()
        for constraint in statement.constraints:
            if _is_linear_in(constraint, self.used):
                own.append(constraint)
            elif not list(find(constraint, Nonzeros | WholeWeights)):
                self.others.append(constraint)
        self.is_coupled = any(v is self.used for node in [statement.cost, *self.others] for v in node.variables())
        self.on_used, self._known = own, dict[bytes, Array | None]()
        if own:
            plain = cp.Variable(self.n_columns)
            canonical = Canonical(0 * cp.sum(plain), substitute(own, lambda part: plain if part is self.used else None))
            self._conic, self._columns = canonical.conic, canonical.columns(plain)
            self._A, self._is_equality = self._conic.A.toarray(), np.arange(len(self._conic.b)) < self._conic.cones.zero

    def weights_of(self, column: int) -> Array:
        return np.arange(self._starts[column], self._starts[column + 1])

    def columns(self, weights: Any) -> list[int]:
        return sorted(set(self.column_of[np.asarray(weights, int)].tolist()))

    def with_siblings(self, weights: Array) -> Array:
        return np.flatnonzero(np.isin(self.column_of, self.column_of[weights]))

    def permissions(self, weights: Array) -> Array | None:
        """A value of `used` that lets these weights be in use; None if there is none."""
        used = np.zeros(self.n_columns)
        used[self.column_of[weights]] = 1.0
        if (is_over := np.count_nonzero(used) > self.most) or not self.on_used:
            return None if is_over else used
        if (key := used.tobytes()) not in self._known:
            self._known[key] = self._completed(used)
        return self._known[key]

    def allow(self, weights: Array) -> bool:
        return self.permissions(weights) is not None

    def _completed(self, used: Array) -> Array | None:
        conic, A, columns = self._conic, self._A, self._columns
        noise = 1e-12 * (np.abs(A).sum(axis=1) + np.abs(conic.b))
        if conic.size == len(columns):
            excess = A[:, columns] @ used - conic.b
            if (np.where(self._is_equality, np.abs(excess), excess) <= noise).all():
                return used
            if (excess + np.minimum(A[:, columns], 0.0) @ (1 - used) > noise).any():  # no more permissions can help
                return None
        low, high, is_whole = np.full(conic.size, -np.inf), np.full(conic.size, np.inf), np.zeros(conic.size)
        low[columns], high[columns], is_whole[columns] = used, 1.0, 1.0
        rows = LinearConstraint(A, np.where(self._is_equality, conic.b, -np.inf), conic.b)
        found = milp(is_whole, integrality=is_whole, bounds=Bounds(low, high), constraints=rows).x
        return None if found is None else np.round(found[columns]) + 0.0


def _is_linear_in(constraint: Constraint, used: Any) -> bool:
    is_own = [each is used for each in constraint.variables()] == [True]
    is_plain = isinstance(constraint, cp.constraints.Inequality | cp.constraints.Equality)
    return is_own and is_plain and all(arg.is_pwl() for arg in constraint.args)
