"""What the plots draw, read back from the Axes; and what a notebook is given."""

import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn.datasets import make_circles, make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import declarative_learn as dl
from declarative_learn.constraints import Bounds, Sign

X, y = make_moons(60, noise=0.25, random_state=0)
NAMES = ["_a_b%$", r"$\x$"]  # the second cannot be parsed as mathematics
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.draw_without_rendering()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, label):
    return next(each.get_xydata() for each in ax.lines if each.get_label() == label)


def contours(ax):
    return {c.levels[0]: np.concatenate(c.allsegs[0]) for c in ax.collections if not getattr(c, "filled", True)}


@pytest.mark.parametrize(
    "model",
    [
        dl.SoftMarginSVM(),
        dl.SoftMarginSVM(C=5, kernel="rbf"),
        make_pipeline(StandardScaler(), dl.SoftMarginSVM()),
        SVC(),
    ],
    ids=["linear", "kernel", "pipeline", "scikit-learn"],
)
def test_margins_slacks_and_support_vectors_are_where_the_model_has_them(model, ax):
    assert dl.plot.decision_boundary(model.fit(X, y), X, y, ax=ax) is ax
    assert set(contours(ax)) == {-1, 0, 1}
    for level, points in contours(ax).items():
        assert model.decision_function(points) == pytest.approx(level, abs=5e-3)
    last = model[-1] if hasattr(model, "steps") else model
    assert np.array_equal(ax.collections[-1].get_offsets(), X[np.sort(last.support_)])
    signs, path = 2 * y - 1, line(ax, "slacks")
    short = signs * model.decision_function(X) < 0.99
    assert np.array_equal(path[::3], X[short])
    assert model.decision_function(path[1::3]) == pytest.approx(signs[short], abs=5e-3)


@pytest.mark.parametrize("model", [dl.SoftMarginSVM(), SVC()], ids=["ours", "scikit-learn"])
def test_other_rows_are_not_called_support_vectors(model, ax):
    dl.plot.decision_boundary(model.fit(X, y), X[::-1], y[::-1], ax=ax)
    assert "support vectors" not in legend(ax)


def test_a_model_with_only_predict_and_names_that_stay_text(ax):
    labels = np.array(NAMES)[y]
    model = KNeighborsClassifier(1).fit(FRAME, labels)
    dl.plot.decision_boundary(model, FRAME, labels, ax=ax)
    assert legend(ax) == [*sorted(NAMES), "boundary"]
    assert [ax.get_xlabel(), ax.get_ylabel()] == NAMES
    apart = np.linalg.norm(contours(ax)[0][:, None] - X, axis=2)
    assert apart[:, y == 0].min(axis=1) == pytest.approx(apart[:, y == 1].min(axis=1), abs=0.03)


def test_large_data_is_sampled_and_keeps_its_rare_class(ax):
    many, rare = np.random.default_rng(0).normal(size=(50_000, 2)), np.arange(50_000) < 5
    dl.plot.decision_boundary(dl.LogisticRegression().fit(many, rare), sp.csr_array(many), rare, ax=ax)
    assert [len(each.get_offsets()) for each in ax.collections[1:3]] == [2_000, 5]
    assert "2,005 of 50,000 rows" in legend(ax)


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("extra", [0, 3])
def test_the_hulls_of_xor_cross_in_the_middle(form, extra, ax):
    corners = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]])
    dl.plot.conflict(form(np.hstack([corners, corners[:, :1].repeat(extra, 1)])), [0, 0, 1, 1], ax=ax)
    assert len(ax.patches) == 2
    for hull in ax.patches:
        assert np.ptp(hull.get_xy(), axis=0).max() > 0.5
        assert hull.get_xy()[:2].mean(axis=0) == pytest.approx(ax.lines[-1].get_xydata()[0], abs=1e-6)


@pytest.mark.parametrize("width", [1, 2, 4])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_one_row_with_both_labels_is_a_conflict(width, form, ax):
    dl.plot.conflict(form(np.outer([0.0, 0, 1], np.ones(width))), [0, 1, 1], ax=ax)
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1"]


def test_the_lift_cuts_the_paraboloid_above_the_circle():
    points, inside = make_circles(60, noise=0.05, factor=0.4, random_state=0)
    model = dl.CircleClassifier().fit(points + 2, inside)
    ax = dl.plot.circle_lift(model, points + 2, inside, ax=Figure().add_subplot(projection="3d"))
    cut = np.transpose(ax.lines[0].get_data_3d())
    assert model.decision_function(cut[:, :2]) == pytest.approx(0, abs=1e-9)
    assert cut[:, 2] == pytest.approx(cut[:, 0] ** 2 + cut[:, 1] ** 2)
    ax.figure.draw_without_rendering()


def test_losses_follow_their_formulas(ax):
    dl.plot.losses(["hinge", "logistic"], ax=ax)
    margins, hinge = ax.lines[1].get_data()
    assert hinge == pytest.approx(np.maximum(0, 1 - margins))
    assert ax.lines[2].get_ydata() == pytest.approx(np.log(1 + np.exp(-margins)))


def test_a_trace_comes_down_to_the_optimum(ax):
    p = dl.LogisticRegression().program(X, y)
    dl.plot.traces({NAMES[0]: p.solve("lbfgs")}, p.solve(), ax=ax)
    run, optimum = (each.get_ydata() for each in ax.lines)
    assert run[0] > run[-1] == pytest.approx(optimum[0])
    assert legend(ax)[0] == NAMES[0]


def test_weights_show_ready_made_bounds_and_with_data_hand_written_ones(ax):
    rules = [Bounds({NAMES[0]: (-1, 0.25)}), lambda p: 2 * p.weight(NAMES[1]) >= -3]
    model = dl.LogisticRegression(constraints=rules).fit(FRAME, y)
    dl.plot.weights(model, ax=ax)
    assert line(ax, "lower bound").tolist() == [[-1, 1]]
    assert "pass X and y" in ax.get_xlabel()
    ax.clear()
    dl.plot.weights(model, FRAME, y, ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == NAMES[::-1]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([-1.5, 0.25])
    assert line(ax, "lower bound").tolist() == [[-1.5, 0], [-1, 1]]
    assert line(ax, "upper bound").tolist() == [[0.25, 1]]


def test_a_weight_held_at_zero_is_shown_among_many(ax):
    wide = np.hstack([X, np.random.default_rng(0).normal(size=(60, 30))])
    dl.plot.weights(dl.LogisticRegression(constraints=Sign(positive=[1])).fit(wide, y), top=4, ax=ax)
    assert len(ax.patches) == 4
    assert ax.get_yticklabels()[-1].get_text() == "1"


def test_a_path_is_drawn_in_the_order_of_C(ax):
    path = dl.regularization_path(dl.LogisticRegression(), FRAME, y, [np.inf, 0.1, 1])
    dl.plot.regularization_path(path, ax=ax)
    assert legend(ax) == NAMES[::-1]
    assert ax.lines[0].get_ydata().tolist() == [path[k].coef_[0, 1] for k in (1, 2, 0)]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: dl.plot.decision_boundary(SVC(), np.hstack([X, X]), y), "two columns, but X has 4"),
        (lambda: dl.plot.decision_boundary(dl.SoftMarginSVM(), X, y), "not fitted"),
        (lambda: dl.plot.decision_boundary(SVC().fit(X, y), X, y + 1), "the model has 0, 1"),
        (lambda: dl.plot.conflict([[0], [1]], [0, 1]), "A plane separates"),
        (lambda: dl.plot.circle_lift(SVC(), X, y), "CircleClassifier"),
        (lambda: dl.plot.losses("hindge"), "Did you mean 'hinge'"),
        (lambda: dl.plot.traces(dl.SoftMarginSVM().fit(X, y)), "no trace"),
        (lambda: dl.plot.weights(dl.SoftMarginSVM(kernel="rbf").fit(X, y)), "no kernel"),
        (lambda: dl.plot.regularization_path([]), "list of fitted models"),
    ],
)
def test_a_mistake_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


@pytest.mark.slow
def test_importing_the_package_leaves_matplotlib_alone():
    code = "import sys, declarative_learn.cli.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"declarative-learn\[plot\]"):
        dl.plot.losses()


def test_a_notebook_gets_no_escape_inside_text():
    name = r"a_b%$ \x{#&^~<>|}"
    p = dl.Program(pd.DataFrame({name: [0, 1]}), [0, 1])
    p.subject_to(p.weight(name) >= 1, name=name)
    latex = p._repr_latex_()
    assert latex.startswith(r"$$\begin{aligned}") and latex.count("$$") == 2
    assert r"\text{a}{\_}\text{b}{\%}" in latex
    assert not set("".join(re.findall(r"\\text\{(.*?)\}", latex))) & set("\\{_%$#&^~<>|")


def test_a_notebook_gets_a_solution_as_escaped_tables():
    p = dl.Program(pd.DataFrame({"<script>": [0, 2]}), [0, 1])
    p.minimize(p.penalty())
    p.subject_to(p.margins() >= 1, name="<b>$x$")
    html = p.solve()._repr_html_()
    assert "<script>" not in html and "<b>" not in html and "$x$" not in html
    cells = [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?>(.*?)</td>", html)]
    assert cells[cells.index("<script>") + 1] == "1" and "<b>$x$" in cells
    p.subject_to(p.w <= 0)
    assert "infeasible" in p.solve()._repr_html_()
