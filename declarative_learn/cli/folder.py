"""A folder of Parquet files as Dask partitions, each a table like those of `tables`. This needs the `dask` extra."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ..core.errors import listing
from .console import held_notes, note

_HEAD = 1_000  # rows that tell a column of text from one of numbers
_PATIENCE = 10  # seconds for a scheduler to answer


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    from distributed import Client

    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with `dask scheduler`, or leave out "
            "--scheduler to use this machine's threads."
        ) from error
    with client:
        if not client.nthreads():
            note("The scheduler has no workers yet. Waiting for one.")
        yield


@dataclass(frozen=True)
class Folder:
    parts: list[Any]  # delayed tables that have rows, numbered from 1 across the folder
    head: pd.DataFrame
    n_rows: int

    def each(self, work: Callable[[pd.DataFrame], Any], parts: Sequence[Any] | None = None) -> list[Any]:
        """`work` on each table, in one round trip. What it notes is said here."""
        task = dask.delayed(partial(_with_notes, work), name="table", pure=False)
        results = dask.compute(*map(task, self.parts if parts is None else parts))
        notes = list(dict.fromkeys(message for _, messages in results for message in messages))
        for message in [*notes[:5], *[f"There are {len(notes) - 5:,} more such notes."] * (len(notes) > 5)]:
            note(message)
        for result, _ in results:
            if isinstance(result, ValueError):  # the first in row order, whichever worker was quickest
                raise result
        return [result for result, _ in results]


def _with_notes(work: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> tuple[Any, list[str]]:
    with held_notes() as notes:
        try:
            return work(table), notes
        except ValueError as error:
            return ValueError(str(error)), []


def read_folder(path: Path) -> Folder:
    if path.is_dir() and not any(file.suffix in (".parquet", ".parq", ".pq") for file in path.rglob("*")):
        raise ValueError(f"{str(path)!r} is a folder with no .parquet files. Name a file in it.")
    try:
        frame = dd.read_parquet(path.absolute())
        stored = frame.to_delayed()
        lengths = dask.compute(*map(dask.delayed(len), stored))
    except (ValueError, OSError, NotImplementedError, TypeError, LookupError) as error:
        raise ValueError(
            f"{path} cannot be read as Parquet ({error}). Its files must be whole and have the same columns, "
            "and every worker must find them at this path."
        ) from error
    if not sum(lengths):
        raise ValueError(f"{path} has Parquet files, but no rows. Check what wrote them.")
    labels = [name for name in frame._meta.index.names if name is not None and name not in frame.columns]
    if labels:
        note(f"The stored index {listing(labels)} is read as a column. If it names the rows, use --drop.")
    starts = np.cumsum([1, *lengths]).tolist()
    tidy = dask.delayed(_table)
    parts = [tidy(part, start, labels) for part, start, n in zip(stored, starts, lengths, strict=False) if n]
    return Folder(parts, parts[0].head(_HEAD).compute(), sum(lengths))


def _table(stored: pd.DataFrame, first_row: int, labels: list[str]) -> pd.DataFrame:
    table = stored.reset_index(labels) if labels else stored.copy(deep=False)
    table.index = pd.RangeIndex(first_row, first_row + len(table), name="row")
    for name in table.select_dtypes(["string", "object"]):
        if pd.api.types.infer_dtype(table[name]) == "string":
            table[name] = (text := table[name].str.strip()).mask(text == "")
    return table.rename(columns=lambda name: str(name).strip())
