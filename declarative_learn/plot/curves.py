"""The losses, and the progress of iterative solvers."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import astuple
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import losses as built_in
from ..common.types import Array
from ..losses.base import OF_LABELS, OF_TARGETS, Loss, TargetLoss, as_loss
from ..statement.solution import Solution, Status
from .canvas import GREY, INK, axes, legend

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("solid", "dashed", "dashdot")  # curves that coincide stay visible
_AXES = {"margins": "margin y(w·x + b)", "residuals": "residual: target − score", "scores": "score, for a target of 1"}


def losses(
    kinds: str | Loss | TargetLoss | Iterable[str | Loss | TargetLoss] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Each loss against the margin. `kinds` are names or loss objects; by default, every built-in loss of labels.

    Losses of real targets go against the residual, or if one has a log link or is your own, against the score.
    """
    if not (given := _listed(OF_LABELS if kinds is None else kinds)):
        raise ValueError('No loss was given. Name some, as in losses(["hinge", "logistic"]).')
    of_labels, of_targets = (
        _any_only(given, Loss, OF_LABELS, OF_TARGETS),
        _any_only(given, TargetLoss, OF_TARGETS, OF_LABELS),
    )
    if of_labels and of_targets:
        raise ValueError("Losses of labels and of real targets have different axes. Draw them in two plots.")
    chosen = [as_loss(kind, np.ones(1) if of_targets else None) for kind in given]
    arguments = {loss._argument_kind for loss in chosen}
    argument = arguments.pop() if len(arguments) == 1 else "scores"
    points, ax = np.linspace(-3, 3, 1201), axes(ax)
    ax.axvline(0, color=GREY, linewidth=0.5)
    lines = [
        ax.plot(points, _values(loss, argument, points), linestyle=_DASHES[k % 3], zorder=2 + k % 3)[0]
        for k, loss in enumerate(chosen)
    ]
    ax.set(xlabel=_AXES[argument], ylabel="loss", xlim=(-3, 3))
    # A square would flatten the rest, so the view ends where the gentler losses do.
    top = max(4.0, min(np.max(line.get_ydata()) for line in lines))
    if ax.get_ylim()[1] > top:
        ax.set_ylim(min(ax.dataLim.y0, 0) - 0.03 * top, top)
    middle = 0.5 if of_targets else 0.67  # where the curves leave room
    legend(ax, zip(lines, map(_title, chosen), strict=True), loc="upper center", bbox_to_anchor=(middle, 1))
    return ax


def _any_only(given: list[Any], base: type, names: Container[str], others: Container[str]) -> bool:
    """Whether any loss is of this sort alone. "squared" is of both, and follows its company."""
    return any(
        kind in names and kind not in others if isinstance(kind, str) else isinstance(kind, base) for kind in given
    )


def _values(loss: Any, argument: str, points: Array) -> Any:
    if argument == "scores":
        return loss.value(points, np.ones_like(points))
    return sum(curve.value(points) for curve in loss._row_curves())


def _title(loss: Any) -> str:
    """With its parameter, so that two quantiles can be told apart."""
    has_parameter = type(loss).__module__.startswith(built_in.__name__) and type(loss).__name__ in built_in.__all__
    return f"{loss.name} {astuple(loss)[0]:g}" if has_parameter else str(loss.name)


def traces(runs: Any, optimum: Any = None, *, ax: Axes | None = None) -> Axes:
    """The objective of iterative runs by iteration, or the mistakes where there is no objective.

    `runs` is a `Solution` or fitted estimator, a list of them, or a dict of them by name. `optimum` is a number, or an
    exact `Solution` or estimator.
    """
    given = runs.items() if isinstance(runs, Mapping) else [(_solution(run).solver, run) for run in _listed(runs)]
    frames = []
    for name, run in given:
        if (trace := _solution(run).trace) is None or trace.empty:
            raise ValueError(
                f"The run {name!r} has no trace. Only an iterative solver, such as gradient_descent, sgd, lbfgs or "
                "perceptron, keeps one. Pass an exact solution as `optimum`."
            )
        frames.append((name, trace))
    if not frames:
        raise ValueError('No run was given. Pass a solution, as in traces(p.solve("sgd"), p.solve()).')
    best = None if optimum is None else _best(optimum)
    has_objective = bool(best) or any(_solution(run).objective for _, run in given)
    measure, ax = "objective" if has_objective else "mistakes", axes(ax)
    entries = [
        (ax.plot(trace["iteration"], trace[measure], marker="." if len(trace) < 50 else "")[0], name)
        for name, trace in frames
    ]
    if best is not None:
        entries.append((ax.axhline(best, color=INK, linestyle="dashed", linewidth=1), f"optimum {best:.6g}"))
    if ax.dataLim.x1 > 100:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(left=0)
    if 0 < 20 * ax.dataLim.y0 < ax.dataLim.y1:
        ax.set_yscale("log")
    ax.set(xlabel="iteration", ylabel=measure)
    legend(ax, entries, loc="upper right")
    return ax


def _listed(items: Any) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _solution(run: Any) -> Solution:
    if not isinstance(solution := getattr(run, "solution_", run), Solution):
        raise ValueError(f"Pass a Solution or a fitted estimator, not {type(run).__name__}.")
    return solution


def _best(optimum: Any) -> float:
    if isinstance(optimum, Real):
        return float(optimum)
    if (solution := _solution(optimum)).status is not Status.OPTIMAL:
        raise ValueError(f"The solution given as `optimum` is {solution.status}, not optimal. Leave it out.")
    return solution.objective or 0.0
