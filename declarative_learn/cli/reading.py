"""Read a table as people save it, in any format."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from .choices import Format
from .delimited import read_delimited
from .parquet import read_parquet
from .tables import Dialect, Table
from .unpacking import read_text, unpacked_suffix
from .workbook import sheet_as_text


def read_table(
    path: Path, dialect: Dialect, text: Collection[str] = (), keep: Sequence[str] = (), least_columns: int = 2
) -> Table:
    """Cells of the `text` columns are never read as numbers, so that 007 stays 007."""
    if dialect.decimal not in (".", ","):
        raise ValueError(f"--decimal takes '.' or ',', not {dialect.decimal!r}.")
    if dialect.format is None and (suffix := unpacked_suffix(path)) in (".xls", ".xlsb", ".ods", ".numbers"):
        raise ValueError(f"{suffix} files are not read. Save {path.name} as xlsx or CSV, or use --format.")
    form = dialect.format_of(path)
    if form is Format.PARQUET:
        return read_parquet(path, keep)
    if form is not Format.XLSX:
        content = read_text(path, dialect.encoding)
        return read_delimited(content, content, path, dialect, text, keep, least_columns)
    # A sheet has titles and padding as a CSV file does, so it takes the same road.
    values, shown = sheet_as_text(path, dialect)
    table = read_delimited(values, shown, path, replace(dialect, separator="\t"), text, keep, least_columns)
    return replace(table, cells=table.cells.rename_axis("row"))
