"""The mistake bound, the lifts, and the circle and ellipse classifiers."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import declarative_learn as dl
from declarative_learn.geometry import CircleLift, EllipseLift, mistake_bound

SHAPES = [dl.CircleClassifier, dl.EllipseClassifier]
XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def ball(n=200, d=2, seed=0):
    X = np.random.default_rng(seed).uniform(-2, 2, (n, d))
    distance = np.linalg.norm(X - 0.3, axis=1) / np.sqrt(d)
    keep = np.abs(distance - 1) > 0.03
    return X[keep], distance[keep] < 1


X, y = ball()
NOISY = y ^ (np.arange(len(y)) % 15 == 0)


def test_the_textbook_mistake_bound():
    found = mistake_bound([[100], [102]], [0, 1])
    assert (found.radius**2, found.margin**-2, found.bound) == approx((10_405, 10_202, 10_405 * 10_202))
    assert 10_405 < dl.Perceptron().fit([[100], [102]], [0, 1]).n_mistakes_ == 20_303 < found.bound


@given(st.integers(0, 10**6), st.integers(1, 4), st.booleans(), st.permutations(range(12)))
def test_the_perceptron_keeps_to_the_bound_in_any_order(seed, d, intercept, order):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(12, d)) * 10.0 ** rng.integers(-1, 2)
    scores = (rows - intercept * rows.mean(axis=0)) @ rng.normal(size=d)
    assume(0 < (scores > 0).sum() < 12 and np.abs(scores).min() > 0.02 * np.abs(scores).max())
    bound = mistake_bound(rows, scores > 0, fit_intercept=intercept).bound
    assert dl.Perceptron(fit_intercept=intercept).fit(rows[order], scores[order] > 0).n_mistakes_ <= bound


@pytest.mark.parametrize("n", [2, 3, 7])
def test_the_bound_is_met_by_orthogonal_rows(n):
    rows, labels = sp.csr_array(0.3 * np.eye(n)), np.arange(n) % 2
    bound = mistake_bound(rows, labels, fit_intercept=False).bound
    assert dl.Perceptron(fit_intercept=False).fit(rows, labels).n_mistakes_ == n <= bound == approx(n)


@pytest.mark.parametrize(("middle", "half"), [(1e6, 1), (1e8, 1), (0, 1e-9), (3e9, 1e9), (1e-6, 1e-7)])
def test_the_margin_at_any_scale(middle, half):
    found = mistake_bound([[middle - half], [middle + half]], [0, 1])
    assert found.margin == approx(half / np.hypot(1, middle), rel=1e-5, abs=0)


def test_xor_has_no_bound_until_it_is_lifted():
    with pytest.raises(dl.InfeasibleError):
        mistake_bound(*XOR)
    assert mistake_bound(EllipseLift().fit_transform(XOR[0]), XOR[1]).margin > 0
    assert dl.EllipseClassifier().fit(*XOR).score(*XOR) == 1
    with pytest.raises(dl.InfeasibleError):
        dl.CircleClassifier().fit(*XOR)


def test_the_ellipse_lift_is_the_quadratic_kernel():
    rows = ball(d=3)[0]
    lifted = EllipseLift(center=False, linear=False).fit_transform(rows)
    assert lifted @ lifted.T == approx((rows @ rows.T) ** 2)


@pytest.mark.parametrize(("lift", "last"), [(CircleLift, ["squared_norm"]), (EllipseLift, ["a^2", "a b", "b^2"])])
def test_lifts_in_a_pipeline_far_from_the_origin(lift, last):
    frame = pd.DataFrame(X + 1e9, columns=["a", "b"])
    model = make_pipeline(lift().set_output(transform="pandas"), dl.HardMarginSVM()).fit(frame, y)
    assert model.score(frame, y) == 1 and list(model[-1].feature_names_in_) == ["a", "b", *last]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [1, 2, 5])
def test_the_fitted_arrays_enclose_the_class(shape, d):
    rows, inside = ball(d=d)
    model = shape().fit(rows, inside)
    matrix = model.matrix_ if shape is dl.EllipseClassifier else np.eye(d) / model.radius_**2
    offsets = rows - model.center_
    assert np.linalg.eigvalsh(matrix).min() > 0 and model.solution_.status == "optimal"
    assert (((offsets @ matrix * offsets).sum(axis=1) < 1) == inside).all() and model.score(rows, inside) == 1
    assert model.center_ == approx(np.full(d, 0.3), abs=0.3)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("C", "labels"), [(None, y), (1.0, NOISY)])
def test_position_and_size_do_not_matter(shape, C, labels):
    expected = shape(C).fit(X, labels)
    for scale, shift in [(1, 1e9), (1e-90, 0), (1e90, 1e92), (1e-4, -1e3)]:
        model = shape(C).fit(X * scale + shift, labels)
        assert (model.center_ - shift) / scale == approx(expected.center_, abs=1e-3)
        assert (model.predict(X * scale + shift) == expected.predict(X)).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X, X[:, 0] > 0),
        (X, np.arange(len(X)) == 3),
        (np.vstack([X, [1e6, 0]]), np.append(y, False)),
        (np.vstack([X, X[~y] * 1e4]), np.append(y, y[~y])),
        (np.where(y[:, None], X * 1e-8, X), y),
        (np.column_stack([X, np.full(len(X), 0.1), X[:, 0], X[:, 1]]), y),
    ],
    ids=["half-plane", "one row", "outlier", "far crowd", "speck", "redundant columns"],
)
def test_awkward_data_is_enclosed(shape, rows, labels):
    assert shape().fit(rows, labels).score(rows, labels) == 1


def test_a_thin_slanted_ellipse_in_mixed_units():
    rows = X @ [[1, 1], [0, 1e-4]] * [1e-6, 1e7]
    assert dl.EllipseClassifier().fit(rows, y).score(rows, y) == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_class_that_lies_outside_is_refused_and_the_last_fit_stays(shape):
    model = shape().fit(X, y)
    with pytest.raises(dl.InfeasibleError, match="lies inside") as caught:
        model.fit(X, ~y)
    rows = caught.value.conflict.rows
    with pytest.raises(dl.InfeasibleError):
        model.fit(X[rows], ~y[rows])
    with pytest.raises(dl.UnboundedError, match="half-space"):
        model.set_params(C=1.0).fit(X, ~y)
    assert model.score(X, y) == 1


@pytest.mark.parametrize("shape", SHAPES)
def test_a_soft_fit_with_nothing_to_enclose_is_refused(shape):
    with pytest.raises(dl.UnboundedError, match="degenerates"):
        shape(1.0).fit([[1, 1], [1, 1]], [0, 1])
    with pytest.raises(ValueError, match="empty"):
        shape(1e-4).fit(X, NOISY)


def test_far_rows_join_when_the_ball_would_hold_them():
    rows = np.array([[-1, 0], [1, 0], [0, 1e-3], [0, 0.02], [0, -60], [0, -1e5]])
    labels = np.arange(6) < 3
    assert dl.CircleClassifier().fit(rows, labels).score(rows, labels) == 1


def test_a_soft_circle_is_the_svm_on_the_lift():
    lifted = dl.CircleClassifier(2.0).program(X, NOISY).X
    svm = SVC(C=2.0, kernel="linear", tol=1e-9).fit(lifted, NOISY)
    assert (dl.CircleClassifier(2.0, solver="osqp").fit(X, NOISY).predict(X) == svm.predict(lifted)).all()


def test_a_hard_ellipse_matches_cvxpy():
    u = dl.EllipseClassifier().program(X, y).X[:, :2]
    Q, a, b = cp.Variable((2, 2), symmetric=True), cp.Variable(2), cp.Variable()
    margins = cp.multiply(2.0 * y - 1, b + u @ a - cp.sum(cp.multiply(u @ Q, u), axis=1))
    best = cp.Problem(cp.Minimize(cp.sum_squares(Q) + cp.sum_squares(a)), [margins >= 1, Q >> np.eye(2)])
    assert 2 * dl.EllipseClassifier().fit(X, y).solution_.objective == approx(best.solve("CLARABEL"), rel=1e-5)


def test_a_soft_ellipse_stays_bounded_along_an_irrelevant_column():
    model = dl.EllipseClassifier(10.0).fit(X, np.abs(X[:, 0]) < 1)
    assert np.linalg.eigvalsh(model.matrix_).min() > 0 and model.score(X, np.abs(X[:, 0]) < 1) > 0.95


@pytest.mark.parametrize("shape", SHAPES)
def test_weights_and_constraints(shape):
    assert shape().fit(X, NOISY, sample_weight=y == NOISY).score(X, y) == 1
    counts = np.arange(len(X)) % 3
    repeated = shape(1.0).fit(X.repeat(counts, axis=0), NOISY.repeat(counts))
    assert shape(1.0).fit(X, NOISY, counts).decision_function(X) == approx(repeated.decision_function(X), abs=1e-4)
    held = shape(1.0, constraints=lambda p: p.margins(rows=p.y > 0) >= 1).fit(X, y)
    assert held.predict(X[y]).all()


@pytest.mark.parametrize(
    ("model", "rows", "words"),
    [
        (dl.CircleClassifier(0), X, "C must be"),
        (dl.CircleClassifier(), X * np.nan, "NaN"),
        (dl.EllipseClassifier(), np.tile(X, 26), "at most 50"),
        (dl.CircleClassifier(), sp.csr_array((len(X), 2 * 10**6)), "limit"),
        (CircleLift(center="yes"), X, "True or False"),
    ],
)
def test_refusals(model, rows, words):
    with pytest.raises(ValueError, match=words):
        model.fit(rows, y)


def has_no_shape(error):
    if error is None:
        return False
    is_refusal = isinstance(error, dl.InfeasibleError | dl.UnboundedError) or "is empty: at this C" in str(error)
    return is_refusal or has_no_shape(error.__context__)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator", [CircleLift(), EllipseLift(), dl.CircleClassifier(), *(shape(10.0) for shape in SHAPES)], ids=repr
)
@pytest.mark.slow
def test_scikit_learn_checks(estimator):
    """Some checks fit on random labels, which no ball or ellipsoid describes."""
    failures, refused, passed = {}, 0, 0
    for instance, check in estimator_checks_generator(estimator):
        try:
            check(instance)
            passed += 1
        except Exception as error:
            refused += has_no_shape(error)
            if type(error).__name__ != "SkipTest" and not has_no_shape(error):
                failures[getattr(check, "func", check).__name__] = repr(error)[:400]
    assert failures == {} and passed > refused
