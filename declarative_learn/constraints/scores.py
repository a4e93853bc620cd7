"""Convex constraints on the rows' scores."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd

from ..common.errors import listing
from ..common.types import Constraint
from ..data.inputs import require_positive
from ..data.passes import over_rows, per_row
from ..program.builder import Program
from .lookup import counted_rows, distinct_values, group_numbers, require_within, row_column


@dataclass(frozen=True)
class MustClassify:
    """The rows marked in the column `flag` of `row_data` have at least this margin.

    Parameters
    ----------
    flag : hashable
        A column of `row_data` that holds True and False, or 1 and 0.
    margin : float, default=1.0
        The least margin of a marked row. It must be positive.
    """

    flag: Hashable
    margin: float = 1.0

    def __post_init__(self) -> None:
        require_positive("margin", self.margin)

    def __call__(self, p: Program) -> Constraint:
        flags = row_column(p, self.flag, or_feature=False)
        values = distinct_values(flags)
        if others := [value for value in values if value not in (0, 1)]:
            raise ValueError(f"Column {self.flag!r} must hold True and False, or 1 and 0, not {listing(others, 3)}.")
        if not any(values):
            raise ValueError(f"Column {self.flag!r} marks no row: the selection is empty. Check it, and the folds.")
        return p.margins(per_row(np.asarray, flags, bool)) >= self.margin


@dataclass(frozen=True)
class CovarianceBound:
    """|mean((z - mean z) · score)| <= bound: the convex fairness constraint of Zafar et al. (2017).

    z is the column `group` if that is numeric. If it is text or categorical, the bound holds for each group's
    0/1 indicator.

    Parameters
    ----------
    group : hashable
        The column of `row_data`, or of X, that gives z.
    bound : float
        The largest absolute covariance, 0 or more.
    """

    group: Hashable
    bound: float

    def __post_init__(self) -> None:
        require_within("bound", self.bound, 0, np.inf)

    def __call__(self, p: Program) -> Constraint:
        p._data.require_two_classes("CovarianceBound")
        column, counted = row_column(p, self.group, or_feature=True), counted_rows(p)
        distinct, design = len(distinct_values(column, counted)), p._data.design
        if distinct > 1 and over_rows(pd.api.types.is_numeric_dtype, column, merge=min):
            z = per_row(lambda values: values.to_numpy(float)[None], column)
        else:
            groups = np.arange(1 if distinct == 2 else 0, distinct)[:, None]
            z = per_row(lambda numbers: 1.0 * (numbers == groups), group_numbers(column, counted, self.group))
        total, count = over_rows(lambda z, counted: (z[:, counted].sum(axis=1), counted.sum()), z, counted)
        deviations = per_row(lambda z, counted: (z - total[:, None] / count) * counted / count, z, counted)
        if p._data.access.is_limited:  # the deviations sum to 0, so the intercept drops out
            sums = over_rows(lambda part, rows: np.array([part.combine(row) for row in rows]), design, deviations)
            covariance = (sums[:, : design.n_features] * design.scale) @ p.w
            covariance += 0 if p._data.offset is None else over_rows(np.dot, deviations, p._data.offset)
        else:
            covariance = deviations @ p.scores()
        # |x| <= 0 has no interior, so its multiplier would be arbitrary.
        return cp.abs(covariance) <= self.bound if self.bound else covariance == 0
