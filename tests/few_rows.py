"""A tiny table, in the forms that the tests of input share."""

import numpy as np
import pandas as pd

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(24, 2))
SPLIT = 1 * (X[:, 0] > X[:, 1])
NOISY = 1 * (X[:, 0] - X[:, 1] + RANDOM.normal(size=24) > 0)
INSIDE = 1 * (np.linalg.norm(X, axis=1) < 1)
FRAME, UNEVEN = pd.DataFrame(X, columns=["a", "b"]), 1.0 + np.arange(24) % 3


def described(value):
    return type(value).__name__ if hasattr(value, "shape") else " ".join(repr(value).split())[:40]


def scores(model, rows):
    return getattr(model, "decision_function", model.predict)(rows)
