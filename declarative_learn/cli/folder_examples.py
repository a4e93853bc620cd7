"""Features and targets from a folder of Parquet files. The rows stay with Dask; only counts of categories come back."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ..common.errors import listing
from ..data.encoding import MISSING_WORDS, TableEncoding, as_text, folded, folded_narrow
from ..review.measures import Tally
from . import columns
from .choices import Missing
from .columns import MAX_CATEGORIES
from .console import held_notes
from .examples import Examples, chosen_columns, complete_examples, in_words, tally_of
from .folder import Folder, read_folder
from .tables import all_named
from .target import Labels, Target, label_positions


@dataclass(frozen=True)
class FolderExamples(Examples):
    n_rows: int = 0
    X_parts: Sequence[Any] = ()  # delayed, as are the next
    y_parts: Sequence[Any] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.names)

    def targets_at(self, positions: list[int]) -> pd.Series:
        starts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), self.y_parts))])
        holders = np.searchsorted(starts, positions, side="right") - 1
        cells = (self.y_parts[k].iloc[[position - starts[k]]] for k, position in zip(holders, positions, strict=True))
        return in_words(pd.concat([self.y._meta, *dask.compute(*cells)]).rename_axis("row"), self.classes)

    def tally(self, model: Any) -> Tally:
        model = copy.copy(model)
        model.constraints = None  # the user's code, which no worker needs
        task = dask.delayed(partial(tally_of, model), name="tally", pure=False)
        return Tally.total(dask.compute(*map(task, self.X_parts, self.y_parts)))


def load_folder(path: Path, target: Target, drop: Sequence[str], missing: Missing, text: Sequence[str]) -> Examples:
    if missing is Missing.FILL:
        raise ValueError(
            "--missing fill needs medians, which a folder does not give. Fill them in, or use --missing drop."
        )
    folder = read_folder(path)
    said_text = all_named(text, folder.head.columns)
    chosen = chosen_columns(folder.head, target, drop, text)
    numbers = [name for name in chosen.kept if name not in (*chosen.text, chosen.offset)]
    if blank := [name for name in numbers if not columns.is_given(folder.head[name]).any()]:
        first = {name: is_text for each in folder.each(partial(_are_text, blank))[::-1] for name, is_text in each}
        chosen = chosen._replace(text=[name for name in chosen.kept if name in chosen.text or first.get(name)])
    complete = partial(complete_examples, target=target, chosen=chosen, decimal=".", missing=missing)
    has_classes, column = isinstance(target, Labels), chosen.target
    counted = [*[column] * has_classes, *chosen.text]

    def survey(unlabelled: Sequence[str]) -> tuple[int, dict[str, pd.Series]]:
        found = folder.each(partial(_tallies, partial(complete, unlabelled=unlabelled), counted))
        values = {name: _representatives([each[name] for _, each in found]).rename(name) for name in counted}
        return sum(count for count, _ in found), values

    n_rows, seen = survey(() if has_classes else MISSING_WORDS)
    labels = seen.get(column, pd.Series(name=column))
    unlabelled = target.missing_words(labels, missing, column in said_text, has_nulls=True)
    if labels.isin(unlabelled).any():  # only the whole column could tell
        n_rows, seen = survey(unlabelled)
    if not n_rows:
        raise ValueError("Every row has a missing value. Fill them in, or leave the column out with --drop.")
    y, classes = target.learned(labels := seen.get(column, labels))
    known = {name: _categories(name, seen[name], n_rows) if name in chosen.text else np.nan for name in chosen.kept}
    encoding = columns.new_encoding(column, known, unlabelled)
    positive = labels[y].iloc[0] if has_classes else None
    prepare = partial(_prepared, partial(complete, unlabelled=unlabelled), encoding, positive, chosen.dropped)
    (X, y, row_data), parts = _lazily(folder, prepare)
    return FolderExamples(X, y, classes, encoding, row_data, chosen.offset, None, n_rows, *parts[:2])


def _are_text(names: list[str], table: pd.DataFrame) -> list[tuple[str, bool]]:
    given = {name: table[name][columns.is_given(table[name])] for name in names}
    return [(name, not columns.holds_numbers(cells)) for name, cells in given.items() if len(cells)]


def _tallies(complete: Any, names: list[str], table: pd.DataFrame) -> tuple[int, dict[str, pd.DataFrame]]:
    """The number of rows; and for these columns of labels or text, by value, its count and first row."""
    features, labels = complete(table, may_be_empty=True)
    found = {}
    for column in (labels if name == labels.name else as_text(table[name].loc[features.index]) for name in names):
        rows = pd.Series(column.index, column.to_numpy(object))
        found[column.name] = rows.groupby(level=0).agg(["count", "min"]).iloc[: 2 * MAX_CATEGORIES]
    return len(labels), found


def _representatives(tallies: list[pd.DataFrame]) -> pd.Series:
    """A short column with the same values, by their first rows, and in the same order of frequency."""
    total = pd.concat(tallies).groupby(level=0).agg({"count": "sum", "min": "min"}).iloc[: 2 * MAX_CATEGORIES]
    repeats = total["count"].rank(method="dense").astype(int).to_numpy()
    return pd.Series(total.index.repeat(repeats).tolist(), pd.Index(total["min"].repeat(repeats), name="row"))


def _categories(name: str, values: pd.Series, n_rows: int) -> tuple[str, ...]:
    categories = sorted(columns.as_categories(values, folded_narrow).unique(), key=folded)
    if len(categories) > MAX_CATEGORIES or len(categories) == n_rows > 20:
        raise ValueError(
            f"Column {name!r} is text with at least {len(categories):,} different values ({listing(categories[:3])}), "
            f"such as an identifier or a date. The limit is {MAX_CATEGORIES:,} categories, and some must repeat. "
            f"Use --drop {name!r}."
        )
    return tuple(categories)


def _prepared(
    complete: Any, encoding: TableEncoding, positive: Any, dropped: list[str], table: pd.DataFrame
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """X, y and row_data. Real targets have no `positive` label."""
    with held_notes():  # they have been said
        features, labels = complete(table, may_be_empty=True)
    for name, known in encoding.categories.items():  # one spelling in every partition
        features[name] = np.array(known, object)[encoding.positions(name, features[name])]
    if positive is not None:
        codes, distinct = pd.factorize(labels)
        labels = pd.Series(
            (label_positions(pd.Series(distinct), [positive]) == 0)[codes], labels.index, name=labels.name
        )
    return encoding.features(features), labels, pd.concat([features, table[dropped].loc[features.index]], axis=1)


def _lazily(folder: Folder, prepare: Any) -> tuple[list[Any], list[list[Any]]]:
    """Each thing that `prepare` gives, as a Dask collection and as delayed parts."""
    prepared = [dask.delayed(prepare, name="examples", pure=False)(part) for part in folder.parts]
    by_kind = [[each[k] for each in prepared] for k in range(3)]
    with dask.config.set({"dataframe.convert-string": False}):
        joined = [_joined(parts, meta.iloc[:0]) for parts, meta in zip(by_kind, prepare(folder.head), strict=True)]
    return joined, by_kind


def _joined(parts: list[Any], meta: Any) -> Any:
    """Types may differ between files, so each table passes Dask's check of them inside a one-cell Series.

    Turning the check off instead gives a graph that Dask cannot optimise.
    """
    boxes = dd.from_delayed(list(map(dask.delayed(_boxed), parts)), pd.Series(dtype=object))
    return boxes.map_partitions(_unboxed, meta=meta, enforce_metadata=False)


def _boxed(table: Any) -> pd.Series:
    box = np.empty(1, object)
    box[0] = table
    return pd.Series(box)


def _unboxed(box: pd.Series) -> Any:
    return box.iloc[0]
