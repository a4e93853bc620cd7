"""A sum of squared errors over many rows, reduced to as many terms as there are unknowns."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from .compiled import RowProgram
from .conic import widened
from .design import Design
from .errors import UnsupportedError
from .lowered import Lowered, Multipliers
from .process import cached_property
from .standardised import Compiled
from .threads import own_threads
from .types import Array

MAX_COLUMNS = 5_000
_CLEAR = 1e-8  # the Gram matrix gives an eigenvalue of this share of its largest to enough digits
_ROUNDING = 3e-13  # of a target; rounding w and b would cost a smaller error more than a millionth
_COLLINEAR = 1e-11  # a singular value below this share of the largest is rounding


class Squares:
    """The error at theta is `least` + ‖root @ (theta - best)‖². Of equal fits, `best` has the smallest ‖w‖.

    theta's scores are measured from `mean`.
    """

    def __init__(self, design: Design, weights: Array, targets: Array) -> None:
        self._design, self._weights = design, weights
        self.mean = float(np.average(targets, weights=weights)) if design.intercept else 0.0
        self._targets = targets - self.mean
        sizes, vectors = self._from_gram() or self._from_rows()
        self.root, self._inverse = (vectors[:, : len(sizes)] * sizes).T, vectors[:, : len(sizes)] / sizes
        theta = self._inverse @ (design.combine(weights * self._targets) @ self._inverse)
        if (idle := vectors[:, len(sizes) :]).size:
            theta = self._smallest(self._step(theta)[0], idle)
        for _ in range(3):  # each pass over the rows wins back digits that the factor lost
            theta, error, gain = self._step(theta)
            if gain <= 1e-18 * error:
                break
        self.best, self.least = theta, max(error - gain, 0.0)

    def _step(self, theta: Array) -> tuple[Array, float, float]:
        """Newton's step from theta, the error at theta, and what the step gains, all from the rows."""
        errors = self._design.scores(theta) - self._targets
        slope = self._design.combine(self._weights * errors) @ self._inverse
        return theta - self._inverse @ slope, float(self._weights @ errors**2), float(slope @ slope)

    def _from_gram(self) -> tuple[Array, Array] | None:
        """Singular values that are not 0, and all right singular vectors. None if squaring has lost some."""
        design = self._design
        if design.n_rows < design.size:
            return None
        values, vectors = np.linalg.eigh(design.gram(self._weights))
        values, vectors = values[::-1], vectors[:, ::-1]
        rank = np.count_nonzero(values > _CLEAR * values[0])
        if rank < design.size:
            probe = vectors[:, rank:] @ np.random.default_rng(0).uniform(1, 2, design.size - rank)
            if self._weights @ design.scores(probe) ** 2 > _COLLINEAR**2 * values[0]:
                return None
        return np.sqrt(values[:rank]), vectors

    def _from_rows(self) -> tuple[Array, Array]:
        design, rows = self._design, np.flatnonzero(self._weights)
        triangle: Any = np.zeros((0, design.size))
        for part in np.array_split(rows, len(rows) // max(4 * design.size, 4096) + 1):
            block = design.take(part, np.sqrt(self._weights[part]))
            triangle = np.linalg.qr(np.vstack([triangle, block.toarray() if sp.issparse(block) else block]), mode="r")
        _, sizes, vectors = np.linalg.svd(triangle)
        return sizes[sizes > _COLLINEAR * sizes[0]], vectors.T

    def _smallest(self, theta: Array, idle: Array) -> Array:
        """`idle` spans the moves that change no score."""
        d, scale = self._design.n_features, self._design.scale
        idle = idle * (np.linalg.norm(idle, axis=1, keepdims=True) > 1e-9)  # units would magnify mere rounding
        return theta - idle @ np.linalg.lstsq(idle[:d] / scale[:, None], theta[:d] / scale)[0]


class CompiledSquares(Compiled):
    """Solvers want scores near 1, so these are measured from the targets' mean, in the targets' own unit.

    The error stands as ‖t‖². The variables t come last, and the equations that define them come first.
    """

    def __init__(self, lowered: Lowered) -> None:
        super().__init__(lowered)
        design, error = self.statement.data.design, lowered.squared_error
        assert error is not None and error.targets is not None and error.price is not None
        if design.n_features > MAX_COLUMNS:
            raise UnsupportedError(
                f"X has {design.n_features:,} columns, and the limit for least squares is {MAX_COLUMNS:,}. Select "
                "columns first, or use scikit-learn's Ridge or ElasticNet."
            )
        with own_threads():
            self.squares = Squares(design, error.weights, error.targets)
        self._error, self._price = error, error.price
        self._origin = np.zeros(lowered.conic.size)
        self._origin[design.n_features : design.size] = self.squares.mean
        self._origin[lowered.own_size :] = lowered.row_values(np.full(design.n_rows, self.squares.mean))
        self._origin[error.column] = self.squares.least
        # Errors can be tiny beside the targets and still be real, as when an end time is fitted to a start time.
        is_real = self.squares.least > _ROUNDING**2 * (error.weights @ error.targets**2)
        self._telling = self._price * self.squares.least if is_real else np.inf
        lowered.negligible = min(lowered.negligible, self._telling)

    @cached_property
    def program(self) -> RowProgram:
        stated, bounds, error, unit = self.lowered.conic, self.lowered.bounds, self._error, self.lowered.score_unit
        costs = stated.c + stated.P @ self._origin
        costs[error.column] = 0.0
        moved = replace(stated, c=costs, constant=stated.objective(self._origin), b=stated.b - stated.A @ self._origin)
        root = self.squares.root / np.sqrt(error.mass)
        conic, count = self._standardised(moved).with_variables(np.zeros(len(root))), len(root)
        defining = widened(sp.csr_array(root), conic.size) - sp.eye_array(count, conic.size, k=conic.size - count)
        curvature = np.append(np.zeros(conic.size - count), np.full(count, 2 * self._price * error.mass * unit**2))
        conic = replace(
            conic,
            P=sp.csr_array(conic.P + sp.diags_array(curvature)),
            A=sp.vstack([defining, conic.A], format="csr"),
            b=np.append(root @ self.squares.best / unit, conic.b),
            cones=replace(conic.cones, zero=conic.cones.zero + count),
        )
        lower = (bounds.lower - bounds.signs * self.squares.mean) / unit
        return RowProgram(
            conic, self.statement.data.design, (), replace(bounds, lower=lower), error.weights, self._telling
        )

    def unconstrained_optimum(self) -> Array:
        x = np.zeros(self.lowered.own_size + len(self.squares.root))
        x[: len(self.squares.best)] = self.squares.best / self.lowered.score_unit
        return x

    def to_stated(self, x: Array) -> Array:
        return (
            super().to_stated(self._without_idle_weights(x)[: self.lowered.own_size]) + self._origin[: len(self._units)]
        )

    def stated_multipliers(self, found: Multipliers) -> Multipliers:
        on_bounds = None if found.on_bounds is None else found.on_bounds / self.lowered.score_unit
        return replace(found, z=found.z[len(found.z) - len(self.lowered.conic.b) :], on_bounds=on_bounds)

    def _without_idle_weights(self, x: Array) -> Array:
        """A solver leaves any weight on a column that never varies. Take 0, if no constraint minds."""
        sizes = np.linalg.norm(self.squares.root, axis=0)
        idle = np.flatnonzero(sizes[: self.statement.data.n_features] <= 1e-13 * sizes.max(initial=0.0))
        if not x[idle].any():
            return x
        conic, moved = self.program.conic, x.copy()
        moved[idle] = 0.0
        before, after = (conic.cones.distance_outside(conic.b - conic.A @ each) for each in (x, moved))
        return moved if (after <= before + 1e-13).all() else x
