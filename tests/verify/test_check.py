"""The check: hard scalings, solvers that lie, and programs with no answer."""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from support import XOR, by_hand, exact_solvers, noisy, optimum

import declarative_learn as dl
from declarative_learn.compile.candidate import Candidate, Outcome

IRIS, SPECIES = load_iris(return_X_y=True)
SETOSA = np.where(SPECIES == 0, 1, -1)
MIXED = np.array([1e-8, 1e-3, 1e3, 1e8])


def hard_optimum(X, y):
    return by_hand(X, y, lambda w, b, m: (cp.sum_squares(w) / 2, [m >= 1]))[0].value


def assert_right_or_flagged(program, solver, expected):
    s = program.solve(solver, time_limit=None if solver == "auto" else 0.5)
    assert s.status == "optimal" or (solver != "auto" and s.status in ("feasible", "limit", "inaccurate"))
    assert s.status != "optimal" or s.objective == approx(expected, rel=2e-6, abs=0)


@pytest.mark.parametrize("solver", exact_solvers("QUADRATIC"))
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e9)])
def test_hard_margin_at_any_scale(solver, scale, offset):
    X = IRIS * scale + offset
    expected = hard_optimum((X - offset) / scale, SETOSA) / scale**2
    assert_right_or_flagged(dl.HardMarginSVM().program(X, SETOSA), solver, expected)


@pytest.mark.parametrize("solver", exact_solvers("QUADRATIC"))
def test_mixed_scales_and_huge_C(solver):
    # Only the largest column is worth using, and it separates setosa with a gap from 0.6 to 1.0.
    for model in (dl.HardMarginSVM(), dl.SoftMarginSVM(C=1e9)):
        assert_right_or_flagged(model.program(IRIS * MIXED, SETOSA), solver, 0.5 * (2 / 0.4e8) ** 2)
    X, cultivar = load_wine(return_X_y=True)
    y = np.where(cultivar == 0, 1, -1)
    assert_right_or_flagged(dl.SoftMarginSVM(C=1e9).program(X, y), solver, hard_optimum(X, y))


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("C", [1e-6, 1, 1e9])
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1, 0), (1e8, 0), (1, 1e9)])
def test_auto_on_overlapping_classes_at_any_scale(loss, C, scale, offset):
    X, y = IRIS[50:] * scale + offset, np.where(SPECIES[50:] == 1, 1, -1)
    plain, ridge = (X - offset) / scale, 1 / (C * scale**2)
    terms = {"hinge": lambda m: cp.pos(1 - m), "logistic": lambda m: cp.logistic(-m)}[loss]
    shrink = min(1, ridge**-0.5)  # the same program, in variables that CVXPY can cope with
    state = lambda w, b, m: (ridge * shrink**2 / 2 * cp.sum_squares(w) + cp.sum(terms(m)), [])  # noqa: E731
    expected = C * by_hand((plain - plain.mean(axis=0)) * shrink, y, state)[0].value
    assert_right_or_flagged(dl.LinearClassifier(loss, C).program(X, y), "auto", expected)


@pytest.mark.parametrize("solver", exact_solvers())
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e7, 0), (MIXED, 0), (1, 1e9)])
def test_separability_at_any_scale(solver, scale, offset):
    X = IRIS * scale + offset
    s = dl.LinearSeparator().program(X, SETOSA).solve(solver)
    assert s.status == "optimal"
    assert (SETOSA * (X @ s.w + s.b)).min() > 0.999
    overlapping = dl.LinearSeparator().program(X[50:], SPECIES[50:]).solve(solver, time_limit=2)
    assert overlapping.status == "infeasible" or (solver in ("osqp", "scs") and overlapping.status == "limit")


def test_raw_breast_cancer():
    model = dl.HardMarginSVM().fit(*load_breast_cancer(return_X_y=True))
    assert model.solution_.objective == approx(2.92126e8, rel=1e-5)
    assert model.margin_ == approx(4.1e-5, rel=0.02)


def test_an_outlier_does_not_make_separable_rows_look_equal():
    assert dl.LinearSeparator().program([[0], [1], [1e13]], [0, 1, 1]).solve().status != "infeasible"


@dataclass(frozen=True)
class Liar(dl.solvers.Clarabel):
    lie: object = None

    def run(self, program, settings):
        return self.lie(super().run(program, settings))


@pytest.mark.parametrize(
    "lie",
    [
        lambda true: replace(true, x=true.x * 1.001),
        lambda true: replace(true, x=true.x * 0.999),
        lambda true: replace(true, x=true.x * 2, bound_multipliers=true.bound_multipliers * 4),
        lambda true: replace(true, x=true.x * 0),
        lambda true: Candidate(Outcome.INFEASIBLE, "infeasible"),
        lambda true: Candidate(Outcome.UNBOUNDED, "unbounded"),
    ],
)
def test_a_false_claim_is_caught(lie):
    assert dl.HardMarginSVM().program(IRIS, SETOSA).solve(Liar(lie=lie)).status == "inaccurate"


def test_a_right_point_without_multipliers_is_still_certified():
    s = dl.SoftMarginSVM().program(*noisy()).solve(Liar(lie=lambda true: replace(true, z=None)))
    assert (s.status, s.objective) == ("optimal", approx(optimum(*noisy(), "hinge")))


@pytest.mark.parametrize("seed", range(5))
def test_inseparable_rows_are_minimal(seed):
    X, y = noisy(n=400, d=5, seed=seed)
    with pytest.raises(dl.InfeasibleError, match="not linearly separable") as caught:
        dl.HardMarginSVM().fit(X, y)
    rows, point = caught.value.conflict.rows, caught.value.conflict.point

    def separable(rows):
        A = -y[rows, None] * np.column_stack([X[rows], np.ones(len(rows))])
        return linprog(np.zeros(6), A, -np.ones(len(rows)), bounds=(None, None)).success

    assert len(rows) <= 7
    assert not separable(rows)
    assert all(separable([r for r in rows if r != dropped]) for dropped in rows)
    for side in (-1, 1):
        corners = X[[r for r in rows if y[r] == side]]
        A = np.vstack([corners.T, np.ones(len(corners))])
        assert linprog(np.zeros(len(corners)), A_eq=A, b_eq=[*point, 1]).success


def test_a_contradictory_duplicate():
    s = dl.HardMarginSVM().program(np.vstack([[[0.0, 0]], XOR[0][[1, 1]]]), [0, 0, 1]).solve()
    assert s.conflict.rows == [1, 2]


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs", "lbfgs"])
def test_separation_makes_plain_logistic_regression_unbounded(solver):
    model = dl.LogisticRegression(C=np.inf, solver=solver)
    with pytest.raises(dl.UnboundedError, match="separation"):
        model.fit([[1], [2], [3], [4]], [0, 0, 1, 1])
    with pytest.raises(dl.UnboundedError, match="separation"):
        model.fit([[1], [2], [2], [4]], [0, 0, 1, 1])


def test_one_rare_category_is_quasi_separation_until_its_weight_is_bounded():
    X, y = noisy(n=3000)
    X = np.column_stack([X, np.arange(3000) == np.flatnonzero(y > 0)[700]])
    with pytest.raises(dl.UnboundedError, match="column 4"):
        dl.LogisticRegression(C=np.inf).fit(X, y)
    for limit in (
        lambda p: p.weight(4) <= 2,
        lambda p: cp.norm(p.w) <= 9,
        lambda p: cp.sum_squares(p.w) <= 9,
    ):
        assert dl.LogisticRegression(C=np.inf, constraints=limit).fit(X, y).solution_.status == "optimal"


def test_an_infinite_bound_takes_nothing_from_the_proof():
    X, y = noisy()
    s = dl.LogisticRegression(C=np.inf, constraints=lambda p: [p.w[0] == 0.1, p.w <= np.inf]).fit(X, y).solution_
    expected = by_hand(X, y, lambda w, b, m: (cp.sum(cp.logistic(-m)), [w[0] == 0.1]))[0].value
    assert (s.status, s.objective) == ("optimal", approx(expected))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_covering_program_is_proved_and_a_worse_point_is_not(sign):
    random = np.random.default_rng(0)
    cover, costs = 1.0 * (random.random((40, 60)) < 0.2), random.uniform(1, 2, 60)
    p = dl.Program(sign * cover, fit_intercept=False)
    p.minimize(sign * costs @ p.w)
    p.subject_to(p.scores() >= 1, sign * p.w >= 0)
    best, s = linprog(costs, -cover, -np.ones(40)).fun, p.solve("highs")
    assert (s.status, s.objective) == ("optimal", approx(best))
    for factor in (1.0, 1.01, 1.5):
        worse = p.solve(
            Liar(
                lie=lambda true, k=factor: replace(true, x=true.x * 1.01, bound_multipliers=true.bound_multipliers * k)
            )
        )
        assert worse.status == "inaccurate" and worse.objective * (1 - worse.gap) <= best * (1 + 1e-9)
