"""The pages that `fit --report` and `compare --report` write."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..common import markup
from ..models.estimator.refit import Rows
from ..plot.canvas import AS_TEXT, BLUE, GREY, label
from ..program.builder import Program
from ..review.fit_page import MOST_WEIGHTS, constraints, fit_page, traces
from ..review.page import figure, page, paragraph, scrolling, section, verbatim
from ..statement.solution import Solution, Status
from .console import in_options

_FORMATS = {"objective": ".8g", "gap": ".0e", "accuracy": ".3f", "time (s)": ".3f"}


def fit_report(source: str, model: Any, X: Any, y: Any, row_data: Any = None) -> str:
    """The page for a model that was fitted on X and y, which came from `source`."""
    return fit_page(source, model, Rows.of(X, y, None, row_data), in_options)


def compare_report(
    description: str, results: pd.DataFrame, programs: dict[str, Program], solutions: dict[tuple[str, str], Solution]
) -> str:
    """The page for many models on many solvers. `results` has a row for each pair."""
    figures = results.copy()
    for column in ("objective", "gap", "accuracy", "time"):
        figures[column] = pd.to_numeric(figures[column]).astype(float)
    table = markup.table(figures.rename(columns={"time": "time (s)"}), _FORMATS)
    models = [
        _model(name, runs, programs.get(name), {s: each for (m, s), each in solutions.items() if m == name})
        for name, runs in figures.groupby("model", sort=False)
    ]
    return page(
        "Models and solvers compared",
        *map(paragraph, filter(None, description.splitlines())),
        section("Results", paragraph("Accuracy is on the held-out rows."), scrolling(table)),
        *models,
    )


def _model(name: str, runs: pd.DataFrame, program: Program | None, solutions: dict[str, Solution]) -> str:
    parts = [] if program is None else [verbatim(program)]
    answers = {solver: s for solver, s in solutions.items() if s.status in (Status.OPTIMAL, Status.FEASIBLE)}
    optimum = None
    if answers:
        solver = min(answers, key=lambda solver: answers[solver].status is not Status.OPTIMAL)
        best = answers[solver]
        optimum = best if best.status is Status.OPTIMAL else None
        parts += [
            section(f"Weights, from {solver} ({best.status})", _weights(program, best), level=3),
            section("Constraints", constraints(best), level=3),
        ]
    elif solutions:
        telling = min(solutions.values(), key=lambda s: s.status not in (Status.INFEASIBLE, Status.UNBOUNDED))
        parts.append(paragraph(f"{telling.status.capitalize()}. {telling.message}"))
    if len(timed := runs[runs["time"] > 0]):
        caption = "Time by solver. A grey dot is a run that ended with no checked verdict."
        parts.append(figure(caption, partial(_times, timed), 0.9 + 0.23 * len(timed)))
    return section(name, *parts, traces(list(solutions.values()), optimum))


def _weights(program: Program | None, solution: Solution) -> str:
    if solution.w is None:
        return ""
    names = range(len(solution.w)) if program is None else program.feature_names
    classes = None if program is None else program.classes
    return scrolling(markup.weights(names, solution.w, solution.b, MOST_WEIGHTS, classes))


def _times(runs: pd.DataFrame, ax: Any) -> None:
    places, is_open = np.arange(len(runs)), runs["status"].isin([Status.LIMIT, Status.INACCURATE])
    ax.scatter(runs["time"], places, color=np.where(is_open, GREY, BLUE), zorder=3)
    ax.set_yticks(places, [label(name) for name in runs["solver"]], **AS_TEXT)
    decades = np.log10(runs["time"])
    limits = 10 ** np.floor(decades.min() - 0.05), 10 ** np.ceil(decades.max() + 0.05)
    ax.set(xscale="log", xlabel="seconds", xlim=limits, ylim=(len(runs) - 0.5, -0.5))
    ax.grid(axis="y", linewidth=0.4)
