"""Newton's equations, (D + A' W A) x = r with D and W diagonal, by preconditioned conjugate gradients."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve

from ...common.types import Array, Matrix
from ...numerics.conic import rescaled
from ..base import Settings
from .problem import WideProblem

_MAX_FACTOR_ORDER, _FEW_ROWS = 4_000, 500
_STEPS_WITH_FACTOR, _MAX_STEPS = 50, 600

Preconditioner = Callable[[Array], Array]
Joint = tuple[
    Array, Array, Array
]  # some rows of A, in sets; and q and Σq, such that q q' / Σq comes off W for each set


class Rows:
    """Some rows of A = [X 1 0; G], never joined, since X may be dense and G sparse."""

    def __init__(self, X: Matrix, G: Matrix) -> None:
        self.X, self.G, self._transposed = X, G, (X.T, G.T)
        self.n, self.d = X.shape

    def times(self, v: Array) -> Array:
        return np.concatenate([self.X @ v[: self.d] + v[self.d], self.G @ v])

    def combine(self, weights: Array) -> Array:
        total = self._transposed[1] @ weights[self.n :]
        total[: self.d] += self._transposed[0] @ weights[: self.n]
        total[self.d] += weights[: self.n].sum()
        return total

    def scaled(self, rows: Array, columns: Array) -> Matrix:
        """diag(rows) @ A @ diag(columns), as sparse as X is."""
        rest = np.zeros((self.n, len(columns) - self.d))
        rest[:, 0] = 1.0
        if not isinstance(self.X, np.ndarray):
            A = sp.vstack([sp.hstack([self.X.tocsr(), sp.csr_array(rest)], format="csr"), self.G], format="csr")
            return sp.diags_array(rows) @ A @ sp.diags_array(columns)
        A = np.block([[self.X, rest], [self.G.toarray()]])
        A *= rows[:, None]
        A *= columns
        return A


class LinearSystems:
    """Starts with a diagonal preconditioner. Once that is slow, it keeps a Cholesky factor for as long as it serves."""

    def __init__(self, problem: WideProblem, settings: Settings) -> None:
        self._problem, self._settings = problem, settings
        self._factor: Preconditioner | None = None
        self.steps = 0

    def solve(self, diagonal: Array, weights: Array, joint: list[Joint], target: Array, accuracy: float) -> Array:
        X, G, n = self._problem.X, self._problem.G, self._problem.X.shape[0]
        kept = np.flatnonzero((weights != 0) | (np.arange(len(weights)) < n * bool(joint)))
        rows = Rows(X if joint or weights[:n].all() else X[kept[kept < n]], G[kept[kept >= n] - n])
        squares, weights = self._problem.column_squares(weights[:n]), weights[kept]
        order = min(len(kept), len(target))
        can_factor = 0 < order <= _MAX_FACTOR_ORDER and not joint
        worth = 8 + order // 16  # about as many steps as a factor costs

        def run(precondition: Preconditioner, x: Array, limit: int) -> tuple[Array, bool]:
            def product(p: Array) -> Array:
                bent = weights * (moves := rows.times(p))
                for entries, q, sums in joint:
                    bent[entries] -= (q * (np.einsum("ij,ij->j", q, moves[entries].reshape(q.shape)) / sums)).ravel()
                return rows.combine(bent) + diagonal * p

            return self._conjugate_gradients(product, precondition, target, x, accuracy, limit)

        x = np.zeros(len(target))
        if self._factor is not None and can_factor:
            x, done = run(self._factor, x, min(worth, _STEPS_WITH_FACTOR))
        else:
            # The whole diagonal would spoil a penalty's many equal eigenvalues, which cost one step between them.
            rough = diagonal + squares * np.where(self._problem.penalty.curvature > 0, 0.01, 1.0)
            cheap = _with_general_rows(rough, rows.G, weights[rows.n :])
            x, done = run(cheap, x, 2 * worth if can_factor else _MAX_STEPS)
        if can_factor and not done and not self._settings.expired:
            root = 1 / np.sqrt(diagonal + 1e-11 * squares)
            self._factor = _factored(rows.scaled(np.sqrt(weights), root), root)
            x, _ = run(self._factor, x, min(worth, _STEPS_WITH_FACTOR))
        return x

    def _conjugate_gradients(
        self,
        product: Preconditioner,
        precondition: Preconditioner,
        target: Array,
        x: Array,
        accuracy: float,
        limit: int,
    ) -> tuple[Array, bool]:
        """Stops when the residual is small, and the quadratic's last gain is small beside its average."""
        residual = target - product(x) if x.any() else target.copy()
        direction = precondition(residual)
        size, gained = residual @ direction, 0.5 * (x @ (target + residual))
        first_size = target @ precondition(target) if x.any() else size
        for step in range(1, limit + 1):
            bent = product(direction)
            if not (size > 0 and (curvature := direction @ bent) > 0) or self._settings.expired:
                return x, True
            length = size / curvature
            x += length * direction
            residual -= length * bent
            self.steps, gained = self.steps + 1, gained + 0.5 * length * size
            preconditioned = precondition(residual)
            size, before = residual @ preconditioned, size
            if step * 0.5 * length * before <= accuracy * gained and size <= accuracy * first_size:
                return x, True
            direction *= size / before
            direction += preconditioned
        return x, False


def _with_general_rows(diagonal: Array, G: Matrix, weights: Array) -> Preconditioner:
    """General rows are stiff, so a few are taken exactly."""
    if 0 < len(weights) <= _FEW_ROWS:
        root = 1 / np.sqrt(diagonal)
        return _factored(rescaled(G, np.sqrt(weights), root), root)
    inverse = 1 / (diagonal + G.power(2).T @ weights)
    return lambda residual: inverse * residual


def _factored(B: Matrix, root: Array) -> Preconditioner:
    """With root = 1 / √D and B = √W A / √D, factor I + B'B or I + BB', whichever is smaller."""
    is_wide = B.shape[0] < B.shape[1]
    gram = B @ B.T if is_wide else B.T @ B
    gram = gram.toarray() if sp.issparse(gram) else gram
    gram[np.diag_indices_from(gram)] += 1 + 1e-13 * gram.diagonal()
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)

    def precondition(residual: Array) -> Array:
        r = root * residual
        if is_wide:
            return root * (r - B.T @ cho_solve(factor, B @ r, check_finite=False))
        return root * cho_solve(factor, r, check_finite=False)

    return precondition
