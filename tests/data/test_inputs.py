"""What the estimators take, in every method."""

import datetime
import warnings
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from few_rows import FRAME, INSIDE, NOISY, SPLIT, UNEVEN, X, described, scores
from matplotlib.figure import Figure
from pytest import approx
from sklearn import linear_model
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import declarative_learn as dl
from declarative_learn.constraints import Sign

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def with_absent_row(rows, y, far=1e12):
    """The arguments of `fit`, with a first row that is far away, of a third class and of weight 0."""
    return np.vstack([[far, far / 3], rows]), np.r_[7, y], np.r_[0, np.ones(len(y))]


def test_gamma_ignores_a_row_of_weight_zero():
    rows, y, weights = [[0], [1], [2], [3], [100]], [0, 0, 1, 1, 0], [1, 1, 1, 1, 0]
    for given in (rows, sp.csr_array(rows)):
        model = dl.SoftMarginSVM(kernel="rbf").fit(given, y, weights)
        assert model.decision_function(rows[:4]) == approx([-1, -0.7925, 0.7925, 1], abs=1e-4)
    assert "gamma=0.8)" in str(dl.Program(rows, y, sample_weight=weights, kernel="rbf"))  # 1 / var(0, 1, 2, 3)


@pytest.mark.parametrize(
    ("model", "rows", "y"),
    [
        (dl.LinearSeparator(), X, SPLIT),
        (dl.LinearClassifier("sigmoid"), X, NOISY),
        (dl.LogisticRegression(kernel="poly", class_weight="balanced"), X, NOISY),
        (dl.SoftMarginSVM(solver="osqp", constraints=Sign([1])), X, NOISY),
        (dl.SoftMarginSVM(kernel="rbf", constraints=lambda p: p.b <= 0), X, NOISY),
        (dl.LinearRegression(), X, NOISY),
        (dl.CircleClassifier(10), X, INSIDE),
        (dl.EllipseClassifier(), X, INSIDE),
        (dl.OptimalTree(), X, NOISY),
        (dl.RuleClassifier(), X > 0, NOISY),
        (dl.StructuralRiskMinimizer([make_pipeline(StandardScaler(), dl.SoftMarginSVM())]), X, NOISY),
        (dl.StructuralRiskMinimizer([SVC()], [5]), X, NOISY),
    ],
    ids=described,
)
def test_weight_zero_is_the_same_as_dropping_the_row(model, rows, y):
    weighted, dropped = clone(model).fit(*with_absent_row(rows, y)), clone(model).fit(rows, y)
    assert scores(weighted, rows) == approx(scores(dropped, rows), abs=1e-6)
    assert list(getattr(weighted, "classes_", [0, 1])) == [0, 1]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_results_are_numbered_among_all_rows(kernel):
    rows, y, weights = X, NOISY, 1.0 * (np.arange(24) % 4 > 0)
    kept, model = np.flatnonzero(weights), dl.SoftMarginSVM(kernel=kernel)
    dropped = clone(model).fit(rows[kept], y[kept])
    for fitted in (model.fit(rows, y, weights), *dl.regularization_path(model, rows, y, [1], sample_weight=weights)):
        assert fitted.support_.tolist() == kept[dropped.support_].tolist()
        assert fitted.slack_ == approx(np.maximum(1 - (2 * y - 1) * dropped.decision_function(rows), 0))
        assert fitted.solution_.row_duals[kept] == approx(dropped.solution_.row_duals)
        assert not fitted.solution_.row_duals[weights == 0].any()


def test_a_conflict_is_numbered_among_all_rows():
    with pytest.raises(dl.InfeasibleError, match="1, 2, 3") as caught:
        dl.LinearSeparator().fit([[9], [0], [1], [2]], [1, 0, 1, 0], [0, 1, 1, 1])
    assert caught.value.conflict.rows == [1, 2, 3]


def test_a_label_of_no_weight_is_no_class_on_dask():
    spread = [da.from_array(each, chunks=13) for each in with_absent_row(X, NOISY, far=3)]
    assert dl.LogisticRegression().fit(*spread).coef_ == approx(dl.LogisticRegression().fit(X, NOISY).coef_, abs=1e-5)


LABELS = {
    "objects": np.array([3, 7], object),
    "intervals": pd.cut([1, 9], 2),
    "halves": np.array([0.5, 1.5]),
    "two types": np.array([0, "yes"], object),
    "tuples": pd.Series([(0, 1), (1, 0)]).to_numpy(),
    "bytes": np.array([b"a", b"b"]),
    "nullable": pd.array([False, True], "boolean"),
    "arrow": pd.array(["no", "yes"], pd.ArrowDtype(pa.string())),
    "periods": pd.period_range("2020-01", periods=2, freq="M").array,
    "zoned": pd.date_range("2020-01-01", periods=2, tz="Asia/Tokyo").array,
    "nanoseconds": np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]"),
    "durations": np.array([datetime.timedelta(1), datetime.timedelta(2, 0, 5)]),
    "times": np.array([datetime.time(1), datetime.time(2)]),
}
CLASSIFIERS = [
    (dl.LogisticRegression(), X, NOISY),
    (dl.CircleClassifier(), X, INSIDE),
    (dl.RuleClassifier(), X > 0, NOISY),
    (dl.OptimalTree(1), X, NOISY),
    (dl.StructuralRiskMinimizer([dl.SoftMarginSVM()]), X, NOISY),
    (dl.NeighborsClassifier(3), X, NOISY),
    (dl.LocalClassifier(dl.NeighborsClassifier(3), 24), X, NOISY),
    (dl.NeuralNetwork(n_restarts=1), X, SPLIT),
]


def assert_works_as_with_plain_labels(model, rows, y, pair, columns, path):
    expected = clone(model).fit(rows, y).predict(rows)
    frame, labels = pd.DataFrame(rows, columns=columns), pd.Series(pair.take(y))
    dl.save(fitted := clone(model).fit(frame, labels), path)
    for each in (fitted, dl.load(path)):
        assert pd.Series(each.predict(frame)).tolist() == pd.Series(pair.take(expected)).tolist()
        assert each.score(frame, labels, UNEVEN) == approx(np.average(expected == y, weights=UNEVEN))
    return fitted, frame, labels


@pytest.mark.parametrize("kind", LABELS)
def test_any_labels(kind, tmp_path):
    for model in (dl.LogisticRegression(), dl.NeighborsClassifier(3)):
        assert_works_as_with_plain_labels(model, X, NOISY, LABELS[kind], None, tmp_path / "m.json")


@pytest.mark.parametrize(("model", "rows", "y"), CLASSIFIERS, ids=described)
def test_every_classifier_takes_intervals_and_mixed_column_names(model, rows, y, tmp_path):
    fitted, frame, _ = assert_works_as_with_plain_labels(model, rows, y, LABELS["intervals"], ["a", 7], tmp_path / "m")
    with pytest.raises(ValueError, match="same columns in the same order"):
        fitted.predict(frame[[7, "a"]])


@pytest.mark.parametrize("columns", [["a", 7], [np.str_("a"), np.str_("b")], [0.5, np.nan], LABELS["periods"]], ids=str)
def test_any_column_names(columns, tmp_path):
    model, frame, labels = assert_works_as_with_plain_labels(
        dl.LogisticRegression(C=np.inf), X, NOISY, LABELS["tuples"], pd.Index(columns, object), tmp_path / "m.json"
    )
    assert model.coef_table()["coef"].tolist()[1:] == model.coef_[0].tolist()
    assert dl.geometry.CircleLift(center=False).fit_transform(frame)[:, 2] == approx((X**2).sum(axis=1))
    ax = dl.plot.decision_boundary(model, frame, labels, ax=Figure().add_subplot())
    assert ax.get_xlabel() == str(columns[0])


def test_a_frame_without_names_only_warns():
    model = dl.LogisticRegression().fit(FRAME, NOISY)
    with pytest.warns(UserWarning, match="valid feature names"):
        assert model.decision_function(pd.DataFrame(X)) == approx(model.decision_function(FRAME))


def test_a_tree_takes_three_classes_as_objects():
    y = pd.cut(X[:, 0], 3)
    assert dl.OptimalTree().fit(X, y).score(X, y) == 1


def test_score_refuses_labels_of_another_kind():
    model = dl.HardMarginSVM().fit(X, SPLIT)
    assert model.score(X, np.r_[7, SPLIT[1:]]) == approx(23 / 24)
    for labels in (SPLIT.astype(str), X[:, 0]):
        with pytest.raises(ValueError, match="classes are 0, 1"):
            model.score(X, labels)


def test_a_regression_scores_and_plots_what_it_fits():
    y = pd.Series([Decimal(int(value)) for value in 10 * X[:, 0] ** 3])
    model, theirs = dl.LinearRegression().fit(FRAME, y), linear_model.LinearRegression().fit(X, y.astype(float))
    assert model.score(FRAME, y, UNEVEN) == approx(theirs.score(X, y.astype(float), UNEVEN))
    bars = dl.plot.weights(model, ax=Figure().add_subplot()).patches
    assert sorted(bar.get_width() for bar in bars) == approx(sorted(theirs.coef_))


WHOLE = (3 * FRAME).round().astype(int)
TABLES = {
    "categorical": WHOLE.astype("category"),
    "one categorical": WHOLE.astype({"a": "category", "b": "Int8"}),
    "arrow": WHOLE.astype("int64[pyarrow]"),
    "arrow decimals": WHOLE.map(Decimal).astype(pd.ArrowDtype(pa.decimal128(5, 1))),
    "arrow dictionary": WHOLE.apply(lambda cells: pd.arrays.ArrowExtensionArray(pa.array(cells).dictionary_encode())),
    "sparse": WHOLE.astype(pd.SparseDtype(int, 0)),
    "sparse with a fill": WHOLE.astype(pd.SparseDtype(int, 1)),
    "objects": WHOLE.map(lambda cell: True if cell == 1 else Decimal(cell) if cell < 0 else cell),
    "arrow table": pa.table(WHOLE),
    "polars decimals": pl.from_pandas(WHOLE).cast(pl.Decimal(5, 1)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_any_table_of_numbers(kind):
    model = dl.LogisticRegression().fit(TABLES[kind], NOISY)
    theirs = linear_model.LogisticRegression(tol=1e-10).fit(WHOLE, NOISY)
    assert model.predict_proba(TABLES[kind]) == approx(theirs.predict_proba(WHOLE), abs=1e-5)
    assert model.feature_names_in_.tolist() == ["a", "b"]


def test_categories_that_are_not_numbers_are_named():
    with pytest.raises(ValueError, match="text.*column 'b'"):
        dl.LogisticRegression().fit(FRAME.assign(b=pd.Categorical(["x", "y"] * 12)), NOISY)
    with pytest.raises(ValueError, match="NaN.*column 'b'"):
        dl.LogisticRegression().fit(FRAME.assign(b=pd.Categorical([1, None] * 12)), NOISY)


@pytest.mark.parametrize(
    "y", [SPLIT[:, None], pd.DataFrame(SPLIT), pl.DataFrame(SPLIT), pa.array(SPLIT > 0)], ids=lambda y: type(y).__name__
)
def test_any_column_of_labels(y):
    warnings.filterwarnings("ignore", "A column-vector y")  # as in scikit-learn; pytest puts the filters back
    assert dl.HardMarginSVM().fit(X, y).score(X, y, pa.array(UNEVEN)) == 1


def test_class_weights_as_scikit_learn_takes_them():
    def coefficients(library, class_weight):
        return library.LogisticRegression(class_weight=class_weight, tol=1e-8).fit(X, NOISY).coef_

    for given in ({}, {np.int8(1): np.float32(3)}, {False: 2, 1.0: np.True_}):
        assert coefficients(dl, given) == approx(coefficients(linear_model, given), abs=1e-5)
    with pytest.warns(UserWarning, match="class_weight names 2"):
        assert coefficients(dl, extra := {0: 1, 1: 3, 2: 5}) == approx(coefficients(linear_model, extra), abs=1e-5)
    with pytest.raises(ValueError, match="Unknown class in class_weight, 2"):
        coefficients(dl, {0: 1, 2: 5})


@pytest.mark.parametrize(
    "model",
    [
        dl.SoftMarginSVM(np.float32(2), kernel=np.str_("poly"), degree=np.uint8(2), gamma=np.float32(0.5)),
        dl.LogisticRegression(np.int8(2), l1_ratio=np.float32(0.5), fit_intercept=np.False_, time_limit=np.int8(99)),
        dl.NeighborsClassifier(max_neighbors=np.uint8(5), weights=np.str_("distance"), beta=np.uint8(2)),
        dl.NeighborsClassifier(3, weights="exponential", beta=np.uint8(2)),
    ],
    ids=described,
)
def test_numpy_scalars_as_parameters(model):
    plain = {name: value.item() for name, value in model.get_params().items() if isinstance(value, np.generic)}
    expected = clone(model).set_params(**plain).fit(X, NOISY).decision_function(X + 0.1)
    assert clone(model).fit(X, NOISY).decision_function(X + 0.1) == approx(expected)


def test_other_parameter_values_that_scikit_learn_takes(tmp_path):
    model = dl.LogisticRegression(Fraction(1, 2), l1_ratio=None).fit(X, NOISY)
    assert model.coef_ == approx(linear_model.LogisticRegression(C=0.5, tol=1e-9).fit(X, NOISY).coef_, abs=1e-5)
    dl.save(model, tmp_path / "m.json")
    assert dl.load(tmp_path / "m.json").get_params()["C"] == Fraction(1, 2)
    flat = dl.SoftMarginSVM(kernel="rbf", gamma=0).fit(X, INSIDE)
    assert flat.decision_function(X) == approx(SVC(gamma=0).fit(X, INSIDE).decision_function(X))
    network = dl.NeuralNetwork(range(2, 3), n_restarts=1, random_state=np.random.RandomState(0)).fit(X, SPLIT)
    dl.save(network, tmp_path / "m.json")
    assert dl.load(tmp_path / "m.json").random_state.rand() == network.random_state.rand()
