"""Every formulation on every solver that can take it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console, Group
from rich.progress import track
from rich.table import Table
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from ..compile.lower import Forms
from ..data.inputs import require_positive
from ..models.logistic import LogisticRegression
from ..models.separator import LinearSeparator
from ..program.builder import Program
from ..review.fit_page import name_columns
from ..solvers.registry import installed
from ..statement.solution import Solution
from . import compare_learners, evidence
from .choices import Model
from .console import in_options
from .examples import Examples
from .formulation import ESTIMATORS

FORMULATIONS = {
    str(model): ESTIMATORS[model] for model in (Model.SEPARATOR, Model.HARD_SVM, Model.SOFT_SVM, Model.LOGISTIC)
}
_FIGURES = {"objective": ".8g", "gap": ".0e", "accuracy": ".3f", "time": ".3f"}


@dataclass(frozen=True)
class Comparison:
    description: str
    method: str
    results: pd.DataFrame
    programs: dict[str, Program]
    solutions: dict[tuple[str, str], Solution]

    def facts(self) -> dict[str, Any]:
        return {"description": self.description, "method": self.method, "results": self.results.to_dict("records")}

    def table(self) -> Group:
        table = Table("model", "kind", "solver", "status", box=None, pad_edge=False)
        for heading in ("objective", "gap", "accuracy", "time (s)"):
            table.add_column(heading, justify="right")
        for row in self.results.to_dict("records"):
            figures = ("-" if pd.isna(row[name]) else format(row[name], spec) for name, spec in _FIGURES.items())
            table.add_row(row["model"], row["kind"], row["solver"], row["status"], *figures)
        return Group(self.description, self.method, "", table)


def _message(training: Examples, solution: Solution) -> str:
    if solution.conflict is not None and (places := evidence.conflict_places(training, solution.conflict)):
        return f"No plane separates {places}. Other conflicts may exist. soft-svm and logistic allow the overlap."
    return in_options(solution.message)


def compare(examples: Examples, time_limit: float, all_learners: bool = False) -> Comparison:
    require_positive("--time-limit", time_limit)
    y = examples.y
    if min(y.sum(), (~y).sum()) < 3:
        raise ValueError("Each class needs at least 3 rows, so that some can be held out. Add rows.")
    X, names = examples.X, examples.names
    is_table = isinstance(X, pd.DataFrame)
    if not is_table:  # an index that no row uses changes no figure, and would cost every solver memory
        used = np.unique(X.indices)
        X, names = X[:, used], [names[j] for j in used]
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    training, y, y_test = replace(examples, X=X, y=y), y.to_numpy(), y_test.to_numpy()
    # Centring would fill a sparse matrix.
    scaler = StandardScaler(with_mean=is_table).set_output(transform="pandas" if is_table else "default").fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)

    runs, programs = [], {}
    for model, formulation in FORMULATIONS.items():
        p = programs[model] = name_columns(formulation().program(X, y), names)
        forms, kind = Forms(p._statement()), p.kind
        able = [name for name, solver in installed().items() if solver.refusal(forms) is None]
        runs += [(model, p, kind, solver) for solver in ["auto", *able]]
    # Compile the iterative loops now, so that no solver's time includes it.
    LinearSeparator().program([[0.0], [1.0]], [0, 1]).solve("perceptron")
    LogisticRegression().program([[0.0], [1.0]], [0, 1]).solve("sgd")

    rows, solutions = [], {}
    console = Console(stderr=True)
    for model, p, kind, solver in track(
        runs, "Solving", console=console, transient=True, disable=not console.is_terminal
    ):
        s = p.solve(solver, time_limit=time_limit)
        solutions[model, solver] = replace(s, message=_message(training, s))
        accuracy = None if s.w is None else np.mean((X_test @ s.w + s.b > 0) == y_test)
        rows.append((model, kind, solver, str(s.status), s.objective, s.gap, accuracy, s.time))
    if all_learners:
        rows += compare_learners.learner_rows(X, y, X_test, y_test, time_limit)
    results = pd.DataFrame(rows, columns=["model", "kind", "solver", "status", *_FIGURES])
    method = f"Standardised columns, C = 1, {time_limit:g} s per solve. Accuracy is on {len(y_test):,} held-out rows."
    method += f" {compare_learners.METHOD}" * all_learners
    return Comparison(examples.description, method, results.astype(dict.fromkeys(_FIGURES, float)), programs, solutions)
