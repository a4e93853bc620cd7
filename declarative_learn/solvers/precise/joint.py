"""The rows of a loss of three or more classes. Each class has one, and their multipliers share a fixed sum."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ...common.types import Array, Matrix


class JointRows:
    """`entries` holds all the first rivals, then the second, and so on. Last are the own classes, at arguments of 0."""

    def __init__(self, scale: Array, entries: slice, is_entropy: bool) -> None:
        self._scale, self.entries, self.is_entropy = scale, entries, is_entropy

    def _by_class(self, of_all_rows: Array) -> Array:
        return of_all_rows[self.entries].reshape(-1, len(self._scale))

    def first_multipliers(self, nearness: Array) -> Array:
        """A rival's share is its `nearness` times an even one."""
        shares = self._by_class(nearness)[:-1]
        shares = shares / (len(shares) + 1)
        return (np.vstack([shares, 1 - shares.sum(axis=0)]) * self._scale).ravel()

    def total(self, arguments: Array) -> float:
        return float(self._scale @ (np.logaddexp if self.is_entropy else np.maximum).reduce(self._by_class(arguments)))

    def conjugate_slopes(self, alpha: Array) -> Array:
        """Less the own class's, which the fixed sum allows."""
        logs = np.log(self._by_class(alpha))
        return (logs - logs[-1]).ravel() * self.is_entropy

    def conjugate(self, alpha: Array) -> float:
        by_class = self._by_class(alpha)
        return float((by_class * np.log(by_class / self._scale)).sum()) if self.is_entropy else 0.0

    def moves(self, room: Array) -> Matrix:
        """Columns that keep each sum, orthonormal in units of the room. Each trades one class for the later ones."""
        q = self._by_class(room) ** 2
        places, onward = np.arange(self.entries.start, self.entries.stop).reshape(q.shape), np.cumsum(q[::-1], 0)[::-1]
        k, j = (each[:-1] for each in np.triu_indices(len(q)))
        amounts = np.sqrt(q[k] * (onward[k + 1] / onward[k]))
        values = amounts * np.where((j == k)[:, None], 1.0, -q[j] / onward[k + 1])
        return sp.csr_array((values.ravel(), (places[j].ravel(), places[k].ravel())), (len(room), len(room)))
