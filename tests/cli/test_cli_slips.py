"""Slips in files and commands that would otherwise pass unnoticed."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import declarative_learn as dl
from declarative_learn.cli import app

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"x": RANDOM.normal(size=40).round(2), "g": ["a", "b"] * 20, "y": RANDOM.choice(["no", "yes"], 40)}
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("a.csv", index=False)


def run(command, code=0):
    result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


@pytest.mark.parametrize("second", [6, 9])
def test_stray_quotes_swallow_no_rows(second):
    lines = Path("a.csv").read_text().splitlines()
    for k in (5, second):
        lines[k] = lines[k].replace(",", ',"', 1)
    Path("b.csv").write_text("\n".join(lines))
    assert "column 'g' on line 6" in run("fit b.csv", 2).stderr


def test_a_cell_may_have_several_lines():
    TABLE.assign(g=["1 High St,\nLeeds", "b"] * 20).to_csv("b.csv", index=False)
    assert "40 rows" in run("fit b.csv").stdout


@pytest.mark.parametrize(("header", "said"), [("ab", "lacks the column 'AB'"), ("Ab", "one column for 'ab', 'AB'")])
def test_one_column_never_stands_for_two(header, said):
    TABLE.rename(columns={"x": "ab"}).assign(AB=range(40)).to_csv("b.csv", index=False)
    run("fit b.csv --target y -o m.json")
    TABLE.rename(columns={"x": header}).to_csv("c.csv", index=False)
    assert said in run("predict m.json c.csv", 2).stderr


def test_numbers_among_many_placeholders_do_not_become_categories():
    TABLE.assign(x=["-" if k % 3 else k for k in range(40)]).to_csv("b.csv", index=False)
    assert "text among its numbers ('-') on line 3" in run("fit b.csv", 2).stderr


def test_a_point_that_may_separate_thousands_gets_a_note():
    TABLE.assign(x=["950", "1.250"] * 20).to_csv("b.csv", index=False, sep=";")
    assert "1.250" in run("fit b.csv").stderr
    TABLE.assign(x=["9.5", "1.250"] * 20).to_csv("b.csv", index=False, sep=";")
    assert "1.250" not in run("fit b.csv").stderr


@pytest.mark.parametrize(("title", "cure"), [("Loans, March\n", "--skip-rows"), ("Date:,today,\n\n", "--skip-rows 2")])
def test_a_title_of_two_cells_names_the_cure(title, cure):
    Path("b.csv").write_text(title + Path("a.csv").read_text())
    assert cure in run("fit b.csv", 2).stderr


@pytest.mark.parametrize("command", ["fit iris -o a.csv", "fit iris --report a.csv", "compare iris --report a.csv"])
def test_no_data_file_is_replaced(command):
    before = Path("a.csv").read_bytes()
    assert "overwrite" in run(command, 2).stderr
    assert Path("a.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("predict m.json a.csv -o p.xlsx", "plain text"),
        ("predict a.csv m.json", "model comes first"),
        ("predict m.json a.csv", "no file 'm.json'"),
        ("fit a.xls", "as xlsx or CSV"),
        ("fit .", "is a folder"),
        ("fit a.csv --time-limit 0", "--time-limit must"),
    ],
)
def test_a_slip_is_named(command, said):
    assert said in run(command, 2).stderr


def test_libsvm_columns_are_shown_by_the_files_indices():
    Path("a.svm").write_text("".join(f"{k % 2} 1:{k % 2 + x} 2:{k % 3} 3:{k % 5}\n" for k, x in enumerate(TABLE.x)))
    assert "w[1] <= 0" in run("fit a.svm --nonpositive 1 -o m.json --report r.html").stdout
    page, model = Path("r.html").read_text("utf-8"), dl.load("m.json")
    assert "w[1] &lt;= 0" in page
    assert re.findall(r"<tr><td>(\d)</td>", page) == ["1", "2", "3"]
    assert model.coef_[0, 0] == pytest.approx(0, abs=1e-8)
    assert sorted(each.get_text() for each in dl.plot.weights(model).get_yticklabels()) == ["1", "2", "3"]


@pytest.mark.slow
def test_a_comparison_names_the_lines_in_conflict():
    run("compare a.csv --time-limit 0.1 --report r.html")
    page = Path("r.html").read_text("utf-8")
    assert "SoftMarginSVM" not in page
    rows = TABLE.iloc[[int(line) - 2 for line in re.findall(r"\b\d+\b", re.search("separates (.*?) Other", page)[1])]]
    rows.to_csv("b.csv", index=False)
    run("separable b.csv", 3)


def test_save_names_the_order_of_its_arguments():
    with pytest.raises(ValueError, match="comes first"):
        dl.save("m.json", dl.LogisticRegression())
