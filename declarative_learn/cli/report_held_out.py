"""A report's figures on rows that a refitted copy of the model has not seen."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import _safe_indexing

from ..common import markup
from ..common.errors import SolverError
from ..common.types import Array
from ..data.inputs import as_row_data
from .console import in_options
from .page import paragraph, scrolling, section
from .report_kinds import Kind

_FEWEST = 4  # rows, of each class, for a quarter of them to be a row


def performance(kind: Kind, model: Any, X: Any, y: Any, row_data: Any) -> str:
    y, n_rows = np.asarray(y), X.shape[0]
    figures = {"training rows": kind.measures(model, X, y)}
    try:
        copy, test, doubts = _refitted(model, X, y, y if kind.has_classes else None, as_row_data(row_data, n_rows))
        held_out = copy, _safe_indexing(X, test), y[test]
        figures["held-out rows"], details = kind.measures(*held_out), kind.details(*held_out)
    # A hand-written constraint may count on every row being there, and then fails with IndexError or KeyError.
    except (ValueError, LookupError, SolverError) as error:
        said = in_options(str(error))
        notes = [f"There are no held-out figures, as the model could not be refitted on part of the rows. {said}"]
        details = []
    else:
        notes = [
            f"The held-out figures come from a copy of the model, refitted on {n_rows - len(test):,} rows and "
            f"tested on the other {len(test):,} (a {'stratified' if kind.has_classes else 'random'} split, seed 0). "
            "The rest of this page is about the model fitted on every row. A constraint that names rows by position "
            "means other rows in the copy.",
            *(f"The refit warned: {in_options(doubt)}" for doubt in doubts),
        ]
    table = markup.table(pd.DataFrame(figures).reset_index(names="measure"), dict.fromkeys(figures, kind.format))
    return section("Held-out figures", *map(paragraph, notes), scrolling(table), *details)


def _refitted(model: Any, X: Any, y: Array, strata: Array | None, row_data: Any) -> tuple[Any, Array, list[str]]:
    """The copy, the rows that it has not seen, and its warnings."""
    if strata is None and len(y) < 2 * _FEWEST:
        raise ValueError(f"At least {2 * _FEWEST} rows are needed.")
    if strata is not None and pd.Series(strata).value_counts().min() < _FEWEST:
        raise ValueError(f"Each class needs at least {_FEWEST} rows.")
    train, test = map(np.sort, train_test_split(np.arange(len(y)), test_size=0.25, stratify=strata, random_state=0))
    facts = {} if row_data is None else {"row_data": _safe_indexing(row_data, train)}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        copy = clone(model).fit(_safe_indexing(X, train), y[train], **facts)
    return copy, test, [str(each.message) for each in caught if each.category is ConvergenceWarning]
