"""Tables on which floating point misleads a solver, and objectives on them in rational arithmetic."""

import math
from fractions import Fraction

import numpy as np

_random = np.random.default_rng(0)
X = _random.standard_normal((200, 3))
y = np.where(X @ [3, -2, 1] + _random.logistic(size=200) > 0, 1.0, -1.0)
COUNTS = _random.poisson(np.exp(X @ [0.6, -0.4, 0.2])).astype(float)
GRADES = np.argmax(X + _random.gumbel(size=X.shape), axis=1)
START = np.round(1.4e12 + np.linspace(0, 3e11, 200))
TIMES = np.column_stack([START, START + np.round(50 + 10 * X[:, 0])])
LONG = np.where(TIMES[:, 1] - START > 50, 1.0, -1.0)
TWINS = np.column_stack([X[:, 1], X[:, 1] + 1e-8 * X[:, 0]])
YEAR = np.arange(1991.0, 2021)
WAVE = np.sin((YEAR - 1991) / 4)


def with_far_cell(value):
    table = X.copy()
    table[0, 0] = value
    return table


def powers_of_year(degree):
    return YEAR[:, None] ** np.arange(1, degree + 1)


def exact_scores(table, w, b):
    weights = [Fraction(each) for each in np.ravel(w)]
    return [sum(Fraction(x) * v for x, v in zip(row, weights, strict=True)) + Fraction(np.ravel(b)[0]) for row in table]


def exact_objective(table, labels, w, b, loss, C=1.0, l1_ratio=0.0):
    pairs = zip(exact_scores(table, w, b), map(Fraction, labels), strict=True)
    terms = {
        "hinge": lambda score, label: max(1 - label * score, 0),
        "logistic": lambda score, label: np.logaddexp(0, -float(label * score)),
        "squares": lambda score, target: (score - target) ** 2,
    }[loss]
    total, w = math.fsum(terms(*pair) for pair in pairs), np.ravel(w)
    return total if math.isinf(C) else C * total + (1 - l1_ratio) / 2 * w @ w + l1_ratio * np.abs(w).sum()
