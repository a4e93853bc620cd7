"""From JSON's types back to a model. Only the classes in `kinds` are ever built."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..statement.solution import Status
from .kinds import ESTIMATORS, RECORDS

Node = dict[str, Any]


class UnknownKind(ValueError):
    """The file names a class that this release does not have."""


def decoded(node: Any) -> Any:
    if isinstance(node, list):
        return [decoded(each) if isinstance(each, list | dict) else each for each in node]
    if not isinstance(node, dict):
        return node
    kind = node["type"]
    if kind in ESTIMATORS:
        model = ESTIMATORS[kind](**_by_name(node["parameters"]))
        vars(model).update(_by_name(node["fitted"]))
        return model
    if kind in RECORDS:
        return RECORDS[kind](**_by_name(node["fields"]))
    if kind not in _VALUES:
        raise UnknownKind(kind)
    return _VALUES[kind](node)


def _by_name(nodes: Node) -> dict[str, Any]:
    return {name: decoded(node) for name, node in nodes.items()}


def _array(node: Node) -> Any:
    items, dtype = decoded(node["items"]), np.dtype(node["dtype"])
    cells = np.fromiter(items, object, len(items)) if dtype.kind == "O" else np.array(items, dtype)
    return cells.reshape(node["shape"], order=node["order"])


def _csr(node: Node) -> Any:
    matrix = sp.csr_array(tuple(decoded(node["parts"])), shape=tuple(node["shape"]))
    matrix.check_format()  # SciPy's compiled products trust the indices
    return matrix


def _table(node: Node) -> pd.DataFrame:
    index = decoded(node["index"])
    return pd.DataFrame(decoded(node["columns"]), index=None if index is None else pd.Index(index[1], name=index[0]))


def _random_state(node: Node) -> np.random.RandomState:
    random = np.random.RandomState()
    random.set_state(decoded(node["state"]))
    return random


_VALUES: dict[str, Callable[[Node], Any]] = {
    "array": _array,
    "csr": _csr,
    "table": _table,
    "tuple": lambda node: tuple(decoded(node["items"])),
    "dict": lambda node: dict(decoded(node["items"])),
    "interval": lambda node: pd.Interval(*decoded(node["items"])),
    "status": lambda node: Status(node["value"]),
    "float": lambda node: float(node["value"]),
    "decimal": lambda node: Decimal(node["value"]),
    "timestamp": lambda node: pd.Timestamp(node["value"]),
    "date": lambda node: datetime.date.fromisoformat(node["value"]),
    "time": lambda node: datetime.time.fromisoformat(node["value"]),
    "timedelta": lambda node: pd.Timedelta(node["value"]),
    "period": lambda node: pd.Period(ordinal=node["ordinal"], freq=node["frequency"]),
    "fraction": lambda node: Fraction(node["value"]),
    "random state": _random_state,
    "bytes": lambda node: bytes.fromhex(node["value"]),
    "pattern": lambda node: re.compile(node["value"], node["flags"]),
}
