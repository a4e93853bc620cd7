"""Real worker processes on loopback, from Python and from the command line."""

import io
import json
import os
import re
import shlex
import signal
import socket
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pytest import approx
from sklearn.base import clone
from support import noisy
from typer.testing import CliRunner

import declarative_learn as dl
from declarative_learn.cli import app

X, Y = noisy(n=40_000, d=6)
TABLE = pd.DataFrame(X[:3000, :2], columns=["income", "debt"]).assign(
    id=[f"={k}" for k in range(3000)],
    region=np.where(X[:3000, 2] > 0, "north", np.where(np.arange(3000) < 600, " South", "south")),
    repaid=np.where(Y[:3000] > 0, "yes", "no"),
)


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50) as started:
        yield started


@pytest.mark.parametrize("kind", [dl.LogisticRegression, dl.SoftMarginSVM])
@pytest.mark.slow
def test_workers_give_the_fit_in_memory_even_if_one_is_killed(kind, cluster, monkeypatch):
    estimator = kind(constraints=[dl.constraints.Sign(positive=[0, 1, 2]), lambda p: p.margins([39_000]) >= 2])
    expected = clone(estimator).fit(X, Y)
    with Client(cluster) as client:
        client.wait_for_workers(2)
        data = client.persist([da.from_array(X, (5000, 6)), da.from_array(Y, 5000)])
        calm = clone(estimator).fit(*data)
        assert calm.solution_.objective == approx(expected.solution_.objective, rel=1e-6)
        if kind is dl.SoftMarginSVM:
            victim, trips, usual_get = next(iter(client.run(os.getpid).values())), [], client.get

            def get(*arguments, **options):
                trips.append(None)
                if len(trips) == 5:
                    os.kill(victim, signal.SIGKILL)
                return usual_get(*arguments, **options)

            # Not through Dask's config, which an older Dask would have to pickle to restart the worker.
            monkeypatch.setattr(client, "get", get)
            shaken = clone(estimator).fit(*data)
            assert len(trips) > 5
            assert victim not in client.run(os.getpid).values()
            assert shaken.solution_.status == "optimal"
            assert shaken.coef_ == approx(calm.coef_, rel=1e-9)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(TABLE)


def write(table):
    os.makedirs("loans", exist_ok=True)
    table.to_parquet("loans.parquet")
    for k, rows in enumerate([slice(600), slice(0), slice(600, 2000), slice(2000, None)]):
        table.iloc[rows].to_parquet(f"loans/part.{k}.parquet")


def run(command, code=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.slow
def test_a_folder_gives_what_one_file_gives(remote, folder, request):
    where = f"--scheduler {request.getfixturevalue('cluster').scheduler_address}" if remote else ""
    options = "--drop id --nonnegative income --nonnegative debt --positive-class no --json"
    expected = json.loads(run(f"fit loans.parquet {options} -o file.json").stdout)
    found = json.loads(run(f"fit loans {options} -o folder.json {where}").stdout)
    for name in ("status", "rows", "classes", "program", "training_accuracy"):
        assert found[name] == expected[name]
    assert found["objective"] == approx(expected["objective"], rel=1e-6)
    assert found["weights"] == approx(expected["weights"], abs=1e-4)
    expected, found = (
        run("predict folder.json loans.parquet --keep id"),
        run(f"predict folder.json loans --keep id {where}"),
    )
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(each.stdout)) for each in (expected, found)))
    assert found.stderr == expected.stderr


def test_the_manuals_commands_run(folder):
    page = (Path(__file__).parents[2] / "docs" / "dask.md").read_text("utf-8")
    for command in re.findall(r"^declarative-learn (.*)", page, re.MULTILINE):
        run(command)
    assert len(pd.read_csv("predictions.csv")) == len(TABLE)


def test_a_conflict_names_rows_across_the_folder(folder):
    write(TABLE.assign(debt=TABLE["debt"].mask(TABLE.index % 2 == 0)))
    conflict = json.loads(run("fit loans --drop id --model hard-svm --missing drop --json", 3).stdout)["conflict"]
    rows = TABLE.iloc[np.array(conflict["lines"]) - 1]
    assert conflict["labels"] == rows["repaid"].tolist()
    with pytest.raises(dl.InfeasibleError):
        dl.LinearSeparator().fit(rows[["income", "debt"]].assign(north=rows["region"] == "north"), rows["repaid"])


@pytest.mark.parametrize(
    ("change", "command", "cause"),
    [
        ({"debt": TABLE["debt"].mask(TABLE.index == 2500)}, "--drop id", "row 2501. Fill it in, use --missing drop"),
        ({"repaid": TABLE["repaid"].mask(TABLE.index == 2500, "maybe")}, "--drop id", "rarest is on row 2501"),
        ({}, "", "'id' is text with at least"),
        ({}, "--drop id --kernel rbf", "pull all the rows"),
        ({}, "--drop id --solver osqp", "--solver auto"),
        ({}, "--drop id --report page.html", "--report needs the rows"),
    ],
)
def test_refusals(change, command, cause, folder):
    write(TABLE.assign(**change))
    assert cause in run(f"fit loans {command}", 2).stderr


def test_a_failed_prediction_leaves_the_output_alone(folder, tmp_path):
    run("fit loans --drop id -o model.json")
    write(TABLE.assign(region=TABLE["region"].mask(TABLE.index == 2500, "west")))
    (tmp_path / "out.csv").write_text("mine")
    assert "unseen category ('west') on row 2501" in run("predict model.json loans -o out.csv", 2).stderr
    assert (tmp_path / "out.csv").read_text() == "mine"


def test_an_empty_folder_and_an_absent_scheduler(folder, monkeypatch):
    os.mkdir("empty")
    assert ".parquet" in run("fit empty", 2).stderr
    monkeypatch.setattr("declarative_learn.cli.folder._PATIENCE", 0.2)
    with socket.socket() as unanswered:  # bound, so that nothing else can be listening there
        unanswered.bind(("127.0.0.1", 0))
        assert "No Dask scheduler" in run(f"fit loans --scheduler 127.0.0.1:{unanswered.getsockname()[1]}", 2).stderr
