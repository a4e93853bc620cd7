"""The perceptron that dilates space along each mistake (Shor's update), which opens up a thin cone of answers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dger
from scipy.sparse.linalg import norm

from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...numerics.conic import rescaled
from ..base import Settings
from .trace import Trace

MAX_COLUMNS = 5_000  # the dilation is a dense square matrix
_BOLDEST = 3.0
_RUNS = 5
_DIGITS = 40.0  # once every direction is stretched by about e^40, rounding is all that is left


def separate(problem: Problem, settings: Settings, max_iter: int | None) -> Candidate:
    """Each pass corrects the worst mistake. The rows are standardised, and of length 1."""
    design, bounds, trace = problem.design, problem.bounds, Trace(settings)
    points = sp.csr_array(design.take(bounds.rows, bounds.signs))
    lengths = norm(points, axis=1)
    points = rescaled(points, 1 / np.where(lengths > 0, lengths, 1.0), np.ones(design.size))
    best, fewest, due, passes, done = np.zeros(design.size), np.inf, 1, 0, False
    for passes, (theta, margins, done) in enumerate(islice(_passes(points), max_iter), 1):
        wrong = int(np.count_nonzero(margins <= 0))
        if done or wrong < fewest:
            best, fewest = theta, wrong
        if settings.expired:
            break
        if passes == due and not done:  # less and less often, which keeps the trace short
            trace.record(passes, float(np.maximum(-margins, 0.0) @ lengths), wrong, updates=passes - 1)
            due += passes // 20 + 1
    margins = bounds.signs * design.scores(best)[bounds.rows]
    trace.record(passes, float(np.maximum(-margins, 0.0).sum()), int((margins <= 0).sum()), updates=passes - 1)
    if (margins > 0).all() and bounds.lower.any():
        best = best * (bounds.lower / margins).max() * (1 + 1e-9)
    status = "separated" if done else "time limit" if settings.expired else f"stopped after {passes:,} passes"
    return Candidate(Outcome.SOLVED if done else Outcome.LIMIT, status, best, iterations=passes, trace=trace.frame())


def _passes(points: Matrix) -> Iterator[tuple[Array, Array, bool]]:
    """The weights at each pass, their margins, and whether they separate.

    A bold dilation is fast but can lose the cone, so each run that fails is followed by a gentler one.
    """
    size = points.shape[1]
    for stretch in _BOLDEST ** (0.5 ** np.arange(_RUNS)):
        theta, B = np.zeros(size), np.eye(size)  # in the dilated space a point p is pB
        for _ in range(int(_DIGITS * size / np.log(stretch))):
            margins = points @ theta
            worst = margins.argmin()
            done = bool(margins[worst] > 1e-14 * np.abs(theta).max())
            yield theta, margins, done
            if done:
                return
            span = slice(points.indptr[worst], points.indptr[worst + 1])
            mistake = points.data[span] @ B[points.indices[span]]
            if not (length := np.linalg.norm(mistake)) > 1e-100:
                break
            mistake /= length
            direction = B @ mistake
            # The sum of the mistakes so far, seen from the new space, and this one added to it.
            theta = theta + (1 - (1 - stretch**-2) * margins[worst] / length) * direction
            B = dger(1 / stretch - 1, mistake, direction, a=B.T, overwrite_a=True).T
