"""Every atom that CVXPY lists, in an objective, against the same problem in plain CVXPY. And its parameters."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from support import noisy

import declarative_learn as dl

X, y = noisy(n=30, d=4)
CONVEX = """abs exp huber logistic log_sum_exp max neg norm norm1 norm_inf pnorm pos ptp square std sum_squares tv var
cummax cumsum diff mean sum"""
POSITIVE = np.array([1.0, 2, 3, 4])


def square(w):
    return cp.reshape(w, (2, 2), order="F")


def definite(w):
    return square(w) + square(w).T + 6 * np.eye(2)


def perspective(f, price):
    s = cp.Variable(nonneg=True)
    return cp.perspective(f, s) + price * s


TERMS = {
    **{name: lambda w, name=name: cp.sum(getattr(cp, name)(w)) for name in CONVEX.split()},
    **{
        name: lambda w, name=name: -cp.sum(getattr(cp, name)(w + 3))
        for name in ["entr", "geo_mean", "harmonic_mean", "log", "log1p", "log_normcdf", "min", "sqrt"]
    },
    **{name: lambda w, name=name: cp.sum(getattr(cp, name)(w + 3)) for name in ("inv_pos", "inv_prod", "loggamma")},
    **{
        name: lambda w, name=name: getattr(cp, name)(definite(w))
        for name in ("lambda_max", "tr_inv", "trace", "sigma_max", "normNuc")
    },
    **{name: lambda w, name=name: -getattr(cp, name)(definite(w)) for name in ("lambda_min", "log_det")},
    "von_neumann_entr": lambda w: -cp.von_neumann_entr(cp.hermitian_wrap(definite(w))),
    "concatenate": lambda w: cp.norm1(cp.concatenate([w, w - 1])),
    "lambda_sum_largest": lambda w: cp.lambda_sum_largest(definite(w), 1),
    "lambda_sum_smallest": lambda w: -cp.lambda_sum_smallest(definite(w), 1),
    "matrix_frac": lambda w: cp.matrix_frac(w[:2], definite(w)),
    "mixed_norm": lambda w: cp.mixed_norm(square(w), 2, 1),
    "cvar": lambda w: cp.cvar(w, 0.5),
    "dotsort": lambda w: cp.dotsort(w, POSITIVE),
    "sum_largest": lambda w: cp.sum_largest(w, 2),
    "sum_smallest": lambda w: -cp.sum_smallest(w, 2),
    "kl_div": lambda w: cp.sum(cp.kl_div(w + 3, POSITIVE)),
    "rel_entr": lambda w: cp.sum(cp.rel_entr(w + 3, POSITIVE)),
    "maximum": lambda w: cp.sum(cp.maximum(w, -w / 2, 0.1)),
    "minimum": lambda w: -cp.sum(cp.minimum(w, 0.1)),
    "scalene": lambda w: cp.sum(cp.scalene(w, 2, 3)),
    "power": lambda w: cp.sum(cp.power(w + 3, 1.37)),
    "power cone": lambda w: cp.sum(cp.power(w + 3, 1.37, approx=False)),
    "pnorm 3": lambda w: cp.pnorm(w, 3),
    "quad_form": lambda w: cp.quad_form(w, np.diag(POSITIVE)),
    "quad_over_lin": lambda w: cp.quad_over_lin(w, w[0] + 3),
    "xexp": lambda w: cp.sum(cp.xexp(cp.abs(w))),
    "convolve": lambda w: cp.norm(cp.convolve(POSITIVE, w)),
    "kron": lambda w: cp.norm(cp.kron(np.ones((2, 1)), square(w)), "fro"),
    "outer": lambda w: cp.norm1(cp.vec(cp.outer(POSITIVE, w), order="F")),
    "stacks": lambda w: cp.norm1(cp.hstack([cp.diag(cp.bmat([[w[0], 1], [2, w[1]]])), cp.vstack([w, w])[1]])),
    "three dimensions": lambda w: cp.sum_squares(cp.broadcast_to(w, (2, 3, 4)) - 1),
    "partial_trace": lambda w: cp.norm(cp.partial_trace(cp.diag(w), (2, 2)), "fro"),
    "perspective": lambda w: perspective(cp.sum_squares(w), 1.0),
    "perspective at 0": lambda w: perspective(cp.sum_squares(w), 1e4),
    "suppfunc": lambda w: cp.suppfunc(ball := cp.Variable(4), [cp.norm(ball) <= 1])(w),
}


@pytest.mark.filterwarnings("ignore:.*being approximated", "error:.*backend")
@pytest.mark.parametrize("name", TERMS)
def test_an_atom_gives_the_optimum_of_plain_cvxpy(name):
    w, b = cp.Variable(4), cp.Variable()
    plain = cp.Problem(cp.Minimize(TERMS[name](w) + cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))
    with warnings.catch_warnings(action="ignore"):
        data, chain, inverse = plain.get_problem_data("CLARABEL", solver_opts={})
        expected = chain.invert(chain.solve_via_data(plain, data), inverse).opt_val
    p = dl.Program(X, y)
    p.minimize(TERMS[name](p.w) + cp.sum_squares(p.w) + p.loss("hinge"))
    s = p.solve()
    assert (s.status, s.objective) == ("optimal", approx(expected, rel=2e-6))
    assert p.w.value is None


def test_a_parameter_without_a_value_is_named():
    p = dl.SoftMarginSVM().program(X, y)
    p.subject_to(p.margins([0]) >= cp.Parameter(name="least margin"))
    for use in (p.solve, lambda: p.kind):
        with pytest.raises(ValueError, match="'least margin' has no value"):
            use()


def test_a_solution_keeps_the_parameters_of_its_solve():
    p, C, floor = dl.Program(X, y), cp.Parameter(nonneg=True, value=2.0), cp.Parameter(4, value=np.full(4, -0.1))
    p.minimize(objective := p.penalty() + C * p.loss("hinge"))
    p.subject_to(p.w >= floor)
    s = p.solve()
    C.value, floor.value = 7.0, None
    assert s.value(objective) == approx(s.objective)
    assert s.value(p.w - floor) == approx(s.w + 0.1)
    floor.value = np.zeros(4)
    assert p.solve().objective > s.objective
