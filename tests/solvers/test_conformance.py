"""One suite for every backend. A backend runs each case that its declared capabilities cover."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from support import XOR, by_hand, exact_solvers, noisy, optimum

import declarative_learn as dl
from declarative_learn.solvers.registry import installed


def on(*features):
    return pytest.mark.parametrize("solver", exact_solvers(*features))


@pytest.mark.parametrize("solver", [*exact_solvers(), "perceptron"])
def test_weights_may_be_negative(solver, capfd):
    model = dl.LinearSeparator(solver=solver).fit([[1], [3]], [1, -1])
    assert (model.decision_function([[1], [3]]) * [1, -1] >= 1 - 1e-6).all()
    assert capfd.readouterr() == ("", "")


@on()
@pytest.mark.parametrize("maximize", [False, True])
def test_duals_and_slacks_follow_cvxpy(solver, maximize):
    p = dl.Program(np.array([[1e4, 2, 1e-3], [0, 5, 0], [3e4, 1, 0]]))
    x, y, z = p.w
    p.maximize(-(x - 2 * y + 3 * z) - 7) if maximize else p.minimize(x - 2 * y + 3 * z + 7)
    for name, constraint in {"x": x >= 1, "y": y <= 2, "z": z == 3, "loose": x + y <= 10}.items():
        p.subject_to(constraint, name=name)
    s, reference = p.solve(solver), p.to_cvxpy()
    reference.solve("CLARABEL")
    assert s.status == "optimal"
    assert s.objective == approx(-13 if maximize else 13)
    assert np.concatenate(list(s.duals.values())) == approx([c.dual_value for c in reference.constraints], abs=1e-5)
    assert s.slacks["loose"] == approx([7])


@on()
def test_xor_is_infeasible_with_its_evidence(solver):
    s = dl.LinearSeparator().program(*XOR).solve(solver)
    assert (s.status, s.w, s.conflict.rows) == ("infeasible", None, [0, 1, 2, 3])
    assert s.conflict.point == approx([0.5, 0.5])


@on()
def test_unbounded(solver):
    p = dl.Program([[1.0], [3.0]], [0, 1])
    p.maximize(p.weight(0))
    p.subject_to(p.margins() >= 1)
    assert p.solve(solver).status == "unbounded"


@on()
@pytest.mark.parametrize("container", [np.asarray, sp.csr_array])
def test_one_norm_svm(solver, container):
    X, y = noisy()
    s = dl.SoftMarginSVM(l1_ratio=1).program(container(X), y).solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(optimum(X, y, "hinge", l1_ratio=1), rel=1e-6))


@on()
def test_awkward_names(solver):
    X, y = noisy(noise=0)
    names = ["age-30", "age+30", "b", "größe €"]
    model = dl.LinearSeparator(solver=solver).fit(pd.DataFrame(X, columns=names), y)
    assert list(model.feature_names_in_) == names
    assert model.score(pd.DataFrame(X, columns=names), y) == 1


@on("QUADRATIC")
def test_hard_margin(solver):
    model = dl.HardMarginSVM(solver=solver).fit([[0, 0], [2, 2], [3, 3]], [-1, 1, 1])
    assert (*model.coef_[0], *model.intercept_) == approx((0.5, 0.5, -1), abs=1e-6)
    assert model.solution_.row_duals == approx([0.25, 0.25, 0], abs=1e-6)
    assert model.solution_.duals["margins"] == approx([0.25, 0.25, 0], abs=1e-6)
    assert (model.support_.tolist(), model.margin_) == ([0, 1], approx(2**0.5))
    line = dl.HardMarginSVM(solver=solver).fit([[1], [3]], [1, -1])
    assert (*line.coef_[0], *line.intercept_) == approx((-1, 2), abs=1e-6)


@on("QUADRATIC")
def test_soft_margin(solver, capfd):
    model = dl.SoftMarginSVM(solver=solver).fit([[-3], [-1], [1], [3]], [-1, -1, 1, 1])
    assert (*model.coef_[0], *model.intercept_) == approx((1, 0), abs=1e-6)
    assert (model.slack_ >= 0).all()
    far = dl.SoftMarginSVM(solver=solver).fit([[100], [102]], [-1, 1])
    assert (*far.coef_[0], *far.intercept_) == approx((1, -101), rel=1e-6)
    assert capfd.readouterr() == ("", "")


@on("QUADRATIC")
def test_slacks_written_out_by_hand(solver):
    X, y = noisy()
    p, xi = dl.Program(X, y), cp.Variable(len(y), nonneg=True)
    p.minimize(p.penalty() + cp.sum(xi))
    p.subject_to(p.margins() >= 1 - xi, name="margins")
    s = p.solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(optimum(X, y, "hinge"), rel=1e-6))
    assert (s.row_duals * y) @ X == approx(s.w, abs=1e-5)
    assert s.value(xi) == approx(np.maximum(1 - s.value(p.margins()), 0), abs=1e-5)
    assert xi.value is None


CONES = {
    "SECOND_ORDER": lambda w: [cp.norm(w) <= 0.5, cp.norm(w[:2]) <= 0.2, cp.SOC(w[3] + 1, w[:3])],
    "EXPONENTIAL": lambda w: [cp.log_sum_exp(w) <= 1.2],
    "POWER": lambda w: [cp.PowCone3D(w[0] + 0.2, w[1] + 0.2, w[2], 0.3)],
    "SEMIDEFINITE": lambda w: [cp.bmat([[w[0], w[1], 0], [w[1], w[2], w[3]], [0, w[3], 0.1]]) >> 0],
}


@pytest.mark.parametrize(("cone", "solver"), [(cone, solver) for cone in CONES for solver in exact_solvers(cone)])
def test_cones(cone, solver, monkeypatch):
    # The backend's own multipliers must be right, so the check is not allowed to replace them.
    monkeypatch.setattr("declarative_learn.program.convex._Solve._refine_multipliers", lambda self: None)
    X, y = noisy(n=60)
    s = dl.SoftMarginSVM(constraints=lambda p: CONES[cone](p.w)).program(X, y).solve(solver, tol=1e-5)
    expected = optimum(X, y, "hinge", constraints=lambda w, b, m: CONES[cone](w))
    assert expected > optimum(X, y, "hinge") + 0.01
    assert (s.status, s.objective) == ("optimal", approx(expected, rel=1e-6))


@on("EXPONENTIAL")
def test_logistic(solver):
    X, y = noisy()
    s = dl.LogisticRegression().program(X, y).solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(optimum(X, y, "logistic"), rel=1e-6))
    assert s.row_duals == approx(1 / (1 + np.exp(y * (X @ s.w + s.b))), abs=1e-4)


@on("INTEGER")
def test_integer_variables(solver):
    X, y = noisy(n=30, d=2)
    p, whole, used = dl.Program(X, y), cp.Variable(2, integer=True), cp.Variable(2, boolean=True)
    p.minimize(p.loss("hinge"))
    p.subject_to(p.w == whole, cp.abs(whole) <= 3 * used, cp.sum(used) <= 1)
    candidates = [np.roll([k, 0], shift) for k in range(-3, 4) for shift in (0, 1)]
    best = min(by_hand(X, y, lambda w, b, m, c=c: (cp.sum(cp.pos(1 - m)), [w == c]))[0].value for c in candidates)
    s = p.solve(solver)
    assert (p.kind, s.status, s.objective) == ("MILP", "optimal", approx(best, rel=1e-6))
    p.subject_to(2 * whole[0] == 1, name="half")
    assert p.solve(solver).conflict.constraints == ["half"]


@pytest.mark.parametrize("solver", exact_solvers("QUADRATIC"))
def test_a_run_cut_short_is_not_called_optimal(solver):
    s = dl.SoftMarginSVM().program(*noisy(n=2000, d=20)).solve(solver, time_limit=1e-4)
    assert s.status in ("feasible", "limit")


@pytest.mark.parametrize("solver", sorted(set(exact_solvers()) - set(exact_solvers("EXPONENTIAL"))))
def test_refusal_names_the_term_and_the_solvers_that_can(solver):
    with pytest.raises(dl.UnsupportedError, match=f"'logistic' needs exponential cones, which {solver}.*clarabel, scs"):
        dl.LogisticRegression(solver=solver).fit(*noisy())


@pytest.mark.parametrize("solver", [name for name, solver in installed().items() if solver.is_iterative])
def test_iterative_solvers_refuse_a_constraint(solver):
    model = dl.Perceptron if solver == "perceptron" else dl.LogisticRegression
    with pytest.raises(dl.UnsupportedError, match="'signs'"):
        model(solver=solver, constraints={"signs": lambda p: p.w >= 0}).fit(*noisy())


def test_any_cvxpy_solver_by_name():
    X, y = noisy()
    s = dl.LogisticRegression().program(X, y).solve(dl.solvers.Cvxpy("SCS", options={"eps": 1e-9}))
    assert (s.solver, s.objective) == ("scs", approx(optimum(X, y, "logistic"), rel=1e-6))
