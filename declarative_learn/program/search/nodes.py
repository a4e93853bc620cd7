"""A node of the search, and the two ways of bounding and dividing one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from ...common.types import Array, Constraint
from ...solvers.base import Settings
from ...statement.solution import Solution, Status
from ...statement.statement import Statement
from ...statement.terms import substitute
from ..convex import solve_convex
from .incumbent import Incumbent, Model
from .points import Points
from .rules import Rules
from .subsets import Fit, Subsets

_WHOLE = 1e-6


@dataclass(frozen=True, eq=False)
class Node:
    """The models whose weights are 0 outside `allowed`, and that count the `forced` columns as in use."""

    allowed: Array
    forced: Array
    bound: float = -np.inf
    limits: Array | None = None  # the lowest and highest of each weight, and then of each permission
    start: Array | None = None  # a theta over every column
    known: Any = None  # the parent's relaxation, where that is this node's too


@dataclass(frozen=True)
class Division:
    """With no children the node is closed, and `bound` holds for whatever in it was not ruled out."""

    bound: float
    children: tuple[Node, ...] = ()  # the first is the one to go on with


class Unbounded(Exception):
    def __init__(self, solution: Solution) -> None:
        self.solution = solution


def with_and_without(node: Node, weight: int, rules: Rules, known: Any) -> tuple[Node, ...]:
    """The column of this weight."""
    is_its = rules.column_of[node.allowed] == rules.column_of[weight]
    without = replace(node, allowed=node.allowed[~is_its], known=None)
    if not rules.allow(forced := np.append(node.forced, node.allowed[is_its])):
        return (without,)
    allowed = np.array([j for j in node.allowed if j in forced or rules.allow(np.append(forced, j))], int)
    return replace(
        node, allowed=allowed, forced=forced, known=known if len(allowed) == len(node.allowed) else None
    ), without


class ConvexNodes:
    """Any convex program. Each relaxation is solved and proved as any other program is."""

    def __init__(self, statement: Statement, rules: Rules, best: Incumbent) -> None:
        self._rules, self._best, d = rules, best, statement.w.size
        self._used = cp.Variable(rules.n_columns, name="used")
        kept = [*rules.others, *(rules.on_used if rules.is_coupled else [])]
        cost, *self._kept = substitute([statement.cost, *kept], lambda part: self._used if part is rules.used else None)
        self._relaxed = replace(statement.feasibility([]), objective=cost)
        self._widest = np.repeat([[-np.inf, 0.0], [np.inf, 1.0]], [d, rules.n_columns], axis=1)

    def _limits(self, node: Node) -> Array:
        limits, d = (self._widest if node.limits is None else node.limits).copy(), self._relaxed.w.size
        out = np.setdiff1d(np.arange(d), node.allowed)
        limits[0, out], limits[1, out] = np.maximum(limits[0, out], 0.0), np.minimum(limits[1, out], 0.0)
        limits[0, d + self._rules.column_of[node.forced]] = 1.0
        return limits

    def solve(self, node: Node, settings: Settings, kept: bool = True) -> tuple[float, Solution | None]:
        """The bound, and the solution if it has a point. The user's constraints count only if `kept`."""
        limits, w, held = self._limits(node), self._relaxed.w, list[Constraint](self._kept if kept else [])
        if (limits[0] > limits[1]).any():
            return np.inf, None
        for variable, (low, high) in [(w, limits[:, : w.size]), (self._used, limits[:, w.size :])][
            : 1 + self._rules.is_coupled
        ]:
            held += [variable[rows] >= low[rows] for rows in [np.flatnonzero(low > -np.inf)] if len(rows)]
            held += [variable[rows] <= high[rows] for rows in [np.flatnonzero(high < np.inf)] if len(rows)]
        statement = replace(self._relaxed, blocks={"": tuple(held)} if held else {})
        found = solve_convex(statement, None, replace(settings, tol=settings.tol / 4, verbose=False), must_attain=False)
        if found.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            return (np.inf, None) if found.status is Status.INFEASIBLE else (-np.inf, found)
        if found.objective is None or found.gap is None or found.gap < -settings.tol:
            return node.bound, found if found.objective is not None else None
        return max(found.objective - found.gap * self._best.size(found.objective), node.bound), found

    def divide(self, node: Node, settings: Settings) -> Division:
        rules, d = self._rules, self._relaxed.w.size
        bound, found = node.known or self.solve(node, settings)
        node, free = replace(node, bound=bound, known=None), np.setdiff1d(node.allowed, node.forced)
        if bound >= self._best.goal:
            return Division(bound)
        if found is None or found._point is None:
            if len(free) and not rules.allow(node.allowed):
                return Division(bound, with_and_without(node, free[0], rules, None))
            if found is not None and not rules.is_coupled and rules.whole is None:
                raise Unbounded(found)
            return Division(bound)
        point, limits = found._point, self._limits(node)
        used = np.ravel(point.others.get(self._used.id, np.ones(rules.n_columns)))
        support = np.flatnonzero(point.w)
        is_unpaid = (used[rules.column_of[support]] < 1 - _WHOLE) | (not rules.allow(support))
        unpaid = np.intersect1d(free, support[is_unpaid])
        if len(unpaid):
            column = unpaid[np.argmax((np.abs(point.w) * self._relaxed.data.design.scale)[unpaid])]
            return Division(bound, with_and_without(node, column, rules, None if rules.is_coupled else (bound, found)))
        values = np.append(point.w, used)
        is_whole = np.repeat([rules.whole is not None, rules.is_coupled], [d, rules.n_columns])
        if (fractions := np.abs(values - np.round(values)) * is_whole).max() > _WHOLE:
            return Division(bound, self._either_side(node, limits, int(fractions.argmax()), values))
        if fractions.any():  # the whole numbers must be exact
            limits[:, is_whole] = np.round(values[is_whole]) + 0.0
            rounded = replace(node, limits=limits, allowed=support[limits[1, d + rules.column_of[support]] > 0])
            found = self.solve(rounded, settings)[1]
        self._offer(found, settings)
        is_open = is_whole & (self._limits(node)[0] < self._limits(node)[1]) & (fractions > 0)
        if bound < self._best.goal and is_open.any():
            return Division(
                bound, self._either_side(node, self._limits(node), int((fractions * is_open).argmax()), values)
            )
        return Division(bound)

    def _either_side(self, node: Node, limits: Array, k: int, values: Array) -> tuple[Node, ...]:
        cut, d = np.clip(np.floor(values[k]), limits[0, k], limits[1, k] - 1), self._relaxed.w.size
        below, above = limits.copy(), limits.copy()
        below[1, k], above[0, k] = cut, cut + 1
        rest = node.allowed[self._rules.column_of[node.allowed] != k - d]
        sides = replace(node, limits=below, allowed=rest), replace(node, limits=above)
        return sides if values[k] - cut < 0.5 else sides[::-1]

    def _offer(self, found: Solution | None, settings: Settings) -> None:
        if found is None or (point := found._point) is None or found.objective is None or found.violation is None:
            return
        rules, others, w = self._rules, dict(point.others), point.w
        used = np.round(others.pop(self._used.id)) + 0.0 if rules.is_coupled else rules.permissions(np.flatnonzero(w))
        if found.violation <= settings.tol and used is not None and rules.allow(np.flatnonzero(w)):
            others |= {} if rules.used is None else {rules.used.id: used}
            self._best.offer(Model(found.objective, w, point.b, others, violation=found.violation))


class SmoothNodes:
    """One smooth loss, and no constraint but on whole points. A relaxation then takes a few dense Newton steps."""

    def __init__(
        self, subsets: Subsets, points: Points | None, rules: Rules, best: Incumbent, convex: ConvexNodes
    ) -> None:
        self._subsets, self._points, self._rules, self._best, self._convex = subsets, points, rules, best, convex

    def offer(self, columns: Array, fit: Fit) -> None:
        if (used := self._rules.permissions(columns)) is not None:
            others = {} if self._rules.used is None else {self._rules.used.id: used}
            cost, stated = fit.model.value + self._subsets.constant, self._subsets.stated(columns, fit.model.theta)
            self._best.offer(Model(cost, *stated, others, is_attained=fit.is_attained))

    def divide(self, node: Node, settings: Settings) -> Division:
        subsets, best, columns = self._subsets, self._best, node.allowed
        chosen, is_leaf = np.append(columns, subsets.intercept), self._rules.allow(columns)
        start = np.zeros(len(chosen)) if node.start is None else node.start[chosen]
        is_rough = not is_leaf and node.start is not None  # the root's bound is what an early stop reports
        fit = node.known or subsets.fit(columns, start, best.goal - subsets.constant, is_rough)
        if is_leaf and self._points is None:
            self.offer(columns, fit)
        bound = max(fit.bound + subsets.constant, node.bound)
        if bound < best.goal <= fit.model.value + subsets.constant and node.known is None:
            bound = self._convex.solve(replace(node, bound=bound), settings, kept=False)[0]
        if bound >= best.goal or (is_leaf and self._points is None):
            return Division(bound)
        if is_leaf and self._points is not None:
            return Division(max(self._points.search(columns, fit, settings), bound))
        # The column whose loss would cost most. A trace of ridge shares the credit among collinear ones.
        theta, H = fit.model.theta, fit.model.hessian
        inverse = np.linalg.inv(H + 1e-2 * np.diag(H.diagonal() + 1e-12 * H.max() + 1e-200))
        costs = np.where(np.isin(columns, node.forced), -1.0, (theta**2 / inverse.diagonal())[: len(columns)])
        owners, starts = self._rules.column_of[columns], np.zeros((2, subsets.A.shape[1]))
        own = np.flatnonzero(owners == owners[np.bincount(owners, costs)[owners].argmax()])
        starts[:, chosen] = theta, theta - inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], theta[own])
        children = with_and_without(replace(node, bound=bound), columns[own[0]], self._rules, fit)
        return Division(
            bound, tuple(replace(c, start=s) for c, s in zip(children, starts[-len(children) :], strict=True))
        )
