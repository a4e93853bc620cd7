"""What to say of a block whose name, such as "constraint_0", says nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

from .notation import TEXT

_SHOWN = 3


def describe(name: str, sources: Iterable[Any]) -> str:
    """Of the callables that stated the block. It is empty if the user chose the name, or they have none."""
    if not re.fullmatch(r"constraint_\d+", name):
        return ""
    found = list(dict.fromkeys(filter(None, map(_of_rule, sources))))
    return TEXT.words(", ".join(found[:_SHOWN]) + ", ..." * (len(found) > _SHOWN))


def _of_rule(rule: Any) -> str:
    """The user's own code goes by its name alone: its arguments may be data, and descriptions are saved."""
    if isinstance(rule, partial):
        return _of_rule(rule.func)
    text = getattr(rule, "_description", None) or getattr(rule, "__name__", type(rule).__name__)
    return "" if text == "<lambda>" else str(text)
