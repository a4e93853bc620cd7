"""What every reader of a table is told, and what it gives back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ..common.errors import listing, unknown_name
from ..data.encoding import folded
from .choices import Format
from .console import note
from .unpacking import unpacked_suffix

UNNAMED_INDEX = "__index_level_", "__null_dask_index__"  # what pandas and Dask call an index without a name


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
        return self.format or _SUFFIXES.get(unpacked_suffix(path), default)


@dataclass(frozen=True)
class Table:
    """Among text only a blank is missing here: what a word such as NA means is settled with its column's type."""

    cells: pd.DataFrame  # the index is each row's line, or row, in the file
    kept: dict[str, list[Any]] = field(default_factory=dict)  # columns that pass through, as written; None if empty
    row_names: str | None = None  # a column that the header left out
    has_nulls: bool = False  # Parquet marks its missing values, and so has no need of words for them

    @property
    def row_labels(self) -> list[str]:
        """The columns that only tell the rows apart."""
        return [name for name in self.cells.columns if name == self.row_names or name.startswith(UNNAMED_INDEX)]


def named(what: str, name: str, known: Iterable[str]) -> str:
    """The one of `known` that the user means, whatever its letter case."""
    choices = list(known)
    matches = [name] if name in choices else [choice for choice in choices if folded(choice) == folded(name)]
    if len(matches) != 1:
        raise unknown_name(what, name, choices)
    return matches[0]


def all_named(names: Iterable[str], known: Collection[str]) -> list[str]:
    return list(dict.fromkeys(named("column", name, known) for name in names))


def require_distinct(names: Iterable[str], where: str, cure: str = "Rename one.") -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{where} names the column {listing(repeated)} twice. {cure}")


def strip_text(cells: pd.DataFrame) -> None:
    for name in cells.select_dtypes(["string", "object"]):
        if pd.api.types.infer_dtype(cells[name]) == "string":
            cells[name] = (text := cells[name].str.strip()).mask(text == "")


def with_names(cells: pd.DataFrame, names: list[str], path: Path) -> tuple[pd.DataFrame, dict[str, int]]:
    """Columns that go by position get their names. Also gives the position that each name had."""
    is_filled = cells.notna().any().tolist()
    if not any(is_filled):
        raise ValueError(f"{path.name} has a header, but no rows.")
    # Spreadsheets pad with columns that have neither name nor cells.
    used = [j for j, name in enumerate(names) if name or is_filled[j]]
    if unnamed := [j + 1 for j in used if not names[j]]:
        note(f"Column {listing(unnamed)} has no name, so it goes by its number. If it counts rows, use --drop.")
    labels = [names[j] or str(j + 1) for j in used]
    require_distinct(labels, path.name)
    return cells[used].set_axis(labels, axis="columns"), dict(zip(labels, used, strict=True))
