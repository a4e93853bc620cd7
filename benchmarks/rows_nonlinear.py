"""The RBF SVM beside SVC, to fit and to predict."""

import data
from peers import LIBSVM, svc_model, svc_weights
from problem import Judge, Problem
from race import race
from results import Result, Row, Side
from timing import passes, timed

SOURCES = {"standardised MAGIC": data.standardised_magic, "MNIST 5k": data.mnist_5k}
PREDICTED_ROWS = 2000


def _gamma(X):
    return float(1 / (X.shape[1] * X.var()))  # gamma="scale"


def _fit(X, y, options):
    return race(X, y, options, loss="hinge", gamma=_gamma(X), peers=[LIBSVM], patience=60, target=1)


def _predict(X, y, options):
    problem, judge = Problem(X, y, "hinge", gamma=_gamma(X)), Judge()
    asked = X[:: max(len(y) // PREDICTED_ROWS, 1)][:PREDICTED_ROWS].copy()

    def predicting(name, model, weights):
        objective, violation = judge.enter(problem, weights)
        seconds, labels = timed(lambda: model.predict(asked))
        return Side(name, seconds, judge.error(problem, objective), violation), labels

    model = problem.estimator().fit(X, y)
    ours, labels = predicting("ours", model, problem.weights(model))
    result = Result(ours, passes(ours.seconds, asked), target=3)
    if not options.ours:
        model = svc_model(problem)
        result.peer, theirs = predicting("SVC", model, svc_weights(problem, model))
        result.note = f"{(labels != theirs).sum()} of {len(asked):,} predictions differ"
    return result


ROWS = [
    Row(f"RBF SVM {task}, {source}", load, measure)
    for source, load in SOURCES.items()
    for task, measure in (("fit", _fit), ("predict", _predict))
]
