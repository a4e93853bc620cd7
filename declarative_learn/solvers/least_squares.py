"""A sum of squares over many rows, reduced to as many terms as there are unknowns."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

import numpy as np
import scipy.sparse as sp

from ..common.errors import UnsupportedError
from ..common.types import Array, Matrix
from ..compile.candidate import Candidate, Outcome
from ..compile.problem import Problem
from ..data.design import Design
from ..data.passes import over_rows, per_row
from ..numerics.conic import ConicProgram, widened
from ..statement.terms import RowTerm
from .base import Method, Settings

MAX_COLUMNS = 5_000
_CLEAR = 1e-8  # the Gram matrix gives an eigenvalue of this share of its largest to enough digits
_COLLINEAR = 1e-11  # a singular value below this share of the largest is rounding


class LeastSquares(Method):
    """For a problem that has nothing else. Of equal fits, it gives the one with the smallest ‖w‖."""

    name = "least squares"
    needs_every_row = False

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        if (count := problem.design.n_features) > MAX_COLUMNS:
            raise UnsupportedError(
                f"X has {count:,} columns, and the limit for least squares without a penalty is {MAX_COLUMNS:,}. "
                "Select columns first, or add a penalty."
            )
        squares = _Squares(problem.design, term := problem.losses[0])
        # For standard errors: a root of the weighted Gram matrix's inverse, and the rows' total weight.
        state = squares.inverse / np.sqrt(2 * term.loss.bend), term.masses[0]
        return Candidate(Outcome.SOLVED, "solved", np.append(squares.best, squares.least), np.zeros(0), state=state)


def with_squares_reduced(problem: Problem) -> ConicProgram:
    """Each loss, which is quadratic, stands as ‖t‖². The variables t come last, and their equations come first."""
    conic = problem.conic
    for term in problem.losses:
        squares, coefficient = _Squares(problem.design, term), term.coefficient or 0.0
        size = np.sqrt(term.masses[0] / (2 * term.loss.bend))
        root, costs = squares.root / size, np.where(np.arange(conic.size) == term.column, 0.0, conic.c)
        conic = replace(conic, c=costs, constant=conic.constant + coefficient * squares.least).with_variables(
            np.zeros(len(root))
        )
        t = sp.eye_array(len(root), conic.size, k=conic.size - len(root), format="csr")
        conic = replace(
            conic,
            P=sp.csr_array(conic.P + 2 * coefficient * size**2 * (t.T @ t)),
            A=sp.vstack([widened(sp.csr_array(root), conic.size) - t, conic.A], format="csr"),
            b=np.append(root @ squares.best, conic.b),
            cones=replace(conic.cones, zero=conic.cones.zero + len(root)),
        )
    return conic


class _Squares:
    """The term at theta is `least` + ‖root @ (theta - best)‖²."""

    def __init__(self, design: Design, term: RowTerm) -> None:
        self._design, self._term, self._weights = design, term, per_row(np.divide, term.weights, 2 * term.loss.bend)
        sizes, vectors = self._from_gram() or self._from_rows()
        self.root, self.inverse = (vectors[:, : len(sizes)] * sizes).T, vectors[:, : len(sizes)] / sizes
        theta = self._step(np.zeros(design.size))[0]
        if (idle := vectors[:, len(sizes) :]).size:
            theta = self._smallest(self._step(theta)[0], idle)
        for _ in range(3):  # each pass over the rows wins back digits that the factor lost
            theta, error, gain = self._step(theta)
            if gain <= 1e-18 * error:
                break
        self.best, self.least = theta, max(error - gain, 0.0)

    def _step(self, theta: Array) -> tuple[Array, float, float]:
        """Newton's step from theta, the error at theta, and what the step gains, all from the rows."""
        error, gradient = over_rows(lambda design, term: term.swept(design, theta)[1:], self._design, self._term)
        slope = gradient @ self.inverse / 2
        return theta - self.inverse @ slope, error, float(slope @ slope)

    def _from_gram(self) -> tuple[Array, Array] | None:
        """Singular values that are not 0, and all right singular vectors. None if squaring has lost some."""
        design = self._design
        if design.n_rows < design.size:
            return None
        values, vectors = np.linalg.eigh(design.gram(self._weights))
        values, vectors = values[::-1], vectors[:, ::-1]
        rank = np.count_nonzero(values > _CLEAR * values[0])
        if rank < design.size:
            probe = design.scores(vectors[:, rank:] @ np.random.default_rng(0).uniform(1, 2, design.size - rank))
            if over_rows(lambda weights, moves: weights @ moves**2, self._weights, probe) > _COLLINEAR**2 * values[0]:
                return None
        return np.sqrt(values[:rank]), vectors

    def _from_rows(self) -> tuple[Array, Array]:
        _, sizes, vectors = np.linalg.svd(over_rows(_triangle_of, self._design, self._weights, merge=_triangle))
        return sizes[sizes > _COLLINEAR * sizes[0]], vectors.T

    def _smallest(self, theta: Array, idle: Array) -> Array:
        """`idle` spans the moves that change no score."""
        d, scale = self._design.n_features, self._design.scale
        idle = idle * (np.linalg.norm(idle, axis=1, keepdims=True) > 1e-9)  # units would magnify mere rounding
        return theta - idle @ np.linalg.lstsq(idle[:d] / scale[:, None], theta[:d] / scale)[0]


def _triangle(*blocks: Matrix) -> Array:
    return np.asarray(
        np.linalg.qr(np.vstack([each.toarray() if sp.issparse(each) else each for each in blocks]), mode="r")
    )


def _triangle_of(design: Design, weights: Array) -> Array:
    rows = np.flatnonzero(weights)
    parts = np.array_split(rows, len(rows) // max(4 * design.size, 4096) + 1)
    return reduce(_triangle, (design.take(part, np.sqrt(weights[part])) for part in parts), np.zeros((0, design.size)))
