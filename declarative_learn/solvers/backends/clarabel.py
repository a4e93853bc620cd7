"""Clarabel: an interior-point method for every cone."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from ...common.errors import unknown_name
from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from .native import interruptibly
from .scaling import ConicSolver

_BRIEF = 100_000  # a solve with fewer matrix entries ends before Ctrl-C would be missed
_POLISH_ROWS = 5_000
_DENSE_ORDER = 300  # up to here, building sparse matrices costs more than a dense factor
_DAMPING = 1e-10
_OUTCOMES = {
    "Solved": Outcome.SOLVED,
    "AlmostSolved": Outcome.SOLVED,
    "PrimalInfeasible": Outcome.INFEASIBLE,
    "AlmostPrimalInfeasible": Outcome.INFEASIBLE,
    "DualInfeasible": Outcome.UNBOUNDED,
    "AlmostDualInfeasible": Outcome.UNBOUNDED,
    "MaxIterations": Outcome.LIMIT,
    "MaxTime": Outcome.LIMIT,
}


@dataclass(frozen=True)
class Clarabel(ConicSolver):
    """Interior point; the most accurate general solver here.

    Parameters
    ----------
    max_iter : int, default=200
        The most iterations.
    options : dict, optional
        Clarabel's settings, by its own names. They override the library's.
    """

    max_iter: int = 200
    options: Mapping[str, Any] = field(default_factory=dict, kw_only=True)

    name = "clarabel"
    about = "interior point"
    features = frozenset(Feature) - {Feature.INTEGER}

    def tolerances(self, settings: Settings) -> dict[str, float]:
        return dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), settings.tol * 1e-4)

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        """A run that stalls still has a point, which the check can judge."""
        options, shape = clarabel.DefaultSettings(), conic.cones
        ours = {"verbose": settings.verbose, "max_iter": self.max_iter, "time_limit": settings.seconds_left}
        for name, value in {**ours, **self.tolerances(settings), **self.options}.items():
            if not hasattr(options, name):
                raise unknown_name("option of Clarabel,", name, (each for each in dir(options) if each[0] != "_"))
            setattr(options, name, value)
        cones = [clarabel.ZeroConeT(shape.zero), clarabel.NonnegativeConeT(shape.nonneg)]
        cones += [*map(clarabel.SecondOrderConeT, shape.soc), *map(clarabel.PSDTriangleConeT, shape.psd)]
        cones += [*[clarabel.ExponentialConeT()] * shape.exp, *map(clarabel.PowerConeT, shape.power)]

        def call() -> Any:
            return clarabel.DefaultSolver(
                sp.triu(conic.P, format="csc"), conic.c, conic.A.tocsc(), conic.b, cones, options
            ).solve()

        result = call() if conic.A.nnz + conic.P.nnz < _BRIEF else interruptibly(call)
        outcome = _OUTCOMES.get(str(result.status), Outcome.FAILED)
        x = None if outcome in (Outcome.INFEASIBLE, Outcome.UNBOUNDED) else np.array(result.x)
        return Candidate(outcome, str(result.status), x, np.array(result.z), iterations=result.iterations)


class PolishedClarabel(Clarabel):
    """As the library's own methods use it: quiet, and to rounding level."""

    def refusal(self, forms: Forms) -> str | None:
        """Earlier routes have taken all that it cannot, and asking would compile the program a second time."""
        return None

    def tolerances(self, settings: Settings) -> dict[str, float]:
        return dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas", "tol_infeas_abs", "tol_infeas_rel"), 1e-11)

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        found = super().solve_conic(conic, replace(settings, verbose=False))
        can_polish = found.x is not None and conic.is_polyhedral and len(conic.b) <= _POLISH_ROWS
        return _polished(conic, found) if can_polish and not settings.expired else found


def _saddle_system(conic: ConicProgram, active: Array) -> tuple[Matrix, Callable[[Array], Array]]:
    """The optimality conditions' matrix, and a solver for it with a trace of damping."""
    damping = np.repeat([_DAMPING, -_DAMPING], [conic.size, count := int(active.sum())])
    if len(damping) <= _DENSE_ORDER and len(active) <= 4 * _DENSE_ORDER:
        A = conic.A.toarray()[active]
        system = np.block([[conic.P.toarray(), A.T], [A, np.zeros((count, count))]])
        factor, order, _ = lapack.dgetrf(system + np.diag(damping))
        return system, lambda target: lapack.dgetrs(factor, order, target)[0]
    A = conic.A[active]
    system = sp.block_array([[conic.P, A.T], [A, None]], format="csc")
    damped = system + sp.diags_array(damping, format="csc")
    return system, splu(damped, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01).solve


def _polished(conic: ConicProgram, candidate: Candidate) -> Candidate:
    """Solve the optimality conditions on the rows that look active. Keep the result only if it meets them all.

    An interior point is never exactly on a bound, nor a multiplier exactly 0. This makes them so.
    """
    assert candidate.x is not None
    assert candidate.z is not None
    if not (np.isfinite(candidate.x).all() and np.isfinite(candidate.z).all()):
        return candidate
    n, is_equality = conic.size, np.arange(len(conic.b)) < conic.cones.zero
    active = is_equality | (candidate.z > conic.b - conic.A @ candidate.x)
    for _ in range(3):
        system, solve = _saddle_system(conic, active)
        target, point = np.append(-conic.c, conic.b[active]), np.append(candidate.x, candidate.z[active])
        for _ in range(6):  # damped steps stay near the start, which settles ties between multipliers
            point += solve(target - system @ point)
        x, z = point[:n], np.zeros(len(conic.b))
        z[active] = point[n:]
        noise = 1e-13 * (1 + np.abs(point).max())
        violated = ~active & (conic.A @ x - conic.b > noise)
        released = ~is_equality & (z < -1e-13 * np.abs(z).max(initial=0.0))
        if not (violated.any() or released.any()):
            if (
                np.abs(target - system @ point) <= 1e-12 * (abs(system) @ np.abs(point) + np.abs(target)) + 1e-15
            ).all():
                return replace(candidate, outcome=Outcome.SOLVED, x=x, z=np.where(is_equality, z, np.maximum(z, 0)))
            break
        active = (active | violated) & ~released
    return candidate
