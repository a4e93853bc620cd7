"""Features and labels from a folder of Parquet files. The rows stay with Dask; only counts of categories come back."""

from __future__ import annotations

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
from ..data.encoding import TableEncoding, as_text, folded, folded_narrow
from . import columns
from .columns import MAX_CATEGORIES, Missing
from .console import held_notes
from .examples import Examples, chosen_columns, complete_examples, label_positions, missing_labels, two_classes
from .folder import Folder, read_folder
from .tables import all_named


@dataclass(frozen=True)
class FolderExamples(Examples):
    n_rows: int = 0
    parts: Sequence[Any] = ()  # of `is_positive`, delayed

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, len(self.X.columns)

    def labelled(self, positions: list[int]) -> pd.Series:
        starts = np.cumsum([0, *dask.compute(*map(dask.delayed(len), self.parts))])
        holders = np.searchsorted(starts, positions, side="right") - 1
        cells = (self.parts[k].iloc[[position - starts[k]]] for k, position in zip(holders, positions, strict=True))
        return pd.concat([self.is_positive._meta, *dask.compute(*cells)]).rename_axis("row")


def load_folder(
    path: Path,
    target: str | None,
    positive_class: str | None,
    drop: Sequence[str],
    missing: Missing,
    text: Sequence[str],
) -> Examples:
    if missing is Missing.FILL:
        raise ValueError(
            "--missing fill needs medians, which a folder does not give. Fill them in, or use --missing drop."
        )
    folder = read_folder(path)
    said_text = all_named(text, folder.head.columns)
    target, kept, dropped, text = chosen_columns(folder.head, target, drop, text)
    if blank := [name for name in kept if name not in text and not columns.is_given(folder.head[name]).any()]:
        first = {name: is_text for each in folder.each(partial(_are_text, blank))[::-1] for name, is_text in each}
        text = [name for name in kept if name in text or first.get(name)]
    complete = partial(complete_examples, target=target, kept=kept, text=text, decimal=".", missing=missing)
    tallies = folder.each(partial(_tallies, partial(complete, unlabelled=()), text))
    labels = _representatives([each[target] for each in tallies]).rename(target)
    unlabelled = missing_labels(labels, positive_class, missing, target in said_text, has_nulls=True)
    complete = partial(complete, unlabelled=unlabelled)
    if labels.isin(unlabelled).any():  # only the whole column could tell
        tallies = folder.each(partial(_tallies, complete, text))
    seen = {name: _representatives([each[name] for each in tallies]) for name in [target, *text]}
    n_rows = sum(int(each[target]["count"].sum()) for each in tallies)
    if not n_rows:
        raise ValueError("Every row has a missing value. Fill them in, or leave the column out with --drop.")
    is_positive, classes = two_classes(seen[target].rename(target), positive_class)
    known = {name: _categories(name, seen[name], n_rows) if name in text else np.nan for name in kept}
    encoding = columns.new_encoding(target, known, unlabelled)
    prepare = partial(_prepared, complete, encoding, seen[target][is_positive].iloc[0], dropped)
    return _lazily(folder, prepare, classes, encoding, n_rows)


def _are_text(names: list[str], table: pd.DataFrame) -> list[tuple[str, bool]]:
    given = {name: table[name][columns.is_given(table[name])] for name in names}
    return [(name, not columns.holds_numbers(cells)) for name, cells in given.items() if len(cells)]


def _tallies(complete: Any, text: list[str], table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For the labels and each text column, by value: its count and first row."""
    features, labels = complete(table, may_be_empty=True)
    found = {}
    for column in [labels, *(as_text(table[name].loc[features.index]) for name in text)]:
        rows = pd.Series(column.index, column.to_numpy(object))
        found[column.name] = rows.groupby(level=0).agg(["count", "min"]).iloc[: 2 * MAX_CATEGORIES]
    return found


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
    """X, is_positive and row_data."""
    with held_notes():  # they have been said
        features, labels = complete(table, may_be_empty=True)
    for name, known in encoding.categories.items():  # one spelling in every partition
        features[name] = np.array(known, object)[encoding.positions(name, features[name])]
    codes, distinct = pd.factorize(labels)
    is_positive = pd.Series(
        (label_positions(pd.Series(distinct), [positive]) == 0)[codes], labels.index, name=labels.name
    )
    return encoding.features(features), is_positive, pd.concat([features, table[dropped].loc[features.index]], axis=1)


def _lazily(folder: Folder, prepare: Any, classes: Any, encoding: TableEncoding, n_rows: int) -> FolderExamples:
    prepared = [dask.delayed(prepare, name="examples", pure=False)(part) for part in folder.parts]
    by_kind = [[each[k] for each in prepared] for k in range(3)]
    with dask.config.set({"dataframe.convert-string": False}):
        X, is_positive, row_data = (
            _joined(parts, meta.iloc[:0]) for parts, meta in zip(by_kind, prepare(folder.head), strict=True)
        )
    return FolderExamples(X, is_positive, classes, encoding, row_data, n_rows, by_kind[1])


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
