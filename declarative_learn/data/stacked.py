"""A table whose rows come in sets, each set being the arguments of one term. They are laid out as in `classes.py`."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix
from .design import Design
from .passes import curved_sets


class StackedDesign(Design):
    """It has no intercept."""

    def __init__(self, X: Matrix, width: int) -> None:
        super().__init__(X, False, range(X.shape[1]))
        self.width = width

    @property
    def gains_by_single(self) -> bool:
        return False  # its Hessian is a difference

    def has_far_cells(self) -> bool:
        return False

    def hessian(self, curvatures: list[Array], most: float, cells: type = np.float64) -> tuple[Array, bool]:
        """Each set adds the Gram matrix of its rows under q, less that of their mean."""
        total, is_exact = np.zeros((self.size, self.size)), True
        for q in curvatures:
            sums, kept, is_whole = curved_sets(q, most / self.width)
            weights, is_exact = (q[:-1] * kept).ravel(), is_exact and is_whole
            entries, count = np.flatnonzero(weights), len(sums)
            sets, places = np.unique(entries % count, return_inverse=True)
            mixing = sp.csr_array((weights[entries], (places, entries)), (len(sets), self.n_rows))
            total += self.gram(weights, cells)
            if len(sets):
                total -= self.over(mixing @ self.raw).gram(1 / (sums * kept)[sets], cells)
        return total, is_exact
