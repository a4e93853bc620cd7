"""The solvers that CVXPY knows and a user may have installed."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, ExpCone, PowCone3D, SvecPSD
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...numerics.conic import ConicProgram, Feature
from ..base import Settings
from .through_cvxpy import ThroughCvxpy


@dataclass(frozen=True)
class _Words:
    """A solver's names for its time limit and its gaps, and CVXPY's for the dict that holds its options."""

    time: str
    gaps: tuple[str, ...] = ()  # relative, then absolute
    key: str = ""
    in_milliseconds: bool = False


_WORDS = {
    "scip": _Words("limits/time", ("limits/gap", "limits/absgap"), "scip_params"),
    "glpk": _Words("tm_lim", in_milliseconds=True),
    "glpk_mi": _Words("tm_lim", ("mip_gap",), in_milliseconds=True),
    "gurobi": _Words("TimeLimit", ("MIPGap", "MIPGapAbs")),
    "copt": _Words("TimeLimit", ("RelGap", "AbsGap")),
    "cplex": _Words("timelimit", ("mip.tolerances.mipgap", "mip.tolerances.absmipgap"), "cplex_params"),
    "mosek": _Words(
        "MSK_DPAR_OPTIMIZER_MAX_TIME", ("MSK_DPAR_MIO_TOL_REL_GAP", "MSK_DPAR_MIO_TOL_ABS_GAP"), "mosek_params"
    ),
}
_CONES = {
    Feature.SECOND_ORDER: {SOC},
    Feature.EXPONENTIAL: {ExpCone},
    Feature.POWER: {PowCone3D},
    Feature.SEMIDEFINITE: {PSD, SvecPSD},
}


@dataclass(frozen=True)
class Cvxpy(ThroughCvxpy):
    """Any installed CVXPY solver, by name: `Cvxpy("ecos", options={"max_iters": 500})`.

    `time_limit` reaches SCIP, GLPK, Gurobi, CPLEX, MOSEK and COPT. Give any other its limit through `options`.

    Parameters
    ----------
    solver : str
        CVXPY's name for the solver, in either case.
    options : dict, optional
        That solver's settings, by its own names. They override the library's.
    """

    solver: str
    about = "through CVXPY"

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.solver.lower()

    @property
    def takes_over_terminal(self) -> bool:  # type: ignore[override]
        # They catch Ctrl-C themselves or, as GLPK and CVXOPT do, take their options through a global.
        return self.name in ("scip", "glpk", "glpk_mi", "cvxopt", "ecos", "ecos_bb", "scs", "osqp")

    @property
    def is_advised(self) -> bool:  # type: ignore[override]
        return self.name != "ecos_bb"  # CVXPY's own docs say that it gives wrong answers

    @property
    def keeps_time(self) -> bool:  # type: ignore[override]
        return self.name in _WORDS

    @property
    def features(self) -> frozenset[Feature]:  # type: ignore[override]
        return self._features("SUPPORTED_CONSTRAINTS")

    def features_beside(self, forms: Forms) -> frozenset[Feature]:
        has_integers = Feature.INTEGER in forms.features & self.features
        return self._features("MI_SUPPORTED_CONSTRAINTS") if has_integers else self.features

    def _features(self, listed_in: str) -> frozenset[Feature]:
        conic, quadratic = (table.get(self.solver.upper()) for table in (SOLVER_MAP_CONIC, SOLVER_MAP_QP))
        cones = set(getattr(conic, listed_in, ()))
        has = {feature: bool(cones & kinds) for feature, kinds in _CONES.items()}
        has[Feature.QUADRATIC] = bool(quadratic) or SOC in cones
        has[Feature.INTEGER] = any(interface and interface.MIP_CAPABLE for interface in (conic, quadratic))
        return frozenset(feature for feature, present in has.items() if present)

    def all_options(self, conic: ConicProgram, settings: Settings) -> dict[str, Any]:
        given = dict(self.options)
        if (words := _WORDS.get(self.name)) is None:
            return given
        ours: dict[str, Any] = (
            dict(zip(words.gaps, (settings.tol / 10, 0.0), strict=False)) if conic.integer.size else {}
        )
        if np.isfinite(settings.deadline):
            seconds = min(settings.seconds_left, 1e6)
            ours[words.time] = int(1e3 * seconds) + 1 if words.in_milliseconds else seconds
        if self.name == "scip":
            ours["numerics/feastol"] = 1e-8
        ours = {name: value for name, value in ours.items() if name not in given}
        return given | {words.key: ours | dict(given.get(words.key, {}))} if words.key else ours | given

    def solve_conic(self, conic: ConicProgram, settings: Settings) -> Candidate:
        candidate = super().solve_conic(conic, settings)
        if candidate.outcome is Outcome.SOLVED and candidate.own_status != cp.OPTIMAL and settings.expired:
            return replace(candidate, outcome=Outcome.LIMIT)
        if not conic.integer.size or candidate.search_bound is not None or candidate.x is None:
            return candidate
        # CVXPY passes on no bound, but a search that has ended is within the gap that we set.
        words = _WORDS.get(self.name)
        if (
            candidate.own_status != cp.OPTIMAL
            or not words
            or {*words.gaps} & {*self.options, *self.options.get(words.key, ())}
        ):
            return candidate
        value = conic.objective(candidate.x)
        return replace(candidate, search_bound=value - settings.tol / 10 * abs(value))

    def interpret(self, candidate: Candidate, result: Any) -> Candidate:
        if self.name != "scip":
            return candidate
        if (status := result["scip_status"]) == "userinterrupt":
            raise KeyboardInterrupt
        is_stopped = status.endswith("limit") and status != "gaplimit"
        model = result["model"]
        bound = None if model.isInfinity(abs(model.getDualbound())) else model.getDualbound()
        outcome = Outcome.LIMIT if is_stopped else candidate.outcome
        return replace(candidate, outcome=outcome, own_status=status, search_bound=bound)
