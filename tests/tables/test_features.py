"""`features=`: what is learned, against scikit-learn's encoders and SciPy's splines."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from raw_tables import GRADES, along, amounts, loans
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import SplineTransformer

import declarative_learn as dl
from declarative_learn.constraints import Bounds, DemographicParity, Monotone, Sign
from declarative_learn.features import Bins, Categories, Spline

X, y = loans()
t = amounts(X)
MIXED = {"income": Spline(5), "age": Bins(max_bins=4), "grade": Categories(order=GRADES)}


def names(column, term="bins", **more):
    return dl.Program(pd.DataFrame({"x": column}), features={"x": term}, **more).feature_names


def test_bins_and_categories_are_the_usual_dummies():
    edges = {"income": [15, 25], "age": [30, 50]}
    model = dl.LogisticRegression(features={name: Bins(each) for name, each in edges.items()}).fit(X, y)
    cut = X.assign(**{name: pd.cut(X[name], [-np.inf, *each, np.inf], right=False) for name, each in edges.items()})
    dummies = pd.get_dummies(cut, dummy_na=True, dtype=float)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(dummies, y)
    assert model.decision_function(X) == pytest.approx(theirs.decision_function(dummies), abs=1e-6)
    p = model.program(X, y)
    assert p.feature_names[:4] == ["income=(-inf, 15)", "income=[15, 25)", "income=[25, inf)", "income=missing"]
    assert sp.issparse(p.X) and p.X.nnz == X.size
    assert p.X @ model.coef_[0] + model.intercept_ == pytest.approx(model.decision_function(X))
    assert list(model.feature_names_in_) == list(X.columns) and model.n_features_in_ == 4


def test_a_spline_is_scikit_learns_with_straight_ends():
    knots, ages = np.array([25.0, 35, 50, 70]), X[["age"]]
    ours = dl.LinearRegression(features={"age": Spline(knots)}).fit(ages, t)
    basis = SplineTransformer(knots=knots[:, None], extrapolation="linear").fit(ages)
    grid = pd.DataFrame({"age": np.linspace(-50, 200, 251)})
    theirs = linear_model.LinearRegression().fit(basis.transform(ages), t)
    assert ours.predict(grid) == pytest.approx(theirs.predict(basis.transform(grid)), abs=1e-7)
    assert ours.solution_.status == "optimal" and not ours.solution_.message


def test_auto_leaves_numbers_as_they_are():
    numbers = X[["age"]].assign(square=X.age**2 / 100)
    with_it, without = (dl.LogisticRegression(features=each).fit(numbers, y) for each in ("auto", None))
    assert with_it.coef_ == pytest.approx(without.coef_, rel=1e-9)


def test_a_missing_number_has_a_level_of_its_own():
    model = dl.LinearRegression(features="auto").fit(X[["income"]], t)
    known = X.income.notna()
    assert model.coef_[0] == pytest.approx(np.polyfit(X.income[known], t[known], 1)[0])
    assert model.predict(X[["income"]])[~known] == pytest.approx(t[~known].mean())
    assert model.effects(X[["income"]]).income[known].to_numpy() == pytest.approx(model.coef_[0] * X.income[known])


@pytest.mark.parametrize(
    "form",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype({"home": "category"}),
        lambda X: X.astype(object),
        lambda X: pl.from_pandas(X).with_columns(pl.col("home").cast(pl.Categorical)),
        lambda X: X.to_numpy(object),
        lambda X: X.to_numpy(object).tolist(),
    ],
)
@pytest.mark.parametrize("features", ["auto", "bins"])
def test_every_kind_of_table_gives_the_same_model(form, features):
    expected, before = dl.LogisticRegression(features=features).fit(X, y).decision_function(X), X.copy()
    model = dl.LogisticRegression(features=features).fit(form(X), y)
    assert model.decision_function(form(X)) == pytest.approx(expected, abs=1e-8)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("estimator", [dl.LogisticRegression(), dl.SoftMarginSVM(), dl.LinearRegression("absolute")])
def test_effects_have_a_weighted_mean_of_0_and_sum_to_the_score(estimator):
    weights, target = np.random.default_rng(0).random(len(X)), t if hasattr(estimator, "offset") else y
    model = clone(estimator).set_params(features=MIXED).fit(X, target, weights)
    effects, scores = model.effects(X), getattr(model, "decision_function", model.predict)(X)
    assert np.average(effects, axis=0, weights=weights) == pytest.approx(np.zeros(4), abs=1e-10)
    assert effects.sum(axis=1).to_numpy() + model.intercept_ == pytest.approx(scores)


def test_an_offset_is_no_feature():
    table, counts = X.assign(exposure=np.log(X.age / 50)).iloc[:, [0, 4, 2]], (y == "good") * 2
    model = dl.LinearRegression("poisson", offset="exposure", features="bins").fit(table, counts)
    effects = model.effects(table)
    assert list(effects) == ["income", "home"]
    assert np.exp(effects.sum(axis=1) + model.intercept_ + table.exposure).to_numpy() == pytest.approx(
        model.predict(table)
    )
    assert pd.Series(model.predict(table)).groupby(X.home).sum().to_numpy() == pytest.approx(
        counts.groupby(X.home).sum()
    )
    with pytest.raises(ValueError, match="'exposure' is the offset"):
        dl.LinearRegression(offset="exposure", features={"exposure": Bins()}).fit(table, counts)


def test_a_level_that_a_constraint_holds_is_not_moved_by_centring():
    model = dl.LinearRegression(features="bins", constraints=Bounds({"home=own": (0, 0)})).fit(X, t)
    effects = model.effects(X)
    assert (effects.home[X.home == "own"] == 0).all() and effects.age.mean() == pytest.approx(0, abs=1e-12)
    assert model.predict(X) == pytest.approx(dl.LinearRegression(features="bins").fit(X, t).predict(X), abs=1e-6)


def test_whole_weights_count_as_repeated_rows_and_0_as_absent():
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    table = X.assign(home=X.home.mask(weights == 0, "castle"), age=X.age.mask(weights == 0, 500))
    model = dl.LogisticRegression(features=MIXED | {"home": Categories(min_count=150)})
    repeated = np.repeat(np.arange(len(X)), weights)
    expected = clone(model).fit(table.iloc[repeated], y.iloc[repeated]).decision_function(X)
    assert model.fit(table, y, weights).decision_function(X) == pytest.approx(expected, abs=1e-6)


def test_learned_bins_are_about_equal_and_have_short_edges():
    values = np.random.default_rng(0).normal(size=1000)
    p = dl.Program(values[:, None], features="bins")
    assert p.X.sum(axis=0).tolist() == [100] * 10 and max(map(len, p.feature_names)) < 24


def test_a_common_value_gets_a_bin_and_a_sliver_does_not():
    assert names([0] * 900 + list(range(1, 101)))[0] == "x=(-inf, 1)"
    assert names([0] * 500 + [1] + [2] * 500 + list(range(3, 12)), Bins(max_bins=5)) == ["x=(-inf, 2)", "x=[2, inf)"]
    assert len(names(np.arange(100) * 1e-30)) == 10 and names([True, False]) == ["x=(-inf, 1)", "x=[1, inf)"]


def test_bins_are_closed_on_the_left_and_take_infinities():
    p = dl.Program([[-np.inf], [0.999], [1.0], [2.0], [np.inf]], features={0: Bins([-np.inf, 1, 2, np.inf])})
    assert p.X.indices.tolist() == [0, 0, 1, 2, 2]


def test_rare_levels_are_pooled():
    column = list("aaabcddd")
    assert names(column, Categories(min_count=2)) == ["x=a", "x=d", "x=other"]
    assert names(column, Categories(list("abcde"), min_count=2)) == ["x=a", "x=b | c", "x=d | e"]
    assert names(["other", "other", "missing", "missing", None, "b"], Categories(min_count=2))[2:] == [
        "x=(other)",
        "x=(missing)",
    ]


def test_an_unseen_category_is_named_unless_it_is_neutral():
    new = X.head(3).assign(home=["own", "boat", "rent"])
    with pytest.raises(ValueError, match="'home' has the category 'boat'.*position 1.*neutral"):
        dl.LogisticRegression(features="auto").fit(X, y).predict(new)
    model = dl.LogisticRegression(features={"home": Categories(unseen="neutral")}).fit(X, y)
    assert (model.effects(new).home == 0).tolist() == [False, True, False]


def test_a_missing_value_that_the_fit_never_saw_is_neutral_and_warns():
    model = dl.LogisticRegression(features="bins").fit(X, y)
    with pytest.warns(UserWarning, match="'age' had no missing value"):
        assert along(model, X, "age", [np.nan]) == 0


@pytest.mark.parametrize("cell", [np.nan, None, 7.0, "same"])
@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("term", ["bins", Spline(), Categories()])
def test_a_column_that_is_all_missing_or_constant_has_no_effect(cell, C, term):
    term = "auto" if cell == "same" else term
    model = dl.LogisticRegression(C, features={"flat": term}).fit(table := X.assign(flat=cell), y)
    expected = dl.LogisticRegression(C, features="auto").fit(X, y).decision_function(X)
    assert model.decision_function(table) == pytest.approx(expected, abs=1e-5)
    assert model.effects(table).flat.to_numpy() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("column", "features", "message"),
    [
        ([f"id{k}" for k in range(600)], "auto", "'odd' is text with 600 different values.*identifier"),
        (np.where(X.age > 70, np.inf, 1.0), "auto", "'odd' has an infinite value at row position"),
        (np.where(X.age > 70, np.inf, X.age), {"odd": Spline()}, "'odd' has an infinite value"),
        (pd.Timestamp("2020-01-01"), "bins", "'odd' holds dates"),
        ([1, "n/a"] * 300, "bins", "'odd' holds values of mixed kinds"),
        (X.age.astype(str).mask(X.age > 70, "n/a"), "bins", "'odd' is text that spells numbers, but for 'n/a'"),
        ("text", {"odd": Bins()}, "'odd' must hold numbers, but has 'text'"),
        (X.grade, {"odd": Categories(["low", "high"])}, "'odd' has 'middle', which its order lacks"),
        (1.0, {"od": Bins()}, "Did you mean 'odd'"),
        (1.0, {"odd": Bins}, r"features\['odd'\] is"),
        (1.0, "splines", "features must be None"),
    ],
)
def test_awkward_columns_are_named(column, features, message):
    with pytest.raises(ValueError, match=message):
        dl.LogisticRegression(features=features).fit(X.assign(odd=column), y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: Bins(5),
        lambda: Bins([2, 1]),
        lambda: Bins(max_bins=1),
        lambda: Spline(1),
        lambda: Spline([0, np.inf]),
        lambda: Categories({"a", "b"}),
        lambda: Categories(["a", "a"]),
        lambda: Categories(unseen="drop"),
        lambda: dl.SoftMarginSVM(kernel="rbf", features="auto").fit(X, y),
        lambda: dl.Program(sp.eye_array(3), features="bins"),
    ],
)
def test_bad_terms_are_refused(make):
    with pytest.raises(ValueError, match="edges|max_bins|knots|order|unseen|kernel|sparse"):
        make()


@pytest.mark.parametrize("rule", [Sign(["home"]), Bounds({"age": (0, 1)}), lambda p: p.weight("age") >= 0])
def test_an_expanded_column_has_no_weight_of_its_own(rule):
    with pytest.raises(ValueError, match=r"p\.effect"):
        dl.LogisticRegression(features="bins", constraints=rule).fit(X, y)


def test_a_group_can_be_a_text_column():
    model = dl.LogisticRegression(features="bins", constraints=DemographicParity("grade", 0.02)).fit(X, y)
    assert np.ptp((pd.Series(model.predict(X)) == "good").groupby(X.grade).mean().to_numpy()) <= 0.02


def test_terms_are_learned_in_each_fold_and_can_be_tuned():
    model = dl.LogisticRegression(features={"income": Bins()}, constraints=Monotone("income"))
    search = GridSearchCV(model, {"features__income__max_bins": [2, 5]}, cv=3, scoring="roc_auc").fit(X, y)
    assert search.best_params_ == {"features__income__max_bins": 5} and model.features == {"income": Bins()}
    folds = [clone(model).fit(X[part], y[part]).program(X[part], y[part]) for part in (X.age < 50, X.age >= 50)]
    assert folds[0].feature_names != folds[1].feature_names
    assert cross_val_score(model, pl.from_pandas(X), y, cv=3, scoring="roc_auc").mean() > 0.7


def test_a_saved_model_does_all_that_it_did(tmp_path):
    model = dl.LogisticRegression(features=MIXED, constraints=Monotone("grade")).fit(X, y)
    dl.save(model, tmp_path / "model.json", rows=False)
    for other in (dl.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert (other.decision_function(X) == model.decision_function(X)).all() and other.to_sql() == model.to_sql()
        assert other.reasons(X, good="good").equals(model.reasons(X, good="good"))
        assert clone(other).fit(X, y).coef_ == pytest.approx(model.coef_)


def test_a_refit_without_features_forgets_them():
    model = dl.LogisticRegression(features="bins").fit(X[["age"]], y)
    assert model.set_params(features=None).fit(X[["age"]], y).decision_function(X[["age"]]).shape == (600,)
    assert model.coef_.shape == (1, 1)


def test_three_classes_take_a_raw_table():
    table = X.drop(columns="grade")
    rule = Monotone("age", of_class="high")
    model = dl.LogisticRegression(features="bins", constraints=rule).fit(table, X.grade)
    scores = model.decision_function(table.iloc[[0] * 70].assign(age=range(15, 85)))
    assert np.diff(scores[:, 0] - scores.mean(axis=1)).min() > -1e-8
    with pytest.raises(ValueError, match="more classes"):
        model.effects(table)


def test_dask_frames_are_predicted_but_not_fitted():
    dd = pytest.importorskip("dask.dataframe")
    model = dl.LogisticRegression(features="bins").fit(X, y)
    assert model.decision_function(dd.from_pandas(X, 3)).compute() == pytest.approx(model.decision_function(X))
    with pytest.raises(dl.UnsupportedError, match="features="):
        model.fit(dd.from_pandas(X, 3), y)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [dl.LogisticRegression(), dl.SoftMarginSVM(), dl.LinearRegression()])
def test_a_large_table_is_held_in_single_precision_and_solved_alike(estimator):
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 3, (110_000, 20))
    labels = cells[:, :5].sum(axis=1) + rng.logistic(size=len(cells)) > 5
    p = clone(estimator).set_params(features="bins").program(cells, labels)
    found, expected = p.solve(), estimator.program(p.X.toarray().astype(float), labels).solve()
    assert p.X.dtype == np.float32 and found.status == "optimal"
    assert found.objective == pytest.approx(expected.objective, rel=1e-6)


def test_the_credit_scorecard_reaches_its_auc(data_folder):
    table = pd.read_csv(data_folder / "tabular" / "credit.csv.gz")
    rules = [*map(Monotone, ["Seniority", "Income", "Assets"]), Monotone("Amount", increasing=False)]
    model = dl.LogisticRegression(features="bins", constraints=rules)
    with pytest.warns(UserWarning, match="had no missing value"):
        assert cross_val_score(model, table.drop(columns="Status"), table.Status, scoring="roc_auc").mean() >= 0.84


def test_a_category_of_another_type_is_not_taken_for_an_unseen_one():
    model = dl.LinearRegression(features={"age": Categories(unseen="neutral")}).fit(X[["age"]], t)
    with pytest.raises(ValueError, match=r"'age' has '\d+' where the fit had \d+"):
        model.predict(X[["age"]].astype(str))


def test_learned_bins_survive_single_precision_and_tell_infinity_apart():
    values = np.tile([0.1, 0.3, 0.7, 0.9, 23.3, 23.4, np.inf], 5)[:, None]
    model = dl.LinearRegression(features="bins").fit(values, target := np.tile(np.arange(7.0), 5))
    assert model.predict(values.astype(np.float32)) == pytest.approx(target, abs=1e-9)


@pytest.mark.parametrize(("term", "words"), [(Bins([30, 100]), r"\[100, inf\)"), (Spline([0, 10, 50, 80]), "0 to 10")])
def test_a_range_with_no_rows_warns(term, words):
    with pytest.warns(UserWarning, match=f"'age' has no training row in '{words}'"):
        dl.LogisticRegression(features={"age": term}).fit(X, y)
