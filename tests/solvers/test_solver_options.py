"""`options=` reach the solver, and leave the user's dict alone."""

import copy

import pytest
import scipy.optimize
from pytest import approx
from support import noisy, optimum

import declarative_learn as dl
from declarative_learn.solvers import OSQP, SCS, Clarabel, HiGHS, SciPy

X, y = noisy(n=40)


def solved(solver, **settings):
    before = copy.deepcopy(solver.options)
    s = dl.SoftMarginSVM(l1_ratio=1).program(X, y).solve(solver, **settings)
    assert solver.options == before
    return s


@pytest.mark.parametrize(
    "solver",
    [
        SciPy(options={"maxiter": 1}),
        SciPy(options={"scipy_options": {"maxiter": 1}}),
        SCS(options={"max_iters": 2}),
        OSQP(options={"max_iter": 2}),
        Clarabel(options={"max_iter": 1}),
        HiGHS(options={"simplex_iteration_limit": 1}),
        HiGHS(options={"highs_options": {"time_limit": 1e-9}}),
    ],
    ids=repr,
)
def test_a_limit_stops_the_run(solver):
    assert solved(solver).status in ("limit", "feasible")


@pytest.mark.parametrize(
    "solver",
    [
        SciPy(options={"method": "highs-ipm", "presolve": False}),
        SCS(options={"use_indirect": True}),
        SCS(options={"use_indirect": False, "eps": 1e-9, "verbose": False}),
        Clarabel(options={"verbose": False}),
        HiGHS(options={"solver": "ipm", "threads": 1, "time_limit": 60}),
        HiGHS(options={"highs_options": {"solver": "simplex", "primal_feasibility_tolerance": 1e-8}}),
    ],
    ids=repr,
)
def test_a_documented_option_is_taken(solver):
    s = solved(solver)
    assert (s.status, s.objective) == ("optimal", approx(optimum(X, y, "hinge", l1_ratio=1)))


def test_scipy_keeps_the_time_limit_beside_the_users_options(monkeypatch):
    seen, linprog = {}, scipy.optimize.linprog
    monkeypatch.setattr(scipy.optimize, "linprog", lambda *args, **named: seen.update(named) or linprog(*args, **named))
    solved(SciPy(options={"scipy_options": {"method": "highs-ds", "presolve": False}}), time_limit=50)
    assert seen["method"] == "highs-ds" and seen["options"]["presolve"] is False
    assert 0 < seen["options"]["time_limit"] <= 50


@pytest.mark.parametrize("solver", [SCS, OSQP])
def test_verbose_can_be_an_option(solver, capsys):
    solved(solver(max_iter=50, options={"verbose": True}))
    assert solver.__name__ in capsys.readouterr().out
