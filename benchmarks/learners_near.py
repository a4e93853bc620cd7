"""Neighbours and networks, on continuous XOR with and without irrelevant columns."""

from functools import partial

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

import declarative_learn as dl


def xor(n_rows, n_columns, seed):
    X = np.random.default_rng(seed).uniform(-1, 1, (n_rows, n_columns))
    return X, X[:, 0] * X[:, 1] > 0


def fitting(model, n_columns, n_queries, n_rows):
    train, test = xor(n_rows, n_columns, 0), xor(n_queries, n_columns, 1)
    return lambda: f"held-out accuracy {model.fit(*train).score(*test):.3f}"


def predicting(model, n_columns, n_rows):
    model.fit(*xor(n_rows, n_columns, 0))
    test = xor(5_000, n_columns, 1)
    return lambda: f"held-out accuracy {model.score(*test):.3f}"


def prediction(n_columns):
    return (
        f"Neighbours: 5,000 predictions, {n_columns} columns",
        10_000,
        partial(predicting, dl.NeighborsClassifier(5), n_columns),
        lambda n_rows: ("KNeighborsClassifier", predicting(KNeighborsClassifier(5), n_columns, n_rows)),
    )


def scikit_learns_network(n_rows):
    peer = MLPClassifier((8,), activation="logistic", solver="lbfgs", max_iter=10_000, random_state=0)
    return "MLPClassifier, one start", fitting(peer, 2, 1_000, n_rows)


LEARNERS = [
    prediction(5),
    prediction(30),
    ("Neighbours: k by leave-one-out", 10_000, partial(fitting, dl.NeighborsClassifier(), 5, 1_000)),
    ("Neighbours: learned metric", 1_000, partial(fitting, dl.NeighborsClassifier(metric="learned"), 22, 1_000)),
    ("Local SVMs: 200 predictions", 1_000, partial(fitting, dl.LocalClassifier(dl.SoftMarginSVM(C=100)), 2, 200)),
    (
        "Network: 8 hidden units, 10 starts",
        1_000,
        partial(fitting, dl.NeuralNetwork((8,)), 2, 1_000),
        scikit_learns_network,
    ),
]
