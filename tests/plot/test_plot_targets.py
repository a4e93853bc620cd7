"""Plots of three or more classes, and of regressions."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from sklearn.datasets import make_blobs
from sklearn.linear_model import QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import declarative_learn as dl
from declarative_learn.constraints import Bounds, Sign

X, CODES = make_blobs(90, centers=[[0, 0], [3, 0], [0, 3]], random_state=0)
FRAME, Y = pd.DataFrame(X, columns=["u", "v"]), np.array([r"$\x$", "_b", "c"])[CODES]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def marks(ax, label):
    """By the name of the bar."""
    names = [text.get_text() for text in ax.get_yticklabels()]
    return {names[int(y)]: x for each in ax.lines if each.get_label() == label for x, y in each.get_xydata()}


@pytest.mark.parametrize(
    "model",
    [make_pipeline(StandardScaler(), dl.SoftMarginSVM()), DecisionTreeClassifier(max_depth=2)],
    ids=["ours", "tree"],
)
def test_each_region_holds_the_rows_predicted_as_its_class(model, ax):
    dl.plot.decision_boundary(model.fit(FRAME, Y), FRAME, Y, ax=ax)
    inside = np.array([region.get_paths()[0].contains_points(X) for region in ax.collections[:3]])
    assert np.mean(inside == (model.predict(FRAME) == model.classes_[:, None])) > 0.97
    assert legend(ax) == [*model.classes_, "boundary"]
    ax.figure.draw_without_rendering()


def test_rows_may_lack_a_class_and_many_regions_are_named(ax):
    centres = np.array([[k % 4, k // 4] for k in range(12)], float)
    model = dl.HardMarginSVM().fit(centres, list("abcdefghijkl"))
    dl.plot.decision_boundary(model, centres[1:], list("bcdefghijkl"), ax=ax)
    assert [text.get_text() for text in ax.texts] == list("abcdefghijkl")
    assert model.predict([text.get_position() for text in ax.texts]).tolist() == list("abcdefghijkl")


def test_weights_go_by_column_and_class_with_their_bounds(ax):
    rules = [Bounds({"u": (None, 0.25)}, of_class="_b"), lambda p: p.weight("v", of_class="c") >= 3]
    model = dl.LogisticRegression(constraints=rules).fit(FRAME, Y)
    dl.plot.weights(model, FRAME, Y, ax=ax)
    bars = {text.get_text(): bar.get_width() for text, bar in zip(ax.get_yticklabels(), ax.patches, strict=True)}
    assert bars == {f"{x}: {k}": model.coef_[i, j] for j, x in enumerate("uv") for i, k in enumerate(model.classes_)}
    assert marks(ax, "upper bound") == approx({"u: _b": bars["u: _b"]})
    assert marks(ax, "lower bound") == approx({"v: c": 3})


def test_a_bound_for_the_first_of_two_classes_is_mirrored(ax):
    model = dl.LogisticRegression(constraints=Bounds({"u": (-0.5, None)}, of_class=False)).fit(FRAME, CODES == 1)
    assert marks(dl.plot.weights(model, ax=ax), "upper bound") == {"u": 0.5}


@pytest.mark.parametrize(("table", "offset", "name"), [(FRAME, "u", "v"), (X, 0, 1)])
def test_an_offset_has_no_bar(table, offset, name, ax):
    model = dl.LinearRegression(offset=offset, constraints=Sign(negative=[name])).fit(table, X.sum(axis=1))
    assert marks(dl.plot.weights(model, ax=ax), "upper bound") == {str(name): 0}
    assert len(ax.patches) == 1


def test_a_path_names_column_and_class(ax):
    path = dl.regularization_path(dl.LogisticRegression(), FRAME, Y, [0.1, 1])
    dl.plot.regularization_path(path, ax=ax)
    assert ax.lines[legend(ax).index("v: c")].get_ydata().tolist() == [model.coef_[2, 1] for model in path]


def test_a_conflict_among_three_classes(ax):
    dl.plot.conflict([[0, 0], [1, 1], [2, 2], [9, 0]], list("bcba"), ax=ax)
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]


def test_losses_of_targets_follow_their_formulas(ax):
    dl.plot.losses([dl.losses.Quantile(0.9), "squared"], ax=ax)
    r, pinball = ax.lines[1].get_data()
    assert pinball == approx(np.maximum(0.9 * r, -0.1 * r)) and ax.lines[2].get_ydata() == approx(r**2)
    assert legend(ax) == ["quantile 0.9", "squared"]
    ax.clear()
    scores, deviance = dl.plot.losses("poisson", ax=ax).lines[1].get_data()
    assert deviance == approx(np.exp(scores) - scores - 1)


def test_rare_counts_are_thinned_and_their_bins_use_every_row(ax):
    levels = np.arange(9_000) % 3
    counts = pd.Series(np.random.default_rng(0).poisson(0.05 * 2.0**levels), name=r"$\x$")
    dl.plot.fitted(dl.LinearRegression("poisson").fit(levels[:, None], counts), levels[:, None], counts, ax=ax)
    assert len(ax.collections[0].get_offsets()) == 2_000 and "2,000 of 9,000 rows" in legend(ax)
    assert ax.lines[1].get_ydata() == approx(counts.groupby(levels).mean().to_numpy())
    assert "logarithmic" in ax.get_ylabel()
    ax.figure.draw_without_rendering()


@pytest.mark.parametrize(
    "model",
    [
        dl.LinearRegression(dl.losses.Quantile(0.9)),
        make_pipeline(StandardScaler(), QuantileRegressor(quantile=0.9, alpha=0)),
    ],
    ids=["ours", "pipeline"],
)
def test_a_quantile_is_judged_by_quantiles(model, ax):
    target = X[:, 0] + np.sin(np.arange(90))
    predicted = model.fit(X, target).predict(X)
    dl.plot.fitted(model, X, target, ax=ax)
    assert np.array_equal(ax.collections[0].get_offsets(), np.column_stack([predicted, target]))
    assert ax.lines[1].get_ydata() == approx(np.quantile(target[np.argsort(predicted)].reshape(3, 30), 0.9, axis=1))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: dl.plot.fitted(SVC().fit(X, Y), X, Y), "takes a regressor"),
        (lambda: dl.plot.fitted(dl.LinearRegression(), X, CODES), "not fitted"),
        (lambda: dl.plot.fitted(dl.LinearRegression().fit(X, CODES), X, CODES[1:]), "one entry per row"),
        (lambda: dl.plot.decision_boundary(dl.LinearRegression(), X, CODES), "dl.plot.fitted"),
        (lambda: dl.plot.decision_boundary(SVC().fit(X, Y), X, Y, margins=True), "two classes, not 3"),
        (lambda: dl.plot.weights(SVC(kernel="linear").fit(X, Y)), "each column and class"),
        (lambda: dl.plot.losses(["hinge", "poisson"]), "two plots"),
    ],
)
def test_a_mistake_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
