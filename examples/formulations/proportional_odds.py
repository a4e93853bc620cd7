"""Proportional odds, for ordered grades: P(grade <= k) = σ(θₖ - w·x), by maximum likelihood.

A middle grade's probability is σ(u) - σ(v) = σ(u) σ(-v) (1 - exp(v - u)), and the log of each factor is concave.
"""

import cvxpy as cp
import numpy as np

import declarative_learn as dl


def proportional_odds(X, grade, count):
    """Row i was seen `count[i]` times with the grade `grade[i]`, one of 0, 1, 2, ..."""
    p, theta = dl.Program(X, target=grade, fit_intercept=False), cp.Variable(grade.max(), name="theta")
    low, high = grade < grade.max(), grade > 0
    at_most = count[low] @ cp.logistic(p.scores(low) - theta[grade[low]])
    at_least = count[high] @ cp.logistic(theta[grade[high] - 1] - p.scores(high))
    p.minimize(at_most + at_least - np.bincount(grade, count)[1:-1] @ cp.log(1 - cp.exp(-cp.diff(theta))))
    return p, theta


rng, true_w, true_theta = np.random.default_rng(0), [1, -2, 0], [-2, 0, 1]
X = rng.normal(size=(600, 3))
grade = np.digitize(X @ true_w + rng.logistic(size=len(X)), true_theta)
p, theta = proportional_odds(X, grade, np.ones(len(X)))
s = p.solve()
print(p)
print(f"{p.kind}, {s.status}: w = {s.w.round(2)} for {true_w}, and θ = {s.value(theta).round(2)} for {true_theta}")
