"""Restate a statement over other data: a kernel's features, or a few of its rows brought to the caller."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Array, Constraint, Expression
from ..data.design import Design
from ..data.passes import over_rows, stacked
from ..statement.statement import Statement, as_expression
from ..statement.terms import RowValues, substitute
from .row_bounds import RowBounds, as_row_bounds


def with_listed_rows_written_out(statement: Statement) -> Statement:
    """Scores outside losses and bounds become plain expressions of w and b. Over many rows, this refuses."""
    data = statement.data

    def written_out(part: Any) -> Expression | None:
        if not isinstance(part, RowValues):
            return None
        return as_expression(statement, part.of, part.rows)

    blocks = {
        name: tuple(c if as_row_bounds(c, data) is not None else substitute(c, written_out) for c in block)
        for name, block in statement.blocks.items()
    }
    objective = None if statement.objective is None else substitute(statement.objective, written_out)
    return replace(statement, objective=objective, blocks=blocks)


def on_rows(statement: Statement, bounds: RowBounds) -> Expression:
    """The side that is at least `stretch * lower`."""
    scores = RowValues(statement.w, statement.b, bounds.rows, statement.data.n_rows, "scores")
    return cp.multiply(bounds.signs * bounds.stretch, scores)


def bounds_at_hand(statement: Statement, bounds: list[RowBounds], rows: Array) -> tuple[Statement, list[RowBounds]]:
    """Each of `bounds` on these sorted rows, and a statement whose data in memory hold them."""
    data = statement.data
    found = over_rows(_bounds_on, data.design, bounds, rows, merge=stacked) if bounds else ()
    parts = [RowBounds(*each) for each in found]
    if not data.access.is_limited:
        return statement, parts
    local = replace(statement, data=data.excerpt(rows if len(rows) else np.zeros(1, int)))
    return local, [replace(part, rows=np.searchsorted(rows, part.rows)) for part in parts]


def _bounds_on(design: Design, bounds: list[RowBounds], rows: Array) -> tuple[tuple[Array, ...], ...]:
    parts = (each[np.isin(each.rows + design.first_row, rows)] for each in bounds)
    return tuple((part.rows + design.first_row, *part._parts[1:]) for part in parts)


def excerpt(statement: Statement, rows: Array) -> Statement:
    """The constraints, with bounds on these sorted rows alone. They must have no loss in them."""
    bounded = {c.id: bounds for c in statement.constraints if (bounds := as_row_bounds(c, statement.data)) is not None}
    local, parts = bounds_at_hand(statement, list(bounded.values()), rows)
    instead: dict[int, list[Constraint]] = {
        owner: [on_rows(local, part) >= part.stretch * part.lower] if len(part) else []
        for owner, part in zip(bounded, parts, strict=True)
    }
    blocks = {
        name: tuple(new for c in block for new in instead.get(c.id, [c])) for name, block in statement.blocks.items()
    }
    return replace(local, objective=None, rates={}, blocks={name: block for name, block in blocks.items() if block})


def over_features(statement: Statement, features: Array | None = None) -> Statement:
    """The same program with the kernel's features written out; by default all of them."""
    if statement.data.gram is None:
        return statement
    features = statement.data.gram.factor.features if features is None else features
    w = cp.Variable(features.shape[1], name="w")
    restated = statement.rewritten(lambda part: w if part is statement.w else None)
    return replace(restated, data=statement.data.with_features(features), w=w)
