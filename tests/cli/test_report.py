"""The HTML reports, as text and in a browser."""

import json
import os
import re
import shutil
import subprocess
import sys
from html import escape, unescape

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import declarative_learn as dl
from declarative_learn.cli.report import compare_report, fit_report
from declarative_learn.constraints import Sign

NAMES = ["<script>", "=1+1", "a_b%$", "$\\x$ 年齢", "long" * 40]
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 5)), columns=NAMES, index=rng.permutation(120))
y = pd.Series(np.where(X["=1+1"] + rng.normal(size=120) > 0, "<i>yes", "<b>no"), X.index)

# A report has no script, so this page frames it at a phone's width and reads it from outside.
VIEWER = """<meta charset="utf-8"><script>function read(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  document.body.textContent = JSON.stringify({
    cells: all("td").map(cell => cell.textContent), images: all("img").map(image => image.naturalWidth),
    foreign: all("script, b, i, link, [href], [src]:not([src^='data:'])").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth});
}</script><body><iframe width="360" onload="read(this)" srcdoc="%s"></iframe>"""
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)


def fitted_page():
    model = dl.SoftMarginSVM(constraints={"<b>rule": Sign(negative=NAMES[:3])}).fit(X, y)
    return fit_report("<script>.csv", model, X, y)


def classes_page():
    labels = np.array(NAMES)[np.arange(120) % 5]
    return fit_report("data", dl.LogisticRegression().fit(X, labels), X, labels)


def regression_page():
    target = (X["=1+1"] ** 2).rename("<i>y")
    return fit_report(
        "data",
        dl.LinearRegression("gamma", offset="<b>o").fit(table := X.assign(**{"<b>o": 0.5}), target),
        table,
        target,
    )


def compared_page():
    programs = {"logistic": dl.LogisticRegression().program(X, y), "separator": dl.LinearSeparator().program(X, y)}
    pairs = [("logistic", "auto"), ("logistic", "lbfgs"), ("separator", "auto")]
    solutions = {(model, solver): programs[model].solve(solver) for model, solver in pairs}
    rows = [(m, programs[m].kind, n, s.status, s.objective, s.gap, None, s.time) for (m, n), s in solutions.items()]
    columns = ["model", "kind", "solver", "status", "objective", "gap", "accuracy", "time"]
    results = pd.DataFrame([*rows, ("<i>other", *[None] * 7)], columns=columns)
    return compare_report("<script>.csv", results, programs, solutions)


def row(page, heading):
    return re.findall(">([^<]+)</td>", re.search(f"<td>{heading}</td>(.*?)</tr>", page)[1])


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize(
    ("make", "n_images"), [(fitted_page, 2), (classes_page, 1), (regression_page, 3), (compared_page, 3)]
)
@pytest.mark.slow
def test_in_a_browser_names_are_text_and_images_load(make, n_images, tmp_path):
    (viewer := tmp_path / "viewer.html").write_text(VIEWER % escape(make()), "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", viewer.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert set(NAMES) <= set(seen["cells"])
    assert len(seen["images"]) == n_images and all(seen["images"])
    assert seen["foreign"] == seen["overflow"] == 0


@pytest.mark.parametrize("form", [pd.DataFrame, sp.csr_array])
def test_held_out_figures_match_scikit_learn_and_leave_the_model_alone(form):
    model = dl.LogisticRegression().fit(form(X), y)
    before = model.coef_.copy()
    page = fit_report("data", model, form(X), y)
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    peer = LogisticRegression(tol=1e-10)
    expected = peer.fit(X, y).score(X, y), peer.fit(train, y_train).score(test, y_test)
    assert row(page, "accuracy") == [f"{value:.3f}" for value in expected]
    assert "refitted on 90 rows" in page
    assert np.array_equal(model.coef_, before)


def test_row_data_is_split_with_the_rows():
    def rule(p):
        assert np.array_equal(p.row_data["copy"], p.X[:, 0])
        return p.b <= 0

    facts = {"copy": X["<script>"].to_numpy()}
    model = dl.LogisticRegression(constraints=rule).fit(X, y, row_data=facts)
    assert len(row(fit_report("data", model, X, y, facts), "accuracy")) == 2


@pytest.mark.parametrize(
    ("model", "rows", "labels"),
    [
        (dl.HardMarginSVM(), np.array([[0.0, 0], [1, 1]]), [0, 1]),
        (dl.SoftMarginSVM(constraints=lambda p: p.margins(rows=[119]) >= 1), X, y),
    ],
    ids=["too few rows", "a row by position"],
)
def test_a_page_says_why_it_has_no_held_out_figures(model, rows, labels):
    page = fit_report("data", model.fit(rows, labels), rows, labels)
    assert "There are no held-out figures" in page
    assert len(row(page, "accuracy")) == 1


def test_a_kernel_model_has_a_boundary_and_no_weights():
    two = X.iloc[:, 2:4]
    page = fit_report("data", dl.SoftMarginSVM(kernel="rbf").fit(two, y), two, y)
    assert "Decision boundary" in page and "no column has a weight" in page


def test_without_matplotlib_the_page_has_its_tables_and_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    page = fitted_page()
    assert "<img" not in page and "declarative-learn[plot]" in page
    assert row(page, "=1\\+1") == ["0"]
