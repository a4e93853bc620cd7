"""Move each expanded column's mean effect into the intercept. No score changes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ...common.types import Array
from ...statement.solution import Solution
from ...statement.statement import Point
from ...verify.point import room_in


def centred(solution: Solution) -> tuple[Array, Any]:
    """w and b."""
    assert solution._point is not None and solution.w is not None
    return _shifted(solution._point, solution.w, solution.b, movable_columns(solution._point))


def movable_columns(point: Point) -> list[Hashable]:
    """All the expanded ones, but for those whose weights a constraint holds in place, as whole points are held."""
    data = point.statement.data.given
    if not data.design.intercept:
        return []
    expanded = [name for name, term in data.terms.by_column.items() if term.is_expanded]
    noise = 1e-12 * (1 + np.abs(point.w).max())
    needed = np.minimum(_rooms(point), 0.0) - noise

    def holds(names: list[Hashable]) -> bool:
        w, b = _shifted(point, *point.stated, names)
        moved = replace(point, w=w, b=b) if w.ndim == 1 else replace(point, w=np.append(w, b))
        return bool((_rooms(moved) >= needed).all())

    if holds(expanded):
        return expanded
    movable: list[Hashable] = []
    for name in expanded:
        movable += [name] * holds([*movable, name])
    return movable


def _rooms(point: Point) -> Array:
    return np.concatenate([np.zeros(0), *(room_in(point.fix(each)) for each in point.statement.constraints)])


def _shifted(point: Point, w: Array, b: Any, names: list[Hashable]) -> tuple[Array, Any]:
    terms, w = point.statement.data.given.terms, w.copy()
    for name in names:
        mean = terms.shares(name) @ w[terms.spans[name]]
        w[terms.spans[name]] -= mean
        b = b + mean
    return w, b if w.ndim > 1 else float(b)


def mean_effects(point: Point) -> Array:
    """A row for each centred column and class. Its product with the point's w is 0 once centred."""
    data = point.statement.data
    names = [] if data.given.terms is None else movable_columns(point)
    rows = np.zeros((len(names), data.given.design.size))
    for row, name in zip(rows, names, strict=True):
        row[data.given.terms.spans[name]] = data.given.terms.shares(name)
    return rows if data.width == 1 else np.kron(rows, np.eye(data.width + 1))
