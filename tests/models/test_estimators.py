"""The estimators as scikit-learn classifiers and regressors."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn import linear_model
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import XOR, least_absolute_residuals, noisy

import declarative_learn as dl
from declarative_learn.losses import EpsilonInsensitive, Huber, Quantile, Tweedie

X, y = noisy()
FRAME = pd.DataFrame(X, columns=list("abcd"))


def ridge_logistic(p):
    p.minimize(p.penalty() + p.loss("logistic"))


def nonnegative(p):
    return p.w >= 0


def caused_by_inseparable_data(error):
    return error is not None and (
        isinstance(error, dl.InfeasibleError) or caused_by_inseparable_data(error.__context__)
    )


LOSSES_WITH_A_PARAMETER = [Quantile(0.4), Huber(1.0), EpsilonInsensitive(0.1), Tweedie(1.5)]
ESTIMATORS = [
    dl.LinearSeparator(),
    dl.HardMarginSVM(),
    dl.SoftMarginSVM(),
    dl.LogisticRegression(),
    dl.LinearClassifier("squared_hinge", l1_ratio=0.5),
    dl.Perceptron(solver=dl.solvers.Perceptron(max_iter=100)),
    dl.ProgramClassifier(ridge_logistic, probability=True),
    dl.LinearRegression("poisson", C=1),
    *(
        pytest.param(estimator, marks=pytest.mark.slow)
        for estimator in [
            dl.ProgramClassifier(ridge_logistic),
            dl.ProgramClassifier(ridge_logistic, kernel=dl.kernels.RBF(0.5)),
            dl.ProgramRegressor(least_absolute_residuals),
            dl.LinearClassifier("hinge"),
            dl.LinearClassifier("logistic", l1_ratio=0.5),
            dl.LinearRegression(C=1, l1_ratio=0.5),
            *(dl.LinearRegression(loss, C=1) for loss in ["absolute", "gamma", *LOSSES_WITH_A_PARAMETER]),
        ]
    ),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_scikit_learn_checks(estimator):
    failures = {}
    for instance, check in estimator_checks_generator(estimator):
        try:
            check(instance)
        except Exception as error:
            name = getattr(check, "func", check).__name__
            is_hard = isinstance(estimator, dl.LinearSeparator | dl.HardMarginSVM)
            not_unique = isinstance(estimator, dl.LinearSeparator | dl.Perceptron) and "weight_equivalence" in name
            if not (
                type(error).__name__ == "SkipTest" or not_unique or (is_hard and caused_by_inseparable_data(error))
            ):
                failures[name] = repr(error)[:400]
    assert failures == {}


@pytest.mark.parametrize("C", [1e-3, 0.1, 10])
def test_soft_svm_matches_libsvm(C):
    labels = np.where(np.argsort(np.argsort(X[:, 0] + X[:, 1] * y)) < 60, -1, 1)  # equal classes: b can be a range
    ours, theirs = dl.SoftMarginSVM(C).fit(X, labels), SVC(kernel="linear", C=C, tol=1e-9).fit(X, labels)
    order = np.argsort(theirs.support_)
    assert ours.decision_function(X) == approx(theirs.decision_function(X), abs=1e-4)
    assert ours.support_.tolist() == theirs.support_[order].tolist()
    assert ours.dual_coef_ == approx(theirs.dual_coef_[:, order], abs=1e-3 * C)


def test_a_program_under_a_kernel_matches_libsvm():
    ours = dl.ProgramClassifier(lambda p: p.minimize(p.penalty() + 2 * p.loss("hinge")), kernel="rbf").fit(X, y)
    assert ours.decision_function(X + 0.1) == approx(SVC(C=2, tol=1e-9).fit(X, y).decision_function(X + 0.1), abs=1e-4)


@pytest.mark.parametrize("method", ["predict_proba", "predict_log_proba"])
def test_only_log_odds_give_probabilities(method):
    assert not hasattr(dl.ProgramClassifier(ridge_logistic), method)
    assert not hasattr(dl.LinearClassifier("hinge"), method)
    assert hasattr(dl.ProgramClassifier(ridge_logistic, probability=True), method)
    assert hasattr(dl.LinearClassifier("logistic"), method)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3.0}])
def test_logistic_matches_scikit_learn(class_weight):
    weights = np.arange(len(y)) % 4
    ours = dl.LogisticRegression(class_weight=class_weight).fit(X, y, weights)
    theirs = linear_model.LogisticRegression(class_weight=class_weight, tol=1e-10).fit(X, y, weights)
    assert ours.predict_proba(X) == approx(theirs.predict_proba(X), abs=1e-6)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, sp.csc_matrix, sp.coo_array, np.ndarray.tolist])
def test_containers(container):
    expected = dl.SoftMarginSVM().fit(X, y).decision_function(X)
    assert dl.SoftMarginSVM().fit(container(X), y).decision_function(container(X)) == approx(expected, abs=1e-8)


def test_boolean_and_nullable_columns():
    plain = FRAME.round().assign(d=X[:, 3] > 0)
    expected = dl.LogisticRegression().fit(plain.astype(float), y).coef_
    for frame in (plain, plain.convert_dtypes(), plain.astype(object), pl.DataFrame(plain.to_dict("list"))):
        assert dl.LogisticRegression().fit(frame, y).coef_ == approx(expected)


@pytest.mark.parametrize("pair", [["no", "yes"], [False, True], [0.5, 1.5], np.array([3, 7], np.uint8)])
@pytest.mark.parametrize("container", [np.asarray, pd.Series, pd.Categorical, pl.Series])
def test_labels_come_back_in_their_own_type(pair, container):
    labels = np.array(pair)[[0, 1, 1]]
    predicted = dl.HardMarginSVM().fit([[0], [2], [3]], container(labels)).predict([[0], [2], [3]])
    assert [(v, type(v)) for v in predicted.tolist()] == [(v, type(v)) for v in labels.tolist()]


def test_a_score_of_zero_predicts_the_first_class():
    assert dl.HardMarginSVM(fit_intercept=False).fit([[-1], [1]], ["a", "b"]).predict([[0]]).tolist() == ["a"]


@pytest.mark.slow
def test_with_the_rest_of_scikit_learn():
    pipeline = make_pipeline(StandardScaler(), dl.SoftMarginSVM(constraints=nonnegative))
    search = GridSearchCV(pipeline, {"softmarginsvm__C": [0.1, 1]}, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert clone(search.best_estimator_).fit(X, y)[-1].coef_.min() == 0
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()
    iris = load_iris(return_X_y=True)
    assert OneVsRestClassifier(dl.LogisticRegression()).fit(*iris).score(*iris) > 0.9


def test_a_failed_refit_keeps_the_last_model():
    model = dl.HardMarginSVM().fit(pd.DataFrame({"x": [0, 1]}), ["a", "b"])
    before = pickle.dumps(model)
    with pytest.raises(dl.InfeasibleError) as caught:
        model.fit(*XOR)
    assert pickle.dumps(model) == before
    assert pickle.loads(pickle.dumps(caught.value)).conflict.rows == [0, 1, 2, 3]


def test_the_users_arrays_are_left_alone():
    repeated = sp.csr_array(([1.0, 2, 3, 4], [1, 0, 1, 0], [0, 3, 4]))
    dl.SoftMarginSVM().fit(repeated, [0, 1])
    assert repeated.indices.tolist() == [1, 0, 1, 0]
    features, weights = X + 1e6, np.ones(len(y))
    dl.LogisticRegression(class_weight="balanced").fit(features, y, weights)
    assert features.flags.writeable
    assert (features == X + 1e6).all()
    assert (weights == 1).all()


@pytest.mark.parametrize(
    ("parameters", "arguments", "message"),
    [
        ({}, (FRAME.assign(c=np.nan), y), "NaN or infinity in column 'c'"),
        ({}, (FRAME.convert_dtypes().mask(FRAME > 2.5), y), "NaN or infinity in column"),
        ({}, (sp.csr_array(X * [1, np.inf, 1, 1]), y), "NaN or infinity in column 1"),
        ({}, (FRAME.assign(b="01234"), y), "text.*column 'b'"),
        ({}, (pl.DataFrame({"t": ["x", "y"]}), [0, 1]), "text.*column 't'"),
        ({}, (FRAME.assign(b=1e200), y), "Column 'b'.*limit"),
        ({}, (FRAME[["a", "a"]], y), "more than one column named 'a'"),
        ({}, (X, y * 0), "only one class"),
        ({"loss": "squared_hinge"}, (X, np.arange(120) % 3), "OneVsRestClassifier"),
        ({}, (X, np.where(y > 0, 1, np.nan)), "missing label"),
        ({}, (X[:0], y[:0]), "no rows"),
        ({}, (X, y[1:]), "y has length 119"),
        ({}, (X, y, -np.ones(120)), "not negative"),
        ({}, (X, y, y > 0), "only one class"),
        ({}, (X, y, None, {"g": [1]}), "row_data"),
        ({"C": 0}, (X, y), "C must be a positive"),
        ({"C": np.nan}, (X, y), "C must be a positive"),
        ({"l1_ratio": 2}, (X, y), "l1_ratio"),
        ({"class_weight": {"1": 2}}, (X, y), "class_weight"),
        ({"constraints": [dl.Program(X).w >= 0]}, (X, y), "clone"),
        ({"constraints": lambda p: None}, (X, y), "returned None"),
        ({"loss": "perceptron"}, (X, y), "w = 0"),
        ({"loss": "perceptron", "constraints": nonnegative}, (X, y), "w = 0"),
    ],
)
def test_bad_input(parameters, arguments, message):
    with pytest.raises(ValueError, match=message):
        dl.LinearClassifier(**parameters).fit(*arguments)


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(X)])
def test_columns_must_match_at_prediction(frame):
    model = dl.LogisticRegression().fit(frame, y)
    for other in (frame.iloc[:, ::-1], frame.iloc[:, :3], frame * np.nan):
        with pytest.raises(ValueError, match="column|feature names"):
            model.predict(other)
