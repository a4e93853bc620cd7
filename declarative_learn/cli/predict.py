"""A saved model's predictions for a file, one for each row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import listing
from ..data.encoding import MISSING_WORDS, LibsvmEncoding, TableEncoding, folded
from . import columns
from .columns import Missing, Unseen
from .console import note
from .examples import BUNDLED, bundled_table, label_positions, rest_of
from .libsvm import read_libsvm
from .reading import read_table
from .tables import Dialect, Format, Table, named


@dataclass(frozen=True)
class Request:
    dialect: Dialect
    target: str | None
    keep: Sequence[str]
    missing: Missing
    unseen: Unseen
    first_index: int | None


@dataclass(frozen=True)
class _Rows:
    X: Any
    index: pd.Index  # of the rows in X
    kept: pd.DataFrame  # has every row of the file
    labels: pd.Series | None


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    target: str | None = None  # the column of true labels, if there is one that can be trusted
    correct: int = 0
    labelled: int = 0


def predictions(model: Any, path: Path, request: Request) -> Predictions:
    encoding = vars(model).get("_encoding")
    usual = Format.LIBSVM if isinstance(encoding, LibsvmEncoding) else Format.CSV
    if request.dialect.format_of(path, usual) is Format.LIBSVM:
        return _predicted(model, _sparse_rows(model, path, request))
    if str(path) in BUNDLED and not path.exists():
        return predictions_for_table(model, path, request, bundled_table(str(path), request.keep))
    encoding = _table_encoding(model)
    width = len(encoding.columns) or model.n_features_in_
    table = read_table(path, request.dialect, encoding.categories, request.keep, min(width, 2))
    return predictions_for_table(model, path, request, table)


def predictions_for_table(model: Any, path: Path, request: Request, table: Table) -> Predictions:
    return _predicted(model, _table_rows(model, path, request, table))


def _predicted(model: Any, rows: _Rows) -> Predictions:
    def answer(method: str) -> np.ndarray:  # an estimator refuses a table of no rows
        return getattr(model, method)(rows.X) if len(rows.index) else np.zeros((0, 2) if "proba" in method else 0)

    predicted = answer("predict")
    found = pd.DataFrame({"prediction": predicted.astype(object)}, rows.index)
    is_binary = len(getattr(model, "classes_", ())) == 2
    if is_binary and hasattr(model, "decision_function"):
        found["score"] = answer("decision_function")
    if is_binary and hasattr(model, "predict_proba"):
        found["probability"] = answer("predict_proba")[:, 1]
    if shared := [name for name in rows.kept.columns if name in found.columns]:
        raise ValueError(f"The output has a column {shared[0]!r} of its own, so --keep cannot copy one. Rename it.")
    found = found.reindex(rows.kept.index)
    table, labels = rows.kept.join(found.astype(object).where(found.notna(), None)), rows.labels
    if labels is None or not hasattr(model, "classes_"):
        return Predictions(table)
    classes = model.classes_.tolist()
    unlabelled = set(_table_encoding(model).missing_labels) - set(classes)
    truth, is_given = label_positions(labels, classes), columns.is_given(labels, unlabelled).to_numpy()
    if classes[0] == rest_of(classes[-1]):
        truth = np.maximum(truth, 0)
    if (strange := is_given & (truth < 0)).any():
        what = "a label that is neither class" if is_binary else "a label that is none of the classes"
        note(str(columns.fault(labels, strange, what, "No accuracy is given.")))
        return Predictions(table)
    return Predictions(
        table, labels.name, int((predicted == model.classes_[truth])[is_given].sum()), int(is_given.sum())
    )


def _table_encoding(model: Any) -> TableEncoding:
    """A model saved from Python has columns of numbers, of unknown medians."""
    if isinstance(encoding := vars(model).get("_encoding"), TableEncoding):
        return encoding
    return TableEncoding("", dict.fromkeys(map(str, model._columns or []), np.nan))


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
    features = columns.typed(features, encoding.categories, request.dialect.decimal, "Correct it.")
    columns.check_categories(features, encoding, request.unseen)
    if request.missing is Missing.FILL:
        medians = {name: median for name, median in encoding.columns.items() if not isinstance(median, tuple)}
        features = columns.filled(features, medians)
    cure = "Fill it in, use --missing fill, or leave its prediction empty with --missing drop."
    X = encoding.features(columns.complete_rows(features, request.missing, cure, may_be_empty=path.is_dir()))
    labels = None if target is None else table[target].loc[X.index]
    return _Rows(X.set_axis(model._columns, axis="columns") if model._columns else X.to_numpy(), X.index, kept, labels)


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
