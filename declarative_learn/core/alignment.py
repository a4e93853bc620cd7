"""Rows are matched by position. Say so where pandas' index labels would match them otherwise."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .caller import warn_caller


def warn_if_misaligned(**given: Any) -> None:
    """Compare each pandas input, given by its name, with the first. A dict stands for its columns."""
    indexes = []
    for name, value in given.items():
        parts = (
            {f"{name}[{key!r}]": part for key, part in value.items()} if isinstance(value, Mapping) else {name: value}
        )
        indexes += [(label, part.index) for label, part in parts.items() if isinstance(part, pd.DataFrame | pd.Series)]
    for name, index in indexes[1:]:
        first, reference = indexes[0]
        if _is_reordering(reference, index):
            warn_caller(
                f"{first} and {name} hold the same index labels in different orders, but rows are matched by "
                f"position. To match them by label, pass {name}.loc[{first}.index]; if the order is right, "
                f"pass {name}.reset_index(drop=True) and {first}.reset_index(drop=True)."
            )


def _is_reordering(first: pd.Index, second: pd.Index) -> bool:
    if len(first) != len(second) or first.equals(second):
        return False
    # Codes, since labels may repeat, be missing, or be of types that cannot be sorted together.
    ours, theirs = np.split(first.append(second).factorize()[0], 2)
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))
