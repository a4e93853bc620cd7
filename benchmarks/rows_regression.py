"""Regression beside hand-written CVXPY, glum, scikit-learn and statsmodels."""

from dataclasses import dataclass
from functools import partial

import cvxpy as cp
import data
import numpy as np
from peers import UNLIMITED, Peer, decades, solved_by_clarabel
from problem import Problem
from race import race
from results import Row
from rows_linear import FIRST_TEN
from rows_relative import scaling
from scipy.special import huber, kl_div
from sklearn.linear_model import PoissonRegressor

import declarative_learn as dl

Q = 0.9
# Ours; from scores s and targets t; and in CVXPY.
LOSSES = {
    "quantile": (
        dl.losses.Quantile(Q),
        lambda s, t: np.maximum(Q * (t - s), (Q - 1) * (t - s)),
        lambda s, t: cp.maximum(Q * (t - s), (Q - 1) * (t - s)),
    ),
    "huber": (dl.losses.Huber(1.0), lambda s, t: 2 * huber(1.0, t - s), lambda s, t: cp.huber(t - s, 1.0)),
    "poisson": ("poisson", lambda s, t: kl_div(t, np.exp(s)), lambda s, t: cp.exp(s) - cp.multiply(t, s)),
    "squared": ("squared", lambda s, t: (t - s) ** 2, lambda s, t: cp.square(t - s)),
}


@dataclass(frozen=True)
class Regression(Problem):
    """min Σ loss, or with a finite C, ‖w‖₁ + C Σ loss. With `has_offset`, that is X's last column."""

    C: float = np.inf
    has_offset: bool = False

    def parts(self):
        return (self.X[:, :-1], self.X[:, -1]) if self.has_offset else (self.X, 0.0)

    def estimator(self, **options):
        options["constraints"] = dl.constraints.Sign(self.signs) if self.signs else None
        options["offset"] = self.X.shape[1] - 1 if self.has_offset else None
        return dl.LinearRegression(LOSSES[self.loss][0], self.C, l1_ratio=float(np.isfinite(self.C)), **options)

    def score(self, w, b):
        X, offset = self.parts()
        total = LOSSES[self.loss][1](X @ w + b + offset, self.y).sum()
        objective = np.abs(w).sum() + self.C * total if np.isfinite(self.C) else total
        return float(objective), float(max([0.0, *-w[list(self.signs)]]))


def _cvxpy(problem, tol):
    w, b = cp.Variable(problem.X.shape[1]), cp.Variable()
    total = cp.sum(LOSSES[problem.loss][2](problem.X @ w + b, problem.y))
    cost = cp.norm1(w) + problem.C * total if np.isfinite(problem.C) else total
    return solved_by_clarabel(cost, problem.constraints(w), w, b, tol)


def _glum(problem, tol, solver):
    from glum import GeneralizedLinearRegressor

    X, offset = problem.parts()
    model = GeneralizedLinearRegressor(family="poisson", alpha=0, solver=solver, gradient_tol=tol, max_iter=100_000)
    return model.fit(X, problem.y, offset=offset).coef_, model.intercept_


def _sklearn(problem, tol, solver):
    """It has no offsets. Rates weighted by exposure give the same fit."""
    X, offset = problem.parts()
    model, exposure = PoissonRegressor(alpha=0, solver=solver, tol=tol, max_iter=UNLIMITED), np.exp(offset)
    return model.fit(X, problem.y / exposure, sample_weight=exposure).coef_, model.intercept_


def _statsmodels(problem, tol):
    from statsmodels.regression.quantile_regression import QuantReg

    w = QuantReg(problem.y, problem.with_ones()).fit(Q, p_tol=tol, max_iter=UNLIMITED).params
    return w[:-1], w[-1]


CVXPY = Peer("CVXPY with Clarabel", _cvxpy, (1e-8,), takes_signs=True)
POISSON = [
    *(
        Peer(f"scikit-learn {name}", partial(_sklearn, solver=name), decades(-1))
        for name in ("newton-cholesky", "lbfgs")
    ),
    *(Peer(f"glum {name}", partial(_glum, solver=name), decades(1), package="glum") for name in ("irls-ls", "lbfgs")),
]
QUANTREG = Peer("statsmodels QuantReg", _statsmodels, decades(-2), package="statsmodels")
_race = partial(race, kind=Regression, accuracy=1e-6)

ROWS = [
    *(
        Row(
            f"{name} + signs, 20,000 x 50",
            partial(data.synthetic_targets, 20_000, 50, counts=loss == "poisson"),
            partial(_race, loss=loss, C=C, signs=FIRST_TEN, peers=[CVXPY], accuracy=1e-4, patience=300, target=100),
        )
        for name, loss, C in (
            ("Quantile", "quantile", np.inf),
            ("Huber", "huber", np.inf),
            ("Poisson", "poisson", np.inf),
            ("Lasso", "squared", 1e-3),
        )
    ),
    Row(
        "Poisson with exposure, bemtpl97",
        data.motor_claims,
        partial(_race, loss="poisson", has_offset=True, peers=POISSON, target=1.5),
    ),
    Row(
        "Quantile 0.9, diamonds",
        data.diamonds,
        partial(_race, loss="quantile", peers=[QUANTREG], patience=30, target=8),
    ),
    *(
        Row(
            f"{name} scaling, 2,000,000 x 50",
            partial(make, 2_000_000, 50),
            partial(scaling, make=make, kind=partial(Regression, loss=loss, signs=FIRST_TEN)),
        )
        for name, loss in (
            ("Least squares + signs", "squared"),
            ("Quantile + signs", "quantile"),
            ("Poisson + signs", "poisson"),
        )
        for make in [partial(data.synthetic_targets, counts=loss == "poisson")]
    ),
]
