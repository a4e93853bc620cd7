"""Delimited text as people save it: with any separator, titles above, and padding around."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..common.errors import listing
from ..data.encoding import MISSING_WORDS, folded
from . import header
from .console import note
from .tables import Dialect, Table, all_named, strip_text, with_names
from .unpacking import most_cells, with_plain_line_ends

_SEPARATORS = ",;\t|"
_SHEET_WIDTH = 16_384  # the most columns that a spreadsheet can pad a table with
_ROW_NAMES = "row.names"  # as R calls them
_SHORT_HEADER = "the line below the header has more cells than it"
_QUOTED_NAMES = re.compile(r'"[^"]*"( "[^"]*")+\n')  # R's write.table separates by spaces unless told otherwise
_LIBSVM_LINE = re.compile(r"^[-+]?[\d.]+([ \t]+\d+:[-+.\deE]+)+\s*$", re.MULTILINE)
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}\.\d{3}(?![\w.])")
_FRACTION = re.compile(r"(?<![\w.])(0\.\d+|\d+\.(\d\d?|\d{4,}))(?![\w.])")


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    skipped: int  # lines above the first row
    has_row_names: bool
    is_spaced: bool  # a space follows each separator, and belongs to it


def read_delimited(
    content: str,
    written: str,
    path: Path,
    dialect: Dialect,
    text: Collection[str],
    keep: Sequence[str],
    least_columns: int,
) -> Table:
    """The columns to `keep` come from `written`, which is laid out as `content` is."""
    content = with_plain_line_ends(content)
    csv.field_size_limit(2**31 - 1)  # pandas has no limit, and the two must read the same cells
    try:
        layout = _layout(content, path, dialect, least_columns)
        cells, is_void = _cells(content, layout, dialect.decimal, {folded(name) for name in text})
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        is_header_short = isinstance(error, pd.errors.ParserWarning)
        raise _uneven(path, _SHORT_HEADER if is_header_short else str(error).strip()) from error
    if layout.has_row_names:
        if cells[0].dropna().duplicated().any():
            raise _uneven(path, _SHORT_HEADER)
        note(f"The header is one cell short, so the first column is row names. It goes by {_ROW_NAMES!r}.")
    if '"' in content:
        _require_no_swallowed_rows(cells, layout.names, layout.separator)
    if layout.separator == ";" and dialect.decimal == ".":
        _note_possible_thousands(content)
    strip_text(cells)
    cells, positions = with_names(cells, layout.names, path)
    kept = _as_written(written, layout, {name: positions[name] for name in all_named(keep, positions)}, cells.index)
    is_row = ~(is_void | cells.isna().all(axis="columns"))
    for column in kept.values():
        is_row |= column.str.strip().fillna("") != ""
    if len(layout.names) == 1:  # an empty line may be a missing value, so only those at the end are padding
        is_row = is_row[::-1].cummax()[::-1]
    cells = cells[is_row].rename_axis("line")
    if dialect.header and (repeats := cells.index[cells.eq(list(cells.columns)).all(axis="columns")]).size:
        raise ValueError(f"Line {repeats[0]} repeats the header. Remove it. {header.NO_HEADER}")
    passed = {name: column[is_row].tolist() for name, column in kept.items()}
    return Table(cells, passed, _ROW_NAMES if layout.has_row_names else None)


def _uneven(path: Path, cause: str) -> ValueError:
    return ValueError(
        f"{path.name} is not a table of even rows ({cause}). Mend that line, or use --separator, or "
        "--skip-rows if a title stands above the header."
    )


def _layout(text: str, path: Path, dialect: Dialect, least_columns: int) -> _Layout:
    lines = list(islice(io.StringIO(text[:10_000_000]), dialect.skip_rows, dialect.skip_rows + 50))
    if _LIBSVM_LINE.search("".join(lines[:5])):
        raise ValueError(f"{path.name} has lines of index:value pairs. Use --format libsvm.")
    # In a file of one column, nothing but --decimal tells 1,5 from two cells.
    has_decimal_commas = least_columns == 1 and dialect.decimal == "," and '"' not in "".join(lines)
    candidates = _SEPARATORS.replace(",", "") if has_decimal_commas else _SEPARATORS
    if least_columns > 1 and lines and _QUOTED_NAMES.fullmatch(lines[0]):
        candidates = " "
    separator = (dialect.separator or "").replace("\\t", "\t") or _likeliest_separator(lines, candidates)
    if len(separator) != 1:
        raise ValueError(f"--separator takes one character, not {separator!r}.")
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    # Above lines of several cells, a line with one filled cell is a title.
    starts = (k for least in (2, least_columns) for k, row in enumerate(rows) if sum(map(bool, row)) >= least)
    if (first := next(starts, None)) is None:
        raise ValueError(f"{path.name} has no table of two or more columns. Check the file, or use --separator.")
    if titles := ["".join(row) for row in rows[:first] if any(row)]:
        note(f"Skipping what stands above the table: {listing(titles, 3)}.")
    names = [" ".join(name.split()) for name in rows[first]]
    names = names if dialect.header else [str(j + 1) for j in range(len(names))]
    skipped = dialect.skip_rows + first + dialect.header
    if (n_blank := rows[first].count("")) > _SHEET_WIDTH and dialect.header:
        raise ValueError(f"Line {skipped} has {n_blank:,} columns without a name. Name them, or delete them.")
    has_row_names = dialect.header and header.leaves_out_row_names(rows[first:])
    if dialect.header:
        header.require_header(names, skipped)
        header.require_one_header_line(rows[first:], skipped)
    names = [_ROW_NAMES] * has_row_names + names
    n_lines = text.count("\n")
    if n_lines * len(names) > (limit := most_cells(len(text) - n_lines, 10)):  # short lines get padded
        raise ValueError(
            f"{path.name} spans {n_lines:,} lines and {len(names):,} columns, and the limit for a file of its size is "
            f"{limit:,} cells. Delete the empty lines and columns."
        )
    top = lines[first]
    is_spaced = separator == " " or top.count(separator) == top.count(f"{separator} ") > 0
    return _Layout(separator, names, skipped, has_row_names, is_spaced)


def _cells(text: str, layout: _Layout, decimal: str, verbatim: set[str]) -> tuple[pd.DataFrame, Any]:
    """Columns by position, and which rows hold nothing but words for a missing value, among them a number's."""

    def parsed(missing: Sequence[str], **more: Any) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns when it drops a row's extra cells
            return pd.read_csv(
                io.BytesIO(text.encode()),
                sep=layout.separator,
                decimal=decimal,
                skiprows=layout.skipped,
                names=range(len(layout.names)),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                na_values=["", *missing],
                keep_default_na=False,
                low_memory=False,
                **more,
            )

    as_text = [j for j, name in enumerate(layout.names) if folded(name) in verbatim] + [0] * layout.has_row_names
    cells = parsed(MISSING_WORDS, dtype=dict.fromkeys(as_text, str))
    gaps = cells.isna()
    numbers = set(cells.select_dtypes("number").columns) - set(cells.columns[gaps.all()])
    # The parser knows a column's type only after it has blanked the words, so text gets them back.
    blanked = [j for j in cells.columns[gaps.any()] if j not in numbers and layout.names[j]]
    if blanked := [j for j in blanked if pd.api.types.infer_dtype(cells[j]) != "boolean"]:
        cells[blanked] = parsed((), dtype=dict.fromkeys(blanked, str))[blanked]
    is_void = gaps.all(axis="columns").to_numpy() & bool(numbers)
    cells.index += layout.skipped + 1
    return cells, is_void


def _as_written(text: str, layout: _Layout, positions: dict[str, int], index: pd.Index) -> dict[str, pd.Series]:
    if not positions:
        return {}
    # A quote that follows spaces opens a cell only if they are skipped.
    skips_spaces = layout.is_spaced or any(
        " " in found[0][: found[0].index('"')] for found in _quoted_cells(layout.separator).finditer(text)
    )
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=layout.separator, skipinitialspace=skips_spaces)
    columns: dict[str, list[str | None]] = {name: [] for name in positions}
    for row in islice(reader, layout.skipped, None):
        for name, j in positions.items():
            columns[name].append(row[j] or None if j < len(row) else None)
    return {name: pd.Series(column, index, object) for name, column in columns.items()}


def _quoted_cells(separator: str) -> re.Pattern[str]:
    return re.compile(f'(?<![^{re.escape(separator)}\\r\\n]) *"[^"]*(?:""[^"]*)*"')


def _note_possible_thousands(text: str) -> None:
    if (found := _THOUSANDS.search(text)) and not _FRACTION.search(text):
        note(f"The point in {found[0]} is read as a decimal mark. If it separates thousands, save the file without it.")


def _likeliest_separator(lines: list[str], candidates: str) -> str:
    """The one that splits most lines alike. A tie goes against the comma, which may be a decimal mark."""

    def agreement(separator: str) -> tuple[int, bool]:
        widths = Counter(map(len, csv.reader(lines, delimiter=separator, skipinitialspace=True)))
        return max((count for width, count in widths.items() if width > 1), default=0), separator != ","

    return max(candidates, key=agreement)


def _require_no_swallowed_rows(table: pd.DataFrame, names: list[str], separator: str) -> None:
    """Two stray quotes make one cell of all the rows between them, and leave the table even."""

    def holds_rows(cell: object) -> bool:
        if not isinstance(cell, str) or "\n" not in cell:
            return False
        first, *whole, last = (line.count(separator) for line in cell.split("\n"))
        return first == len(names) - 1 - j and last == j and set(whole) <= {len(names) - 1}

    for j in table.select_dtypes(exclude="number").columns:
        if (lines := table.index[table[j].map(holds_rows).astype(bool)]).size:
            raise ValueError(
                f"A quote in column {names[j]!r} on line {lines[0]} opens a cell that takes in the rows below it. "
                "Remove or close that quote. If the cell is meant so, remove its line breaks."
            )
