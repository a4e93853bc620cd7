"""Scorecards from the command line."""

import io
import sqlite3

import numpy as np
import pandas as pd
import pytest
from command_line import facts, run
from raw_tables import along, loans

import declarative_learn as dl
from declarative_learn.constraints import Monotone
from declarative_learn.features import Categories

X, y = loans()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(status=y).to_csv("loans.csv", index=False)


def predicted(options):
    return pd.read_csv(io.StringIO(run(f"predict model.json {options}").stdout))


def test_one_command_gives_the_model_of_python_with_its_card_and_sql():
    found = facts(
        "fit loans.csv --bins --increasing INCOME --decreasing age -o model.json "
        "--scorecard card.csv --good Good --sql s.sql"
    )
    model = dl.LogisticRegression(features="bins", constraints=[Monotone("income"), Monotone("age", False)]).fit(X, y)
    assert list(found["weights"].values()) == pytest.approx(model.coef_[0], abs=1e-7)
    pd.testing.assert_frame_equal(pd.read_csv("card.csv"), model.scorecard(good="good"), check_dtype=False)
    with sqlite3.connect(":memory:") as connection, open("s.sql") as sql:
        X.to_sql("t", connection)
        scores = pd.read_sql(f"SELECT {sql.read()} AS score FROM t", connection).score
    assert scores.to_numpy() == pytest.approx(model.decision_function(X), abs=1e-7)
    table = predicted("loans.csv --reasons --good good")
    assert table.score.to_numpy() == pytest.approx(scores)
    assert (
        table.reason_1.fillna("").tolist() == model.reasons(X, good="good").reason_1.fillna("").tolist()
        and "reason_3" in table
    )
    assert dl.load("model.json").decision_function(X.assign(home=X.home.str.upper())) == pytest.approx(scores)


def test_directions_are_of_the_positive_class_and_labels_are_the_files():
    with open("rules.py", "w") as file:
        file.write("import declarative_learn as dl\n")
        file.write("constraints = {'fair': dl.constraints.AdverseImpactRatio('grade', 0.5, good='good')}")
    run(
        "fit loans.csv --bins 4 --positive-class bad --decreasing income --constraints rules.py "
        "-o model.json --report r.html"
    )
    model = dl.load("model.json")
    effects = along(model, X, "income", np.arange(100.0))
    assert np.diff(effects).max() < 1e-9 and len(np.unique(effects.round(6))) == 4
    shares = (pd.Series(model.predict(X)) == "good").groupby(X.grade).mean()
    assert dl.audit(model, X, y).value["fair"] == pytest.approx(shares.min() / shares.max())
    assert model.scorecard(good="good").points.iloc[:4].is_monotonic_increasing


def test_without_bins_a_direction_is_a_sign_and_reasons_go_by_column():
    found = facts("fit loans.csv --missing fill --decreasing income -o model.json --sql s.sql --dialect duckdb")
    assert found["weights"]["income"] == 0 and "home=?" in dl.load("model.json").feature_names_in_
    assert set(predicted("loans.csv --missing fill --reasons 1 --good good").reason_1.dropna()) == {
        "age",
        "home",
        "grade",
    }


def test_unseen_categories_and_missing_values_in_predict():
    run("fit loans.csv --bins -o model.json")
    X.head(3).assign(home=["OWN", "boat", None]).to_csv("new.csv", index=False)
    assert "unseen category ('boat') on line 3" in run("predict model.json new.csv", 2).stderr
    model = dl.load("model.json")
    home = predicted("new.csv --unseen ignore --reasons --good bad").score - model.intercept_[0]
    home -= model.effects(X.head(3)).drop(columns="home").sum(axis=1)
    assert home.to_numpy() == pytest.approx(
        [along(model, X, "home", ["own"])[0], 0, along(model, X, "home", [None])[0]]
    )


def test_a_model_with_features_saved_from_python_predicts_a_file():
    table = X.assign(grade=X.grade.replace("low", "HIGH"), code=X.age % 3, flag=X.age > 40)
    model = dl.LogisticRegression(features={"code": Categories(), "flag": Categories()}).fit(table, y)
    dl.save(model, "model.json")
    table.iloc[:, ::-1].to_csv("new.csv", index=False)
    found = predicted("new.csv --reasons 1 --good good")
    assert found.score.to_numpy() == pytest.approx(model.decision_function(table))
    assert found.reason_1.tolist() == model.reasons(table, good="good").reason_1.tolist()


def test_a_card_keeps_text_from_a_spreadsheets_formulas():
    X.assign(home=X.home.replace("own", "=1+1"), status=y).to_csv("loans.csv", index=False)
    run("fit loans.csv --bins --scorecard card.csv --good good")
    assert "'=1+1" in pd.read_csv("card.csv").level.tolist()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("fit loans.csv --bins --increasing home", "'home' is text, so its values have no order"),
        ("fit loans.csv --bins --nonnegative age", "--increasing"),
        ("fit loans.csv --bins --kernel rbf", "Leave out --kernel"),
        ("fit loans.csv --bins --scorecard c.csv", "--good"),
        ("fit loans.csv --bins --scorecard c.csv --good fine", "Unknown label for --good"),
        ("fit loans.csv --bins --scorecard loans.csv --good good", "would overwrite"),
        ("fit loans.csv --missing drop --scorecard c.csv --good good", "Fit with --bins"),
        ("fit loans.csv --missing keep", "--bins"),
        ("fit loans.csv --bins --missing refuse", "missing value"),
    ],
)
def test_slips_name_their_cure(command, words):
    assert words in run(command, 2).stderr


def test_a_model_that_was_fitted_on_filled_cells_fills_them_everywhere():
    run("fit loans.csv --bins --missing fill -o model.json --sql s.sql")
    expected = predicted("loans.csv --missing fill").score.to_numpy()
    assert predicted("loans.csv").score.to_numpy() == pytest.approx(expected)
    with sqlite3.connect(":memory:") as connection, open("s.sql") as sql:
        X.to_sql("t", connection)
        assert pd.read_sql(f"SELECT {sql.read()} AS score FROM t", connection).score.to_numpy() == pytest.approx(
            expected
        )
