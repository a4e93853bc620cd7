"""One class inside an ellipsoid, as a semidefinite program."""

from __future__ import annotations

from math import isqrt
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.errors import SolverError
from ..common.types import Array, Expression
from ..models.estimator.docstrings import documented
from ..program.builder import Program
from .enclosure import Enclosure, drawn_in
from .lifts import EllipseLift

_MAX_COLUMNS = 50
_ROUNDNESS = 1e-3  # a soft fit's least eigenvalue, as a share of the mean: without it most optima are cylinders


def _curvature(w: Expression) -> Expression:
    """Q, from the weights of the lift's d + d(d + 1)/2 columns."""
    d = (isqrt(9 + 8 * w.size) - 3) // 2
    i, j = np.triu_indices(d)
    position = np.zeros((d, d), int)
    position[i, j] = position[j, i] = d + np.arange(len(i))
    entries = cp.reshape(w[position.ravel()], (d, d), order="C")
    return cp.multiply(np.where(np.eye(d), -1.0, -np.sqrt(0.5)), entries)


@documented("classes_", "solution_")
class EllipseClassifier(Enclosure):
    """`classes_[1]` inside the ellipsoid (x - center_)ᵀ matrix_ (x - center_) < 1. Hard, or soft with `C`.

    The score is 1 less the square root of that form. `matrix_` is positive definite.

    Parameters
    ----------
    C : float or None, default=None
        The weight of the hinge loss. None or `inf` allows no mistakes.

    Attributes
    ----------
    center_ : ndarray of shape (n_features,)
        The centre of the ellipsoid.
    matrix_ : ndarray of shape (n_features, n_features)
        Its quadratic form, in the units of the columns.
    """

    _shape = "ellipsoid"
    _lift = EllipseLift()

    def _local(self, offsets: Array, inside: Array, shares: Array) -> Array:
        """Whitened, so that neither the columns' units nor their correlation make the ellipsoid thin."""
        if (d := offsets.shape[1]) > _MAX_COLUMNS:
            raise ValueError(
                f"X has {d:,} columns, and EllipseClassifier takes at most {_MAX_COLUMNS}. Reduce them first "
                "(sklearn.decomposition.PCA), or use CircleClassifier."
            )
        sizes = [np.unique(column[column > 0]) for column in np.abs(offsets).T]
        typical = [size[(len(size) - 1) // 2] if len(size) else 1.0 for size in sizes]
        units = np.maximum(np.abs(offsets[inside]).max(axis=0), typical)
        weighted = drawn_in(offsets / units, inside) * np.sqrt(shares)[:, None]
        _, spreads, directions = np.linalg.svd(np.vstack([weighted, np.zeros((d, d))]), full_matrices=False)
        # `matrix_` squares these ratios, so it could not hold a direction that is any thinner.
        spreads = np.where(spreads > 1e-7 * spreads[0], spreads, spreads[0] or 1.0)
        return (directions.T / spreads) @ directions / units[:, None]

    def _curve(self, p: Program) -> None:
        Q = _curvature(p.w)
        d = Q.shape[0]
        # A hard separator can be scaled up freely, so asking for I in place of "definite" excludes no ellipsoid.
        least = 1.0 if self._is_hard else _ROUNDNESS * cp.trace(Q) / d
        p.subject_to(Q >> least * np.eye(d), name="curvature")

    def _region(self, w: Array, b: float, origin: Array, axes: Array) -> dict[str, Any]:
        Q, linear = _curvature(cp.Constant(w)).value, w[: len(origin)]
        values, vectors = np.linalg.eigh(Q)
        self._require_curved(values.mean(), w, b)
        if not values[0] > 0:
            raise SolverError('The solver\'s matrix is not positive definite. Lower tol, or use solver="auto".')
        center = np.linalg.solve(Q, linear / 2)
        peak = b + linear @ center / 2
        self._require_not_empty(peak)
        root = axes @ vectors * np.sqrt(values / peak)
        sizes = np.abs(axes).max(axis=1)
        shift = np.linalg.solve((axes / sizes[:, None]).T, center) / sizes
        return {"center_": origin + shift, "matrix_": root @ root.T}

    def _depth(self, X: Array, region: dict[str, Any]) -> Array:
        offsets = X - region["center_"]
        return 1 - np.sqrt(np.maximum(np.einsum("ij,ij->i", offsets @ region["matrix_"], offsets), 0.0))
