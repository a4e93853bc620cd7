"""Read a delimited file as people save it. The frame's index is each row's line in the file."""

from __future__ import annotations

import csv
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
from pandas.io.common import get_handle

from ..core.errors import listing
from .console import note

_SEPARATORS = ",;\t|"
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null"]


@dataclass(frozen=True)
class Dialect:
    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip_rows: int = 0
    header: bool = True


def read_table(path: Path, dialect: Dialect) -> pd.DataFrame:
    if not path.is_file():
        raise ValueError(f"There is no file {str(path)!r}.")
    try:
        return _read(path, dialect)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} is not {dialect.encoding} text. Name its encoding with --encoding: files from "
            "Windows are often cp1252 or utf-16."
        ) from error
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error, EOFError) as error:
        raise ValueError(
            f"{path.name} is not a table of even rows ({str(error).strip()}). Mend that line, or use "
            "--separator or --skip-rows."
        ) from error


def _read(path: Path, dialect: Dialect) -> pd.DataFrame:
    with get_handle(path, "r", encoding=dialect.encoding, compression="infer") as file:
        lines = [line.lstrip("\ufeff") for line in islice(file.handle, dialect.skip_rows, dialect.skip_rows + 50)]
    separator = (dialect.separator or "").replace("\\t", "\t") or _likeliest_separator(lines)
    if len(separator) != 1:
        raise ValueError(f"--separator takes one character, not {separator!r}.")
    rows = [_cells(line, separator) for line in lines]
    # A table has at least two columns, so a line with one filled cell is a title.
    first = next((k for k, row in enumerate(rows) if sum(map(bool, row)) > 1), None)
    if first is None:
        raise ValueError(f"{path.name} has no table of two or more columns. Check the file, or use --separator.")
    if titles := [line.strip() for line, row in zip(lines[:first], rows, strict=False) if any(row)]:
        note(f"Skipping what stands above the table: {listing(titles, 3)}.")
    names = rows[first] if dialect.header else [str(j + 1) for j in range(len(rows[first]))]
    skipped = dialect.skip_rows + first + dialect.header
    if dialect.header:
        _require_header(names, skipped)
    with warnings.catch_warnings():
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns when it drops a row's extra cells
        table = pd.read_csv(
            path,
            sep=separator,
            decimal=dialect.decimal,
            encoding=dialect.encoding,
            skiprows=skipped,
            names=range(len(names)),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            na_values=_MISSING,
            keep_default_na=False,
            low_memory=False,
        )
    table.index += skipped + 1
    return _tidied(table, names, path)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _likeliest_separator(lines: list[str]) -> str:
    """The one that splits most lines alike. A tie goes against the comma, which may be a decimal mark."""

    def agreement(separator: str) -> tuple[int, bool]:
        widths = Counter(len(_cells(line, separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0), separator != ","

    return max(_SEPARATORS, key=agreement)


def _require_header(names: list[str], line: int) -> None:
    filled = pd.Series([name for name in names if name])
    numbers = pd.to_numeric(filled.str.replace(",", "."), errors="coerce").dropna()
    counts_up = len(numbers) > 2 and (numbers.diff().iloc[1:] == 1).all()
    if len(numbers) > len(filled) / 3 and not counts_up:
        raise ValueError(
            f"Line {line} holds numbers ({listing(names, 4)}), not column names. Use --no-header, or --skip-rows "
            "if the header is further down."
        )
    if filled.duplicated().any():
        raise ValueError(f"Line {line} names the column {listing(filled[filled.duplicated()])} twice. Rename one.")


def _tidied(table: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    for j in table.columns:
        if pd.api.types.infer_dtype(table[j]) == "string":
            text = table[j].str.strip()
            table[j] = text.mask(text.isin(_MISSING))
    table = table.dropna(how="all")
    if table.empty:
        raise ValueError(f"{path.name} has a header, but no rows.")
    # Spreadsheets pad with columns that have neither name nor cells.
    kept = [j for j, name in enumerate(names) if name or table[j].notna().any()]
    if unnamed := [j + 1 for j in kept if not names[j]]:
        note(f"Column {listing(unnamed)} has no name, so it goes by its number. If it counts rows, use --drop.")
    return table[kept].set_axis([names[j] or str(j + 1) for j in kept], axis="columns")
