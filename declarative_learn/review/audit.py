"""How a fitted model's constraints stand on other rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import pandas as pd
from cvxpy.constraints import Equality, Inequality
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..common.hand_written import HandWritten
from ..common.types import Array, Constraint
from ..data.inputs import require_in_memory
from ..geometry.enclosure import Enclosure
from ..models.estimator.base import SolvedEstimator
from ..models.estimator.fitted import by_name
from ..models.estimator.other_rows import is_known, model_point, program_on
from ..program.builder import Program
from ..program.threshold import ROUNDING
from ..statement.rates import RateLimit
from ..statement.statement import Point
from ..verify.point import room_in
from .intervals import rate_interval

LEVEL = 0.95


class _Line(NamedTuple):
    measure: str = ""
    relation: str = ""
    limit: float = np.nan
    value: float = np.nan
    holds: bool | None = None
    ci_low: float = np.nan
    ci_high: float = np.nan


def audit(model: Any, X: Any, y: Any, row_data: Any = None, *, sample_weight: Any = None) -> pd.DataFrame:
    """A line for each named constraint: its limit, its value on these rows, and whether it holds there.

    A rate also has a 95% interval, `ci_low` to `ci_high`. Of a constraint with several entries, the line is the worst
    one's. `holds` is missing where the model cannot tell: for a constraint on a variable of your own, or one that was
    written by hand and so is not in a saved model.
    """
    if isinstance(model, Pipeline):
        model, X = model[-1], model[:-1].transform(X) if len(model) > 1 else X
    require_program_estimator("audit", model, X)
    p = program_on(_with_stand_ins(model), X, y, sample_weight, row_data)
    point, statement = model_point(model, p), p._statement()
    lines = {}
    for name in dict.fromkeys([*statement.blocks, *statement.rates]):
        found = [_of_constraint(point, each, model.tol) for each in statement.blocks.get(name, ())]
        found += [_of_rates(statement.rates[name], point.scores > 0)] if name in statement.rates else []
        worst = min(found, key=lambda each: ({False: 0, None: 1, True: 2}[each[1].holds], each[0]))[1]
        lines[name] = worst._replace(measure=worst.measure or statement.descriptions.get(name, ""))
    table = pd.DataFrame(list(lines.values()), pd.Index(list(lines), name="constraint"), _Line._fields)
    return table.astype({"holds": "boolean" if table["holds"].isna().any() else bool})


def require_program_estimator(what: str, model: Any, X: Any) -> None:
    if not isinstance(model, SolvedEstimator) or isinstance(model, Enclosure):
        raise ValueError(
            f"{what} takes a fitted linear or kernel estimator of this library, not {type(model).__name__}. From a "
            "search or a wrapper, pass the estimator inside it."
        )
    require_in_memory(X, f"dl.{what}", "Pass a sample of the rows.")


def _with_stand_ins(model: Any) -> Any:
    """For the user's code that a saved model lacks. The objective is not needed."""

    def unknown(p: Program) -> Constraint:
        return cp.Variable() >= 0

    rules = [(name, unknown if isinstance(rule, HandWritten) else rule) for name, rule in by_name(model.constraints)]
    vars(other := clone(model)).update(vars(model))
    other.constraints = dict(rules) if isinstance(model.constraints, Mapping) else [rule for _, rule in rules]
    if any(isinstance(vars(model).get(name), HandWritten) for name in ("build", "loss")):
        other._state = lambda p: None
    return other


def _of_constraint(point: Point, constraint: Constraint, tol: float) -> tuple[float, _Line]:
    """With its room."""
    if not is_known(point, constraint):
        return 0.0, _Line("not known to the model")
    with np.errstate(all="ignore"):
        rooms = room_in(fixed := point.fix(constraint))
    if np.isnan(rooms).any():  # as a kernel's weights are
        return 0.0, _Line("not known to the model")
    relation, limit, value = ">=", 0.0, rooms[worst := rooms.argmin()]
    if isinstance(constraint, Inequality | Equality):
        left, right = (np.broadcast_to(arg.value, fixed.shape).ravel("F")[worst] for arg in fixed.args)
        relation, limit, value = "<=", right, left
        if constraint.args[0].is_constant():
            relation, limit, value = ">=", left, right
        elif not constraint.args[1].is_constant():
            limit, value = 0.0, left - right
        relation = "==" if isinstance(constraint, Equality) else relation
    holds = bool(rooms[worst] >= -tol * max(abs(limit), 1.0))
    return rooms[worst], _Line("", relation, float(limit) + 0.0, float(value) + 0.0, holds)


def _of_rates(limits: Sequence[RateLimit], predicted: Array) -> tuple[float, _Line]:
    rates = {limit: limit.rates(predicted) for limit in limits}
    worst = min(limits, key=lambda limit: float(limit.room(rates[limit])))
    # The line is of the worst among figures of one kind, so its interval must allow for each of them.
    alike = [limit for limit in limits if (limit.kind, limit.level) == (worst.kind, worst.level)]
    ends = np.array([rate_interval(limit, rates[limit], (1 - LEVEL) / len(alike)) for limit in alike])
    low, high = ends.min(axis=0) if worst.is_floor else ends.max(axis=0)
    room, value = float(worst.room(rates[worst])), float(worst.achieved(rates[worst]))
    return room, _Line(worst.title, ">=" if worst.is_floor else "<=", worst.level, value, room >= -ROUNDING, low, high)
