"""Linear functions of the scores, as the compiler meets them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.binary_operators import MulExpression

from .atoms import RowValues
from .conic import rescaled
from .dataset import Dataset
from .design import Design
from .types import Array, Matrix

_FEW = 64


@dataclass(frozen=True)
class RowMap:
    """mix @ (signs * scores[rows]). With no `mix`, each row stands alone."""

    rows: Array
    signs: Array
    mix: Array | None = None

    def matrix(self, design: Design) -> Matrix:
        """The map from theta."""
        if self.mix is None:
            return sp.csr_array(design.take(self.rows, self.signs))
        return sp.csr_array([design.combine(self.spread(unit, design.n_rows)) for unit in np.eye(len(self.mix))])

    @property
    def size(self) -> int:
        return len(self.rows if self.mix is None else self.mix)

    def __abs__(self) -> RowMap:
        return RowMap(self.rows, np.abs(self.signs), None if self.mix is None else np.abs(self.mix))

    def apply(self, per_row: Array) -> Array:
        """The map, from the scores or from each column of a matrix."""
        signed = (per_row[self.rows].T * self.signs).T
        return signed if self.mix is None else self.mix @ signed

    def of_rows(self, rows: Matrix) -> Matrix:
        """`apply`, for a CSR array."""
        signed = rescaled(rows[self.rows], self.signs)
        return signed if self.mix is None else sp.csr_array(self.mix @ signed)

    def spread(self, values: Array, n_rows: int) -> Array:
        """The transposed map, back to the rows' scores."""
        return np.bincount(self.rows, self.signs * (values if self.mix is None else values @ self.mix), n_rows)


def as_row_map(part: Any, data: Dataset) -> tuple[RowMap, Any] | None:
    """Row values; or a few weighted sums of them, which then cost a pass each and no variable per row.

    The map is linear, so its value at w = 0, b = 0 comes beside it.
    """
    mix = None
    if type(part) is MulExpression and part.size <= _FEW:
        factor, other = part.args if isinstance(part.args[1], RowValues) else part.args[::-1]
        if isinstance(other, RowValues) and not factor.variables() and isinstance(factor.value, np.ndarray):
            part, mix = other, np.atleast_2d(factor.value if factor is part.args[0] else factor.value.T)
    if not isinstance(part, RowValues):
        return None
    score_map = data.score_map(part.of)[part.positions]
    constant = score_map.at_zero()
    return RowMap(part.positions, score_map.signs, mix), mix @ constant if np.ndim(
        constant
    ) and mix is not None else constant
