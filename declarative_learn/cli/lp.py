"""Solve an MPS or LP file by separating points."""

from __future__ import annotations

import gzip
import zlib
from pathlib import Path
from typing import Any

from ..common.errors import listing
from ..geometry.lp.linprog import linprog
from ..statement.solution import Status
from .console import note
from .lp_files.cplex import read_lp
from .lp_files.model import LineError, Model
from .lp_files.mps import read_mps

_SUFFIXES = (".mps", ".lp", ".mps.gz", ".lp.gz")
_MOST_CHARACTERS = 20_000_000


def report(path: Path, solver: str, time_limit: float | None) -> tuple[dict[str, Any], str, bool]:
    """The result as facts and as text, and whether it is a proven verdict."""
    try:
        model = read_model(path)
        for remark in model.notes[:10]:
            note(remark)
        result = linprog(**model.arguments(), options={"time_limit": time_limit}, solver=solver)
        model.require_vast_limits_idle(result.x, result.status == Status.UNBOUNDED)
    except LineError as error:
        raise ValueError(f"No linear program could be read from {path}, {error}") from error
    # A name is the file's text, and must not reach the terminal as a control sequence.
    names = [name if name.isprintable() else repr(name) for name in model.variables]
    lines = [f"status     {result.status}"]
    objective = None if result.fun is None else model.sense * result.fun + model.constant + 0.0
    if objective is not None:
        lines.append(f"objective  {objective:.11g}")
    lines += [f"planes     {result.nit}", f"note       {result.message}"]
    if result.x is not None:
        width = min(max(map(len, names)), 40)
        lines += ["", *(f"{name:<{width}}  {value:.11g}" for name, value in zip(names, result.x, strict=True))]
    facts = {
        "status": result.status,
        "objective": objective,
        "planes": result.nit,
        "message": result.message,
        "variables": None if result.x is None else dict(zip(model.variables, result.x, strict=True)),
    }
    return facts, "\n".join(lines), result.status in (Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED)


def read_model(path: Path) -> Model:
    path.open("rb").close()  # for the system's own words on a file that is missing or unreadable
    name = path.name.lower()
    if not name.endswith(_SUFFIXES):
        raise ValueError(f"The format of {path} is told by its name, which must end in one of {listing(_SUFFIXES)}.")
    model = (read_lp if name.endswith((".lp", ".lp.gz")) else read_mps)(_text(path))
    if not model.variables:
        raise ValueError(f"No linear program could be read from {path}: it has no variables.")
    model.require_clear_limits()
    return model


def _text(path: Path) -> str:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        # Bytes that are not UTF-8 do no harm in a comment.
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as file:
            text: str = file.read(_MOST_CHARACTERS + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a whole gzip file. Fetch it again or, if it is text, drop the .gz.") from error
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"{path} has over {_MOST_CHARACTERS:,} characters. Give an LP this large to HiGHS directly.")
    if not text.strip():
        raise ValueError(f"No linear program could be read from {path}: it is empty.")
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it in that encoding or, if it is gzipped, add .gz.")
    return text
