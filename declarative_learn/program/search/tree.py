"""The search itself, and its verdict. It can be stopped at any time, with the best model and a true bound."""

from __future__ import annotations

import heapq
import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...common.errors import UnsupportedError
from ...compile.integer_scope import has, search_refusal
from ...compile.lower import lower
from ...diagnose import explain
from ...diagnose.conflict import minimal
from ...solvers.base import Settings
from ...statement.solution import Conflict, Solution, Standing
from ...statement.statement import Statement
from ...statement.terms import ScaledPoints, Used, WholeWeights, find
from ...verify.point import point_at, room_in
from ...verify.verdict import unproven, verdict
from .beam import good_sets
from .incumbent import Incumbent, Model
from .nodes import ConvexNodes, Node, SmoothNodes, Unbounded
from .points import MOST_VECTORS, Points
from .rules import Rules
from .subsets import Subsets

LABEL = "branch and bound (auto: the program chooses columns or whole weights)"
_REPORT_EVERY = 1.0  # seconds


class Search:
    def __init__(self, statement: Statement, settings: Settings) -> None:
        self._statement, self._settings, self._rules = statement, settings, (rules := Rules(statement))
        bare = None if list(find(statement.cost, Used)) else lower(replace(statement, blocks={}))
        self.best, self.nodes = Incumbent(settings.tol, 1e-6 if bare is None else bare.least_term, self._report), 0
        self._convex, self._open = ConvexNodes(statement, rules, self.best), list[tuple[float, int, Node]]()
        self._floor, self._order, self._reported = np.inf, itertools.count(), (np.inf, 0.0)
        self._method: ConvexNodes | SmoothNodes = self._convex
        d, has_scale = statement.w.size, has(statement, ScaledPoints)
        self._root = Node(np.arange(d), np.zeros(0, int), 0.0 if statement.cost.is_nonneg() else -np.inf)
        self._current = self._root.bound  # of the node in hand
        self.points: Points | None = None
        on_points = rules.whole is not None and all(map(statement.is_on_points, rules.others))
        if bare is not None and Subsets.takes(bare) and (on_points or not rules.others):
            self._begin_smoothly(Subsets(bare), has_scale)
        elif has_scale and statement.objective is not None:
            raise UnsupportedError(
                "A fitted scale takes the logistic loss alone, and constraints on points and `used`."
            )

    def _begin_smoothly(self, subsets: Subsets, has_scale: bool) -> None:
        rules, settings, root, points = self._rules, self._settings, self._root, None
        if rules.whole is not None:
            points = Points(self._statement, subsets, rules, self.best, has_scale)
            widths = np.bincount(rules.column_of, np.log(np.maximum(points.high - points.low + 1, 1)))
            widest = np.flatnonzero(np.isin(rules.column_of, np.argsort(-widths)[: rules.most]))
            if points.count(widest) > MOST_VECTORS / 10 and not has_scale:
                return
            allowed = np.flatnonzero((points.low != 0) | (points.high != 0))
            forced = np.intersect1d(rules.with_siblings(np.flatnonzero((points.low > 0) | (points.high < 0))), allowed)
            root = replace(root, forced=forced, allowed=allowed)
            if (points.low > points.high).any() or not rules.allow(forced):
                return
        if not rules.allow(root.forced):
            return
        self._root, self._method = root, (smooth := SmoothNodes(subsets, points, rules, self.best, self._convex))
        if rules.allow(root.allowed):
            start = np.zeros(len(root.allowed) + len(subsets.intercept))
            sets = [(root.allowed, subsets.fit(root.allowed, start, np.inf, is_rough=True))]
        else:
            sets = good_sets(subsets, rules, root.forced, root.allowed, settings)
        if points is None:
            smooth.offer(sets[0][0], subsets.fit(sets[0][0], sets[0][1].model.theta, np.inf))
            return
        self.points = points
        for columns, fit in sorted(sets, key=lambda each: points.likely_cost(*each)):
            if fit.model.value + subsets.constant < self.best.cost and not (settings.expired and self.best.model):
                points.improve(columns, fit, settings)
                self._report()

    @property
    def bound(self) -> float:
        return min(self._floor, self.best.goal, self._open[0][0] if self._open else np.inf)

    def run(self) -> None:
        """Each dive starts from the least bound. Without a model yet, a first one goes on past the time limit."""
        settings, spare = self._settings, 4 * self._statement.w.size + 20
        node: Node | None = self._root if self._rules.allow(self._root.forced) else None
        while node is not None:
            if settings.expired and (self.best.model is not None or (spare := spare - 1) < 0):
                self._keep(node)
                return
            needs_model = self.best.model is None and self._method is self._convex
            late = replace(settings, deadline=np.inf) if needs_model else settings
            division, self.nodes = self._method.divide(node, late), self.nodes + 1
            if not division.children:
                self._floor = min(self._floor, division.bound)
            for other in division.children[1:]:
                self._keep(other)
            node = division.children[0] if division.children else self._next()
            self._current = np.inf if node is None else node.bound
            self._report()

    def _keep(self, node: Node) -> None:
        heapq.heappush(self._open, (node.bound, -next(self._order), replace(node, known=None)))

    def _next(self) -> Node | None:
        if self._open and self._open[0][0] >= self.best.goal:
            self._open.clear()
        return heapq.heappop(self._open)[2] if self._open else None

    def _report(self) -> None:
        cost, now = self.best.cost, time.monotonic()
        if self._settings.verbose and (cost < self._reported[0] or now > self._reported[1] + _REPORT_EVERY):
            self._reported = cost, now
            self._settings.report(self.progress(cost, min(self.bound, self._current)))

    def progress(self, cost: float, bound: float) -> str:
        gap, sign = (cost - bound) / self.best.size(cost) if cost < np.inf else np.inf, 1 - 2 * self._statement.maximize
        return f"nodes {self.nodes:>7}  best {sign * cost:<16.10g}  bound {sign * bound:<16.10g}  gap {gap:.1e}"


def solve_by_search(statement: Statement, settings: Settings) -> Solution:
    if error := search_refusal(statement):
        raise error
    settings.report(f"solver: {LABEL}")
    with np.errstate(all="ignore"):  # a trial step may go far too far
        search = Search(statement, settings)
        try:
            search.run()
        except Unbounded as found:
            return replace(found.solution, solver=LABEL)
        bound, is_complete = search.bound, search.bound >= search.best.goal
        if search.points is not None:
            search.points.drop_idle_columns()
    model, stopped = search.best.model, settings.expired and not is_complete
    run = unproven(
        LABEL,
        "complete" if is_complete else "time limit" if stopped else "incomplete",
        stopped=stopped,
        iterations=search.nodes,
    )
    if model is None:
        if not is_complete:
            return replace(run, message="The search ended before it found a model that meets the constraints.")
        conflict = Conflict(minimal(list(statement.blocks), lambda some: _is_impossible(statement, some, settings)), [])
        return verdict(run, conflict=conflict, message=explain.conflict_message(statement, conflict))
    evidence = _evidence(statement, model, settings.tol)
    cost = -evidence["objective"] if statement.maximize else evidence["objective"]
    gap, notes = (cost - bound) / search.best.size(cost), [explain.NOT_ATTAINED] * (not model.is_attained)
    if not abs(gap) <= settings.tol:
        cause = "The time ran out" if stopped else "Part of the search could not be proved"
        limit = f"the bound on the objective is {-bound if statement.maximize else bound:.6g}"
        notes.append(f"{cause}. The best model found has {evidence['objective']:.6g}, and {limit}.")
    settings.report(search.progress(cost, bound))
    return verdict(
        run, settings.tol, is_local=True, message=" ".join(notes), gap=gap if np.isfinite(gap) else None, **evidence
    )


def _is_impossible(statement: Statement, names: Sequence[str], settings: Settings) -> bool:
    search = Search(statement.feasibility(names), replace(settings, verbose=False))
    search.run()
    return search.best.model is None and search.bound == np.inf


def _evidence(statement: Statement, model: Model, tol: float) -> dict[str, Any]:
    """The objective and the constraints, evaluated from the data. Under a scale, the statement's w is the points."""
    others = {**model.others, **{each.id: model.w for each in statement.parts(WholeWeights)}}
    point = replace(point_at(statement, model.scale * model.w, model.b, others), w=model.w)
    slacks = {
        name: np.concatenate([room_in(point.fix(c)) for c in block]) + 0.0 for name, block in statement.blocks.items()
    }
    cost = float(point.value(statement.cost))
    return {
        "w": model.scale * model.w + 0.0,
        "b": model.b,
        "objective": (-cost if statement.maximize else cost) + 0.0,
        "violation": model.violation,
        "slacks": slacks,
        "_standings": {name: Standing(bool(each.min(initial=np.inf) <= tol)) for name, each in slacks.items()},
        "_point": point,
    }
