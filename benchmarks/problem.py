"""A program to solve, our fit of it, and the scoring of anybody's weights."""

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import declarative_learn as dl

CONE_COLUMNS, CONE_RADIUS = slice(10, 30), 0.5


@dataclass(frozen=True)
class Problem:
    """min ½‖w‖² + C Σ loss. Under the RBF kernel (`gamma`), w holds one coefficient per row."""

    X: Any = field(compare=False)
    y: Any = field(compare=False)
    loss: str  # "logistic", "hinge", or "hard" for margins >= 1
    C: float = 1.0
    signs: tuple[int, ...] = ()  # the weights that must be >= 0
    cone: bool = False
    gamma: float | None = None
    penalised_intercept: bool = False

    def constraints(self, w):
        floors = [w[list(self.signs)] >= 0] if self.signs else []
        return floors + ([cp.norm(w[CONE_COLUMNS]) <= CONE_RADIUS] if self.cone else [])

    def with_ones(self):
        ones = np.ones((len(self.y), 1))
        return sparse.hstack([self.X, ones], format="csr") if sparse.issparse(self.X) else np.hstack([self.X, ones])

    def estimator(self, **options):
        if self.signs or self.cone:
            options["constraints"] = lambda p: self.constraints(p.w)
        if self.gamma:
            options |= {"kernel": "rbf", "gamma": self.gamma}
        if self.loss == "hard":
            return dl.HardMarginSVM(**options)
        return {"logistic": dl.LogisticRegression, "hinge": dl.SoftMarginSVM}[self.loss](self.C, **options)

    def weights(self, model):
        """(w, b) of one of our fitted estimators."""
        return model.solution_.row_coef if self.gamma else model.coef_.ravel(), np.ravel(model.intercept_)[0]

    def tight_weights(self):
        """Our answer at tol=1e-9."""
        if not self.penalised_intercept:
            return self.weights(self.estimator(tol=1e-9).fit(self.X, self.y))
        w = self.estimator(tol=1e-9, fit_intercept=False).fit(self.with_ones(), self.y).coef_.ravel()
        return w[:-1], w[-1]

    def score(self, w, b):
        """(objective, largest violation), from the weights alone."""
        if self.gamma:
            used = np.flatnonzero(w)
            points, blocks = self.X[used], np.array_split(self.X, len(self.y) // 1000 + 1)
            scores = np.concatenate([rbf_kernel(block, points, gamma=self.gamma) @ w[used] for block in blocks])
        else:
            scores = self.X @ w
        margins = self.y * (scores + b)
        objective = (w @ (scores if self.gamma else w) + self.penalised_intercept * b**2) / 2
        violations = [0.0, *-w[list(self.signs)]]
        if self.cone:
            violations.append(np.linalg.norm(w[CONE_COLUMNS]) - CONE_RADIUS)
        if self.loss == "hard":
            violations.append(1 - margins.min())
        else:
            losses = np.logaddexp(0, -margins) if self.loss == "logistic" else np.maximum(1 - margins, 0)
            objective += self.C * losses.sum()
        return float(objective), float(max(violations))


class Judge:
    """Scores answers against the lowest objective that anyone has found for the same program on one data set."""

    def __init__(self):
        self.lowest = {}

    def enter(self, problem, weights):
        """(objective, violation) of the weights."""
        if problem not in self.lowest:
            self.lowest[problem] = problem.score(*problem.tight_weights())[0]
        objective, violation = problem.score(*weights)
        if violation <= 1e-9:  # a point outside the constraints can undercut the optimum
            self.lowest[problem] = min(self.lowest[problem], objective)
        return objective, violation

    def error(self, problem, objective):
        return abs(objective / self.lowest[problem] - 1)
