"""Each gallery script runs once, and its result is checked against the textbook, scikit-learn or plain CVXPY."""

import contextlib
import io
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.svm import SVC, NuSVC

EXAMPLES = Path(__file__).parent.parent / "examples"
SCRIPTS = {path.stem: path for folder in ("textbook", "formulations") for path in EXAMPLES.glob(f"{folder}/*.py")}


@cache
def run(name):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        names = runpy.run_path(str(SCRIPTS.get(name, EXAMPLES / f"{name}.py")), run_name="__main__")
    return SimpleNamespace(**names, printed=output.getvalue())


def svc(X, y, C=1e6):
    return SVC(kernel="linear", C=C, tol=1e-9).fit(X, y)


def by_hand(p):
    """Weights and margins in plain CVXPY, over the same data."""
    w = cp.Variable(p.X.shape[1])
    return w, cp.multiply(p.y, p.X @ w + cp.Variable())


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve("CLARABEL")


@pytest.mark.parametrize("name", sorted(SCRIPTS))
def test_each_script_prints_its_program(name):
    assert any(line.startswith(("minimize", "maximize", "find")) for line in run(name).printed.splitlines())


def test_the_index_lists_every_gallery_script():
    index = (EXAMPLES / "README.md").read_text("utf-8")
    assert [path for path in SCRIPTS.values() if f"({path.relative_to(EXAMPLES).as_posix()})" not in index] == []


def test_separation():
    e = run("separation")
    assert_allclose(e.useless.w, 0, atol=1e-3)
    assert (np.where(e.y == "red", 1, -1) * (e.X @ e.plane.w + e.plane.b)).min() >= 1 - 1e-6
    assert e.noisy.status == "infeasible"
    assert len(rows := list(e.noisy.conflict.rows)) <= 2 + 2
    for colour in ("red", "blue"):
        corners = e.noisy_X[rows][e.noisy_y[rows] == colour]
        mixture = {"A_eq": np.vstack([corners.T, np.ones(len(corners))]), "b_eq": [*e.noisy.conflict.point, 1]}
        assert linprog(np.zeros(len(corners)), **mixture).success


def test_perceptron():
    e = run("perceptron")
    peer = Perceptron(fit_intercept=False, shuffle=False, tol=None, max_iter=200).fit(e.X, e.y)
    assert_allclose(e.w, peer.coef_[0])
    assert e.model.n_mistakes_ == len(e.distances) - 1 <= e.limit.bound
    assert np.diff(e.distances).max() <= -(e.X**2).sum(axis=1).max()
    assert (e.mistakes, round(e.false_bound)) == (20_303, 10_405)
    assert e.mistakes <= e.bound


def test_lp_by_perceptron():
    e = run("lp_by_perceptron")
    assert e.result.status == "optimal"
    assert_allclose(e.result.x, linprog(**e.lp).x, atol=1e-8)


def test_hard_margin():
    e = run("hard_margin")
    peer = svc(e.X, e.y)
    for model in (e.svm, e.few):
        assert_allclose(model.decision_function(e.X), peer.decision_function(e.X), atol=1e-5)
    assert list(e.svm.support_) == sorted(peer.support_)
    assert_allclose([e.svm.margin_, e.nearest], np.sqrt(2), rtol=1e-6)
    w = cp.Variable(3)
    least(cp.sum_squares(w), cp.multiply(e.y, e.extended @ w) >= 1)
    assert_allclose(e.folded.coef_[0], w.value, atol=1e-5)
    assert abs(w.value[:2] - peer.coef_[0]).max() > 0.1


def test_soft_margin():
    e = run("soft_margin")
    peers = [svc(e.X, e.y, model.C) for model in e.path]
    for model, peer in zip(e.path, peers, strict=True):
        assert_allclose(model.coef_, peer.coef_, atol=1e-3)
    assert max(peers, key=lambda peer: peer.score(e.held_X, e.held_y)).C == e.best.C


def test_losses():
    e = run("losses")
    peers = {
        "squared": Ridge(alpha=0.5).fit(e.X, e.y),
        "hinge": svc(e.X, e.y, C=1),
        "logistic": LogisticRegression(tol=1e-10).fit(e.X, e.y),
    }
    for loss, peer in peers.items():
        assert_allclose(e.solutions[loss].w, peer.coef_.ravel(), atol=1e-4)
    s = e.solutions["sigmoid"]
    slopes = 1 / (2 + 2 * np.cosh(e.X @ s.w + s.b))
    assert_allclose(s.w, (slopes * e.y) @ e.X, atol=1e-3)  # a stationary point, which is all that can be claimed
    assert s.status == "feasible"
    assert "w = 0" in e.refusal


def test_gradient_descent():
    e = run("gradient_descent")
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(e.X, e.y)
    best = -peer.predict_log_proba(e.X)[np.arange(len(e.y)), (e.y > 0).astype(int)].sum()
    assert_allclose([-e.likelihood, *(s.objective for s in e.runs.values())], best, rtol=1e-6)
    assert_allclose(e.descended["squared"], np.linalg.lstsq(e.X, e.y, rcond=None)[0], atol=1e-6)
    assert_allclose(e.descended["logistic"], peer.set_params(fit_intercept=False).fit(e.X, e.y).coef_[0], atol=1e-4)


def test_xor():
    e = run("xor")
    assert e.flat.status == "infeasible"
    assert_allclose(e.flat.conflict.point, 0.5, atol=1e-6)
    assert list(e.scores > 0) == list(e.svm.predict(e.lifted)) == [0, 1, 1, 0]
    assert_allclose([*e.unit.coef_[0], *e.unit.intercept_], [2, 2, -3], atol=1e-5)


def test_circle():
    e = run("circle")
    for center, radius in [(e.center, e.radius), (e.ball.center_, e.ball.radius_)]:
        assert list(np.linalg.norm(e.X - center, axis=1) < radius) == list(e.red)
    assert e.free.coef_[0, 2] > 0
    assert e.swapped.status == "infeasible"


def test_ellipse():
    e = run("ellipse")
    peer = SVC(kernel="poly", degree=2, gamma=1, C=100, tol=1e-6).fit(e.X, e.red).decision_function(e.X)
    assert_allclose([e.by_lift, e.svm.decision_function(e.X)], [peer, peer], atol=1e-3)
    assert e.verdicts == {False: "infeasible", True: "optimal"}
    offsets = e.moved - e.ellipse.center_
    assert list(((offsets @ e.ellipse.matrix_) * offsets).sum(axis=1) < 1) == list(e.red)
    assert np.linalg.eigvalsh(e.ellipse.matrix_).min() > 0


def test_kernel_perceptron():
    e = run("kernel_perceptron")
    square, gaussian = polynomial_kernel(e.X, degree=2, gamma=1, coef0=0), rbf_kernel(e.X, gamma=0.5)
    cubic = polynomial_kernel(e.X, degree=3, gamma=1, coef0=1)
    grams = [square, cubic, gaussian, square + gaussian, square * gaussian, 3 * gaussian]
    for model, gram in zip(e.models.values(), grams, strict=True):
        scores = model.dual_coef_[0] @ gram[model.support_] + model.intercept_
        assert (e.y * scores).min() == pytest.approx(1)
    assert "Mercer" in e.refusal


def test_shattering():
    e = run("shattering")
    assert len(e.realised) == 14
    assert [dimension for _, dimension in e.families.values()] == [3, 3, 4, 2 * 3 + 1]
    assert [list(map(bool, pair)) for pair in [*e.verdicts.values(), e.in_four_dimensions]] == [[True, False]] * 5


def test_soft_svm_and_its_dual():
    primal, dual = run("soft_svm"), run("svm_dual")
    peer = svc(primal.p.X, primal.y, primal.C)
    assert_allclose([primal.s.w, dual.s.value(dual.w)], [peer.coef_[0]] * 2, atol=1e-4)
    assert dual.s.objective == pytest.approx(primal.s.objective, rel=1e-6)
    assert list(np.flatnonzero(dual.s.value(dual.alpha) > 1e-6)) == sorted(peer.support_)


def test_one_norm_svm():
    e = run("one_norm_svm")
    w, margins = by_hand(e.p)
    assert e.s.objective == pytest.approx(least(cp.norm1(w) + e.C * cp.sum(cp.pos(1 - margins))), rel=1e-6)
    assert list(abs(e.s.w) > 1e-6) == list(abs(w.value) > 1e-6)
    assert e.p.kind == "LP"


def test_nu_svm():
    e = run("nu_svm")
    peer = NuSVC(nu=e.nu, kernel="linear", tol=1e-9).fit(e.p.X, e.y)
    assert_allclose(e.s.w / e.s.value(e.rho), peer.coef_[0], atol=1e-4)  # LIBSVM rescales the margin to 1
    assert e.short <= e.nu <= e.support == len(peer.support_) / len(e.y)


def test_robust_svm():
    e = run("robust_svm")
    w, margins = by_hand(e.p)
    assert e.s.objective == pytest.approx(least(cp.sum(cp.pos(1 - margins + e.radius * cp.norm(w)))), rel=1e-6)
    pushed = e.p.X - e.radius * np.outer(e.p.y, e.s.w) / np.linalg.norm(e.s.w)
    assert list(e.p.y * (pushed @ e.s.w + e.s.b) > 0) == list(e.safe)
    assert e.p.kind == "SOCP"


def test_neyman_pearson():
    e = run("neyman_pearson")
    w, margins = by_hand(e.p)
    misses, alarms = (cp.mean(cp.pos(1 - margins[rows])) for rows in (e.y == 0, e.y == 1))
    assert e.s.objective == pytest.approx(least(misses, alarms <= e.level, cp.norm(w) <= 1), rel=1e-5)
    assert (e.p.X[e.y == 1] @ e.s.w + e.s.b > 0).mean() <= e.level


def test_insurance_tariff():
    e = run("insurance_tariff")
    claims, years = (np.bincount(e.age // 10 - 2, each) for each in (e.claims, e.years))
    pooled = isotonic_regression(claims / years, sample_weight=years, increasing=False)
    assert_allclose(np.exp(e.tariff.intercept_ + np.append(0, e.tariff.coef_)), pooled, rtol=1e-4)
    assert np.diff(e.free.coef_).max() > 0
