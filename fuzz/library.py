"""States a case through the library's public interface, and solves it. No other module here imports the library."""

from __future__ import annotations

import math
import time
import warnings
from typing import Any

import cvxpy as cp
import scipy.sparse

import declarative_learn as dl
from declarative_learn.constraints import Bounds, Sign
from fuzz.cases import LOG_LINKS, OF_RESIDUALS, Case
from fuzz.judge import Answer

NAMED_TIME_LIMIT = 0.5


def program(case: Case) -> dl.Program:
    X = scipy.sparse.csr_array(case.X) if case.sparse else case.X.copy()
    if case.atoms:
        return _in_atoms(case, X)
    if case.offset is not None:
        return _with_offset(case, X)
    return _estimator(case).program(X, case.y, sample_weight=case.sample_weight)


def answer(case: Case, time_limit: float = 10.0) -> Answer:
    stated = program(case)
    started = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = stated.solve(case.solver, time_limit=time_limit if case.solver == "auto" else NAMED_TIME_LIMIT)
    seconds = time.perf_counter() - started
    return Answer(str(found.status), found.w, found.b, found.objective, found.gap, found.message or "", seconds)


def _estimator(case: Case) -> Any:
    shared = {"constraints": _constraint(case), "fit_intercept": case.intercept}
    if case.model == "squared_hinge":
        return dl.LinearClassifier(loss="squared_hinge", C=case.C, l1_ratio=case.l1_ratio, **shared)
    if case.model in ("hinge", "logistic"):
        soft = dl.SoftMarginSVM if case.model == "hinge" else dl.LogisticRegression
        return soft(C=case.C, l1_ratio=case.l1_ratio, **shared)
    if not case.hard:
        return dl.LinearRegression(_loss(case), case.C, l1_ratio=case.l1_ratio, **shared)
    plain = {"separator": dl.LinearSeparator, "hard_margin": dl.HardMarginSVM}
    return plain[case.model](**shared)


def _loss(case: Case) -> Any:
    with_parameter = {
        "quantile": dl.losses.Quantile,
        "huber": dl.losses.Huber,
        "insensitive": dl.losses.EpsilonInsensitive,
        "tweedie": dl.losses.Tweedie,
    }
    if case.model in with_parameter:
        return with_parameter[case.model](case.parameter)
    return "squared" if case.model == "squares" else case.model


def _with_offset(case: Case, X: Any) -> dl.Program:
    outcome = {"target" if case.model in (*OF_RESIDUALS, *LOG_LINKS) else "y": case.y}
    p = dl.Program(X, **outcome, offset=case.offset, sample_weight=case.sample_weight, fit_intercept=case.intercept)
    p.minimize(p.penalty(case.l1_ratio) + case.C * p.loss(_loss(case)) if case.penalised else p.loss(_loss(case)))
    if (rule := _constraint(case)) is not None:
        p.subject_to(rule)
    return p


def _in_atoms(case: Case, X: Any) -> dl.Program:
    p = dl.Program(X, case.y, fit_intercept=case.intercept)
    losses = cp.pos(1 - p.margins()) if case.model == "hinge" else cp.logistic(-p.margins())
    objective = cp.sum(losses if case.sample_weight is None else cp.multiply(case.sample_weight, losses))
    if case.penalised:
        objective = case.C * objective
    if case.ridge:
        objective += case.ridge / 2 * cp.sum_squares(p.w)
    if case.lasso:
        objective += case.lasso * cp.norm1(p.w)
    p.minimize(objective)
    if (rule := _constraint(case)) is not None:
        p.subject_to(rule if case.limits else rule(p))
    return p


def _weights(p: dl.Program) -> Any:
    return p.w if p.w.ndim == 1 else cp.vec(p.w, order="C")


def _constraint(case: Case) -> Any:
    if case.limits and case.scores > 1:  # The ready-made ones would bound a weight less the mean over the classes.
        lows = [(divmod(j, case.scores), low) for j, (low, _) in case.limits.items() if low > -math.inf]
        highs = [(divmod(j, case.scores), high) for j, (_, high) in case.limits.items() if high < math.inf]
        return lambda p: [p.w[at] >= low for at, low in lows] + [p.w[at] <= high for at, high in highs]
    if case.constraint == "sign":
        positive = [j for j, (low, _) in case.limits.items() if low == 0]
        negative = [j for j in case.limits if j not in positive]
        return Sign(**{side: names for side, names in [("positive", positive), ("negative", negative)] if names})
    if case.constraint == "bounds":
        return Bounds({j: tuple(None if math.isinf(end) else end for end in ends) for j, ends in case.limits.items()})
    return {
        "none": None,
        "inequality": lambda p: case.normal @ _weights(p) <= case.level,
        "equality": lambda p: case.normal @ _weights(p) == case.level,
        "norm": lambda p: cp.norm(_weights(p)) <= case.level,
    }[case.constraint]
