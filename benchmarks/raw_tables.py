"""Fits on raw tables, beside optbinning and pyGAM. It is a part of `learners.py`."""

import json
import os
import subprocess
import tempfile
import tracemalloc
import warnings
from pathlib import Path

import data
from report import figure_text, ratio_text
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from timing import timed

import declarative_learn as dl
from declarative_learn.constraints import Monotone
from declarative_learn.features import Spline

HEADINGS = ["Work", "Time (s)", "Result", "Beside", "Its time (s)", "Its result", "We are", "Target", "Met"]


def _peer(work, X, y, directions):
    if not (python := os.environ.get("TABLE_PEERS_PYTHON")):
        raise data.Absent("TABLE_PEERS_PYTHON is not set")
    with tempfile.TemporaryDirectory() as folder:
        X.assign(target=y).to_parquet(path := Path(folder, "table.parquet"))
        command = [python, Path(__file__).with_name("table_peers.py"), work, path, json.dumps(directions)]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])


def _rules(directions):
    return [Monotone(name, rises) for name, rises in directions.items()]


def _line(seconds, result, name, peer, target, is_met):
    theirs = [name, figure_text(peer["seconds"]), f"{peer['score']:.4f}", ratio_text(peer["seconds"] / seconds)]
    return [figure_text(seconds), result, *theirs, target, "yes" if is_met else "**no**"]


def _credit():
    X, y = data.raw_credit()
    directions = dict.fromkeys(["Seniority", "Income", "Assets"], True) | dict.fromkeys(["Amount", "Debt"], False)
    model = dl.LogisticRegression(features="bins", constraints=_rules(directions))
    seconds, auc = timed(lambda: cross_val_score(model, X, y, scoring="roc_auc").mean())
    peer = _peer("folds", X, y, directions)
    return _line(seconds, f"held-out AUC {auc:.4f}", "optbinning", peer, "AUC of 0.84", auc >= 0.84)


def _million():
    X, y = data.raw_synthetic(1_000_000)
    directions = dict.fromkeys(X.select_dtypes("number"), True)
    model = dl.LogisticRegression(features="bins", constraints=_rules(directions))
    seconds, _ = timed(lambda: model.fit(X, y).scorecard(good=True))
    tracemalloc.start()
    model.fit(X, y)
    share = tracemalloc.get_traced_memory()[1] / X.memory_usage(deep=True).sum()
    tracemalloc.stop()
    auc, peer = roc_auc_score(y, model.decision_function(X)), _peer("scorecard", X, y, directions)
    result = f"{model.solution_.status}, AUC {auc:.4f}, extra memory {share:.2f} of the frame's"
    is_met = model.solution_.status == "optimal" and seconds <= peer["seconds"] and share < 2
    return _line(seconds, result, "optbinning", peer, "1x as fast, in under twice the frame's memory", is_met)


def _diamonds():
    X, y = data.raw_diamonds()
    directions = dict.fromkeys(["carat", "x", "y", "z"], True)
    features = dict.fromkeys(X.select_dtypes("number"), Spline(10))
    model = dl.LinearRegression(features=features, constraints=_rules(directions))
    (seconds, _), peer = timed(lambda: model.fit(X, y)), _peer("splines", X, y, directions)
    is_met = model.solution_.status == "optimal" and 3 * seconds <= peer["seconds"]
    return _line(seconds, f"{model.solution_.status}, R² {model.score(X, y):.4f}", "pyGAM", peer, "3x as fast", is_met)


def lines(is_wanted):
    works = {
        "Monotone scorecard, five folds of credit": _credit,
        "Monotone scorecard, 1,000,000 x 20": _million,
        "Monotone splines, diamonds": _diamonds,
    }
    for title, measure in works.items():
        if is_wanted(title):
            try:
                with warnings.catch_warnings(action="ignore"):  # a fold may lack a column's few missing values
                    yield [title, *measure()]
            except data.Absent as reason:
                yield [title, f"skipped: {reason}", *[""] * (len(HEADINGS) - 2)]
