"""Convex constraints on the rows' scores."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pandas as pd

from ..core.errors import listing
from ..core.inputs import require_positive
from ..core.types import Constraint
from ..program.builder import Program
from .lookup import group_numbers, require_within, row_column


@dataclass(frozen=True)
class MustClassify:
    """The rows marked in the column `flag` of `row_data` have at least this margin."""

    flag: Hashable
    margin: float = 1.0

    def __post_init__(self) -> None:
        require_positive("margin", self.margin)

    def __call__(self, p: Program) -> Constraint:
        flags = row_column(p, self.flag, or_feature=False)
        if others := [value for value in flags.unique().tolist() if value not in (0, 1)]:
            raise ValueError(f"Column {self.flag!r} must hold True and False, or 1 and 0, not {listing(others, 3)}.")
        if not (marked := flags.to_numpy().astype(bool)).any():
            raise ValueError(f"Column {self.flag!r} marks no row: the selection is empty. Check it, and the folds.")
        return p.margins(marked) >= self.margin


@dataclass(frozen=True)
class CovarianceBound:
    """|mean((z - mean z) · score)| <= bound: the convex fairness constraint of Zafar et al. (2017).

    z is the column `group` if that is numeric. If it is text or categorical, the bound holds for each group's
    0/1 indicator.
    """

    group: Hashable
    bound: float

    def __post_init__(self) -> None:
        require_within("bound", self.bound, 0, np.inf)

    def __call__(self, p: Program) -> Constraint:
        column, counted = row_column(p, self.group, or_feature=True), p.sample_weight > 0
        distinct = column[counted].nunique()
        if pd.api.types.is_numeric_dtype(column) and distinct > 1:
            z = column.to_numpy(float)[None]
        else:
            numbers = group_numbers(column, counted, self.group)
            z = (numbers == np.arange(1 if distinct == 2 else 0, distinct)[:, None]).astype(float)
        deviations = (z - z[:, counted].mean(axis=1, keepdims=True)) * counted / counted.sum()
        covariance = deviations @ p.scores()
        # |x| <= 0 has no interior, so its multiplier would be arbitrary.
        return cp.abs(covariance) <= self.bound if self.bound else covariance == 0
