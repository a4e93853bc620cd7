"""The fast path's driver: a warm start from a row sample, then Newton steps and working sets."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...core.passes import over_rows, per_row
from ...core.types import Array
from ...losses.term import RowTerm
from ..base import Method, Settings
from .newton import Iterate, Newton
from .smoothing import FIRST_WIDTH, narrow_the_band
from .submodel import Submodel
from .trail import Trail
from .warm_start import sample_widths, warm_start
from .working_set import BoundRows, KinkRows, band_size

MAX_HESSIAN_ORDER = 2_000
_SMALL = 100_000  # cells; such a program is polished to rounding level, since that costs little


class FastPath(Method):
    name = "fast path"
    needs_every_row = False

    def refusal(self, task: Forms) -> str | None:
        program = task.compact
        if not program.losses and not len(program.bounds):
            return "the program has no row terms to summarise"
        if not all(term.loss.is_smooth or term.loss.is_kinked for term in program.losses):
            return "a loss gives no curvature"
        if program.losses and program.design.size > MAX_HESSIAN_ORDER:
            return f"a Hessian over more than {MAX_HESSIAN_ORDER:,} columns is too large"
        return None

    def run(self, program: Problem, settings: Settings) -> Candidate:
        return self.resume(program, settings, None)

    def resume(self, program: Problem, settings: Settings, state: Any) -> Candidate:
        is_feasibility = not program.conic.c.any() and not program.conic.P.count_nonzero()
        if is_feasibility:
            program = _with_shortest_theta(program)
        program = replace(program, losses=tuple(term for term in program.losses if term.price != 0))
        design, bounds = program.design, BoundRows(program) if len(program.bounds) else None
        trail = state if isinstance(state, Trail) and state.leads_to(program) else None
        if trail is None and (attempt := _without_rows(program, settings)) is not None:
            return attempt
        here, hinges = trail.start(program) if trail else warm_start(program, settings), []
        if kinked := [term for term in program.losses if term.loss.is_kinked]:
            width = FIRST_WIDTH
            if design.n_rows > band_size(program):
                if trail or here.steps:
                    width = trail.width(program) if trail else sample_widths(program)[-1] / 4
                here, width = narrow_the_band(program, here, width, bounds, settings, is_close=bool(trail))
            hinges = [KinkRows(program, term, here.scores, width) for term in kinked]
            here = replace(here, feasible=here.feasible and all(term.price is not None for term in kinked))
        precision = min(
            settings.tol * 1e-2,
            1e-11 if design.n_rows * design.size <= _SMALL and not program.design.access.has_latency else 1.0,
        )
        here, attempt = Newton(program, settings, bounds, hinges).descend(here, precision, max_steps=200)
        attempt = replace(
            attempt,
            own_status="converged" if attempt.outcome is Outcome.SOLVED else attempt.own_status,
            x=None,
            bound_multipliers=bounds.multipliers if bounds else None,
            slopes={rows.term.column: rows.slopes for rows in hinges},
            iterations=here.steps,
        )
        if attempt.denies_an_answer or not here.feasible:
            return attempt
        if is_feasibility:  # those multipliers price the tie-break, which is ours
            attempt = replace(attempt, z=np.zeros(len(program.conic.b)), bound_multipliers=None)
        return replace(attempt, x=_clear_of_margins(program, here), state=Trail.after(trail, program, here))


def _without_rows(program: Problem, settings: Settings) -> Candidate | None:
    """The proof, if the constraints conflict whatever the rows. Among the rows it would be dearer and less clear."""
    if not program.losses or Iterate.origin(program).feasible or not len(program.conic.b):
        return None
    bare = _with_shortest_theta(replace(program, conic=replace(program.conic, c=0 * program.conic.c), losses=()))
    attempt = Submodel(bare).solve(np.zeros(bare.conic.size), 1.0, settings).attempt
    return attempt if attempt.outcome is Outcome.INFEASIBLE else None


def _with_shortest_theta(program: Problem) -> Problem:
    """Of all feasible points, ask for the shortest: few rows settle that, whereas "any" wanders."""
    is_theta = np.arange(program.conic.size) < program.design.size
    return replace(program, conic=replace(program.conic, P=sp.diags_array(is_theta * 1.0, format="csr")))


def _clear_of_margins(program: Problem, here: Iterate) -> Array:
    """Stretch theta by a few rounding errors, so that rows on the margin are not short of it.

    Where C is huge, a margin of 1 - 1e-16 would cost more than all the rest of the objective.
    """
    x, size = program.tightened(here.x, here.scores), program.design.size
    hinges = [
        term
        for term in program.losses
        if term.loss.is_kinked and term.loss.level > 0 and term.price and not term.constants
    ]
    if not hinges and not len(program.bounds):
        return x
    worst, shorts, costs = over_rows(_on_margins, program, here.scores, hinges, merge=(max, np.maximum, np.add))
    worst = shorts.max(where=costs > 1e-10 * abs(program.conic.objective(x)), initial=worst)
    if not -1e-12 < worst < 1e-8:
        return x
    stretch = 1 + max(worst, 0.0) + min(1e-13 * (1 + np.abs(x[:size]).sum()), 1e-10)
    x[:size] *= stretch
    return program.tightened(x, per_row(np.multiply, here.scores, stretch))


def _on_margins(program: Problem, scores: Array, hinges: list[RowTerm]) -> tuple[float, Array, Array]:
    """The bounds' worst shortfall. For each hinge's rows on the margin, theirs, and what rounding costs them."""
    bounds, shorts, costs = program.bounds, np.zeros(len(hinges)), np.zeros(len(hinges))
    for k, term in enumerate(hinges):
        short = 1 - term.signs * scores
        rows = np.flatnonzero((np.abs(short) < 1e-8) & (term.weights > 0))
        shorts[k] = short[rows].max(initial=-np.inf)
        costs[k] = (term.price or 0.0) * (term.weights[rows] @ (np.abs(short[rows]) + 1e-15))
    firm = bounds.lower > 0
    return (bounds.shortfall(scores)[firm] / bounds.lower[firm]).max(initial=-np.inf), shorts, costs
