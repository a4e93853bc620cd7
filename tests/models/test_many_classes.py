"""Three or more classes, against scikit-learn and hand-written CVXPY."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import declarative_learn as dl
from declarative_learn import constraints as rules

random = np.random.default_rng(0)
X = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
POSITIONS = np.argmax(X.to_numpy() + random.gumbel(size=(60, 3)), axis=1)
LABELS = np.array(["low", "mid", "top"])[POSITIONS]


def ridge_logistic(p, C=1.0):
    p.minimize(p.penalty() + C * p.loss("logistic"))


@pytest.mark.parametrize("n_rows", [200, 40_000])  # the larger starts from a fit to a sample of its rows
def test_multinomial_agrees_with_scikit_learn(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    y = np.argmax(X @ rng.normal(size=(5, 4)) + rng.gumbel(size=(n_rows, 4)), axis=1)
    ours, theirs = dl.LogisticRegression(tol=1e-9).fit(X, y), LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y)
    assert ours.solution_.status == "optimal"
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-4)


@pytest.mark.parametrize("model", [dl.LogisticRegression(), dl.ProgramClassifier(ridge_logistic, probability=True)])
@pytest.mark.parametrize("y", [LABELS, LABELS == "top"], ids=["three", "two"])
def test_a_path(model, y):
    for C, fitted in zip(Cs := [1, 0.01, 10], dl.regularization_path(model, X, y, Cs), strict=True):
        expected = LogisticRegression(C=C, tol=1e-10).fit(X, y).predict_proba(X)
        assert fitted.predict_proba(X) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "by_hand"),
    [
        (rules.Sign(negative="b", of_class="mid"), lambda w: w[1, 1] <= 0),
        (rules.Bounds({"a": (0.2, 0.3)}, of_class="top"), lambda w: cp.abs(w[0, 2] - 0.25) <= 0.05),
        (rules.Monotone(["a", "b", "c"], of_class="low"), lambda w: cp.diff(w[:, 0]) >= 0),
    ],
)
def test_of_class_holds_a_weight_less_the_mean_of_the_classes(rule, by_hand):
    w, b = cp.Variable((3, 3)), cp.Variable((1, 3))
    scores = X.to_numpy() @ w + np.ones((60, 1)) @ b
    loss = cp.sum(cp.log_sum_exp(scores, axis=1)) - cp.sum(cp.multiply(np.eye(3)[POSITIONS], scores))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), [by_hand(w @ (np.eye(3) - 1 / 3))]).solve("CLARABEL")
    model = dl.LogisticRegression(constraints=rule).fit(X, LABELS)
    assert model.solution_.constraint_table()["binding"].all()
    assert model.coef_ == pytest.approx(w.value.T, abs=1e-4)


def test_of_two_classes_the_first_has_minus_the_weight():
    def weight(**sign):
        return dl.LogisticRegression(constraints=rules.Sign(**sign)).fit(X, LABELS == "top").coef_[0, 2]

    assert weight(positive="c", of_class=True) > 0 == weight(positive="c", of_class=False)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (rules.Sign("a"), "Sign needs of_class, one of 'low', 'mid', 'top'"),
        (rules.Bounds({"a": (0, 1)}), "Bounds needs of_class"),
        (rules.Monotone(["a", "b"]), "Monotone needs of_class"),
        (rules.Sign("a", of_class="high"), "Unknown class 'high'"),
    ],
)
def test_a_bound_must_name_a_class(rule, message):
    with pytest.raises(ValueError, match=message):
        dl.LogisticRegression(constraints=rule).fit(X, LABELS)


TWO_CLASS_RULES = [
    rules.MinRecall(0.9),
    rules.MaxFalsePositiveRate(0.1),
    rules.DemographicParity("group", 0.1),
    rules.EqualOpportunity("group", 0.1),
    rules.CovarianceBound("group", 0.1),
    rules.MaxFeatures(1),
    rules.IntegerWeights(-1, 1),
    lambda p: p.y @ p.scores() >= 0,
]


@pytest.mark.parametrize(
    "model",
    [
        dl.SoftMarginSVM(kernel="rbf"),
        dl.ProgramClassifier(ridge_logistic, kernel="rbf"),
        *map(dl.LinearClassifier, ["squared_hinge", "squared", "perceptron", "sigmoid", "zero_one"]),
        *(dl.LogisticRegression(constraints=rule) for rule in TWO_CLASS_RULES),
    ],
)
def test_what_takes_two_classes_names_the_way_out(model):
    with pytest.raises(ValueError, match="Only binary.*3 classes.*OneVsRestClassifier"):
        model.fit(X, LABELS, row_data=pd.DataFrame({"group": np.arange(60) % 2}))


def test_so_do_an_offset_dask_and_the_dual():
    with pytest.raises(ValueError, match="an offset.*make the offset a column"):
        dl.Program(X, LABELS, offset="a")
    with pytest.raises(ValueError, match="Dask.*OneVsRestClassifier"):
        dl.LogisticRegression().fit(da.from_array(X.to_numpy()), da.from_array(POSITIONS))
    with pytest.raises(ValueError, match="two classes.*one against the rest"):
        dl.SoftMarginSVM().dual_program(X, LABELS)


def test_a_separated_class_is_named_by_its_column():
    with pytest.raises(dl.UnboundedError, match="'giveaway'"):
        dl.LogisticRegression(np.inf).fit(X.assign(giveaway=LABELS == "top"), LABELS)
