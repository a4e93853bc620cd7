"""The fast path's driver: start from a row sample or a path's last optima, then take Newton steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix
from ...compile.candidate import NO_ANSWER, Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...data.passes import over_rows, per_row, stacked
from ...statement.terms import RowTerm
from ..base import Method, Settings
from .smoothing import FIRST_WIDTH, narrow_the_band, smoothed
from .steps import Iterate, Newton
from .submodel import Submodel
from .working_set import BoundRows, KinkRows, band_size

MAX_HESSIAN_ORDER = 2_000
_SMALL = 100_000  # cells; such a program is polished to rounding level, since that costs little
_SAMPLE_RATIO = 8
_NARROWEST_START = 1e-2


class FastPath(Method):
    name = "fast path"
    needs_every_row = False

    def refusal(self, forms: Forms) -> str | None:
        program = forms.compact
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
        program = replace(program, losses=tuple(term for term in program.losses if term.coefficient != 0))
        design, bounds = program.design, BoundRows(program) if len(program.bounds) else None
        history = state if isinstance(state, PathHistory) and state.leads_to(program) else None
        if history is None and (candidate := _without_rows(program, settings)) is not None:
            return candidate
        here, hinges = history.start(program) if history else warm_start(program, settings), []
        if kinked := [term for term in program.losses if term.loss.is_kinked]:
            width = FIRST_WIDTH
            if design.n_rows > band_size(program):
                if history or here.steps:
                    width = history.width(program) if history else sample_widths(program)[-1] / 4
                here, width = narrow_the_band(program, here, width, bounds, settings, is_close=bool(history))
            hinges = [KinkRows(program, term, here.scores, width) for term in kinked]
            here = replace(here, feasible=here.feasible and all(term.coefficient is not None for term in kinked))
        precision = min(
            settings.tol * 1e-2,
            1e-11 if design.n_rows * design.size <= _SMALL and not program.design.access.has_latency else 1.0,
        )
        here, candidate = Newton(program, settings, bounds, hinges).descend(here, precision, max_steps=200)
        candidate = replace(
            candidate,
            own_status="converged" if candidate.outcome is Outcome.SOLVED else candidate.own_status,
            x=None,
            bound_multipliers=bounds.multipliers if bounds else None,
            slopes={rows.term.column: rows.slopes for rows in hinges},
            iterations=here.steps,
        )
        if candidate.outcome in NO_ANSWER or not here.feasible:
            return candidate
        if is_feasibility:  # those multipliers belong to the tie-break, which is ours
            candidate = replace(candidate, z=np.zeros(len(program.conic.b)), bound_multipliers=None)
        return replace(candidate, x=_clear_of_margins(program, here), state=PathHistory.after(history, program, here))


def _without_rows(program: Problem, settings: Settings) -> Candidate | None:
    """The proof, if the constraints conflict whatever the rows. Among the rows it would be dearer and less clear."""
    if not program.losses or Iterate.origin(program).feasible or not len(program.conic.b):
        return None
    bare = _with_shortest_theta(replace(program, conic=replace(program.conic, c=0 * program.conic.c), losses=()))
    candidate = Submodel(bare).solve(np.zeros(bare.conic.size), 1.0, settings).candidate
    return candidate if candidate.outcome is Outcome.INFEASIBLE else None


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
        if term.loss.is_kinked and term.loss.level > 0 and term.coefficient and not term.constants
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
        costs[k] = (term.coefficient or 0.0) * (term.weights[rows] @ (np.abs(short[rows]) + 1e-15))
    firm = bounds.lower > 0
    return (bounds.shortfall(scores)[firm] / bounds.lower[firm]).max(initial=-np.inf), shorts, costs


def sample_widths(program: Problem) -> list[float]:
    """The bands that a sample goes through. Where a pass is a round trip, it saves some by going further."""
    is_kinked = any(term.loss.is_kinked for term in program.losses)
    return [FIRST_WIDTH, FIRST_WIDTH / 4] if program.design.access.has_latency and is_kinked else [FIRST_WIDTH]


def warm_start(program: Problem, settings: Settings) -> Iterate:
    """The origin, unless the sample's optimum beats it."""
    origin, design = Iterate.origin(program), program.design
    count = design.n_rows // _SAMPLE_RATIO
    if not program.losses or count < max(20 * design.size, 1_000) or any(t.coefficient is None for t in program.losses):
        return origin
    solve = partial(_optimum, program, settings.beside_the_rows(design), sample_widths(program))
    found = over_rows(
        _sample, program, min(count, design.most_in_one_place) / design.n_rows, merge=stacked, finish=solve
    )
    found = replace(found, feasible=found.feasible and not len(program.bounds))
    if any(term.loss.is_kinked for term in program.losses):
        start = replace(found, scores=design.scores(found.x[: design.size]), hessian=None)
    else:
        start = Newton(program, settings, None).evaluated(found)
    if len(program.conic.b):
        return start
    at_origin = origin.x.copy()
    for term in program.losses:
        is_alike = not term.constants and term.target is None  # which saves a pass
        at_origin[term.column] = (
            term.masses[0] * term.loss.value(np.zeros(1))[0] if is_alike else term.total(origin.scores)
        )
    better = program.conic.objective(program.tightened(start.x, start.scores)) < program.conic.objective(at_origin)
    return start if better else origin


def _sample(program: Problem, share: float) -> tuple[Matrix, tuple[RowTerm, ...]]:
    design = program.design
    random = np.random.default_rng(design.first_row)
    rows = np.sort(random.choice(design.n_rows, max(round(share * design.n_rows), 1), replace=False, shuffle=False))
    terms = (term[rows] for term in program.losses)
    return design.raw_rows(rows), tuple(replace(t, weights=t.weights * (design.n_rows / len(rows))) for t in terms)


def _optimum(
    program: Problem, settings: Settings, widths: list[float], sample: tuple[Matrix, tuple[RowTerm, ...]]
) -> Iterate:
    small = program.on_rows(*sample)
    found = warm_start(small, settings)
    for width in widths:
        found, _ = Newton(smoothed(small, width), settings, None).descend(found, 1e-3, 8, exact_hessians=True)
    return replace(found, scores=np.zeros(0), evaluation=None)


@dataclass(frozen=True)
class PathHistory:
    coefficients: tuple[float, ...]
    optima: tuple[Iterate, ...]

    @staticmethod
    def after(history: PathHistory | None, program: Problem, optimum: Iterate) -> PathHistory | None:
        if not (coefficient := _coefficient(program)):
            return None
        coefficients, optima = (history.coefficients[-1:], history.optima[-1:]) if history else ((), ())
        return PathHistory((*coefficients, coefficient), (*optima, optimum))

    def leads_to(self, program: Problem) -> bool:
        return _coefficient(program) > 0 and len(self.optima[-1].x) == program.conic.size

    def _stride(self, program: Problem) -> float:
        """The next move as a share of the last. An optimum moves about in step with 1/C, once C is not tiny."""
        first, last = self.coefficients[0], self.coefficients[-1]
        return (
            float(np.clip((1 / last - 1 / _coefficient(program)) / (1 / first - 1 / last), 0, 1))
            if first != last
            else 0.0
        )

    def start(self, program: Problem) -> Iterate:
        first, last = self.optima[0], self.optima[-1]
        hessian = None if last.hessian is None else last.hessian * _coefficient(program) / self.coefficients[-1]
        here = replace(last, steps=0, evaluation=None, hessian=hessian, coefficients={})
        if len(program.conic.b) or len(program.bounds):  # going on in a line could leave the constraints
            return here
        stride = self._stride(program)
        x = last.x + stride * (last.x - first.x)
        if program.design.access.has_latency:
            return replace(here, x=x, scores=program.design.scores(x[: program.design.size]))
        return replace(here, x=x, scores=last.scores + stride * (last.scores - first.scores))

    def width(self, program: Problem) -> float:
        """Of a band that should hold the rows that will cross a hinge's kink."""
        if len(self.optima) < 2 or not (stride := self._stride(program)):
            return FIRST_WIDTH / 4
        moved = float(np.linalg.norm((self.optima[1].x - self.optima[0].x)[: program.design.n_features]))
        return float(np.clip(0.25 * stride * moved, _NARROWEST_START, FIRST_WIDTH / 4))


def _coefficient(program: Problem) -> float:
    return sum(term.coefficient or 0.0 for term in program.losses)
