"""The short cuts that only tall data takes, against the optimality conditions and scikit-learn."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from support import noisy

import declarative_learn as dl
from declarative_learn.data.design import Design
from declarative_learn.solvers.newton import fast_path
from declarative_learn.solvers.newton.submodel import Submodel
from declarative_learn.verify import repair


def with_rare_columns(n, d):
    """Each of the last three columns marks a few rows, and those of the very last are all positive."""
    X, y = noisy(n, d, noise=2.0)
    X[:, -3:] = np.arange(n)[:, None] % (400, 1_500, 2_500) == (1, 2, 3)
    y[X[:, -1] == 1] = 1
    return X, y


@pytest.fixture
def finished_on(monkeypatch):
    """The number of rows in each program that is solved exactly."""
    counts, finish = [], fast_path._finish
    monkeypatch.setattr(fast_path, "_finish", lambda *a: counts.append(a[1].design.n_rows) or finish(*a))
    return counts


@pytest.mark.parametrize("make", [lambda n, d: noisy(n, d, noise=2.0), with_rare_columns], ids=["plain", "rare"])
@pytest.mark.parametrize("floor", [-np.inf, 0.1])
def test_multipliers_found_on_the_near_rows_hold_for_all(make, floor, finished_on):
    (X, y), weights = make(110_000, 20), 1.0 + np.arange(110_000) % 3
    model = dl.SoftMarginSVM(C=0.5, constraints=None if floor < 0 else lambda p: p.w[:6] >= floor)
    s = model.fit(X, y, sample_weight=weights).solution_
    assert s.status == "optimal" and s.solver.startswith("fast path") and finished_on[-1] < len(X) / 4
    alpha, pull = s.row_duals, (s.row_duals * y) @ X
    assert alpha.min() >= 0 and (alpha <= 0.5 * weights).all() and alpha @ y == approx(0, abs=1e-6)
    w = np.append(np.maximum(pull[:6], floor), pull[6:])
    primal = s.w @ s.w / 2 + 0.5 * weights @ np.maximum(1 - y * (X @ s.w + s.b), 0)
    assert primal == approx(alpha.sum() + w @ w / 2 - w @ pull, rel=1e-8)


@pytest.mark.parametrize("q", [0.05, 0.9])
def test_an_outer_quantile_takes_few_steps(q):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 8))
    y = X.sum(axis=1) + 0.1 * rng.normal(size=len(X))
    model = dl.LinearRegression(dl.losses.Quantile(q)).fit(X, y)
    residuals = y - model.predict(X)
    assert np.mean(residuals < -1e-9) <= q <= np.mean(residuals < 1e-9)
    assert model.solution_.status == "optimal" and model.solution_.iterations <= 18


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_rare_columns_cost_few_whole_hessians(container, monkeypatch):
    (X, y), rows, gram = with_rare_columns(7_500, 20), [], Design.gram
    monkeypatch.setattr(Design, "gram", lambda *a: rows.append(np.count_nonzero(a[1])) or gram(*a))
    model = dl.LogisticRegression(C=100).fit(container(X), y)
    expected = LogisticRegression(C=100, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert model.predict_proba(X) == approx(expected.predict_proba(X), abs=1e-4)
    assert model.solution_.solver.startswith("fast path") and rows[-1] < len(X) / 8


def test_a_start_from_a_sample_is_as_good_for_a_mean_as_for_a_sum():
    X, y = noisy(40_000, 10)
    steps = []
    for factor in (1.0, 1 / len(X)):
        p = dl.Program(X, y)
        p.minimize(factor * (p.loss("logistic") + cp.sum_squares(p.w)))
        steps.append(p.solve().iterations)
    assert steps[0] == steps[1]


def test_under_l1_a_rare_weight_goes_all_the_way_down_the_tail():
    X, y = with_rare_columns(7_500, 6)
    model = dl.LogisticRegression(C=1e4, l1_ratio=1).fit(X, y, sample_weight=np.where(X[:, -3:].any(axis=1), 1, 100))
    assert model.solution_.status == "optimal" and model.solution_.solver.startswith("fast path")
    assert 1e4 * model.predict_proba(X[X[:, -1] == 1])[:, 0].sum() == approx(1, rel=0.05)  # the L1 term's own slope


@pytest.mark.parametrize("limit", [70, 1_000])
def test_a_tail_with_no_end_is_not_followed_past_what_can_be_proved(limit):
    X, y = load_iris(return_X_y=True)
    model = dl.LogisticRegression(C=np.inf, constraints=lambda p: cp.abs(p.w) <= limit).fit(X, y)
    rest = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(X[50:], y[50:])  # setosa is separable
    assert model.solution_.status == "optimal"
    assert model.predict_proba(X[50:])[:, 1:] == approx(rest.predict_proba(X[50:]), abs=1e-3)


def in_groups(n, seed):
    """Targets, and columns that mark groups of 5, 10 or 20 rows, in which a 0.8 quantile falls between two."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(7), [5, 5, 10, 10, 20, 20, n - 70])
    X = np.column_stack([rng.normal(size=(n, 14)), groups[:, None] == np.arange(6)])
    return X, X @ rng.normal(size=20) + 2 * rng.normal(size=n), groups


@pytest.mark.parametrize(("n", "seed"), [(8_000, 0), (110_000, 1), (110_000, 7)])
def test_a_quantile_with_small_groups_is_solved_and_proved_on_few_rows(n, seed, monkeypatch):
    (X, y, groups), kept, exact, add_rows = in_groups(n, seed), [], [], Submodel.add_rows
    monkeypatch.setattr(Submodel, "add_rows", lambda *a: kept.append(len(a[2])) or add_rows(*a))
    run = repair.Repair.run
    monkeypatch.setattr(repair.Repair, "run", lambda *a: exact.append(a[0]._exactly) or run(*a))
    model = dl.LinearRegression(dl.losses.Quantile(0.8)).fit(X, y)
    assert model.solution_.status == "optimal" and max(kept) < 1_200 and not any(exact)
    residuals = y - model.predict(X)
    for group in range(7):
        assert np.mean(residuals[groups == group] < -1e-9) <= 0.8 <= np.mean(residuals[groups == group] < 1e-9)


@pytest.mark.parametrize("seed", [6, 10, 17])
def test_the_rows_that_hold_a_rare_weight_are_found_without_taking_all(seed, monkeypatch):
    (X, y, _), kept, add_rows = in_groups(3_000, seed), [], Submodel.add_rows
    monkeypatch.setattr(Submodel, "add_rows", lambda *a: kept.append(len(a[2])) or add_rows(*a))
    s = dl.SoftMarginSVM(C=100, l1_ratio=1).fit(X, y > 0).solution_
    assert s.status == "optimal" and max(kept) < 1_200
    signs, alpha = np.sign(y), s.row_duals
    assert alpha.min() >= 0 and alpha.max() <= 100 and alpha @ signs == approx(0, abs=1e-6)
    assert np.abs((alpha * signs) @ X).max() <= 1 + 1e-6
    assert np.abs(s.w).sum() + 100 * np.maximum(1 - signs * (X @ s.w + s.b), 0).sum() == approx(alpha.sum(), rel=1e-6)
