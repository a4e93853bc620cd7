"""Classifiers as declarative programs: your constraints, any solver, every answer checked.

The names in `__all__`, and those that its public subpackages export, are the public interface. Every module path is
private. They are imported on first use, since CVXPY and scikit-learn take longer than `--help` should.
"""

from importlib import import_module as _import
from typing import TYPE_CHECKING, Any

from . import _old_names, _solve_method  # noqa: F401
from .common.process import alone as _alone

if TYPE_CHECKING:
    from ._public import *  # noqa: F403


def _loaded(module: str) -> Any:
    with _alone:
        return _import(module, __name__)


def __getattr__(name: str) -> Any:
    # The import system asks for a subpackage before it loads it, and tools ask for names such as __wrapped__.
    if name in ("__all__", "__version__") or not (name.startswith("_") or _is_module(name)):
        public = _loaded("._public")
        globals().update({each: getattr(public, each) for each in [*public.__all__, "__all__", "__version__"]})
    elif not name.startswith("_"):
        _loaded(f".{name}")
    if name not in globals():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals()[name]


def _is_module(name: str) -> bool:
    return name.isidentifier() and _import("importlib.util").find_spec(f".{name}", __name__) is not None


def __dir__() -> list[str]:
    return sorted({*__getattr__("__all__"), *globals()})
