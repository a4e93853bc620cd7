"""The data that the benchmarks run on."""

import numpy as np


def synthetic(n_rows, n_columns, noise=True):
    """Gaussian columns, each correlated 0.7 with the one before; true scores have standard deviation 3."""
    random = np.random.default_rng(0)
    X = random.standard_normal((n_rows, n_columns))
    for start in range(0, n_rows, 10_000):
        block = X[start : start + 10_000]
        for j in range(1, n_columns):
            block[:, j] = 0.7 * block[:, j - 1] + np.sqrt(1 - 0.7**2) * block[:, j]
    scores = X @ random.standard_normal(n_columns)
    scores = 3 * scores / scores.std() + 0.5
    return X, np.where(scores + noise * random.logistic(size=n_rows) > 0, 1.0, -1.0)
