"""The atoms of a `Program` that an earlier release pickled."""

from __future__ import annotations

import copy
from typing import Any

from .data.dataset import Dataset
from .losses import base
from .statement.terms import LossSum, RowTerm, RowValues


class SquaredError(LossSum):
    """Least squares, in a pickled `Program` whose data have no targets of their own."""

    rows, gains, loss = None, None, base.OF_TARGETS["squared"]

    def copy(self, args: Any = None, id_objects: Any = None) -> SquaredError:
        other = copy.copy(self)
        other.args = args or self.args
        return other

    def terms(self, data: Dataset) -> list[RowTerm]:
        vars(data := copy.copy(data))["_target"] = vars(self)["targets"]
        return super().terms(data)


def _with_kind(atom: RowValues, state: dict[str, Any]) -> None:
    atom.__dict__.update({"of": "margins" if state.get("signed") else "scores"}, **state)


RowValues.__setstate__ = _with_kind
