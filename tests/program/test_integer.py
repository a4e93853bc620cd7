"""Integer programs, against brute force."""

from itertools import combinations, product

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import declarative_learn as dl
from declarative_learn.constraints import Bounds, IntegerWeights, MaxFeatures, MinRecall, Sign
from declarative_learn.solvers import registry

SOLVERS = ["auto", "highs", "scipy", "pulp"]
IRIS = tuple(part[50:] for part in load_iris(return_X_y=True))


def noisy(n, d, seed, grid=False):
    random = np.random.default_rng(seed)
    X = random.integers(-2, 3, (n, d)) * 1.0 if grid else random.normal(size=(n, d))
    y = np.where(X @ random.normal(size=d) + 1.5 * random.normal(size=n) > 0, 1, -1)
    y[:2] = 1, -1
    return X, y


def fewest_errors(**parameters):
    return dl.LinearClassifier("zero_one", C=np.inf, **parameters)


def best_threshold(scores, y, weights=1.0):
    cuts = np.append(np.unique(scores), -np.inf)
    return ((((scores[None] > cuts[:, None]) != (y > 0)) * weights).sum(axis=1)).min()


def best_line(X, y, weights=1.0):
    """The order of the scores changes only where a direction is normal to two rows' difference."""
    steps = np.array([a - b for a, b in combinations(X, 2)])
    angles = np.add.outer(np.arctan2(steps[:, 1], steps[:, 0]), np.pi * np.array([0.5, 1.5]))
    angles = np.add.outer(angles, [-1e-7, 1e-7]).ravel()
    return min(best_threshold(X[:, 0] * np.cos(a) + X[:, 1] * np.sin(a), y, weights) for a in angles)


@pytest.mark.parametrize("solver", SOLVERS)
def test_one_error_on_iris(solver):
    model = fewest_errors(solver=solver).fit(*IRIS)
    assert (model.predict(IRIS[0]) != IRIS[1]).sum() == model.solution_.objective == 1
    assert model.solution_.status == "optimal"
    assert "assumed" in model.solution_.message


@pytest.mark.parametrize(("seed", "solver"), list(enumerate(SOLVERS * 2)))
def test_errors_match_brute_force_whatever_the_units(seed, solver):
    X, y = noisy(16, 2, seed, grid=seed >= 4)
    weights, moved = np.random.default_rng(seed).integers(1, 4, 16), X * [1e-7, 1e5] + [0, 1e9]
    model = fewest_errors(solver=solver).fit(moved, y, weights)
    assert model.solution_.status == "optimal"
    assert weights @ (model.predict(moved) != y) == model.solution_.objective == best_line(X, y, weights)


def test_an_outlier_does_not_hide_the_other_rows():
    X, y = noisy(16, 2, 0)
    X[3, 0] = 1e5
    assert fewest_errors().fit(sp.csr_array(X), y).solution_.objective == best_line(X, y)


def test_a_score_of_zero_is_an_error():
    model = fewest_errors(fit_intercept=False).fit([[0.0], [0.0], [1.0], [-2.0]], [0, 1, 1, 0])
    assert (model.solution_.status, model.solution_.objective) == ("optimal", 2)


@pytest.mark.parametrize(("seed", "solver"), list(enumerate(SOLVERS)))
def test_a_scorecard_matches_brute_force(seed, solver):
    X, y = noisy(20, 3, seed, grid=True)
    model = fewest_errors(constraints=[IntegerWeights(-2, 2), MaxFeatures(2)], solver=solver).fit(X, y)
    cards = [w for w in product(range(-2, 3), repeat=3) if 0 in w]
    assert tuple(model.coef_[0]) in cards
    assert model.solution_.status == "optimal"
    assert (model.predict(X) != y).sum() == min(best_threshold(X @ w, y) for w in cards)


@pytest.mark.parametrize(("seed", "solver"), list(enumerate(SOLVERS)))
def test_a_column_of_large_numbers_does_not_hide_the_others(seed, solver):
    X, y = noisy(20, 3, seed, grid=True)
    X[:, 0] = np.random.default_rng(seed).integers(0, 200_000, 20)
    s = fewest_errors(constraints=IntegerWeights(-2, 2), solver=solver).fit(X, y).solution_
    least = min(best_threshold(X @ w, y) for w in product(range(-2, 3), repeat=3))
    assert s.objective == least or (s.status == "feasible" and solver in ("scipy", "pulp"))  # their tolerance is wider


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_best_features_under_the_hinge(solver):
    X, y = noisy(40, 5, 1)
    X = X * [1e-6, 1, 1e6, 1, 1] + [0, 1e6, 0, 0, 0]
    model = dl.LinearClassifier(C=np.inf, constraints=MaxFeatures(2), solver=solver).fit(X, y)
    fits = [dl.LinearClassifier(C=np.inf).fit(X[:, pair], y) for pair in combinations(range(5), 2)]
    assert (model.solution_.status, np.count_nonzero(model.coef_)) == ("optimal", 2)
    assert model.solution_.objective == pytest.approx(min(fit.solution_.objective for fit in fits))


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_l1_penalty_matches_hand_written_cvxpy(solver):
    X, y = noisy(18, 2, 2)
    w, b, wrong = cp.Variable(2), cp.Variable(), cp.Variable(18, boolean=True)
    best = cp.Problem(cp.Minimize(cp.norm1(w) + 2 * cp.sum(wrong)), [cp.multiply(y, X @ w + b) >= 1 - 200 * wrong])
    p = dl.LinearClassifier("zero_one", 2, l1_ratio=1).program(X, y)
    s = p.solve(solver)
    assert (p.kind, s.status, s.objective) == ("MILP", "optimal", pytest.approx(best.solve("HIGHS")))
    assert "< 1]" in str(p)
    assert "assumed" not in s.message  # the penalty itself bounds the weights


def test_a_limit_that_cuts_off_the_best_is_not_called_optimal():
    X, y = np.array([[-3.0], [-2], [-1], [-1e-3], [1e-3], [1], [2], [3], [1e-3]]), [0, 0, 0, 0, 1, 1, 1, 1, 1]
    model = dl.LinearClassifier(C=1e4, l1_ratio=1, constraints=MaxFeatures(1))
    assert "-66.7 <= w[0] <= 66.7" in str(model.program(X, y))
    assert model.fit(X, y).solution_.status == "feasible"
    model.set_params(constraints=[MaxFeatures(1), Bounds({0: (-5000, 5000)})]).fit(X, y)
    assert (model.solution_.status, model.solution_.message) == ("optimal", "")
    assert model.coef_[0, 0] == pytest.approx(1000)


@pytest.mark.parametrize("constraints", [None, [MaxFeatures(3), IntegerWeights(-5, 5), Sign(0)]])
def test_a_tiny_time_limit_still_gives_a_model(constraints):
    X, y = noisy(400, 6, 3)
    with pytest.warns(ConvergenceWarning, match="bound on the objective"):
        model = fewest_errors(constraints=constraints, time_limit=1e-6).fit(X, y)
    assert model.solution_.status == "feasible"
    assert model.solution_.objective == (model.predict(X) != y).sum() < 120


def test_errors_can_be_capped_and_the_program_exported():
    p = dl.Program(*IRIS)
    p.minimize(p.loss("zero_one"))
    p.subject_to(p.loss("zero_one", p.y < 0) <= 0, MaxFeatures(1), name="caps")
    s = p.solve()
    assert s.value(p.loss("zero_one", p.y < 0)) == 0
    missed = min((column[50:] <= column[:50].max()).sum() for column in IRIS[0].T)
    assert s.objective == missed == round(p.to_cvxpy().solve("HIGHS"))


def test_a_conflict_is_named():
    rules = {"one": MaxFeatures(1), "both": Bounds({0: (1, 2), 1: (1, 2)}), "idle": Sign(2)}
    with pytest.raises(dl.InfeasibleError) as caught:
        fewest_errors(constraints=rules).fit(*IRIS)
    assert caught.value.conflict.constraints == ["one", "both"]


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (dl.LinearClassifier("zero_one"), IRIS, "l1_ratio=1"),
        (dl.SoftMarginSVM(constraints=MaxFeatures(2), solver="highs"), IRIS, 'solver="auto"'),
        (
            dl.LogisticRegression(C=np.inf, constraints=lambda p: p.w[0] == cp.Variable(integer=True)),
            IRIS,
            "'logistic'",
        ),
        (fewest_errors(solver="clarabel"), IRIS, "highs, scipy, pulp"),
        (fewest_errors(constraints=MinRecall(0.9)), IRIS, "Cap the errors"),
        (fewest_errors(), noisy(50_001, 1, 0), "50,000 rows"),
        (fewest_errors(), tuple(map(da.from_array, IRIS)), "Dask"),
    ],
)
def test_refusals_name_the_cure(model, data, words, monkeypatch):
    ours = {name: each for name, each in registry.installed().items() if not isinstance(each, dl.solvers.Cvxpy)}
    monkeypatch.setattr(registry, "installed", lambda: ours)
    with pytest.raises(dl.UnsupportedError, match=words):
        model.fit(*data)


@pytest.mark.parametrize("make", [lambda: MaxFeatures(1.5), lambda: MaxFeatures(-1), lambda: IntegerWeights(2, 1)])
def test_bad_numbers_are_refused(make):
    with pytest.raises(ValueError, match="must be an integer from"):
        make()


def test_a_scorecard_keeps_its_names_and_is_saved(tmp_path):
    X, y = pd.DataFrame(IRIS[0], columns=["a", "b", "length", "width"]), IRIS[1]
    rules = {"few": MaxFeatures(2), "points": IntegerWeights(0, 9), "mine": lambda p: p.w <= 8}
    model = dl.LinearClassifier(l1_ratio=1, constraints=rules).fit(X, y)
    assert "width" in model.solution_._repr_html_()
    dl.save(model, tmp_path / "card.json")
    loaded = dl.load(tmp_path / "card.json")
    assert loaded.constraints["points"] == IntegerWeights(0, 9)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="hand-written 'mine'"):
        loaded.fit(X, y)
