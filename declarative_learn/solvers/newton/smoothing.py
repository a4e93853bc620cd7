"""Find which rows lie near a hinge's kink, by Newton's method on the hinge smoothed over a shrinking band."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...data.passes import MANY_CELLS, over_rows, per_row, stacked
from ...statement.terms import RowTerm
from ..base import Settings
from .steps import Iterate, Newton
from .working_set import BoundRows, band_size, overridden

SHRINK = 4.0
_REACH = 6.0  # widths; rows further than this from the kink seldom cross it while the band shrinks once
_NARROWEST, _LEEWAY = 1e-6, 50.0
_MOST_PARTS = 3
_ROUNDING = 1e-12  # of the objective, summed in two ways
_Split = tuple[Array, Matrix, RowTerm, Array, Array, float]
Finish = Callable[[Problem, Iterate, BoundRows | None, Settings], tuple[Iterate, Candidate]]


def smoothed(problem: Problem, width: float) -> Problem:
    return replace(problem, losses=tuple(replace(term, loss=term.loss.smoothed(width)) for term in problem.losses))


def narrow_the_band(
    problem: Problem,
    here: Iterate,
    bounds: BoundRows | None,
    settings: Settings,
    finish: Finish,
    is_close: bool,
    crowd: float = np.inf,
) -> tuple[Iterate, Candidate | None]:
    """A point whose band holds few enough rows to `finish` from. With a candidate, that has been done already."""
    width = here.width
    while True:
        if is_close and (found := _on_near_rows(problem, replace(here, width=width), settings, finish, crowd)):
            here, exact, is_settled = found
            if is_settled:
                return here, exact
        here, candidate = Newton(smoothed(problem, width), settings, bounds).descend(
            here, _precision(width), 12, exact_hessians=True, leeway=_LEEWAY
        )
        if candidate.outcome is Outcome.INFEASIBLE:
            if width < 1e-2 or all(term.coefficient is not None for term in problem.losses):
                break
            width /= SHRINK**2  # smoothing overstates a capped hinge
            continue
        before, crowd, is_close = crowd, rows_in_band(problem, here, width), True
        # Where many rows lie exactly on the margin, the band never thins.
        stalled = width < 1e-2 and crowd > 0.7 * before
        is_own = all(not 0 < term.loss.band < width / SHRINK for term in problem.losses)
        is_settled = (crowd <= band_size(problem, here.x) or stalled) and is_own
        if is_settled or width < _NARROWEST or settings.expired:
            break
        here, width = before_narrowing(problem, here, width, crowd, settings), width / SHRINK
    return replace(here, width=width), None


def before_narrowing(problem: Problem, here: Iterate, width: float, crowd: float, settings: Settings) -> Iterate:
    """While a band holds a good share of the rows, the optimum moves with its width, as if no row left it.

    An ordinary step would count only on the rows that are in the narrower band already, and there may be none.
    """
    is_plain = not len(problem.bounds) and all(term.coefficient and term.loss.width == 1 for term in problem.losses)
    if 3 * crowd < problem.design.n_rows or not is_plain or not here.feasible or problem.design.access.has_latency:
        return here
    narrower = smoothed(problem, width / SHRINK)
    held = map(partial(_held, here.scores), narrower.losses, smoothed(problem, width).losses)
    return Newton(narrower, settings, None).step_by(here, *zip(*held, strict=True))


def _held(scores: Array, term: RowTerm, wider: RowTerm) -> tuple[Array, Array]:
    """The gradient by each score, and the objective's curvature, if the rows in the wider band stay on the parabola."""
    slopes, curvatures, bend = term.slopes(scores), wider.curvatures(scores), term.loss.bend
    if bend != wider.loss.bend:
        slopes = np.where(curvatures > 0, term.short(scores) / -bend, slopes)
        curvatures *= wider.loss.bend / bend
    return term.signed_weights * slopes, (term.coefficient or 0.0) * curvatures


def _precision(width: float) -> float:
    return 1e-2 * min(width, 1.0) ** 2


def _on_near_rows(
    problem: Problem, here: Iterate, settings: Settings, finish: Finish, crowd: float
) -> tuple[Iterate, Candidate | None, bool] | None:
    """Go on with the rows near a lone hinge's kink alone, if they are few. The others add up to a linear term.

    Gives the point, its candidate if it is the optimum, and whether the far rows all but kept their sides.
    """
    term, design, width = problem.losses[0], problem.design, here.width
    is_lone_hinge = len(problem.losses) == 1 and term.loss.is_kinked and term.coefficient and not len(problem.bounds)
    if not is_lone_hinge or design.n_rows * design.size < 50_000:
        return None
    most = min(design.n_rows / 4, design.most_in_one_place)
    if design.access.has_latency:
        if crowd > 2 * most:  # that band was four times as wide, so this leaves a reach of two widths
            return None
    elif not 0 < np.count_nonzero(np.abs(term.short(here.scores)) < _REACH * width) < most:
        return None
    start, quietly, strays = replace(here, evaluation=None), settings.beside_the_rows(design), None
    solve = partial(_solved_part, problem, start, quietly, finish, crowd)
    for _ in range(_MOST_PARTS):
        about = problem, here.scores, _REACH * width, strays, most / design.n_rows
        if not (part := over_rows(_split, *about, merge=(stacked,) * 4 + (np.add, np.add), finish=solve)):
            return None
        there = replace(part.point, scores=design.scores(part.point.x[: design.size]))
        whole = _value(problem, there, 0.0 if part.candidate else there.width)
        settings.report(f"step {there.steps:>3}  relaxation {part.objective:<17.12g}  rows {part.count}")
        if part.candidate and whole - part.objective <= _ROUNDING * abs(whole):
            slopes = per_row(overridden, design, None, per_row(RowTerm.slopes, term, here.scores), *part.new_slopes)
            return there, replace(part.candidate, slopes={term.column: slopes}), True
        if whole - part.objective <= _precision(there.width) * abs(whole):
            return there, None, True
        if design.access.has_latency:
            break
        # A rare column's weight may have run off, for want of near rows to hold it. Then its rows join them.
        moved = np.abs(there.scores - here.scores) > _REACH * width / 2
        if np.count_nonzero(strays := moved if strays is None else strays | moved) > most / 8:
            break
    return (there, None, False) if _value(problem, there, width) < _value(problem, here, width) else None


def _split(problem: Problem, scores: Array, reach: float, strays: Array | None, share: float) -> _Split:
    """The near rows, at most `share` of all: positions, cells, term and scores. Then the line that sums the others."""
    term, design = problem.losses[0], problem.design
    distances, most = np.abs(term.short(scores)), math.ceil(share * design.n_rows)
    if strays is not None:
        distances[strays] = 0.0
    rows = np.flatnonzero(distances < reach)
    if len(rows) > most:
        rows = np.sort(rows[np.argpartition(distances[rows], most)[:most]])
    lines = term.weights * term.slopes(scores)
    lines[rows] = 0.0
    slope, constant = design.combine(lines * term.signs), -float(lines.dot(term.levels))
    return rows + design.first_row, design.raw_rows(rows), term[rows], scores[rows], slope, constant


@dataclass(frozen=True)
class _Part:
    """The near rows' answer. It holds nothing for each of them, since it may have to travel."""

    point: Iterate
    objective: float
    count: int
    candidate: Candidate | None  # if the point is their exact optimum
    new_slopes: tuple[Array, Array]  # the rows whose slope is then not that of their side before, and their slopes


def _solved_part(
    problem: Problem, here: Iterate, settings: Settings, finish: Finish, crowd: float, split: _Split
) -> _Part | None:
    rows, X, near, scores, slope, constant = split
    if not len(rows):
        return None
    part, design, before = beside_a_line(problem, X, near, slope, constant), problem.design, near.slopes(scores)
    found, exact = narrow_the_band(part, replace(here, scores=scores), None, settings, finish, False, crowd)
    # To finish here saves two passes over all the rows, but is in vain if a far row has crossed.
    has_stayed = np.abs(found.x - here.x)[: design.size].max() < _REACH * here.width
    if exact is None and has_stayed and (design.n_rows * design.size > MANY_CELLS or design.access.has_latency):
        point, candidate = finish(part, found, None, settings)
        if candidate.outcome is Outcome.SOLVED:
            found, exact = point, candidate
    slopes, objective = before, _value(part, found, 0.0 if exact else found.width)
    if exact is not None:
        slopes, exact = exact.slopes[near.column], replace(exact, slopes={})
    changed, point = np.flatnonzero(slopes != before), replace(found, scores=np.zeros(0), evaluation=None)
    return _Part(point, objective, len(rows), exact, (rows[changed], slopes[changed]))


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
