"""Risk scores beside FasterRisk, and the time to prove the best few columns. It is a part of `learners.py`."""

import json
import os
import subprocess
import warnings
from pathlib import Path

import data
import numpy as np
from report import figure_text
from timing import once

import declarative_learn as dl

HEADINGS = ["Work", "FasterRisk's loss", "Its time (s)", "Our loss in that time", "Our full search", "Target", "Met"]
PROOF_SECONDS = {"breastcancer": 5, "mammo": 5, "adult": 30, "mushroom": None, "spambase": None}


def _fasterrisk(path):
    if not (python := os.environ.get("FASTERRISK_PYTHON")):
        raise data.Absent("FASTERRISK_PYTHON is not set")
    command = [python, Path(__file__).with_name("fasterrisk_peer.py"), path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def _searched(seconds, solution, n_rows):
    ending = "proved" if solution.status == "optimal" else f"a gap of {solution.gap:.0%}"
    return f"{solution.objective / n_rows:.6f}, {ending} in {figure_text(seconds)} s"


def _card(name):
    X, y, path = data.risk_scores(name)
    peer, limit = _fasterrisk(path), PROOF_SECONDS[name]
    quick = dl.RiskScore(time_limit=peer["seconds"]).fit(X, y)
    loss = np.logaddexp(0, -y * quick.decision_function(X)).mean()
    seconds, whole = once(lambda: dl.RiskScore().fit(X, y).solution_)
    is_met = loss <= peer["loss"] and (limit is None or (whole.status == "optimal" and seconds <= limit))
    target = "No higher" + (f", and proved in {limit} s" if limit else "")
    figures = [f"{peer['loss']:.6f}", figure_text(peer["seconds"]), f"{loss:.6f}", _searched(seconds, whole, len(y))]
    return [*figures, target, "yes" if is_met else "**no**"]


def _best_five(model, load):
    X, y = load(5_000, 30)
    seconds, solution = once(lambda: model(C=np.inf, constraints=dl.constraints.MaxFeatures(5)).fit(X, y).solution_)
    is_met = solution.status == "optimal" and seconds <= 5
    return ["", "", "", _searched(seconds, solution, len(y)), "Proved in 5 s", "yes" if is_met else "**no**"]


def lines(is_wanted):
    works = {f"Card, {name}": (_card, name) for name in PROOF_SECONDS}
    works["Best 5 of 30, least squares"] = _best_five, dl.LinearRegression, data.synthetic_targets
    works["Best 5 of 30, logistic"] = _best_five, dl.LogisticRegression, data.synthetic
    for title, (measure, *about) in works.items():
        if is_wanted(title):
            try:
                with warnings.catch_warnings(action="ignore"):  # the table says where the time ran out
                    yield [title, *measure(*about)]
            except data.Absent as reason:
                yield [title, f"skipped: {reason}", *[""] * (len(HEADINGS) - 2)]
