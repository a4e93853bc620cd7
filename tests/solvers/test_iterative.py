import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale
from support import noisy, optimum

import declarative_learn as dl


@pytest.mark.parametrize("solver", ["gradient_descent", "conjugate_gradient", "lbfgs"])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_full_batch_methods_reach_the_logistic_optimum(solver, C):
    X, y = load_breast_cancer(return_X_y=True)
    s = dl.LogisticRegression(C).program(scale(X), y).solve(solver)
    assert s.objective == approx(optimum(scale(X), 2 * y - 1, "logistic", C), rel=1e-4)
    assert list(s.trace.columns) == ["iteration", "objective", "mistakes", "time"]
    assert s.trace["objective"].iloc[[0, -1]].tolist() == approx([C * 569 * np.log(2), s.objective], rel=1e-5)


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared"])
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_sgd_comes_close_and_repeats(loss, container):
    X, y = noisy(n=500)
    p = dl.LinearClassifier(loss).program(container(X * [1, 10, 100, 1] + 1), y)
    s = p.solve("sgd")
    assert s.objective == approx(optimum(X * [1, 10, 100, 1] + 1, y, loss), rel=5e-3)
    assert (p.solve("sgd").w == s.w).all()


def test_a_run_that_stops_short_warns():
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = dl.LogisticRegression(solver=dl.solvers.GradientDescent(max_iter=2)).fit(*noisy())
    assert (model.solution_.status, len(model.solution_.trace)) == ("feasible", 3)


def test_a_nonconvex_loss_is_never_called_optimal():
    X, y = noisy()
    model = dl.LinearClassifier("sigmoid").fit(X, y)
    assert (model.solution_.status, model.solution_.gap) == ("feasible", None)
    assert model.score(X, y) > 0.7


def test_the_textbook_mistake_count():
    model = dl.Perceptron().fit([[100], [102]], [-1, 1])
    assert model.n_mistakes_ == 20_303
    assert model.solution_.slacks["margins"].min() == approx(0, abs=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_the_perceptron_is_the_textbook_algorithm(container):
    X, y = noisy(noise=0)
    extended, w, mistakes = np.column_stack([X, np.ones(len(y))]), np.zeros(5), 0
    while (y * (extended @ w) <= 0).any():
        for row, label in zip(extended, y, strict=True):
            if label * (row @ w) <= 0:
                w, mistakes = w + label * row, mistakes + 1
    model = dl.Perceptron().fit(container(X), y)
    assert model.n_mistakes_ == mistakes
    assert [*model.coef_[0], *model.intercept_] == approx(w / (y * (extended @ w)).min())


def test_the_perceptron_keeps_its_best_weights_on_inseparable_data():
    X, y = noisy()
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = dl.Perceptron(solver=dl.solvers.Perceptron(max_iter=50, shuffle=True)).fit(X, y)
    assert (model.solution_.status, model.solution_.iterations) == ("limit", 50)
    assert (model.predict(X) != y).sum() == model.solution_.trace["mistakes"].min()
