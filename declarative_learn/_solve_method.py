"""Make `problem.solve(method="declarative_learn")` work, without importing CVXPY before the user does."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .common.process import alone

METHOD = "declarative_learn"


def _solve(problem: Any, **options: Any) -> Any:
    with alone:
        plain = import_module(".program.plain", __package__)
    return plain.solve_method(problem, **options)


class _WhenCvxpyLoads:
    """An import finder that finds nothing itself."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "cvxpy":
            return None
        later = [each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is not None:
            spec.loader = _Registering(spec.loader)  # type: ignore[assignment]
        return spec


class _Registering:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, cvxpy: ModuleType) -> None:
        cvxpy.__loader__ = cvxpy.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(cvxpy)
        cvxpy.Problem.register_solve(METHOD, _solve)


if "cvxpy" in sys.modules:
    import_module("cvxpy").Problem.register_solve(METHOD, _solve)
else:
    sys.meta_path.insert(0, _WhenCvxpyLoads())
