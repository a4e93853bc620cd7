"""Kernels, against scikit-learn, explicit feature maps and published tables."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file, make_moons
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from support import XOR, exact_solvers, noisy

import declarative_learn as dl
from declarative_learn.constraints import MinRecall, Sign
from declarative_learn.data.kernels import RBF, Linear, Polynomial
from declarative_learn.solvers.kernel import cache

X, y = make_moons(70, noise=0.3, random_state=0)
NEW = np.random.default_rng(1).standard_normal((30, 2))


def squares(X):
    return np.column_stack([X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2])


@pytest.mark.parametrize("solver", exact_solvers("QUADRATIC"))
@pytest.mark.parametrize("options", [{"kernel": "rbf"}, {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"}])
def test_every_backend_matches_svc(solver, options):
    ours, theirs = dl.SoftMarginSVM(2.0, solver=solver, **options).fit(X, y), SVC(C=2.0, tol=1e-9, **options).fit(X, y)
    assert ours.solution_.status == "optimal"
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-3)
    assert ours.support_.tolist() == sorted(theirs.support_)
    assert ours.dual_coef_[0] == pytest.approx(theirs.dual_coef_[0, np.argsort(theirs.support_)], abs=1e-3)
    assert np.array_equal(ours.support_vectors_, X[ours.support_])
    assert not hasattr(ours, "coef_")


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("model", [dl.SoftMarginSVM, dl.LogisticRegression])
@pytest.mark.parametrize(
    "rule",
    [None, lambda p: p.margins([0, 1]) >= 0.5, lambda p: cp.sum(p.scores()) <= -5, lambda p: p.penalty() <= 0.01],
)
def test_a_kernel_is_its_feature_map(model, rule, fit_intercept):
    shared = {"constraints": rule, "fit_intercept": fit_intercept}
    weights = np.arange(len(y)) % 3
    ours = model(kernel=Polynomial(2), **shared).fit(X, y, weights)
    lifted = model(**shared).fit(squares(X), y, weights)
    assert ours.solution_.status == "optimal"
    assert ours.solution_.objective == pytest.approx(lifted.solution_.objective, rel=1e-6)
    assert ours.decision_function(NEW) == pytest.approx(lifted.decision_function(squares(NEW)), abs=1e-3)


def test_the_kernel_perceptron_makes_the_textbook_mistakes():
    K, signs, counts = rbf_kernel(X, gamma=8) + 1, 2.0 * y - 1, np.zeros(len(y))
    while (signs * (K @ (signs * counts)) <= 0).any():
        for i in range(len(y)):
            counts[i] += signs[i] * (K[i] @ (signs * counts)) <= 0
    model = dl.Perceptron(kernel="rbf", gamma=8).fit(X, y)
    assert model.n_mistakes_ == counts.sum()
    assert np.array_equal(model.predict(NEW), (rbf_kernel(NEW, X, gamma=8) + 1) @ (signs * counts) > 0)


def test_xor_needs_a_kernel_and_a_contradiction_defeats_any():
    assert dl.HardMarginSVM(kernel="poly", degree=2, coef0=1).fit(*XOR).score(*XOR) == 1
    with pytest.raises(dl.InfeasibleError) as caught:
        dl.HardMarginSVM(kernel="rbf").fit(np.vstack([XOR[0], XOR[0][:1]]), [*XOR[1], 1])
    assert caught.value.conflict.rows == [0, 4]


def test_objects_callables_and_matrices_agree():
    kernel = 2 * RBF(0.5) + Polynomial(2, coef0=1) * Linear() / 4 + 1

    def by_hand(A, B):
        return 2 * rbf_kernel(A, B, gamma=0.5) + polynomial_kernel(A, B, 2, 1, 1) * (A @ B.T) / 4 + 1

    expected = SVC(kernel=by_hand, tol=1e-9).fit(X, y).decision_function(NEW)
    for given, train, test in [
        (kernel, X, NEW),
        (kernel, sp.csr_array(X), sp.csr_array(NEW)),
        (by_hand, X, NEW),
        (lambda A, B: by_hand(A, B).astype(np.float32), X, NEW),
        ("precomputed", by_hand(X, X), by_hand(NEW, X)),
    ]:
        assert dl.SoftMarginSVM(kernel=given).fit(train, y).decision_function(test) == pytest.approx(expected, abs=1e-3)
    assert cross_val_score(dl.SoftMarginSVM(kernel="precomputed"), by_hand(X, X), y, cv=2).mean() > 0.7
    model = dl.LogisticRegression(kernel=kernel).fit(X, y)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(NEW), model.predict_proba(NEW))


def test_rbf_far_from_the_origin():
    near, far = (dl.SoftMarginSVM(kernel=RBF()).fit(X + shift, y).decision_function(NEW + shift) for shift in (0, 1e8))
    assert far == pytest.approx(near, abs=1e-5)


def test_rates_hold_under_a_kernel():
    assert dl.SoftMarginSVM(kernel="rbf", constraints=MinRecall(1.0)).fit(X, y).predict(X)[y == 1].all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": lambda A, B: -rbf_kernel(A, B)}, "Mercer.*eigenvalue"),
        ({"kernel": lambda A, B: np.abs(A[:, :1] - B[:, 0])}, "Mercer"),
        ({"kernel": lambda A, B: A @ B.T + A[:, :1]}, "Mercer.*symmetric"),
        ({"kernel": "sigmoid", "gamma": 2}, "Mercer"),
        ({"kernel": lambda A, B: 1.0}, "two matrices"),
        ({"kernel": "rfb"}, "Did you mean 'rbf'"),
        ({"kernel": "rbf", "gamma": -1}, "gamma"),
        ({"kernel": "poly", "degree": 2.5}, "degree"),
        ({"kernel": "poly", "degree": 900, "gamma": 10}, "infinity"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "rbf", "l1_ratio": 0.5}, "Under a kernel"),
        ({"kernel": "rbf", "constraints": Sign(positive=[0])}, "Under a kernel"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        dl.SoftMarginSVM(**options).fit(X, y)


def test_a_huge_gram_matrix_is_refused_and_a_negative_multiple_too():
    with pytest.raises(ValueError, match="320.0 GB of memory"):
        dl.LogisticRegression(kernel="rbf").fit(*noisy(200_000, 2))
    with pytest.raises(ValueError, match="positive"):
        -1 * RBF()


def test_the_working_set_with_a_cache_too_small(monkeypatch):
    X, y = make_moons(2500, noise=0.4, random_state=0)
    monkeypatch.setattr(cache, "CACHE_BYTES", 8 * 2500 * 20)
    ours = dl.SoftMarginSVM(kernel="rbf", gamma=5).fit(X, y)
    assert ours.solution_.solver.startswith("kernel working set")
    assert ours.solution_.status == "optimal"
    theirs = SVC(gamma=5, tol=1e-7).fit(X, y)
    assert ours.decision_function(NEW) == pytest.approx(theirs.decision_function(NEW), abs=1e-3)


@pytest.mark.parametrize("solver", exact_solvers("QUADRATIC"))
@pytest.mark.parametrize("scale", [1, 1000])
def test_the_dual(solver, scale):
    steps = np.r_[1:21, -1:-21:-1]
    X, y = scale * np.column_stack([steps, steps]), np.sign(steps)
    by_hand, a = dl.Program(X, y), cp.Variable(40)
    by_hand.maximize(cp.sum(a) - 0.5 * cp.quad_form(a, X @ X.T * np.outer(y, y)))
    by_hand.subject_to(a >= 0, y @ a == 0)
    for p, alpha in (dl.HardMarginSVM().dual_program(X, y), (by_hand, a)):
        s = p.solve(solver)
        assert (p.kind, s.status) == ("QP", "optimal")
        assert s.objective * scale**2 == pytest.approx(0.25, rel=1e-6)
        assert s.value(alpha) * scale**2 == pytest.approx(0.25 * (np.abs(steps) == 1), abs=1e-5)


def test_the_dual_meets_the_primal_and_both_print():
    model = dl.SoftMarginSVM(3.0, kernel=RBF(2.0))
    dual, _ = model.dual_program(X, y)
    assert dual.solve().objective == pytest.approx(model.fit(X, y).solution_.objective, rel=1e-6)
    assert model.program(X, y).to_cvxpy().solve("CLARABEL") == pytest.approx(model.solution_.objective, rel=1e-6)
    assert "Σ α - 0.5 αᵀ Q α" in str(dual)
    assert "yᵢ(w·φ(xᵢ) + b) >= 1 - ξᵢ" in str(model.program(X, y))


@pytest.mark.parametrize("model", [dl.SoftMarginSVM, dl.LogisticRegression])
def test_scikit_learn_checks(model):
    check_estimator(model(kernel="rbf", gamma=0.5), on_skip=None)


def test_heart_scale(data_folder):
    X, y = load_svmlight_file(data_folder / "libsvm/heart_scale")
    model = dl.SoftMarginSVM(kernel="rbf", gamma="auto").fit(X, y)
    assert model.solution_.objective == pytest.approx(100.877288, abs=1e-4)
    assert model.intercept_[0] == pytest.approx(-0.424462, abs=1e-3)
    at_limit = np.isclose(np.abs(model.dual_coef_), 1).sum()
    assert (len(model.support_), at_limit, (model.predict(X) == y).sum()) == (132, 107, 234)


@pytest.mark.parametrize(
    ("options", "train", "test", "support"),
    [
        ({"C": 1e4}, 0.270, 0.28785, 124),
        ({"C": 0.01}, 0.260, 0.29992, 168),
        ({"kernel": "poly", "degree": 4, "gamma": 1, "coef0": 1}, 0.180, 0.24545, 111),  # SVC has 110 until tol=1e-7
        ({"kernel": "rbf", "gamma": 1}, 0.160, 0.21819, 116),
    ],
)
def test_esl_mixture(data_folder, options, train, test, support):
    rows, lattice = (pd.read_csv(data_folder / f"tabular/esl_mixture/{name}.csv") for name in ("mixture", "lattice"))
    model = dl.SoftMarginSVM(**options).fit(rows[["x1", "x2"]], rows["y"])
    wrong = np.where(model.predict(lattice[["x1", "x2"]]) == 1, 1 - lattice["prob"], lattice["prob"])
    assert 1 - model.score(rows[["x1", "x2"]], rows["y"]) == pytest.approx(train)
    assert wrong @ lattice["marginal"] == pytest.approx(test, abs=2e-4)
    assert len(model.support_) == support


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_no_kernel_separates_equal_rows(solver, form):
    with pytest.raises(dl.InfeasibleError, match="equal rows") as raised:
        dl.HardMarginSVM(kernel="rbf", solver=solver).fit(form(np.vstack([X, X[5]])), np.append(y, 1 - y[5]))
    assert raised.value.conflict.rows == [5, 70]


@pytest.mark.parametrize("gamma", [1e-3, 1e-2, 0.1])
def test_distinct_rows_are_never_called_inseparable_under_rbf(gamma):
    X, y = make_moons(150, noise=0.3, random_state=0)
    p = dl.HardMarginSVM(kernel="rbf", gamma=gamma).program(X, y)
    s = p.solve()
    assert s.status != "infeasible"
    if s.row_coef is not None:
        margins = p.y * (rbf_kernel(X, gamma=gamma) @ s.row_coef + s.b)
        assert margins.min() > 0.99 or s.violation > 1e-6


@pytest.mark.parametrize(
    "model",
    [
        dl.SoftMarginSVM(np.inf, kernel="poly", degree=2),
        dl.SoftMarginSVM(kernel="rbf", gamma=1.0, constraints=lambda p: p.penalty() <= 2),
        dl.Perceptron(kernel="rbf", gamma=20.0),
    ],
)
def test_the_support_vectors_give_the_scores(model):
    model.fit(X, y)
    K = (
        polynomial_kernel(NEW, X, 2, 1 / (2 * X.var()), 0)
        if model.kernel == "poly"
        else rbf_kernel(NEW, X, model.gamma)
    )
    scores = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert scores == pytest.approx(model.decision_function(NEW), abs=1e-3)


def test_the_kernel_perceptron_keeps_the_rows_that_it_got_wrong():
    K, signs, counts = rbf_kernel(X, gamma=20.0) + 1, 2 * y - 1, np.zeros(len(y))
    for i in np.tile(np.arange(len(y)), 200):
        counts[i] += signs[i] * (K[i] @ (counts * signs)) <= 0
    model = dl.Perceptron(kernel="rbf", gamma=20.0).fit(X, y)
    assert model.support_.tolist() == np.flatnonzero(counts).tolist()
    assert model.n_mistakes_ == counts.sum()


def test_sparse_rows_far_from_the_origin():
    near = np.column_stack([X, np.arange(len(X)) % 5 == 0])
    far = sp.csr_array(near + [1e8, 1e8, 0])
    ours = dl.SoftMarginSVM(kernel="rbf", gamma=1.0).fit(far, y).decision_function(far)
    assert ours == pytest.approx(SVC(gamma=1.0, tol=1e-9).fit(near, y).decision_function(near), abs=1e-4)
