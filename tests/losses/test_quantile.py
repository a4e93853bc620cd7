"""The quantile loss is one file and one registration. Everything else must follow from that."""

import cvxpy as cp
import dask.array as da
import highspy
import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.linear_model import QuantileRegressor

import declarative_learn as dl
from declarative_learn.losses import Quantile


def table(n, d=4, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    return X, X @ random.normal(size=d) + random.exponential(size=n) * (2 + np.sin(X[:, 0]))


def stated(X, t, q, **options):
    p = dl.Program(X, target=t, **options)
    p.minimize(p.loss(Quantile(q)))
    return p


def by_scikit_learn(X, t, q, weights=None):
    r = t - QuantileRegressor(quantile=q, alpha=0).fit(X, t, weights).predict(X)
    return np.maximum(q * r, (q - 1) * r) @ (np.ones(len(t)) if weights is None else weights)


@pytest.mark.parametrize("q", [0.05, 0.5, 0.9])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-7, 0), (1e6, 1e9)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_fast_path_matches_scikit_learn_in_any_units(q, scale, shift, form):
    (X, t), weights = table(1_500), np.arange(1_500) % 3
    s = stated(form(X), t * scale + shift, q, sample_weight=weights).solve()
    assert (s.status, s.objective) == ("optimal", approx(by_scikit_learn(X, t, q, weights) * scale))
    assert s.solver.startswith("fast path")


@pytest.mark.parametrize("solver", ["clarabel", "highs", "scipy", "pulp", "osqp"])
def test_named_solvers(solver):
    s = stated(*table(60), 0.8).solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(by_scikit_learn(*table(60), 0.8)))


def test_an_intercept_alone_is_the_quantile():
    assert stated(np.zeros((9, 1)), np.arange(9.0) ** 2, 0.5).solve().b == approx(16)
    assert stated(np.zeros((4, 1)), [0, 1, 5, 9], 0.5).solve().b == approx(3)


def test_on_dask():
    X, t = table(20_000)
    s = stated(da.from_array(X, (3_000, 4)), da.from_array(100 * t, 3_000), 0.7).solve()
    assert (s.status, s.objective) == ("optimal", approx(stated(X, 100 * t, 0.7).solve().objective))


def test_least_squares_on_dask_keeps_the_smallest_weights():
    X, t = table(500)
    X = np.column_stack([X, X[:, 0] + X[:, 1]])
    model = dl.LinearRegression().fit(da.from_array(X, (200, 5)), t)
    assert model.coef_ == approx(np.linalg.lstsq(X - X.mean(axis=0), t)[0])


def test_it_prints_and_exports(tmp_path):
    p, best = stated(*table(40), 0.9), by_scikit_learn(*table(40), 0.9)
    assert str(p) == "minimize    Σᵢ max(0.9 (yᵢ - (w·xᵢ + b)), -0.1 (yᵢ - (w·xᵢ + b)))"
    assert p.kind == "LP" and p.to_cvxpy().solve("HIGHS") == approx(best)
    p.write(tmp_path / "quantile.lp")
    (reader := highspy.Highs()).readModel(str(tmp_path / "quantile.lp"))
    reader.run()
    assert reader.getObjectiveValue() == approx(best)


def test_residuals_are_target_less_scores_in_any_expression():
    X, t = table(50)
    w, b, p = cp.Variable(4), cp.Variable(), dl.Program(X, target=t + 1e3)
    r = t + 1e3 - X @ w - b
    best = cp.Problem(cp.Minimize(cp.norm1(r[:20]) + cp.sum_squares(w)), [r <= 2, cp.sum(r) >= -500]).solve("CLARABEL")
    p.minimize(cp.norm1(p.residuals(range(20))) + 2 * p.penalty())
    p.subject_to(p.residuals() <= 2, np.ones(50) @ p.residuals() >= -500)
    s = p.solve()
    assert (s.status, s.objective) == ("optimal", approx(best))
    assert s.value(p.residuals()) == approx(p.target - X @ s.w - s.b)


def test_slips_name_their_cure():
    X, t = table(10)
    with pytest.raises(ValueError, match="target=t"):
        dl.Program(X, t > 1).loss(Quantile(0.5))
    with pytest.raises(ValueError, match="needs labels"):
        dl.Program(X, target=t).loss("hinge")
    with pytest.raises(ValueError, match="not both"):
        dl.Program(X, t > 1, target=t)
    with pytest.raises(ValueError, match="use 0.9"):
        Quantile(90)
