"""A saved model's predictions for a file, one for each row."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import listing
from ..common.types import Array
from ..data.encoding import MISSING_WORDS, LibsvmEncoding, TableEncoding, folded
from ..data.table.categories import Levels
from ..models.estimator.additive import Additive
from ..review.measures import Tally, loss_of
from . import columns
from .choices import Format, Missing, Unseen
from .console import in_options, note
from .examples import BUNDLED, bundled_table
from .libsvm import read_libsvm
from .reading import read_table
from .tables import Dialect, Table, named
from .target import as_targets, good_label, label_positions, rest_of


@dataclass(frozen=True)
class Request:
    dialect: Dialect
    target: str | None
    keep: Sequence[str]
    missing: Missing
    unseen: Unseen
    first_index: int | None
    reasons: int | None = None
    good: str | None = None


@dataclass(frozen=True)
class _Rows:
    X: Any
    index: pd.Index  # of the rows in X
    kept: pd.DataFrame  # has every row of the file
    labels: pd.Series | None
    decimal: str = "."
    table: pd.DataFrame | None = None  # the raw columns, as the model spells them


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    target: str | None = None  # the column of true labels or targets, if there is one that can be trusted
    tally: Tally | None = None


def predictions(model: Any, path: Path, request: Request) -> Predictions:
    encoding = vars(model).get("_encoding")
    usual = Format.LIBSVM if isinstance(encoding, LibsvmEncoding) else Format.CSV
    if request.dialect.format_of(path, usual) is Format.LIBSVM:
        return _predicted(model, _sparse_rows(model, path, request), request)
    if str(path) in BUNDLED and not path.exists():
        return predictions_for_table(model, path, request, bundled_table(str(path), request.keep))
    encoding = _table_encoding(model)
    width = len(encoding.columns) or model.n_features_in_
    table = read_table(path, request.dialect, encoding.categories, request.keep, min(width, 2))
    return predictions_for_table(model, path, request, table)


def predictions_for_table(model: Any, path: Path, request: Request, table: Table) -> Predictions:
    rows = _table_rows(model, path, request, table)
    if model._terms is not None:  # the file's categories have been checked, so any that are left are to be ignored
        model = copy.copy(model)
        model._terms = model._terms.lenient()
    return _predicted(model, rows, request)


def _reasons(model: Any, rows: _Rows, request: Request) -> dict[str, Array]:
    if request.reasons is None or request.good is None:
        return {}
    if not isinstance(model, Additive) or rows.table is None:
        raise ValueError("--reasons needs a linear model, and a table with its columns. Leave it out.")
    good, terms = good_label(getattr(model, "classes_", None), request.good), model._table_terms()
    table = rows.table if len(rows.table) else terms.example(list(rows.table.columns))
    found = model._reasons(terms.lenient(), table, good, request.reasons).iloc[: len(rows.table)]
    return {name: column.to_numpy() for name, column in found.items()}


def _predicted(model: Any, rows: _Rows, request: Request) -> Predictions:
    answers = _answers(model, rows.X, len(rows.index)) | _reasons(model, rows, request)
    predicted = answers["prediction"]
    found = pd.DataFrame({**answers, "prediction": predicted.astype(object)}, rows.index)
    if shared := [name for name in rows.kept.columns if name in found.columns]:
        raise ValueError(f"The output has a column {shared[0]!r} of its own, so --keep cannot copy one. Rename it.")
    found = found.reindex(rows.kept.index)
    table = rows.kept.join(found.astype(object).where(found.notna(), None))
    if rows.labels is None:
        return Predictions(table)
    has_classes = hasattr(model, "classes_")
    try:
        truth, is_given = (
            _classes_in(rows.labels, model) if has_classes else _numbers_in(rows.labels, model, rows.decimal)
        )
    except ValueError as fault:  # the predictions do not depend on it
        note(in_options(f"{fault} {'No accuracy is' if has_classes else 'No errors are'} given."))
        return Predictions(table)
    return Predictions(table, rows.labels.name, Tally.of(model, predicted[is_given], truth[is_given]))


def _answers(model: Any, X: Any, n_rows: int) -> dict[str, Array]:
    """The output's columns."""

    def answer(method: str, *widths: int) -> Array:  # an estimator refuses a table of no rows
        return getattr(model, method)(X) if n_rows else np.zeros((0, *widths))

    found, classes = {"prediction": answer("predict")}, getattr(model, "classes_", np.zeros(0)).tolist()
    has_scores, has_probabilities = hasattr(model, "decision_function"), hasattr(model, "predict_proba")
    if len(classes) == 2 and has_scores:
        found["score"] = answer("decision_function")
    if len(classes) == 2 and has_probabilities:
        found["probability"] = answer("predict_proba", 2)[:, 1]
    if len(classes) > 2 and (has_scores or has_probabilities):
        what, method = ("probability", "predict_proba") if has_probabilities else ("score", "decision_function")
        found |= {f"{what}={name}": each for name, each in zip(classes, answer(method, len(classes)).T, strict=True)}
    return found


def _classes_in(labels: pd.Series, model: Any) -> tuple[Array, Array]:
    """Each row's true class, and whether it has one."""
    classes = model.classes_.tolist()
    unlabelled = set(_table_encoding(model).missing_labels) - set(classes)
    truth, is_given = label_positions(labels, classes), columns.is_given(labels, unlabelled).to_numpy()
    if len(classes) == 2 and classes[0] == rest_of(classes[1]):
        truth = np.maximum(truth, 0)
    if (strange := is_given & (truth < 0)).any():
        what = "a label that is neither class" if len(classes) == 2 else "a label that is none of the classes"
        raise columns.fault(labels, strange, what, "")
    return model.classes_[truth], is_given


def _numbers_in(labels: pd.Series, model: Any, decimal: str) -> tuple[Array, Array]:
    targets = as_targets(labels, decimal, loss_of(model), "")
    return targets.to_numpy(), targets.notna().to_numpy()


def _table_encoding(model: Any) -> TableEncoding:
    """A model saved from Python has the categories of its terms, and otherwise numbers, of unknown medians."""
    if isinstance(encoding := vars(model).get("_encoding"), TableEncoding):
        return encoding
    text = {str(name): tuple(spellings) for name, spellings in _categories(model).items()}
    known = {name: text.get(name, np.nan) for name in map(str, model._columns or [])}
    return TableEncoding("", known, () if text else MISSING_WORDS)


def _categories(model: Any) -> dict[Any, dict[str, Any]]:
    """For each column of categories under `features`, the values by their spelling in a file."""
    terms = {} if model._terms is None else model._terms.by_column
    return {name: term.by_spelling for name, term in terms.items() if isinstance(term, Levels)}


def _sparse_rows(model: Any, path: Path, request: Request) -> _Rows:
    if model._columns:
        raise ValueError(f"The model needs columns by name ({listing(model._columns, 4)}), and LIBSVM files have none.")
    if request.keep or request.target is not None:
        raise ValueError("A LIBSVM file has its labels first, and no names. Leave out --target and --keep.")
    rows, first_index = read_libsvm(path, request.dialect), request.first_index
    if first_index is None and (encoding := vars(model).get("_encoding")) is not None:
        first_index = encoding.first_index
    if first_index is None:
        first_index = rows.first_index
        if first_index and rows.by_index.shape[1] <= model.n_features_in_:
            raise ValueError(
                f"Neither the model nor {path.name} shows whether the first column is index 0 or index 1. "
                "Use --first-index 1, as is usual, or --first-index 0."
            )
    X = rows.features(first_index, model.n_features_in_, request.unseen)
    return _Rows(X, rows.labels.index, pd.DataFrame(index=rows.labels.index), rows.labels)


def _table_rows(model: Any, path: Path, request: Request, source: Table) -> _Rows:
    encoding, table = _table_encoding(model), source.cells
    kept = pd.DataFrame(
        {name: pd.Series(cells, table.index, object) for name, cells in source.kept.items()}, table.index
    )
    target = None if request.target is None else named("column", request.target, table.columns)
    if encoding.columns:
        features = _by_name(table, list(encoding.columns), path, request.dialect)
        others = [name for name in table.columns if name not in encoding.columns]
        target = target or next((name for name in others if folded(name) == folded(encoding.target)), None)
    else:
        aside = [*kept.columns, *source.row_labels, *filter(None, [target])]
        features = _by_position(table.drop(columns=aside), model.n_features_in_)
        encoding = replace(encoding, columns=dict.fromkeys(features.columns, np.nan))
    if not (source.has_nulls and request.unseen is Unseen.IGNORE):  # in Parquet, such a word is a category to ignore
        for name in encoding.categories:
            is_missing = encoding.spells_missing(name, features[name])
            if request.missing is not Missing.REFUSE:  # the user expects gaps, and the model has no such category
                is_missing |= features[name].isin(MISSING_WORDS) & (encoding.positions(name, features[name]) < 0)
            features[name] = features[name].mask(is_missing)
    terms = {} if model._terms is None else {str(name): term for name, term in model._terms.by_column.items()}
    # A fit in Python tells categories apart by letter case, so an exact spelling must reach it.
    features = columns.typed(
        features, encoding.categories, request.dialect.decimal, "Correct it.", str if terms else folded
    )
    neutral = [name for name, term in terms.items() if isinstance(term, Levels) and not term.is_strict]
    columns.check_categories(features, encoding, request.unseen, neutral)
    if request.missing is Missing.FILL:
        medians = {name: median for name, median in encoding.columns.items() if not isinstance(median, tuple)}
        if (offset := getattr(model, "offset", None)) in medians:  # a median cannot stand in for an exposure
            columns.complete_rows(
                features[[offset]], Missing.REFUSE, "An offset is never filled. Fill it in, or use --missing drop."
            )
        features = columns.filled(features, medians)
    cure = "Fill it in, use --missing fill, or leave its prediction empty with --missing drop."
    if request.missing is not Missing.KEEP:
        features = columns.complete_rows(features, request.missing, cure, may_be_empty=path.is_dir())
    labels = None if target is None else table[target].loc[features.index]
    raw = encoding.respelt(features)
    if "_encoding" not in vars(model):
        raw = raw.set_axis(model._columns or range(raw.shape[1]), axis="columns")
        for name, values in _categories(model).items():
            raw[name] = np.array([values.get(each, each) for each in raw[name]], object)
    X = raw if terms else encoding.features(features).set_axis(model._columns or raw.columns, axis="columns")
    return _Rows(X if model._columns else X.to_numpy(), X.index, kept, labels, request.dialect.decimal, raw)


def _by_name(table: pd.DataFrame, names: list[str], path: Path, dialect: Dialect) -> pd.DataFrame:
    if not dialect.header and "0" in names:
        raise ValueError("The model's columns count from 0, and --no-header counts from 1. Give the file a header.")
    # A column that is one feature by its exact name cannot also stand for another, as x would for X.
    spare = {folded(column) for column in table.columns.difference(names)}
    if absent := [name for name in names if name not in table.columns and folded(name) not in spare]:
        cure = "Add or rename it. If the header is further down, use --skip-rows."
        if all(name.isdecimal() for name in names):
            cure = "Use --no-header, on a file laid out like the one that was fitted, labels included."
        raise ValueError(f"{path.name} lacks the column {listing(absent)}: it has {listing(table.columns)}. {cure}")
    chosen = [named("column", name, table.columns) for name in names]
    if len(set(chosen)) < len(chosen):
        alike = [name for name, column in zip(names, chosen, strict=True) if chosen.count(column) > 1]
        raise ValueError(f"{path.name} has one column for {listing(alike)}. Give each its own, spelt exactly so.")
    return table[chosen].set_axis(names, axis="columns")


def _by_position(table: pd.DataFrame, width: int) -> pd.DataFrame:
    if table.shape[1] != width:
        raise ValueError(
            f"The model has no column names, so it takes exactly {width:,} columns in order, but the file has "
            f"{table.shape[1]:,}. Set the others aside with --target or --keep."
        )
    note("The model has no column names, so the file's columns are taken in order.")
    return table
