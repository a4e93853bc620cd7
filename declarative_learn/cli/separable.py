"""Whether a plane separates the classes, with the evidence."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..models.separator import LinearSeparator
from ..models.svm import HardMarginSVM
from ..statement.solution import Status
from . import evidence
from .console import ExitCode, in_options
from .examples import Examples
from .fit import another_try

_MOST_SHOWN = 20


def verdict(examples: Examples, solver: str, time_limit: float | None) -> tuple[dict[str, Any], list[str], ExitCode]:
    """As facts, as paragraphs, and as an exit code."""
    X, y = examples.X, examples.y
    facts: dict[str, Any] = {"separable": None, "rows": X.shape[0], "features": X.shape[1], "classes": examples.classes}
    facts |= dict.fromkeys(["margin", "widest", "weights", "intercept", "conflict"])
    s = LinearSeparator().program(X, y).solve(solver, time_limit=time_limit)
    if s.status is Status.INFEASIBLE and s.conflict is not None:
        conflict = evidence.conflict_facts(examples, s.conflict)
        message = f"Not separable: no plane separates {evidence.conflict_places(examples, s.conflict)}."
        cells = [f"{name} = {value:.6g}" for name, value in (conflict["point"] or {}).items() if value]
        rest = ["..."] if len(cells) > _MOST_SHOWN else ["0 elsewhere"] * (0 < len(cells) < X.shape[1])
        point = f"Both classes' convex hulls hold the point ({', '.join(cells[:_MOST_SHOWN] + rest) or 0})."
        cure = "Other conflicts may exist. Check those labels, or fit with --model soft-svm or --model logistic."
        facts |= {"separable": False, "conflict": conflict, "message": message}
        return facts, [message, point * bool(conflict["point"]), cure], ExitCode.INFEASIBLE
    if s.status not in (Status.OPTIMAL, Status.FEASIBLE):
        message = f"Undecided. {in_options(s.message)} {another_try(s)}"
        return facts | {"message": message}, [message], ExitCode.UNPROVEN
    # The verdict stands on the linear program alone. The widest plane is better evidence, if it can be had.
    widest = HardMarginSVM().program(X, y).solve(time_limit=time_limit)
    is_widest = widest.status is Status.OPTIMAL
    s = widest if is_widest else s
    assert s.w is not None
    assert s.b is not None
    margin = float(np.min(np.where(y, 1, -1) * np.asarray(X @ s.w + s.b)) / np.linalg.norm(s.w))
    message = (
        f"Separable: this plane has margin {margin:.6g}, {'the widest' if is_widest else 'and a wider may exist'}."
    )
    facts |= {"separable": True, "margin": margin, "widest": is_widest, "message": message}
    facts |= {"weights": evidence.by_name(examples, s.w), "intercept": s.b}
    return facts, [message, evidence.weights_text(examples, s.w, s.b)], ExitCode.DONE
