"""A model without its results for each training row."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from ..statement.solution import Solution
from .kinds import ESTIMATORS

_PER_ROW = ("slack_", "candidates_")
_SUPPORT = ("support_", "dual_coef_")  # under a kernel these are the model itself


def without_rows(value: Any) -> Any:
    """A copy, as are the estimators and solutions inside it."""
    if isinstance(value, Solution):
        least = {name: slacks.min(keepdims=True) for name, slacks in value.slacks.items() if slacks.size}
        return replace(value, duals={}, slacks=least, row_duals=None, row_coef=None)
    if type(value) in (list, tuple):
        return type(value)(map(without_rows, value))
    if type(value) not in ESTIMATORS.values():
        return value
    model = copy.copy(value)
    for name in _PER_ROW + (_SUPPORT if vars(model).get("_expansion") is None else ()):
        vars(model).pop(name, None)
    vars(model).update({name: without_rows(each) for name, each in vars(model).items()})
    return model
