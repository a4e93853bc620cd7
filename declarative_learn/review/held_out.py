"""A report's figures on rows that the model, or a refitted copy of it, has not seen."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from .. import plot
from ..common import markup
from ..common.caller import with_our_warnings
from ..common.errors import SolverError
from ..common.types import Array
from ..models.estimator.fitted import by_name
from ..models.estimator.refit import Rows, refitted
from .audit import audit
from .kinds import Kind
from .page import figure, paragraph, scrolling, section

_FEWEST = 4  # rows, of each class, for a quarter of them to be a row
_MOST_TRADE_OFFS = 3
_LIMITS = "max_gap", "min_ratio", "rate"  # of the constraints on rates
# A hand-written constraint may count on every row being there, and then fails with IndexError or KeyError.
_FAULTS = ValueError, LookupError, SolverError


def on_given_rows(kind: Kind, model: Any, rows: Rows, why: str) -> str:
    said = f"These are the model's own figures on the rows given. {why} If it has seen some, the figures flatter it."
    table = _table(kind, {"rows given": kind.measures(model, *rows[:2])})
    return section("Held-out figures", paragraph(said), table, *kind.details(model, *rows[:2]), _audited(model, rows))


def on_a_copy(kind: Kind, model: Any, rows: Rows, in_words: Callable[[str], str]) -> str:
    figures = {"training rows": kind.measures(model, *rows[:2])}
    try:
        train, test = _split(rows.y, kind.has_classes)
        with with_our_warnings(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            copy = refitted(model, rows.at(train))
        held_out = rows.at(test)
        figures["held-out rows"], details = kind.measures(copy, *held_out[:2]), kind.details(copy, *held_out[:2])
    except _FAULTS as error:
        said = in_words(str(error))
        notes = [f"There are no held-out figures, as the model could not be refitted on part of the rows. {said}"]
        details = []
    else:
        notes = [
            f"The held-out figures come from a copy of the model, refitted on {len(train):,} rows and "
            f"tested on the other {len(test):,} (a {'stratified' if kind.has_classes else 'random'} split, seed 0). "
            "The rest of this page is about the model fitted on every row. A constraint that names rows by position "
            "means other rows in the copy.",
            *(f"The refit warned: {in_words(str(w.message))}" for w in caught if w.category is ConvergenceWarning),
        ]
        pictures = list(_trade_offs(model, rows, (train, test)))
        details += [_audited(copy, held_out), section("What the limits cost", *pictures, level=3)]
    return section("Held-out figures", *map(paragraph, notes), _table(kind, figures), *details)


def _table(kind: Kind, figures: dict[str, dict[str, float]]) -> str:
    table = pd.DataFrame(figures).reset_index(names="measure")
    return scrolling(markup.table(table, dict.fromkeys(figures, kind.format)))


def _split(y: Array, has_classes: bool) -> tuple[Array, Array]:
    if not has_classes and len(y) < 2 * _FEWEST:
        raise ValueError(f"At least {2 * _FEWEST} rows are needed.")
    if has_classes and pd.Series(y).value_counts().min() < _FEWEST:
        raise ValueError(f"Each class needs at least {_FEWEST} rows.")
    train, test = train_test_split(
        np.arange(len(y)), test_size=0.25, stratify=y if has_classes else None, random_state=0
    )
    return np.sort(train), np.sort(test)


def _audited(model: Any, rows: Rows) -> str:
    if not model.solution_.slacks:
        return ""
    try:
        table = audit(model, rows.X, rows.y, rows.row_data, sample_weight=rows.sample_weight)
    except _FAULTS as error:
        return section("Audit", paragraph(f"The constraints cannot be stated on the held-out rows. {error}"), level=3)
    table = table.dropna(axis="columns", how="all").reset_index()
    table = table.rename(columns={"ci_low": "95% from", "ci_high": "to", "relation": ""})
    said = paragraph("Each constraint on the held-out rows. Of one with several entries, the worst is shown.")
    return section("Audit", said, scrolling(markup.table(table, dict.fromkeys(table, ".4g"))), level=3)


def _trade_offs(model: Any, rows: Rows, split: tuple[Array, Array]) -> Iterator[str]:
    """For each rate that binds, from a little tighter than its limit to where it no longer would."""
    standings, rules = model.solution_._standings, by_name(model.constraints)
    rates = [name for name, standing in standings.items() if np.isfinite(standing.rate)]
    limited = [(k, field) for k, (_, rule) in enumerate(rules) for field in _LIMITS if hasattr(rule, field)]
    if len(rates) != len(limited):  # some are stated by the user's own code
        return
    for name, (k, field) in list(zip(rates, limited, strict=True))[:_MOST_TRADE_OFFS]:
        if not standings[name].binding:
            continue
        key = rules[k][0] if isinstance(model.constraints, Mapping) else k
        parameter = f"constraints__{field}" if callable(model.constraints) else f"constraints__{key}__{field}"
        limit = getattr(rules[k][1], field)
        is_floor = field == "min_ratio" or type(rules[k][1]).__name__.startswith("Min")
        try:
            loose = refitted(model, rows, **{parameter: 1 - is_floor}).solution_._standings[name].rate
            limits = np.unique(np.clip(limit + (loose - limit) * np.array([-0.2, 0, 1 / 3, 2 / 3, 1]), 0, 1))
            about = {"cv": [split], "sample_weight": rows.sample_weight, "row_data": rows.row_data}
            draw = partial(plot.trade_off, model, rows.X, rows.y, parameter, limits.tolist(), **about)
            yield figure(f"Accuracy as the limit of {name!r} moves, on the same split. It is now {limit:g}.", draw, 3.2)
        except _FAULTS as error:
            yield paragraph(f"The limit of {name!r} could not be varied. {error}")
