"""HiGHS: simplex for LPs, an active-set method for QPs, and branch and bound."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from ...compile.candidate import Candidate, Outcome
from ...compile.features import term_needing
from ...compile.lower import Forms
from ...numerics.conic import ConicProgram, Feature, Penalty
from ..base import Settings
from .through_cvxpy import ThroughCvxpy


@dataclass(frozen=True)
class HiGHS(ThroughCvxpy):
    """LPs, QPs and integer LPs.

    Parameters
    ----------
    options : dict, optional
        HiGHS's options, by its own names. They override the library's.
    """

    name = "highs"
    about = "simplex, active set, branch and bound, through CVXPY"
    options_key = "highs_options"
    features = frozenset({Feature.QUADRATIC, Feature.INTEGER})

    def refusal(self, forms: Forms) -> str | None:
        if self.features <= forms.features:
            return (
                f"{term_needing(forms.statement, Feature.QUADRATIC)} is quadratic, which highs cannot combine with "
                "integer variables. An L1 penalty keeps the program linear."
            )
        return super().refusal(forms)

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        candidate = super().solve_conic(conic, settings)
        if candidate.outcome is not Outcome.FAILED or not conic.P.count_nonzero():
            return candidate
        # The active-set method can lose its way among rows that bound one variable, so give those as bounds.
        # The check recovers their multipliers.
        boxes = Penalty(conic)
        rows, (low, high) = boxes.box_rows[boxes.box_rows >= conic.cones.zero], boxes.box()
        if (low > high).any():
            return candidate
        kept = ~np.isin(np.arange(len(conic.b)), rows)
        cones = replace(conic.cones, nonneg=conic.cones.nonneg - len(rows))
        rest = replace(conic, A=conic.A[kept], b=conic.b[kept], cones=cones)
        candidate, z = self.solve_for(cp.Variable(conic.size, bounds=[low, high]), rest, settings), np.zeros(len(kept))
        z[kept] = 0.0 if candidate.z is None else candidate.z
        return replace(candidate, z=z)

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        # `threads` stays unset: HiGHS fixes it for the whole process at the first solve.
        feasibility = (
            "primal_feasibility_tolerance",
            "dual_feasibility_tolerance",
            "mip_feasibility_tolerance",
        )
        return {
            **dict.fromkeys(feasibility, 1e-9),
            "mip_rel_gap": settings.tol / 10,
            "mip_abs_gap": 0.0,
            "time_limit": settings.seconds_left,
            # The active-set method can cycle, and has no limit of its own.
            "qp_iteration_limit": 10_000 + 20 * (conic.size + len(conic.b)),
            "qp_regularization_value": 1e-12,
        }

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        info = result["info"]
        return replace(
            candidate,
            own_status=str(result["model_status"]).removeprefix("k"),
            search_bound=info.mip_dual_bound if info.mip_node_count >= 0 else None,
        )
