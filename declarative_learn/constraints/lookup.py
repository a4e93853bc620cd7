"""Find a per-row fact by name, and check the numbers that ready-made constraints are given."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import listing, unknown_name
from ..common.types import Array
from ..data import inputs
from ..data.design import Design
from ..data.passes import over_rows, per_row
from ..program.builder import Program
from ..statement.rates import MAX_GROUPS


def row_column(p: Program, name: Hashable, *, or_feature: bool) -> pd.Series:
    """A column of `row_data` or, failing that and if allowed, of X."""
    if not isinstance(name, Hashable) or hasattr(name, "shape") and name.shape:
        raise ValueError(
            f"Give the name of one column of row_data, not a {type(name).__name__}. Pass the values to fit, as "
            "row_data=frame; to cross two columns, add one that joins them."
        )
    facts, features = inputs.row_data_labels(p.row_data), list(p._data.columns) if or_feature else []
    if facts.count(name) > 1:
        raise ValueError(f"row_data has more than one column named {name!r}. Rename one.")
    if name in facts:
        column = p._data.row_fact(name)
    elif name in features:
        return p._data.feature(features.index(name))
    else:
        error = unknown_name(f"column of row_data{' or X' * or_feature}:", name, [*facts, *features])
        hint = " No row_data was given: pass it to fit, as a DataFrame." * (p.row_data is None)
        raise ValueError(f"{error}{hint}")
    if (missing := over_rows(_first_missing, p._data.design, column, merge=min)) < np.inf:
        raise ValueError(f"Column {name!r} has a missing value at row position {missing}. Fill it in.")
    return column


def _first_missing(design: Design, column: pd.Series) -> float:
    missing = column.isna().to_numpy()
    return int(missing.argmax()) + design.first_row if missing.any() else np.inf


def counted_rows(p: Program, sign: float | None = None) -> Array:
    """The rows of positive weight; with a sign, those of that class."""
    if sign is None:
        return per_row(np.greater, p._data.weights, 0)
    return per_row(lambda weights, y: (weights > 0) & (y == sign), p._data.weights, p._data.y)


def distinct_values(column: pd.Series, counted: Array | None = None) -> list[Any]:
    """In order of appearance, and cut short after one more than there may be groups."""
    return over_rows(_distinct, column, counted, merge=lambda a, b: list(dict.fromkeys(a + b))[: MAX_GROUPS + 1])


def _distinct(column: pd.Series, counted: Array | None) -> list[Any]:
    return (column if counted is None else column[counted]).drop_duplicates().iloc[: MAX_GROUPS + 1].tolist()


def group_numbers(column: pd.Series, counted: Array, name: Hashable, among: str = "rows") -> Array:
    """Each counted row's group as 0, 1, ...; -1 for the others."""
    groups = distinct_values(column, counted)
    if not 2 <= len(groups) <= MAX_GROUPS:
        count = len(groups) if len(groups) < 2 else f"over {MAX_GROUPS}"
        raise ValueError(
            f"Column {name!r} has {count} distinct value(s) among the {among}, such as {listing(groups[:4])}, "
            f"but from 2 to {MAX_GROUPS} groups are needed. Check the column, or bin it."
        )
    return per_row(_numbered, column, counted, groups)


def _numbered(column: pd.Series, counted: Array, groups: list[Any]) -> Array:
    codes, values = pd.factorize(column)
    number = {group: k for k, group in enumerate(groups)}
    return np.where(counted, np.array([number.get(value, -1) for value in values.tolist()])[codes], -1)


def require_within(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
