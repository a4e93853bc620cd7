"""A pickle names the module of each class. These are the places where earlier releases had them."""

from __future__ import annotations

import copy
import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from .constraints import Monotone, weights
from .data.dataset import Dataset
from .losses.base import OF_TARGETS
from .program import builder
from .statement.statement import Unknown
from .statement.terms import LossSum, RowTerm, RowValues

_MOVED = {  # a module, and those that hold its classes now
    "core": "",
    "core.atoms": "statement.terms _old_names",
    "core.dataset": "data.dataset",
    "core.design": "data.design",
    "core.encoding": "data.encoding",
    "core.errors": "common.errors",
    "core.gram": "data.gram",
    "core.hand_written": "common.hand_written",
    "core.kernels": "data.kernels",
    "core.losses": "losses losses.base",
    "core.rates": "statement.rates",
    "core.solution": "statement.solution",
    "models.path": "models.estimator.path",
    "solvers.iterative": "",
    "solvers.through_cvxpy": "solvers",
    **{f"solvers.{name}": "solvers" for name in ("clarabel", "highs", "osqp", "pulp", "scipy", "scs")},
    **{f"solvers.iterative.{name}": "solvers" for name in ("gradient_descent", "perceptron", "scipy_methods", "sgd")},
}


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> Any:
        for home in _MOVED[self.__name__.partition(".")[2]].split():
            if not name.startswith("__") and hasattr(module := import_module(f".{home}", __package__), name):
                return getattr(module, name)
        raise AttributeError(name)


sys.modules.update({f"{__package__}.{old}": _Moved(f"{__package__}.{old}") for old in _MOVED})


class SquaredError(LossSum):
    """Least squares, in a pickled `Program` whose data have no targets of their own."""

    rows, gains, loss = None, None, OF_TARGETS["squared"]

    def copy(self, args: Any = None, id_objects: Any = None) -> SquaredError:
        other = copy.copy(self)
        other.args = args or self.args
        return other

    def terms(self, data: Dataset) -> list[RowTerm]:
        vars(data := copy.copy(data))["_target"] = vars(self)["targets"]
        return super().terms(data)


def _with_kind(atom: RowValues, state: dict[str, Any]) -> None:
    atom.__dict__.update({"of": "margins" if state.get("signed") else "scores"}, **state)


vars(builder)["_Unknown"] = Unknown
vars(weights)["Monotone"] = Monotone
RowValues.__setstate__ = _with_kind
