"""Warnings that point at the user's own line, however deep in a fit, a Pipeline or a search they arise."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from types import FrameType

_LIBRARIES = {"declarative_learn", "sklearn", "joblib", "contextlib"}


def calling_modules() -> Iterator[str]:
    """The module of each call in progress, from the innermost out."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame.f_globals.get("__name__", "")
        frame = frame.f_back


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    modules = [name.partition(".")[0] for name in list(calling_modules())]
    level = next((level for level, name in enumerate(modules, 1) if name not in _LIBRARIES), 2)
    warnings.warn(message, category, stacklevel=level)
