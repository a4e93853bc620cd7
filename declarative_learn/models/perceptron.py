"""The perceptron: the separation program, solved by correcting mistakes."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

from ..program.builder import Program
from ..solvers.base import Solver
from ..statement.solution import Solution
from .estimator.base import KernelEstimator
from .estimator.declared import declared
from .estimator.docstrings import KERNELISED, documented
from .separator import require_margins


@documented(*KERNELISED)
@declared
class Perceptron(KernelEstimator):
    """The mistake-driven algorithm. `n_mistakes_` counts its updates.

    On inseparable data it stops at its limit, keeps its best weights, and warns. Set the limit with
    `solver=dl.solvers.Perceptron(max_iter=...)`.

    Attributes
    ----------
    n_mistakes_ : int or None
        The number of updates. None if the solver keeps no trace.
    """

    _: KW_ONLY
    solver: str | Solver = "perceptron"

    def _state(self, p: Program) -> None:
        require_margins(p)

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        trace = solution.trace
        return {"n_mistakes_": None if trace is None else int(trace["updates"].iloc[-1])}
