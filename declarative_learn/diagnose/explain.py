"""Why a program has no answer, in the user's own names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..common.errors import listing
from ..common.types import Array
from ..compile.problem import Lowered
from ..data.dataset import Dataset
from ..data.passes import over_rows
from ..render.printing import block_to_text
from ..statement.solution import Conflict
from ..statement.statement import Statement


def named(descriptions: Mapping[str, str], names: Sequence[str]) -> str:
    """The names of blocks, each with what it stands for."""
    shown = [f"{name!r} ({descriptions[name]})" if name in descriptions else repr(name) for name in names[:12]]
    return ", ".join(shown) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")


def _stated(statement: Statement, names: Iterable[str]) -> str:
    def one(name: str) -> str:
        parts = statement.descriptions.get(name), block_to_text(statement, name)
        return f"{name!r} ({': '.join(filter(None, parts))})"

    return "; ".join(map(one, names))


def conflict_message(statement: Statement, conflict: Conflict) -> str:
    data, rows = statement.data.given, conflict.rows
    where = f"rows {listing(rows)}"
    if data.index is not None and rows:
        where = f"the rows with index {listing(data.index[rows].tolist())} (positions {listing(rows)})"
    point = ""
    if conflict.point is not None:
        point = np.array2string(conflict.point + 0.0, precision=6, threshold=8, separator=", ", max_line_width=200)
    if point and not statement.losses:
        return (
            f"The classes are not linearly separable: no plane separates {where}, since the point {point} lies "
            "in the convex hulls of both classes. Other conflicts may exist. Use SoftMarginSVM or "
            "LogisticRegression, or check those rows' labels."
        )
    if not conflict.constraints:
        return "The program is infeasible: the attributes of its own variables cannot hold."
    stated = _stated(statement, conflict.constraints[:12])
    hulls = f" The point {point} lies in the convex hulls of both classes' rows." if point else ""
    return (
        f"The program is infeasible. These constraints cannot hold together{f' on {where}' if rows else ''}: "
        f"{stated}.{hulls} Dropping any one ends this conflict, though others may exist."
        f"{_cure(statement, conflict)}"
    )


def crossing_message(lowered: Lowered, conflict: Conflict) -> str:
    (low, high), j = lowered.weight_limits(), lowered.crossed_weights()[0]
    return (
        f"{conflict_message(lowered.statement, conflict)} The weight of {lowered.statement.data.names[j]!r} "
        f"would have to be at least {float(low[j])!r} and at most {float(high[j])!r}."
    )


def _cure(statement: Statement, conflict: Conflict) -> str:
    if not conflict.relaxation:
        return ""
    loosened = list(conflict.relaxation.items())[:12]
    amounts = ", ".join(f"{named(statement.descriptions, [name])} by {amount:.6g}" for name, amount in loosened)
    has_labels = statement.data.classes is not None
    caution = " A margin loosened to 0 does not classify its row." if conflict.rows and has_labels else ""
    return f" The smallest relaxation that makes the program feasible loosens {amounts}.{caution}"


def rate_search_message(statement: Statement) -> str:
    stated = _stated(statement, statement.rates)
    return (
        f"The search found no model that meets {stated}. That does not prove that none exists. "
        "Loosen the rates, or add features that tell the rows apart."
    )


def separation_message(statement: Statement, direction: Array) -> str:
    data = statement.data
    if direction[data.design.size :].any() and not direction[: data.n_features].any():
        return (
            "The program has no finite optimum: moving its own variables ever further keeps improving the objective. "
            "Give them a cost or a bound."
        )
    weights = np.abs(direction[: data.n_features]) * data.design.scale
    used = data.column_names(j for j in np.argsort(-weights, kind="stable") if weights[j] > 1e-12 * weights.max())
    means = f"column {listing(used, 6)}" if used else "the intercept"
    means = means if data.kernel is None else "the kernel's features"
    if data.some_targets is not None:
        if not over_rows(lambda weights, target: weights @ np.abs(target), data.weights, data.target):
            return (
                "The program has no finite optimum: every target is 0, so the intercept falls for ever. Fit on rows "
                "of which some have a target above 0."
            )
        rows = _moved_rows(data, direction)
        return (
            f"The program has no finite optimum: using {means}, the scores of some rows"
            f"{f' (positions {listing(rows, 4)})' * bool(rows)} can move for ever while their loss keeps falling, "
            "as for a level whose targets are all 0. It may be the level that has no column. Merge that level with "
            "another, add a penalty (a finite C), or bound those weights."
        )
    which = f" of the class {listing(apart, 6)}" if (apart := _separated_classes(data, direction)) else ""
    return (
        f"The program has no finite optimum because of separation{which}: using {means}, a plane has no row on its "
        "wrong side (complete or quasi-complete separation), so larger weights always lower the loss. "
        "Add a penalty (a finite C), bound those weights, or drop the column that gives the label away."
    )


def _moves(data: Dataset, direction: Array) -> Array:
    moves = np.abs(data.design.raw @ direction[: data.n_features] + direction[data.n_features : data.design.size].sum())
    return (moves > 1e-9 * moves.max()) & (data.weights > 0)


def _moved_rows(data: Dataset, direction: Array) -> list[int]:
    """None are given where they are not at hand, or where rows of weight 0 may have been left out before."""
    return [] if data.access.is_limited or data.is_excerpt else np.flatnonzero(_moves(data, direction)).tolist()


def _separated_classes(data: Dataset, direction: Array) -> list[Any]:
    """Of three or more, those whose every row gains on every rival."""
    if data.width == 1 or data.classes is None:
        return []
    is_left = ~_moves(data, direction).reshape(data.width, -1).all(axis=0) & (data.given.weights > 0)
    return data.classes[np.bincount(data.given.labels, is_left, len(data.classes)) == 0].tolist()


NOT_ATTAINED = "Some rows are separated, so larger weights would always gain a little more."
DESCENT_MESSAGE = (
    "The program is unbounded: the objective improves without end in a direction that no constraint stops. "
    "Add a penalty or a bound."
)
