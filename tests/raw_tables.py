"""A small table of loans, with text and missing values."""

import numpy as np
import pandas as pd

GRADES = ["low", "middle", "high"]


def loans(n=600, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(3, 0.5, n).round(1),
            "age": rng.integers(18, 80, n),
            "home": rng.choice(["own", "rent", "parents"], n, p=[0.5, 0.35, 0.15]),
            "grade": rng.choice(GRADES, n),
        }
    )
    score = 1.5 * np.log(X.income / 20) - ((X.age - 50) / 25) ** 2 + (X.home == "own") - 0.5 * (X.grade == "middle")
    y = pd.Series(np.where(score + rng.logistic(size=n) > -0.5, "good", "bad"), name="status")
    X.loc[rng.random(n) < 0.1, "income"] = np.nan
    X.loc[rng.random(n) < 0.05, "home"] = None
    return X, y


def amounts(X, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(X))
    return np.sqrt(X.income.fillna(5)) + np.sin(X.age / 8) + (X.home == "own") + 0.3 * noise


def along(model, X, column, values):
    """The column's effect at these values."""
    rows = X.iloc[np.zeros(len(values), int)].assign(**{column: values})
    return model.effects(rows)[column].to_numpy()
