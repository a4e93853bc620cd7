"""Constraints warn of what the user is unlikely to want, and of nothing else."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline

import declarative_learn as dl
from declarative_learn import constraints as c

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def rare(n):
    random = np.random.default_rng(0)
    X = random.standard_normal((n, 2))
    return X, X[:, 0] + random.logistic(size=n) > 3


def test_a_rate_that_spoils_the_probabilities():
    X, y = rare(2000)
    with pytest.warns(UserWarning, match="MinRecall.*CalibratedClassifierCV") as caught:
        model = make_pipeline(dl.LogisticRegression(constraints=c.MinRecall(0.9))).fit(X, y)
    probabilities = model.predict_proba(X)[:, 1]
    assert f"mean is {probabilities.mean():.1%}, where {y.mean():.1%}" in str(caught[0].message)
    assert [each.filename for each in caught] == [__file__]
    assert np.array_equal(probabilities > 0.5, model.predict(X))


def test_the_cure_cures_and_is_silent():
    X, y = rare(300)
    model = CalibratedClassifierCV(dl.LogisticRegression(constraints=c.MinRecall(0.9)), cv=2).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


def test_false_positives_and_kernels_spoil_them_too():
    X, y = rare(80)
    with pytest.warns(UserWarning, match="not calibrated"):
        dl.LogisticRegression(kernel="rbf", constraints=c.MaxFalsePositiveRate(0.2)).fit(X, ~y)


@pytest.mark.parametrize(
    "model",
    [
        dl.SoftMarginSVM(constraints=c.MinRecall(0.9)),  # it has no probabilities
        dl.LogisticRegression(class_weight="balanced", constraints=c.MinRecall(0.5)),
        dl.LogisticRegression(C=0.01, constraints=c.Bounds({1: (0, 0)})),  # it ranks a rare class
        dl.SoftMarginSVM(C=1e-4),  # no constraint is to blame
    ],
)
def test_ordinary_fits_are_silent(model):
    assert model.fit(*rare(200)).solution_.status in ("optimal", "feasible")


@pytest.mark.parametrize(
    "model",
    [
        dl.LogisticRegression(constraints=c.DemographicParity("g", 0.0)),
        dl.SoftMarginSVM(kernel="rbf", constraints=c.EqualOpportunity("g", 0.0)),
        dl.LogisticRegression(constraints=c.CovarianceBound("g", 1e-3)),
        dl.SoftMarginSVM(constraints=c.Sign(negative=[0])),
    ],
)
def test_a_model_that_predicts_one_class(model):
    group = np.repeat([0, 1], [23, 17])
    y = np.where(np.isin(np.arange(40), [0, 39]), 1 - group, group)
    X = group[:, None] * 1.0
    with pytest.warns(UserWarning) as caught:
        model.fit(X, y, row_data=pd.DataFrame({"g": group}))
    (only,) = set(model.predict(X))
    assert f"predicts one class, {only}, for all the training rows" in str(caught[0].message)
    assert type(model.constraints).__name__ in str(caught[0].message)
    assert caught[0].filename == __file__


def test_a_scorecard_whose_risks_all_lie_under_a_half_is_silent():
    bins, y = np.repeat(np.eye(3)[:, 1:], 10, axis=0), np.tile(np.arange(10), 3) < np.repeat([1, 4, 3], 10)
    model = dl.LogisticRegression(C=np.inf, constraints=c.Monotone([0, 1])).fit(bins, y)
    assert model.predict_proba(bins[::10])[:, 1] == pytest.approx([0.1, 0.35, 0.35])


def test_one_class_on_dask_and_without_rows_of_weight_0():
    X, y, weights = np.array([[0.0], [0], [1], [1], [1], [-999]]), np.array([0, 0, 1, 1, 1, 0]), np.arange(6) < 5
    model = dl.LogisticRegression(constraints=c.Bounds({0: (0, 0.01)}))
    with pytest.warns(UserWarning, match="one class, 1, for all the"):
        model.fit(da.from_array(X, (5, 1)), da.from_array(y, 5), sample_weight=da.from_array(1.0 * weights, 5))
    assert model.predict(X).tolist() == [1, 1, 1, 1, 1, 0]


def state(names, columns="age*", **options):
    p = dl.Program(pd.DataFrame(np.eye(len(names)), columns=names))
    p.subject_to(c.Monotone(columns, **options))
    return p


def test_a_pattern_shows_its_chain():
    names = ["age_10-14", "age_15-19", "age_5-9", "age_nan", "age_car_new"]
    with pytest.warns(UserWarning, match="against the numbers.*takes in 'age_nan', 'age_car_new'") as caught:
        state(names, "age_*", increasing=False)
    assert " >= ".join(map(repr, names)) in str(caught[0].message)
    assert caught[0].filename == __file__
    assert "Monotone" in str(state(names, names))  # a list is the user's own order


@pytest.mark.parametrize(
    "endings",
    [
        "_1 _10 _2",
        "_30 _20 _10",
        "-10 -2",
        "_-1 _-2 _0",
        "_0.5 _0.25",
        "_18-25 _<18",
        "_10,000 _5,000",
        "_(5,9] _(-inf,5]",
    ],
)
def test_chains_against_the_numbers(endings):
    with pytest.warns(UserWarning, match="against the numbers in the names:"):
        state([f"age{ending}" for ending in endings.split()])


@pytest.mark.parametrize(
    "endings", ["_1 _2 _nan", "_1 _2 _car_3", "_1 _2 ncy", "_low _high _nan", "=1 =2 =?", "2_1 2_nan"]
)
def test_chains_with_a_stranger(endings):
    names = [f"age{ending}" for ending in endings.split()]
    with pytest.warns(UserWarning) as caught:
        state(names)
    assert f"which takes in {names[-1]!r}, unlike" in str(caught[0].message)


@pytest.mark.parametrize(
    "endings",
    [
        *("_5-9 _10-14 _100+", "1 2 10", "_10 _11 _100", "-5 -10", "-30 +30", "_-2 _-1 _0", "_0.25 _0.5 _1e+03"),
        *("_<18 _18-25 _>=65", "_under_18 _18_to_64 _over_65", "_(-inf,-1.5] _(-1.5,100] _(100,200] _(200,inf]"),
        *("_900 _5,000 _10,000", "_500k _1m", "_low _mid _high", "_2020-11 _2020-12 _2021-01", "_q1 _q2"),
    ],
)
def test_chains_in_order_are_silent(endings):
    assert "constraint_0" in str(state([f"age{ending}" for ending in endings.split()]))
