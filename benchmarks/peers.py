"""The other solvers. Each `fit(problem, tol)` returns (w, b)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, LinearSVC
from timing import threads

UNLIMITED = 10**8  # iterations: the clock stops a slow peer


@dataclass(frozen=True)
class Peer:
    name: str
    fit: Callable
    ladder: tuple[float, ...]  # tolerances, loosest first
    penalises_intercept: bool = False
    takes_signs: bool = False
    package: str = "sklearn"

    @property
    def installed(self):
        return find_spec(self.package) is not None

    def own(self, problem):
        """The program that this peer solves when given `problem`."""
        signs = problem.signs if self.takes_signs else ()
        return replace(problem, penalised_intercept=self.penalises_intercept, signs=signs)


def decades(loosest, tightest=-10):
    return tuple(10.0**power for power in range(loosest, tightest - 1, -1))


def _cvxpy(problem, tol):
    w, b = cp.Variable(problem.X.shape[1]), cp.Variable()
    margins = cp.multiply(problem.y, problem.X @ w + b)
    cost, constraints = cp.sum_squares(w) / 2, problem.constraints(w)
    if problem.loss == "hard":
        constraints.append(margins >= 1)
    else:
        cost += problem.C * cp.sum(cp.logistic(-margins) if problem.loss == "logistic" else cp.pos(1 - margins))
    return solved_by_clarabel(cost, constraints, w, b, tol)


def solved_by_clarabel(cost, constraints, w, b, tol):
    program = cp.Problem(cp.Minimize(cost), constraints)
    program.solve("CLARABEL", tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol, max_threads=threads())
    if w.value is None:
        raise cp.SolverError(program.status)
    return w.value, float(b.value)


def _fitted(model, problem):
    model.fit(problem.X, problem.y)
    return model.coef_.ravel(), model.intercept_[0]


def logistic_model(problem, tol, **options):
    model = LogisticRegression(tol=tol, max_iter=UNLIMITED, random_state=0, **options)
    strength = {"alpha": 1 / problem.C} if "alpha" in model.get_params() else {"C": problem.C}  # alpha from 1.10
    return model.set_params(**strength)


def _logistic(problem, tol, **options):
    return _fitted(logistic_model(problem, tol, **options), problem)


def _linear_svc(problem, tol):
    return _fitted(LinearSVC(C=problem.C, loss="hinge", tol=tol, max_iter=UNLIMITED, random_state=0), problem)


def svc_model(problem, **options):
    kernel = {"kernel": "rbf", "gamma": problem.gamma} if problem.gamma else {"kernel": "linear"}
    return SVC(C=problem.C, cache_size=1000, **kernel, **options).fit(problem.X, problem.y)


def svc_weights(problem, model):
    row_coef = np.zeros(len(problem.y))
    row_coef[model.support_] = sparse.csr_array(model.dual_coef_).toarray().ravel()
    return row_coef if problem.gamma else problem.X.T @ row_coef, model.intercept_[0]


def _svc(problem, tol):
    return svc_weights(problem, svc_model(problem, tol=tol))


def _glum(problem, tol, solver):
    from glum import GeneralizedLinearRegressor

    alpha = 1 / (problem.C * len(problem.y))  # glum averages the loss
    model = GeneralizedLinearRegressor(
        family="binomial", alpha=alpha, l1_ratio=0, solver=solver, gradient_tol=tol, max_iter=100_000
    )
    model.fit(problem.X, (problem.y + 1) / 2)
    return model.coef_, model.intercept_


def _rehline(problem, tol):
    from rehline import ReHLine

    X, U = problem.with_ones(), -problem.C * problem.y[None]
    floors = {}
    if problem.signs:
        floors = {
            "A": sparse.eye_array(X.shape[1], format="csr")[list(problem.signs)],
            "b": np.zeros(len(problem.signs)),
        }
    w = ReHLine(U=U, V=np.full_like(U, problem.C), tol=tol, max_iter=UNLIMITED, **floors).fit(X).coef_
    return w[:-1], w[-1]


CVXPY = Peer("CVXPY with Clarabel", _cvxpy, (1e-8,), takes_signs=True)  # Clarabel's default
LOOSE_CVXPY = replace(CVXPY, ladder=decades(-1))
LINEAR_SVC = Peer("LinearSVC", _linear_svc, decades(1), penalises_intercept=True)
LIBSVM = Peer("SVC", _svc, decades(-1))
REHLINE = Peer("ReHLine", _rehline, decades(-1), penalises_intercept=True, takes_signs=True, package="rehline")
LIBLINEAR = [
    Peer(f"LIBLINEAR {form}", partial(_logistic, solver="liblinear", dual=dual), ladder, penalises_intercept=True)
    for form, dual, ladder in (("primal", False, decades(0)), ("dual", True, decades(1)))
]


def _sklearn(*solvers):
    return [Peer(f"scikit-learn {name}", partial(_logistic, solver=name), decades(1)) for name in solvers]


# The likely winners come first, since the best time so far limits those that follow.
LOGISTIC = [
    *_sklearn("newton-cholesky", "lbfgs", "newton-cg"),
    *(Peer(f"glum {name}", partial(_glum, solver=name), decades(2), package="glum") for name in ("irls-ls", "lbfgs")),
    *LIBLINEAR,
    *_sklearn("sag", "saga"),
]
if "alpha" in LogisticRegression().get_params():  # solvers from 1.10
    LOGISTIC += _sklearn("newton-cd-gram", "newton-cd")
