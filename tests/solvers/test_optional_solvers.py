"""SCIP, GLPK and ECOS, where they are installed. `make test-solvers` installs them."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from support import noisy, optimum

import declarative_learn as dl
from declarative_learn.constraints import MaxFeatures

pytestmark = pytest.mark.skipif(
    not {"SCIP", "GLPK_MI", "ECOS_BB"} <= set(cp.installed_solvers()), reason="needs pyscipopt, cvxopt and ecos"
)
X, y = noisy(n=40, d=4)
PAIRS = [list(pair) for pair in combinations(range(4), 2)]


@pytest.mark.parametrize(
    ("solver", "l1_ratio", "ran"),
    [("scip", 0, "scip"), ("auto", 1, "highs"), ("scip", 1, "scip"), ("glpk_mi", 1, "glpk")],
)
def test_the_best_two_columns_are_proved(solver, l1_ratio, ran):
    s = dl.SoftMarginSVM(l1_ratio=l1_ratio, constraints=MaxFeatures(2), solver=solver).fit(X, y).solution_
    best = min(dl.SoftMarginSVM(l1_ratio=l1_ratio).fit(X[:, pair], y).solution_.objective for pair in PAIRS)
    assert (s.status, s.objective) == ("optimal", approx(best))
    assert s.solver.startswith(ran)


@pytest.mark.parametrize("scale", [1, 1000])
def test_least_squares_on_the_best_two_columns(scale):
    target = scale * (X @ [1, 0.5, -2, 0.2] + 0.3 * y)
    s = dl.LinearRegression(constraints=MaxFeatures(2), solver="scip").fit(X, target).solution_
    best = min(np.linalg.lstsq(np.column_stack([X[:, pair], np.ones(40)]), target)[1][0] for pair in PAIRS)
    assert (s.status, s.objective) == ("optimal", approx(best))


def test_a_users_own_integer_variable():
    p = dl.SoftMarginSVM().program(X, y)
    p.subject_to(p.w[0] == (whole := cp.Variable(integer=True)))
    s = p.solve()
    fixed = (dl.SoftMarginSVM(constraints=lambda p, k=k: p.w[0] == k).fit(X, y) for k in range(-3, 4))
    assert (s.status, s.objective) == ("optimal", approx(min(model.solution_.objective for model in fixed)))
    assert s.value(whole) == round(s.w[0])


@pytest.mark.parametrize(("solver", "l1_ratio"), [("auto", 0), ("glpk_mi", 1)])
def test_a_long_search_stops_at_the_time_limit(solver, l1_ratio):
    p = dl.LinearClassifier("zero_one", l1_ratio=l1_ratio).program(*noisy(n=400, d=12, noise=3))
    s = p.solve(solver, time_limit=1.5)
    assert s.status == "feasible" and "time ran out" in s.message


def test_ecos_bb_is_neither_chosen_nor_advised():
    with pytest.raises(dl.UnsupportedError) as caught:
        dl.LogisticRegression(constraints=lambda p: p.w[0] == cp.Variable(integer=True)).fit(X, y)
    assert "SCIP" not in str(caught.value) and "ecos" not in str(caught.value)
    with pytest.raises(dl.UnsupportedError, match="can take it: scip.$"):
        dl.SoftMarginSVM(constraints=MaxFeatures(2), solver="highs").fit(X, y)
    named = dl.SoftMarginSVM(l1_ratio=1, constraints=MaxFeatures(2), solver="ecos_bb").program(X, y).solve("ecos_bb")
    assert named.status != "optimal"


@pytest.mark.parametrize("solver", ["scip", "ecos", "cvxopt", "glpk"])
def test_a_linear_program_is_proved(solver):
    s = dl.SoftMarginSVM(l1_ratio=1, solver=solver, time_limit=30).fit(X, y).solution_
    assert (s.status, s.objective) == ("optimal", approx(optimum(X, y, "hinge", l1_ratio=1)))
