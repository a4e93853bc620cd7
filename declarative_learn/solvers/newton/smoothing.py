"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ...common.types import Array, Matrix
from ...compile.candidate import Outcome
from ...compile.problem import Problem
from ...data.passes import over_rows, stacked
from ...statement.terms import RowTerm
from ..base import Settings
from .steps import Iterate, Newton
from .working_set import BoundRows, band_size

_SHRINK = 4.0
_REACH = 6.0  # widths; rows further than this from the kink seldom cross it while the band shrinks once
_NARROWEST = 1e-6
_Split = tuple[Matrix, RowTerm, Array, Array, float]


def smoothed(problem: Problem, width: float) -> Problem:
    return replace(problem, losses=tuple(replace(term, loss=term.loss.smoothed(width)) for term in problem.losses))


def narrow_the_band(
    problem: Problem,
    start: Iterate,
    width: float,
    bounds: BoundRows | None,
    settings: Settings,
    is_close: bool,
    crowd: float = np.inf,
) -> tuple[Iterate, float]:
    """A point near the optimum, and the width at which few enough rows are left in the band."""
    here = start
    while True:
        if is_close and (found := _narrowed_on_near_rows(problem, here, width, settings, crowd)):
            here, width, is_settled = found
            if is_settled:
                return here, width
        here, candidate = Newton(smoothed(problem, width), settings, bounds).descend(
            here, _precision(width), 12, exact_hessians=True
        )
        if candidate.outcome is Outcome.INFEASIBLE:
            if width < 1e-2 or all(term.coefficient is not None for term in problem.losses):
                return here, width
            width /= _SHRINK**2  # smoothing overstates a capped hinge
            continue
        before, crowd, is_close = crowd, rows_in_band(problem, here, width), True
        # Where many rows lie exactly on the margin, the band never thins.
        stalled = width < 1e-2 and crowd > 0.7 * before
        is_own = all(not 0 < term.loss.band < width / _SHRINK for term in problem.losses)
        is_settled = (crowd <= band_size(problem, here.x) or stalled) and is_own
        if is_settled or width < _NARROWEST or settings.expired:
            return here, width
        width /= _SHRINK


def _precision(width: float) -> float:
    return 1e-2 * min(width, 1.0) ** 2


def _narrowed_on_near_rows(
    problem: Problem, here: Iterate, width: float, settings: Settings, crowd: float
) -> tuple[Iterate, float, bool] | None:
    """Go on with the rows near a lone hinge's kink alone, if they are few. The others add up to a linear term.

    Gives the point, its width, and whether the far rows all kept their sides.
    """
    term, design = problem.losses[0], problem.design
    is_lone_hinge = len(problem.losses) == 1 and term.loss.is_kinked and term.coefficient and not len(problem.bounds)
    if not is_lone_hinge or design.n_rows * design.size < 50_000:
        return None
    most = min(design.n_rows / 4, design.most_in_one_place)
    if design.access.has_latency:
        if crowd > 2 * most:  # that band was four times as wide, so this leaves a reach of two widths
            return None
    elif not 0 < np.count_nonzero(np.abs(term.short(here.scores)) < _REACH * width) < most:
        return None
    narrow = partial(
        _narrowed_part, problem, replace(here, evaluation=None), width, settings.beside_the_rows(design), crowd
    )
    about = problem, here.scores, _REACH * width, most / design.n_rows
    if not (narrowed := over_rows(_split, *about, merge=(stacked, stacked, stacked, np.add, np.add), finish=narrow)):
        return None
    found, last, promised = narrowed
    there = replace(found, scores=design.scores(found.x[: design.size]))
    whole = _value(problem, there, last)
    if whole - promised <= _precision(last) * abs(whole):
        return there, last, True
    return (there, width, False) if _value(problem, there, width) < _value(problem, here, width) else None


def _split(problem: Problem, scores: Array, reach: float, share: float) -> _Split:
    """The near rows, at most `share` of all, with their term and scores. Then the slope and constant of the others'."""
    term, design = problem.losses[0], problem.design
    short, most = term.short(scores), math.ceil(share * design.n_rows)
    rows = np.flatnonzero(np.abs(short) < reach)
    if len(rows) > most:
        rows = np.sort(rows[np.argpartition(np.abs(short[rows]), most)[:most]])
    multipliers = np.where(short > 0, term.loss.high, term.loss.low) * term.weights
    multipliers[rows] = 0.0
    slope, constant = -design.combine(multipliers * term.signs), float(multipliers @ term.levels)
    return design.raw_rows(rows), term[rows], scores[rows], slope, constant


def _narrowed_part(
    problem: Problem,
    here: Iterate,
    width: float,
    settings: Settings,
    crowd: float,
    split: _Split,
) -> tuple[Iterate, float, float] | None:
    """The near rows' point, its width, and its objective."""
    X, near, scores, slope, constant = split
    if not len(scores):
        return None
    part = beside_a_line(problem, X, near, slope, constant)
    found, last = narrow_the_band(part, replace(here, scores=scores), width, None, settings, False, crowd)
    return replace(found, scores=np.zeros(0), evaluation=None), last, _value(part, found, last)


def beside_a_line(problem: Problem, X: Matrix, term: RowTerm, slope: Array, constant: float) -> Problem:
    """With its lone loss on these rows only, and slope @ theta + constant in place of the others."""
    coefficient, costs = term.coefficient or 0.0, problem.conic.c.copy()
    costs[: len(slope)] += coefficient * slope
    conic = replace(problem.conic, c=costs, constant=problem.conic.constant + coefficient * constant)
    return replace(problem.on_rows(X, (term,)), conic=conic)


def _value(problem: Problem, point: Iterate, width: float) -> float:
    return Newton(smoothed(problem, width), Settings(), None).objective(point.x, point.scores)


def rows_in_band(problem: Problem, here: Iterate, width: float) -> int:
    """Equal ones count once."""
    if here.evaluation and here.evaluation.curved_rows is not None and all(t.loss.is_kinked for t in problem.losses):
        return here.evaluation.curved_rows  # ties across blocks are counted too, but it saves a round trip
    return over_rows(_count_in_band, problem, here.scores, width)


def _count_in_band(problem: Problem, scores: Array, width: float) -> int:
    shorts = ((term.short(scores), term.weights > 0) for term in problem.losses if term.loss.is_kinked)
    return sum(len(np.unique(short[(np.abs(short) < width) & counts])) for short, counts in shorts)
