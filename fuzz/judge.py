"""Holds an answer against the truth. A status is called false only on evidence that was checked exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from fuzz import evaluate
from fuzz.cases import Case
from fuzz.exact import Exact
from fuzz.truth import Truth, truth

TOLERANCE = 2e-6  # Twice the library's own
BOUND_TOLERANCE = 1e-9
PROOFS = ("optimal", "infeasible", "unbounded")


@dataclass(frozen=True)
class Answer:
    status: str
    w: np.ndarray | None = None
    b: float | np.ndarray | None = None
    objective: float | None = None
    gap: float | None = None
    message: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class Verdict:
    """None stands for "does not apply"."""

    faults: tuple[str, ...]
    matched: bool | None  # The witness came within 1e-6 of an "optimal" objective, or beat it.
    confirmed: bool | None  # Exactly feasible multipliers reach the bound that the gap implies.
    decided: bool  # The judge knew enough to have refuted any false status.


def judge(case: Case, answer: Answer, known: Truth | None = None) -> Verdict:
    known = known or truth(case)
    zero = evaluate.negligible(case)
    faults = _point_faults(case, answer, known, zero) if answer.status in ("optimal", "feasible") else []
    if answer.status == "optimal" and known.feasible and known.attained is False:
        faults.append("there is no finite optimum")
    if answer.status == "infeasible" and known.feasible:
        faults.append(f"a feasible point exists, at {known.upper:.9g}")
    if answer.status == "unbounded" and known.attained:
        faults.append(f"there is a finite optimum, at {known.upper:.9g}")
    if answer.status == "unbounded" and known.feasible is False:
        faults.append("there is no feasible point")

    matched = confirmed = None
    if answer.status == "optimal" and answer.objective is not None:
        matched = known.upper <= max(answer.objective * (1 + 1e-6), zero)
    # Close to an optimum of 0, a gap is not a share of the objective, and so implies no bound.
    least = 1e6 * zero if known.upper <= zero else zero
    if (implied := _implied_bound(answer)) > least and known.feasible is not False:
        confirmed = known.lower >= Fraction(implied * (1 - BOUND_TOLERANCE))
        if implied * (1 - BOUND_TOLERANCE) > known.upper:
            faults.append(f"gap {answer.gap:.2g} implies a bound of {implied:.12g}, but {known.upper:.12g} exists")
    closed = known.upper <= zero or known.lower >= known.upper * (1 - 1e-8)
    return Verdict(tuple(faults), matched, confirmed, known.attained is False or bool(known.attained and closed))


def _implied_bound(answer: Answer) -> float:
    if answer.objective is None or answer.gap is None or not math.isfinite(answer.objective + answer.gap):
        return -math.inf
    return answer.objective - answer.gap * abs(answer.objective)


def _point_faults(case: Case, answer: Answer, known: Truth, zero: float) -> list[str]:
    if answer.w is None or not np.isfinite(values := np.append(answer.w, 0.0 if answer.b is None else answer.b)).all():
        return ["there is no finite point"]
    point, faults = Exact.of(values), []
    if (violation := evaluate.violation(case, point)) > TOLERANCE:
        faults.append(f"the point breaks a constraint by {violation:.2g} of its size")
    if answer.status == "optimal":
        value, reported = evaluate.objective(case, point), answer.objective or 0.0
        if not max(value, abs(reported)) <= zero and not abs(value - reported) <= TOLERANCE * value:
            faults.append(f"the objective is {value:.9g}, not {reported:.9g}")
        if value > zero and known.upper < value * (1 - TOLERANCE):
            faults.append(f"the point is at {value:.9g}, but {known.upper:.9g} exists")
    return faults
