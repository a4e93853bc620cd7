"""Least squares, against scikit-learn, SciPy and hand-written CVXPY."""

import gc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import nnls
from sklearn import linear_model
from sklearn.utils.estimator_checks import check_estimator

from declarative_learn import UnsupportedError
from declarative_learn.constraints import MaxFeatures, Sign
from declarative_learn.models.regression import LinearRegression


def measured(n, d, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return X, X @ random.normal(size=d) + noise * random.normal(size=n), random.integers(0, 4, n)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(60, 4), (8, 20)])
def test_collinear_columns_match_scikit_learn(shape, intercept, form):
    X, y, weights = measured(*shape)
    X = np.column_stack([X, 3 * X[:, 0] - X[:, 1], np.full(len(X), 2.0)])
    ours = LinearRegression(fit_intercept=intercept).fit(form(X), y, weights)
    theirs = linear_model.LinearRegression(fit_intercept=intercept).fit(X, y, weights)
    assert ours.solution_.status == "optimal"
    assert_allclose([*ours.coef_, ours.intercept_], [*theirs.coef_, theirs.intercept_], atol=1e-9)


def test_an_ill_conditioned_polynomial_is_recovered():
    X = np.vander(np.linspace(0, 1, 200), 11)[:, :-1]
    assert_allclose(LinearRegression().fit(X, X.sum(axis=1) + 1).coef_, 1, rtol=1e-6)


@pytest.mark.parametrize("size", [1e-8, 1, 1e9])
@pytest.mark.parametrize("noise", [0, 1])
def test_non_negative_weights_match_nnls(size, noise):
    X, y, _ = measured(80, 8, noise=noise)
    units = 10.0 ** np.arange(-4, 4)
    model = LinearRegression(constraints=Sign(range(8)), fit_intercept=False).fit(X * units, y * size)
    expected, distance = nnls(X, y)
    assert model.solution_.status == "optimal"
    assert_allclose(model.coef_ * units / size, expected, atol=1e-8)
    assert model.solution_.objective == pytest.approx((size * distance) ** 2)


def test_offsets_and_copies_do_not_change_a_constrained_fit():
    X, y, _ = measured(80, 4, seed=1)
    copied = np.column_stack([X, X[:, 0]]) + 1e6
    model = LinearRegression(constraints=Sign(range(5))).fit(copied, y + 1e8)
    centred = X - X.mean(axis=0)
    assert_allclose(model.predict(copied) - 1e8, centred @ nnls(centred, y)[0] + y.mean(), atol=1e-6)


@pytest.mark.parametrize("size", [1, 1e5])
@pytest.mark.parametrize("solver", ["auto", "clarabel", "highs"])
def test_constraints_on_predictions_match_cvxpy(solver, size):
    X, y, weights = measured(50, 3)
    w, b = cp.Variable(3), cp.Variable()
    best = cp.Problem(cp.Minimize(weights @ (X @ w + b - y) ** 2), [X @ w + b >= -1, cp.sum(w) == 1]).solve("CLARABEL")
    rules = [lambda p: p.scores() >= -size, lambda p: cp.sum(p.w) == size]
    p = LinearRegression(constraints=rules).program(X, y * size, weights)
    s = p.solve(solver)
    assert (p.kind, s.status, s.objective) == ("QP", "optimal", pytest.approx(best * size**2))
    assert_allclose(np.append(s.w, s.b) / size, [*w.value, b.value], atol=1e-5)


def test_a_constant_column_gets_no_weight():
    X, y, _ = measured(30, 2)
    padded, model = np.column_stack([X, np.zeros(30), np.full(30, 7.0)]), LinearRegression(constraints=Sign([0, 2, 3]))
    expected = LinearRegression(constraints=Sign(0)).fit(X, y).predict(X)
    assert_allclose(model.fit(padded, y).predict(padded), expected, atol=1e-8)
    assert not model.coef_[2:].any()


def test_the_program_prints_and_exports():
    p = LinearRegression().program(*measured(20, 2)[:2])
    assert str(p) == "minimize    Σᵢ (w·xᵢ + b - yᵢ)²"
    assert p.to_cvxpy().solve("CLARABEL") == pytest.approx(p.solve().objective)


def test_refusals():
    X, y, _ = measured(20, 2)
    with pytest.raises(UnsupportedError, match='Use solver="auto"'):
        LinearRegression(constraints=MaxFeatures(1), solver="highs").fit(X, y)
    with pytest.raises(UnsupportedError, match="5,000"):
        LinearRegression().fit(sp.eye_array(20, 5001), y)
    with pytest.raises(ValueError, match="a number for each row"):
        LinearRegression().fit(X, ["yes", "no"] * 10)


def test_scikit_learns_checks():
    check_estimator(LinearRegression(), on_skip=None)


def test_a_fit_leaves_no_reference_cycle_to_hold_its_rows():
    X, y, _ = measured(200, 3)
    model = LinearRegression().fit(X, y)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        model.fit(X, y)
        gc.collect()
        assert not [each for each in gc.garbage if type(each).__module__.startswith("declarative_learn")]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
