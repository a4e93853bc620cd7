"""Predictions as CSV or JSON, with the accuracy as a note. They may come in several parts."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from .console import json_text, note
from .predict import Predictions

_FORMULA = re.compile(r"\s*[-+=@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def as_csv(parts: Iterable[Predictions]) -> Iterator[bytes]:
    counts: list[Predictions] = []
    for part in parts:
        table = part.table
        cells = pd.DataFrame({name: pd.Series(map(_inert, column), dtype=object) for name, column in table.items()})
        header = False if counts else list(map(_inert, table.columns))
        yield cells.to_csv(index=False, header=header, lineterminator="\n").encode()
        counts.append(replace(part, table=None))
    _noted_accuracy(counts)


def as_json(parts: Iterable[Predictions]) -> Iterator[bytes]:
    parts = list(parts)
    table = pd.concat([part.table for part in parts])
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    yield (
        json_text({"accuracy": _noted_accuracy(parts), "lines": table.index.tolist(), "predictions": rows}).encode()
        + b"\n"
    )


def _noted_accuracy(parts: list[Predictions]) -> float | None:
    if any(part.target is None for part in parts) or not (count := sum(part.labelled for part in parts)):
        return None
    accuracy = sum(part.correct for part in parts) / count
    note(f"Accuracy against column {parts[0].target!r}: {accuracy:.4f} on {count:,} rows.")
    return accuracy
