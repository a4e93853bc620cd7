"""Integer programs and least squares."""

import numpy as np
from sklearn import linear_model

import declarative_learn as dl
from declarative_learn.constraints import IntegerWeights, MaxFeatures, Sign


def _measured(n_rows, n_columns, noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, n_columns))
    return X, X @ random.normal(size=n_columns) + noise * random.normal(size=n_rows)


def _classify(n_columns, loss, **parameters):
    def run(n_rows):
        X, scores = _measured(n_rows, n_columns, 0.3)
        model = dl.LinearClassifier(loss, C=np.inf, time_limit=10, **parameters)
        return lambda: f"{model.fit(X, scores > 0).solution_.status}, accuracy {model.score(X, scores > 0):.3f}"

    return run


def _weights(model):
    """A summary that costs no pass over X, since it is timed with the fit."""
    return f"weights' norm {np.linalg.norm(model.coef_):.6f}"


def _regress(**parameters):
    def run(n_rows):
        X, y = _measured(n_rows, 50, 1.0)
        model = dl.LinearRegression(**parameters)
        return lambda: f"{model.fit(X, y).solution_.status}, {_weights(model)}"

    return run


def _peer(**parameters):
    def peer(n_rows):
        X, y = _measured(n_rows, 50, 1.0)
        return "LinearRegression", lambda: _weights(linear_model.LinearRegression(**parameters).fit(X, y))

    return peer


LEARNERS = [
    ("0-1 loss, 4 columns", 100, _classify(4, "zero_one")),
    (
        "Hinge scorecard, 3 of 10 columns",
        500,
        _classify(10, "hinge", constraints=[MaxFeatures(3), IntegerWeights(-5, 5)]),
    ),
    ("Least squares, 50 columns", 100_000, _regress(), _peer()),
    ("Non-negative least squares, 50 columns", 100_000, _regress(constraints=Sign(range(50))), _peer(positive=True)),
]
