"""Turn a table's columns into numbers. No row is dropped, and no column retyped, silently."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..common.errors import listing
from ..data.encoding import MISSING_WORDS, UNKNOWN, Fold, TableEncoding, as_text, folded
from .choices import Missing, Unseen
from .console import note

MAX_CATEGORIES = 1_000
MAX_ONE_HOT_CELLS = 500_000_000
_LOOKS_NUMERIC = "[-+(]?\\s?[$€£]?\\s?-?[.,]?\\d[\\d.,'\\s\u00a0\u202f]*(?:[eE][-+]?\\d+)?\\s?[%$€£)-]?"


def place(index: pd.Index) -> str:
    """Where these rows are in the file, as in "line 4, and on 2 more"."""
    return f"{index.name or 'row'} {index[0]}" + (f", and on {len(index) - 1:,} more" if len(index) > 1 else "")


def fault(column: pd.Series, wrong: pd.Series, what: str, cure: str) -> ValueError:
    cells = column[wrong]
    cell = "" if pd.isna(cells.iloc[0]) else f" ({str(cells.iloc[0])!r})"
    return ValueError(f"Column {column.name!r} has {what}{cell} on {place(cells.index)}. {cure}".rstrip())


def as_categories(column: pd.Series, fold: Fold = folded) -> pd.Series:
    """The column as text. Spellings that `fold` makes alike become the commonest one."""
    text = as_text(column).mask(column.isna())
    usual: dict[str, str] = {}
    spellings = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    return text.map({each: usual.setdefault(fold(each), " ".join(each.split())) for each in spellings}).astype(object)


def is_given(column: pd.Series, missing_words: Collection[str] = MISSING_WORDS) -> pd.Series:
    """For numbers and labels."""
    if pd.api.types.is_numeric_dtype(column):
        return column.notna()
    return column.notna() & ~column.isin([UNKNOWN, *missing_words])


def _cells(column: pd.Series) -> pd.Series:
    return column[is_given(column)].astype(str).str.replace("\u2212", "-")


def holds_numbers(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.infer_dtype(column) == "boolean":
        return True
    cells = _cells(column)
    is_number = cells.str.fullmatch(_LOOKS_NUMERIC).astype(float)
    # A placeholder such as "-" may fill most rows, and still be one spelling among many numbers.
    return bool(not is_number.mean() < 0.5 or is_number[~cells.duplicated()].mean() > 0.8)


def as_numbers(column: pd.Series, decimal: str, cure: str = "Correct it.") -> pd.Series:
    """The column as floats, with NaN where a value is missing."""
    if not pd.api.types.is_numeric_dtype(column) and pd.api.types.infer_dtype(column) != "boolean":
        text = _cells(column)
        swapped = text.str.translate({ord("."): decimal, ord(decimal): "."})
        truths = swapped.str.lower().map({"true": "1", "false": "0"})
        swapped = truths if truths.notna().all() else swapped
        unread = pd.to_numeric(swapped, errors="coerce").isna()
        if (misspelt := unread & text.str.fullmatch(_LOOKS_NUMERIC)).any():
            other = "," if decimal == "." else "."
            cure = "Write plain numbers: any minus sign first, and no units or thousands separators."
            if text[misspelt].iloc[0].count(decimal) > 1 or text[misspelt].iloc[0].count(other) > 1:
                cure = f"{cure} If it is a date or a code, fit with --drop or --text."
            elif other in text[misspelt].iloc[0]:
                cure = f"If {other!r} is the decimal mark, use --decimal '{other}'. {cure}"
            raise fault(text, misspelt, "a number in another spelling", cure)
        if unread.any():
            raise fault(text, unread, "text among its numbers", cure)
        column = swapped.astype(float).reindex(column.index)
    numbers = column.astype(float)
    if np.isinf(numbers).any():
        raise fault(column, np.isinf(numbers), "an infinite value", "Correct it.")
    return numbers


def typed(table: pd.DataFrame, text: Collection[str], decimal: str, cure: str, fold: Fold = folded) -> pd.DataFrame:
    """The `text` columns as categories, and the others as floats."""
    columns = {
        name: as_categories(column, fold) if name in text else as_numbers(column, decimal, cure)
        for name, column in table.items()
    }
    return pd.DataFrame(columns, table.index)


def missing_rule(given: Missing | None, has_levels: bool) -> Missing:
    """By default a missing value is refused, unless the model has a level for it."""
    if given is Missing.KEEP and not has_levels:
        raise ValueError("--missing keep needs a model with a level for missing values, as `fit --bins` gives.")
    return given or (Missing.KEEP if has_levels else Missing.REFUSE)


def complete_rows(table: pd.DataFrame, missing: Missing, cure: str, may_be_empty: bool = False) -> pd.DataFrame:
    """The rows that have every value. Any other is an error, unless the user asked to drop it."""
    gaps = table.isna()
    if not gaps.any(axis=None):
        return table
    if missing is not Missing.DROP:
        name = gaps.any().idxmax()
        raise fault(table[name], gaps[name], "a missing value", cure)
    incomplete = gaps.any(axis="columns")
    if incomplete.all() and not may_be_empty:
        raise ValueError(f"Every row has a missing value, most often in column {gaps.sum().idxmax()!r}. Fill it in.")
    note(f"Leaving out the rows with a missing value: on {place(table.index[incomplete])}.")
    return table[~incomplete]


def filled(table: pd.DataFrame, medians: dict[str, float]) -> pd.DataFrame:
    fills = {name: medians.get(name, UNKNOWN) for name in table.columns[table.isna().any()]}
    for name, value in fills.items():
        if pd.isna(value):
            raise ValueError(f"Column {name!r} has missing values, and no median is known for it. Fill them in.")
        note(f"Filling column {name!r} with {value!r} on {place(table.index[table[name].isna()])}.")
    return table.fillna(fills)


def learn_encoding(
    table: pd.DataFrame, text: Collection[str], target: str, missing_labels: tuple[str, ...], is_sparse: bool
) -> TableEncoding:
    learned = {name: _categories(cells) if name in text else float(cells.median()) for name, cells in table.items()}
    ranges = {name: (float(cells.min()), float(cells.max())) for name, cells in table.items() if name not in text}
    encoding = replace(new_encoding(target, learned, missing_labels), ranges=ranges)
    counts = {name: len(known) for name, known in encoding.categories.items()}
    if not is_sparse and sum(counts.values()) * len(table) > MAX_ONE_HOT_CELLS:
        raise ValueError(
            f"The text columns would take {sum(counts.values()):,} columns of {len(table):,} rows, and the limit is "
            f"{MAX_ONE_HOT_CELLS:,} cells. Use --drop {max(counts, key=counts.__getitem__)!r}, or a LIBSVM file."
        )
    return encoding


def new_encoding(target: str, learned: dict[str, Any], missing_labels: tuple[str, ...]) -> TableEncoding:
    """With the rules that every fit follows, and notes on its categories."""
    encoding = TableEncoding(target, learned, missing_text=(), missing_labels=missing_labels, folds_width=True)
    if encoding.categories:
        note(f"Text, with one 0/1 feature per category: column {listing(encoding.categories)}.")
    for word in (UNKNOWN, *MISSING_WORDS):
        if doubtful := [name for name, known in encoding.categories.items() if word in known]:
            cure = " If it means a missing value, empty those cells." * (word != UNKNOWN)
            note(f"{word!r} is a category of its own in column {listing(doubtful)}.{cure}")
    return encoding


def _categories(column: pd.Series) -> tuple[str, ...]:
    categories = sorted(column.dropna().unique(), key=folded)
    if (count := len(categories)) > MAX_CATEGORIES or count == len(column) > 20:
        raise ValueError(
            f"Column {column.name!r} is text with {count:,} different values in {len(column):,} rows "
            f"({listing(categories, 3)}), such as an identifier or a date. The limit is "
            f"{MAX_CATEGORIES:,} categories, and some must repeat. Use --drop {column.name!r}."
        )
    return tuple(categories)


def check_categories(table: pd.DataFrame, encoding: TableEncoding, unseen: Unseen, neutral: Collection[str]) -> None:
    """The model itself lets the `neutral` columns hold others."""
    for name, known in encoding.categories.items():
        is_new = table[name].notna() & (encoding.positions(name, table[name]) < 0)
        if is_new.any() and unseen is Unseen.REFUSE and name not in neutral:
            cure = f"The model knows {listing(known, 8)}. Correct it, or give it no weight with --unseen ignore."
            raise fault(table[name], is_new, "an unseen category", cure)
        if is_new.any():
            note(str(fault(table[name], is_new, "an unseen category", "It gets no weight.")))
