"""The same programs on Dask collections, against the fit in memory and hand-written CVXPY."""

import pickle

import cvxpy as cp
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.base import clone
from support import noisy, optimum

import declarative_learn as dl
from declarative_learn import constraints as rules

N = 6000
POINTS, SIGNS = noisy(n=N, d=4)
FRAME = pd.DataFrame(POINTS * [1, 10, 1, 1e-2] + [0, 5, 1e4, 0], columns=list("abcd"))
LABELS = pd.Series(np.where(SIGNS > 0, "yes", "no"))
WEIGHTS = np.arange(N) % 3 * 0.5
FACTS = pd.DataFrame({"group": np.where(POINTS[:, 0] + np.arange(N) % 2 > 0.5, "x", "y"), "age": POINTS[:, 1].round(1)})
FACTS["audited"] = np.isin(np.arange(N), [5, 4000])
CHUNKS = (1500, 0, 10, 2490, 2000)


class Meter:
    """A scheduler that counts round trips, and the bytes that come back."""

    def __init__(self):
        self.trips = self.bytes = 0

    def __call__(self, graph, keys, **options):
        results = dask.get(graph, keys, **options)
        self.trips, self.bytes = self.trips + 1, self.bytes + len(pickle.dumps(results))
        return results


def spread(values):
    if isinstance(values, pd.DataFrame | pd.Series):
        return dd.from_pandas(values, npartitions=3)
    return da.from_array(values, chunks=(CHUNKS, *values.shape[1:]) if len(values) == N else len(values) // 4)


def assert_same(estimator, X, y, on_dask=None, **extras):
    expected = clone(estimator).fit(X, y, **extras)
    model = clone(estimator).fit(*(on_dask or (spread(X), spread(y))), **{k: spread(v) for k, v in extras.items()})
    assert model.solution_.status == "optimal"
    assert model.solution_.objective == approx(expected.solution_.objective, rel=1e-6)
    np.testing.assert_array_equal(model.classes_, expected.classes_)
    return model, expected


RULES = {
    "none": None,
    "by name": [rules.Sign(positive=["a", "b"]), rules.Bounds({"d": (-1, 1)}), rules.Monotone(["c", "a"])],
    "cone": lambda p: cp.norm(p.w) <= 0.3,
    "covariance": [rules.CovarianceBound("group", 0.01), rules.CovarianceBound("age", 0.0)],
    "feature as group": rules.CovarianceBound("a", 0.05),
    "audited": rules.MustClassify("audited", margin=3),
    "listed rows": lambda p: [p.margins([4000, 7]) >= np.array([2.0, 3.0]), cp.sum(p.scores([1, 5000])) <= -3],
    "all rows": lambda p: 2 * p.margins() + 4 >= 0,
    "mask": lambda p: p.scores(p.y < 0) <= 1.5,
    "mask from X": lambda p: p.scores(p.X[:, 0] > 2) <= 0.5,
    "capped loss": lambda p: p.loss("hinge", p.y > 0) <= 400,
}


@pytest.mark.parametrize("estimator", [dl.LogisticRegression, dl.SoftMarginSVM])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.slow
def test_constrained_fits_match_those_in_memory(estimator, rule):
    model, expected = assert_same(estimator(constraints=RULES[rule]), FRAME, LABELS, row_data=FACTS)
    assert model.feature_names_in_.tolist() == list("abcd")
    table, wanted = model.solution_.constraint_table(), expected.solution_.constraint_table()
    assert table["binding"].equals(wanted["binding"])
    assert table["shadow_price"].to_numpy(float) == approx(wanted["shadow_price"].to_numpy(float), rel=2e-2, abs=1e-3)
    if rule == "listed rows":
        assert model.solution_.slacks["constraint_0"] == approx(expected.solution_.slacks["constraint_0"], abs=1e-2)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic", "squared"])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_arrays_and_weights_match_cvxpy(loss, l1_ratio):
    X, y, weights = POINTS[:1200], SIGNS[:1200], WEIGHTS[:1200]
    model = dl.LinearClassifier(loss, l1_ratio=l1_ratio, class_weight={1: 2}).fit(spread(X), spread(y), spread(weights))
    assert model.solution_.objective == approx(optimum(X, y, loss, 1, l1_ratio, weights * (1 + (y > 0))), rel=1e-6)


@pytest.mark.parametrize("estimator", [dl.LogisticRegression(class_weight="balanced"), dl.SoftMarginSVM()])
@pytest.mark.parametrize(
    "layout", ["one class each", "unknown sizes", "columns split", "float32", "sparse", "ties", "local y"]
)
def test_layouts(estimator, layout):
    X, y, on_dask = POINTS, SIGNS, None
    if layout == "one class each":
        X, y = X[np.argsort(y)], np.sort(y)
    elif layout == "unknown sizes":
        kept = spread(X)[:, 0] > -1
        on_dask, X, y = (spread(X)[kept], spread(y)[kept]), X[X[:, 0] > -1], y[X[:, 0] > -1]
    elif layout == "columns split":
        on_dask = da.from_array(X, chunks=(2000, 3)), da.from_array(y, chunks=2000)
    elif layout == "float32":
        X = (X + 500).astype(np.float32)
    elif layout == "sparse":
        X = X * (X > 0)
        on_dask = spread(X).map_blocks(sp.csr_array), spread(y)
    elif layout == "ties":
        X = np.column_stack([X > 0, np.ones(N)])
    else:
        on_dask = spread(FRAME.set_axis(FRAME.index + 9)), pd.Series(y)
        X = FRAME
    assert_same(estimator, X, y, on_dask)


def test_row_data_may_be_an_array():
    assert_same(
        dl.LogisticRegression(constraints=rules.CovarianceBound(1, 0.01)), POINTS, SIGNS, row_data=POINTS[:, ::-1]
    )


def test_hard_margins():
    X, y = noisy(n=N, noise=0)
    model, expected = assert_same(dl.HardMarginSVM(), X, y, sample_weight=WEIGHTS)
    assert model.margin_ == approx(expected.margin_, rel=1e-6)
    assert dl.LinearSeparator().fit(spread(X), spread(y)).score(spread(X), spread(y)) == 1
    with pytest.raises(dl.UnboundedError, match="separation"):
        dl.LogisticRegression(C=np.inf).fit(spread(X), spread(y))


def test_maximum_likelihood_and_its_standard_errors():
    model, expected = assert_same(dl.LogisticRegression(C=np.inf), FRAME, LABELS)
    assert model.coef_table()["std_err"].to_numpy() == approx(expected.coef_table()["std_err"].to_numpy(), rel=1e-4)


def test_a_conflict_names_rows_of_the_whole_data():
    with pytest.raises(dl.InfeasibleError, match="not linearly separable") as caught:
        dl.HardMarginSVM().fit(spread(POINTS), spread(SIGNS))
    rows = caught.value.conflict.rows

    def status(some):
        p = dl.Program(POINTS, SIGNS)
        p.subject_to(p.margins(some) >= 1)
        return p.solve("highs").status

    assert status(rows) == "infeasible"
    assert {status(rows[:k] + rows[k + 1 :]) for k in range(len(rows))} == {"optimal"}


@pytest.mark.parametrize(
    "constraints",
    [
        {"a": lambda p: p.w[0] >= 1, "b": lambda p: p.w[1] >= 1, "sum": lambda p: p.w[0] + p.w[1] <= 1.5},
        {"rows": lambda p: p.margins([5000]) >= 1, "flat": lambda p: p.w == 0, "b": lambda p: cp.abs(p.b) <= 0.5},
        {"cap": lambda p: p.loss("logistic") <= 10, "idle": lambda p: p.b <= 9},
    ],
)
def test_conflicts_match_those_in_memory(constraints):
    estimator = dl.LogisticRegression(constraints=constraints)
    found, expected = (
        estimator.program(*data).solve().conflict for data in ((spread(POINTS), spread(SIGNS)), (POINTS, SIGNS))
    )
    assert (found.constraints, found.rows) == (expected.constraints, expected.rows)
    assert sum(found.relaxation.values()) == approx(sum(expected.relaxation.values()), rel=1e-5)


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (rules.MinRecall(0.97), lambda yes: yes[SIGNS > 0].mean() >= 0.97),
        (rules.DemographicParity("group", 0.02), lambda yes: np.ptp(yes.groupby(FACTS["group"]).mean()) <= 0.02),
    ],
)
@pytest.mark.slow
def test_rates_hold_as_counted(rule, holds):
    model = dl.LogisticRegression(constraints=rule).fit(spread(POINTS), spread(SIGNS), row_data=FACTS)
    assert model.solution_.status == "feasible"
    assert holds(pd.Series(model.predict(spread(POINTS)).compute() > 0))
    assert model.score(POINTS, SIGNS) > clone(model).fit(POINTS, SIGNS, row_data=FACTS).score(POINTS, SIGNS) - 0.005


def test_impossible_rates_are_proved():
    both = [rules.MinRecall(1), rules.MaxFalsePositiveRate(0)]
    with pytest.raises(dl.InfeasibleError):
        dl.LogisticRegression(constraints=both).fit(spread(POINTS[:400]), spread(SIGNS[:400]))


def test_a_path_and_a_saved_model(tmp_path):
    path = dl.regularization_path(dl.SoftMarginSVM(), spread(POINTS), spread(SIGNS), [0.01, 0.1, 1])
    for model in path:
        assert model.solution_.objective == approx(clone(model).fit(POINTS, SIGNS).solution_.objective, rel=1e-6)
    dl.save(path[0], tmp_path / "model.json")
    assert (dl.load(tmp_path / "model.json").coef_ == pickle.loads(pickle.dumps(path[0])).coef_).all()


@pytest.mark.parametrize("X", [FRAME, POINTS], ids=["frame", "array"])
@pytest.mark.parametrize("method", ["predict", "decision_function", "predict_proba"])
def test_prediction_is_lazy(X, method):
    model = dl.LogisticRegression().fit(X, LABELS)
    with dask.config.set(scheduler=(meter := Meter())):
        lazy = getattr(model, method)(spread(X))
    assert isinstance(lazy, da.Array)
    assert not meter.trips
    assert lazy.compute().ravel().tolist() == approx(getattr(model, method)(X).ravel().tolist())
    with pytest.raises(ValueError, match="feature"):
        model.predict(spread(FRAME[["a", "b"]] if X is FRAME else X[:, :2]))


@pytest.mark.parametrize(("estimator", "most"), [(dl.LogisticRegression, 15), (dl.SoftMarginSVM, 60)])
def test_what_comes_back_does_not_follow_the_rows(estimator, most):
    meters = []
    for n in (20_000, 200_000):
        X, y = noisy(n=n, d=10)
        with dask.config.set(scheduler=(meter := Meter())):
            estimator(constraints=lambda p: p.w[:3] >= 0).fit(da.from_array(X, (10_000, 10)), da.from_array(y, 10_000))
        meters.append(meter)
    assert meters[1].trips <= min(most, 2 * meters[0].trips)
    assert meters[1].bytes <= min(2 * meters[0].bytes, y.nbytes / 4)


@pytest.mark.parametrize(("estimator", "most"), [(dl.LogisticRegression(), 15), (dl.SoftMarginSVM(), 60)], ids=repr)
def test_rare_columns_that_samples_and_narrow_bands_miss(estimator, most):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=(120_000, 28)), random.random((120_000, 6)) < 2e-4])
    y = X[:, 0] + X[:, 1] + 3 * X[:, -1] + random.logistic(size=len(X)) > 0.5
    with dask.config.set(scheduler=(meter := Meter())):
        assert_same(estimator, X, y)
    assert meter.trips <= most


def test_an_svm_whose_rows_crowd_on_the_margin():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(40_000, 5)), random.random(40_000) < 0.2
    with dask.config.set(scheduler=(meter := Meter())):
        model = dl.SoftMarginSVM().fit(spread(X), spread(y))
    assert model.solution_.status == "optimal"
    assert model.solution_.objective == approx(2 * y.sum(), rel=1e-6)  # w = 0 and b = -1
    assert meter.trips <= 40


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_one_row_travels_for_all_that_equal_it(store):
    random = np.random.default_rng(0)
    X, weights = 1.0 * (random.random((60_000, 5)) < 0.4), np.arange(60_000) % 3 * 0.5
    y = np.sign(X @ [1, -1, 0.5, 2, -2] + random.normal(size=len(X)))
    with dask.config.set(scheduler=(meter := Meter())):
        model = dl.SoftMarginSVM().fit(spread(X).map_blocks(store), spread(y), spread(weights))
    merged = pd.DataFrame(np.column_stack([X, y, weights])).groupby(list(range(6)), as_index=False).sum().to_numpy()
    assert model.solution_.status == "optimal"
    assert model.solution_.objective == approx(optimum(merged[:, :5], merged[:, 5], "hinge", 1, 0, merged[:, 6]), 1e-6)
    assert meter.trips <= 60


def spoilt(values, row, cell):
    values = values.astype(float)
    values[row] = cell
    return spread(values)


def test_a_bad_cell_in_a_prediction_is_placed_within_its_partition():
    model, X = dl.LogisticRegression().fit(POINTS, SIGNS), spoilt(POINTS, (4321, 2), np.nan)
    frame = spread(pd.DataFrame(X.compute()))
    with pytest.raises(ValueError, match="row position 321 of partition 4"):
        model.predict_proba(X).compute()
    with pytest.raises(ValueError, match="row position 321 of partition 2"):
        model.predict(frame).compute()
    with pytest.raises(ValueError, match="row position 321 of partition 4"):
        model.score(X, SIGNS)


def test_scores_with_weights():
    model, data = dl.LogisticRegression().fit(POINTS, SIGNS), (spread(POINTS), spread(SIGNS))
    correct = model.predict(POINTS) == SIGNS
    assert model.score(*data, spread(WEIGHTS)) == approx(np.average(correct, weights=WEIGHTS))
    assert model.score(*data, 2.0) == approx(correct.mean())
    with pytest.raises(ValueError, match="every sample weight is zero"):
        model.score(*data, 0 * WEIGHTS)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: (spoilt(POINTS, (4321, 2), np.nan), spread(SIGNS)), r"NaN.*column 2.*row position 4321"),
        (lambda: (spread(POINTS), spoilt(SIGNS, 4321, np.nan)), r"missing label.*row position 4321"),
        (lambda: (spread(POINTS), spread(SIGNS), spoilt(WEIGHTS, 4321, -1)), r"sample_weight.*row position 4321"),
        (lambda: (spread(POINTS), spread(SIGNS), spread(0 * WEIGHTS)), "Every sample weight is zero"),
        (lambda: (spread(POINTS), spoilt(SIGNS, 4321, 7)), "3 classes"),
        (lambda: (spread(POINTS), spread(0 * SIGNS)), "only one class"),
        (lambda: (spread(POINTS), da.from_array(SIGNS, 3000)), "misaligned.*2 partitions"),
        (lambda: (spread(POINTS), da.from_array(SIGNS, 1200)), "misaligned.*1,200 rows"),
        (lambda: (spread(FRAME), spread(LABELS.set_axis(LABELS.index + 1))), "misaligned.*index"),
        (lambda: (spread(POINTS), SIGNS[1:]), "inconsistent lengths"),
        (lambda: (spread(FRAME.assign(c=LABELS)), spread(LABELS)), "text.*'c'"),
        (lambda: (spread(POINTS)[spread(SIGNS) > 9], spread(SIGNS)[spread(SIGNS) > 9]), "no rows"),
        (lambda: (spread(SIGNS), spread(SIGNS)), "two dimensions"),
    ],
)
def test_bad_data(data, cause):
    with pytest.raises(ValueError, match=cause):
        dl.LogisticRegression().fit(*data())


@pytest.mark.parametrize(
    "estimator",
    [
        dl.SoftMarginSVM(solver="clarabel"),
        dl.Perceptron(),
        dl.SoftMarginSVM(kernel="rbf"),
        dl.SoftMarginSVM(kernel=dl.kernels.RBF()),
        dl.LinearClassifier("sigmoid"),
        dl.CircleClassifier(),
        dl.LogisticRegression(constraints=lambda p: cp.norm(p.scores()) <= 9),
        dl.ProgramClassifier(lambda p: p.subject_to(p.margins() >= 1 - cp.Variable(N))),
        dl.ProgramClassifier(lambda p: p.to_cvxpy()),
    ],
)
def test_whatever_would_pull_all_rows_is_refused(estimator):
    with dask.config.set(scheduler=(meter := Meter())), pytest.raises(dl.UnsupportedError, match="pull all the rows"):
        estimator.fit(spread(POINTS), spread(SIGNS))
    assert meter.bytes < 5000


def test_a_program_prints_as_in_memory():
    programs = (
        dl.SoftMarginSVM(constraints=RULES["by name"]).program(*data)
        for data in ((FRAME, LABELS), (spread(FRAME), spread(LABELS)))
    )
    assert len({(str(p), p.kind, repr(p)) for p in programs}) == 1
