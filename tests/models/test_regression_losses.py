"""The regressors with each loss, a penalty and an offset, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import linear_model, metrics
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import declarative_learn as dl
from declarative_learn.constraints import DemographicParity, MinRecall, Sign
from declarative_learn.losses import Quantile, Tweedie

N, random = 90, np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(N, 3)), columns=list("abc"))
MEANS, WEIGHTS, YEARS = np.exp(X @ [0.5, -0.3, 0]).to_numpy(), random.uniform(1, 3, N), random.uniform(1, 4, N)
AMOUNTS, CLAIMS = random.gamma(4, MEANS / 4), random.poisson(MEANS * YEARS)
POLICIES = X.assign(log_years=np.log(YEARS))[["a", "log_years", "b", "c"]]
ALPHA, TOTAL = 0.05, WEIGHTS.sum()
NEWTON = {"solver": "newton-cholesky", "tol": 1e-10}


def counts(p, C=1.0):
    p.minimize(p.penalty() + C * p.loss("poisson"))


@pytest.mark.parametrize(
    ("loss", "C", "l1_ratio", "peer"),
    [
        ("squared", 1 / (2 * ALPHA), 0, linear_model.Ridge(ALPHA)),
        ("squared", 1 / (2 * ALPHA * TOTAL), 1, linear_model.Lasso(ALPHA, tol=1e-12)),
        ("squared", 1 / (2 * ALPHA * TOTAL), 0.3, linear_model.ElasticNet(ALPHA, l1_ratio=0.3, tol=1e-12)),
        (Quantile(0.8), 1 / (ALPHA * TOTAL), 1, linear_model.QuantileRegressor(quantile=0.8, alpha=ALPHA)),
        ("absolute", 1 / (2 * ALPHA * TOTAL), 1, linear_model.QuantileRegressor(alpha=ALPHA)),
        ("poisson", 1 / (ALPHA * TOTAL), 0, linear_model.PoissonRegressor(alpha=ALPHA, **NEWTON)),
        ("gamma", 1 / (ALPHA * TOTAL), 0, linear_model.GammaRegressor(alpha=ALPHA, **NEWTON)),
        (Tweedie(1.3), 1 / (ALPHA * TOTAL), 0, linear_model.TweedieRegressor(power=1.3, alpha=ALPHA, **NEWTON)),
    ],
)
def test_C_against_alpha(loss, C, l1_ratio, peer):
    ours = dl.LinearRegression(loss, C, l1_ratio=l1_ratio, tol=1e-9).fit(X, AMOUNTS, WEIGHTS)
    assert ours.predict(X) == approx(peer.fit(X, AMOUNTS, WEIGHTS).predict(X), abs=1e-6)


def held_out(C, score):
    """A count with an offset of log exposure is a rate, weighted by exposure."""
    scores = []
    for train, test in KFold(3).split(X):
        peer = linear_model.PoissonRegressor(alpha=1 / (C * YEARS[train].sum()), **NEWTON)
        peer.fit(X.iloc[train], (CLAIMS / YEARS)[train], YEARS[train])
        scores.append(score(CLAIMS[test], peer.predict(X.iloc[test]) * YEARS[test]))
    return np.array(scores)


@pytest.mark.parametrize(
    "model", [dl.LinearRegression("poisson", 1, offset="log_years"), dl.ProgramRegressor(counts, link="log", offset=1)]
)
def test_every_scorer_sees_the_offset(model):
    given = POLICIES.to_numpy() if model.offset == 1 else POLICIES
    losses = {"neg_mean_poisson_deviance": metrics.mean_poisson_deviance, "neg_max_error": metrics.max_error}
    found = cross_validate(model, given, CLAIMS, cv=3, scoring=list(losses))
    for name, loss in losses.items():
        assert -found[f"test_{name}"] == approx(held_out(1, loss), rel=1e-5)
    assert cross_val_score(model, given, CLAIMS, cv=3) == approx(held_out(1, metrics.r2_score), rel=1e-5)


def test_an_offset_made_in_a_pipeline_holds_in_a_search():
    logged = FunctionTransformer(lambda frame: frame.assign(years=np.log(frame["years"])))
    pipeline, Cs = make_pipeline(logged, dl.LinearRegression("poisson", offset="years")), [0.01, 1]
    search = GridSearchCV(pipeline, {"linearregression__C": Cs}, cv=3, scoring="neg_mean_poisson_deviance")
    found = search.fit(X.assign(years=YEARS), CLAIMS).cv_results_["mean_test_score"]
    assert -found == approx([held_out(C, metrics.mean_poisson_deviance).mean() for C in Cs], rel=1e-5)


@pytest.mark.parametrize(
    "model",
    [dl.LinearRegression("poisson", offset="log_years"), dl.ProgramRegressor(counts, link="log", offset="log_years")],
)
def test_a_poisson_path(model):
    for C, fitted in zip(Cs := [1, 0.01, 0.1], dl.regularization_path(model, POLICIES, CLAIMS, Cs), strict=True):
        peer = linear_model.PoissonRegressor(alpha=1 / (C * YEARS.sum()), **NEWTON).fit(X, CLAIMS / YEARS, YEARS)
        assert fitted.predict(POLICIES) == approx(peer.predict(X) * YEARS, rel=1e-4)


def test_a_lasso_path_that_ends_in_least_squares():
    *path, last = dl.regularization_path(dl.LinearRegression(l1_ratio=1), X, AMOUNTS, [0.01, 0.1, np.inf])
    for model in path:
        assert model.coef_ == approx(linear_model.Lasso(1 / (2 * N * model.C), tol=1e-12).fit(X, AMOUNTS).coef_)
    assert last.coef_table().to_numpy() == approx(dl.LinearRegression().fit(X, AMOUNTS).coef_table().to_numpy())


def test_a_log_link_loss_under_the_identity_link_warns():
    with pytest.warns(UserWarning, match="'poisson' has a log link.*link=\"log\""):
        logs = dl.ProgramRegressor(counts).fit(X, CLAIMS).predict(X)
    assert np.exp(logs) == approx(dl.ProgramRegressor(counts, link="log").fit(X, CLAIMS).predict(X))


def at_row_7(value):
    return np.where(np.arange(N) == 7, value, AMOUNTS)


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({"loss": "poisson"}, (X, at_row_7(-1)), "-1 at row position 7.*0 or more"),
        ({"loss": "poisson"}, (X, at_row_7(-1), np.arange(N) > 2), "-1 at row position 7"),
        ({"loss": "gamma"}, (X, at_row_7(0)), "0 at row position 7.*Tweedie"),
        ({"offset": "c"}, (X.assign(c=at_row_7(-np.inf)), AMOUNTS), "offset.*row position 7"),
        ({"offset": 2}, (X.assign(c=at_row_7(np.nan)).to_numpy(), AMOUNTS), "offset.*row position 7"),
        ({"offset": YEARS}, (X, AMOUNTS), "offset must name a column"),
        ({"offset": "d"}, (X, AMOUNTS), "offset, 'd'"),
        ({"loss": "hinge"}, (X, AMOUNTS), "needs labels"),
        ({"constraints": MinRecall(0.9)}, (X, AMOUNTS), "need labels"),
        ({"constraints": DemographicParity("c", 0.1)}, (X.assign(c=X["c"] > 0), AMOUNTS), "needs labels"),
        ({"constraints": Sign("a", of_class=1)}, (X, AMOUNTS), "no classes"),
    ],
)
def test_bad_input(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        dl.LinearRegression(**parameters).fit(*arguments)


def test_a_level_with_no_claims_is_named():
    with pytest.raises(dl.UnboundedError, match="'careful'"):
        dl.LinearRegression("poisson").fit(X.assign(careful=np.arange(N) < 9), CLAIMS * (np.arange(N) >= 9))
