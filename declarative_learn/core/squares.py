"""A sum of squared errors over many rows, reduced to as many terms as there are unknowns."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp

from .design import Design
from .types import Array

_CLEAR = 1e-8  # the Gram matrix gives an eigenvalue of this share of its largest to enough digits
_COLLINEAR = 1e-11  # a singular value below this share of the largest is rounding


class Squares:
    """The error at theta is `least` + ‖root @ (theta - best)‖². Of equal fits, `best` has the smallest ‖w‖."""

    def __init__(self, design: Design, weights: Array, targets: Array) -> None:
        self._design, self._weights = design, weights
        self.mean = float(np.average(targets, weights=weights)) if design.intercept else 0.0
        self._targets = targets - self.mean
        self.total = float(weights @ self._targets**2)
        sizes, vectors = self._from_gram() or self._from_rows()
        self.root, self._inverse = (vectors[:, : len(sizes)] * sizes).T, vectors[:, : len(sizes)] / sizes
        theta = self._step(np.zeros(design.size))[0]
        theta = self._smallest(self._step(theta)[0], vectors[:, len(sizes) :])
        for _ in range(2):  # each pass over the rows wins back digits that the factor lost
            self.best = theta
            theta, self.least, self.excess = self._step(theta)
        self.best[design.n_features :] += self.mean

    def _step(self, theta: Array) -> tuple[Array, float, float]:
        """Newton's step from theta; and the error at theta, and its excess over the least, both from the rows."""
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
        if not idle.size:
            return theta
        d, scale = self._design.n_features, self._design.scale
        idle = idle * (np.linalg.norm(idle, axis=1, keepdims=True) > 1e-9)  # units would magnify mere rounding
        return theta - idle @ np.linalg.lstsq(idle[:d] / scale[:, None], theta[:d] / scale)[0]
