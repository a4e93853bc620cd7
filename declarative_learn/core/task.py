"""One statement in the course of a solve: each form of it is built at most once, and only if asked for."""

from __future__ import annotations

from . import needs
from .conic import Feature
from .general import General
from .lowered import Lowered
from .plain import Plain
from .process import cached_property
from .row_bounds import RowBounds, as_row_bounds
from .squares import CompiledSquares
from .standardised import Compiled
from .statement import Statement


def lower(statement: Statement, *, expand_losses: bool) -> Lowered:
    found = [(constraint, as_row_bounds(constraint, statement.data)) for constraint in statement.constraints]
    bounds = RowBounds.join([part for _, part in found if part is not None])
    others = [constraint for constraint, part in found if part is None]
    plain = None if expand_losses and list(statement.losses()) else Plain.of(statement, bounds, others)
    return plain or General(statement, bounds, others, expand_losses)


def compile_statement(statement: Statement, *, expand_losses: bool) -> Compiled:
    lowered = lower(statement, expand_losses=expand_losses)
    return CompiledSquares(lowered) if lowered.squared_error else Compiled(lowered)


class Task:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement

    @cached_property
    def compact(self) -> Compiled:
        """With the losses kept as row terms."""
        return compile_statement(self.statement, expand_losses=False)

    @cached_property
    def expanded(self) -> Compiled:
        """With the losses written out in cones."""
        return compile_statement(self.statement, expand_losses=True) if list(self.statement.losses()) else self.compact

    @cached_property
    def features(self) -> frozenset[Feature]:
        return needs.features(self.statement)

    def term_needing(self, feature: Feature) -> str:
        return needs.term_needing(self.statement, feature)
