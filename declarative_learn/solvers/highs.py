"""HiGHS: simplex for LPs, an active-set method for QPs, and branch and bound."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..core.conic import ConicProgram, Feature
from ..core.task import Task
from .base import Attempt, Settings
from .through_cvxpy import ThroughCvxpy


@dataclass(frozen=True)
class HiGHS(ThroughCvxpy):
    """LPs, QPs and integer LPs."""

    name = "highs"
    about = "simplex, active set, branch and bound, through CVXPY"
    features = frozenset({Feature.QUADRATIC, Feature.INTEGER})

    def refusal(self, task: Task) -> str | None:
        if self.features <= task.features:
            return (
                f"{task.term_needing(Feature.QUADRATIC)} is quadratic, which highs cannot combine with "
                "integer variables. An L1 penalty keeps the program linear."
            )
        return super().refusal(task)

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

    def interpret(self, attempt: Attempt, result: Any) -> Attempt:
        info = result["info"]
        return replace(
            attempt,
            own_status=str(result["model_status"]).removeprefix("k"),
            search_bound=info.mip_dual_bound if info.mip_node_count >= 0 else None,
        )
