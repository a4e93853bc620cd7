"""Kinks beside a norm, and quadratic programs with no rows, against Clarabel."""

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from support import noisy, optimum

import declarative_learn as dl
from declarative_learn.solvers.newton import interior, submodel

BALLS = {
    "binding": lambda w: [cp.norm(w[2:8]) <= 0.3, w[:2] <= 0],
    "slack": lambda w: [cp.norm(w) <= 50],
    "away from 0": lambda w: [cp.norm(w[3:] - 1) <= 0.4, cp.sum(w[:3]) == 1],
    "under a weight": lambda w: [cp.norm(w[1:4]) <= w[0] + 0.5],
}
TIPS = {
    "no radius": lambda w: [cp.norm(w[:3]) <= 0],
    "pressed onto the tip": lambda w: [cp.norm(w[1:4]) <= -0.01 * w[0] * np.sign(FREE[0])],
}
X, y = noisy(n=1_500, d=10)
FREE = dl.SoftMarginSVM().fit(X, y).coef_[0]


@pytest.mark.parametrize("name", [*BALLS, *TIPS])
def test_a_hinge_beside_a_norm(name, monkeypatch):
    rule, found, method = (BALLS | TIPS)[name], [], submodel.solve_dense
    monkeypatch.setattr(submodel, "solve_dense", lambda *given: found.append(method(*given)) or found[-1])
    s = dl.SoftMarginSVM(constraints=lambda p: rule(p.w)).fit(X, y).solution_
    assert s.objective == approx(optimum(X, y, "hinge", constraints=lambda w, b, m: rule(w)), rel=1e-6)
    assert s.status == "optimal"
    assert not found if name in TIPS else found[-1] is not None


def _portfolio(rank, limits):
    rng, x = np.random.default_rng(0), cp.Variable(40)
    root = rng.normal(size=(rank, 40))
    return cp.Problem(cp.Minimize(cp.quad_form(x, cp.psd_wrap(root.T @ root)) - rng.normal(size=40) @ x), limits(x))


@pytest.mark.parametrize(
    ("rank", "limits", "status"),
    [
        (60, lambda x: [], "optimal"),
        (60, lambda x: [cp.sum(x) == 1, x >= 0], "optimal"),
        (5, lambda x: [cp.sum(x) == 1, x >= 0, x <= 0.2], "optimal"),
        (60, lambda x: [cp.sum(x) == -1, x >= 0], "infeasible"),
        (5, lambda x: [cp.sum(x) == 1], "unbounded"),
    ],
)
def test_a_dense_quadratic(rank, limits, status):
    ours, theirs = _portfolio(rank, limits), _portfolio(rank, limits)
    s = dl.solve(ours)
    assert s.status == status
    if status == "optimal":
        assert s.solver.startswith("fast path")
        assert ours.value == approx(theirs.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11), rel=1e-6)
        for own, other in zip(ours.constraints, theirs.constraints, strict=True):
            assert own.dual_value == approx(other.dual_value, abs=1e-4)


@pytest.mark.parametrize("model", [dl.SoftMarginSVM, dl.LogisticRegression])
def test_a_path_that_has_all_but_stopped_moving_still_matches_separate_fits(model):
    X, y = noisy(n=8_000, d=5)
    for fitted in dl.regularization_path(model(), X, y, np.logspace(0, 6, 7)):
        assert fitted.solution_.solver == "fast path (auto: the rows can be summarised)"
        assert fitted.solution_.objective == approx(model(fitted.C).fit(X, y).solution_.objective, rel=1e-7)


def test_a_binding_norm_is_polished_to_rounding(monkeypatch):
    found, polish = [], interior._Path._polished
    monkeypatch.setattr(interior._Path, "_polished", lambda *given: found.append(polish(*given)) or found[-1])
    model = dl.SoftMarginSVM(constraints=lambda p: BALLS["binding"](p.w)).fit(X, y)
    assert found[-1] is not None and np.linalg.norm(model.coef_[0, 2:8]) == approx(0.3, abs=1e-13)
