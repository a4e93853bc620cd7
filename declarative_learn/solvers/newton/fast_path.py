"""The fast path's driver: start from a row sample or a path's last optima, then take Newton steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix
from ...compile.candidate import NO_ANSWER, Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...data.design import Design
from ...data.passes import over_rows, per_row, stacked
from ...statement.terms import RowTerm
from ..base import Method, Settings
from .multipliers import by_multipliers
from .smoothing import SHRINK, Finish, before_narrowing, narrow_the_band, rows_in_band, smoothed
from .steps import FIRST_WIDTH, Iterate, Newton
from .submodel import Submodel, is_dense
from .working_set import BoundRows, KinkRows, band_size

MAX_HESSIAN_ORDER = 2_000
_SMALL = 100_000  # cells; such a program is polished to rounding level, since that costs little
_SAMPLE_RATIO = 8
_WORTH_A_SAMPLE = 200_000  # cells; with fewer, a step on a sample costs about as much as one on all the rows
_NARROWEST_START = 1e-2
_MOVES = 3  # along a path, that the next is foreseen from
_BAND = 8.0  # times √(rows · columns) of a sample lie within its error of a kink


class FastPath(Method):
    name = "fast path"
    needs_every_row = False

    def refusal(self, forms: Forms) -> str | None:
        problem = forms.compact
        if not problem.losses and not len(problem.bounds) and not is_full_quadratic(problem):
            return "the program has no row terms to summarise"
        if not all(term.loss.is_smooth or term.loss.is_kinked or term.loss.has_joint_kinks for term in problem.losses):
            return "a loss gives no curvature"
        if problem.losses and problem.design.size > MAX_HESSIAN_ORDER:
            return f"a Hessian over more than {MAX_HESSIAN_ORDER:,} columns is too large"
        return None

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        return self.resume(problem, settings, None)

    def resume(self, problem: Problem, settings: Settings, state: Any) -> Candidate:
        is_feasibility = not problem.conic.c.any() and not problem.conic.P.count_nonzero()
        if is_feasibility:
            problem = _with_shortest_theta(problem)
        problem = replace(problem, losses=problem.live_losses)
        precision = min(settings.tol * 1e-2, 1e-11 if _is_small(problem.design) else 1.0)
        if precision >= 1e-8 and all(term.coefficient is not None for term in problem.losses):
            problem = replace(problem, losses=tuple(replace(term, loss=term.loss.quick()) for term in problem.losses))
        bounds = BoundRows(problem) if len(problem.bounds) else None
        history = state if isinstance(state, PathHistory) and state.leads_to(problem) else None
        if history is None and (candidate := _without_rows(problem, settings)) is not None:
            return candidate
        here = history.start(problem) if history else warm_start(problem, settings)
        finish, candidate = partial(_finish, precision), None
        if any(term.loss.is_kinked or 0 < term.loss.band < FIRST_WIDTH / 16 for term in problem.losses):
            here, candidate = _near_the_kinks(problem, here, history, bounds, settings, finish)
        if candidate is None:
            here, candidate = finish(problem, here, bounds, settings)
        candidate = replace(
            candidate,
            own_status="converged" if candidate.outcome is Outcome.SOLVED else candidate.own_status,
            x=None,
            bound_multipliers=bounds.multipliers if bounds else None,
            iterations=here.steps,
        )
        if candidate.outcome in NO_ANSWER or not here.feasible:
            return candidate
        if is_feasibility:  # those multipliers belong to the tie-break, which is ours
            candidate = replace(candidate, z=np.zeros(len(problem.conic.b)), bound_multipliers=None)
        return replace(candidate, x=_clear_of_margins(problem, here), state=PathHistory.after(history, problem, here))


def _finish(
    precision: float, problem: Problem, here: Iterate, bounds: BoundRows | None, settings: Settings
) -> tuple[Iterate, Candidate]:
    """Solve the program as it is stated, from a point whose band about the kinks holds few rows."""
    hinges = [KinkRows(problem, t, here.x, here.scores, here.width) for t in problem.losses if t.loss.is_kinked]
    start = replace(here, feasible=here.feasible and all(rows.term.coefficient is not None for rows in hinges))
    if any(term.loss.has_joint_kinks for term in problem.losses):
        found, candidate = by_multipliers(problem, start, bounds, settings, max(precision, 1e-10) * 30)
    else:
        found, candidate = Newton(problem, settings, bounds, hinges).descend(start, precision, max_steps=200)
    slopes = candidate.slopes | {rows.term.column: rows.slopes for rows in hinges}
    return replace(found, width=here.width), replace(candidate, slopes=slopes)


def _near_the_kinks(
    problem: Problem,
    here: Iterate,
    history: PathHistory | None,
    bounds: BoundRows | None,
    settings: Settings,
    finish: Finish,
) -> tuple[Iterate, Candidate | None]:
    if problem.design.n_rows <= (enough := band_size(problem, here.x)):
        return replace(here, width=FIRST_WIDTH), None
    if history is not None:
        is_exact_enough = here.width < _NARROWEST_START and any(term.loss.is_kinked for term in problem.losses)
        if is_exact_enough and rows_in_band(problem, here, 2 * here.width) <= enough:
            return here, None
        here = replace(here, width=max(here.width, _NARROWEST_START))
    return narrow_the_band(problem, here, bounds, settings, finish, is_close=history is not None)


def is_full_quadratic(problem: Problem) -> bool:
    """Whether it is a dense QP with no row terms, over which a sparse solver takes several times as long."""
    conic = problem.conic
    is_full = conic.size > 30 and 4 * conic.P.nnz > conic.size**2 and conic.is_polyhedral
    return is_full and not problem.losses and not len(problem.bounds) and is_dense(problem)


def _is_small(design: Design) -> bool:
    return design.n_rows * max(design.size, 20) <= _SMALL and not design.access.has_latency


def _without_rows(problem: Problem, settings: Settings) -> Candidate | None:
    """The proof, if the constraints conflict whatever the rows. Among the rows it would be dearer and less clear."""
    if not problem.losses or Iterate.origin(problem).feasible or not len(problem.conic.b):
        return None
    bare = _with_shortest_theta(replace(problem, conic=replace(problem.conic, c=0 * problem.conic.c), losses=()))
    candidate = Submodel(bare).solve(np.zeros(bare.conic.size), 1.0, settings).candidate
    return candidate if candidate.outcome is Outcome.INFEASIBLE else None


def _with_shortest_theta(problem: Problem) -> Problem:
    """Of all feasible points, ask for the shortest: few rows settle that, whereas "any" wanders."""
    is_theta = np.arange(problem.conic.size) < problem.design.size
    return replace(problem, conic=replace(problem.conic, P=sp.diags_array(is_theta * 1.0, format="csr")))


def _clear_of_margins(problem: Problem, here: Iterate) -> Array:
    """Stretch theta by a few rounding errors, so that rows on the margin are not short of it.

    Where C is huge, a margin of 1 - 1e-16 would cost more than all the rest of the objective.
    """
    x, size = problem.tightened(here.x, here.scores), problem.design.size
    hinges = [
        term
        for term in problem.losses
        if term.loss.is_kinked and term.loss.level > 0 and term.coefficient and not term.constants
    ]
    if not hinges and not len(problem.bounds):
        return x
    worst, shorts, costs = over_rows(_on_margins, problem, here.scores, hinges, merge=(max, np.maximum, np.add))
    worst = shorts.max(where=costs > 1e-10 * abs(problem.conic.objective(x)), initial=worst)
    if not -1e-12 < worst < 1e-8:
        return x
    stretch = 1 + max(worst, 0.0) + min(1e-13 * (1 + np.abs(x[:size]).sum()), 1e-10)
    x[:size] *= stretch
    return problem.tightened(x, per_row(np.multiply, here.scores, stretch))


def _on_margins(problem: Problem, scores: Array, hinges: list[RowTerm]) -> tuple[float, Array, Array]:
    """The bounds' worst shortfall. For each hinge's rows on the margin, theirs, and what rounding costs them."""
    bounds, shorts, costs = problem.bounds, np.zeros(len(hinges)), np.zeros(len(hinges))
    for k, term in enumerate(hinges):
        short = 1 - term.signs * scores
        rows = np.flatnonzero((np.abs(short) < 1e-8) & (term.weights > 0))
        shorts[k] = short[rows].max(initial=-np.inf)
        costs[k] = (term.coefficient or 0.0) * (term.weights[rows] @ (np.abs(short[rows]) + 1e-15))
    firm = bounds.lower > 0
    return (bounds.shortfall(scores)[firm] / bounds.lower[firm]).max(initial=-np.inf), shorts, costs


def warm_start(problem: Problem, settings: Settings) -> Iterate:
    """The origin, unless the sample's optimum beats it."""
    origin, design = Iterate.origin(problem), problem.design
    count = design.n_rows // _SAMPLE_RATIO
    if all(term.loss.is_quadratic for term in problem.losses):  # one step solves it from anywhere
        return origin
    if count < max(20 * design.size, 1_000) or any(t.coefficient is None for t in problem.losses):
        return origin
    is_smooth = all(term.loss.is_smooth for term in problem.losses)
    if is_smooth and design.n_rows * (design.size + 8) < _WORTH_A_SAMPLE and not design.access.has_latency:
        return origin
    solve = partial(_optimum, problem, settings.beside_the_rows(design))
    found = over_rows(
        _sample, problem, min(count, design.most_in_one_place) / design.n_rows, merge=stacked, finish=solve
    )
    found = replace(found, feasible=found.feasible and not len(problem.bounds))
    if not is_smooth:
        start = replace(found, scores=design.scores(found.x[: design.size]), hessian=None)
    else:
        start = Newton(problem, settings, None).evaluated(found)
    if len(problem.conic.b):
        return start
    at_origin = origin.x.copy()
    for term in problem.losses:
        is_alike = not term.constants and term.target is None and design.width == 1  # which saves a pass
        at_origin[term.column] = (
            term.masses[0] * term.loss.value(np.zeros(1))[0] if is_alike else term.total(origin.scores)
        )
    better = problem.conic.objective(problem.tightened(start.x, start.scores)) < problem.conic.objective(at_origin)
    return start if better else origin


def _sample(problem: Problem, share: float) -> tuple[Matrix, tuple[RowTerm, ...]]:
    design = problem.design
    random = np.random.default_rng(design.first_row)
    count = design.n_rows // design.width
    edges = np.linspace(0, count, max(round(share * count), 1) + 1).astype(int)  # one row from each stretch
    rows = design.entries(edges[:-1] + (random.random(len(edges) - 1) * np.diff(edges)).astype(int))
    terms = (term[rows] for term in problem.losses)
    return design.raw_rows(rows), tuple(replace(t, weights=t.weights * (design.n_rows / len(rows))) for t in terms)


def _optimum(problem: Problem, settings: Settings, sample: tuple[Matrix, tuple[RowTerm, ...]]) -> Iterate:
    """Kinks are smoothed down to about the sample's own error. A narrower band would tell nothing of the other rows."""
    small = problem.on_rows(*sample)
    found, enough = warm_start(small, settings), _BAND * np.sqrt(small.design.size * small.design.n_rows)
    while True:
        width = found.width
        precision = 2e-2 if rows_in_band(small, found, width / 2) > 2 * enough else 1e-3  # only the last need be close
        found, _ = Newton(smoothed(small, width), settings, None).descend(found, precision, 8, True, leeway=15.0)
        crowd = rows_in_band(small, found, width)
        found = replace(before_narrowing(small, found, width, crowd, settings), width=width / SHRINK)
        if width < _NARROWEST_START or crowd <= enough:
            is_smooth = all(term.loss.is_smooth for term in problem.losses)
            if is_smooth and found.hessian is not None and not len(problem.conic.b):
                mass = sum((term.coefficient or 0.0) * term.masses[1] for term in small.losses)
                found = replace(found, x=_shrunk(found.x, found.hessian.diagonal() * small.design.n_rows / mass))
            return replace(found, scores=np.zeros(0), evaluation=None)


def _shrunk(x: Array, information: Array) -> Array:
    """A weight that rests on a few of the sample's rows, as a rare column's does, is further off than 0 would be."""
    x, size = x.copy(), len(information)
    evidence = x[:size] ** 2 * information / 2
    x[:size] *= evidence / (1 + evidence)
    return x


@dataclass(frozen=True)
class PathHistory:
    """The last few optima. At each, the losses' gradient is known without a pass, since it balances the penalty's."""

    coefficient: float
    optima: tuple[Iterate, ...]
    gradients: tuple[Array, ...]  # for a coefficient of 1

    @staticmethod
    def after(history: PathHistory | None, problem: Problem, optimum: Iterate) -> PathHistory | None:
        if not (coefficient := _coefficient(problem)):
            return None
        optima, gradients = (history.optima[-_MOVES:], history.gradients[-_MOVES:]) if history else ((), ())
        gradient = -_penalty_slope(problem, optimum.x) / coefficient
        return PathHistory(coefficient, (*optima, optimum), (*gradients, gradient))

    def leads_to(self, problem: Problem) -> bool:
        return _coefficient(problem) > 0 and len(self.optima[-1].x) == problem.conic.size

    def _mix(self, problem: Problem) -> tuple[Array, Array]:
        """The last moves, and the share of each in the next: the best, if the gradient goes on changing as it did."""
        moves, size = np.diff([each.x for each in self.optima], axis=0), problem.design.size
        pulls = _coefficient(problem) * np.array(self.gradients) + [_penalty_slope(problem, o.x) for o in self.optima]
        lengths = np.linalg.norm(moves[:, :size], axis=1)
        if not len(moves) or not lengths.all():
            return moves, np.zeros(len(moves))
        along = moves[:, :size] / lengths[:, None]
        shares = -np.linalg.lstsq(along @ np.diff(pulls, axis=0).T / lengths, along @ pulls[-1], rcond=1e-6)[0]
        return moves, shares / lengths / max(np.linalg.norm(shares @ along) / (2 * lengths[-1]), 1.0)

    def start(self, problem: Problem) -> Iterate:
        """Its band should hold the rows that will cross a kink."""
        last, (moves, shares) = self.optima[-1], self._mix(problem)
        move, design = shares @ moves, problem.design
        width = np.clip(np.linalg.norm(move[: design.n_features]) / 4 if len(moves) else np.inf, 1e-4, FIRST_WIDTH / 4)
        hessian = None if last.hessian is None else last.hessian * _coefficient(problem) / self.coefficient
        here = replace(last, steps=0, evaluation=None, hessian=hessian, coefficients={}, width=float(width))
        if len(problem.conic.b) or len(problem.bounds) or not move.any():  # going on could leave the constraints
            return here
        if design.access.has_latency:
            return replace(here, x=last.x + move, scores=design.scores((last.x + move)[: design.size]))
        changes = (share * (b.scores - a.scores) for share, (a, b) in zip(shares, pairwise(self.optima), strict=True))
        return replace(here, x=last.x + move, scores=sum(changes, last.scores))


def _penalty_slope(problem: Problem, x: Array) -> Array:
    return (problem.conic.bend(x) + problem.conic.c)[: problem.design.size]


def _coefficient(problem: Problem) -> float:
    return sum(term.coefficient or 0.0 for term in problem.losses)
