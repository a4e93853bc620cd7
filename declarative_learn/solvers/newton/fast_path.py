"""The fast path's driver: start from a row sample or a path's last optima, then take Newton steps."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array
from ...compile.candidate import NO_ANSWER, Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...data.design import Design
from ...data.passes import over_rows, per_row
from ...statement.terms import RowTerm
from ..base import Method, Settings
from .multipliers import by_multipliers
from .path_start import MOST_OPTIMA, Optimum, path_start
from .sample_start import NARROWEST_START, sample_start
from .smoothing import Finish, narrow_the_band, rows_in_band
from .steps import FIRST_WIDTH, Iterate, Newton
from .submodel import Submodel, is_dense
from .working_set import BoundRows, KinkRows, band_size

MAX_HESSIAN_ORDER = 2_000
_SMALL = 100_000  # cells; such a program is polished to rounding level, since that costs little
_SAMPLE_RATIO = 8
_WORTH_A_SAMPLE = 200_000  # cells; with fewer, a step on a sample costs about as much as one on all the rows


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
        history = state if _leads_to(state, problem) else ()
        if not history and (candidate := _without_rows(problem, settings)) is not None:
            return candidate
        here = path_start(problem, history) if history else _fresh_start(problem, settings)
        finish, candidate = partial(_finish, precision), None
        if any(term.loss.is_kinked or 0 < term.loss.band < FIRST_WIDTH / 16 for term in problem.losses):
            here, candidate = _near_the_kinks(problem, here, bounds, settings, finish, is_close=bool(history))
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
        history = (*history, Optimum(here, problem.loss_coefficient, problem.penalty_slope(here.x)))[-MOST_OPTIMA:]
        return replace(
            candidate, x=_clear_of_margins(problem, here), state=history if problem.loss_coefficient else None
        )


def _leads_to(state: Any, problem: Problem) -> bool:
    """Whether it is the last optima of a path that the problem lies on."""
    is_path = isinstance(state, tuple) and isinstance(state[-1], Optimum)
    return is_path and problem.loss_coefficient > 0 and len(state[-1].point.x) == problem.conic.size


def _fresh_start(problem: Problem, settings: Settings) -> Iterate:
    design, losses = problem.design, problem.losses
    count, is_smooth = design.n_rows // _SAMPLE_RATIO, all(term.loss.is_smooth for term in losses)
    if (
        all(term.loss.is_quadratic for term in losses)  # one step solves it from anywhere
        or count < max(20 * design.size, 1_000)
        or any(term.coefficient is None for term in losses)
        or (is_smooth and design.n_rows * (design.size + 8) < _WORTH_A_SAMPLE and not design.access.has_latency)
    ):
        return Iterate.origin(problem)
    return sample_start(problem, settings, int(min(count, design.most_in_one_place)), _fresh_start)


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
    problem: Problem, here: Iterate, bounds: BoundRows | None, settings: Settings, finish: Finish, is_close: bool
) -> tuple[Iterate, Candidate | None]:
    if problem.design.n_rows <= (enough := band_size(problem, here.x)):
        return replace(here, width=FIRST_WIDTH), None
    if is_close:
        is_exact_enough = here.width < NARROWEST_START and any(term.loss.is_kinked for term in problem.losses)
        if is_exact_enough and rows_in_band(problem, here, 2 * here.width) <= enough:
            return here, None
        here = replace(here, width=max(here.width, NARROWEST_START))
    return narrow_the_band(problem, here, bounds, settings, finish, is_close)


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
