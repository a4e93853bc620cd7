"""Any program of the user's, as an estimator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cvxpy as cp

from ..core.atoms import LossSum, RowValues, find
from ..core.caller import warn_caller
from ..core.dataset import Dataset
from ..core.types import Array
from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .docstrings import LINEAR, documented
from .parameters import Constraints


class _WatchedProgram(Program):
    """Notes whether the user's code has looked at the weights."""

    _weights_were_read = False

    @property
    def sample_weight(self) -> Array:
        self._weights_were_read = True
        return super().sample_weight


@documented(*LINEAR)
class ProgramClassifier(ProgramEstimator):
    """Whatever `build(p)` states on a `Program`.

    Parameters
    ----------
    build : callable
        Takes the `Program`, and calls its `minimize`, `maximize` or `subject_to`.
    """

    _program_type = _WatchedProgram

    def __init__(
        self,
        build: Callable[[Program], object],
        *,
        constraints: Constraints = None,
        solver: str | Solver = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            constraints=constraints,
            solver=solver,
            fit_intercept=fit_intercept,
            class_weight=class_weight,
            tol=tol,
            time_limit=time_limit,
            verbose=verbose,
        )
        self.build = build

    def _state(self, p: Program) -> None:
        if not callable(self.build):
            raise ValueError(f"build must be a callable that takes the Program, not {self.build!r}.")
        returned = self.build(p)
        if p._objective is None and not p._blocks and self.constraints is None:
            raise ValueError("build(p) stated nothing. It must call p.minimize, p.maximize or p.subject_to.")
        if any(_was_not_stated(p, each) for each in (returned if isinstance(returned, list | tuple) else [returned])):
            warn_caller(
                "build(p) returned a constraint or an objective, which has no effect. Pass it to p.subject_to, "
                "p.minimize or p.maximize."
            )

    def _counted_part(self, data: Dataset) -> Dataset:
        return data  # `build` may refer to any row

    def _warn_of_unused(self, p: Program) -> None:
        statement = p._statement()
        if p._data.is_weighted and not getattr(p, "_weights_were_read", False) and not self._steps_by_weight():
            has_own_loss = list(find(statement.cost, RowValues)) and not list(find(statement.cost, LossSum))
            if has_own_loss or not statement.losses:
                warn_caller(
                    "sample_weight and class_weight have no effect on what build(p) states by hand. Use p.loss, which "
                    "is weighted, or p.sample_weight, as in p.sample_weight @ cp.pos(1 - p.margins())."
                )
        used = {variable.id for node in [statement.cost, *statement.constraints] for variable in node.variables()}
        if statement.w.id not in used and not statement.rates:
            warn_caller(
                "The program never uses p.w, so coef_ is not fitted and every row gets the same score. State it over "
                "p.w, p.scores(), p.margins() or p.loss, not over weights of your own."
            )
        elif self.fit_intercept and statement.b.id not in used and any(v.size == 1 for v in statement.own_variables()):
            warn_caller(
                "The program never uses p.b, so intercept_ is not fitted. Use p.b, not an intercept of your own, or "
                "set fit_intercept=False."
            )


def _was_not_stated(p: Program, returned: object) -> bool:
    if isinstance(returned, cp.Constraint):
        return returned.id not in p._constraint_ids
    is_objective = isinstance(returned, cp.Expression) and not isinstance(returned, cp.Variable)
    return isinstance(returned, cp.Minimize | cp.Maximize | cp.Problem) or (is_objective and p._objective is None)
