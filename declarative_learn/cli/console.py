"""Output, errors and exit codes. The user's text is never read as markup."""

from __future__ import annotations

import json
import math
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import typer
from rich.console import Console, RenderableType

from ..common.errors import SolverError
from .choices import PACKED

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_HELD: ContextVar[list[str] | None] = ContextVar("held notes", default=None)
_BINARY = (".xlsx", ".xlsm", ".xls", ".parquet", ".pq", ".pdf", *PACKED)


class ExitCode(IntEnum):
    DONE = 0
    UNPROVEN = 1
    BAD_INPUT = 2
    INFEASIBLE = 3
    UNBOUNDED = 4


def show(renderable: RenderableType) -> None:
    # Wider than any table here, so that a narrow terminal wraps lines and never cuts figures short.
    Console(markup=False, emoji=False, highlight=False, width=200).print(renderable)


def _printable(text: str) -> str:
    """A name from a file must not reach the terminal as a control sequence, nor fail in its encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text).encode(encoding, "backslashreplace").decode(encoding)


def say(*paragraphs: str) -> None:
    typer.echo(_printable("\n\n".join(filter(None, paragraphs))))


def note(message: str) -> None:
    if (held := _HELD.get()) is None:
        typer.echo(_printable(message), err=True)
    else:
        held.append(message)


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """On a worker, nobody would read them."""
    token = _HELD.set(notes := list[str]())
    try:
        yield notes
    finally:
        _HELD.reset(token)


def json_text(facts: Any) -> str:
    return json.dumps(_plain(facts), allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def in_options(message: str) -> str:
    """The library's cures name Python's parameters."""
    message = re.sub(r'\b(solver|kernel)="(\w+)"', r"--\1 \2", message)
    message = re.sub(r"^(C|gamma|degree|time_limit) must", lambda found: f"--{found[0].replace('_', '-')}", message)
    message = message.replace("LinearSeparator decides", "`declarative-learn separable` decides")
    message = message.replace("SoftMarginSVM does not", "--model soft-svm does not")
    message = re.sub(r'Fit with features="bins", or with .*', "Fit with --bins.", message)
    message = message.replace('Fit again with features="auto".', "Fit it again.")
    message = message.replace("dl.losses.Tweedie(1.5)", "--loss tweedie")
    one_against_rest = "set one class against the rest with --positive-class"
    message = message.replace("wrap the model in sklearn.multiclass.OneVsRestClassifier", one_against_rest)
    message = message.replace("call .compute() on them first", "save them as one file")
    return re.sub(r"Raise time_limit( or tol)?", "Raise --time-limit", message)


@contextmanager
def plain_errors() -> Iterator[None]:
    note_once = cache(note)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note_once(f"Warning: {in_options(str(message))}")
            yield
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does, and Typer leaves quietly
    except (ValueError, OSError, SolverError, MemoryError) as error:
        note(f"Error: {in_options(str(error)) or 'There is not enough memory for this file.'}")
        raise typer.Exit(ExitCode.UNPROVEN if isinstance(error, SolverError) else ExitCode.BAD_INPUT) from error


def require_safe_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Before any work: each output can be written, and is neither an input nor another output."""
    taken = [path for path in inputs if path is not None]
    for output in filter(None, outputs):
        for other in taken:
            if output.resolve() == other.resolve() or (output.exists() and other.exists() and output.samefile(other)):
                raise ValueError(f"Writing {str(output)!r} would overwrite {str(other)!r}. Choose another name.")
        if output.is_dir():
            raise ValueError(f"{str(output)!r} is a folder. Name a file to write.")
        if not output.parent.is_dir():
            raise ValueError(f"There is no folder {str(output.parent)!r} to write {output.name!r} in. Create it.")
        if output.suffix.lower() in _BINARY:
            raise ValueError(f"The output is plain text, so it cannot be named {output.name!r}. Choose another ending.")
        taken.append(output)


def require_no_table_lost(*outputs: Path | None) -> None:
    """A model or a report that would replace a data file is a slip of the hand."""
    for output in filter(None, outputs):
        if output.suffix.lower() in (".csv", ".tsv", ".libsvm", ".svm") and output.is_file():
            raise ValueError(f"Writing {str(output)!r} would overwrite a data file. Choose another name.")
