"""Features and their target, from a file or one of scikit-learn's bundled sets."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn import datasets

from ..common.errors import listing
from ..common.types import Array
from ..data.encoding import LibsvmEncoding, TableEncoding, folded, folded_narrow
from ..data.table.bins import Bins
from ..data.table.categories import Categories
from ..data.table.terms import Terms
from ..review.measures import Tally
from . import columns
from .choices import Format, Missing
from .console import note
from .header import require_names_unlike_cells
from .libsvm import read_libsvm
from .reading import read_table
from .tables import Dialect, Table, all_named, named
from .target import Labels, Target

BUNDLED = ("breast_cancer", "iris", "wine", "digits")


@dataclass(frozen=True)
class Examples:
    X: Any  # a DataFrame, or a sparse matrix
    y: pd.Series  # with two classes, whether each row is positive; its index is each row's place in the file
    classes: Array | None  # in the file's own words; of two, the positive one last
    encoding: TableEncoding | LibsvmEncoding
    row_data: pd.DataFrame | None = None
    offset: str | None = None  # a column of X, which has no weight
    terms: Terms | None = None  # once learned, if X is the raw table

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], len(self.names)

    @property
    def is_binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    def targets_at(self, positions: list[int]) -> pd.Series:
        """For these rows, in the file's words."""
        return in_words(self.y.iloc[positions], self.classes)

    def tally(self, model: Any) -> Tally:
        return tally_of(model, self.X, self.y)

    @property
    def description(self) -> str:
        rows, features = self.shape
        size = f"{rows:,} rows, {features:,} feature{'s' * (features > 1)}"
        if self.classes is None:
            return f"{size}; target: {self.y.name}{f'; offset: {self.offset}' * (self.offset is not None)}"
        if self.is_binary:
            return f"{size}; positive class: {self.y.name} = {self.classes[1]}"
        return f"{size}; {len(self.classes)} classes in {self.y.name}: {listing(self.classes.tolist())}"

    @property
    def names(self) -> Sequence[Hashable]:
        """What the file calls each feature."""
        if isinstance(self.encoding, LibsvmEncoding):
            return self.encoding.indices(self.X.shape[1])
        return self.terms.names if self.terms else [name for name in self.X.columns if name != self.offset]

    def terms_with(self, max_bins: int) -> dict[str, Bins | Categories]:
        assert isinstance(self.encoding, TableEncoding)
        text = self.encoding.categories
        return {name: Categories() if name in text else Bins(max_bins=max_bins) for name in map(str, self.names)}

    def ordered_column(self, name: str) -> Hashable:
        """The one that the user means, for an effect that must rise or fall."""
        for column in self.encoding.categories if isinstance(self.encoding, TableEncoding) else ():
            if folded(column) == folded(name):
                raise ValueError(
                    f"Column {column!r} is text, so its values have no order. Use numbers for them, or in "
                    f"--constraints list its categories in order, as in Monotone(['{column}=a', '{column}=b'])."
                )
        return self.feature(name)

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
        if (found := named("column", name, self.X.columns)) == self.offset:
            raise ValueError(f"Column {found!r} is the offset, so it has no weight to constrain. Leave out its sign.")
        return found


def in_words(y: pd.Series, classes: Array | None) -> pd.Series:
    return pd.Series(classes[y.to_numpy(int)], y.index) if classes is not None and len(classes) == 2 else y


def tally_of(model: Any, X: Any, y: pd.Series) -> Tally:
    truth = in_words(y, getattr(model, "classes_", None)).to_numpy()
    return Tally.of(model, model.predict(X) if len(y) else truth, truth)  # an estimator refuses a table of no rows


def load_examples(
    path: Path,
    dialect: Dialect,
    target: Target,
    drop: Sequence[str],
    missing: Missing = Missing.REFUSE,
    text: Sequence[str] = (),
    is_raw: bool = False,
) -> Examples:
    """With `is_raw`, X keeps the file's columns, for `features` to encode."""
    if dialect.format_of(path) is Format.LIBSVM:
        if is_raw:
            raise ValueError("--bins takes a table, and a LIBSVM file stays sparse. Leave it out.")
        if target.column is not None or target.offset is not None or drop or text:
            options = "--offset" if target.offset is not None else "--target, --drop and --text"
            raise ValueError(f"A LIBSVM file has its labels first, and no names. Leave out {options}.")
        return _from_libsvm(path, dialect, target)
    if path.exists() or path.suffix:
        source = read_table(path, dialect, text)
        if dialect.header and not source.has_nulls and source.row_names is None:
            is_named = target.column is not None and folded(target.column) in map(folded, source.cells.columns)
            require_names_unlike_cells(source.cells, is_named)
    else:
        source = bundled_table(named("file or data set", str(path), BUNDLED))
        target = _first_against_rest(target, source.cells["target"])
    table, said_text = source.cells, all_named(text, source.cells.columns)
    chosen = chosen_columns(table, target, [*drop, *source.row_labels], text)
    unlabelled = target.missing_words(table[chosen.target], missing, chosen.target in said_text, source.has_nulls)
    features, labels = complete_examples(table, target, chosen, dialect.decimal, missing, unlabelled)
    y, classes = target.learned(labels)
    encoding = columns.learn_encoding(features, chosen.text, chosen.target, unlabelled, is_raw)
    facts = [_fact(table[name].loc[features.index]) for name in chosen.dropped]
    row_data = pd.concat([features, *facts], axis="columns")
    return Examples(features if is_raw else encoding.features(features), y, classes, encoding, row_data, chosen.offset)


def _first_against_rest(target: Target, labels: pd.Series) -> Target:
    """What a bundled set of three or more classes means, unless the user says otherwise."""
    if target.column not in (None, "target") or labels.nunique() == 2 or not isinstance(target, Labels):
        return target
    if target.positive_class is not None or target.all_classes:
        return target
    if target.two_only is None:
        note("The first class is set against the rest. --all-classes fits them all.")
    return replace(target, positive_class=str(min(labels)))


class Chosen(NamedTuple):
    """What each column is for."""

    target: str
    kept: list[str]  # the features, and any offset
    dropped: list[str]
    text: list[str]
    offset: str | None


def chosen_columns(table: pd.DataFrame, target: Target, drop: Sequence[str], text: Sequence[str]) -> Chosen:
    dropped, text = all_named(drop, table.columns), all_named(text, table.columns)
    offset = None if target.offset is None else named("column", target.offset, table.columns)
    kept = [name for name in table.columns if name not in dropped]
    if len(others := [name for name in kept if name != offset]) < 2:
        raise ValueError("A column of labels and at least one feature are needed. Drop fewer columns.")
    column = others[-1] if target.column is None else named("column", target.column, table.columns)
    if column in dropped:
        raise ValueError(f"Column {column!r} holds the labels, so it cannot be dropped.")
    if offset in (column, *dropped, *text):
        raise ValueError(f"Column {offset!r} is the offset, so --target, --drop and --text cannot name it.")
    kept.remove(column)
    text = [name for name in kept if name in text or (name != offset and not columns.holds_numbers(table[name]))]
    return Chosen(column, kept, dropped, text, offset)


def complete_examples(
    table: pd.DataFrame,
    target: Target,
    chosen: Chosen,
    decimal: str,
    missing: Missing,
    unlabelled: Sequence[str],
    may_be_empty: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    """The typed features and the labels, with nothing missing."""
    cure = "Correct it, leave the column out with --drop, or read it as categories with --text."
    if chosen.offset is not None:  # the usual cures do not apply to it
        columns.as_numbers(table[chosen.offset], decimal, "An offset must be a number. Correct it.")
    features = columns.typed(table[chosen.kept], chosen.text, decimal, cure, folded_narrow)
    labels = table[chosen.target].where(columns.is_given(table[chosen.target], unlabelled)).to_frame()
    cure = f"{target.if_missing}, or leave such rows out with --missing drop."
    labels = columns.complete_rows(labels, missing, cure, may_be_empty)
    features = features.loc[labels.index]
    if chosen.offset is not None:  # nor does a median stand in for an exposure
        known = columns.complete_rows(features[[chosen.offset]], missing, cure, may_be_empty)
        features = features.loc[known.index]
    if missing is Missing.FILL:
        features = columns.filled(features, features.drop(columns=chosen.text).median().to_dict())
    options = "--missing drop" if may_be_empty else "--missing fill or --missing drop"  # a folder cannot be filled
    cure = f"Fill it in, use {options}, or leave the column out with --drop."
    if missing is not Missing.KEEP:
        features = columns.complete_rows(features, missing, cure, may_be_empty)
    return features, target.checked(labels[chosen.target].loc[features.index], features, decimal)


def bundled_table(name: str, keep: Sequence[str] = ()) -> Table:
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    table = bunch.frame.assign(target=bunch.target_names[bunch.target])
    kept = {column: table[column].tolist() for column in all_named(keep, table.columns)}
    return Table(table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), kept)


def _fact(column: pd.Series) -> pd.Series:
    """A dropped column is never at fault, since no constraint may need it."""
    column = column.infer_objects()
    return columns.as_categories(column) if pd.api.types.infer_dtype(column) == "string" else column


def _from_libsvm(path: Path, dialect: Dialect, target: Target) -> Examples:
    rows = read_libsvm(path, dialect)
    if not rows.by_index.nnz:
        raise ValueError(f"{path.name} has labels, but no index:value pairs. Check the file, or use --format.")
    rows.require_modest_width()
    columns.complete_rows(rows.labels.to_frame(), Missing.REFUSE, f"{target.if_missing}.")
    y, classes = target.learned(target.checked(rows.labels, pd.DataFrame(), "."))
    return Examples(rows.by_index[:, rows.first_index :], y, classes, LibsvmEncoding(rows.first_index))
