"""A start for Newton's method along a path of C, from the last few optima."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...common.types import Array
from ...compile.problem import Problem
from .steps import FIRST_WIDTH, Iterate

MOST_OPTIMA = 4


@dataclass(frozen=True)
class Optimum:
    point: Iterate
    coefficient: float  # of the losses
    penalty_slope: Array  # the losses' gradient balances it, and so is known without a pass


def path_start(problem: Problem, optima: tuple[Optimum, ...]) -> Iterate:
    """Its band should hold the rows that will cross a kink."""
    points, design = [each.point for each in optima], problem.design
    last, moves = points[-1], np.diff([each.x for each in points], axis=0)
    move = (shares := _shares(problem, optima, moves[:, : design.size])) @ moves
    width = np.clip(np.linalg.norm(move[: design.n_features]) / 4 if len(moves) else np.inf, 1e-4, FIRST_WIDTH / 4)
    hessian = None if last.hessian is None else last.hessian * problem.loss_coefficient / optima[-1].coefficient
    here = replace(last, steps=0, evaluation=None, hessian=hessian, coefficients={}, width=float(width))
    if len(problem.conic.b) or len(problem.bounds) or not move.any():  # going on could leave the constraints
        return here
    if design.access.has_latency:
        return replace(here, x=last.x + move, scores=design.scores((last.x + move)[: design.size]))
    changes = (share * (b.scores - a.scores) for share, (a, b) in zip(shares, pairwise(points), strict=True))
    return replace(here, x=last.x + move, scores=sum(changes, last.scores))


def _shares(problem: Problem, optima: tuple[Optimum, ...], moves: Array) -> Array:
    """Of each move in the next: the best, if the gradient goes on changing as it did. It may at most double."""
    lengths = np.linalg.norm(moves, axis=1)
    if not len(moves) or not lengths.all():
        return np.zeros(len(moves))
    along, coefficient = moves / lengths[:, None], problem.loss_coefficient
    slopes = np.array(
        [problem.penalty_slope(o.point.x) - coefficient / o.coefficient * o.penalty_slope for o in optima]
    )
    shares = -np.linalg.lstsq(along @ np.diff(slopes, axis=0).T / lengths, along @ slopes[-1], rcond=1e-6)[0]
    return np.asarray(shares / lengths / max(np.linalg.norm(shares @ along) / (2 * lengths[-1]), 1.0))
