"""SciPy's `linprog` and `milp`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ...compile.candidate import Candidate, Outcome
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from .through_cvxpy import ThroughCvxpy

_AT_LIMIT = 1


@dataclass(frozen=True)
class SciPy(ThroughCvxpy):
    """LPs and integer LPs.

    Parameters
    ----------
    options : dict, optional
        The options of `linprog` or `milp`, by SciPy's names. They override the library's.
    """

    name = "scipy"
    about = "linprog and milp, through CVXPY"
    options_key = "scipy_options"
    features = frozenset({Feature.INTEGER})

    def default_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        accuracy = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
        if conic.integer.size:
            accuracy = {"mip_rel_gap": settings.tol / 10}
        return {"method": "highs", "time_limit": settings.seconds_left, **accuracy}

    def all_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        options = super().all_options(conic, settings)
        if options.pop("verbose", settings.verbose):
            options.setdefault("disp", True)
        return {self.options_key: options}

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        return replace(
            candidate,
            outcome=Outcome.LIMIT if result["status"] == _AT_LIMIT else candidate.outcome,
            own_status=result["message"],
            search_bound=result.get("mip_dual_bound") if candidate.z is None else None,
        )
