"""A start for Newton's method, from the optimum on a sample of the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...common.types import Array, Matrix
from ...compile.problem import Problem
from ...data.passes import over_rows, stacked
from ...statement.terms import RowTerm
from ..base import Settings
from .smoothing import SHRINK, before_narrowing, rows_in_band, smoothed
from .steps import Iterate, Newton

NARROWEST_START = 1e-2
_BAND = 8.0  # times √(rows · columns) of a sample lie within its error of a kink
_Sample = tuple[Matrix, tuple[RowTerm, ...]]
Start = Callable[[Problem, Settings], Iterate]


def sample_start(problem: Problem, settings: Settings, count: int, start_of: Start) -> Iterate:
    """The origin, unless the optimum of `count` rows beats it. `start_of` says where the sample itself starts."""
    origin, design = Iterate.origin(problem), problem.design
    solve = partial(_optimum, problem, settings.beside_the_rows(design), start_of)
    found = over_rows(_sample, problem, count / design.n_rows, merge=stacked, finish=solve)
    found = replace(found, feasible=found.feasible and not len(problem.bounds))
    if not all(term.loss.is_smooth for term in problem.losses):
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


def _sample(problem: Problem, share: float) -> _Sample:
    design = problem.design
    random = np.random.default_rng(design.first_row)
    count = design.n_rows // design.width
    edges = np.linspace(0, count, max(round(share * count), 1) + 1).astype(int)  # one row from each stretch
    rows = design.entries(edges[:-1] + (random.random(len(edges) - 1) * np.diff(edges)).astype(int))
    terms = (term[rows] for term in problem.losses)
    return design.raw_rows(rows), tuple(replace(t, weights=t.weights * (design.n_rows / len(rows))) for t in terms)


def _optimum(problem: Problem, settings: Settings, start_of: Start, sample: _Sample) -> Iterate:
    """Kinks are smoothed down to about the sample's own error. A narrower band would tell nothing of the other rows."""
    small = problem.on_rows(*sample)
    found, enough = start_of(small, settings), _BAND * np.sqrt(small.design.size * small.design.n_rows)
    while True:
        width = found.width
        precision = 2e-2 if rows_in_band(small, found, width / 2) > 2 * enough else 1e-3  # only the last need be close
        found, _ = Newton(smoothed(small, width), settings, None).descend(
            found, precision, 8, exact_hessians=True, leeway=15.0
        )
        crowd = rows_in_band(small, found, width)
        found = replace(before_narrowing(small, found, width, crowd, settings), width=width / SHRINK)
        if width < NARROWEST_START or crowd <= enough:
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
