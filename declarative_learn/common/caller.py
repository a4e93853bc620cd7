"""Warnings that point at the user's own line, however deep in a fit, a Pipeline or a search they arise."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import FrameType

_LIBRARIES = {"declarative_learn", "sklearn", "joblib", "contextlib"}
_is_quiet = ContextVar("is_quiet", default=False)


def calling_modules() -> Iterator[str]:
    """The module of each call in progress, from the innermost out."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame.f_globals.get("__name__", "")
        frame = frame.f_back


@contextmanager
def _quiet(is_quiet: bool) -> Iterator[None]:
    """In this thread alone. The warning filters belong to the whole process."""
    token = _is_quiet.set(is_quiet)
    try:
        yield
    finally:
        _is_quiet.reset(token)


without_our_warnings, with_our_warnings = partial(_quiet, True), partial(_quiet, False)


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    if _is_quiet.get():
        return
    modules = [name.partition(".")[0] for name in list(calling_modules())]
    level = next((level for level, name in enumerate(modules, 1) if name not in _LIBRARIES), 2)
    warnings.warn(message, category, stacklevel=level)
