"""Row terms are found however they are written, and finding them never changes the answer."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import spellings
from pytest import approx

import declarative_learn as dl
from declarative_learn.losses import shapes

pytestmark = pytest.mark.filterwarnings("ignore:The problem includes expressions", "ignore:Solution may be inaccurate")
D = spellings.Draft(0, n=200)
X, Y, T = D.X, D.y, D.t


def agrees(problem):
    expected, status = problem.solve(cp.CLARABEL), problem.status
    solution = dl.solve(problem)
    assert problem.status == status.removesuffix("_inaccurate")
    if problem.status == "optimal":
        assert problem.value == approx(expected, rel=2e-6, abs=2e-6)
        errors = spellings.kkt_errors(problem)
        assert max(errors.values()) < 1e-5, errors
    return solution.summary()


def seeds(quick, slow):
    return [*range(quick), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, quick + slow))]


@pytest.mark.parametrize("seed", seeds(21, 105))
def test_a_spelling_is_recognised_and_meets_the_kkt_conditions(seed):
    problem, choices = spellings.problem(seed)
    assert "\nrecognised" in agrees(problem), choices


@pytest.mark.parametrize("seed", seeds(5, 35))
def test_a_near_miss_keeps_its_answer(seed):
    problem, choices = spellings.problem(seed, kinds=[spellings.near_misses])
    can_go = "capped" in choices or "budget" in choices
    assert ("\nrecognised" if can_go else "\nslow") in agrees(problem), choices


def by_slacks(p, C=0.5):
    xi = cp.Variable(len(Y), name="xi")
    p.minimize(p.penalty() + C * cp.sum(xi))
    p.subject_to(p.margins() >= 1 - xi, name="margins")
    p.subject_to(xi >= 0, name="slacks")
    return xi


def test_slacks_and_duals_are_those_of_the_named_loss():
    named, xi = dl.SoftMarginSVM(C=0.5).fit(X, Y), by_slacks(p := dl.Program(X, Y))
    s = p.solve()
    assert s.solver.startswith("fast path") and "recognised the hinge loss on 200 rows" in s.summary()
    assert s.w == approx(named.coef_[0]) and s.value(xi) == approx(named.slack_, abs=1e-8)
    assert s.duals["margins"] == approx(named.solution_.row_duals, abs=1e-7) == s.row_duals
    assert s.duals["slacks"] == approx(0.5 - s.row_duals, abs=1e-7)
    assert xi.value is None and p.w.value is None


def test_a_named_solver_gets_the_program_as_written():
    by_slacks(p := dl.Program(X, Y))
    assert "recognised" not in (s := p.solve("clarabel")).summary()
    assert s.objective == approx(p.solve().objective, rel=1e-6)


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("uses_intercept", [True, False])
def test_the_intercept_is_the_one_that_is_written(has_intercept, uses_intercept):
    p = dl.Program(moved := X + 3, target=T, fit_intercept=has_intercept)
    b = (p.b if has_intercept else cp.Variable()) if uses_intercept else 0
    p.minimize(cp.sum_squares(p.X @ p.w + b - T))
    columns = np.column_stack([moved, *[np.ones(len(T))] * uses_intercept])
    assert "recognised" in (s := p.solve()).summary()
    assert s.w == approx(np.linalg.lstsq(columns, T, rcond=None)[0][: X.shape[1]], abs=1e-7)


def test_under_a_kernel():
    by_slacks(p := dl.Program(X, Y, kernel="rbf"))
    assert p.solve().objective == approx(dl.SoftMarginSVM(C=0.5, kernel="rbf").fit(X, Y).solution_.objective, rel=2e-6)


def test_the_margins_of_three_classes_with_a_slack_for_each_row():
    grades = np.digitize(T, [3, 7])
    p, xi = dl.Program(X, grades), cp.Variable(len(T), nonneg=True)
    p.minimize(p.penalty() + cp.sum(xi))
    p.subject_to(p.margins() >= 1 - xi[:, None])
    s, named = p.solve(), dl.SoftMarginSVM().fit(X, grades)
    assert "recognised" in s.summary() and s.objective == approx(named.solution_.objective, rel=2e-6)
    assert approx(named.coef_, abs=2e-3) == s.w.T


@pytest.mark.parametrize(
    "more",
    [
        lambda p: (0.1 * cp.sum_squares(p.scores()), []),
        lambda p: (0.0, [cp.abs(p.scores()) <= 2]),
        lambda p: (cp.norm1(p.scores(Y > 0) - 1), [p.loss("hinge", rows=Y < 0) <= 130, p.scores([0, 1]) == 0.2]),
    ],
)
def test_beside_a_named_loss_with_weights_and_an_offset(more):
    p = dl.Program(X, Y, sample_weight=np.arange(200) % 3, offset=np.sin(T))
    cost, constraints = more(p)
    p.minimize(p.penalty() + p.loss("logistic") + cost)
    for each in constraints:
        p.subject_to(each)
    s, direct = p.solve(), p.solve("clarabel", tol=1e-8)
    assert s.solver.startswith("fast path") and "recognised" in s.summary()
    assert s.objective == approx(p.to_cvxpy().solve(cp.CLARABEL), rel=1e-6)
    assert s.row_duals == approx(direct.row_duals, abs=2e-3)


@pytest.mark.parametrize(
    ("term", "why"),
    [
        (lambda r: cp.sum(cp.abs(r) ** 3), "power is not among the atoms"),
        (lambda r: cp.sum(cp.pos(cp.square(r) - 1)), "the larger of a curve and something else"),
        (lambda r: cp.pnorm(r, 3), "Write the term as a sum over rows"),
    ],
)
def test_the_summary_says_why_a_term_is_slow(term, why):
    p = dl.Program(X[:60], target=T[:60])
    p.minimize(term(p.residuals()))
    assert why in (s := p.solve()).summary()
    assert s.objective == approx(p.to_cvxpy().solve(cp.CLARABEL), rel=1e-6)


def test_a_conflict_names_the_constraints_behind_a_slack():
    p = dl.Program(X, Y)
    xi = by_slacks(p)
    p.subject_to(p.w[0] <= 100, name="idle")
    p.subject_to(cp.sum(xi) <= 1, name="budget")
    s = p.solve()
    assert (s.status, s.conflict.constraints) == ("infeasible", ["margins", "slacks", "budget"])


def test_a_conflict_names_the_rows():
    p = dl.Program(X, target=T)
    p.subject_to(cp.abs(p.residuals()) <= 1, name="tube")
    rows = p.solve().conflict.rows
    w, b = cp.Variable(4), cp.Variable()
    assert 0 < len(rows) <= 6
    assert cp.Problem(cp.Minimize(cp.norm_inf(T[rows] - X[rows] @ w - b))).solve(cp.CLARABEL) > 1


def test_separation_names_the_column():
    p = dl.Program(pd.DataFrame({"x": X[:, 0], "leak": Y > 0}), Y)
    p.minimize(cp.sum(cp.logistic(p.scores()) - cp.multiply(Y > 0, p.scores())))
    assert (s := p.solve()).status == "unbounded" and "'leak'" in s.message


def test_a_wrong_restatement_is_caught(monkeypatch):
    tilted = shapes.Ramp.tilted
    monkeypatch.setattr(shapes.Ramp, "tilted", lambda *about: tilted(*about)._replace(shift=0.3))
    p = dl.Program(X, target=T)
    p.minimize(cp.norm1(p.residuals()))
    assert "was not proved" in (s := p.solve()).summary()
    assert s.objective == approx(p.to_cvxpy().solve(cp.CLARABEL), rel=1e-6)


@pytest.mark.parametrize(("shift", "unit"), [(1e9, 1.0), (0.0, 1e-6), (0.0, 1e8)])
@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_awkward_targets_keep_their_proof(loss, shift, unit):
    p = dl.Program(X + [0, 0, 0, 1e6], target=T * unit + shift)
    p.minimize(p.loss(loss))
    expected = p.solve().objective
    p.minimize(cp.norm1(p.residuals()) if loss == "absolute" else cp.sum_squares(p.target - p.X @ p.w - p.b))
    assert (s := p.solve()).status == "optimal" and "recognised" in s.summary()
    assert s.objective == approx(expected, rel=2e-6)


def awkward_spellings():
    w, b, u, few = cp.Variable(4), cp.Variable(), cp.Variable(200), np.arange(200) < 8
    r, D = X @ w - T, cp.Variable((4, 4), diag=True)
    return {
        "more than there are": (cp.sum_largest(cp.abs(r), 201), []),
        "more than a group has": (cp.sum_squares(r), [cp.sum_largest(cp.abs(r[few]), 10) <= 1]),
        "a norm of 0": (cp.norm(u) + cp.norm1(w), [u == X @ w - X @ [1, -2, 3, 1]]),
        "a sign that convexity needs": (cp.square(cp.norm(r) + 0.1 * cp.norm1(w)), []),
        "an empty group": (cp.norm1(r) + cp.sum(cp.abs(r[few & ~few])), []),
        "a diagonal variable": (cp.norm1(r) + cp.sum_squares(cp.diag(D) - w), []),
        "two axes": (cp.max(cp.sum(cp.reshape(cp.abs(r), (50, 2, 2), order="F"), axis=(0, 2))), []),
        "by column": (cp.sum(cp.huber(sum(X[:, j] * w[j] for j in range(4)) + b - T)), []),
        "a diagonal form": (cp.quad_form(r, np.diag(np.arange(200.0))), []),
    }


@pytest.mark.parametrize("name", awkward_spellings())
def test_an_awkward_spelling(name):
    cost, constraints = awkward_spellings()[name]
    problem = cp.Problem(cp.Minimize(cost), constraints)
    if name == "an empty group":  # which CVXPY cannot compile
        expected = cp.Problem(cp.Minimize(cost.args[0])).solve(cp.CLARABEL)
        assert dl.solve(problem).objective == approx(expected, rel=1e-6)
    else:
        assert "\nrecognised" in agrees(problem)


def test_rows_in_a_loop_are_called_slow():
    w = cp.Variable(4)
    assert "one by one" in agrees(cp.Problem(cp.Minimize(sum(cp.abs(X[i] @ w - T[i]) for i in range(50)))))


def test_a_cap_that_was_restated_too_loosely_is_caught(monkeypatch):
    tilted = shapes.Ramp.tilted
    monkeypatch.setattr(shapes.Ramp, "tilted", lambda *about: tilted(*about)._replace(constant=-0.5))
    w = cp.Variable(4)
    capped = cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.norm1(X @ w - T) <= 0.9 * np.abs(T).sum()])
    assert "was not proved" in agrees(capped)
