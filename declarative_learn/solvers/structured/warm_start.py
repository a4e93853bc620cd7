"""A start for Newton's method: the optimum for a sample of the rows."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.compiled import RowProgram
from ...core.design import Design, stacked
from ...core.losses import Hinge
from ...core.passes import over_rows
from ...core.row_bounds import RowBounds
from ...core.types import Array, Matrix
from ..base import Settings
from .newton import Iterate, Newton
from .smoothing import FIRST_WIDTH, smoothed

_SAMPLE_RATIO = 8
_MOST_CELLS = 4_000_000  # of a sample that is gathered on one worker
Sample = tuple[Matrix, tuple[Array, ...], tuple[Array, ...]]  # the rows, and each loss's weights and signs


def warm_start(program: RowProgram, settings: Settings) -> Iterate:
    """The origin, unless the sample's optimum beats it."""
    origin, design = Iterate.origin(program), program.design
    count = design.n_rows // _SAMPLE_RATIO
    if not program.losses or count < max(20 * design.size, 1_000) or any(t.price is None for t in program.losses):
        return origin
    quiet = replace(settings, verbose=False)
    if program.source:  # another machine's clock is not ours
        count, quiet = min(count, max(_MOST_CELLS // design.size, 20 * design.size)), Settings(settings.tol)
    solve = partial(_optimum, program, quiet)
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


def _sample(program: RowProgram, share: float) -> Sample:
    design = program.design
    random = np.random.default_rng(design.first_row)
    rows = np.sort(random.choice(design.n_rows, max(round(share * design.n_rows), 1), replace=False, shuffle=False))
    weights = tuple(term.weights[rows] * (design.n_rows / len(rows)) for term in program.losses)
    return design.raw_rows(rows), weights, tuple(term.signs[rows] for term in program.losses)


def _optimum(program: RowProgram, settings: Settings, sample: Sample) -> Iterate:
    X, weights, signs = sample
    terms = tuple(replace(t, weights=w, signs=s) for t, w, s in zip(program.losses, weights, signs, strict=True))
    small = RowProgram(program.conic, Design.over(program.design, X), terms, RowBounds.join([]), weights[0])
    newton = Newton(smoothed(small, FIRST_WIDTH), settings, None)
    found, _ = newton.descend(warm_start(small, settings), 1e-3, 8, exact_hessians=True)
    return replace(found, scores=np.zeros(0), survey=None)
