"""A bound on a smooth fit to a few columns, from its Hessian at one point. A search needs thousands of these.

A Newton decrement alone proves nothing. But where a loss's curvature changes by at most a known rate, the quadratic
model holds for as far as no row's score moves much, and each row's leverage says how far that is.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from ..common.process import cached_property
from ..common.types import Array
from ..numerics.exact import ROUNDOFF
from ..statement.terms import RowTerm

_PIVOT = 1e-10  # of a column's square; a Gram matrix's rounding hides less
_NULL = 2e-13  # of a combination's terms, for its columns to be taken as collinear


class LocalModel:
    """Of term(A @ theta) + ½ ridge @ theta², at one theta. The loss is never negative, and has a `curvature_rate`."""

    def __init__(self, A: Array, term: RowTerm, ridge: Array, theta: Array) -> None:
        self.A, self.term, self.ridge, self.theta = A, term, ridge, theta
        arguments = term.arguments(A @ theta)
        losses, slopes = term.loss.value_and_derivative(arguments, term.target)
        self._losses, self.slopes = term.weights * losses, term.signed_weights * slopes
        self.value, self._arguments = float(self._losses.sum() + 0.5 * ridge @ theta**2), arguments

    def at(self, theta: Array) -> LocalModel:
        return LocalModel(self.A, self.term, self.ridge, theta)

    @cached_property
    def curvatures(self) -> Array:
        return self.term.weights * self.term.loss.curvature(self._arguments, self.term.target)

    @cached_property
    def hessian(self) -> Array:
        weighted = self.A * np.sqrt(self.curvatures)[:, None]
        return weighted.T @ weighted + np.diag(self.ridge)

    @cached_property
    def _factored(self) -> tuple[Array, Array]:
        sizes = np.sqrt(self.hessian.diagonal()) + 1e-150
        if not len(sizes) or not np.isfinite(sizes).all():
            return np.zeros((len(sizes), 0)), np.arange(len(sizes))
        triangle, order, rank, _ = lapack.dpstrf(self.hessian / np.outer(sizes, sizes), tol=_PIVOT)
        root = np.zeros((len(sizes), rank))
        if rank:
            root[order[:rank] - 1] = np.triu(lapack.dtrtri(triangle[:rank, :rank])[0])
        return root / sizes[:, None], order[rank:] - 1

    @property
    def inverse_root(self) -> Array:
        """R, with R @ R.T the Hessian's inverse over a set of columns that spans the rest."""
        return self._factored[0]

    @cached_property
    def whitened_gradient(self) -> Array:
        return (self.slopes @ self.A + self.ridge * self.theta) @ self.inverse_root

    @cached_property
    def _radii(self) -> tuple[float, float] | None:
        """The decrement, rounding included; and the most that a move of length 1 can change a curvature's logarithm."""
        A, (root, dependent), sizes = self.A, self._factored, np.abs(self.A).max(axis=0, initial=0.0)
        if len(dependent):
            vectors = np.eye(len(sizes))[:, dependent]
            for _ in range(2):
                vectors -= root @ (root.T @ (A.T @ (self.curvatures[:, None] * (A @ vectors))))
            is_null = np.abs(A @ vectors).max(axis=0, initial=0.0) <= _NULL * (sizes @ np.abs(vectors))
            if not is_null.all() or self.ridge[dependent].any():
                return None
        rounding = (len(A) + 8) * ROUNDOFF * np.abs(self.slopes).sum() * sizes
        decrement = float(np.linalg.norm(self.whitened_gradient) + np.linalg.norm(rounding @ np.abs(root)))
        rate = self.term.loss.curvature_rate
        reach = rate and 1.01 * rate * float(np.sqrt(np.einsum("ij,ij->i", B := A @ root, B).max(initial=0.0)))
        return (decrement, reach) if decrement * reach <= 0.5 else None

    @property
    def is_proved(self) -> bool:
        return self._radii is not None

    def bound(self, distances: Array | float = 0.0) -> Array:
        """On the objective at all points that are at least so far from theta, in the Hessian's norm."""
        if self._radii is None:
            return np.zeros(np.shape(distances))
        (decrement, reach), distances = self._radii, np.asarray(distances) * (1 - 1e-4)
        x = reach * distances
        rise = distances**2 * np.where(x < 1e-3, 0.5 - x / 6, (np.expm1(-x) + x) / np.maximum(x, 1e-3) ** 2)
        gain = np.where(
            distances >= 2 * decrement, np.maximum(rise - decrement * distances, -(decrement**2)), -(decrement**2)
        )
        return np.maximum(self.value * (1 - (len(self.A) + 8) * ROUNDOFF) + gain, 0.0)

    def without_spent_rows(self, least: float) -> LocalModel:
        """Of an objective that lies under this one. Separated rows leave no curvature to prove anything with."""
        rows = np.flatnonzero(self._losses > least)
        return LocalModel(self.A[rows], self.term[rows], self.ridge, self.theta)
