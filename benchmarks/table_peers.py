"""optbinning's and pyGAM's figures on a Parquet file, as JSON. This runs in an environment of its own."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold


def timed(call, runs):
    seconds = []
    for _ in range(runs):
        start, result = time.perf_counter(), call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def card(X, y, directions):
    from optbinning import BinningProcess, Scorecard

    text = list(X.select_dtypes(exclude="number"))
    trends = {name: {"monotonic_trend": "ascending" if rises else "descending"} for name, rises in directions.items()}
    binning = BinningProcess(list(X), categorical_variables=text, binning_fit_params=trends)
    points = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    return Scorecard(binning, LogisticRegression(), "pdo_odds", points).fit(X, y, metric_missing="empirical")


def auc(model, X, y):
    return roc_auc_score(y, model.predict_proba(X)[:, 1])


def scorecard(X, y, directions):
    seconds, model = timed(lambda: card(X, y, directions), 1)
    return {"seconds": seconds, "score": auc(model, X, y)}


def folds(X, y, directions):
    def run():
        parts = StratifiedKFold(5).split(X, y)
        return [auc(card(X.iloc[a], y.iloc[a], directions), X.iloc[b], y.iloc[b]) for a, b in parts]

    seconds, scores = timed(run, 3)
    return {"seconds": seconds, "score": np.mean(scores)}


def splines(X, y, directions):
    """Twelve cubic B-splines for each number, as ten knots give."""
    from pygam import LinearGAM, f, s
    from pygam.terms import TermList

    text = list(X.select_dtypes(exclude="number"))
    terms = [
        f(j) if name in text else s(j, n_splines=12, constraints="monotonic_inc" if name in directions else None)
        for j, name in enumerate(X)
    ]
    cells = X.assign(**{name: pd.factorize(X[name])[0] for name in text}).to_numpy(float)
    seconds, model = timed(lambda: LinearGAM(TermList(*terms)).fit(cells, y), 3)
    return {"seconds": seconds, "score": r2_score(y, model.predict(cells))}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    table = pd.read_parquet(sys.argv[2])
    target = table.pop("target")
    work = {"scorecard": scorecard, "folds": folds, "splines": splines}[sys.argv[1]]
    print(json.dumps(work(table, target * 1, json.loads(sys.argv[3]))))
