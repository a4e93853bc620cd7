"""A start for Newton's method: the optimum for a sample of the rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...compile.problem import Problem
from ...core.passes import over_rows, stacked
from ...core.types import Matrix
from ...losses.term import RowTerm
from ..base import Settings
from .newton import Iterate, Newton
from .smoothing import FIRST_WIDTH, smoothed

_SAMPLE_RATIO = 8


def sample_widths(program: Problem) -> list[float]:
    """The bands that a sample goes through. Where a pass is a round trip, it saves some by going further."""
    is_kinked = any(term.loss.is_kinked for term in program.losses)
    return [FIRST_WIDTH, FIRST_WIDTH / 4] if program.design.access.has_latency and is_kinked else [FIRST_WIDTH]


def warm_start(program: Problem, settings: Settings) -> Iterate:
    """The origin, unless the sample's optimum beats it."""
    origin, design = Iterate.origin(program), program.design
    count = design.n_rows // _SAMPLE_RATIO
    if not program.losses or count < max(20 * design.size, 1_000) or any(t.price is None for t in program.losses):
        return origin
    solve = partial(_optimum, program, settings.beside_the_rows(design), sample_widths(program))
    found = over_rows(
        _sample, program, min(count, design.most_in_one_place) / design.n_rows, merge=stacked, finish=solve
    )
    found = replace(found, feasible=found.feasible and not len(program.bounds))
    if any(term.loss.is_kinked for term in program.losses):
        start = replace(found, scores=design.scores(found.x[: design.size]), hessian=None)
    else:
        start = Newton(program, settings, None).surveyed(found)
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
    return replace(found, scores=np.zeros(0), survey=None)
