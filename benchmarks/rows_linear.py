"""Linear models beside their peers: synthetic data, real tables, and text."""

from functools import partial

import data
import numpy as np
from peers import CVXPY, LIBLINEAR, LIBSVM, LINEAR_SVC, LOGISTIC, LOOSE_CVXPY, REHLINE
from race import race
from results import Row

MODELS = {"Logistic": "logistic", "Soft SVM": "hinge"}
REAL = {
    "a9a": data.a9a,
    "raw MAGIC": data.magic,
    "skin": data.skin,
    "raw Spambase": data.spambase,
    "Adult": data.adult,
    "Fashion-MNIST": data.fashion_mnist,
}
NEWTON = [peer for peer in LOGISTIC if "newton-cholesky" in peer.name]
FIRST_TEN = tuple(range(10))


def _synthetic(title, shape, **settings):
    load = partial(data.synthetic, *shape, noise=settings["loss"] != "hard")
    return Row(f"{title}, {shape[0]:,} x {shape[1]}", load, partial(race, **settings))


def _real(X, y, options, loss):
    peers = LOGISTIC if loss == "logistic" else [LINEAR_SVC, REHLINE]
    if len(y) <= 50_000:  # past this the general solvers need minutes
        peers = [*peers, LOOSE_CVXPY, *([LIBSVM] if loss == "hinge" else [])]
    return race(X, y, options, loss=loss, peers=peers, target=1.5 if loss == "logistic" else 1)


def _text(X, y, options, loss, n_signs, target):
    commonest = np.sort(np.argsort(-X.getnnz(axis=0), kind="stable")[:n_signs])
    peers = LIBLINEAR if loss == "logistic" else [LINEAR_SVC]
    return race(X, y, options, loss=loss, signs=tuple(commonest.tolist()), peers=peers, target=target)


_by_hand = partial(_synthetic, peers=[CVXPY], patience=300)
ROWS = [
    _by_hand("Logistic + cone", (20_000, 50), loss="logistic", signs=FIRST_TEN, cone=True, target=500),
    _by_hand("Soft SVM + cone", (20_000, 50), loss="hinge", signs=FIRST_TEN, cone=True, target=150),
    _by_hand("Hard SVM", (20_000, 50), loss="hard", target=100),
    *(_by_hand(name, (500, 30), loss=loss, target=1) for name, loss in MODELS.items()),
    *(_synthetic("Logistic", shape, loss="logistic", peers=NEWTON, target=1.5) for shape in [(1_000, 50), (10_000, 2)]),
    _synthetic("Logistic", (200_000, 100), loss="logistic", peers=LOGISTIC, accuracy=1e-6, patience=10, target=5),
    _synthetic("Soft SVM", (200_000, 100), loss="hinge", peers=[LINEAR_SVC, REHLINE], target=100),
    _synthetic("Soft SVM + signs", (200_000, 100), loss="hinge", signs=FIRST_TEN, peers=[REHLINE], target=50),
    *(
        Row(f"{name}, {source}", load, partial(_real, loss=loss))
        for source, load in REAL.items()
        for name, loss in MODELS.items()
    ),
    *(
        Row(f"{name}{extra}, Reuters R8", data.reuters_r8, partial(_text, loss=loss, n_signs=n_signs, target=target))
        for extra, n_signs, targets in (("", 0, (1 / 1.2, 1 / 1.5)), (" + 1,000 signs", 1000, (1 / 2, 1 / 3)))
        for (name, loss), target in zip(MODELS.items(), targets, strict=True)
    ),
]
