"""Each loss of real targets, in each kind of program, against the same program written by hand in CVXPY."""

from functools import cache

import cvxpy as cp
import dask.array as da
import highspy
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from support import exact_solvers

import declarative_learn as dl
from declarative_learn.losses import EpsilonInsensitive, Huber, Quantile, Tweedie


class Softened(dl.TargetLoss):
    """A smooth absolute loss, whose minimum is at the target plus `beyond`."""

    def __init__(self, beyond=0.0):
        self.beyond = beyond

    def value(self, scores, target):
        return np.logaddexp(0, r := scores - target - self.beyond) + np.logaddexp(0, -r)

    def derivative(self, scores, target):
        return np.tanh((scores - target - self.beyond) / 2)

    def curvature(self, scores, target):
        return (1 - self.derivative(scores, target) ** 2) / 2

    def expression(self, scores, target):
        return cp.logistic(r := scores - target - self.beyond) + cp.logistic(-r)


class Lopsided(dl.TargetLoss):
    """It has a kink, and so no curvature."""

    def value(self, scores, target):
        return np.maximum(scores - target, 3 * (target - scores))

    def derivative(self, scores, target):
        return np.where(scores > target, 1.0, -3.0)

    def expression(self, scores, target):
        return cp.maximum(scores - target, 3 * (target - scores))


def half_deviance(power):
    def of(s, t):
        if power == 1:
            return cp.exp(s) - cp.multiply(t, s) + t * np.log(t + (t == 0)) - t
        if power == 2:
            return s + cp.multiply(t, cp.exp(-s)) - np.log(t) - 1
        up, down = 2 - power, 1 - power
        return cp.exp(up * s) / up - cp.multiply(t, cp.exp(down * s)) / down + t**up / (up * down)

    return of


# The loss, its form by hand, and the kind of program that it makes alone.
LOSSES = {
    "squared": ("squared", lambda s, t: cp.square(t - s), "QP"),
    "absolute": ("absolute", lambda s, t: cp.abs(t - s), "LP"),
    "quantile": (Quantile(0.8), lambda s, t: cp.maximum(0.8 * (t - s), 0.2 * (s - t)), "LP"),
    "huber": (Huber(0.7), lambda s, t: cp.huber(t - s, 0.7), "QP"),
    "insensitive": (EpsilonInsensitive(0.4), lambda s, t: cp.pos(cp.abs(t - s) - 0.4), "LP"),
    "poisson": ("poisson", half_deviance(1), "EXP"),
    "gamma": ("gamma", half_deviance(2), "EXP"),
    "tweedie": (Tweedie(1.4), half_deviance(1.4), "EXP"),
    "own": (Softened(), lambda s, t: 2 * cp.logistic(s - t) + t - s, "EXP"),
    "own kinked": (Lopsided(), lambda s, t: 2 * cp.abs(t - s) + t - s, "LP"),
}
each_loss = pytest.mark.parametrize("name", LOSSES)


def table(name, n=40, d=3):
    """X, targets, weights with some zeros, and offsets."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n, d)) * (random.random((n, d)) < max(2 / d, 0.02))
    offset = random.normal(size=n) / 3
    counts = random.poisson(np.exp(0.5 + X[:, :3] @ [0.6, -0.5, 0.1] + offset))
    return X, (counts + 0.2 * (name == "gamma")) * random.uniform(0.7, 1.3, n), np.arange(n) % 4 / 2, offset


def penalised(l1_ratio):
    return lambda w, loss: ((1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.norm1(w) + 0.5 * loss, [])


PROGRAMS = {
    "plain": lambda w, loss: (loss, []),
    "l2": lambda w, loss: (cp.sum_squares(w) / 2 + 0.5 * loss, []),
    "l1": lambda w, loss: (cp.norm1(w) + 0.5 * loss, []),
    "mixed": penalised(0.4),
    "signs": lambda w, loss: (loss, [w >= 0]),
    "cone": lambda w, loss: (loss, [cp.norm(w) <= 0.2]),
}


@cache
def by_hand(name, program, *shape):
    X, t, weights, offset = table(name, *shape)
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cost, constraints = program(w, weights @ LOSSES[name][1](sp.csr_array(X) @ w + b + offset, t))
    return cp.Problem(cp.Minimize(cost), constraints).solve("CLARABEL")


def stated(name, program, *shape, form=np.asarray, per_row=np.asarray):
    X, *rest = table(name, *shape)
    t, weights, offset = map(per_row, rest)
    p = dl.Program(form(X), target=t, sample_weight=weights, offset=offset)
    cost, constraints = program(p.w, p.loss(LOSSES[name][0]))
    p.minimize(cost)
    for constraint in constraints:
        p.subject_to(constraint)
    return p


def assert_solves(name, program, *shape, solver="auto", **forms):
    s = stated(name, program, *shape, **forms).solve(solver)
    assert (s.status, s.objective) == ("optimal", approx(by_hand(name, program, *shape), rel=2e-6)), s.message
    return s


@each_loss
@pytest.mark.parametrize("program", PROGRAMS)
def test_penalties_and_constraints_with_weights_and_offsets(name, program):
    assert_solves(name, PROGRAMS[program])


@each_loss
def test_a_cap_on_the_loss(name):
    least = by_hand(name, PROGRAMS["plain"])
    assert_solves(name, lambda w, loss: (cp.norm1(w), [loss <= 1.02 * least]))


@pytest.mark.slow
@each_loss
def test_a_cap_below_the_least_loss_is_infeasible(name):
    least = by_hand(name, PROGRAMS["plain"])
    assert stated(name, lambda w, loss: (cp.norm1(w), [loss <= 0.98 * least])).solve().status == "infeasible"


@each_loss
def test_sparse_data(name):
    assert_solves(name, PROGRAMS["mixed"], form=sp.csr_array)


@pytest.mark.slow
@each_loss
@pytest.mark.parametrize(("program", "form"), [("l2", np.asarray), ("l1", sp.csr_array)])
def test_wide_data(name, program, form):
    assert_solves(name, PROGRAMS[program], 60, 600, form=form)


def test_wide_least_squares_by_highs():
    assert_solves("squared", PROGRAMS["l2"], 20, 60, solver="highs")
    X, t = np.random.default_rng(0).normal(size=(20, 60)), np.arange(20.0)
    model = dl.LinearRegression(solver="highs").fit(X, t)
    assert model.solution_.status == "optimal" and model.predict(X) == approx(t, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in LOSSES if name != "own kinked"])
@pytest.mark.parametrize("program", ["mixed", "cone"])
def test_on_dask(name, program):
    def in_parts(values):
        return da.from_array(values, (120, *values.shape[1:]))

    assert_solves(name, PROGRAMS[program], 300, form=in_parts, per_row=in_parts)


@pytest.mark.slow
@each_loss
@pytest.mark.parametrize("solver", exact_solvers()[1:])
def test_a_named_solver_solves_it_or_refuses(name, solver):
    kind = LOSSES[name][2]
    if solver in {"LP": exact_solvers(), "QP": exact_solvers("QUADRATIC"), "EXP": exact_solvers("EXPONENTIAL")}[kind]:
        assert assert_solves(name, PROGRAMS["l1"], solver=solver).solver == solver
    else:
        with pytest.raises(dl.UnsupportedError, match=f"(?s){solver}.*clarabel"):
            stated(name, PROGRAMS["l1"]).solve(solver)


@pytest.mark.slow
@each_loss
@pytest.mark.parametrize("solver", ["gradient_descent", "conjugate_gradient", "lbfgs", "sgd"])
def test_a_gradient_method_descends_or_refuses(name, solver):
    with pytest.raises(dl.UnsupportedError, match=solver):
        stated(name, PROGRAMS["signs"]).solve(solver)
    if solver == "sgd" and name in ("poisson", "gamma", "tweedie", "own", "own kinked"):
        with pytest.raises(dl.UnsupportedError, match="sgd"):
            stated(name, PROGRAMS["l2"]).solve(solver)
    elif solver == "sgd" or LOSSES[name][2] == "LP":
        s, best = stated(name, PROGRAMS["l2"]).solve(solver), by_hand(name, PROGRAMS["l2"])
        assert s.objective * (1 - s.gap) - 1e-6 <= best <= s.objective + 1e-6  # it may stall, but knows by how much
        assert s.objective < stated(name, lambda w, loss: (0.5 * loss, [w == 0])).solve().objective
    else:
        assert_solves(name, PROGRAMS["l2"], solver=solver)


@each_loss
def test_it_exports(name, tmp_path):
    p, best = stated(name, PROGRAMS["l1"]), by_hand(name, PROGRAMS["l1"])
    assert p.kind == LOSSES[name][2] and p.to_cvxpy().solve("CLARABEL") == approx(best)
    for path in (tmp_path / "fit.lp", tmp_path / "fit.mps"):
        if p.kind == "EXP":
            with pytest.raises(dl.UnsupportedError, match="to_cvxpy"):
                p.write(path)
            continue
        p.write(path)
        (reader := highspy.Highs()).silent()
        reader.readModel(str(path))
        reader.run()
        assert reader.getObjectiveValue() == approx(best)


@pytest.mark.parametrize("name", ["poisson", "tweedie"])
@pytest.mark.parametrize("form", ["0 and 1", "1 and 0", "every level"])
def test_a_level_with_no_claims_is_unbounded_and_named(name, form):
    X, t, _, offset = table(name)
    rural = np.arange(40) < 5
    frame = pd.DataFrame(X, columns=["age", "power", "bonus"]).assign(rural=1.0 * (rural ^ (form == "1 and 0")))
    frame = frame.assign(urban=1.0 * ~rural) if form == "every level" else frame
    p = dl.Program(frame, target=t * ~rural, offset=offset)
    p.minimize(p.loss(LOSSES[name][0]))
    s = p.solve()
    assert s.status == "unbounded" and "using column 'rural', the" in s.message
    p.minimize(p.loss(LOSSES[name][0]) + p.penalty())
    assert p.solve().status == "optimal"


@pytest.mark.parametrize("beyond", [1e3, -1e6])
def test_a_users_loss_with_a_far_minimum_is_not_unbounded(beyond):
    X, t, weights, offset = table("own")
    p = dl.Program(X, target=t, sample_weight=weights, offset=offset)
    p.minimize(p.loss(Softened(beyond)))
    s = p.solve()
    assert (s.status, s.objective) == ("optimal", approx(by_hand("own", PROGRAMS["plain"])))
