"""Solve an MPS or LP file by separating points."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import highspy
import numpy as np
import scipy.sparse as sp

from ..core.errors import listing
from ..core.solution import Status
from ..geometry.lp.linprog import linprog
from .console import note

_SUFFIXES = (".mps", ".lp", ".mps.gz", ".lp.gz")


def report(path: Path, solver: str, time_limit: float | None) -> tuple[dict[str, Any], str, bool]:
    """The result as facts and as text, and whether it is a proven verdict."""
    try:
        model = read_model(path)
        # A name is the file's text, and must not reach the terminal as a control sequence.
        names = [name if name.isprintable() else repr(name) for name in model.col_names_]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} has text that is not UTF-8. Save it in that encoding.") from error
    result = linprog(**arguments(model), options={"time_limit": time_limit}, solver=solver)
    lines = [f"status     {result.status}"]
    objective = None if result.fun is None else model.sense_.value * result.fun + model.offset_ + 0.0
    if objective is not None:
        lines.append(f"objective  {objective:.11g}")
    lines += [f"planes     {result.nit}", f"note       {result.message}"]
    if result.x is not None:
        width = min(max(map(len, names)), 40)
        lines += ["", *(f"{name:<{width}}  {value:.11g}" for name, value in zip(names, result.x, strict=True))]
    facts = {"status": result.status, "objective": objective, "planes": result.nit, "message": result.message}
    facts["variables"] = None if result.x is None else dict(zip(model.col_names_, result.x, strict=True))
    return facts, "\n".join(lines), result.status in (Status.OPTIMAL, Status.INFEASIBLE, Status.UNBOUNDED)


def read_model(path: Path) -> Any:
    """HiGHS only reads the file. It is never asked to solve it."""
    path.open("rb").close()  # for the system's own words on a file that is missing or unreadable
    if not path.name.lower().endswith(_SUFFIXES):
        raise ValueError(f"The format of {path} is told by its name, which must end in one of {listing(_SUFFIXES)}.")
    highs, complaints = highspy.Highs(), []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", 1e-12)  # the least that it allows; smaller entries are dropped
    highs.cbLogging.subscribe(lambda event: complaints.append(event.message.strip()))
    status = highs.readModel(str(path))
    complaints = [line for line in complaints if line.startswith(("WARNING", "ERROR"))]
    for line in complaints[:10]:
        note(f"HiGHS's reader: {line if line.isprintable() else repr(line)}")
    model = highs.getLp()
    if status == highspy.HighsStatus.kError or not model.num_col_:
        raise ValueError(f"No linear program could be read from {path}. Check that it is in MPS or CPLEX LP format.")
    if highs.getHessianNumNz():
        raise ValueError(f"{path} has a quadratic objective, and this command takes linear ones only. Use a QP solver.")
    kinds = zip(model.col_names_, model.integrality_, strict=False)  # it is empty where all are continuous
    if whole := [name for name, kind in kinds if kind != highspy.HighsVarType.kContinuous]:
        raise ValueError(
            f"{path} has integer or semi-continuous variables ({listing(whole, 5)}), which separating points "
            "cannot find. Make them continuous, or use a MILP solver."
        )
    return model


def arguments(model: Any) -> dict[str, Any]:
    """A HiGHS model, as `linprog` takes it. A maximum is the minimum of the opposite."""
    stored = model.a_matrix_
    A = sp.csc_array((stored.value_, stored.index_, stored.start_), shape=(model.num_row_, model.num_col_)).tocsr()
    low, high = np.array(model.row_lower_), np.array(model.row_upper_)
    equal = low == high
    capped, floored = np.isfinite(high) & ~equal, np.isfinite(low) & ~equal
    return {
        "c": model.sense_.value * np.array(model.col_cost_),
        "A_ub": sp.vstack([A[capped], -A[floored]]),
        "b_ub": np.append(high[capped], -low[floored]),
        "A_eq": A[equal],
        "b_eq": low[equal],
        "bounds": np.column_stack([model.col_lower_, model.col_upper_]),
    }
