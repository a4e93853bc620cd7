"""The active-set method on Newton's small programs, against hand-written CVXPY."""

import cvxpy as cp
import numpy as np
import pytest

import declarative_learn as dl
from declarative_learn.losses.logistic import Logistic
from declarative_learn.solvers.newton import submodel

CONSTRAINTS = {
    "signs": lambda w: [w[:6] >= 0],
    "only equalities": lambda w: [w[0] == w[1], cp.sum(w) == 1],
    "ball": lambda w: [cp.norm(w[2:8]) <= 0.3, w[:2] <= 0],
    "two balls": lambda w: [cp.norm(w[:5]) <= 0.3, cp.norm(w[3:] - 0.1) <= 0.4],
    "slack ball": lambda w: [cp.norm(w) <= 50, w[0] >= 2],
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_it_solves_the_last_step_and_agrees_with_cvxpy(name, monkeypatch):
    rng, found, method = np.random.default_rng(1), [], submodel._by_active_set
    X = rng.normal(size=(400, 10))
    y = np.sign(X @ rng.normal(size=10) + rng.logistic(size=400))
    monkeypatch.setattr(submodel, "_by_active_set", lambda *given: found.append(method(*given)) or found[-1])
    s = dl.LogisticRegression(constraints=lambda p: CONSTRAINTS[name](p.w)).fit(X, y).solution_

    w, b = cp.Variable(10), cp.Variable()
    cost = cp.sum_squares(w) / 2 + cp.sum(cp.logistic(-cp.multiply(y, X @ w + b)))
    assert s.objective == pytest.approx(cp.Problem(cp.Minimize(cost), CONSTRAINTS[name](w)).solve(cp.CLARABEL))
    assert s.status == "optimal"
    assert found[-1] is not None


def test_the_quick_logistic_curve_keeps_six_digits_far_into_both_tails():
    margins, exact = np.linspace(-700, 700, 50_001), Logistic()._row_curves()[0]
    values, slopes = exact.quick().value_and_derivative(margins)
    assert values == pytest.approx(np.logaddexp(0, -margins), rel=1e-5, abs=1e-30)
    assert slopes == pytest.approx(-1 / (1 + np.exp(margins)), rel=1e-5, abs=1e-30)
