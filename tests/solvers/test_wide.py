"""The wide path, against hand-written CVXPY and scikit-learn."""

import gzip
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import declarative_learn as dl
from declarative_learn.solvers.base import Solver
from declarative_learn.solvers.wide import solver
from declarative_learn.solvers.wide.solver import WidePath


class Exponential(dl.Loss):
    def value(self, margins):
        return np.exp(-margins)

    def derivative(self, margins):
        return -np.exp(-margins)

    def curvature(self, margins):
        return np.exp(-margins)

    def expression(self, margins):
        return cp.exp(-margins)


LOSSES = {
    "logistic": lambda m: cp.logistic(-m),
    "hinge": lambda m: cp.pos(1 - m),
    "squared_hinge": lambda m: cp.square(cp.pos(1 - m)),
    "squared": lambda m: cp.square(1 - m),
    "own": lambda m: cp.exp(-m),
}
CONSTRAINTS = {
    "signs": lambda w, b, scores, y: [w[10:30] >= 0, w[30:40] <= 0],
    "box": lambda w, b, scores, y: [w[40:50] >= 0.05, w[40:55] <= 0.1, w[55] == -0.2],
    "sum": lambda w, b, scores, y: [cp.sum(w[:20]) == 1],
    "monotone": lambda w, b, scores, y: [w[1:6] >= w[:5]],
    "covariance": lambda w, b, scores, y: [cp.abs((y - y.mean()) / len(y) @ scores) <= 0.1],
    "rows": lambda w, b, scores, y: [cp.multiply(y[:3], scores[:3]) >= 1.5],
    "intercept": lambda w, b, scores, y: [b + w[60] >= 0.3],
}


def words(seed, n, d, per_row=15):
    """Counts with a few common columns and many rare ones, and labels of ±1 that follow them."""
    rng = np.random.default_rng(seed)
    columns = (d * rng.random(n * per_row) ** 2.5).astype(int)
    X = sp.csr_array((np.ones(len(columns)), (np.repeat(np.arange(n), per_row), columns)), shape=(n, d))
    scores = X @ rng.normal(size=d) + rng.normal(size=n)
    return X, np.where(scores > np.quantile(scores, 0.6), 1.0, -1.0)


class NamedWidePath(WidePath, Solver):
    """Only a `Solver` can be asked for. It gets the form that "auto" gives the wide path."""

    expands_losses = False


def wide_only(p):
    """Named, so that no other route can cover for it."""
    solution = p.solve(solver=NamedWidePath())
    assert solution.status == "optimal", solution.message
    return solution


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    loss=st.sampled_from(list(LOSSES)),
    C=st.sampled_from([0.05, 1.0, 100.0]),
    l1_ratio=st.sampled_from([0.0, 0.0, 0.5, 1.0]),
    chosen=st.sets(st.sampled_from(list(CONSTRAINTS)), max_size=3),
    dense=st.booleans(),
    intercept=st.booleans(),
    weighted=st.booleans(),
)
@pytest.mark.slow
def test_agrees_with_hand_written_cvxpy(seed, loss, C, l1_ratio, chosen, dense, intercept, weighted):
    X, y = words(seed, 40, 120)
    rng = np.random.default_rng(seed)
    X = X.toarray() + rng.normal(1.0, 0.3, X.shape) if dense else X
    weights = rng.integers(0, 4, 40).astype(float) if weighted else np.ones(40)

    w, b = cp.Variable(120), cp.Variable() if intercept else 0.0
    penalty = (1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.norm1(w)
    total = weights[weights > 0] @ LOSSES[loss](cp.multiply(y, X @ w + b)[weights > 0])
    stated = [c for name in sorted(chosen) for c in CONSTRAINTS[name](w, b, X @ w + b, y)]
    expected = cp.Problem(cp.Minimize(penalty + C * total), stated).solve(cp.CLARABEL)

    p = dl.Program(X, y, sample_weight=weights, fit_intercept=intercept)
    p.minimize(p.penalty(l1_ratio) + C * p.loss(Exponential() if loss == "own" else loss))
    for name in sorted(chosen):
        p.subject_to(CONSTRAINTS[name](p.w, p.b, p.scores(), y), name=name)
    assert wide_only(p).objective == pytest.approx(expected, rel=3e-6)


@pytest.mark.parametrize("ascent", [True, False])
def test_hard_margin_by_each_method(ascent, monkeypatch):
    X, y = words(1, 100, 700)
    if not ascent:
        monkeypatch.setattr(solver, "can_ascend", lambda problem: False)
    model = dl.HardMarginSVM(constraints=lambda p: p.w[:20] >= 0).fit(X, y)
    w, b = cp.Variable(700), cp.Variable()
    expected = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(y, X @ w + b) >= 1, w[:20] >= 0]).solve()
    assert model.solution_.solver.startswith("wide path")
    assert model.solution_.objective == pytest.approx(expected, rel=2e-6)
    assert model.coef_[0, :20].min() >= 0


@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_l1_hinge_as_a_sparse_lp(n_classes, monkeypatch):
    monkeypatch.setattr(solver, "dense_step_cost", lambda problem: np.inf)
    monkeypatch.setattr(solver, "descend", None)  # so that nothing can cover for it
    X, _ = words(6, 90, 700)
    y = np.random.default_rng(0).integers(n_classes, size=90)
    p = dl.SoftMarginSVM(3, l1_ratio=1, constraints=lambda p: [p.w[:9] >= 0.1, p.w[9:20] <= 0]).program(X, y)
    assert wide_only(p).objective == pytest.approx(p.to_cvxpy().solve(cp.CLARABEL), rel=2e-6)


def test_l1_logistic_is_proved_at_a_tight_tolerance():
    X, y = words(7, 400, 3_000)
    s = dl.LogisticRegression(l1_ratio=1).program(X, y).solve(NamedWidePath(), tol=1e-8)
    assert s.status == "optimal"
    assert s.objective == pytest.approx(np.abs(s.w).sum() + np.logaddexp(0, -y * (X @ s.w + s.b)).sum())


def test_separator():
    X, y = words(2, 100, 700)
    model = dl.LinearSeparator().fit(X, y)
    assert model.solution_.solver.startswith("wide path")
    assert (y * model.decision_function(X)).min() >= 1 - 1e-7


def test_hands_over_where_there_is_no_answer():
    X, y = words(3, 60, 700)
    with pytest.raises(dl.InfeasibleError):
        dl.HardMarginSVM().fit(sp.vstack([X, X[:1]]), np.append(y, -y[0]))


def test_leaves_cones_to_other_routes():
    X, y = words(4, 30, 2_100)
    solution = dl.SoftMarginSVM(constraints=lambda p: cp.norm(p.w[:5]) <= p.w[5]).fit(X, y).solution_
    assert solution.status == "optimal"
    assert not solution.solver.startswith("wide path")


def test_stops_at_the_time_limit_and_reports(capsys):
    p = dl.Program(*words(5, 300, 3_000))
    p.minimize(p.penalty() + p.loss("hinge"))
    solution = p.solve(time_limit=1e-9, verbose=True)
    assert solution.status == "feasible"
    assert solution.solver_status == "time limit"
    assert "sweep" in capsys.readouterr().out


def test_sparse_rows_stay_sparse_and_unchanged():
    X, y = words(6, 2_000, 50_000)
    before = X.copy()
    dl.LogisticRegression().fit(X[:100], y[:100])  # compiling is not to be counted
    tracemalloc.start()
    model = dl.LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.solution_.solver.startswith("wide path")
    assert peak < 2_000 * 50_000 * 8 / 10
    assert (before != X).nnz == 0


def test_reuters_against_scikit_learn(data_folder):
    with gzip.open(data_folder / "text" / "r8-train-all-terms.txt.gz", "rt") as lines:
        topics, texts = zip(*(line.split("\t") for line in lines), strict=True)
    X, y = TfidfVectorizer().fit_transform(texts), np.array(topics) == "earn"
    ours, theirs = dl.LogisticRegression().fit(X, y), LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y)
    assert ours.solution_.solver.startswith("wide path")
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=2e-3)


@pytest.mark.parametrize("loss", ["logistic", "hinge"])
@pytest.mark.parametrize(("C", "intercept", "weighted"), [(0.3, True, True), (30.0, True, False), (1.0, False, True)])
def test_ascent_by_row_on_many_classes(loss, C, intercept, weighted, monkeypatch):
    X, _ = words(3, 50, 150)
    rng = np.random.default_rng(3)
    y, weights = np.arange(50) % 4, rng.integers(0, 4, 50).astype(float) if weighted else np.ones(50)
    W, b, own = cp.Variable((150, 4)), cp.Variable((1, 4)) if intercept else 0.0, np.eye(4)[y]
    scores = X @ W + b
    worst = cp.log_sum_exp(scores, axis=1) if loss == "logistic" else cp.max(scores + 1 - own, axis=1)
    total = weights @ (worst - cp.sum(cp.multiply(own, scores), axis=1))
    expected = cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + C * total)).solve(cp.CLARABEL, canon_backend="SCIPY")

    monkeypatch.delattr(solver, "descend")
    p = dl.Program(X, y, sample_weight=weights, fit_intercept=intercept)
    p.minimize(p.penalty() + C * p.loss(loss))
    assert wide_only(p).objective == pytest.approx(expected, rel=2e-6)
