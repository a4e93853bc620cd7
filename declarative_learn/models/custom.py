"""Any program of the user's, as an estimator."""

from __future__ import annotations

from collections.abc import Callable

from ..data.dataset import Dataset
from ..program.builder import Program
from .estimator.base import ProgramEstimator
from .estimator.declared import declared
from .estimator.docstrings import LINEAR, documented
from .estimator.unused import WatchedProgram, require_stated, warn_of_what_build_ignores


@documented(*LINEAR)
@declared
class ProgramClassifier(ProgramEstimator):
    """Whatever `build(p)` states on a `Program`.

    Parameters
    ----------
    build : callable
        Takes the `Program`, and calls its `minimize`, `maximize` or `subject_to`.
    """

    _program_type = WatchedProgram

    build: Callable[[Program], object]

    def _state(self, p: Program) -> None:
        if not callable(self.build):
            raise ValueError(f"build must be a callable that takes the Program, not {self.build!r}.")
        returned = self.build(p)
        require_stated(p, returned, self.constraints is not None)

    def _counted_part(self, data: Dataset) -> Dataset:
        return data  # `build` may refer to any row

    def _warn_of_unused(self, p: Program) -> None:
        warn_of_what_build_ignores(p, self._steps_by_weight())
