"""Warn of a fit that meets its constraints in a way that the user is unlikely to want."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr, expit, log_expit, logit

from ...common.caller import calling_modules, warn_caller
from ...common.types import Array
from ...constraints import CovarianceBound
from ...data.dataset import class_masses
from ...data.passes import over_rows
from ...diagnose.explain import named
from ...program.builder import Program
from ...program.rate_search import RATE_SEARCH
from ...statement.solution import Solution, Status
from .fitted import by_name

_FLAT = 1e-6  # scores that differ by less differ by the solver's rounding
_TOKEN = 0.05  # a class that is predicted for less than this share of its size is all but ignored
_RARE = 0.2  # below this share of the rows, a sound model may well give no row a probability over ½
_EXPLAINED = 0.01  # of a constant's log loss, for probabilities to be of use
_LOG_ODDS = 0.2  # 50% against 55%, or 7% against 8.4%


@dataclass(frozen=True)
class _Predictions:
    actual: Array  # the share of the rows' weight in each class
    predicted: Array  # the share that is predicted to be
    mean_probability: float  # this and the next are worked out only where a warning may rest on them
    log_loss: float
    is_flat: bool


def warn_of_surprises(estimator: Any, p: Program, solution: Solution) -> None:
    blamed = [name for name, standing in solution._standings.items() if standing.binding or name in p._rates]
    if (
        not blamed
        or p._by_margin
        or solution._point is None
        or solution.status not in (Status.OPTIMAL, Status.FEASIBLE)
    ):
        return
    data, searched = p._data, solution.solver_status == RATE_SEARCH
    masses = class_masses(data.weights, data.y)
    about = solution._point.scores, data.weights, data.y
    predicted, extremes = over_rows(_tally, *about[:2], merge=(operator.add, np.maximum))
    odds = over_rows(_of_odds, *about) if searched or not predicted.all() else np.full(2, np.nan)
    probability, log_loss = odds / (total := masses.sum())
    seen = _Predictions(masses / total, predicted / total, probability, log_loss, extremes.sum() < _FLAT)
    if fault := _uselessness(estimator, p, seen, searched):
        warn_caller(
            f"The model meets {named(p._descriptions, blamed)} but is of little use: it {fault}. Loosen the "
            'constraints, or add features. If one class is rare, try class_weight="balanced".'
        )
    is_off = searched and abs(logit(seen.mean_probability) - logit(seen.actual[1])) > _LOG_ODDS
    if is_off and hasattr(estimator, "predict_proba") and "sklearn.calibration" not in calling_modules():
        warn_caller(
            f"To meet {named(p._descriptions, list(p._rates))} the scores were moved, so predict_proba is not "
            f"calibrated: its {'weighted ' * data.is_weighted}mean is {seen.mean_probability:.1%}, where "
            f"{seen.actual[1]:.1%} of the training rows are positive. It agrees with predict, which meets the rate. "
            "For probabilities, wrap the model in sklearn.calibration.CalibratedClassifierCV."
        )


def _tally(scores: Array, weights: Array) -> tuple[Array, Array]:
    counted = scores[weights > 0]
    predicted = np.array([weights @ (scores <= 0), weights @ (scores > 0)])
    return predicted, np.array([counted.max(initial=-np.inf), -counted.min(initial=np.inf)])


def _of_odds(scores: Array, weights: Array, y: Array) -> Array:
    """The sums of the probabilities and of the log losses."""
    return np.array([weights @ expit(scores), -weights @ log_expit(y * scores)])


def _uselessness(estimator: Any, p: Program, seen: _Predictions, searched: bool) -> str | None:
    assert p.classes is not None
    ignored = int(seen.predicted.argmin())
    fault = f"predicts one class, {p.classes.tolist()[1 - ignored]!r}, for"
    if seen.predicted[ignored] > 0:
        if seen.is_flat:
            return "gives all the training rows the same score"
        has_gap = any(limit.compares_groups for block in p._rates.values() for limit in block)
        is_token = searched and has_gap and seen.predicted[ignored] < _TOKEN * seen.actual[ignored]
        return f"{fault} all but {100 * seen.predicted[ignored]:.2g}% of the training rows" if is_token else None
    is_about_predictions = p._rates or any(isinstance(r, CovarianceBound) for _, r in by_name(estimator.constraints))
    informs = seen.actual[ignored] < _RARE or seen.log_loss < (1 - _EXPLAINED) * entr(seen.actual).sum()
    still_ranks = hasattr(estimator, "predict_proba") and informs and not seen.is_flat
    return None if still_ranks and not is_about_predictions else f"{fault} all the training rows"
