from pathlib import Path

import pandas as pd
import pytest
from support import noisy, optimum
from typer.testing import CliRunner

from declarative_learn.cli import app
from declarative_learn.cli.examples import load_examples
from declarative_learn.cli.tables import Dialect
from declarative_learn.cli.target import Labels
from declarative_learn.solvers.registry import installed

CLEAN = "size,colour,label\n1.5,red,yes\n2,blue,no\n-3.25,red,yes\n4,blue,no\n"


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_solvers_lists_every_backend():
    assert all(name in run("solvers").stdout for name in installed())


def test_compare(tmp_path):
    X, y = noisy(n=60, noise=2)
    pd.DataFrame(X, columns=list("abcd")).assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    result = run("compare", tmp_path / "data.csv", "--target", "LABEL", "--time-limit", 1)
    rows = {(row[0], row[2]): row for line in result.stdout.splitlines()[4:] if (row := line.split())}
    assert result.exit_code == 0
    assert {solver for _, solver in rows} == {"auto", *installed()}
    assert rows["separator", "pulp"][3] == "infeasible"
    assert rows["logistic", "auto"][1:5:3] == ["EXP", rows["logistic", "clarabel"][4]]
    assert 0 < float(rows["logistic", "auto"][4]) < 1.5 * optimum(X, y, "logistic")


@pytest.mark.parametrize(
    ("text", "dialect"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        ("My survey,,\n\n" + CLEAN.replace("2,", ",,\n\n2,") + ",,\n", {}),
        ("Made by, me\n" + CLEAN, {"skip_rows": 1}),
        (CLEAN.replace(",", " , ").replace("\n", ",\n"), {}),
        (CLEAN.replace("4,blue,no", "4,blue , no  ").replace("1.5,red,yes", '"1.5","red","yes"'), {}),
        (CLEAN, {"encoding": "utf-16"}),
    ],
)
def test_files_as_people_save_them(tmp_path, text, dialect):
    (tmp_path / "data.csv").write_bytes(text.encode(dialect.get("encoding", "utf-8")))
    examples = load_examples(tmp_path / "data.csv", Dialect(**dialect), Labels("label"), [])
    assert examples.X.to_dict("list") == {
        "size": [1.5, 2, -3.25, 4],
        "colour=blue": [0, 1, 0, 1],
        "colour=red": [1, 0, 1, 0],
    }
    assert examples.y.tolist() == [True, False, True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2,", "two,"), "'size' has text among its numbers ('two') on line 3"),
        (CLEAN.replace("2,", ","), "'size' has a missing value on line 3"),
        (CLEAN.replace(",", ";").replace(".", ","), "--decimal ','"),
        (CLEAN.replace("red", "r\xe9d"), "--encoding"),
        (CLEAN + "5,red,maybe\n", "--positive-class"),
        (CLEAN + "5,red,no,extra\n", "line 6"),
        ("1,2,0\n3,5,1\n", "--no-header"),
        ("", "no table"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, text, message):
    (tmp_path / "data.csv").write_bytes(text.encode("cp1252"))
    result = run("compare", tmp_path / "data.csv")
    assert result.exit_code == 2
    assert message in result.stderr


def test_bundled_sets():
    assert load_examples(Path("iris"), Dialect(), Labels(), []).y.sum() == 50
    assert "Did you mean 'breast_cancer'" in run("compare", "breast-cancer").stderr
