"""From a model to JSON's types. Anything that JSON lacks becomes an object with a "type"."""

from __future__ import annotations

import dataclasses
import datetime
import math
import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ..common.hand_written import HandWritten
from ..common.process import cached_property
from ..data.kernels import Function
from ..losses.base import RowLoss
from ..solvers.base import Solver
from ..statement.solution import Status
from .kinds import ESTIMATORS, NAMES

_TRANSIENT = {"_point", "_state", "_corrections", "_row_terms"}  # these tie a Solution to a live program
_SCIKIT_LEARNS = ("_sk", "_metadata", "_doc_link", "_parent")


def encoded(value: Any, parameter: str | None = None) -> Any:
    """Within a `parameter`, the user's code is kept by name. Elsewhere prediction needs it, so it is refused."""
    if (name := NAMES.get(type(value))) in ESTIMATORS:
        return _estimator(value)
    if name is not None:
        names = [field.name for field in dataclasses.fields(value) if field.init and field.name not in _TRANSIENT]
        return {"type": name, "fields": {each: encoded(getattr(value, each), parameter) for each in names}}
    if isinstance(value, Status):
        return {"type": "status", "value": str(value)}
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = value.item()
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else pd.Timedelta(value)
    if value is None or type(value) in (bool, int, str) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, list):
        return [encoded(each, parameter) for each in value]
    if isinstance(value, tuple | range | pd.Index | pd.Series):
        return {"type": "tuple", "items": encoded(list(value), parameter)}
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encoded([list(pair) for pair in value.items()], parameter)}
    if (data := _array(value) or _scalar(value)) is not None:
        return data
    if parameter is not None and (callable(value) or isinstance(value, RowLoss | Solver)):
        return encoded(HandWritten(parameter, getattr(value, "__name__", type(value).__name__)))
    if isinstance(value, Function):
        raise ValueError(
            f"The kernel {value!r} is Python code, which a saved model cannot hold and prediction needs. "
            "Build it from dl.kernels, or use pickle."
        )
    raise ValueError(
        f"A saved model cannot hold {value!r}, of type {type(value).__name__}. Use numbers, text or dates "
        "for labels and column names, or use pickle."
    )


def _estimator(model: Any) -> dict[str, Any]:
    parameters = model.get_params(deep=False)
    fitted = {
        name: value
        for name, value in vars(model).items()
        if name not in parameters
        and (name.endswith("_") or name.startswith("_"))
        and not name.startswith(_SCIKIT_LEARNS)
        and not isinstance(getattr(type(model), name, None), cached_property)  # it is rebuilt on first use
    }
    return {
        "type": NAMES[type(model)],
        "parameters": {name: encoded(value, name) for name, value in parameters.items()},
        "fitted": {name: encoded(value) for name, value in fitted.items()},
    }


def _array(value: Any) -> dict[str, Any] | None:
    if sp.issparse(value):
        csr = sp.csr_array(value)
        return {"type": "csr", "shape": list(csr.shape), "parts": encoded([csr.data, csr.indices, csr.indptr])}
    if isinstance(value, pd.DataFrame):
        columns = {name: column.to_numpy() for name, column in value.items()}
        index = None if value.index.equals(pd.RangeIndex(len(value))) else [value.index.name, value.index.tolist()]
        return {"type": "table", "columns": encoded(columns), "index": encoded(index)}
    if not isinstance(value, np.ndarray):
        return None
    # The layout is kept since it decides the order of a sum, and so the last digit of a score.
    order: Any = "F" if value.flags.f_contiguous and not value.flags.c_contiguous else "C"
    cells = value.ravel(order)
    if value.dtype.kind in "mM":
        cells = cells.astype(np.int64)
    is_plain = cells.dtype.kind in "biuU" or (cells.dtype.kind == "f" and np.isfinite(cells).all())
    items = cells.tolist() if is_plain else encoded(cells.tolist())
    return {"type": "array", "dtype": value.dtype.str, "shape": list(value.shape), "order": order, "items": items}


def _scalar(value: Any) -> dict[str, Any] | None:
    if isinstance(value, float | Decimal):
        return {"type": "float" if isinstance(value, float) else "decimal", "value": str(value)}
    if isinstance(value, Fraction):
        return {"type": "fraction", "value": str(value)}
    if isinstance(value, datetime.timedelta):
        return {"type": "timedelta", "value": str(pd.Timedelta(value))}
    if isinstance(value, datetime.time):
        return {"type": "time", "value": value.isoformat()}
    if isinstance(value, pd.Period):
        return {"type": "period", "ordinal": value.ordinal, "frequency": value.freqstr}
    if isinstance(value, np.random.RandomState):
        return {"type": "random state", "state": encoded(value.get_state())}
    if isinstance(value, datetime.date):
        return {"type": "timestamp" if isinstance(value, datetime.datetime) else "date", "value": value.isoformat()}
    if isinstance(value, bytes):
        return {"type": "bytes", "value": value.hex()}
    if isinstance(value, re.Pattern):
        return {"type": "pattern", "value": value.pattern, "flags": int(value.flags)}
    if isinstance(value, pd.Interval):
        return {"type": "interval", "items": encoded([value.left, value.right, value.closed])}
    return None
