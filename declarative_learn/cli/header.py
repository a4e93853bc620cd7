"""Whether a table's first line names its columns, and all of them."""

from __future__ import annotations

import pandas as pd

from ..common.errors import listing
from ..data.encoding import MISSING_WORDS, folded
from .columns import holds_numbers
from .console import note
from .tables import require_distinct

NO_HEADER = "If the file has no header, use --no-header."


def _numbers(cells: list[str]) -> pd.Series:
    return pd.to_numeric(pd.Series([cell.replace(",", ".") for cell in cells], dtype=object), errors="coerce").dropna()


def require_header(names: list[str], line: int) -> None:
    filled = [name for name in names if name]
    numbers = _numbers(filled)
    counts_up = len(numbers) > 2 and (numbers.diff().iloc[1:] == 1).all()
    if len(numbers) > len(filled) / 3 and not counts_up:
        raise ValueError(
            f"Line {line} holds numbers ({listing(names, 4)}), not column names. Use --no-header, or --skip-rows "
            "if the header is further down."
        )
    require_distinct(filled, f"Line {line}", f"Rename one. {NO_HEADER}")


def require_one_header_line(rows: list[list[str]], line: int) -> None:
    """Group names leave gaps above a full line of words, and the numbers start only below that."""
    filled = [k for k, row in enumerate(rows) if any(row)][:3]
    rows = [rows[k] for k in filled]
    has_numbers = [pd.to_numeric(pd.Series(row, dtype=object), errors="coerce").notna().any() for row in rows]
    if has_numbers == [False, False, True] and not all(rows[0][1:]) and len(rows[1]) == len(rows[0]) and all(rows[1]):
        above = line + filled[1] - 1
        raise ValueError(f"The column names seem to be on line {above + 1}, below others. Use --skip-rows {above}.")


def leaves_out_row_names(rows: list[list[str]]) -> bool:
    """R writes no name above the row names, so every other line is one cell longer than the header."""
    header, *below = (row for row in rows if any(row))
    if not below or any(len(row) != len(header) + 1 for row in below) or not any(row[-1] for row in below):
        return False
    if (_numbers([row[0] for row in below]) % 1).any():  # measurements, whose name has been lost
        return False
    # A title can be one cell short too. Then the next line is the header: only words, above numbers.
    has_values = [len(_numbers(row)) > 0 or not set(row).isdisjoint(["", *MISSING_WORDS]) for row in below[:2]]
    return has_values != [False, True]


def require_names_unlike_cells(cells: pd.DataFrame, is_vouched_for: bool) -> None:
    """Among text, a first row passes for a header, but its values come again in their own columns.

    So may a true name, as `smoker` does above smoker and non-smoker. A doubt therefore gets only a note.
    """
    recurring, repeating = [], 0
    for name, column in cells.items():
        values = column.dropna().drop_duplicates()
        if not holds_numbers(values):
            repeating += len(values) < column.count()
            recurring += [name] * (folded(name) in map(folded, values.astype(str)))
        elif len(values) and _numbers([name]).empty and name not in (*MISSING_WORDS, "?"):
            return  # a word above numbers is a name
    said = (
        f"The first row is taken for column names, but {listing(recurring, 4)} also stands below, in the same column."
    )
    if len(recurring) > max(1, repeating / 2) and not is_vouched_for:
        raise ValueError(f"{said} {NO_HEADER} If these are names, give the labels' with --target.")
    if recurring:
        note(f"{said} {NO_HEADER}")
