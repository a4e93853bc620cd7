"""Caps on wide data, which a search for the multiplier solves, against hand-written CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import declarative_learn as dl

N, D = 60, 700
RNG = np.random.default_rng(0)
X = sp.random_array((N, D), density=0.03, format="csr", rng=RNG)
Y = np.where(X @ RNG.normal(size=D) + 0.3 * RNG.normal(size=N) > 0, 1.0, -1.0)
LOSSES = {"logistic": lambda m: cp.logistic(-m), "hinge": lambda m: cp.pos(1 - m)}
CAPS = {
    "norm": lambda w: cp.norm(w) <= 1.5,
    "part of a norm": lambda w: cp.norm(w[:300]) <= 0.2,
    "squares": lambda w: cp.sum_squares(w) <= 2,
    "norm1": lambda w: cp.norm1(w) <= 6,
}


def by_hand(loss, ridge, constraints):
    w, b = cp.Variable(D), cp.Variable()
    losses = LOSSES[loss](cp.multiply(Y, X @ w + b))
    problem = cp.Problem(cp.Minimize(ridge / 2 * cp.sum_squares(w) + cp.sum(losses)), constraints(w, losses))
    return problem.solve(cp.CLARABEL), problem.constraints[0].dual_value


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("cap", "ridge"), [*((cap, 1) for cap in CAPS), ("norm", 0), ("norm1", 0)])
def test_a_norm_is_capped(loss, cap, ridge):
    expected, dual = by_hand(loss, ridge, lambda w, _: [CAPS[cap](w), w[:20] >= 0])
    p = dl.Program(X, Y)
    p.minimize(p.loss(loss) + p.penalty() if ridge else p.loss(loss))
    p.subject_to(CAPS[cap](p.w), name="cap")
    p.subject_to(p.w[:20] >= 0, name="signs")
    s = p.solve()
    assert (s.status, s.solver[:9]) == ("optimal", "wide path")
    assert s.objective == pytest.approx(expected, rel=2e-6)
    assert CAPS[cap](cp.Constant(s.w)).violation() <= 1e-9
    assert s.w[:20].min() >= 0
    assert s.duals["cap"] == pytest.approx(dual, rel=2e-2)
    assert s.slacks["signs"] == pytest.approx(s.w[:20])


def test_a_loss_is_capped():
    expected, _ = by_hand("logistic", 1, lambda _, losses: [cp.sum(losses[Y > 0]) <= 5])
    model = dl.LogisticRegression(constraints=lambda p: p.loss("logistic", rows=p.y > 0) <= 5).fit(X, Y)
    assert (model.solution_.status, model.solution_.solver[:9]) == ("optimal", "wide path")
    assert model.solution_.objective == pytest.approx(expected, rel=2e-6)
    assert np.logaddexp(0, -model.decision_function(X)[Y > 0]).sum() <= 5 + 1e-9


def test_a_cap_that_does_not_bind_changes_nothing():
    s = dl.LogisticRegression(constraints={"cap": lambda p: cp.norm(p.w) <= 1e3}).fit(X, Y).solution_
    assert s.status == "optimal"
    assert s.objective == pytest.approx(dl.LogisticRegression().fit(X, Y).solution_.objective, rel=2e-6)
    assert s.duals["cap"] == 0


def test_a_cap_that_cannot_be_met_is_infeasible():
    with pytest.raises(dl.InfeasibleError):
        dl.LogisticRegression(constraints=lambda p: [cp.norm(p.w) <= 1, p.w[0] >= 2]).fit(X, Y)


def test_with_no_objective_nothing_has_a_price():
    s = dl.LinearSeparator(constraints={"cap": lambda p: cp.norm(p.w) <= 100}).fit(X, Y).solution_
    table = s.constraint_table()
    assert s.status == "optimal"
    assert not table.loc["cap", "binding"]
    assert not any(duals.any() for duals in s.duals.values())
    assert not np.any(s.row_duals)


@pytest.mark.parametrize(("loss", "norm"), [("logistic", cp.norm), ("hinge", cp.norm), ("squared", cp.norm1)])
def test_a_loose_cap_does_not_bind_where_the_loss_vanishes(loss, norm):
    p = dl.Program(X[:30], Y[:30])
    p.minimize(p.loss(loss))
    p.subject_to(norm(p.w) <= 1e3, name="cap")
    s = p.solve(time_limit=30)
    assert s.status == "optimal"
    assert s.objective < 1e-9
    assert not s.constraint_table().loc["cap", "binding"]
    assert s.duals["cap"] == pytest.approx(0, abs=1e-9)
