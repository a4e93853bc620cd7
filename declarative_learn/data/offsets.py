"""An offset that is given as a column of X."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..common.errors import unknown_name
from . import inputs

_NARROW = 32  # columns


def offset_position(X: Any, offset: Any) -> int | None:
    """None unless `offset` names a column."""
    labels = inputs.column_labels(X)
    if not isinstance(offset, str | Real | tuple) or (type(offset) is tuple and offset not in (labels or ())):
        return None
    names = labels or range(np.shape(X)[1])
    if isinstance(offset, bool | float) and not labels or offset not in names:
        hint = "" if labels else " X has no column labels, so give a position, or pass a DataFrame."
        if not labels and isinstance(offset, Real):
            raise ValueError(f"The offset's position is {offset!r}. Give one from 0 to {len(names) - 1}.")
        raise ValueError(f"{unknown_name('column for offset,', offset, names)}{hint}")
    if len(names) == 1:
        raise ValueError("X has no column but the offset. For a model with an intercept alone, add a column of zeros.")
    return next(position for position, name in enumerate(names) if name == offset)


def without_column(X: Any, position: int) -> tuple[Any, Any]:
    """The other columns, and that one. The first or last column of a wide array comes off without a copy."""
    width = X.shape[1]
    others = (
        slice(1, None)
        if position == 0
        else slice(-1)
        if position == width - 1
        else np.delete(np.arange(width), position)
    )
    if hasattr(X, "iloc"):
        return X[list(X.columns[others])], X[X.columns[position]]
    if sp.issparse(X):
        return X[:, others], X[:, [position]].toarray()[:, 0]
    # Short rows with gaps between them slow every pass by more than a copy costs.
    return X[:, others].copy(order="K") if type(X) is np.ndarray and width <= _NARROW else X[:, others], X[:, position]
