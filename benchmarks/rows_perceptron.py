"""The perceptron beside scikit-learn's, for the same passes over rows in the same order."""

from functools import partial

import data
from results import Result, Row, Side
from sklearn.linear_model import Perceptron
from timing import passes, timed

import declarative_learn as dl

PASSES = 10


def _perceptron(X, y, options):
    seconds, ours = timed(lambda: dl.Perceptron(solver=dl.solvers.Perceptron(max_iter=PASSES)).fit(X, y))
    made = ours.solution_.iterations
    result = Result(Side("ours", seconds), passes(seconds, X), target=1)
    result.note = f"{made} passes; training error {1 - ours.score(X, y):.1%}"
    if not options.ours:
        seconds, theirs = timed(lambda: Perceptron(max_iter=made, tol=None, shuffle=False).fit(X, y))
        result.peer = Side("scikit-learn Perceptron", seconds)
        result.note += f", the peer's {1 - theirs.score(X, y):.1%}"
    return result


ROWS = [
    Row("Perceptron, 200,000 x 100", partial(data.synthetic, 200_000, 100), _perceptron),
    Row("Perceptron, a9a", data.a9a, _perceptron),
]
