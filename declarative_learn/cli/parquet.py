"""A Parquet file, and what it shares with the files of a folder."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..common.errors import listing
from .console import note
from .tables import Table, all_named, require_distinct, strip_text, with_names
from .unpacking import most_bytes, most_cells, read_bytes

_DAMAGE = (ValueError, OSError, NotImplementedError, TypeError, LookupError)
_CURE = "Check it, or use --format."


def read_parquet(path: Path, keep: Sequence[str]) -> Table:
    content = read_bytes(path)
    with readable(path.name, _CURE):
        opened = pq.ParquetFile(pa.BufferReader(content))
        excess = excess_of(pa.BufferReader(content), range(opened.num_row_groups), path.stat().st_size)
    if excess:
        raise ValueError(f"{path.name} {excess}")
    with readable(path.name, _CURE):
        cells = pd.read_parquet(io.BytesIO(content))
    if labels := [name for name in cells.index.names if name is not None and name not in cells.columns]:
        note_stored_index(labels)
        cells = cells.reset_index(labels)
    names = [str(name).strip() for name in cells.columns]
    require_distinct(filter(None, names), path.name)
    cells = cells.set_axis(range(len(names)), axis="columns").set_axis(pd.RangeIndex(1, len(cells) + 1, name="row"))
    strip_text(cells)
    cells, _ = with_names(cells, names, path)
    keep = all_named(keep, cells.columns)
    stored = opened.read([name for name in opened.schema_arrow.names if name.strip() in keep])
    return Table(cells, as_stored(stored, cells, keep), has_nulls=True)


@contextmanager
def readable(name: str, cure: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise ValueError(f"{name} cannot be read as Parquet ({error}). {cure}") from error


def note_stored_index(labels: Iterable[str]) -> None:
    note(f"The stored index {listing(labels)} is read as a column. If it names the rows, use --drop.")


def excess_of(source: Any, groups: range, file_size: int) -> str | None:
    """Why these row groups are too much to read, if they are. A run of equal cells takes a few bytes of the file."""
    cure = "for a file of its size. If it is meant to, save it as CSV, or split it into a folder of smaller files."
    with pq.ParquetFile(source) as opened:
        chunks = [opened.metadata.row_group(k).column(j) for k in groups for j in range(opened.metadata.num_columns)]
    if (cells := sum(chunk.num_values for chunk in chunks)) > (limit := most_cells(file_size, 400)):
        return f"holds {cells:,} cells, and the limit is {limit:,} {cure}"
    limit = 10 * most_bytes(file_size)  # a long category may take one bit a row
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    if size <= limit and texts:
        with pq.ParquetFile(source, read_dictionary=list(texts)) as opened:
            coded = opened.read_row_groups(groups, [name for name in opened.schema_arrow.names if name in texts])
        for column in coded.columns:
            for chunk in column.chunks if pa.types.is_dictionary(column.type) else []:
                size += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
    return f"unpacks to more than {limit:,} bytes, the limit {cure}" if size > limit else None


def as_stored(stored: pa.Table, cells: pd.DataFrame, keep: Sequence[str]) -> dict[str, list[Any]]:
    """Straight from Arrow, since pandas makes floats of whole numbers that stand beside a null.

    `cells` gives those that no stored column holds, such as an index kept as a start and a step.
    """
    columns = {name.strip(): column for name, column in zip(stored.column_names, stored.columns, strict=True)}

    def values(name: str) -> list[Any]:
        is_coded = isinstance(cells[name].dtype, pd.PeriodDtype | pd.IntervalDtype)  # Arrow has only their numbers
        if name in columns and not is_coded:
            return _values(columns[name])
        return [None if pd.isna(cell) else str(cell) if is_coded else cell for cell in cells[name].tolist()]

    return {name: values(name) for name in keep}


def _values(column: Any) -> list[Any]:
    if pa.types.is_float32(column.type):  # widened directly, 0.1 would be 0.10000000149011612
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_time64(column.type) and column.type.unit == "ns":  # finer than Python's times
        column = column.cast(pa.string())
    return [_spelt(cell) if isinstance(cell, Decimal | bytes) else cell for cell in column.to_pylist()]


def _spelt(cell: Decimal | bytes) -> str:
    return format(cell, "f") if isinstance(cell, Decimal) else cell.decode(errors="backslashreplace")
