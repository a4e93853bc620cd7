"""Programs of three or more classes, against the same programs written by hand in CVXPY."""

from functools import cache

import cvxpy as cp
import highspy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from support import exact_solvers

import declarative_learn as dl

K = 3
each_loss = pytest.mark.parametrize("loss", ["logistic", "hinge"])


def table(n=45, d=3, noise=1.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d)) * (random.random((n, d)) < max(2.5 / d, 0.02))
    return X, np.argmax(X @ random.normal(size=(d, K)) + noise * random.gumbel(size=(n, K)), axis=1)


def weights_of(y):
    return np.arange(len(y)) % 4 / 2


def margins_by_hand(X, y):
    """w, and each row's own score less each class's."""
    w, b = cp.Variable((X.shape[1], K)), cp.Variable((1, K))
    scores = sp.csr_array(X) @ w + np.ones((len(y), 1)) @ b
    return w, cp.multiply(scores, np.eye(K)[y]) @ np.ones((K, K)) - scores


PROGRAMS = {
    "plain": lambda w, loss: (loss, []),
    "l2": lambda w, loss: (cp.sum_squares(w) / 2 + 2 * loss, []),
    "l1": lambda w, loss: (cp.norm1(w) + 2 * loss, []),
    "mixed": lambda w, loss: (0.3 * cp.sum_squares(w) + 0.4 * cp.norm1(w) + 2 * loss, []),
    "ordered": lambda w, loss: (loss, [w[:, 0] <= w[:, 1], w[0, 2] == 1]),
    "cone": lambda w, loss: (loss, [cp.norm(w, "fro") <= 0.5]),
    "groups": lambda w, loss: (cp.sum(cp.norm(w, axis=1)) + loss, []),
    "cap": lambda w, loss: (cp.norm1(w), [loss <= 28]),
}


@cache
def by_hand(loss, program, *shape):
    X, y = table(*shape)
    w, margins = margins_by_hand(X, y)
    losses = cp.log_sum_exp(-margins, axis=1) if loss == "logistic" else cp.max(1 - np.eye(K)[y] - margins, axis=1)
    cost, constraints = PROGRAMS[program](w, weights_of(y) @ losses)
    return cp.Problem(cp.Minimize(cost), constraints).solve("CLARABEL")


def stated(loss, program, *shape, form=np.asarray):
    X, y = table(*shape)
    p = dl.Program(form(X), y, sample_weight=weights_of(y))
    cost, constraints = PROGRAMS[program](p.w, p.loss(loss))
    p.minimize(cost)
    for constraint in constraints:
        p.subject_to(constraint)
    return p


def assert_solves(loss, program, *shape, solver="auto", form=np.asarray):
    s = stated(loss, program, *shape, form=form).solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(by_hand(loss, program, *shape), rel=2e-6)), s.message
    return s


@each_loss
@pytest.mark.parametrize("program", PROGRAMS)
def test_penalties_and_constraints_with_weights(loss, program):
    assert_solves(loss, program)


@each_loss
def test_sparse_data(loss):
    assert_solves(loss, "mixed", form=sp.csr_array)


@pytest.mark.slow
@each_loss
@pytest.mark.parametrize(("program", "form"), [("l2", np.asarray), ("l1", sp.csr_array)])
def test_past_2000_weights(loss, program, form):
    assert assert_solves(loss, program, 60, 700, form=form).solver.startswith("wide path")


@pytest.mark.slow
@each_loss
@pytest.mark.parametrize("solver", exact_solvers()[1:])
def test_a_named_solver_solves_it_or_refuses(loss, solver):
    if loss == "hinge" or solver in exact_solvers("EXPONENTIAL"):
        assert assert_solves(loss, "l1", solver=solver).solver == solver
    else:
        with pytest.raises(dl.UnsupportedError, match=f"(?s){solver}.*clarabel"):
            stated(loss, "l1").solve(solver)


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["gradient_descent", "conjugate_gradient", "lbfgs"])
def test_gradient_methods(solver):
    assert_solves("logistic", "l2", solver=solver)
    s = stated("hinge", "l2").solve(solver)
    assert s.objective * (1 - s.gap) - 1e-6 <= by_hand("hinge", "l2") <= s.objective + 1e-6  # it may stall at a kink


@each_loss
def test_sgd_refuses(loss):
    with pytest.raises(dl.UnsupportedError, match="sgd"):
        stated(loss, "l2").solve("sgd")


@each_loss
def test_to_cvxpy(loss):
    assert stated(loss, "ordered").to_cvxpy().solve("CLARABEL") == approx(by_hand(loss, "ordered"))


@pytest.mark.parametrize(("program", "kind"), [("l1", "LP"), ("l2", "QP")])
@pytest.mark.parametrize("name", ["fit.lp", "fit.mps"])
def test_crammer_and_singers_program_as_a_file(program, kind, name, tmp_path):
    (p := stated("hinge", program)).write(tmp_path / name)
    (reader := highspy.Highs()).silent()
    reader.readModel(str(tmp_path / name))
    reader.run()
    assert p.kind == kind and reader.getObjectiveValue() == approx(by_hand("hinge", program))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_hard_svm(form):
    X, y = table(noise=0)
    w, margins = margins_by_hand(X, y)
    best = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [margins >= 1 - np.eye(K)[y]]).solve("CLARABEL")
    model = dl.HardMarginSVM().fit(form(X), y)
    assert (model.solution_.status, model.solution_.objective) == ("optimal", approx(best))
    assert model.coef_ == approx(w.value.T, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("solver", ["auto", "highs", "perceptron"])
def test_a_separator_clears_every_rival(solver):
    X, y = table(noise=0)
    s = (p := dl.LinearSeparator().program(X, y)).solve(solver)
    scores = X @ s.w + s.b
    margins = np.array([row[own] - np.delete(row, own) for row, own in zip(scores, y, strict=True)])
    assert s.status == "optimal" and margins.min() >= 1 - 1e-6
    assert s.value(p.margins()) == approx(margins)


@pytest.mark.parametrize("model", [dl.HardMarginSVM, dl.LinearSeparator])
def test_a_conflict_names_the_users_rows(model):
    X, y = table(noise=0)
    X[44], y[44] = X[30], (y[30] + 1) % K
    s = model().program(pd.DataFrame(X, index=np.arange(45) + 100), y).solve()
    rows = s.conflict.rows
    assert s.status == "infeasible" and 44 in rows and len(rows) < 10 and "144" in s.message
    margins = margins_by_hand(X[rows], y[rows])[1]
    assert cp.Problem(cp.Minimize(0), [margins >= 1 - np.eye(K)[y[rows]]]).solve("HIGHS") == np.inf


@pytest.mark.parametrize("label", range(K))
def test_a_separated_class_is_unbounded_and_its_column_named(label):
    X, y = table(90, noise=3.0)
    frame = pd.DataFrame(X, columns=["age", "height", "weight"]).assign(flag=1.0 * (y == label))
    s = dl.LogisticRegression(C=np.inf).program(frame, y).solve()
    assert s.status == "unbounded" and "using column 'flag', a plane" in s.message
    assert dl.LogisticRegression().program(frame, y).solve().status == "optimal"
