"""A folder of Parquet files as Dask partitions, each a table like those of `tables`. This needs the `dask` extra."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
import pandas as pd

from .console import held_notes, note
from .folder_files import Piece, pieces_of
from .parquet import note_stored_index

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
    tables: list[Any]  # delayed; each has rows, numbered from 1 across the folder
    parts: list[Any]  # their cells
    head: pd.DataFrame
    n_rows: int

    def each(self, work: Callable[[Any], Any], parts: Sequence[Any] | None = None) -> list[Any]:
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


def _with_notes(work: Callable[[Any], Any], table: Any) -> tuple[Any, list[str]]:
    with held_notes() as notes:
        try:
            return work(table), notes
        except ValueError as error:
            return ValueError(str(error)), []


def read_folder(path: Path, keep: Sequence[str] = ()) -> Folder:
    pieces = pieces_of(path)
    if labels := pieces[0].labels:
        note_stored_index(labels)
    starts = np.cumsum([1, *(piece.n_rows for piece in pieces)]).tolist()
    read, names = dask.delayed(Piece.read), pieces[0].names
    tables = [read(piece, names, start, tuple(keep)) for piece, start in zip(pieces, starts, strict=False)]
    parts = [table.cells for table in tables]
    return Folder(tables, parts, parts[0].head(_HEAD).compute(), starts[-1] - 1)
