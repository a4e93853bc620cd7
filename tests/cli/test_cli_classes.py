"""Three or more classes from the command line, and the slips that only look like them."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import facts, run
from pytest import approx
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

import declarative_learn as dl

IRIS = load_iris()
X, Y = pd.DataFrame(IRIS.data[:, :2], columns=["a:b", "c"]), np.array(["<i>", "=1+1", "x:y"])[IRIS.target]
PEER = LogisticRegression(tol=1e-10, solver="newton-cg")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Y)


def write(labels):
    X.assign(kind=labels).to_csv("a.csv", index=False)


def test_weights_and_probabilities_match_scikit_learn():
    found, peer = facts("fit a.csv -o m.json"), PEER.fit(X, Y)
    assert found["classes"] == peer.classes_.tolist() == list(found["intercept"])
    assert pd.DataFrame(found["weights"]).to_numpy() == approx(peer.coef_, abs=1e-3)
    assert found["training_accuracy"] == approx(peer.score(X, Y))
    result = run("predict m.json a.csv")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert list(table) == ["prediction", *(f"probability={name}" for name in peer.classes_)]
    assert table.iloc[:, 1:].to_numpy() == approx(peer.predict_proba(X), abs=1e-3)
    assert table["prediction"].tolist() == [name.replace("=", "'=") for name in peer.predict(X)]
    assert f"{peer.score(X, Y):.4f} on 150 rows" in result.stderr
    heading, first = (line.split() for line in run("fit a.csv").stdout.splitlines()[-4:-2])
    assert heading[1:] == found["classes"] and list(map(float, first[1:])) == approx(peer.coef_[:, 0], abs=1e-3)


@pytest.mark.parametrize("model", ["soft-svm", "hard-svm", "separator"])
def test_a_model_without_probabilities_scores_each_class(model):
    Path("b.csv").write_text("x,kind\n0,a\n1,a\n5,b\n6,b\n10,c\n11,c\n")
    run(f"fit b.csv --model {model} -o m.json")
    rows = pd.DataFrame(facts("predict m.json b.csv")["predictions"]).set_index("prediction")
    assert rows.index.tolist() == list("aabbcc") == [name[-1] for name in rows.idxmax(axis="columns")]
    assert list(rows) == ["score=a", "score=b", "score=c"]


def test_a_sign_names_its_class():
    assert "--nonpositive 'c:x:y'" in run("fit a.csv --nonpositive c", 2).stderr
    weights = facts("fit a.csv --nonpositive A:B:X:Y")["weights"]["a:b"]
    assert weights["x:y"] == approx(np.mean(list(weights.values())), abs=1e-8)
    assert PEER.fit(X, Y).coef_[2, 0] > 1


def test_a_libsvm_file_is_shown_by_its_own_indices():
    dump_svmlight_file(X.to_numpy(), IRIS.target + 7, "a.svm", zero_based=False)
    found = facts("fit a.svm --nonnegative 1:7")
    assert "w[1, 7]" in found["program"] and found["weights"]["1"]["7"] == approx(0, abs=1e-8)


def test_a_conflict_names_lines_that_cannot_be_separated():
    conflict = facts("fit a.csv --model hard-svm", 3)["conflict"]
    rows = np.array(conflict["lines"]) - 2
    assert conflict["labels"] == Y[rows].tolist()
    with pytest.raises(dl.InfeasibleError):
        dl.LinearSeparator().fit(X.iloc[rows], Y[rows])


def test_one_against_the_rest_stays_so():
    assert facts("fit iris")["classes"] == ["not setosa", "setosa"]
    assert facts("fit iris --all-classes")["classes"] == IRIS.target_names.tolist()
    assert facts("fit a.csv --positive-class x:y")["classes"] == ["not x:y", "x:y"]


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["yes", "no"] * 74 + ["ye"] * 2, "stray labels. The rarest is on line 150"),
        ([*Y[:-1], "xy"], "stray labels. The rarest is on line 151"),
        (X["c"], "measurements.*--loss"),
        (np.arange(150) // 3, "measurements.*--loss"),
        ([f"id{k}" for k in range(150)], "identifiers"),
    ],
)
def test_what_looks_like_a_slip_is_refused(labels, said):
    write(labels)
    assert re.search(f"{said}.*--all-classes", run("fit a.csv", 2).stderr)


def test_numbers_can_be_classes():
    write(IRIS.target)
    assert "--loss" in run("fit a.csv").stderr
    write(IRIS.target / 2)
    found = facts("fit a.csv --all-classes -o m.json")
    assert found["classes"] == ["0", "0.5", "1"]
    assert facts("predict m.json a.csv")["accuracy"] == found["training_accuracy"] == PEER.fit(X, Y).score(X, Y)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("fit a.csv --kernel rbf", "--positive-class.*leave out --kernel"),
        ("fit rows", "--positive-class.*Dask takes only two"),
        ("fit a.csv --constraints rate.py", "against the rest with --positive-class"),
        ("separable a.csv", "two are needed.*--positive-class"),
        ("compare a.csv", "two are needed.*--positive-class"),
        ("fit a.csv --all-classes --positive-class x:y", "only one"),
    ],
)
def test_what_takes_two_classes_names_the_way_out(command, said):
    Path("rows").mkdir()
    X.assign(kind=Y).to_parquet("rows/0.parquet")
    Path("rate.py").write_text("from declarative_learn.constraints import MinRecall\nconstraints = MinRecall(0.9)")
    assert re.search(said, run(command, 2).stderr)


def test_the_report_has_regions_and_a_confusion_matrix():
    run("fit a.csv --report r.html")
    page = Path("r.html").read_text("utf-8")
    train, test, y_train, y_test = train_test_split(X, Y, test_size=0.25, stratify=Y, random_state=0)
    counts = [re.findall(r">(\d+)</td>", line) for line in re.findall("<td>truly.*?</tr>", page)]
    assert np.array(counts, int).tolist() == confusion_matrix(y_test, PEER.fit(train, y_train).predict(test)).tolist()
    assert "Decision boundary" in page and "&lt;i&gt;" in page and "<i>" not in page


def test_published_figures(data_folder):
    vowel = pd.read_csv(data_folder / "multiclass" / "vowel.csv")
    for is_train, rows in vowel.groupby("is_train"):
        rows.to_csv(f"{is_train:d}.csv", index=False)
    found = facts("fit 1.csv --target y --drop is_train --C inf -o m.json")
    assert [found["objective"], 1 - found["training_accuracy"]] == approx([338.4989, 0.2235], abs=1e-3)
    assert 1 - facts("predict m.json 0.csv")["accuracy"] == approx(0.5130, abs=1e-4)
