"""Standard errors under equalities, against offset models that are fitted here by Newton's method."""

import cvxpy as cp
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import declarative_learn as dl
from declarative_learn.constraints import Bounds, MinRecall, Sign

random = np.random.default_rng(0)
X = pd.DataFrame(random.standard_normal((150, 3)) * [10, 1, 0.1] + [40, 0, 1], columns=["age", "u", "v"])
y = 0.05 * (X["age"] - 40) + X["u"] + random.logistic(size=150) > 0
ONE, AGE, U, V = np.ones(150), *X.to_numpy().T
FIXED = Bounds({"age": (0.1, 0.1)})


def by_hand(columns, offset=0.0):
    Z, theta = np.column_stack(columns), np.zeros(len(columns))
    for _ in range(200):
        chance = expit(Z @ theta + offset)
        covariance = np.linalg.inv(Z.T @ (Z * (chance * (1 - chance))[:, None]))
        step = covariance @ Z.T @ (y.to_numpy() - chance)
        theta += step / max(1, np.abs(Z @ step).max())
    return np.sqrt(covariance.diagonal())


def errors(constraints, X=X, y=y, **options):
    table = dl.LogisticRegression(C=np.inf, constraints=constraints, **options).fit(X, y).coef_table()
    return table["std_err"].to_numpy()


@pytest.mark.parametrize(
    "constraints",
    [
        FIXED,
        Bounds({"age": (0.1, 0.1), "u": (-9, 9), "v": (None, 99)}),
        [FIXED, Bounds({"age": (None, 0.1)}), Sign(["u"])],
        [Bounds({"age": (0.1, None)}), lambda p: 10 * p.weight("age") <= 1],
        lambda p: p.weight("age") == 0.1,
        lambda p: [p.w[:1] == 0.1, 2 * p.w[0] == 0.2, cp.norm(p.w) <= 99, p.margins() >= -99],
        lambda p: cp.abs(p.w - 0.1) <= np.array([0, 99, 99]),
        lambda p: cp.norm1(p.weight(["age"]) - 0.1) <= 0,
    ],
)
def test_a_fixed_weight_is_an_offset(constraints):
    assert errors(constraints) == approx(np.insert(by_hand([ONE, U, V], 0.1 * AGE), 1, np.nan), rel=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    "tie",
    [
        lambda p: p.w[1] == p.w[2],
        lambda p: [p.w[1] >= p.w[2], p.w[2] >= p.w[1]],
        lambda p: p.w[1:] == cp.Variable(),
    ],
)
def test_tied_weights_share_a_column(tie):
    assert errors(tie) == approx(by_hand([ONE, AGE, U + V])[[0, 1, 2, 2]], rel=1e-5)


def test_a_fixed_intercept_or_score():
    assert errors(lambda p: p.b == -2) == approx([np.nan, *by_hand([AGE, U, V], -2)], rel=1e-5, nan_ok=True)
    assert errors(lambda p: p.scores([0]) == 0)[1:] == approx(by_hand([AGE - AGE[0], U - U[0], V - V[0]]), rel=1e-5)
    assert errors(FIXED, fit_intercept=False)[1:] == approx(by_hand([U, V], 0.1 * AGE), rel=1e-5)
    assert np.isnan(errors(lambda p: [p.w == np.array([0, 1, 0]), p.b == 0])).all()


def test_fixing_a_redundant_column_ends_collinearity():
    assert errors(Bounds({"twin": (0, 0)}), X.assign(twin=U))[:4] == approx(by_hand([ONE, AGE, U, V]), rel=1e-5)


def test_on_dask():
    assert errors(FIXED, dd.from_pandas(X, 2), dd.from_pandas(y, 2)) == approx(errors(FIXED), rel=1e-4, nan_ok=True)


@pytest.mark.filterwarnings("ignore:To meet")
@pytest.mark.parametrize(
    "limit",
    [
        Bounds({"u": (None, 0.2)}),
        Bounds({"age": (0.1, 0.1), "u": (0.1, 0.2)}),
        lambda p: p.w[1] + p.w[0] <= 0.3,
        lambda p: cp.abs(p.w[1]) <= 0.2,
        lambda p: cp.norm(p.w[1:]) <= 0.2,
        lambda p: p.w[1] == 0.2 - cp.Variable(nonneg=True),
        lambda p: p.margins([7]) >= 0,
        MinRecall(0.95),
    ],
)
def test_a_limit_that_binds_from_one_side_still_withholds_them(limit):
    with pytest.warns(UserWarning, match="'limit' binds"):
        assert np.isnan(errors({"fixed": FIXED, "limit": limit})).all()
