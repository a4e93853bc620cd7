"""Turn a table's columns into numbers. No row is dropped, and no column retyped, silently."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..core.errors import listing

MAX_CATEGORIES = 1_000


def _fault(column: pd.Series, wrong: pd.Series, what: str, cure: str) -> ValueError:
    line, count = wrong.idxmax(), int(wrong.sum())
    cell = "" if pd.isna(column[line]) else f" ({str(column[line])!r})"
    others = f", and on {count - 1:,} more" if count > 1 else ""
    return ValueError(f"Column {column.name!r} has {what}{cell} on line {line}{others}. {cure}")


def require_complete(column: pd.Series) -> None:
    if column.isna().any():
        raise _fault(column, column.isna(), "a missing value", "Fill it in, remove the row, or use --drop.")


def as_categories(column: pd.Series) -> pd.Series:
    """The column as text. Spellings that differ only in case or spacing become the commonest one."""
    require_complete(column)
    if pd.api.types.is_float_dtype(column) and (column % 1 == 0).all() and column.abs().max() < 2**53:
        column = column.astype("int64")
    text = column.astype(str)
    usual: dict[str, str] = {}
    spellings = text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    return text.map({spelling: usual.setdefault(folded(spelling), spelling) for spelling in spellings})


def folded(text: str) -> str:
    return " ".join(text.split()).casefold()


def as_numbers(column: pd.Series, decimal: str) -> pd.Series | None:
    """The column as floats, or None if it holds text."""
    require_complete(column)
    numbers = column
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype(str).str.replace("\u2212", "-")
        swapped = text.str.translate({ord("."): decimal, ord(decimal): "."})
        numbers = pd.to_numeric(swapped, errors="coerce")
        numeric_looking = text.str.fullmatch(
            r"[-+(]?\s?[$€£]?\s?-?[.,]?\d[\d.,'\s\u00a0\u202f]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
        )
        if numeric_looking.mean() < 0.5:
            return None
        if (misspelt := numeric_looking & numbers.isna()).any():
            other = "," if decimal == "." else "."
            cure = f"If {other!r} is the decimal mark, use --decimal '{other}'. Remove units and thousands separators."
            raise _fault(column, misspelt, "a number in another spelling", cure)
        if numbers.isna().any():
            raise _fault(column, numbers.isna(), "text among its numbers", "Correct it, or use --drop.")
    numbers = numbers.astype(float)
    if np.isinf(numbers).any():
        raise _fault(column, np.isinf(numbers), "an infinite value", "Correct it, or use --drop.")
    return numbers


def encoded(table: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Numbers as they are, and each text column as one 0/1 column per category, named `column=category`."""
    parts = []
    for name, column in table.items():
        if (numbers := as_numbers(column, decimal)) is not None:
            parts.append(numbers)
            continue
        categories = as_categories(column)
        if (count := categories.nunique()) > MAX_CATEGORIES or count == len(column) > 20:
            raise ValueError(
                f"Column {name!r} is text with {count:,} different values in {len(column):,} rows "
                f"({listing(categories.unique(), 3)}), such as an identifier or a date. The limit is "
                f"{MAX_CATEGORIES:,} categories, and some must repeat. Use --drop {name!r}."
            )
        parts.append(pd.get_dummies(categories, prefix=str(name), prefix_sep="=", dtype=float))
    return pd.concat(parts, axis="columns")
