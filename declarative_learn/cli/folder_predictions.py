"""Predictions for a folder of Parquet files, a few partitions at a time, so that no process holds them all."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .folder import read_folder
from .predict import Predictions, Request, predictions_for_table

_AT_ONCE = 16  # partitions


def folder_predictions(model: Any, path: Path, request: Request) -> Iterator[Predictions]:
    folder = read_folder(path, request.keep)
    for start in range(0, len(folder.tables), _AT_ONCE):
        yield from folder.each(partial(predictions_for_table, model, path, request), folder.tables[start:][:_AT_ONCE])
