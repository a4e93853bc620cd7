"""Three or more classes beside scikit-learn."""

from dataclasses import dataclass
from functools import partial

import data
import numpy as np
from peers import UNLIMITED, Peer, decades, logistic_model
from problem import Problem
from race import race
from results import Row
from scipy.special import logsumexp
from sklearn.svm import LinearSVC


@dataclass(frozen=True)
class ManyClasses(Problem):
    """The multinomial loss, or Crammer and Singer's. w has a column for each class, in sorted order."""

    def weights(self, model):
        return model.coef_.T, model.intercept_

    def tight_weights(self):
        if not self.penalised_intercept:
            return super().tight_weights()
        w = self.estimator(tol=1e-8, fit_intercept=False).fit(self.with_ones(), self.y).coef_.T
        return w[:-1], w[-1]

    def score(self, w, b):
        scores, is_own = self.X @ w + b, self.y[:, None] == np.unique(self.y)
        ahead = scores - scores[is_own][:, None]
        losses = logsumexp(ahead, axis=1) if self.loss == "logistic" else (ahead + ~is_own).max(axis=1)
        return float(((w**2).sum() + self.penalised_intercept * b @ b) / 2 + self.C * losses.sum()), 0.0


def _multinomial(problem, tol, solver):
    return problem.weights(logistic_model(problem, tol, solver=solver).fit(problem.X, problem.y))


def _crammer_singer(problem, tol):
    model = LinearSVC(C=problem.C, multi_class="crammer_singer", tol=tol, max_iter=UNLIMITED, random_state=0)
    return problem.weights(model.fit(problem.X, problem.y))


def _sklearn(*solvers):
    return [Peer(f"scikit-learn {name}", partial(_multinomial, solver=name), decades(0)) for name in solvers]


LINEAR_SVC = Peer("LinearSVC", _crammer_singer, decades(0), penalises_intercept=True)
_dense = partial(
    race,
    kind=ManyClasses,
    loss="logistic",
    peers=_sklearn("newton-cholesky", "newton-cg", "lbfgs", "saga"),
    accuracy=1e-6,
    patience=10,
)
_hinge = partial(race, kind=ManyClasses, loss="hinge", peers=[LINEAR_SVC], patience=30, target=1)

ROWS = [
    Row("Multinomial, letter", data.letter, partial(_dense, target=1.5)),
    Row("Multinomial, satellite", data.satellite, partial(_dense, target=1)),
    Row(
        "Multinomial, Reuters R8",
        data.reuters_topics,
        partial(_dense, peers=_sklearn("saga", "sag", "newton-cg", "lbfgs"), accuracy=1e-4, target=1 / 1.5),
    ),
    Row("Crammer-Singer, letter", data.letter, _hinge),
    Row("Crammer-Singer, satellite", data.satellite, _hinge),
]
