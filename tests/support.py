"""Test data, and the same programs written by hand in CVXPY."""

import warnings

import cvxpy as cp
import numpy as np

from declarative_learn.numerics.conic import Feature
from declarative_learn.solvers import Cvxpy
from declarative_learn.solvers.registry import installed

XOR = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]]), np.array([0, 0, 1, 1])

BY_HAND = {
    "hinge": lambda m: cp.pos(1 - m),
    "squared_hinge": lambda m: cp.square(cp.pos(1 - m)),
    "logistic": lambda m: cp.logistic(-m),
    "squared": lambda m: cp.square(m - 1),
}


def exact_solvers(*features):
    needed = {Feature[name] for name in features}

    def is_ours(solver):
        return not solver.is_iterative and not isinstance(solver, Cvxpy)

    return ["auto"] + [n for n, solver in installed().items() if is_ours(solver) and needed <= solver.features]


def noisy(n=120, d=4, seed=0, noise=1.0):
    random = np.random.default_rng(seed)
    X = random.standard_normal((n, d))
    return X, np.where(X @ random.standard_normal(d) + 0.3 + noise * random.standard_normal(n) > 0, 1, -1)


def by_hand(X, y, state):
    """`state(w, b, margins)` gives the cost and the constraints. Returns the solved problem, w and b."""
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cost, constraints = state(w, b, cp.multiply(y, X @ w + b))
    problem = cp.Problem(cp.Minimize(cost), constraints)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    return problem, w.value, b.value


def optimum(X, y, loss, C=1.0, l1_ratio=0.0, weights=None, constraints=lambda w, b, m: []):
    weights = np.ones(len(y)) if weights is None else weights

    def state(w, b, m):
        # A helper variable with no cost can make Clarabel stop short.
        penalty = (1 - l1_ratio) / 2 * cp.sum_squares(w) + (l1_ratio * cp.norm1(w) if l1_ratio else 0)
        return penalty + C * (weights @ BY_HAND[loss](m)), constraints(w, b, m)

    return by_hand(X, y, state)[0].value


def state_margins(p):
    """A `build` that stored pickles name."""
    p.subject_to(p.margins() >= 1)


def least_absolute_residuals(p):
    """Stored pickles refer to this function by name."""
    p.minimize(p.penalty() + p.loss("absolute"))
