"""One statement in the course of a solve: each form of it is built at most once, and only if asked for."""

from __future__ import annotations

from functools import cached_property

from . import needs
from .compiled import Compiled
from .conic import Feature
from .statement import Statement


class Task:
    def __init__(self, statement: Statement) -> None:
        self.statement = statement

    @cached_property
    def compact(self) -> Compiled:
        """With the losses kept as row terms."""
        return Compiled(self.statement, expand_losses=False)

    @cached_property
    def expanded(self) -> Compiled:
        """With the losses written out in cones."""
        return Compiled(self.statement, expand_losses=True) if list(self.statement.losses()) else self.compact

    @cached_property
    def features(self) -> frozenset[Feature]:
        return needs.features(self.statement)

    def term_needing(self, feature: Feature) -> str:
        return needs.term_needing(self.statement, feature)
