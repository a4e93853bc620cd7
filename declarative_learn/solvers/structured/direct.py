"""Clarabel called on our matrices with no step between, and its answer polished to rounding level."""

from __future__ import annotations

from dataclasses import dataclass, replace

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from ...core.conic import ConicProgram, Feature
from ..base import Attempt, Outcome, Settings
from ..clarabel import read_result
from ..process import interruptibly
from ..scaling import ConicSolver

_BRIEF = 100_000  # a solve with fewer matrix entries ends before Ctrl-C would be missed
_POLISH_ROWS = 5_000
_DAMPING = 1e-10


@dataclass(frozen=True)
class PolishedClarabel(ConicSolver):
    name = "clarabel"
    features = frozenset(Feature) - {Feature.INTEGER}

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Attempt:
        return solve_precisely(conic, settings)


def solve_precisely(conic: ConicProgram, settings: Settings) -> Attempt:
    options = clarabel.DefaultSettings()
    options.verbose, options.time_limit = False, settings.seconds_left
    options.tol_gap_abs = options.tol_gap_rel = options.tol_feas = 1e-11
    options.tol_infeas_abs = options.tol_infeas_rel = 1e-11
    shape = conic.cones
    cones = [clarabel.ZeroConeT(shape.zero), clarabel.NonnegativeConeT(shape.nonneg)]
    cones += [clarabel.SecondOrderConeT(size) for size in shape.soc]
    cones += [clarabel.PSDTriangleConeT(order) for order in shape.psd]
    cones += [clarabel.ExponentialConeT()] * shape.exp + [clarabel.PowerConeT(share) for share in shape.power]

    def call() -> Attempt:
        P, A = sp.triu(conic.P, format="csc"), conic.A.tocsc()
        return read_result(clarabel.DefaultSolver(P, conic.c, A, conic.b, cones, options).solve())

    attempt = call() if conic.A.nnz + conic.P.nnz < _BRIEF else interruptibly(call)
    if attempt.x is not None and conic.is_polyhedral and len(conic.b) <= _POLISH_ROWS and not settings.expired:
        return _polished(conic, attempt)
    return attempt


def _polished(conic: ConicProgram, attempt: Attempt) -> Attempt:
    """Solve the optimality conditions on the rows that look active. Keep the result only if it meets them all.

    An interior point is never exactly on a bound, nor a multiplier exactly 0. This makes them so.
    """
    assert attempt.x is not None
    assert attempt.z is not None
    if not (np.isfinite(attempt.x).all() and np.isfinite(attempt.z).all()):
        return attempt
    n, is_equality = conic.size, np.arange(len(conic.b)) < conic.cones.zero
    active = is_equality | (attempt.z > conic.b - conic.A @ attempt.x)
    for _ in range(3):
        A = conic.A[active]
        system = sp.block_array([[conic.P, A.T], [A, None]], format="csc")
        damping = sp.diags_array(np.repeat([_DAMPING, -_DAMPING], [n, A.shape[0]]), format="csc")
        factor = splu(system + damping, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.01)
        target, point = np.append(-conic.c, conic.b[active]), np.append(attempt.x, attempt.z[active])
        for _ in range(6):  # damped steps stay near the start, which settles ties between multipliers
            point += factor.solve(target - system @ point)
        x, z = point[:n], np.zeros(len(conic.b))
        z[active] = point[n:]
        noise = 1e-13 * (1 + np.abs(point).max())
        violated = ~active & (conic.A @ x - conic.b > noise)
        released = ~is_equality & (z < -1e-13 * np.abs(z).max(initial=0.0))
        if not (violated.any() or released.any()):
            if (
                np.abs(target - system @ point) <= 1e-12 * (abs(system) @ np.abs(point) + np.abs(target)) + 1e-15
            ).all():
                return replace(attempt, outcome=Outcome.SOLVED, x=x, z=np.where(is_equality, z, np.maximum(z, 0)))
            break
        active = (active | violated) & ~released
    return attempt
