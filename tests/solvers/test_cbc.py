"""How CBC's process is run, with a script in its place."""

import os
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import declarative_learn as dl
from declarative_learn.solvers.backends import cbc

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
X, y = (part[50:] for part in load_iris(return_X_y=True))


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    def install(body):
        (script := tmp_path / "cbc").write_text(f"#!/bin/sh\n{body}\n")
        script.chmod(0o755)
        monkeypatch.setattr(cbc, "executable", lambda: str(script))

    return install


def test_a_run_that_ignores_the_time_limit_is_killed(stand_in, tmp_path, monkeypatch):
    stand_in(f"echo $$ > '{tmp_path}/pid'; exec sleep 600")
    monkeypatch.setattr(cbc, "_GRACE_SECONDS", 0.2)
    rows = X.mean(axis=0) < X
    with pytest.warns(ConvergenceWarning):
        model = dl.RuleClassifier(solver="pulp", time_limit=2).fit(rows, y)
    assert model.solution_.status == "feasible"
    assert model.n_errors_ == np.sum(model.predict(rows) != y) < 50
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_crash_is_reported_and_proves_nothing(stand_in):
    stand_in("exit 3")
    solution = dl.LinearClassifier("zero_one", C=np.inf).program(X, y).solve("pulp")
    assert solution.status == "feasible"
    assert "exit code 3" in solution.message
