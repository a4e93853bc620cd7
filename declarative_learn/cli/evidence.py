"""Weights and conflicts, by the file's own names and lines."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..common.errors import listing
from ..common.types import Array
from ..statement.solution import Conflict
from .examples import Examples

_MOST_SHOWN = 200


def by_name(examples: Examples, values: Array) -> dict[Hashable, Any]:
    return {name: by_class(examples, each) for name, each in zip(examples.names, (values + 0.0).tolist(), strict=True)}


def by_class(examples: Examples, values: Any) -> Any:
    """One number stays as it is."""
    if examples.classes is None or not isinstance(values, list | np.ndarray):
        return values
    return dict(zip(examples.classes.tolist(), values, strict=True))


def aligned(rows: list[tuple[Any, Any]]) -> str:
    width = min(max(len(str(name)) for name, _ in rows), 48)
    return "\n".join(f"{name!s:<{width}}  {value}" for name, value in rows)


def weights_text(examples: Examples, w: Array, b: Any) -> str:
    """With three or more classes, a column for each."""
    W, names = w.reshape(len(w), -1), examples.names
    shown = np.sort(np.argsort(-np.abs(W).max(axis=1), kind="stable")[:_MOST_SHOWN])
    titles, spec = (["weight"], " .8g") if examples.classes is None or w.ndim == 1 else (examples.classes, " .6g")
    cells = [[f" {title}" for title in titles]]
    cells += [[format(value + 0.0, spec) for value in row] for row in [*W[shown], np.ravel(b)]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    what = "weights" if w.ndim == 1 else "columns' weights"
    rest = f"\nThese are the {_MOST_SHOWN} largest of {len(w):,} {what}. --json gives them all."
    rows = zip(["column", *(names[j] for j in shown), "(intercept)"], lines, strict=True)
    return aligned(list(rows)) + rest * (len(w) > _MOST_SHOWN)


def conflict_facts(examples: Examples, conflict: Conflict) -> dict[str, Any]:
    rows = examples.targets_at(conflict.rows)
    return {
        "constraints": conflict.constraints,
        "lines": rows.index.tolist(),
        "labels": rows.tolist(),
        "point": None if conflict.point is None else by_name(examples, conflict.point),
        "relaxation": conflict.relaxation,
    }


def conflict_places(examples: Examples, conflict: Conflict) -> str:
    """As in "lines 2, 3 (class 'yes') and line 4 (class 'no')"."""
    rows = examples.targets_at(conflict.rows)
    groups = {"": rows.index}
    if examples.classes is not None:
        groups = {f" (class {label!r})": rows.index[rows == label] for label in examples.classes.tolist()}
    return " and ".join(
        f"{lines.name}{'s' * (len(lines) > 1)} {listing(lines.tolist(), 100)}{whose}"
        for whose, lines in groups.items()
        if len(lines)
    )
