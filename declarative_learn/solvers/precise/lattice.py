"""A point of a lattice near a target, from a reduced basis (Lenstra, Lenstra and Lovász; Babai)."""

from __future__ import annotations

import numpy as np

from ...common.types import Array

_MOST_SWAPS = 3_000


class Lattice:
    """The whole-number combinations of the columns of `basis`."""

    def __init__(self, basis: Array) -> None:
        self._Q, R = np.linalg.qr(basis)
        size, k = R.shape[1], 1
        self._R, self._combinations = R, np.eye(size)
        for _ in range(_MOST_SWAPS):
            if k >= size:
                break
            for j in reversed(range(k)):
                if times := np.round(R[j, k] / R[j, j]):
                    R[:, k] -= times * R[:, j]
                    self._combinations[:, k] -= times * self._combinations[:, j]
            if R[k - 1, k] ** 2 + R[k, k] ** 2 >= 0.75 * R[k - 1, k - 1] ** 2:
                k += 1
            else:
                self._swap(k)
                k = max(k - 1, 1)

    def _swap(self, k: int) -> None:
        R, pair = self._R, [k - 1, k]
        R[:, pair], self._combinations[:, pair] = R[:, pair[::-1]], self._combinations[:, pair[::-1]]
        cosine, sine = R[pair, k - 1] / np.hypot(*R[pair, k - 1])
        rotation = np.array([[cosine, sine], [-sine, cosine]])
        R[pair], self._Q[:, pair] = rotation @ R[pair], self._Q[:, pair] @ rotation.T
        R[k, k - 1] = 0.0

    def near(self, target: Array) -> Array:
        """How many of each column to take."""
        left, counts = target @ self._Q, np.zeros(len(self._R))
        for j in reversed(range(len(counts))):
            counts[j] = np.round(left[j] / self._R[j, j])
            left -= counts[j] * self._R[:, j]
        return self._combinations @ counts
