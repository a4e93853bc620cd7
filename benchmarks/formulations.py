"""The gallery's formulations, for any size. Each gives a cost and constraints, as a Program or in plain CVXPY."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

import declarative_learn as dl


@dataclass
class Model:
    """What a formulation may use. `y` is -1 and +1, or real."""

    X: np.ndarray
    y: np.ndarray
    w: cp.Expression
    b: cp.Expression
    scores: cp.Expression

    @property
    def margins(self):
        return cp.multiply(self.y, self.scores)

    @property
    def residuals(self):
        return self.y - self.scores

    @property
    def ridge(self):
        return cp.sum_squares(self.w) / 2

    def slack(self, **attributes):
        return cp.Variable(len(self.y), **attributes)


def as_problem(state, X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cost, constraints = state(Model(X, y, w, b, X @ w + b))
    return cp.Problem(cp.Minimize(cost), constraints)


def as_program(state, X, y):
    p = dl.Program(X, y) if set(y[:100]) == {-1, 1} else dl.Program(X, target=y)
    cost, constraints = state(Model(X, y, p.w, p.b, p.scores()))
    p.minimize(cost)
    for constraint in constraints:
        p.subject_to(constraint)
    return p


def soft_svm(m):
    xi = m.slack()
    return m.ridge + cp.sum(xi), [m.margins >= 1 - xi, xi >= 0]


def one_norm_svm(m):
    return cp.norm1(m.w) + 0.1 * cp.sum(cp.pos(1 - m.margins)), []


def nu_svm(m):
    xi, rho = m.slack(), cp.Variable()
    return m.ridge - 0.6 * rho + cp.mean(xi), [m.margins >= rho - xi, xi >= 0, rho >= 0]


def robust_svm(m):
    xi = m.slack()
    return cp.sum(xi), [m.margins >= 1 - xi + 0.1 * cp.norm(m.w), xi >= 0]


def neyman_pearson(m):
    losses = cp.pos(1 - m.margins)
    return cp.mean(losses[m.y > 0]), [cp.mean(losses[m.y < 0]) <= 0.2, cp.norm(m.w) <= 1]


def support_vector_regression(m):
    over, under = m.slack(nonneg=True), m.slack(nonneg=True)
    return m.ridge + cp.sum(over + under), [m.residuals <= 0.5 + over, -m.residuals <= 0.5 + under]


def non_crossing_quantiles(m):
    scores = [m.scores, *(m.X @ cp.Variable(m.w.size) + cp.Variable() for _ in range(2))]
    losses = [cp.sum(cp.scalene(m.y - s, q, 1 - q)) for q, s in zip((0.25, 0.5, 0.75), scores, strict=True)]
    return sum(losses), [scores[0] <= scores[1], scores[1] <= scores[2]]


def proportional_odds(m):
    grade, theta = np.digitize(m.y, np.quantile(m.y, [0.25, 0.5, 0.75])), cp.Variable(3)
    s, below, above = m.X @ m.w, grade < 3, grade > 0
    rows = cp.sum(cp.logistic(s[below] - theta[grade[below]])) + cp.sum(cp.logistic(theta[grade[above] - 1] - s[above]))
    return rows - np.bincount(grade)[1:3] @ cp.log(1 - cp.exp(-cp.diff(theta))), []


def group_lasso(m):
    return cp.sum_squares(m.residuals) / 2 + 500 * sum(cp.norm(m.w[j : j + 5]) for j in range(0, m.w.size, 5)), []


def fused_lasso(m):
    return cp.sum_squares(m.residuals) / 2 + 100 * cp.norm1(m.w) + 100 * cp.norm1(cp.diff(m.w)), []


def worst_group(m):
    losses, group = cp.logistic(-m.margins), np.digitize(m.X[:, 0], [-1, 0, 1])
    return cp.max(cp.hstack([cp.mean(losses[group == g]) for g in range(4)])) + 1e-3 * m.ridge, []


def cvar(m):
    excess, alpha = m.slack(), cp.Variable()
    return alpha + cp.mean(excess) / 0.2, [excess >= cp.abs(m.residuals) - alpha, excess >= 0]


def robust_logistic(m):
    worst, price = m.slack(), cp.Variable()
    flips = [worst >= cp.logistic(-m.margins), worst >= cp.logistic(m.margins) - price]
    return 0.01 * price + cp.mean(worst), [*flips, cp.norm(m.w) <= price]


OF_LABELS = {
    "Soft SVM by slacks": soft_svm,
    "1-norm SVM": one_norm_svm,
    "ν-SVM": nu_svm,
    "Robust SVM": robust_svm,
    "Neyman-Pearson": neyman_pearson,
    "Worst group": worst_group,
    "Robust logistic": robust_logistic,
}
OF_TARGETS = {
    "Support vector regression": support_vector_regression,
    "Non-crossing quantiles": non_crossing_quantiles,
    "Proportional odds": proportional_odds,
    "Group lasso": group_lasso,
    "Fused lasso": fused_lasso,
    "CVaR": cvar,
}
