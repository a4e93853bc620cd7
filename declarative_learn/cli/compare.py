"""Every formulation on every solver that can take it."""

from __future__ import annotations

import numpy as np
from rich.console import Console, Group
from rich.progress import track
from rich.table import Table
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from ..core.inputs import require_positive
from ..core.task import Task
from ..models.logistic import LogisticRegression
from ..models.separator import LinearSeparator
from ..models.svm import HardMarginSVM, SoftMarginSVM
from ..solvers.registry import installed
from .examples import Examples

FORMULATIONS = {
    "separator": LinearSeparator,
    "hard-svm": HardMarginSVM,
    "soft-svm": SoftMarginSVM,
    "logistic": LogisticRegression,
}


def table(examples: Examples, time_limit: float) -> Group:
    require_positive("--time-limit", time_limit)
    y = examples.is_positive.to_numpy()
    if min(y.sum(), (~y).sum()) < 3:
        raise ValueError("Each class needs at least 3 rows, so that some can be held out. Add rows.")
    X, X_test, y, y_test = train_test_split(examples.X.to_numpy(), y, test_size=0.25, stratify=y, random_state=0)
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)

    runs = []
    for model, formulation in FORMULATIONS.items():
        p = formulation().program(X, y)
        task, kind = Task(p._statement()), p.kind
        able = [name for name, solver in installed().items() if solver.refusal(task) is None]
        runs += [(model, p, kind, solver) for solver in ["auto", *able]]
    # Compile the iterative loops now, so that no solver's time includes it.
    LinearSeparator().program([[0.0], [1.0]], [0, 1]).solve("perceptron")
    LogisticRegression().program([[0.0], [1.0]], [0, 1]).solve("sgd")

    results = Table("model", "kind", "solver", "status", box=None, pad_edge=False)
    for heading in ("objective", "gap", "accuracy", "time (s)"):
        results.add_column(heading, justify="right")
    console = Console(stderr=True)
    for model, p, kind, solver in track(
        runs, "Solving", console=console, transient=True, disable=not console.is_terminal
    ):
        s = p.solve(solver, time_limit=time_limit)
        accuracy = None if s.w is None else np.mean((X_test @ s.w + s.b > 0) == y_test)
        figures = ((s.objective, ".8g"), (s.gap, ".0e"), (accuracy, ".3f"), (s.time, ".3f"))
        results.add_row(model, kind, solver, s.status, *("-" if v is None else format(v, spec) for v, spec in figures))
    method = f"Standardised columns, C = 1, {time_limit:g} s per solve. Accuracy is on {len(y_test):,} held-out rows."
    return Group(examples.description, method, "", results)
