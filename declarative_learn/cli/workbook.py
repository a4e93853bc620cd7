"""One sheet of an xlsx workbook. Its size is checked row by row, since one far cell can stand for billions."""

from __future__ import annotations

import csv
import datetime
import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.styles.numbers import is_datetime

from ..common.errors import listing
from .tables import Dialect, named
from .unpacking import most_bytes, most_cells, read_bytes

_LAST_ROW = 1_048_576
_DAMAGE = (ValueError, OSError, EOFError, LookupError, TypeError, SyntaxError, zlib.error, zipfile.BadZipFile)


class _Refusal(ValueError):
    """Of a workbook that is not damaged."""


def sheet_as_text(path: Path, dialect: Dialect) -> tuple[str, str]:
    """Tab-separated, twice: the values to compute with, and the cells to pass through."""
    content, size = io.BytesIO(read_bytes(path)), path.stat().st_size
    try:
        with zipfile.ZipFile(content) as archive:
            _require_bytes(sum(member.file_size for member in archive.infolist()), size)
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which do not change a value
            closing(openpyxl.load_workbook(content, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            rows = _cells(_chosen(book, dialect.sheet, size), size, dialect.decimal)
    except _Refusal as error:
        raise ValueError(f"{path.name} {error}") from None
    except _DAMAGE as error:
        raise ValueError(f"{path.name} cannot be read as xlsx ({error}). Save it again, or use --format.") from error
    return _text(rows[0]), _text(rows[1])


def _require_bytes(count: int, size: int) -> None:
    if count > most_bytes(size):
        raise _Refusal(
            f"unpacks to more than {most_bytes(size):,} bytes, the limit for a file of its size. Save the table as CSV."
        )


def _chosen(book: Any, name: str | None, size: int) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        try:
            return sheets[named("sheet", name, sheets)]
        except ValueError as error:
            raise _Refusal(f"lacks that sheet. {error}") from None
    filled = [title for title, sheet in sheets.items() if len(sheets) == 1 or any(_filled_rows(sheet, size))]
    if len(filled) > 1:
        raise _Refusal(f"has the sheets {listing(filled)}. Choose one with --sheet.")
    return sheets[(filled or list(sheets))[0]]


def _filled_rows(sheet: Any, size: int) -> Iterator[list[Any]]:
    """The cells that hold something, row by row."""
    sheet.reset_dimensions()  # the declared ones may be wrong, and every row would be padded to them
    passed = 0
    for number, row in enumerate(sheet.rows, 1):
        passed += len(row)
        if number > _LAST_ROW or passed > 10 * most_cells(size, 10):
            raise _Refusal(f"has empty cells far past the table in sheet {sheet.title!r}. Copy it to a new workbook.")
        if filled := [cell for cell in row if cell.value not in (None, "")]:
            yield filled


def _cells(sheet: Any, size: int, decimal: str) -> tuple[list[list[str]], list[list[str]]]:
    values: list[list[str]] = []
    shown: list[list[str]] = []
    width = characters = 0
    for filled in _filled_rows(sheet, size):
        last = filled[-1]
        width = max(width, last.column)
        if last.row * width > (limit := most_cells(size, 10)):
            raise _Refusal(
                f"spans {last.row:,} rows and {width:,} columns by cell {last.coordinate} of sheet {sheet.title!r}, "
                f"and the limit for a file of its size is {limit:,} cells. Delete the stray cells outside the table."
            )
        for rows in (values, shown):
            rows.extend([] for _ in range(last.row - 1 - len(rows)))
            rows.append([""] * last.column)
        for cell in filled:
            value = _value(cell.value, decimal)
            values[-1][cell.column - 1] = "" if cell.data_type == "e" else value  # an error, such as #DIV/0!
            shown[-1][cell.column - 1] = _shown(cell, value)
            characters += len(value)
        _require_bytes(characters, size)  # one stored text may fill any number of cells
    return values, shown


def _value(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else str(value).replace(".", decimal)
    return str(value)


def _shown(cell: Any, value: str) -> str:
    """Only its format tells a date from a midnight, or the code 007 from the number 7. None is allowed to round."""
    if isinstance(cell.value, datetime.datetime) and is_datetime(cell.number_format.lower()) == "date":
        return value.removesuffix(" 00:00:00")
    if cell.data_type == "n" and value.isdecimal() and set(cell.number_format) == {"0"}:
        return value.zfill(len(cell.number_format))
    return value


def _text(rows: list[list[str]]) -> str:
    text, width = io.StringIO(), max(map(len, rows), default=0)
    writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(row and row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()
