"""An SVM's fitted attributes that come from its multipliers."""

from typing import Any

import numpy as np

from ...common.types import Array
from ...program.builder import Program
from ...statement.solution import Solution


def support_vectors(p: Program, solution: Solution, has_slack: bool = False) -> dict[str, Any]:
    length = np.sqrt(2 * solution.value(p.penalty())) if solution.w is None else np.linalg.norm(solution.w)
    found: dict[str, Any] = {"margin_": float(1 / length) if length else np.inf}
    if p._data.access.is_limited:  # the rest have a value for each row
        return found
    margins = solution.value(p.margins())
    if margins.ndim == 2:
        return found | _of_many_classes(p, solution, margins, has_slack)
    found |= {"slack_": np.maximum(1 - margins, 0.0)} if has_slack else {}
    if (alpha := solution.row_duals) is None:  # after a search there are no multipliers
        support = np.flatnonzero((margins <= 1 + 1e-6) & (p.sample_weight > 0))
        unknown = {"support_": support, "dual_coef_": np.full((1, len(support)), np.nan)}
        return found | (unknown if solution.row_coef is None else {})
    # An interior-point solver leaves a trace of a multiplier on every row, but little beside that row's room.
    support = np.flatnonzero(np.abs(alpha) > np.clip(margins - 1, 1e-9, 1e-2) * np.abs(alpha).max())
    coef = (p.y * alpha)[support]
    if (gram := p._data.gram) is not None:
        if not _gives_the_model(p, solution, np.bincount(support, coef, len(alpha))):
            return found
        found["support_vectors_"] = gram.points[support]
    return found | {"support_": support, "dual_coef_": coef[None]}


def _gives_the_model(p: Program, solution: Solution, row_coef: Array) -> bool:
    """With no penalty, or one in a constraint, the multipliers are not the kernel's coefficients."""
    assert p._data.gram is not None
    assert solution.row_coef is not None
    if np.allclose(row_coef, solution.row_coef, rtol=1e-9, atol=0):
        return True
    scores = solution.value(p.scores()) - solution.b
    return bool(np.abs(p._data.gram.expansion(row_coef)(p._data.gram.X) - scores).max() <= 1e-3 * np.abs(scores).max())


def _of_many_classes(p: Program, solution: Solution, margins: Array, has_slack: bool) -> dict[str, Any]:
    """Under the L2 penalty alone, coef_ = dual_coef_ @ X[support_]."""
    found = {"slack_": np.maximum(1 - margins.min(axis=1), 0.0)} if has_slack else {}
    alpha = np.full(margins.shape, np.nan) if solution.row_duals is None else solution.row_duals
    is_idle = alpha <= np.clip(margins - 1, 1e-9, 1e-2) * alpha.max()
    support = np.flatnonzero((~is_idle & (np.isfinite(alpha) | (margins <= 1 + 1e-6))).any(axis=1))
    by_class = p._statement().data.design.raw.by_class(np.where(is_idle, 0.0, alpha).T)
    return found | {"support_": support, "dual_coef_": by_class[:, support]}
