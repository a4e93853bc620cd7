"""What a risk score keeps of its fit, and how it reads."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ...data.encoding import libsvm_indices
from ...data.passes import times
from ...diagnose.explain import named
from ...program.builder import Program
from ...statement.solution import Solution
from ...statement.statement import one_line
from .fitted import weight_names

_MOST_TOTALS = 61


def require_on_points(p: Program) -> None:
    """The scores and the intercept depend on the scale, so a constraint on them would not be convex."""
    statement = p._statement()
    others = [name for name, block in statement.blocks.items() if not all(map(statement.is_on_points, block))]
    if names := [*statement.rates, *others]:
        raise ValueError(
            f"A card's constraints may use only p.w, p.weight and p.used, and {named(statement.descriptions, names)} "
            "uses more. For scores, rates or the intercept, use LogisticRegression with MaxFeatures and IntegerWeights."
        )


def card_attributes(p: Program, solution: Solution) -> dict[str, Any]:
    assert solution._point is not None and solution.w is not None
    points = solution._point.w
    scale = float(solution.w @ points / (points @ points or 1.0))
    totals = times(p.X, points)[p.sample_weight > 0]
    totals = np.unique(totals.round(12 - int(np.log10(np.abs(totals).max() or 1.0)))) + 0.0
    if len(totals) > _MOST_TOTALS:
        low, high = np.clip((np.array([-6.0, 6.0]) - solution.b) / (scale or 1e-300), totals[0], totals[-1])
        digits = 1 - int(np.floor(np.log10(high - low or 1.0)))
        totals = np.unique(np.linspace(low, high, 21).round(max(digits, 0))) + 0.0
    return {"points_": points.astype(int), "scale_": scale, "_totals": totals}


def card_text(model: Any, risks: pd.Series) -> str:
    names = weight_names(model) or [f"column {j}" for j in libsvm_indices(model) or range(model.n_features_in_)]
    order, fills = np.flatnonzero(model.points_).tolist(), {}
    if model._terms is None:  # a column's levels stay together
        order.sort(key=lambda j: -model.points_[j])
    else:
        plain = ((name, t) for name, t in model._terms.by_column.items() if t.has_missing and not t.is_expanded)
        fills = {name: f" ({term.median:g} if missing)" for name, term in plain}
    questions = [(one_line(names[j]) + fills.get(names[j], ""), f"{model.points_[j]:+d}") for j in order]
    of_totals = [(f"{total:g}", f"{risk:.1%}") for total, risk in risks.items()]
    label = f"Risk of {one_line(model.classes_[1])}"
    return "\n\n".join(map(_aligned, [[("Column", "Points"), *questions], [("Total", label), *of_totals]]))


def _aligned(rows: list[tuple[str, str]]) -> str:
    left, right = (max(len(row[k]) for row in rows) for k in (0, 1))
    return "\n".join(f"{first:<{left}}  {second:>{right}}" for first, second in rows)
