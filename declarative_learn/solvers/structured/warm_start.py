"""A start for Newton's method: the optimum for a sample of the rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.compiled import RowProgram
from ...core.design import stacked
from ...core.losses import Hinge
from ...core.passes import over_rows
from ..base import Settings
from .gathered import Gathered, gather, most_on_a_worker, program_on
from .newton import Iterate, Newton
from .smoothing import FIRST_WIDTH, smoothed

_SAMPLE_RATIO = 8


def sample_widths(program: RowProgram) -> list[float]:
    """The bands that a sample goes through. Where a pass is a round trip, it saves some by going further."""
    is_kinked = any(isinstance(term.loss, Hinge) for term in program.losses)
    return [FIRST_WIDTH, FIRST_WIDTH / 4] if program.source and is_kinked else [FIRST_WIDTH]


def warm_start(program: RowProgram, settings: Settings) -> Iterate:
    """The origin, unless the sample's optimum beats it."""
    origin, design = Iterate.origin(program), program.design
    count = design.n_rows // _SAMPLE_RATIO
    if not program.losses or count < max(20 * design.size, 1_000) or any(t.price is None for t in program.losses):
        return origin
    quiet = replace(settings, verbose=False)
    if program.source:  # another machine's clock is not ours
        count, quiet = min(count, most_on_a_worker(design)), Settings(settings.tol)
    solve = partial(_optimum, program, quiet, sample_widths(program))
    found = over_rows(_sample, program, count / design.n_rows, merge=stacked, finish=solve)
    found = replace(found, feasible=found.feasible and not len(program.bounds))
    if any(isinstance(term.loss, Hinge) for term in program.losses):
        start = replace(found, scores=design.scores(found.x[: design.size]), hessian=None)
    else:
        start = Newton(program, settings, None).surveyed(found)
    if len(program.conic.b):
        return start
    at_origin = origin.x.copy()
    for term in program.losses:
        at_origin[term.column] = term.mass * term.loss.value(np.zeros(1))[0]
    better = program.conic.objective(program.tightened(start.x, start.scores)) < program.conic.objective(at_origin)
    return start if better else origin


def _sample(program: RowProgram, share: float) -> Gathered:
    design = program.design
    random = np.random.default_rng(design.first_row)
    rows = np.sort(random.choice(design.n_rows, max(round(share * design.n_rows), 1), replace=False, shuffle=False))
    return gather(program, rows, design.n_rows / len(rows))


def _optimum(program: RowProgram, settings: Settings, widths: list[float], sample: Gathered) -> Iterate:
    small = program_on(program, sample)
    found = warm_start(small, settings)
    for width in widths:
        found, _ = Newton(smoothed(small, width), settings, None).descend(found, 1e-3, 8, exact_hessians=True)
    return replace(found, scores=np.zeros(0), survey=None)
