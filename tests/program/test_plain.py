"""`dl.solve` and `method="declarative_learn"` leave a CVXPY problem as CVXPY's own solve would."""

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from spellings import Draft

import declarative_learn as dl

D = Draft(1)


def small_problems():
    x, M, t = cp.Variable(3), cp.Variable((2, 2), symmetric=True), cp.Variable()
    W, S, c = cp.Variable((2, 3)), cp.Variable((2, 2), PSD=True), np.array([1.0, -2.0, 0.5])
    near = cp.sum_squares(x - c)
    return {
        "linear": (cp.Maximize(c @ x), [x >= -1, x <= [1, 2, 3], cp.sum(x) == 0.5]),
        "second order": (cp.Minimize(near + t), [cp.SOC(t, x), x[0] >= 0.9]),
        "exponential": (cp.Minimize(near), [cp.ExpCone(x[0], x[1], x[2])]),
        "power": (cp.Minimize(near), [cp.PowCone3D(x[0], x[1], x[2], 0.3)]),
        "semidefinite": (cp.Minimize(cp.sum_squares(M - [[1, 3], [3, 1]])), [M >> 0, cp.trace(M) == 1]),
        "attribute": (cp.Minimize(cp.sum_squares(S - [[1, 3], [3, 1]])), [S[0, 0] <= 1]),
        "matrix": (cp.Minimize(cp.sum_squares(W - np.arange(6).reshape(2, 3))), [W <= 2, cp.sum(W, axis=0) == 3]),
        "entropy": (cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1, c @ x <= -0.5]),
        "listed twice": (cp.Minimize(near), [same := x >= 0, same]),
    }


@pytest.mark.parametrize("name", small_problems())
def test_values_and_duals_are_cvxpys(name):
    problem = cp.Problem(*small_problems()[name])

    def held():
        return [each.value for each in problem.variables()] + [
            d.value for c in problem.constraints for d in c.dual_variables
        ]

    value = problem.solve(method="declarative_learn")
    assert (problem.status, problem.value) == ("optimal", value)
    ours = held()
    problem = cp.Problem(problem.objective, list({each.id: each for each in problem.constraints}.values()))
    assert value == approx(problem.solve(cp.CLARABEL), abs=1e-6)
    for own, expected in zip(ours, held(), strict=name != "listed twice"):
        assert np.shape(own) == np.shape(expected) and own == approx(expected, abs=5e-4)


def test_parameters_and_repeated_solves():
    w, price, target = cp.Variable(4), cp.Parameter(nonneg=True), cp.Parameter(D.n)
    problem = cp.Problem(cp.Minimize(cp.sum(cp.huber(D.X @ w - target)) + price * cp.norm1(w)))
    with pytest.raises(cp.error.ParameterError):
        dl.solve(problem)
    solutions = []
    for price.value, target.value in ((1.0, D.t), (50.0, -D.t)):
        solutions.append(dl.solve(problem))
        assert "recognised" in solutions[-1].summary()
        assert problem.value == approx(problem.solve(cp.CLARABEL), rel=1e-6)
    assert solutions[0].value(problem.objective.expr) == approx(solutions[0].objective)


@pytest.mark.parametrize("goal", [cp.Minimize, cp.Maximize])
@pytest.mark.parametrize("status", ["infeasible", "unbounded"])
@pytest.mark.parametrize("rows", [3, 120])
def test_no_answer(goal, status, rows):
    w, b = cp.Variable(4, value=np.ones(4)), cp.Variable()
    scores = D.X[:rows] @ w
    problem = cp.Problem(goal(b), [scores >= 1, scores <= 0] if status == "infeasible" else [cp.abs(scores) <= 1])
    value = problem.solve(method="declarative_learn")
    assert (problem.status, w.value) == (status, None)
    assert value == problem.solve(cp.CLARABEL)


def test_an_infimum_that_is_not_attained():
    w, x = cp.Variable(4), cp.Variable()
    separated = cp.sum(cp.logistic(-cp.multiply(np.sign(D.X[:, 0]), D.X @ w)))
    for cost in (separated, cp.exp(-x)):
        with pytest.warns(UserWarning, match="no finite optimum"):
            value = (problem := cp.Problem(cp.Minimize(cost))).solve(method="declarative_learn")
        assert problem.status == "optimal_inaccurate" and 0 <= value < 1e-4


def test_integer_variables():
    x = cp.Variable(3, boolean=True)
    assert dl.solve(cp.Problem(cp.Maximize([5, 4, 3] @ x), [[4, 3, 2] @ x <= 5])).objective == 7
    assert x.value.tolist() == [0, 1, 1]


def test_errors_are_cvxpys():
    x = cp.Variable(4)
    with pytest.raises(cp.DCPError):
        cp.Problem(cp.Maximize(cp.sum_squares(x))).solve(method="declarative_learn")
    with pytest.raises(cp.SolverError, match="time_limit"):
        dl.solve(cp.Problem(cp.Minimize(cp.norm(x)), [cp.abs(D.X @ x - D.t) <= 30, x[0] == 1]), time_limit=1e-9)
    with pytest.raises(ValueError, match=r"p\.solve"):
        dl.solve(dl.Program(D.X))


def test_cvxpys_keywords():
    problem = cp.Problem(cp.Minimize(cp.square(cp.Variable() - 1) + 2))
    assert problem.solve(method="declarative_learn", warm_start=True, solver=None, tol=1e-8) == approx(2)
    assert problem.solver_stats.solver_name == "declarative_learn"
    with pytest.raises(ValueError, match="Leave out 'solver'"):
        problem.solve(method="declarative_learn", solver=cp.SCS)


def test_a_complex_dual():
    x = cp.Variable(complex=True)
    dl.solve(cp.Problem(cp.Minimize(cp.abs(x - 1j)), [held := x == 2 + 3j]))
    assert held.dual_value == approx(-(1 + 1j) / np.sqrt(2), abs=1e-6)
