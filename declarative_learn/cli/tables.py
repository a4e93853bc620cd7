"""Read a table as people save it. The frame's index is each row's line, or row, in the file."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from ..core.encoding import folded
from ..core.errors import listing, unknown_name
from .console import note

_SEPARATORS = ",;\t|"
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]
_LIBSVM_LINE = re.compile(r"^[-+]?[\d.]+([ \t]+\d+:[-+.\deE]+)+\s*$", re.MULTILINE)
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}\.\d{3}(?![\w.])")
_FRACTION = re.compile(r"(?<![\w.])(0\.\d+|\d+\.(\d\d?|\d{4,}))(?![\w.])")


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    PARQUET = "parquet"
    XLSX = "xlsx"
    LIBSVM = "libsvm"


_SUFFIXES = {f".{each}": each for each in Format} | {".svm": Format.LIBSVM, ".pq": Format.PARQUET, ".xlsm": Format.XLSX}


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip_rows: int = 0
    header: bool = True
    format: Format | None = None
    sheet: str | None = None

    def format_of(self, path: Path, default: Format = Format.CSV) -> Format:
        return self.format or _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix, default)


def named(what: str, name: str, known: Iterable[str]) -> str:
    """The one of `known` that the user means, whatever its letter case."""
    choices = list(known)
    matches = [name] if name in choices else [choice for choice in choices if folded(choice) == folded(name)]
    if len(matches) != 1:
        raise unknown_name(what, name, choices)
    return matches[0]


def read_bytes(path: Path) -> bytes:
    if not path.exists():
        raise ValueError(f"There is no file {str(path)!r}.")
    if path.is_dir():
        raise ValueError(f"{str(path)!r} is a folder. Name a file in it.")
    try:
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
            return bytes(file.handle.read())
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path.name} cannot be read ({error}). Check that it is whole, and rightly named.") from error


def read_text(path: Path, encoding: str) -> str:
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding).read()
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} is not {encoding} text. Name its encoding with --encoding: files from "
            "Windows are often cp1252 or utf-16. For Parquet or xlsx, use --format."
        ) from error
    if (nul := text.find("\0")) >= 0:  # pandas would cut the cell short there
        line = text.count("\n", 0, nul) + 1
        raise ValueError(f"{path.name} has a NUL on line {line}. Remove it, or try --encoding utf-16-le or --format.")
    return text.lstrip("\ufeff").removesuffix("\x1a")


def read_table(path: Path, dialect: Dialect, verbatim: Collection[str] = (), least_columns: int = 2) -> pd.DataFrame:
    """Cells of the `verbatim` columns are never read as numbers, so that 007 stays 007."""
    if dialect.decimal not in (".", ","):
        raise ValueError(f"--decimal takes '.' or ',', not {dialect.decimal!r}.")
    if dialect.format is None and path.suffix.lower() in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{path.suffix} files are not read. Save {path.name} as xlsx or CSV, or use --format.")
    form = dialect.format_of(path)
    if form is Format.PARQUET:
        return _parquet(path)
    text = _sheet_as_text(path, dialect) if form is Format.XLSX else read_text(path, dialect.encoding)
    separator = "\t" if form is Format.XLSX else (dialect.separator or "").replace("\\t", "\t")
    try:
        table = _delimited(text, path, dialect, separator, {folded(name) for name in verbatim}, least_columns)
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        is_header_short = isinstance(error, pd.errors.ParserWarning)
        cause = "the line below the header has more cells than it" if is_header_short else str(error).strip()
        raise ValueError(
            f"{path.name} is not a table of even rows ({cause}). Mend that line, or use --separator, or "
            "--skip-rows if a title stands above the header."
        ) from error
    return table.rename_axis("row" if form is Format.XLSX else "line")


def note_stored_index(labels: Iterable[str]) -> None:
    note(f"The stored index {listing(labels)} is read as a column. If it names the rows, use --drop.")


def _parquet(path: Path) -> pd.DataFrame:
    content = io.BytesIO(read_bytes(path))
    try:
        table = pd.read_parquet(content)
    except (ValueError, OSError, NotImplementedError) as error:
        raise ValueError(f"{path.name} cannot be read as Parquet ({error}). Check it, or use --format.") from error
    if labels := [name for name in table.index.names if name is not None and name not in table.columns]:
        note_stored_index(labels)
        table = table.reset_index(labels)
    names = [str(name).strip() for name in table.columns]
    require_distinct(names, path.name)
    table = table.set_axis(range(len(names)), axis="columns").set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
    return _tidied(table, names, path, [""])


def _sheet_as_text(path: Path, dialect: Dialect) -> str:
    """A sheet has titles and padding as a CSV file does, so it takes the same road."""
    content = io.BytesIO(read_bytes(path))
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheets = pd.read_excel(content, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (ValueError, OSError, KeyError, SyntaxError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path.name} cannot be read as xlsx ({error}). Save it again, or use --format.") from error
    filled = [name for name, cells in sheets.items() if not cells.empty] or list(sheets)
    if dialect.sheet is None and len(filled) > 1:
        raise ValueError(f"{path.name} has the sheets {listing(filled)}. Choose one with --sheet.")
    cells = sheets[filled[0] if dialect.sheet is None else named("sheet", dialect.sheet, sheets)]
    if dialect.decimal != ".":
        cells = cells.map(lambda cell: str(cell).replace(".", dialect.decimal) if isinstance(cell, float) else cell)
    return str(cells.to_csv(sep="\t", header=False, index=False, lineterminator="\n"))


def _delimited(
    text: str, path: Path, dialect: Dialect, separator: str, verbatim: set[str], least_columns: int
) -> pd.DataFrame:
    lines = list(islice(io.StringIO(text[:10_000_000]), dialect.skip_rows, dialect.skip_rows + 50))
    if _LIBSVM_LINE.search("".join(lines[:5])):
        raise ValueError(f"{path.name} has lines of index:value pairs. Use --format libsvm.")
    # In a file of one column, nothing but --decimal tells 1,5 from two cells.
    has_decimal_commas = least_columns == 1 and dialect.decimal == "," and '"' not in "".join(lines)
    separator = separator or _likeliest_separator(
        lines, _SEPARATORS.replace(",", "") if has_decimal_commas else _SEPARATORS
    )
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
    if dialect.header:
        _require_header(names, skipped)
        _require_one_header_line(rows[first:], skipped)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns when it drops a row's extra cells
        table = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            decimal=dialect.decimal,
            skiprows=skipped,
            names=range(len(names)),
            dtype={j: str for j, name in enumerate(names) if folded(name) in verbatim},
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            na_values=_MISSING,
            keep_default_na=False,
            low_memory=False,
        )
    table.index += skipped + 1
    if '"' in text:
        _require_no_swallowed_rows(table, names, separator)
    if (
        separator == ";"
        and dialect.decimal == "."
        and (found := _THOUSANDS.search(text))
        and not _FRACTION.search(text)
    ):
        note(f"The point in {found[0]} is read as a decimal mark. If it separates thousands, save the file without it.")
    table = _tidied(table, names, path, _MISSING)
    # Under a single name, an empty line may be a missing value, so only those at the end are padding.
    table = table.dropna(how="all") if len(names) > 1 else table.loc[: table.last_valid_index()]
    if dialect.header and (repeats := table.index[table.eq(list(table.columns)).all(axis="columns")]).size:
        raise ValueError(f"Line {repeats[0]} repeats the header. Remove it.")
    return table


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


def _require_header(names: list[str], line: int) -> None:
    filled = pd.Series([name for name in names if name])
    numbers = pd.to_numeric(filled.str.replace(",", "."), errors="coerce").dropna()
    counts_up = len(numbers) > 2 and (numbers.diff().iloc[1:] == 1).all()
    if len(numbers) > len(filled) / 3 and not counts_up:
        raise ValueError(
            f"Line {line} holds numbers ({listing(names, 4)}), not column names. Use --no-header, or --skip-rows "
            "if the header is further down."
        )
    require_distinct(filled, f"Line {line}")


def _require_one_header_line(rows: list[list[str]], line: int) -> None:
    """Group names leave gaps above a full line of words, and the numbers start only below that."""
    filled = [k for k, row in enumerate(rows) if any(row)][:3]
    rows = [rows[k] for k in filled]
    has_numbers = [pd.to_numeric(pd.Series(row, dtype=object), errors="coerce").notna().any() for row in rows]
    if has_numbers == [False, False, True] and not all(rows[0][1:]) and len(rows[1]) == len(rows[0]) and all(rows[1]):
        above = line + filled[1] - 1
        raise ValueError(f"The column names seem to be on line {above + 1}, below others. Use --skip-rows {above}.")


def require_distinct(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{where} names the column {listing(repeated)} twice. Rename one.")


def _tidied(table: pd.DataFrame, names: list[str], path: Path, missing: list[str]) -> pd.DataFrame:
    for j in table.columns:
        if pd.api.types.infer_dtype(table[j]) == "string":
            text = table[j].str.strip()
            table[j] = text.mask(text.isin(missing))
    if not table.notna().any(axis=None):
        raise ValueError(f"{path.name} has a header, but no rows.")
    # Spreadsheets pad with columns that have neither name nor cells.
    kept = [j for j, name in enumerate(names) if name or table[j].notna().any()]
    if unnamed := [j + 1 for j in kept if not names[j]]:
        note(f"Column {listing(unnamed)} has no name, so it goes by its number. If it counts rows, use --drop.")
    return table[kept].set_axis([names[j] or str(j + 1) for j in kept], axis="columns")
