"""Weights and conflicts, by the file's own names and lines."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..common.errors import listing
from ..common.types import Array
from ..program.builder import Program
from ..statement.solution import Conflict
from .examples import Examples

_MOST_SHOWN = 200


def by_name(examples: Examples, values: Array) -> dict[Hashable, float]:
    return dict(zip(examples.names, (values + 0.0).tolist(), strict=True))


def name_columns(program: Program, names: Sequence[Hashable] | None) -> Program:
    """A sparse matrix has no labels. They are given once the program is stated, so constraints go by position."""
    if names is not None and not program._data.has_labels:
        program._data.has_labels, program._data.names = True, names
    return program


def aligned(rows: list[tuple[Any, Any]]) -> str:
    width = min(max(len(str(name)) for name, _ in rows), 48)
    return "\n".join(f"{name!s:<{width}}  {value}" for name, value in rows)


def weights_text(examples: Examples, w: Array, b: float) -> str:
    shown, names = np.sort(np.argsort(-np.abs(w), kind="stable")[:_MOST_SHOWN]), examples.names
    rows = [("column", " weight"), *((names[j], f"{w[j] + 0.0: .8g}") for j in shown)]
    rest = f"\nThese are the {_MOST_SHOWN} largest of {len(w):,} weights. --json gives them all."
    return aligned([*rows, ("(intercept)", f"{b + 0.0: .8g}")]) + rest * (len(w) > _MOST_SHOWN)


def conflict_facts(examples: Examples, conflict: Conflict) -> dict[str, Any]:
    rows = examples.labelled(conflict.rows)
    return {
        "constraints": conflict.constraints,
        "lines": rows.index.tolist(),
        "labels": examples.classes[rows.to_numpy(int)].tolist(),
        "point": None if conflict.point is None else by_name(examples, conflict.point),
        "relaxation": conflict.relaxation,
    }


def conflict_places(examples: Examples, conflict: Conflict) -> str:
    """As in "lines 2, 3 (class 'yes') and line 4 (class 'no')"."""
    rows, parts = examples.labelled(conflict.rows), []
    for label, lines in zip(examples.classes.tolist(), (rows.index[~rows], rows.index[rows]), strict=True):
        if len(lines):
            parts.append(f"{lines.name}{'s' * (len(lines) > 1)} {listing(lines.tolist(), 100)} (class {label!r})")
    return " and ".join(parts)
