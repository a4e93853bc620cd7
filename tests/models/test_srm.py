"""`StructuralRiskMinimizer`, against the bound written out and the labellings that each class realises."""

from itertools import product

import numpy as np
import pytest
from discrete_support import failed_checks, reloaded
from pytest import approx
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import declarative_learn as dl

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
y = ((X**2).sum(axis=1) < 1.4) ^ (RNG.random(300) < 0.03)


def polynomial(degree):
    return dl.LogisticRegression(kernel=dl.kernels.Polynomial(degree, coef0=1.0))


def test_it_stops_at_the_true_degree(tmp_path):
    model = dl.StructuralRiskMinimizer([polynomial(degree) for degree in (1, 2, 3)], confidence=0.9).fit(X, y)
    h = np.array([3, 6, 10])
    errors = np.array([1 - polynomial(degree).fit(X, y).score(X, y) for degree in (1, 2, 3)])
    assert model.table_.vc_dimension.tolist() == h.tolist()
    assert model.table_.bound.to_numpy() == approx(errors + np.sqrt((h * (np.log(600 / h) + 1) + np.log(120)) / 300))
    assert model.table_.chosen.tolist() == [False, True, False]
    assert model.program(X, y).solve().objective == approx(model.solution_.objective)
    assert reloaded(model, X, tmp_path).table_.equals(model.table_)


def test_whole_weights_count_as_repeated_rows():
    steps = [
        make_pipeline(
            StandardScaler(with_mean=False, with_std=False),
            PolynomialFeatures(k, include_bias=False),
            dl.LogisticRegression(),
        )
        for k in (1, 2)
    ]
    weights = np.arange(300) % 3
    weighted = dl.StructuralRiskMinimizer(steps).fit(X, y, weights).table_
    repeated = dl.StructuralRiskMinimizer(steps).fit(X.repeat(weights, axis=0), y.repeat(weights)).table_
    assert weighted.vc_dimension.tolist() == [3, 6]
    assert weighted.bound.to_numpy() == approx(repeated.bound.to_numpy())


@pytest.mark.parametrize("kind, most", list(product(["conjunction", "disjunction", "m_of_n"], [1, 2, 3])))
def test_no_more_points_are_shattered_than_a_rule_class_is_said_to(kind, most):
    cube = np.array(list(product([0, 1], repeat=3)))
    model = dl.StructuralRiskMinimizer([dl.RuleClassifier(kind, max_features=most)], solver="scipy")
    stated = model.fit(cube, cube[:, 0]).table_.vc_dimension[0]
    rules = [rule for rule in dl.version_space(cube, cube[:, 0], kind, max_errors=8) if len(rule.features) <= most]
    labels = np.array([cube[:, list(rule.features)].sum(axis=1) >= rule.m for rule in rules])
    subsets = map(np.array, product([False, True], repeat=8))
    largest = max(each.sum() for each in subsets if len({tuple(row) for row in labels[:, each]}) == 2 ** each.sum())
    assert largest <= stated <= largest + 1
    assert model.solution_.solver == "scipy"


def test_an_infeasible_class_is_passed_over():
    model = dl.StructuralRiskMinimizer([dl.LinearSeparator(), dl.OptimalTree(1)]).fit(X, y)
    assert np.isnan(model.table_.bound[0])
    assert model.best_index_ == 1
    with pytest.raises(dl.InfeasibleError):
        model.set_params(estimators=[dl.LinearSeparator()]).fit(X, y)
    assert model.best_index_ == 1


@pytest.mark.parametrize("unknown", [DecisionTreeClassifier(max_depth=1), dl.SoftMarginSVM(kernel="rbf")])
def test_other_dimensions_must_be_given(unknown):
    model = dl.StructuralRiskMinimizer([dl.SoftMarginSVM(), unknown])
    with pytest.raises(ValueError, match=r"vc_dimensions\[1\]"):
        model.fit(X, y)
    table = model.set_params(vc_dimensions=[None, 10**6]).fit(X, y).table_
    assert table.capacity[1] > 1 > table.capacity[0]
    with pytest.raises(ValueError, match="one entry for each of the 2"):
        model.set_params(vc_dimensions=[3]).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    classes = [dl.LogisticRegression(fit_intercept=False), dl.LogisticRegression()]
    assert failed_checks(dl.StructuralRiskMinimizer(classes)) == {}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (dl.OptimalTree(400), "at most 4"),
        (dl.OptimalTree(None), "max_depth must be"),
        (dl.RuleClassifier(max_features="2"), "max_features must be"),
    ],
)
def test_a_class_is_refused_before_its_dimension_is_worked_out(model, message):
    with pytest.raises(ValueError, match=message):
        dl.StructuralRiskMinimizer([model]).fit(X, y)
