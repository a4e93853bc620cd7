"""Time `solver="auto"` beside hand-written CVXPY, in one run. Prints a Markdown table."""

import time

import cvxpy as cp
import numpy as np
from data import synthetic

import declarative_learn as dl

LOSSES = {"logistic": lambda m: cp.logistic(-m), "hinge": lambda m: cp.pos(1 - m)}


def cone(w):
    return [w[:10] >= 0, cp.norm(w[10:30]) <= 0.5]


def by_hand(X, y, loss):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    margins, penalty = cp.multiply(y, X @ w + b), cp.sum_squares(w) / 2
    if loss is None:
        return cp.Problem(cp.Minimize(penalty), [margins >= 1]).solve("CLARABEL")
    return cp.Problem(cp.Minimize(penalty + cp.sum(LOSSES[loss](margins))), cone(w)).solve("CLARABEL")


def ours(X, y, loss):
    model = dl.HardMarginSVM() if loss is None else dl.LinearClassifier(loss, constraints=lambda p: cone(p.w))
    return model.fit(X, y).solution_.objective


def timed(fit, *arguments, repeats=1):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        objective = fit(*arguments)
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), objective


print("| 20,000 x 50 | Ours (s) | CVXPY (s) | Times as fast | Objectives differ by |\n|---|---|---|---|---|")
for title, loss in (("Logistic + cone", "logistic"), ("Soft SVM + cone", "hinge"), ("Hard SVM", None)):
    X, y = synthetic(20_000, 50, noise=loss is not None)
    (mine, found), (theirs, expected) = timed(ours, X, y, loss, repeats=5), timed(by_hand, X, y, loss)
    print(f"| {title} | {mine:.3f} | {theirs:.1f} | {theirs / mine:.0f} | {abs(found / expected - 1):.0e} |")
