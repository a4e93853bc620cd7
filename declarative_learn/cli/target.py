"""What a file's target column is taken for: labels of two or more classes, or numbers to fit by regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..common.errors import listing, unknown_name
from ..common.types import Array
from ..data.encoding import MISSING_WORDS, as_text, category_positions, folded
from ..losses.base import RowLoss
from . import columns
from .choices import Missing
from .columns import MAX_CATEGORIES
from .console import note
from .tables import named

_MOST_NUMBERED, _MOST_NAMED = 30, 100  # classes; more are likelier to be measurements, or identifiers
_STRAY_SHARE = 0.01  # of the rows, outside the two largest classes
_LARGEST = 1e100  # that the library takes as a target or an offset
_LARGEST_LOG = 30  # of an exposure


@dataclass(frozen=True)
class Labels:
    column: str | None = None
    positive_class: str | None = None
    all_classes: bool = False
    two_only: str | None = ""  # None if there may be more classes; else any reason why not, with its way out
    offset: ClassVar[None] = None
    if_missing: ClassVar[str] = "Give it a label"

    def missing_words(self, labels: pd.Series, missing: Missing, is_text: bool, has_nulls: bool) -> tuple[str, ...]:
        """The words that mean "no label" in this column. NA is a class beside EU, but hardly beside yes and no."""
        values, positive_class = labels.dropna().drop_duplicates(), self.positive_class
        if not (words := [word for word in MISSING_WORDS if word in set(values.astype(str))]):
            return MISSING_WORDS
        others = values[columns.is_given(values)]
        is_chosen = positive_class is not None and folded(positive_class) in map(folded, words)
        if not is_text and not is_chosen and columns.holds_numbers(others):
            return MISSING_WORDS
        is_needed = columns.as_categories(others).nunique() < 2
        is_among_rest = positive_class is not None and (has_nulls or missing is not Missing.DROP)
        name = repr(labels.name)
        if is_text or is_chosen or is_needed or is_among_rest:
            note(f"{listing(words)} is a class in column {name}. If it means no label, empty those cells.")
            return ()
        note(f"{listing(words)} means no label in column {name}. If it is a class, use --text {name}.")
        return MISSING_WORDS

    def checked(self, labels: pd.Series, features: pd.DataFrame, decimal: str) -> pd.Series:
        return labels

    def learned(self, labels: pd.Series) -> tuple[pd.Series, Array | None]:
        """y for the program, and the classes. With two, y says which rows are positive, and that class is last."""
        labels = _plain(labels)
        classes = sorted(labels.unique().tolist(), key=lambda label: folded(label) if isinstance(label, str) else label)
        if len(classes) == 1 or (len(classes) > 2 and self.positive_class is None):
            self._require_real_classes(labels, classes)
            if pd.api.types.is_float_dtype(labels):  # an estimator takes fractions for measurements
                labels = as_text(labels).astype(object)
            return labels, np.sort(labels.unique())
        position = 1 if self.positive_class is None else label_positions(pd.Series([self.positive_class]), classes)[0]
        if position < 0:
            position = list(map(str, classes)).index(named("class", str(self.positive_class), map(str, classes)))
        positive = classes.pop(position)
        if len(classes) > 1:
            note(f"The negative class joins {listing(classes, 6)}.")
            return labels == positive, np.array([rest_of(positive), str(positive)], dtype=object)
        return labels == positive, np.array([classes[0], positive], dtype=labels.dtype)

    def _require_real_classes(self, labels: pd.Series, classes: list[Any]) -> None:
        count, counts, is_numeric = len(classes), labels.value_counts(), columns.holds_numbers(labels)
        found = f"Column {labels.name!r} has {count:,} class{'es' * (count > 1)} ({listing(classes, 6)})"
        where = f" The rarest is on {columns.place(labels.index[labels == counts.idxmin()])}." * (count > 2)
        cure = "Choose the labels with --target, or one class against the rest with --positive-class."
        regression = " To fit its numbers by regression, use `fit --loss`, as in --loss squared." * is_numeric
        if count == 1 or self.two_only is not None:
            more = f" {self.two_only or ''}".rstrip() + regression
            raise ValueError(f"{found}, but two are needed.{where} {cure}{more * (count > 2)}")
        if count > MAX_CATEGORIES:
            raise ValueError(f"{found}, and the limit is {MAX_CATEGORIES:,}. {cure}{regression}")
        if self.all_classes:
            return
        if doubt := _doubt(counts, is_numeric):
            raise ValueError(f"{found}, {doubt}.{where} {cure}{regression} If all are classes, use --all-classes.")
        if is_numeric:
            note(f"The numbers in column {labels.name!r} are taken as {count} classes, in no order.{regression}")


@dataclass(frozen=True)
class Numbers:
    column: str | None
    loss: RowLoss
    offset: str | None = None
    if_missing: ClassVar[str] = "Fill it in"

    def missing_words(self, labels: pd.Series, missing: Missing, is_text: bool, has_nulls: bool) -> tuple[str, ...]:
        if is_text:
            raise ValueError(f"A regression's target holds numbers. Leave out --text {labels.name!r}, or --loss.")
        return MISSING_WORDS

    def checked(self, labels: pd.Series, features: pd.DataFrame, decimal: str) -> pd.Series:
        """As floats. The library would refuse the same rows, but by position."""
        cure = "A regression needs numbers. Correct it, choose another --target, or classify with --model logistic."
        numbers = as_targets(labels, decimal, self.loss, cure)
        if self.offset is not None:
            _require_modest(offsets := features[named("column", self.offset, features.columns)])
            if self.loss._has_log_link and offsets.max() > _LARGEST_LOG:
                note(
                    f"The offset {offsets.name!r} is added to the log of the mean. For an exposure, give its logarithm."
                )
        return numbers

    def learned(self, labels: pd.Series) -> tuple[pd.Series, Array | None]:
        return labels, None


Target = Labels | Numbers


def as_targets(column: pd.Series, decimal: str, loss: RowLoss | None, cure: str) -> pd.Series:
    """Numbers that the loss takes, with NaN where one is missing."""
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype(object)  # so that dates and categories are judged by their text
    _require_modest(numbers := columns.as_numbers(column, decimal, cure))
    if loss is not None and loss._target_domain:
        is_inside, words = loss._target_domain
        if (outside := numbers.notna() & ~is_inside(numbers.to_numpy())).any():
            what = "a target out of range"
            raise columns.fault(as_text(column), outside, what, f"The loss {loss.name!r} takes targets {words}.")
    return numbers


def _require_modest(numbers: pd.Series) -> None:
    if (huge := numbers.abs() >= _LARGEST).any():
        raise columns.fault(numbers, huge, f"a size of {_LARGEST:g} or more", "Correct it.")


def _plain(labels: pd.Series) -> pd.Series:
    labels = pd.Series(labels.tolist(), labels.index, name=labels.name)  # plain dtypes, now that none is missing
    if not pd.api.types.is_numeric_dtype(labels):
        return columns.as_categories(labels)
    if pd.api.types.is_float_dtype(labels) and (labels % 1 == 0).all() and labels.abs().max() < 2**53:
        return labels.astype("int64")
    return labels


def _doubt(counts: pd.Series, is_numeric: bool) -> str:
    """Why three or more classes, with these counts from the largest down, look like a slip; if they do."""
    count, n_rows, fewest = len(counts), counts.sum(), counts.iloc[-1]
    if is_numeric and (count > _MOST_NUMBERED or counts.index.astype(str).str.contains(r"[.,]\d*[1-9]|e-").any()):
        return "which look like measurements"
    if count > _MOST_NAMED or 2 * count > n_rows > 20:
        return "which look like identifiers"
    if fewest == 1 or (fewest == 2 and counts.iloc[0] >= 10) or counts.iloc[2:].sum() < _STRAY_SHARE * n_rows:
        return "of which some may be stray labels"
    return ""


def label_positions(labels: pd.Series, classes: Sequence[Any]) -> Array:
    """Where each label stands among the classes, or -1. As numbers, +1 and 1.0 are both 1."""
    by_text = category_positions(labels, tuple(map(str, classes)))
    numbers = pd.to_numeric(labels.astype(object), errors="coerce")
    for position, number in enumerate(pd.to_numeric(pd.Series(list(classes), dtype=object), errors="coerce")):
        by_text[(by_text < 0) & (numbers == number).to_numpy()] = position
    return by_text


def rest_of(positive: object) -> str:
    return f"not {positive}"


def good_label(classes: Any, good: str) -> Any:
    """The class that the user means. A regression, which has none, takes "high" or "low"."""
    if classes is None:
        return good.lower()
    if (position := label_positions(pd.Series([good]), classes.tolist())[0]) < 0:
        raise unknown_name("label for --good,", good, classes.tolist())
    return classes[position]
