"""Scales for the columns, from a large-margin program over triples of neighbours.

A triple is a row, a near row of its class (a friend) and a near row of another (a rival). With
d² = Σ sᵢ(xᵢ − x′ᵢ)², its margin d²(row, rival) − d²(row, friend) is linear in s. So the triples are the rows of an
ordinary linear classifier's program, whose weights are the scales.
"""

from __future__ import annotations

import time
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ...common.caller import warn_caller
from ...common.errors import InfeasibleError, SolverError, listing
from ...common.types import Array
from ...data.inputs import require_positive
from ...program.builder import Program
from ...solvers.base import Solver
from ...statement.solution import Solution, Status
from ..dense_classifier import Examples, inverse, spreads
from ..estimator.fitted import Constraints, add_constraints, has_rates
from .index import Index, without_own

MAX_COLUMNS = 1_000
_MOST_ANCHORS = 1_000  # the rows that head triples
_NEAR = 8  # friends and rivals come from this many nearest
_SPREAD_RANKS = [0, 3, 7]  # the very nearest alone would mostly confirm the scales that chose them
_WIDEST = 1e40  # the program's columns are squared differences, and it has limits of its own on them
_ROUNDS = 5
_NEGLIGIBLE = 1e-9  # of a scale, on a standardised column


@dataclass(frozen=True)
class ScaleLearner:
    data: Examples
    C: float
    constraints: Constraints
    solver: str | Solver
    time_limit: float | None

    def __post_init__(self) -> None:
        require_positive("C", self.C)
        if self.time_limit is not None:
            require_positive("time_limit", self.time_limit, infinite=True)
        if (count := self.data.X.shape[1]) > MAX_COLUMNS:
            raise ValueError(
                f'metric="learned" takes at most {MAX_COLUMNS:,} columns, not {count:,}. Select columns first, '
                'or use metric="information_gain".'
            )
        if len(self.data.X) == len(self.data.classes):
            raise ValueError('metric="learned" needs a class with two rows or more. Add rows, or use another metric.')
        ranges = np.ptp(self.data.X, axis=0)
        if (extreme := (ranges > 0) & ((ranges < 1 / _WIDEST) | (ranges > _WIDEST))).any():
            names = [self.data.columns[j] if self.data.columns else j for j in np.flatnonzero(extreme).tolist()]
            raise ValueError(
                f"Column {listing(names)} has a range outside {1 / _WIDEST:g} to {_WIDEST:g}, which is the limit for "
                'metric="learned". Rescale it.'
            )

    def last_round(self) -> tuple[Program, Solution]:
        """Irrelevant columns spoil the first choice of neighbours, so each round chooses anew by the last's scales."""
        variances, start = spreads(self.data.X) ** 2, time.monotonic()
        scales, seconds, kept = inverse(variances), self.time_limit, None
        for _ in range(_ROUNDS):
            program = self._program(scales, variances)
            solution = program.solve(self.solver, time_limit=seconds)
            if solution.status is not Status.OPTIMAL or solution.w is None:
                return kept or (program, solution)
            if (solution.w * variances).max() <= _NEGLIGIBLE:
                return kept or (program, solution)
            kept, scales = (program, solution), np.maximum(solution.w, 0.0)
            if self.time_limit is not None and (seconds := self.time_limit - (time.monotonic() - start)) <= 0:
                break
        return program, solution

    def fitted(self) -> dict[str, Array | Solution]:
        solution = self.last_round()[1]
        if solution.status is Status.INFEASIBLE:
            raise InfeasibleError(solution.message, solution.conflict)
        cure = 'Raise time_limit, or use solver="auto".'
        if solution.w is None or solution.violation is None or solution.violation > 1e-6:
            raise SolverError(f"{solution.message} {cure}")
        if solution.status is not Status.OPTIMAL:
            warn_caller(f"{solution.message} {cure}", ConvergenceWarning)
        elif (solution.w * spreads(self.data.X) ** 2).max() <= _NEGLIGIBLE:
            warn_caller(
                "Every learned scale is 0, so the distance says nothing: no allowed column keeps rows nearer to "
                "their own class than to another. Loosen the constraints, or use another metric."
            )
        detached = replace(solution, _point=None, _corrections=None, _state=None)  # these keep the triples alive
        return {"scales_": np.maximum(solution.w, 0.0), "solution_": detached}

    def _program(self, scales: Array, variances: Array) -> Program:
        X = self.data.X
        anchors, friends, rivals = _triples(X * np.sqrt(scales), self.data.labels)
        gaps = (X[anchors] - X[rivals]) ** 2 - (X[anchors] - X[friends]) ** 2
        # A program has two classes. Negating a row together with its label leaves its margin as it was.
        signs = np.resize([1.0, -1.0], len(gaps))
        p = Program(self.data.named(gaps * signs[:, None]), signs, fit_intercept=False)
        standardised = cp.multiply(np.where(variances > 0, variances, 1.0), p.w)
        p.minimize(0.5 * cp.sum_squares(standardised) + self.C * p.loss("hinge"))
        p.subject_to(p.w >= 0, name="scales are not negative")
        add_constraints(p, self.constraints)
        if has_rates(p):
            raise ValueError(
                "A constraint on a rate has no meaning for a metric, whose program has triples for rows. "
                "Constrain the scales: p.weight(column), Bounds or Monotone."
            )
        return p


def _triples(points: Array, labels: Array) -> Array:
    """The positions of the anchors, friends and rivals, as three rows."""
    random, found = np.random.default_rng(0), []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members, others = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        share = max(_MOST_ANCHORS * len(members) // len(labels), 2)
        anchors = np.sort(random.permutation(members)[:share])
        friends = _spread(without_own(anchors, *_nearest(points, anchors, members, _NEAR + 1))[1])
        rivals = _spread(_nearest(points, anchors, others, _NEAR)[1])
        triples = np.broadcast_arrays(anchors[:, None, None], friends[:, :, None], rivals[:, None, :])
        found.append(np.reshape(triples, (3, -1)))
    return np.hstack(found)


def _spread(nearest: Array) -> Array:
    return nearest[:, _SPREAD_RANKS] if nearest.shape[1] == _NEAR else nearest[:, : len(_SPREAD_RANKS)]


def _nearest(points: Array, queries: Array, among: Array, most: int) -> tuple[Array, Array]:
    k = min(most, len(among))
    distances, rows = Index(points[among], k).nearest(points[queries], k)
    return distances, among[rows]
