"""Each gallery script runs once, and its result is checked against the textbook, scikit-learn or plain CVXPY."""

import contextlib
import io
import runpy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.special import expit
from sklearn.isotonic import isotonic_regression
from sklearn.linear_model import LogisticRegression, Perceptron, Ridge
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR, NuSVC

EXAMPLES = Path(__file__).parent.parent / "examples"
SCRIPTS = {path.stem: path for folder in ("textbook", "formulations") for path in EXAMPLES.glob(f"{folder}/*.py")}
FORMULATIONS = {name for name, path in SCRIPTS.items() if path.parent.name == "formulations"}
PLAIN_CVXPY = {"non_crossing_quantiles"}
BY_NAMED_LOSS = {"neyman_pearson", "one_norm_svm", "worst_group"}  # p.loss leaves nothing to recognise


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


def errors_by_hand(e):
    w = cp.Variable(e.p.X.shape[1])
    return w, e.p.X @ w + cp.Variable() - e.y


def softplus(z):
    return cp.log_sum_exp(cp.vstack([np.zeros(z.size), z]), axis=0)


def noted(solution, label):
    return [line for line in str(solution.summary()).splitlines() if line.startswith(label)]


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve("CLARABEL")


@pytest.mark.parametrize("name", sorted(SCRIPTS.keys() - PLAIN_CVXPY))
def test_each_script_prints_its_program(name):
    assert any(line.startswith(("minimize", "maximize", "find")) for line in run(name).printed.splitlines())


def test_the_index_lists_every_gallery_script():
    index = (EXAMPLES / "README.md").read_text("utf-8")
    assert [path for path in SCRIPTS.values() if f"({path.relative_to(EXAMPLES).as_posix()})" not in index] == []


def test_the_docs_list_every_formulation():
    page = (EXAMPLES.parent / "docs/formulations.md").read_text("utf-8")
    assert [name for name in FORMULATIONS if f"/{name}.py)" not in page] == []


@pytest.mark.parametrize("name", sorted(FORMULATIONS - {"svm_dual"}))
def test_terms_for_each_row_take_the_fast_path(name):
    s = run(name).s
    assert s.status == "optimal"
    assert "fast path" in noted(s, "solver")[0]
    assert noted(s, "slow") == []
    assert noted(s, "recognised") or name in BY_NAMED_LOSS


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


def test_curse_of_dimensionality():
    e = run("curse_of_dimensionality")
    contrast, neighbour, svm = np.transpose(list(e.table.values()))
    peers = [KNeighborsClassifier(1).fit(e.X[:, :d], e.y).score(e.held_X[:, :d], e.held_y) for d in e.table]
    assert list(neighbour) == peers
    assert np.diff(contrast).min() > 0
    assert contrast[0] < 0.01 < 0.8 < contrast[-1]
    assert neighbour[-1] < 0.6 < 0.95 < min(neighbour[0], *svm)


def test_soft_svm_and_its_dual():
    primal, dual = run("soft_svm"), run("svm_dual")
    w, margins = by_hand(primal.p)
    best = least(cp.sum_squares(w) / 2 + primal.C * cp.sum(cp.pos(1 - margins)))
    assert_allclose([primal.s.objective, dual.s.objective], best, rtol=1e-6)
    assert dual.s.status == "optimal"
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
    (w, margins), rho = by_hand(e.p), cp.Variable(nonneg=True)
    best = least(cp.sum_squares(w) / 2 - e.nu * rho + cp.mean(cp.pos(rho - margins)))
    assert e.s.objective == pytest.approx(best, rel=1e-6)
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


def test_worst_group():
    e = run("worst_group")
    w, margins = by_hand(e.p)
    best = least(cp.maximum(*(cp.mean(softplus(-margins[rows])) for rows in (e.minority, ~e.minority))))
    assert e.s.objective == pytest.approx(best, rel=1e-6)
    assert_allclose(e.s.w, w.value, atol=1e-3)
    assert e.usual.value(e.means["majority"]) < best < e.usual.value(e.means["minority"])


def test_robust_logistic():
    e = run("robust_logistic")
    (w, margins), price = by_hand(e.p), cp.Variable()
    worst = cp.maximum(softplus(-margins), softplus(margins) - e.kappa * price)
    best = least(e.epsilon * price + cp.mean(worst), cp.SOC(price, w))
    assert e.s.objective == pytest.approx(best, rel=1e-6)
    assert_allclose(e.s.value(e.worst), worst.value, atol=1e-3)
    margins = e.p.y * (e.p.X @ e.s.w + e.s.b)
    moved = np.logaddexp(0, e.epsilon * np.linalg.norm(e.s.w) - margins).mean()  # every row by ε, the wrong way
    assert e.seen < moved <= e.s.objective


def test_support_vector_regression():
    e = run("support_vector_regression")
    w, errors = errors_by_hand(e)
    best = least(cp.sum_squares(w) / 2 + e.C * cp.sum(cp.pos(cp.abs(errors) - e.epsilon)))
    assert e.s.objective == pytest.approx(best, rel=1e-6)
    peer = SVR(kernel="linear", C=e.C, epsilon=e.epsilon, tol=1e-9).fit(e.X, e.y)
    assert_allclose(e.s.w, peer.coef_[0], atol=1e-4)
    assert list(np.flatnonzero(e.support)) == sorted(peer.support_)


def test_non_crossing_quantiles():
    e = run("non_crossing_quantiles")
    fits = np.column_stack([e.X, np.ones(len(e.y))]) @ cp.Variable((e.X.shape[1] + 1, 3))
    over, under = (cp.Variable(fits.shape, nonneg=True) for _ in range(2))
    q = np.array(e.levels)
    best = least(cp.sum(over @ q + under @ (1 - q)), fits + over - under == e.y[:, None], cp.diff(fits, axis=1) >= 0)
    assert e.problem.value == pytest.approx(best, rel=1e-6)
    assert e.crossed["apart"] > e.crossed["together"] == 0


def test_cvar():
    e = run("cvar")
    _, errors = errors_by_hand(e)
    tail = (1 - e.beta) * len(e.y)
    shares = np.clip(tail - np.arange(np.ceil(tail)), 0, 1)  # the last row of the tail counts in part
    whole, part = len(shares) - 1, shares[-1]
    worst = (1 - part) * cp.sum_largest(cp.abs(errors), whole) + part * cp.sum_largest(cp.abs(errors), whole + 1)
    assert e.s.objective == pytest.approx(least(worst / tail), rel=1e-6)
    largest = np.sort(abs(e.y - e.p.X @ e.s.w - e.s.b))[::-1][: len(shares)]
    assert_allclose([e.s.objective, e.s.value(e.alpha)], [shares @ largest / tail, largest[-1]], rtol=1e-6)


def test_proportional_odds():
    e = run("proportional_odds")
    w, theta = cp.Variable(3), cp.Variable(3)
    cost = cp.sum(softplus(e.X[e.grade == 0] @ w - theta[0])) + cp.sum(softplus(theta[2] - e.X[e.grade == 3] @ w))
    for k in (1, 2):  # σ(u) - σ(v) = (exp(u) - exp(v)) / (1 + exp(u)) (1 + exp(v))
        u, v = (theta[j] - e.X[e.grade == k] @ w for j in (k, k - 1))
        cost += cp.sum(softplus(u) + softplus(v) - u - cp.log1p(-cp.exp(theta[k - 1] - theta[k])))
    assert e.s.objective == pytest.approx(least(cost), rel=1e-6)
    assert_allclose([e.s.w, e.s.value(e.theta)], [w.value, theta.value], atol=1e-3)
    cuts, scores = np.array([-np.inf, *e.s.value(e.theta), np.inf]), e.X @ e.s.w
    chances = expit(cuts[e.grade + 1] - scores) - expit(cuts[e.grade] - scores)
    assert e.s.objective == pytest.approx(-np.log(chances).sum(), rel=1e-6)


@pytest.mark.parametrize("row_for_each_tenant", [False, True])
def test_proportional_odds_on_housing(data_folder, row_for_each_tenant):
    table = pd.read_csv(data_folder / "regression/housing.csv")
    if row_for_each_tenant:
        table = table.loc[table.index.repeat(table["Freq"])].assign(Freq=1)
    X = pd.get_dummies(table[["Infl", "Type", "Cont"]], dtype=float)
    X = X.drop(columns=["Infl_Low", "Type_Tower", "Cont_Low"])
    grade = pd.Index(["Low", "Medium", "High"]).get_indexer(table["Sat"])
    p, theta = run("proportional_odds").proportional_odds(X, grade, table["Freq"].to_numpy())
    s = p.solve()
    assert s.status == "optimal"
    assert noted(s, "recognised") or not row_for_each_tenant  # the table itself is too short to need it
    assert 2 * s.objective == pytest.approx(3479.1493, abs=1e-4)
    assert_allclose([*s.value(theta), s.value(p.weight("Infl_High"))], [-0.496135, 0.690708, 1.288819], atol=1e-5)


def test_group_lasso():
    e = run("group_lasso")
    (w, errors), sizes = errors_by_hand(e), cp.Variable(4)
    cones = cp.SOC(sizes, cp.reshape(w, (3, 4), order="F"))
    best = least(cp.sum(cp.square(errors)) / 2 + e.price * np.sqrt(3) * cp.sum(sizes), cones)
    assert e.s.objective == pytest.approx(best, rel=1e-6)
    assert_allclose(e.s.w, w.value, atol=1e-4)
    assert list(abs(e.s.w) > 1e-6) == list(np.repeat([True, False, True, False], 3))


def test_fused_lasso():
    e = run("fused_lasso")
    w, errors = errors_by_hand(e)
    penalties = np.vstack([e.sparsity * np.eye(16), e.fusion * np.diff(np.eye(16), axis=0)])
    best = least(cp.sum(cp.square(errors)) / 2 + cp.sum(cp.abs(penalties @ w)))
    assert e.s.objective == pytest.approx(best, rel=1e-6)
    assert_allclose(e.s.w, w.value, atol=1e-4)
    assert list(e.jumps) == [4, 8, 12]


def test_insurance_tariff():
    e = run("insurance_tariff")
    claims, years = (np.bincount(e.age // 10 - 2, each) for each in (e.claims, e.years))
    pooled = isotonic_regression(claims / years, sample_weight=years, increasing=False)
    assert_allclose(np.exp(e.tariff.intercept_ + np.append(0, e.tariff.coef_)), pooled, rtol=1e-4)
    assert np.diff(e.free.coef_).max() > 0
