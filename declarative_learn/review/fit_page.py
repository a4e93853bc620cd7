"""The page about one fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import plot
from ..common import markup
from ..common.caller import without_our_warnings
from ..common.files import write_atomically
from ..common.hand_written import HandWritten
from ..data.encoding import libsvm_indices
from ..models.estimator.fitted import by_name, weight_names
from ..models.estimator.other_rows import are_of_the_fit, columns_like_fit, program_on
from ..models.estimator.refit import Rows
from ..models.risk_score import RiskScore
from ..program.builder import Program
from ..statement.solution import Solution
from .audit import require_program_estimator
from .held_out import on_a_copy, on_given_rows
from .kinds import kind_of
from .page import figure, page, paragraph, scrolling, section, verbatim

MOST_WEIGHTS, _MOST_EFFECTS = 200, 40
_RESAMPLES, _MOST_RESAMPLED_CELLS = 100, 2_000_000
_PRICES = "A shadow price is what the objective would gain per unit by which the constraint is loosened."


def report(
    model: Any, X: Any, y: Any, path: str | os.PathLike[str], *, sample_weight: Any = None, row_data: Any = None
) -> None:
    """Write one self-contained HTML page: the program and its proof, effects, constraints, and held-out figures.

    Given the rows of the fit, the held-out figures come from a copy that is refitted on three quarters of them. Given
    other rows, they are the model's own on those. The plots need the `plot` extra.
    """
    require_program_estimator("report", model, X)
    write_atomically(path, fit_page("The data", model, Rows.of(X, y, sample_weight, row_data)))


def fit_page(source: str, model: Any, rows: Rows, in_words: Callable[[str], str] = str) -> str:
    """`in_words` puts a message in the reader's terms, as the command line has its own."""
    rows, solution, kind = rows._replace(X=columns_like_fit(model, rows.X)), model.solution_, kind_of(model)
    stated = [*model.get_params(deep=False).values(), *(rule for _, rule in by_name(model.constraints))]
    if any(isinstance(each, HandWritten) for each in stated):
        are_own, is_search, about_rows = False, False, "Whether they are those of the fit cannot be told."
        program = section("Program", paragraph("Part of it was written by hand, and a saved model does not hold that."))
    else:
        p = name_columns(program_on(model, *rows), libsvm_indices(model))
        are_own, is_search = are_of_the_fit(model, p), bool(p._rates) or p._statement().is_integer
        about_rows = "They are not those of the fit, so they are taken as held out."
        program = section(f"Program ({p.kind})", verbatim(p), "" if are_own else paragraph("As on the rows given."))
    n_rows, n_columns = np.shape(rows.X)
    with without_our_warnings():
        return page(
            f"{type(model).__name__} report",
            paragraph(f"{source}: {n_rows:,} rows and {n_columns:,} columns. {kind.about(model)}"),
            program,
            section("Checked result", scrolling(markup.facts(solution._facts())), traces([solution])),
            kind.picture(model, rows.X, rows.y),
            _card(model, rows),
            _effects(model),
            section("Constraints", constraints(solution) or paragraph("You set none.")),
            on_a_copy(kind, model, rows, in_words) if are_own else on_given_rows(kind, model, rows, about_rows),
            section("Weights", *_weights(model, rows if are_own else None, may_resample=not is_search)),
        )


def name_columns(program: Program, names: Any) -> Program:
    """A sparse matrix has no labels. They are given once the program is stated, so constraints go by position."""
    if names is not None and not program._data.has_labels:
        program._data.has_labels, program._data.names = True, names
        if (by_margin := program._by_margin) is not None:  # its names are made from those, on first use
            by_margin.has_labels = True
            vars(by_margin).pop("names", None)
    return program


def _card(model: Any, rows: Rows) -> str:
    if not isinstance(model, RiskScore):
        return ""
    caption = "The risk at each total, and the share observed among the rows."
    return section("Card", verbatim(model), figure(caption, partial(plot.risk, model, rows.X, rows.y), 3.4))


def _effects(model: Any) -> str:
    if model._terms is None or np.size(model.intercept_) > 1:
        return ""
    terms, names = model._terms, list(model._terms.by_column)
    spans = [np.ptp(term.extremes(w, terms.counts_of(name))) for name, term, w in model._by_column(terms)]
    shown = [names[k] for k in np.argsort(-np.array(spans), kind="stable")[:_MOST_EFFECTS]]
    some = f" These are {len(shown)} of {len(names):,}." * (len(shown) < len(names))
    return section(
        "Effects",
        paragraph(f"Each column's part of the score, with the widest range first.{some}"),
        *(figure(f"The effect of {name}.", partial(plot.effect, model, name), 3.2) for name in shown),
    )


def _weights(model: Any, rows: Rows | None, may_resample: bool) -> list[str]:
    """`rows` are those of the fit, if they are at hand."""
    if not hasattr(model, "coef_"):
        return [paragraph("This model is not linear in the columns, so no column has a weight of its own.")]
    w, parts = np.atleast_2d(model.coef_).T, []
    if model._terms is None:
        draw = partial(plot.weights, model, *(rows[:2] if rows else ()), row_data=rows and rows.row_data)
        caption = "Weights, in the units of each column: a column of small numbers needs a larger weight."
        parts.append(figure(caption, draw, 1.4 + 0.23 * min(w.size, 20)))
    names = weight_names(model) or libsvm_indices(model) or range(len(w))
    listed = markup.weights(names, w, model.intercept_, MOST_WEIGHTS, getattr(model, "classes_", None))
    said, with_intervals = _intervals(model, rows if may_resample else None)
    return [*parts, scrolling(with_intervals or listed), said and paragraph(said)]


def _intervals(model: Any, rows: Rows | None) -> tuple[str, str]:
    """A note, and any table. `rows` are those to resample, unless that would take too long."""
    if not hasattr(model, "coef_table") or model.coef_.size > MOST_WEIGHTS:
        return "", ""
    table, method = model.coef_table(), "from the curvature of the likelihood"
    if table["std_err"].isna().all():
        if rows is None or len(rows.y) * model.coef_.size > _MOST_RESAMPLED_CELLS:
            return table.attrs.get("note", ""), ""
        table = model.coef_table(0.95, _RESAMPLES, *rows[:2], sample_weight=rows.sample_weight, row_data=rows.row_data)
        method = f"as percentiles of {_RESAMPLES} refits on resampled rows. {table.attrs.get('note', '')}"
    table = table.rename(dict(enumerate(libsvm_indices(model) or ())), level=-1 if table.index.nlevels > 1 else None)
    shown = table[["coef", "std_err", "ci_low", "ci_high"]].set_axis(["weight", "standard error", "from", "to"], axis=1)
    shown.insert(0, "column", [str(key) for key in table.index.get_level_values(-1)])
    if table.index.nlevels > 1:
        shown.insert(0, f"class, against {model.classes_[0]}", [str(key) for key in table.index.get_level_values(0)])
    formats = dict.fromkeys(["standard error", "from", "to"], ".3g")
    return f"The intervals are of 95%, {method.rstrip('. ')}.", markup.table(shown, formats)


def constraints(solution: Solution) -> str:
    if (table := solution.constraint_table()).empty:
        return ""
    return scrolling(markup.constraints(table)) + paragraph(_PRICES) * bool(table["shadow_price"].notna().any())


def traces(solutions: list[Solution], optimum: Solution | None = None) -> str:
    if not (runs := [s for s in solutions if s.trace is not None and len(s.trace) > 1]):
        return ""
    return figure("Progress by iteration.", partial(plot.traces, runs, optimum), 3.4)
