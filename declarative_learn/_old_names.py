"""A pickle names the module of each class. These are the places where earlier releases had them."""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {  # a module, and those that hold its classes now
    "core": "",
    "core.atoms": "_old_atoms statement.terms",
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
