"""Predictions as CSV or JSON, with the accuracy or errors as a note. They may come in several parts."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..review.measures import Tally
from .console import json_text, note
from .predict import Predictions

_FORMULA = re.compile(r"\s*[-+=@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")


def _inert(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(cell, list | dict):
        return json_text(cell)
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell.strip(" "))
    return f"'{cell}" if is_formula else cell


def csv_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    writer = csv.writer(line := io.StringIO())  # its own line end, CR LF, makes it quote a cell that holds either
    for row in rows:
        writer.writerow(map(_inert, row))
        yield line.getvalue().removesuffix("\r\n") + "\n"
        line.seek(0)
        line.truncate()


def _for_json(cell: Any) -> Any:
    """JSON has no such number, and null would say that the cell was empty."""
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def as_csv(parts: Iterable[Predictions]) -> Iterator[bytes]:
    counts: list[Predictions] = []
    for part in parts:
        header = [] if counts else [part.table.columns]
        yield "".join(csv_lines([*header, *part.table.to_numpy()])).encode()
        counts.append(replace(part, table=None))
    _noted_figures(counts)


def as_json(parts: Iterable[Predictions]) -> Iterator[bytes]:
    parts = list(parts)
    names, lines = list(parts[0].table.columns), [line for part in parts for line in part.table.index.tolist()]
    rows = [dict(zip(names, map(_for_json, row), strict=True)) for part in parts for row in part.table.to_numpy()]
    yield json_text({**_noted_figures(parts), "lines": lines, "predictions": rows}).encode() + b"\n"


def _noted_figures(parts: list[Predictions]) -> dict[str, Any]:
    tallies = [part.tally for part in parts if part.tally is not None]
    if len(tallies) < len(parts) or not (tally := Tally.total(tallies)).count:
        return {"accuracy": None}
    note(f"{tally.heading.capitalize()} against column {parts[0].target!r}: {tally} on {tally.count:,} rows.")
    return tally.facts()
