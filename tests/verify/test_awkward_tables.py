"""Far cells, timestamps, raw powers and collinear columns: solved and proved, or refused with the cause."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from awkward import (
    LONG,
    START,
    TIMES,
    TWINS,
    WAVE,
    YEAR,
    X,
    exact_objective,
    exact_scores,
    powers_of_year,
    with_far_cell,
    y,
)
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from support import noisy, optimum

import declarative_learn as dl
from declarative_learn.constraints import Sign


@pytest.mark.parametrize("stored", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("table", "model", "known"),
    [
        (with_far_cell(1e10), dl.SoftMarginSVM(), 67.634578),
        (with_far_cell(1e10), dl.LogisticRegression(constraints=Sign(positive=[2])), 66.309128),
        (with_far_cell(999999999), dl.LogisticRegression(), 66.309128),
        (with_far_cell(1e12), dl.SoftMarginSVM(l1_ratio=1), 68.693223),
        (with_far_cell(1e12), dl.LogisticRegression(C=np.inf), 60.559606),
        (TIMES, dl.LogisticRegression(), 98.479868),
        (TIMES, dl.SoftMarginSVM(l1_ratio=1), 113.62313),
        (TWINS, dl.LogisticRegression(C=np.inf), 72.732153),
    ],
)
def test_auto_reaches_and_proves_the_optimum(table, model, known, stored):
    s = model.fit(stored(table), y).solution_
    loss = "hinge" if isinstance(model, dl.SoftMarginSVM) else "logistic"
    reached = exact_objective(table, y, model.coef_, model.intercept_, loss, model.C, model.l1_ratio)
    assert s.status == "optimal"
    assert reached <= known * (1 + 1e-5)
    assert s.objective == approx(reached, rel=1e-7)


def test_timestamps_are_separated_by_their_difference():
    model = dl.LinearSeparator().fit(TIMES, LONG)
    assert model.solution_.status == "optimal"
    assert min(np.array(exact_scores(TIMES, model.coef_, model.intercept_)) * LONG) >= 1 - 1e-6


def test_least_squares_on_raw_powers():
    model = dl.LinearRegression().fit(table := powers_of_year(5), WAVE)
    assert model.solution_.status == "optimal"
    assert exact_objective(table, WAVE, model.coef_, model.intercept_, "squares", np.inf) <= 0.01608483 * (1 + 1e-5)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("atom", [cp.logistic, cp.exp])
def test_separation_is_found_in_a_loss_written_with_atoms(atom, solver):
    iris, species = load_iris(return_X_y=True)
    statuses = []
    for rows, positive in ((slice(None), 0), (slice(50, None), 1)):
        p = dl.Program(iris[rows], species[rows] == positive)
        p.minimize(cp.sum(atom(-p.margins())))
        statuses.append(p.solve(solver).status)
    assert statuses == ["unbounded", "optimal"]


@pytest.mark.parametrize("solver", ["clarabel", "osqp", "scs", "lbfgs"])
@pytest.mark.parametrize("table", [with_far_cell(1e10), TIMES])
def test_a_named_solver_is_right_or_says_why_not(table, solver):
    model = dl.LinearClassifier("squared_hinge")
    best = model.program(table, y).solve()
    s = model.program(table, y).solve(solver, time_limit=0.5)
    assert best.status == "optimal" and s.status not in ("infeasible", "unbounded")
    if s.status == "optimal":
        assert s.objective == approx(best.objective, rel=2e-6)
    elif s.gap is not None:
        assert s.objective * (1 - s.gap) <= best.objective


def test_powers_past_double_precision_get_a_point_and_a_cure():
    frame = pd.DataFrame(powers_of_year(6), columns=[f"year^{k}" for k in range(1, 7)])
    with pytest.warns(ConvergenceWarning, match=r"Columns 'year\^1'.* nearly collinear.*centre a column"):
        model = dl.LinearRegression().fit(frame, WAVE)
    assert model.solution_.status == "inaccurate"
    assert model.score(frame, WAVE) > 0.99


def test_a_far_cell_that_defeats_a_solver_is_named():
    frame = pd.DataFrame(with_far_cell(1e10), columns=["income", "age", "debt"], index=np.arange(200) + 500)
    with pytest.warns(ConvergenceWarning, match=r"Row 0 \(index 500\) has 1e\+10 in column 'income'.*impute"):
        dl.LogisticRegression(solver="lbfgs").fit(frame, y)


@pytest.mark.parametrize(("model", "known"), [(dl.SoftMarginSVM(), 67.634578), (dl.LogisticRegression(), 66.309128)])
def test_a_far_cell_on_dask_is_solved_or_named(model, known):
    table, labels = with_far_cell(1e10)[::-1], y[::-1]
    s = model.program(da.from_array(table, chunks=(70, 3)), da.from_array(labels, chunks=70)).solve()
    if s.status == "optimal":
        assert s.objective == approx(known)
    else:
        assert "Row 199 has 1e+10 in column 0" in s.message


@pytest.mark.parametrize("stored", [np.asarray, sp.csr_array, lambda table: da.from_array(table, chunks=(1500, -1))])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_a_full_set_of_dummies_stays_optimal(loss, stored):
    numbers, labels = noisy(n=4000, d=2)
    levels = np.minimum(np.random.default_rng(1).geometric(0.6, 4000), 6) - 1
    table = np.column_stack([numbers, np.eye(6)[levels]])
    given = da.from_array(labels, chunks=1500) if isinstance(stored(table), da.Array) else labels
    s = dl.LinearClassifier(loss, C=np.inf).fit(stored(table), given).solution_
    assert s.status == "optimal"
    assert s.objective == approx(dl.LinearClassifier(loss, C=np.inf).fit(table[:, :-1], labels).solution_.objective)


def test_columns_that_agree_to_rounding_are_called_collinear():
    frame = pd.DataFrame({"metres": X[:, 0], "feet": X[:, 0] / 0.3048, "other": X[:, 1]})
    s = dl.LogisticRegression(C=np.inf).fit(frame, y).solution_
    assert s.status == "optimal"
    assert "collinear" in s.message and "'metres', 'feet'" in s.message and "other" not in s.message
    assert s.objective == approx(optimum(X[:, :2], y, "logistic", C=1e7) / 1e7)


def test_an_rbf_kernel_is_not_spoiled_by_a_far_cell():
    s = dl.SoftMarginSVM(kernel="rbf", gamma=0.5).fit(with_far_cell(1e10), y).solution_
    table = with_far_cell(1e3)  # as far, for this kernel
    gram = np.exp(-0.5 * ((table[:, None] - table) ** 2).sum(axis=2))
    peer = SVC(kernel="precomputed", tol=1e-9).fit(gram, y)
    a, support = peer.dual_coef_[0], peer.support_
    assert (s.status, s.objective) == ("optimal", approx(np.abs(a).sum() - a @ gram[support][:, support] @ a / 2))


@pytest.mark.parametrize("model", [dl.SoftMarginSVM, dl.LogisticRegression])
def test_a_kernel_that_rounding_has_spoiled_is_not_called_optimal(model):
    table = X[:60] + 1e8
    s = model(kernel="poly", degree=1, gamma=1.0).program(table, y[:60]).solve(time_limit=2)
    assert s.status != "optimal" or s.objective == approx(model().fit(table, y[:60]).solution_.objective)


def test_cancelling_weights_buy_no_slack_in_a_constraint_written_with_X():
    p = dl.Program(np.column_stack([X[:, 1], X[:, 1] + 1e-7 * X[:, 0]]), y)
    p.subject_to(cp.multiply(p.y, p.X @ p.w + p.b) >= 1)
    assert p.solve().status in ("infeasible", "inaccurate")
    written, stated = (
        dl.SoftMarginSVM(constraints=lambda p, scores=scores: scores(p) >= 3).program(TIMES, y).solve()
        for scores in (lambda p: p.X[:5] @ p.w + p.b, lambda p: p.scores(range(5)))
    )
    assert min(exact_scores(TIMES[:5], written.w, written.b)) > 3 - 1e-3
    assert stated.status == "optimal" and written.objective == approx(stated.objective, rel=1e-3)


@pytest.mark.parametrize(
    ("table", "labels", "kernel"),
    [
        (TIMES, LONG, dl.kernels.Polynomial(1)),
        (TIMES, LONG, dl.kernels.Linear() + 1),
        (YEAR[:, None], (YEAR - 1991) // 6 % 2, dl.kernels.Polynomial(4, coef0=1)),
        (X[:20], y[:20], dl.kernels.RBF(1e-20)),
    ],
)
def test_directions_that_a_kernel_loses_to_rounding_prove_nothing(table, labels, kernel):
    assert dl.HardMarginSVM(kernel=kernel).program(table, labels).solve(time_limit=1).status != "infeasible"
    for C in (1, np.inf):
        s = dl.LogisticRegression(C, kernel=kernel).program(table, labels).solve()
        assert s.status != "optimal" or isinstance(kernel, dl.kernels.RBF) and C == 1


def test_a_linear_kernel_on_timestamps_is_not_called_optimal_at_the_wrong_value():
    s = dl.SoftMarginSVM(kernel=dl.kernels.Polynomial(1)).program(TIMES, y).solve()
    assert s.status != "optimal" or s.objective == approx(dl.SoftMarginSVM().fit(TIMES, y).solution_.objective)


@pytest.mark.parametrize("stored", [np.asarray, sp.csr_array])
def test_a_polynomial_kernel_of_true_low_rank_still_proves_a_conflict(stored):
    kernel = dl.kernels.Polynomial(2, gamma=0.3, coef0=1) + 0.7 * dl.kernels.Linear()
    assert dl.HardMarginSVM(kernel=kernel).program(stored(X), y).solve().status == "infeasible"


@pytest.mark.parametrize("model", [dl.LinearSeparator(), dl.HardMarginSVM()])
def test_whole_numbers_hold_no_rounding(model):
    start, lasting = np.round(1.7e15 + np.linspace(0, 3e11, 200)), np.round(10 * X[:, 0])
    microseconds = np.column_stack([start, start + lasting])
    assert model.program(microseconds, lasting > 0).solve().status != "infeasible"
    assert model.program(microseconds, y).solve().status == "infeasible"


@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_one_huge_weight_does_not_make_the_objective_negligible(solver):
    weights = np.ones(200)
    weights[np.argmax(X @ [3, -2, 1])] = 1e14
    s = dl.SoftMarginSVM(C=np.inf).program(X, y, weights).solve(solver)
    assert s.status != "optimal" or s.objective == approx(optimum(X, y, "hinge", C=1e8) / 1e8)


@pytest.mark.parametrize("solver", ["auto", "highs", "clarabel"])
def test_small_errors_in_a_huge_target_are_not_negligible(solver):
    table, noise = np.column_stack([START, X[:, 0]]), np.round(10 * X[:, 0] + X[:, 1])
    s = dl.LinearRegression().program(table, START + noise).solve(solver)
    best = np.linalg.lstsq(np.column_stack([(START - START[0]) / 1e11, X[:, 0], np.ones(200)]), noise)[1][0]
    assert s.objective == approx(exact_objective(table, START + noise, s.w, s.b, "squares", np.inf), rel=1e-7)
    assert s.objective == approx(best) if s.status == "optimal" else solver != "auto"
