"""The Parquet files of a folder, as pieces of a size to hold.

Dask's own reader takes the first file's columns and types for those of all, and silently drops or rounds the rest.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dask
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from dask.utils import natural_sort_key

from ..common.errors import listing
from .parquet import as_stored, excess_of, readable
from .tables import UNNAMED_INDEX, Table, all_named, require_distinct, strip_text

_PIECE_BYTES = 128 * 2**20
_CURE = "It must be whole, and every worker must find it at this path."
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Piece:
    """Neighbouring row groups of one file."""

    file: str
    groups: range
    first_row: int
    n_rows: int
    names: tuple[str, ...]
    labels: tuple[str, ...]  # those names that were stored as an index
    keys: dict[str, str | None]  # from subfolders named `column=value`; text, like the cells of a CSV file

    def read(self, names: Sequence[str], first_line: int, keep: Sequence[str]) -> Table:
        """With its columns in the order of `names`, and its rows numbered from `first_line`."""
        with readable(self.file, _CURE), pq.ParquetFile(self.file) as opened:
            stored = opened.read_row_groups(self.groups, use_threads=False, use_pandas_metadata=True)
            table = stored.to_pandas(use_threads=False).rename(columns=str)
        table = table.reset_index([name for name in self.labels if name in stored.column_names])
        rows = np.arange(self.first_row, self.first_row + self.n_rows)
        counted = {name: index["start"] + index["step"] * rows for name, index in _counters(stored.schema).items()}
        for name, values in (counted | self.keys).items():
            if name not in table:
                table[name] = values
        cells = table[list(names)].rename(columns=str.strip)
        cells.index = pd.RangeIndex(first_line, first_line + len(cells), name="row")
        kept = as_stored(stored, cells, all_named(keep, cells.columns))
        strip_text(cells)
        return Table(cells, kept, has_nulls=True)


def pieces_of(path: Path) -> list[Piece]:
    """Those that have rows, in order. They all have the same columns."""
    files = sorted(_listed(path), key=lambda file: natural_sort_key(str(file))) if path.is_dir() else [path]
    if not files:
        raise ValueError(f"{str(path)!r} is a folder with no .parquet files. Name a file in it.")
    found = dask.compute(*(dask.delayed(_pieces)(str(file.absolute()), _keys(path, file)) for file in files))
    pieces = [piece for some in found for piece in some if piece.n_rows]
    if not pieces:
        raise ValueError(f"{path} has Parquet files, but no rows. Check what wrote them.")
    require_distinct((name.strip() for name in pieces[0].names), pieces[0].file)
    for piece in pieces:
        for has, lacks in ((pieces[0], piece), (piece, pieces[0])):
            if odd := sorted(set(has.names) - set(lacks.names)):
                raise ValueError(
                    f"{has.file} has the column {listing(odd)}, which {lacks.file} lacks. Give every file the same "
                    "columns, or move the odd files out of the folder."
                )
    return pieces


def _listed(path: Path) -> list[Path]:
    """Writers keep unfinished files and their own records under names that start with a dot or an underscore."""
    return [
        file
        for file in path.rglob("*")
        if file.suffix in (".parquet", ".parq", ".pq")
        and not file.is_dir()
        and not any(part[0] in "._" and "=" not in part for part in file.relative_to(path).parts)
    ]


def _keys(path: Path, file: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.relative_to(path).parts[:-1] if "=" in part)
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def _indexes(schema: Any) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _counters(schema: Any) -> dict[str, Any]:
    """The named indexes that pandas stored as a start and a step."""
    return {str(each["name"]): each for each in _indexes(schema) if isinstance(each, dict) and each["name"] is not None}


def _pieces(file: str, keys: dict[str, str | None]) -> list[Piece]:
    with readable(file, _CURE), pq.ParquetFile(file) as opened:
        schema, groups = opened.schema_arrow, list(map(opened.metadata.row_group, range(opened.num_row_groups)))
    stored = [name for name in schema.names if not name.startswith(UNNAMED_INDEX)]
    labels = *(name for name in _indexes(schema) if name in stored), *(n for n in _counters(schema) if n not in stored)
    names = tuple(dict.fromkeys([*labels, *stored, *keys]))
    pieces: list[Piece] = []
    start = first_row = n_rows = size = 0
    for end, group in enumerate(groups, 1):
        # An encoded column can be far smaller in the file than in memory.
        n_rows, size = n_rows + group.num_rows, size + max(group.total_byte_size, 8 * group.num_rows * len(names))
        if size >= _PIECE_BYTES or end == len(groups):
            with readable(file, _CURE):
                excess = excess_of(file, range(start, end), Path(file).stat().st_size)
            if excess:
                raise ValueError(f"{file} {excess}")
            pieces.append(Piece(file, range(start, end), first_row, n_rows, names, labels, keys))
            start, first_row, n_rows, size = end, first_row + n_rows, 0, 0
    return pieces
