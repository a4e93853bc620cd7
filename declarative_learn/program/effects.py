"""A column's part of the score, as an expression of its weights."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.types import Expression
from ..data.dataset import Dataset
from ..data.table.term import Plain, Term


def term_of(data: Dataset, column: Hashable) -> Term:
    data.column_position(column)  # raises if there is none
    return Plain() if data.terms is None else data.terms.term(column)


def effect(data: Dataset, w: Expression, column: Hashable, at: Any) -> Expression:
    """Where there is an intercept to take it up, an expanded column's mean over the training rows is taken off."""
    term, own = term_of(data, column), np.flatnonzero(data.column_of == data.column_position(column))
    if at is None and not term.is_expanded:
        raise ValueError(f"Column {column!r} is a plain number, which has no levels. Give values, as in at=[0, 1].")
    given = term.examples() if at is None else list(at) if pd.api.types.is_list_like(at) else [at]
    if not len(given):
        cause = "is missing on every row" if at is None else "is asked for at no value"
        raise ValueError(f"Column {column!r} {cause}, so its effect has no entries.")
    columns, values = term.cells(pd.Series(given, name=column, dtype=object))
    places = np.broadcast_to(np.arange(len(given))[:, None], columns.shape)
    basis = sp.csr_array((values.ravel(), (places.ravel(), columns.ravel())), (len(given), term.size))
    weights = w[own[0] : own[-1] + 1]
    found = w[own[0] : own[0] + len(given)] if at is None and term.has_levels else cp.Constant(basis) @ weights
    if term.is_expanded and data.design.intercept:
        shares, has_effect = data.terms.shares(column), np.abs(values).sum(axis=1).astype(bool)
        is_one_mean = w.ndim == 1 and has_effect.all()
        found = found - (shares @ weights if is_one_mean else (1.0 * has_effect[:, None]) @ (shares[None] @ weights))
    return found if at is None or pd.api.types.is_list_like(at) else found[0]
