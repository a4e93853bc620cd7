"""Warn of what the user passed, but the fit cannot act on."""

from __future__ import annotations

import inspect
from typing import Any

import cvxpy as cp
import numpy as np

from ...common.caller import warn_caller
from ...common.types import Array
from ...data.passes import over_rows
from ...program.builder import Program
from ...statement.terms import LossSum, RowValues, find


def warn_of_idle_parameters(estimator: Any, names: tuple[str, ...], reason: str) -> None:
    """Those of `names` that are not at their defaults."""
    defaults = inspect.signature(type(estimator).__init__).parameters
    idle = [name for name in names if name in defaults and getattr(estimator, name) != defaults[name].default]
    if idle:
        settings = ", ".join(f"{name}={getattr(estimator, name)!r}" for name in idle)
        warn_caller(f"{settings} {'has' if len(idle) == 1 else 'have'} no effect {reason}")


def warn_of_weights_on_hard_margins(weights: Array, cure: str) -> None:
    least, most = over_rows(_positive_range, weights, merge=(min, max))
    if least < most:
        warn_caller(
            "The sizes in sample_weight and class_weight have no effect here: every row of positive weight must be "
            f"classified correctly, whatever its weight. {cure}"
        )


def _positive_range(weights: Array) -> tuple[float, float]:
    return float(weights.min(where=weights > 0, initial=np.inf)), float(weights.max())


class WatchedProgram(Program):
    """Notes whether the user's code has looked at the weights."""

    _weights_were_read = False

    @property
    def sample_weight(self) -> Array:
        self._weights_were_read = True
        return super().sample_weight


def warn_of_what_build_ignores(p: Program, steps_by_weight: bool) -> None:
    statement = p._statement()
    if p._data.is_weighted and not getattr(p, "_weights_were_read", False) and not steps_by_weight:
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
    elif (
        p._data.design.intercept and statement.b.id not in used and any(v.size == 1 for v in statement.own_variables())
    ):
        warn_caller(
            "The program never uses p.b, so intercept_ is not fitted. Use p.b, not an intercept of your own, or "
            "set fit_intercept=False."
        )


def require_stated(p: Program, returned: object, has_constraints: bool) -> None:
    """`returned` is what the user's `build` gave back."""
    if p._objective is None and not p._blocks and not has_constraints:
        raise ValueError("build(p) stated nothing. It must call p.minimize, p.maximize or p.subject_to.")
    if any(_was_not_stated(p, each) for each in (returned if isinstance(returned, list | tuple) else [returned])):
        warn_caller(
            "build(p) returned a constraint or an objective, which has no effect. Pass it to p.subject_to, "
            "p.minimize or p.maximize."
        )


def _was_not_stated(p: Program, returned: object) -> bool:
    if isinstance(returned, cp.Constraint):
        return returned.id not in p._constraint_ids
    is_objective = isinstance(returned, cp.Expression) and not isinstance(returned, cp.Variable)
    return isinstance(returned, cp.Minimize | cp.Maximize | cp.Problem) or (is_objective and p._objective is None)


def warn_of_log_link(p: Program) -> None:
    for name in {atom.loss.name for atom in p._statement().losses if atom.loss._has_log_link}:
        warn_caller(f'The loss {name!r} has a log link, so predict gives the logarithm of the mean. Set link="log".')
