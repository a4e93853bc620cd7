"""What the ready-made constraints share."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

_LONGEST = 60  # characters of arguments


def _shown(value: Any) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    return repr(list(value) if isinstance(value, tuple) else value)


class ReadyMade:
    """The base of a frozen dataclass whose fields are its parameters."""

    @property
    def _description(self) -> str:
        """The call that makes it, without its defaults, and cut to fit beside a line of a printed program."""
        shown = [(field, _shown(getattr(self, field.name))) for field in fields(self)]  # type: ignore[arg-type]
        text = " ".join(", ".join(f"{f.name}={value}" for f, value in shown if value != _shown(f.default)).splitlines())
        return f"{type(self).__name__}({text if len(text) <= _LONGEST else text[: _LONGEST - 3] + '...'})"
