"""What the estimators say of input that has no effect, or whose rows may not line up."""

import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from few_rows import FRAME, INSIDE, NOISY, SPLIT, UNEVEN, X, described, scores
from pytest import approx
from sklearn.base import clone
from sklearn.svm import SVC

import declarative_learn as dl
from declarative_learn.constraints import DemographicParity

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def hinge_by_hand(p):
    p.minimize(p.penalty() + cp.sum(cp.pos(1 - p.margins())))


def slacks_by_hand(p):
    slack = cp.Variable(len(p.y), nonneg=True)
    p.minimize(p.penalty() + cp.sum(slack))
    p.subject_to(cp.multiply(p.y, p.X @ p.w + p.b) >= 1 - slack)


@pytest.mark.parametrize("build", [hinge_by_hand, slacks_by_hand])
def test_weights_that_a_build_drops(build):
    with pytest.warns(UserWarning, match=r"p\.sample_weight") as caught:
        dl.ProgramClassifier(build).fit(X, NOISY, UNEVEN)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match=r"p\.sample_weight"):
        dl.ProgramClassifier(build, class_weight={1: 2}).fit(X, NOISY)
    plain = dl.ProgramClassifier(build).fit(X, NOISY, np.ones(24))
    assert plain.coef_ == approx(dl.SoftMarginSVM().fit(X, NOISY).coef_, abs=1e-4)


@pytest.mark.parametrize("loss", [lambda p: p.loss("hinge"), lambda p: p.sample_weight @ cp.pos(1 - p.margins())])
def test_weights_that_a_build_uses(loss):
    model = dl.ProgramClassifier(lambda p: p.minimize(p.penalty() + loss(p))).fit(X, NOISY, UNEVEN)
    assert model.coef_ == approx(SVC(kernel="linear", tol=1e-8).fit(X, NOISY, UNEVEN).coef_, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (dl.ProgramClassifier(lambda p: p.minimize(cp.sum_squares(p.X @ cp.Variable(2) - p.y))), NOISY, r"uses p\.w"),
        (dl.ProgramClassifier(lambda p: p.minimize(cp.norm(p.X @ p.w + cp.Variable() - p.y))), NOISY, r"uses p\.b"),
        (dl.ProgramClassifier(lambda p: [hinge_by_hand(p), p.w >= 0]), NOISY, "returned a constraint"),
        (dl.HardMarginSVM(class_weight={1: 5}), SPLIT, "class_weight have no effect"),
        (dl.CircleClassifier(class_weight={1: 5}), INSIDE, "class_weight have no effect"),
        (dl.LogisticRegression(np.inf, l1_ratio=1), NOISY, "l1_ratio=1 has no effect"),
        (dl.SoftMarginSVM(kernel=dl.kernels.RBF(), gamma=5), NOISY, "gamma=5 has no effect"),
        (dl.NeighborsClassifier(C=2, solver="osqp"), NOISY, "C=2, solver='osqp' have no effect"),
        (dl.NeighborsClassifier(beta=2), NOISY, "beta=2 has no effect"),
        (dl.NeighborsClassifier(3, max_neighbors=9), NOISY, "max_neighbors=9 has no effect"),
        (dl.StructuralRiskMinimizer([SVC()], [5], time_limit=9), NOISY, "time_limit=9 has no effect"),
    ],
    ids=described,
)
def test_what_has_no_effect_is_named(model, y, message):
    with pytest.warns(UserWarning, match=message):
        model.fit(X, y)


def test_what_is_in_use_or_as_in_scikit_learn_is_not():
    for model, weights in [(dl.Perceptron(), UNEVEN), (dl.HardMarginSVM(gamma=3, degree=2), 2.0 * (UNEVEN > 1))]:
        assert model.fit(X, SPLIT, weights).score(X, SPLIT, weights) == 1


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (dl.LogisticRegression(), "row_data"),
        (dl.LogisticRegression(), "sample_weight"),
        (dl.LinearRegression(), "y"),
        (dl.CircleClassifier(10), "row_data"),
        (dl.OptimalTree(1), "sample_weight"),
        (dl.StructuralRiskMinimizer([dl.SoftMarginSVM()]), "y"),
        (dl.NeighborsClassifier(), "y"),
    ],
    ids=described,
)
def test_rows_that_may_not_line_up(model, name):
    frame = FRAME.set_axis(np.arange(24)[::-1])
    values = {"y": INSIDE, name: INSIDE if name == "y" else UNEVEN}
    given = {key: pd.Series(each, frame.index) for key, each in values.items()}
    expected = scores(clone(model).fit(frame, **given), frame)
    with pytest.warns(UserWarning, match=f"X and {name} hold the same index labels.*by position") as caught:
        model.fit(frame, **given | {name: pd.Series(values[name])})
    assert len(caught) == 1
    assert scores(model, frame) == approx(expected)
    with pytest.warns(UserWarning, match="X and y hold"):
        model.score(frame, pd.Series(INSIDE))


@pytest.mark.parametrize(
    ("ours", "theirs", "warns"),
    [
        ([0, 0, 1], [0, 1, 0], True),
        (["a", 1, None], [None, "a", 1], True),
        (pd.MultiIndex.from_arrays([[0, 0, 1], [1, 2, 3]]), pd.MultiIndex.from_arrays([[1, 0, 0], [3, 2, 1]]), True),
        ([5, 0, 9], [0, 1, 2], False),
        ([0, 1, 2], ["a", "b", "c"], False),
        ([2, 0, 1], [2.0, 0.0, 1.0], False),
    ],
)
def test_only_a_reordering_of_the_labels_is_suspect(ours, theirs, warns):
    with warnings.catch_warnings(record=True, action="always") as caught:
        dl.Program(FRAME[:3].set_axis(ours), row_data={"group": pd.Series([0, 1, 0], theirs)})
    assert ["X and row_data['group']" in str(each.message) for each in caught] == [True] * warns


def test_a_mask_that_may_not_line_up():
    with pytest.warns(UserWarning, match="X and rows hold"):
        assert dl.Program(FRAME[::-1], SPLIT).margins(pd.Series(np.arange(24) < 2)).rows.tolist() == [0, 1]


def test_groups_stay_with_their_rows_when_some_have_no_weight():
    groups, weights = pd.DataFrame({"g": 1 * (X[:, 0] > 0)}), 1.0 * (UNEVEN > 1)
    model, kept = dl.LogisticRegression(constraints=DemographicParity("g", 0.4)), weights > 0
    with warnings.catch_warnings(action="ignore"):
        expected = clone(model).fit(X[kept], NOISY[kept], row_data=groups[kept])
        assert model.fit(X, NOISY, weights, groups).decision_function(X) == approx(expected.decision_function(X))
