"""The backends, and what each can do."""

from __future__ import annotations

from ..numerics.conic import Feature
from ..solvers.registry import installed

HEADINGS = ("solver", "takes", "method")
_KINDS = {
    Feature.QUADRATIC: "QP",
    Feature.SECOND_ORDER: "SOCP",
    Feature.EXPONENTIAL: "EXP",
    Feature.POWER: "POW",
    Feature.SEMIDEFINITE: "SDP",
    Feature.INTEGER: "MILP",
}


def rows() -> list[tuple[str, str, str]]:
    found = [("auto", "all of the below", "the fast path where it applies, else a direct solve")]
    for name, solver in installed().items():
        exact = " ".join(["LP", *(kind for feature, kind in _KINDS.items() if feature in solver.features)])
        found.append(
            (name, solver.about, "iterative, with a trace") if solver.is_iterative else (name, exact, solver.about)
        )
    return found
