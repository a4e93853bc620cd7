"""`NeighborsClassifier` and `LocalClassifier`."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from threadpoolctl import threadpool_limits

import declarative_learn as dl
from declarative_learn.constraints import Bounds, MinRecall, Monotone

WEIGHTINGS = [("uniform", 1), ("distance", 1), ("distance", 2.5), ("exponential", 0.7)]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On a busy machine, OpenMP's threads wait for each other far longer than these tiny queries take."""
    with threadpool_limits(1, user_api="openmp"):
        yield


def xor(n, d=2, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n, d))
    return X, X[:, 0] * X[:, 1] > 0


def grid(n, d, seed=0):
    """Many copies of each point, and many ties between different points."""
    random = np.random.default_rng(seed)
    return random.integers(0, 2, (8, d))[random.integers(0, 8, n)] * 0.1 + 1e6, random.integers(0, 3, n)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [dl.NeighborsClassifier(), dl.LocalClassifier(dl.NeighborsClassifier(1), 3)])
@pytest.mark.slow
def test_scikit_learn_checks(model):
    for instance, check in estimator_checks_generator(model):
        if "array_api" not in check.func.__name__:
            check(instance)


@pytest.mark.parametrize("d", [3, 20])
@pytest.mark.parametrize(("weights", "beta"), WEIGHTINGS)
def test_leave_one_out_is_refitting(weights, beta, d):
    X, y = grid(36, d)
    model = dl.NeighborsClassifier(weights=weights, beta=beta, max_neighbors=6).fit(X, y)
    for k in (1, 2, 6):
        fixed = dl.NeighborsClassifier(k, weights=weights, beta=beta)
        guesses = [fixed.fit(np.delete(X, i, 0), np.delete(y, i)).predict(X[[i]])[0] for i in range(len(X))]
        assert model.loo_errors_[k - 1] == np.count_nonzero(guesses != y)
    assert model.n_neighbors_ == model.loo_errors_.argmin() + 1


@pytest.mark.parametrize("d", [4, 20])
def test_ties_go_to_the_earlier_row(d):
    random = np.random.default_rng(1)
    X, queries, y = random.integers(0, 2, (300, d)), random.integers(0, 2, (1500, d)), random.integers(0, 2, 300)
    nearest = np.argsort(cdist(queries, X), kind="stable")[:, :7]
    assert dl.NeighborsClassifier(7).fit(X, y).predict_proba(queries)[:, 1] == approx(y[nearest].mean(axis=1))


@pytest.mark.parametrize(("weights", "beta"), WEIGHTINGS)
def test_votes_match_scikit_learn(weights, beta):
    formula = {"uniform": np.ones_like, "distance": lambda d: d**-beta, "exponential": lambda d: np.exp(-beta * d)}
    (X, y), queries = xor(80, 20), xor(30, 20, seed=1)[0]
    ours = dl.NeighborsClassifier(6, weights=weights, beta=beta).fit(X, y)
    theirs = KNeighborsClassifier(6, weights=formula[weights]).fit(X, y)
    assert ours.predict_proba(queries) == approx(theirs.predict_proba(queries))


@pytest.mark.parametrize("weights", ["distance", "exponential"])
def test_zero_and_huge_distances(weights):
    model = dl.NeighborsClassifier(3, weights=weights, beta=500).fit([[0], [1e9], [2e9]], list("baa"))
    assert model.predict_proba([[0], [1e8]]) == approx(np.array([[0, 1], [0, 1]]))


@pytest.mark.parametrize(
    ("metric", "step"), [("standardized", StandardScaler()), ("lda", LinearDiscriminantAnalysis())]
)
def test_metrics_match_a_pipeline(metric, step):
    X, y = load_iris(return_X_y=True)
    queries = X + np.random.default_rng(0).normal(0, 0.3, X.shape)
    ours = dl.NeighborsClassifier(5, metric=metric, weights="distance").fit(X, y)
    theirs = make_pipeline(step, KNeighborsClassifier(5, weights="distance")).fit(X, y)
    assert ours.predict_proba(queries) == approx(theirs.predict_proba(queries))


@pytest.mark.parametrize("metric", ["information_gain", "lda", "learned"])
def test_a_telling_column_among_noise_and_a_constant(metric):
    X = xor(120, 8)[0] * 1000
    y = X[:, 0] > 0
    X[:, 0], X[:, 1] = y, 0.1
    assert dl.NeighborsClassifier(metric=metric).fit(X[:60], y[:60]).score(X[60:], y[60:]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_learned_scales_see_through_irrelevant_columns(seed):
    X, y = xor(700, 22, seed)
    X *= 10.0 ** np.random.default_rng(seed).integers(-3, 4, 22)
    learned, plain = (dl.NeighborsClassifier(metric=m).fit(X[:200], y[:200]) for m in ("learned", "standardized"))
    assert learned.score(X[200:], y[200:]) >= plain.score(X[200:], y[200:]) + 0.1
    assert set(np.argsort(learned.scales_ / plain.scales_)[-2:]) == {0, 1}
    assert learned.solution_.status == "optimal"
    assert learned.solution_.solver.startswith("fast path")


def test_learned_scales_obey_constraints_and_match_cvxpy():
    X, y = xor(50, 4)
    X = pd.DataFrame(X, columns=list("abcd"))
    model = dl.NeighborsClassifier(metric="learned", constraints=[Bounds({"a": (0, 2)}), Monotone(["b", "c"])])
    scales = model.fit(X, y).scales_
    assert scales.min() >= 0 and scales[0] <= 2 and scales[1] <= scales[2] + 1e-6
    assert model.program(X, y).to_cvxpy().solve("CLARABEL") == approx(model.solution_.objective, rel=1e-5)
    with pytest.raises(dl.InfeasibleError, match="scales are not negative"):
        model.set_params(constraints=lambda p: p.weight("a") <= -1).fit(X, y)
    assert model.scales_ is scales
    with pytest.warns(UserWarning, match="Every learned scale is 0"):
        model.set_params(constraints=lambda p: p.w <= 0).fit(X, y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 0}, '"loo" or a whole number'),
        ({"n_neighbors": 21}, "only 20 rows"),
        ({"metric": "standardised"}, "Did you mean 'standardized'"),
        ({"weights": "gauss"}, "Unknown weights"),
        ({"beta": -1}, "beta must be"),
        ({"constraints": Bounds({0: (0, 1)})}, "apply to the scales"),
        ({"metric": "learned", "constraints": MinRecall(0.9)}, "no meaning for a metric"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        dl.NeighborsClassifier(**parameters).fit(*xor(20))


@pytest.mark.parametrize("model", [dl.NeighborsClassifier(), dl.LocalClassifier(dl.SoftMarginSVM(), 5)])
def test_the_model_keeps_its_own_rows(model):
    (X, y), queries = xor(40), xor(10, seed=1)[0]
    before = model.fit(X, y).predict(queries)
    X[:], y[:] = 0, False
    assert (model.predict(queries) == before).all()


def test_a_local_model_is_the_model_of_the_neighbours():
    (X, y), queries = xor(100), xor(12, seed=1)[0] / 3
    local = dl.LogisticRegression(C=10, constraints=Bounds({"a": (-1, 1)}), class_weight={"in": 2})
    frame, asked = pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(queries, columns=["a", "b"])
    y = np.where(y, "in", "out")
    found = dl.LocalClassifier(local, 30).fit(frame, y).predict_proba(asked)
    for i, rows in enumerate(np.argsort(cdist(queries, X))[:, :30]):
        expected = clone(local).fit(frame.iloc[rows], y[rows]).predict_proba(asked.iloc[[i]])[0]
        assert found[i] == approx(expected, abs=1e-4)


def test_one_class_and_inseparable_neighbourhoods():
    X, y = [[0], [1], [2], [10], [11], [12], [20], [21], [22]], list("aaababaab")
    model = dl.LocalClassifier(dl.HardMarginSVM(), 3).fit(X, y)
    with pytest.warns(UserWarning, match="1 of 3 queries"):
        assert model.predict([[1], [11], [23]]).tolist() == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("estimator", "error"),
    [
        (dl.SoftMarginSVM(C=-1), "C must be"),
        (dl.SoftMarginSVM(constraints=lambda p: [p.w >= 1, p.w <= 0]), "constraint_0"),
        (dl.SoftMarginSVM, "must be a classifier"),
    ],
)
def test_a_local_models_errors_are_not_hidden(estimator, error):
    with pytest.raises(ValueError, match=error):
        dl.LocalClassifier(estimator, 5).fit(*xor(20))


@pytest.mark.parametrize("metric", ["euclidean", "standardized", "lda"])
def test_a_column_whose_squares_vanish_is_refused(metric):
    X = pd.DataFrame({"constant": 1e-200, "faint": np.arange(6) * 1e-200})
    with pytest.raises(ValueError, match="Column 'faint' varies by less than 1e-100"):
        dl.NeighborsClassifier(metric=metric).fit(X, list("aaabbb"))


def test_leave_one_out_over_too_many_neighbours_is_refused():
    X = np.arange(50_000)[:, None]
    with pytest.raises(ValueError, match="at most 2,000"):
        dl.NeighborsClassifier(max_neighbors=10**9).fit(X, X[:, 0] % 2)


def test_predicting_many_classes_holds_no_table_of_rows_by_classes():
    labels = np.arange(10_000)
    model = dl.NeighborsClassifier(1).fit(labels[:, None], labels)
    tracemalloc.start()
    try:
        assert (model.predict(labels[:, None] + 0.1) == labels).all()
        assert tracemalloc.get_traced_memory()[1] < 8 * len(labels) ** 2 / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("power", [-1, 1])
def test_the_learned_metric_works_up_to_its_stated_limit(power):
    X, y = load_iris(return_X_y=True)
    model = dl.NeighborsClassifier(5, metric="learned")
    assert model.fit(X * 1e39**power, y).score(X * 1e39**power, y) > 0.9
    with pytest.raises(ValueError, match="range outside 1e-40 to 1e"):
        model.fit(X * 1e60**power, y)
