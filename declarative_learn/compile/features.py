"""What a statement needs of a solver, worked out from a miniature of it, whatever its row count."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.types import Constraint, Expression
from ..numerics.conic import Feature
from ..statement.statement import Statement
from ..statement.terms import LossSum, Nonzeros, RowValues, find, substitute
from .canonical import Canonical
from .row_bounds import as_row_bounds

_KINDS = {
    Feature.SEMIDEFINITE: "SDP",
    Feature.EXPONENTIAL: "EXP",
    Feature.POWER: "POW",
    Feature.SECOND_ORDER: "SOCP",
    Feature.QUADRATIC: "QP",
}


def _miniature(part: Any) -> Expression | None:
    if isinstance(part, Nonzeros) or (isinstance(part, LossSum) and part.loss._counts_errors):
        return cp.sum(cp.Variable(2, boolean=True))
    if isinstance(part, LossSum):
        return cp.sum(
            part.loss._conic_form(
                cp.Variable(2 * part.loss._n_arguments), np.ones(2) if part.loss._argument_kind == "scores" else None
            )
        )
    return cp.Variable(part.shape) if isinstance(part, RowValues) else None


def _features(statement: Statement, cost: Expression, constraints: list[Constraint]) -> frozenset[Feature]:
    general = [substitute(c, _miniature) for c in constraints if as_row_bounds(c, statement.data) is None]
    return Canonical(substitute(cost, _miniature) + 0 * cp.Variable(), general).conic.features


def features(statement: Statement) -> frozenset[Feature]:
    statement.parameter_values()
    return _features(statement, statement.cost, statement.constraints)


def kind(statement: Statement) -> str:
    if not all(atom.is_atom_convex() for atom in statement.losses):
        return "NLP"
    needed = features(statement)
    name = next((name for feature, name in _KINDS.items() if feature in needed), "LP")
    return f"MI{name}" if Feature.INTEGER in needed else name


def term_needing(statement: Statement, feature: Feature) -> str:
    """The part of the statement that brings in this feature, in the user's words."""

    def parts() -> Iterator[tuple[str, Expression, list[Constraint]]]:
        for atom in find(statement.cost, LossSum):
            yield f"The loss {atom.loss.name!r}", atom, []
        yield "The objective", statement.cost, []
        for name, block in statement.blocks.items():
            yield f"The constraint {name!r}", cp.Constant(0.0), list(block)

    culprits = (label for label, cost, block in parts() if feature in _features(statement, cost, block))
    return next(culprits, "The program")
