"""Run CBC on a PuLP model whose variables are named x0, x1, ... and whose rows r0, r1, ...

CBC reads its clock only between steps, and one step can take minutes. PuLP's own runner would wait for it.
"""

from __future__ import annotations

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ...common.process import alone
from ...compile.candidate import Outcome
from ..base import Settings

_GRACE_SECONDS = 2.0  # to stop by itself and write out its best point, which is lost if it is killed
_OUTCOMES = {
    "Optimal": Outcome.SOLVED,
    "Infeasible": Outcome.INFEASIBLE,
    "Integer infeasible": Outcome.INFEASIBLE,
    "Unbounded": Outcome.UNBOUNDED,
    "Stopped on time": Outcome.LIMIT,
}

Answer = tuple[Outcome, str, dict[str, float] | None]
"""The claim, the solver's words for it, and by name each variable's value and row's price, if it has a point."""


def executable() -> str | None:
    """The path of the CBC that PuLP would use."""
    with alone:
        import pulp

    bundled = getattr(getattr(pulp, "PULP_CBC_CMD", None), "pulp_cbc_path", None)  # PuLP 3 only
    command = pulp.COIN_CMD(path=bundled)
    return str(command.path) if command.available() else None


def solve(path: str, model: Any, settings: Settings) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        problem, answer = Path(folder, "program.mps"), Path(folder, "answer.txt")
        model.writeMPS(str(problem))
        command = [path, str(problem), "-ratio", str(settings.tol / 10), "-timeMode", "elapsed"]
        patience = None
        if np.isfinite(settings.deadline):
            command += ["-sec", str(settings.seconds_left)]
            patience = _GRACE_SECONDS + 1.05 * settings.seconds_left
        command += ["-solve", "-printingOptions", "all", "-solution", str(answer)]
        log = None if settings.verbose else subprocess.DEVNULL
        try:
            code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, timeout=patience)
        except subprocess.TimeoutExpired:
            return Outcome.LIMIT, "killed at the time limit", None
        if code or not answer.exists():
            return Outcome.FAILED, f"gave no answer (exit code {code})", None
        return _read(answer.read_text(), settings)


def _read(text: str, settings: Settings) -> Answer:
    heading, _, table = text.partition("\n")
    words = heading.split(" - objective")[0].strip()
    outcome = next((outcome for start, outcome in _OUTCOMES.items() if words.startswith(start)), Outcome.FAILED)
    if settings.expired and outcome is not Outcome.SOLVED:
        outcome = Outcome.LIMIT  # CBC says "infeasible" if the time runs out while it preprocesses
    if not words.startswith(("Optimal", "Stopped")) or "no integer solution" in words:
        return outcome, words.lower(), None
    lines = (line.split()[-3:] for line in table.splitlines() if line.strip())
    return outcome, words.lower(), {name: float(price if name[0] == "r" else value) for name, value, price in lines}
