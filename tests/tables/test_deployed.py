"""Scorecards, reasons and SQL."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot
from raw_tables import amounts, loans

import declarative_learn as dl
from declarative_learn.features import Bins, Categories, Spline

X, y = loans()
BINNED = dl.LogisticRegression(features={"income": Bins([15, 25]), "age": Bins([30, 50])}).fit(X, y)


def in_sqlite(expression, table):
    with sqlite3.connect(":memory:") as connection:
        table.to_sql("t", connection, index=False)
        return np.array(connection.execute(f"SELECT {expression} FROM t").fetchall(), float)[:, 0]


def in_duckdb(expression, table):
    with duckdb.connect() as connection:
        connection.register("t", table)
        return np.array(connection.execute(f"SELECT {expression} FROM t").fetchall(), float)[:, 0]


ENGINES = pytest.mark.parametrize(("dialect", "run"), [("sqlite", in_sqlite), ("duckdb", in_duckdb)])


@pytest.mark.parametrize("good", ["good", "bad"])
def test_a_total_of_points_gives_the_odds(good):
    card = BINNED.scorecard(good=good, points=500, odds=20, double=40)
    levels = X.assign(
        income=pd.cut(X.income, [0, 15, 25, np.inf], right=False, labels=["(-inf, 15)", "[15, 25)", "[25, inf)"]),
        age=pd.cut(X.age, [0, 30, 50, np.inf], right=False, labels=["(-inf, 30)", "[30, 50)", "[50, inf)"]),
    )
    levels, lines = levels.astype(object).fillna("missing"), card.set_index(["column", "level"])
    totals = sum(lines.points[name][levels[name]].to_numpy() for name in X)
    chance = BINNED.predict_proba(X)[:, list(BINNED.classes_).index(good)]
    assert 20 * 2 ** ((totals - 500) / 40) == pytest.approx(chance / (1 - chance))
    for name in X:
        seen = (y != good).groupby(levels[name]).agg(["size", "mean"])
        assert lines.loc[name].loc[seen.index, ["count", "rate"]].to_numpy() == pytest.approx(seen.to_numpy())


@pytest.mark.parametrize(
    ("model", "good", "message"),
    [
        (dl.LogisticRegression(features="auto"), "good", "Bins.*'income', 'age'"),
        (dl.SoftMarginSVM(features="bins"), "good", "log-odds"),
        (dl.LogisticRegression(features="bins"), "god", "Did you mean 'good'"),
    ],
)
def test_a_scorecard_that_would_mislead_is_refused(model, good, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).scorecard(good=good)


@pytest.mark.parametrize("features", ["bins", "auto", {"age": Spline(4)}])
@pytest.mark.parametrize(("good", "sign"), [("good", 1), ("bad", -1)])
def test_reasons_are_the_largest_shortfalls(features, good, sign):
    model = dl.LogisticRegression(features=features).fit(X, y)
    effects = sign * model.effects(X)
    costs, found = effects.max() - effects, model.reasons(X.iloc[::-1], good=good, top=2)
    is_clear = np.diff(np.sort(costs, axis=1), axis=1)[:, 1:].min(axis=1) > 0.01  # a spline peaks between rows
    expected = X.columns.to_numpy()[np.argsort(-costs.to_numpy(), axis=1)[:, :2]]
    assert (found.sort_index().to_numpy()[is_clear] == expected[is_clear]).all() and is_clear.mean() > 0.5


def test_the_best_row_has_no_reason():
    best = X.iloc[[BINNED.decision_function(X).argmax()]]
    assert BINNED.reasons(best, good="good", top=9).to_numpy().tolist() == [[None] * 4]


def test_reasons_for_a_regression_and_without_ranges():
    model = dl.LinearRegression(features="bins").fit(X[["age"]], X.age)
    assert model.reasons(pd.DataFrame({"age": [18, 79]}), good="high").reason_1.tolist() == ["age", None]
    with pytest.raises(ValueError, match='features="auto"'):
        dl.LinearRegression().fit(X[["age"]], X.age).reasons(X[["age"]], good="high")


@ENGINES
@pytest.mark.parametrize(
    "features", ["auto", "bins", {"age": Spline(), "income": Spline(3), "home": Categories(None, 99)}]
)
@pytest.mark.filterwarnings("ignore:Column .* had no missing")
def test_sql_gives_the_score_outside_the_range_and_at_nulls(dialect, run, features):
    model = dl.LogisticRegression(features=features).fit(X, y)
    rows = pd.concat([X, X.assign(age=X.age * 3 - 100, income=X.income * 4 - 60), X.mask(np.eye(600, 4) > 0).head()])
    assert run(model.to_sql(dialect), rows) == pytest.approx(model.decision_function(rows), rel=1e-10, abs=1e-10)


@ENGINES
def test_sql_keeps_rows_on_and_beside_any_edge(dialect, run):
    rng = np.random.default_rng(0)
    edges = np.unique([*rng.normal(size=150) * 10.0 ** rng.integers(-30, 30, 150), *rng.random(150).round(7), 0.1, 0.3])
    rows = pd.DataFrame({"x": np.concatenate([edges, np.nextafter(edges, -np.inf), [np.inf, -np.inf]])})
    model = dl.LinearRegression(C=1.0, features={"x": Bins(edges)}).fit(rows, rng.normal(size=len(rows)))
    assert run(model.to_sql(dialect), rows) == pytest.approx(model.predict(rows), abs=1e-12)


@ENGINES
def test_names_and_categories_stay_text(dialect, run):
    texts = ["o'clock", '"; DROP TABLE t; --', "back\\", "a\nb", "/* 年齢", "", "%s ? :x $1", "NULL"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(texts, 200) for name in texts[:5]} | {"select": rng.random(200)})
    table = table.assign(flag=rng.random(200) < 0.5, code=rng.integers(-1, 2, 200))
    model = dl.LinearRegression(features={"code": Categories()}).fit(table, rng.normal(size=200))
    assert run(model.to_sql(dialect), table) == pytest.approx(model.predict(table))
    parsed = sqlglot.parse(model.to_sql("postgresql"), read="postgres")
    assert len(parsed) == 1 and {each.name for each in parsed[0].find_all(sqlglot.exp.Column)} == set(table)


@ENGINES
def test_an_unseen_category_is_null_unless_neutral(dialect, run):
    rows = X.head(2).assign(home=["own", "boat"])
    assert np.isnan(run(BINNED.to_sql(dialect), rows)).tolist() == [False, True]
    model = dl.LogisticRegression(features={"home": Categories(unseen="neutral")}).fit(X, y)
    assert run(model.to_sql(dialect), rows) == pytest.approx(model.decision_function(rows))


@ENGINES
def test_sql_has_the_offset_and_no_link(dialect, run):
    table = X.assign(exposure=np.log(X.age / 50))
    model = dl.LinearRegression("gamma", offset="exposure", features="bins").fit(table, np.exp(amounts(X) / 4))
    assert np.exp(run(model.to_sql(dialect), table)) == pytest.approx(model.predict(table))


@ENGINES
def test_sql_of_a_wide_plain_model(dialect, run):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1200)))
    model = dl.LogisticRegression().fit(table, table[0] > 0)
    assert run(model.to_sql(dialect), table.rename(columns=str)) == pytest.approx(model.decision_function(table))


def test_nan_is_missing_in_duckdb_too():
    rows = pl.from_pandas(X).with_columns(pl.col("income").fill_null(np.nan))
    assert in_duckdb(BINNED.to_sql("duckdb"), rows) == pytest.approx(BINNED.decision_function(X))


def test_what_sql_cannot_say_is_refused():
    with pytest.raises(ValueError, match="Unknown dialect 'oracle'"):
        BINNED.to_sql("oracle")
    with pytest.raises(ValueError, match="'age', 'AGE' for one"):
        dl.LogisticRegression().fit(X[["age"]].assign(AGE=X.age**2), y).to_sql()
    with pytest.raises(ValueError, match="no weight for each column"):
        dl.SoftMarginSVM(kernel="rbf").fit(X[["age"]], y).to_sql()
