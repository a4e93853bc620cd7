"""Find a per-row fact by name, and check the numbers that ready-made constraints are given."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Real

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..core.errors import listing, unknown_name
from ..core.types import Array
from ..program.builder import Program

MAX_GROUPS = 50


def row_column(p: Program, name: Hashable, *, or_feature: bool) -> pd.Series:
    """A column of `row_data` or, failing that and if allowed, of X."""
    if not isinstance(name, Hashable):
        raise ValueError(
            f"Give the name of one column of row_data, not a {type(name).__name__}. Pass the values to fit, as "
            "row_data=frame; to cross two columns, add one that joins them."
        )
    facts = pd.DataFrame() if p.row_data is None else pd.DataFrame(p.row_data)
    features = p.feature_names if or_feature else []
    if name in facts.columns:
        column = facts[name]
        if isinstance(column, pd.DataFrame):
            raise ValueError(f"row_data has more than one column named {name!r}. Rename one.")
    elif name in features:
        values = p.X[:, [features.index(name)]]
        column = pd.Series((values.toarray() if sp.issparse(values) else values)[:, 0])
    else:
        error = unknown_name(f"column of row_data{' or X' * or_feature}:", name, [*facts.columns, *features])
        hint = " No row_data was given: pass it to fit, as a DataFrame." * (p.row_data is None)
        raise ValueError(f"{error}{hint}")
    if (missing := column.isna().to_numpy()).any():
        raise ValueError(f"Column {name!r} has a missing value at row position {missing.argmax()}. Fill it in.")
    return column.reset_index(drop=True)


def group_numbers(column: pd.Series, counted: Array, name: Hashable, among: str = "rows") -> Array:
    """Each counted row's group as 0, 1, ...; -1 for the others."""
    numbers = np.full(len(column), -1)
    numbers[counted], groups = pd.factorize(column[counted])
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise ValueError(
            f"Column {name!r} has {len(groups):,} distinct value(s) among the {among} ({listing(groups.tolist(), 4)}), "
            f"but from 2 to {MAX_GROUPS} groups are needed. Check the column, or bin it."
        )
    return numbers


def require_within(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
