"""CVXPY's canonicalisation, used as a compiler: a problem goes in, matrices and the way back come out.

It leans on `cvxpy.reductions`, which is not a stable interface.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.constraints import PowConeND
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL

from ..common.process import alone
from ..common.types import Array, Constraint, Expression
from ..numerics.conic import Cones, ConicProgram, rescaled


class _Target(CLARABEL):
    """Clarabel's layout of cones, widened to integer variables."""

    MIP_CAPABLE = True
    SUPPORTED_CONSTRAINTS = [cone for cone in CLARABEL.SUPPORTED_CONSTRAINTS if cone is not PowConeND]
    MI_SUPPORTED_CONSTRAINTS = SUPPORTED_CONSTRAINTS

    def name(self) -> str:
        """CVXPY refuses "CLARABEL" here, yet `perspective` compiles its inner function for a solver of this name."""
        return "clarabel"


class Canonical:
    """min cost subject to constraints, as `conic`. The user's variables are never written to."""

    def __init__(self, cost: Expression, constraints: list[Constraint]) -> None:
        problem = cp.Problem(cp.Minimize(cost), constraints)
        # CVXPY would make this choice too, but with a warning that is of no use to our users.
        backend = None if problem._supports_cpp() and problem._max_ndim() <= 2 else cp.SCIPY_CANON_BACKEND
        with alone:  # CVXPY imports as it goes
            data, self._chain, self._inverse = problem.get_problem_data(
                _Target(), ignore_dpp=True, canon_backend=backend, solver_opts={}
            )
        stuffed, dims, size = data["param_prob"], data["dims"], len(data["c"])
        self._first_column = stuffed.var_id_to_col
        binary, whole = (np.array(i, int).reshape(-1) for i in (stuffed.x.boolean_idx, stuffed.x.integer_idx))
        # An infinite bound leaves its row always true, but would poison every sum that it enters.
        endless = (data["b"] == np.inf) & (np.arange(len(data["b"])) >= dims.zero)
        A = rescaled(sp.csr_array(data["A"]), 1.0 - endless, np.ones(size))
        b = np.where(endless, 1.0, data["b"])
        if not all(np.isfinite(part).all() for part in (A.data, b, data["c"])):
            raise ValueError("The program has an infinite factor or an impossible infinite bound. Make it finite.")
        self._stated = ConicProgram(
            P=sp.csr_array(data.get("P", (size, size))),
            c=data["c"],
            constant=float(self._inverse[-1]["offset"]),
            A=A,
            b=b,
            cones=Cones(dims.zero, dims.nonneg, tuple(dims.soc), tuple(dims.psd), dims.exp, tuple(dims.p3d)),
            integer=np.union1d(binary, whole),
        )
        self.conic = self._stated
        if binary.size:
            picks = sp.eye_array(size, format="csr")[binary]
            limits = np.repeat([1.0, 0.0], len(binary))
            self.conic = self._stated.with_inequalities(sp.vstack([picks, -picks], format="csr"), limits)

    def columns(self, variable: Expression) -> Array:
        """The columns of a variable that has no attributes; none if it is unused, or a constant."""
        first = self._first_column.get(getattr(variable, "id", None))
        return np.zeros(0, int) if first is None else np.arange(first, first + variable.size)

    def values(self, x: Array) -> dict[int, Array]:
        """Each variable's value, by its id."""
        return self._invert(x, np.zeros(len(self.conic.b))).primal_vars

    def per_constraint(self, per_row: Array) -> dict[int, Array]:
        """A number per row (multipliers, usually), as a flat array per constraint id."""
        parts = self._invert(np.zeros(self.conic.size), per_row).dual_vars
        return {key: np.ravel(part, order="F") + 0.0 for key, part in parts.items()}

    def _invert(self, x: Array, z: Array) -> Any:
        z, _ = self._stated.split_multipliers(z)
        result = SimpleNamespace(status=_Target.SOLVED, x=x, z=z, obj_val=0.0, solve_time=0.0, iterations=0)
        return self._chain.invert(result, self._inverse)
