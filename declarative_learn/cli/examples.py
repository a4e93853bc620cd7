"""Features and two-class labels, from a file or one of scikit-learn's bundled sets."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from ..common.errors import listing
from ..common.types import Array
from ..data.encoding import MISSING_WORDS, LibsvmEncoding, TableEncoding, category_positions, folded, folded_narrow
from . import columns
from .columns import Missing
from .console import note
from .header import require_names_unlike_cells
from .libsvm import read_libsvm
from .reading import read_table
from .tables import Dialect, Format, Table, all_named, named

BUNDLED = ("breast_cancer", "iris", "wine", "digits")


@dataclass(frozen=True)
class Examples:
    X: Any  # a DataFrame, or a sparse matrix
    is_positive: pd.Series  # its index is each row's place in the file
    classes: Array  # in the file's own words, the positive one last
    encoding: TableEncoding | LibsvmEncoding
    row_data: pd.DataFrame | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    def labelled(self, positions: list[int]) -> pd.Series:
        """`is_positive` for these rows."""
        return self.is_positive.iloc[positions]

    @property
    def description(self) -> str:
        rows, features = self.shape
        size = f"{rows:,} rows, {features:,} feature{'s' * (features > 1)}"
        return f"{size}; positive class: {self.is_positive.name} = {self.classes[1]}"

    @property
    def names(self) -> Sequence[Hashable]:
        """What the file calls each feature."""
        if isinstance(self.encoding, LibsvmEncoding):
            return self.encoding.indices(self.X.shape[1])
        return list(self.X.columns)

    def feature(self, name: str) -> Hashable:
        """The program's name for the feature that the user means."""
        if isinstance(self.encoding, LibsvmEncoding):
            if not name.isdecimal() or int(name) not in self.names:
                raise ValueError(f"Unknown column {name!r}. Give an index from {self.names[0]} to {self.names[-1]}.")
            return int(name) - self.encoding.first_index
        for column, known in self.encoding.categories.items():
            if folded(column) == folded(name) and name not in self.X.columns:
                choices = listing(f"{column}={category}" for category in known)
                raise ValueError(f"Column {column!r} is text, so each category has a weight. Name one: {choices}.")
        return named("column", name, self.X.columns)


def load_examples(
    path: Path,
    dialect: Dialect,
    target: str | None,
    positive_class: str | None,
    drop: Sequence[str],
    missing: Missing = Missing.REFUSE,
    text: Sequence[str] = (),
) -> Examples:
    if dialect.format_of(path) is Format.LIBSVM:
        if target is not None or drop or text:
            raise ValueError("A LIBSVM file has its labels first, and no names. Leave out --target, --drop and --text.")
        return _from_libsvm(path, dialect, positive_class)
    if path.exists() or path.suffix:
        source = read_table(path, dialect, text)
        if dialect.header and not source.has_nulls and source.row_names is None:
            is_named = target is not None and folded(target) in map(folded, source.cells.columns)
            require_names_unlike_cells(source.cells, is_named)
    else:
        source = bundled_table(named("file or data set", str(path), BUNDLED))
        if positive_class is None and target in (None, "target") and source.cells["target"].nunique() > 2:
            positive_class = str(min(source.cells["target"]))
    table, said_text = source.cells, all_named(text, source.cells.columns)
    target, kept, dropped, text = chosen_columns(table, target, [*drop, *source.row_labels], text)
    unlabelled = missing_labels(table[target], positive_class, missing, target in said_text, source.has_nulls)
    features, labels = complete_examples(table, target, kept, text, dialect.decimal, missing, unlabelled)
    is_positive, classes = two_classes(labels, positive_class)
    encoding = columns.learn_encoding(features, text, target, unlabelled)
    facts = [_fact(table[name].loc[features.index]) for name in dropped]
    row_data = pd.concat([features, *facts], axis="columns")
    return Examples(encoding.features(features), is_positive, classes, encoding, row_data)


def chosen_columns(
    table: pd.DataFrame, target: str | None, drop: Sequence[str], text: Sequence[str]
) -> tuple[str, list[str], list[str], list[str]]:
    """The column of labels, the features, those dropped, and the features that are text."""
    dropped, text = all_named(drop, table.columns), all_named(text, table.columns)
    kept = [name for name in table.columns if name not in dropped]
    if len(kept) < 2:
        raise ValueError("A column of labels and at least one feature are needed. Drop fewer columns.")
    target = kept[-1] if target is None else named("column", target, table.columns)
    if target in dropped:
        raise ValueError(f"Column {target!r} holds the labels, so it cannot be dropped.")
    kept.remove(target)
    text = [name for name in kept if name in text or not columns.holds_numbers(table[name])]
    return target, kept, dropped, text


def missing_labels(
    labels: pd.Series, positive_class: str | None, missing: Missing, is_text: bool, has_nulls: bool
) -> tuple[str, ...]:
    """The words that mean "no label" in this column. NA is a class beside EU, but hardly beside yes and no."""
    values = labels.dropna().drop_duplicates()
    if not (words := [word for word in MISSING_WORDS if word in set(values.astype(str))]):
        return MISSING_WORDS
    others = values[columns.is_given(values)]
    is_chosen = positive_class is not None and folded(positive_class) in map(folded, words)
    if not is_text and not is_chosen and columns.holds_numbers(others):
        return MISSING_WORDS
    is_needed = columns.as_categories(others).nunique() < 2
    is_among_rest = positive_class is not None and (has_nulls or missing is not Missing.DROP)
    if is_text or is_chosen or is_needed or is_among_rest:
        note(f"{listing(words)} is a class in column {labels.name!r}. If it means no label, empty those cells.")
        return ()
    note(f"{listing(words)} means no label in column {labels.name!r}. If it is a class, use --text {labels.name!r}.")
    return MISSING_WORDS


def complete_examples(
    table: pd.DataFrame,
    target: str,
    kept: list[str],
    text: list[str],
    decimal: str,
    missing: Missing,
    unlabelled: Sequence[str],
    may_be_empty: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """The typed features and the labels, with nothing missing."""
    cure = "Correct it, leave the column out with --drop, or read it as categories with --text."
    features = columns.typed(table[kept], text, decimal, cure, folded_narrow)
    labels = table[target].where(columns.is_given(table[target], unlabelled)).to_frame()
    cure = "Give it a label, or leave such rows out with --missing drop."
    labels = columns.complete_rows(labels, missing, cure, may_be_empty)
    features = features.loc[labels.index]
    if missing is Missing.FILL:
        features = columns.filled(features, features.drop(columns=text).median().to_dict())
    options = "--missing drop" if may_be_empty else "--missing fill or --missing drop"  # a folder cannot be filled
    cure = f"Fill it in, use {options}, or leave the column out with --drop."
    features = columns.complete_rows(features, missing, cure, may_be_empty)
    return features, labels[target].loc[features.index]


def bundled_table(name: str, keep: Sequence[str] = ()) -> Table:
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    table = bunch.frame.assign(target=bunch.target_names[bunch.target])
    kept = {column: table[column].tolist() for column in all_named(keep, table.columns)}
    return Table(table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), kept)


def _fact(column: pd.Series) -> pd.Series:
    """A dropped column is never at fault, since no constraint may need it."""
    column = column.infer_objects()
    return columns.as_categories(column) if pd.api.types.infer_dtype(column) == "string" else column


def _from_libsvm(path: Path, dialect: Dialect, positive_class: str | None) -> Examples:
    rows = read_libsvm(path, dialect)
    if not rows.by_index.nnz:
        raise ValueError(f"{path.name} has labels, but no index:value pairs. Check the file, or use --format.")
    rows.require_modest_width()
    columns.complete_rows(rows.labels.to_frame(), Missing.REFUSE, "Give it a label.")
    is_positive, classes = two_classes(rows.labels, positive_class)
    return Examples(rows.by_index[:, rows.first_index :], is_positive, classes, LibsvmEncoding(rows.first_index))


def label_positions(labels: pd.Series, classes: Sequence[Any]) -> Array:
    """Where each label stands among the classes, or -1. As numbers, +1 and 1.0 are both 1."""
    by_text = category_positions(labels, tuple(map(str, classes)))
    numbers = pd.to_numeric(labels.astype(object), errors="coerce")
    for position, number in enumerate(pd.to_numeric(pd.Series(list(classes), dtype=object), errors="coerce")):
        by_text[(by_text < 0) & (numbers == number).to_numpy()] = position
    return by_text


def two_classes(labels: pd.Series, positive_class: str | None) -> tuple[pd.Series, Array]:
    labels = pd.Series(labels.tolist(), labels.index, name=labels.name)  # plain dtypes, now that none is missing
    if not pd.api.types.is_numeric_dtype(labels):
        labels = columns.as_categories(labels)
    elif pd.api.types.is_float_dtype(labels) and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
        labels = labels.astype("int64")
    classes = sorted(labels.unique().tolist(), key=lambda label: folded(label) if isinstance(label, str) else label)
    if len(classes) == 1 or (len(classes) > 2 and positive_class is None):
        rarest = labels.index[labels == labels.value_counts().idxmin()]
        where = f" The rarest is on {columns.place(rarest)}." * (len(classes) > 2)
        raise ValueError(
            f"Column {labels.name!r} has {len(classes):,} class{'es' * (len(classes) > 1)} ({listing(classes, 6)}), "
            f"but two are needed.{where} Choose the labels with --target, or one class against the rest with "
            "--positive-class."
        )
    position = 1 if positive_class is None else label_positions(pd.Series([positive_class]), classes)[0]
    if position < 0:
        position = list(map(str, classes)).index(named("class", str(positive_class), map(str, classes)))
    positive = classes.pop(position)
    if len(classes) > 1:
        note(f"The negative class joins {listing(classes, 6)}.")
        return labels == positive, np.array([rest_of(positive), str(positive)], dtype=object)
    return labels == positive, np.array([classes[0], positive], dtype=labels.dtype)


def rest_of(positive: object) -> str:
    return f"not {positive}"
