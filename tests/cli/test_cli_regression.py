"""Regression from the command line, against scikit-learn and published figures."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import facts, run
from pytest import approx
from sklearn import linear_model, metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import train_test_split

import declarative_learn as dl

RANDOM = np.random.default_rng(0)
YEARS = RANDOM.uniform(0.5, 2, 120)
TABLE = pd.DataFrame({"age": RANDOM.normal(size=120), "zone": ["a", "b"] * 60, "log years": np.log(YEARS)})
TABLE["claims"] = RANDOM.poisson(YEARS * np.exp(0.5 * TABLE["age"]))
X, Y = TABLE[["age"]].assign(b=1.0 * (TABLE["zone"] == "b")), TABLE["claims"]
COUNTS = "--loss poisson --offset 'LOG YEARS'"
PEER = linear_model.PoissonRegressor(alpha=0, tol=1e-10, solver="newton-cholesky")
MEANS = YEARS * PEER.fit(X, Y / YEARS, sample_weight=YEARS).predict(X)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("a.csv", index=False)


def spoil(column, cell):
    """On line 7."""
    TABLE.assign(**{column: TABLE[column].astype(object).mask(TABLE.index == 5, cell)}).to_csv("b.csv", index=False)


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ("--model regression", linear_model.LinearRegression()),
        ("--loss squared --C 0.01", linear_model.Ridge(alpha=50)),
        ("--loss quantile:0.8", linear_model.QuantileRegressor(quantile=0.8, alpha=0)),
        ("--loss Tweedie:1.2", linear_model.TweedieRegressor(power=1.2, alpha=0, tol=1e-10)),
    ],
)
def test_weights_match_scikit_learn(options, peer):
    found, peer = facts(f"fit a.csv --drop zone {options}"), peer.fit(TABLE[["age", "log years"]], Y)
    assert [*found["weights"].values(), found["intercept"]] == approx([*peer.coef_, peer.intercept_], abs=1e-3)


def test_an_offset_has_no_weight_and_is_in_every_prediction():
    found = facts(f"fit a.csv {COUNTS} -o m.json")
    assert list(found["weights"]) == ["age", "zone=a", "zone=b"] and found["features"] == 3
    predicted = facts("predict m.json a.csv")
    assert [row["prediction"] for row in predicted["predictions"]] == approx(MEANS, rel=1e-4)
    assert dl.load("m.json").predict(TABLE) == approx(MEANS, rel=1e-4)
    expected = {
        "root_mean_squared_error": metrics.mean_squared_error(Y, MEANS) ** 0.5,
        "mean_absolute_error": metrics.mean_absolute_error(Y, MEANS),
        "mean_poisson_deviance": metrics.mean_poisson_deviance(Y, MEANS),
    }
    assert found["training_errors"] == predicted["errors"] == approx(expected, rel=1e-4)


def test_a_sign_holds_and_a_conflict_names_its_lines():
    assert facts(f"fit a.csv {COUNTS} --nonpositive age")["weights"]["age"] == approx(0, abs=1e-9)
    Path("b.csv").write_text("x,y\n0,0\n0.5,2.5\n1,9\n2,0\n")
    Path("near.py").write_text("constraints = lambda p: [p.residuals() <= 4, p.residuals() >= -4]")
    conflict = facts("fit b.csv --loss absolute --constraints near.py", 3)["conflict"]
    assert (conflict["lines"], conflict["labels"]) == ([2, 4, 5], [0, 9, 0])


@pytest.mark.parametrize(
    ("column", "cell", "said"),
    [
        ("claims", -1, "out of range ('-1') on line 7"),
        ("claims", "two", "text among its numbers ('two') on line 7"),
        ("claims", "NA", "missing value on line 7"),
        ("claims", 1e200, "or more ('1e+200') on line 7"),
        ("log years", -np.inf, "infinite value ('-inf') on line 7"),
        ("log years", "one", "on line 7. An offset must be a number"),
        ("log years", "", "missing value on line 7"),
    ],
)
def test_a_bad_cell_is_named_by_its_line(column, cell, said):
    spoil(column, cell)
    assert said in run(f"fit b.csv {COUNTS} --missing fill", 2).stderr


def test_predict_needs_no_sound_target_but_a_known_offset():
    run(f"fit a.csv {COUNTS} -o m.json")
    spoil("claims", -1)
    result = run("predict m.json b.csv")
    assert len(result.stdout.splitlines()) == 121 and re.search("line 7.*No errors are given", result.stderr)
    spoil("claims", "")
    assert "on 119 rows" in run("predict m.json b.csv").stderr
    spoil("log years", "")
    assert "line 7. An offset is never filled" in run("predict m.json b.csv --missing fill", 2).stderr
    assert facts("predict m.json b.csv --missing drop")["predictions"][5] == {"prediction": None}


@pytest.mark.parametrize(
    ("options", "code", "said"),
    [
        ("--loss poison", 2, "Did you mean 'poisson'"),
        ("--loss quantile:90", 2, "use 0.9"),
        ("--loss huber:wide", 2, "a number must follow"),
        ("--loss poisson:2", 2, "has no parameter"),
        ("--loss gamma", 2, "use --loss tweedie"),
        ("--loss squared --model soft-svm", 2, "Those that do: regression"),
        ("--loss squared --kernel rbf", 2, "takes no --kernel"),
        ("--loss squared --positive-class 1", 2, "has no classes"),
        ("--loss squared --text claims", 2, "holds numbers"),
        ("--offset age", 2, "Those that do: regression"),
        ("--loss squared --offset age --drop age", 2, "is the offset"),
        ("--loss squared --offset age --nonnegative age", 2, "no weight to constrain"),
        ("--loss squared --nonnegative zone=a", 0, "only differences between the categories of 'zone'"),
    ],
)
def test_a_slip_in_the_options_is_named(options, code, said):
    assert said in run(f"fit a.csv {options}", code).stderr


def test_an_exposure_that_is_not_a_logarithm_gets_a_note():
    TABLE.assign(**{"log years": 30 + YEARS}).to_csv("b.csv", index=False)
    assert "give its logarithm" in run(f"fit b.csv {COUNTS}").stderr


def test_a_level_with_no_claims_is_unbounded():
    TABLE.assign(claims=Y * (1 - X["b"])).to_csv("b.csv", index=False)
    assert re.search("'zone=.*--C", run(f"fit b.csv {COUNTS}", 4).stderr)


def test_a_libsvm_file():
    dump_svmlight_file(X.to_numpy(), Y + 0.5, "a.svm", zero_based=False)
    peer = linear_model.LinearRegression().fit(X, Y + 0.5)
    assert facts("fit a.svm --loss squared -o m.json")["weights"] == approx(dict(zip("12", peer.coef_, strict=True)))
    error = metrics.mean_absolute_error(Y + 0.5, peer.predict(X))
    assert facts("predict m.json a.svm")["errors"]["mean_absolute_error"] == approx(error)


def test_a_folder_fits_as_one_file_and_names_a_bad_row():
    Path("rows").mkdir()
    for k, part in enumerate([TABLE[:50], TABLE[:3].assign(claims=np.nan), TABLE[50:]]):
        part.astype({"claims": float}).to_parquet(f"rows/{k}.parquet", index=False)
    found = facts(f"fit rows {COUNTS} --missing drop -o m.json")
    assert found["rows"] == 120 and found["weights"]["age"] == approx(PEER.coef_[0], abs=1e-4)
    assert found["training_errors"]["mean_poisson_deviance"] == approx(metrics.mean_poisson_deviance(Y, MEANS))
    assert facts("predict m.json rows")["errors"] == approx(found["training_errors"])
    TABLE[:3].assign(claims=[0.0, -2, 1]).to_parquet("rows/1.parquet", index=False)
    assert "('-2') on row 52" in run(f"fit rows {COUNTS}", 2).stderr


def test_the_report_has_held_out_errors():
    run(f"fit a.csv {COUNTS} --nonnegative age --report r.html")
    train, test = train_test_split(np.arange(120), test_size=0.25, random_state=0)
    peer = type(PEER)(**PEER.get_params()).fit(X.iloc[train], (Y / YEARS)[train], sample_weight=YEARS[train])
    expected = metrics.mean_poisson_deviance(Y[test], YEARS[test] * peer.predict(X.iloc[test]))
    page = Path("r.html").read_text("utf-8")
    shown = re.search(r"deviance</td><td.*?</td><td.*?>(.*?)</td>", page)[1]
    assert float(shown) == approx(expected, rel=1e-3)
    assert "Fitted against observed" in page and page.count("<img") == 3


def test_published_figures(data_folder):
    tables = data_folder / "regression"
    insurance = pd.read_csv(tables / "insurance.csv")
    insurance.assign(Holders=np.log(insurance["Holders"])).to_csv("b.csv", index=False)
    found = facts("fit b.csv --loss poisson --offset Holders --text District")
    assert 64 * found["training_errors"]["mean_poisson_deviance"] == approx(51.42003, abs=1e-4)
    assert found["weights"]["District=4"] - found["weights"]["District=1"] == approx(0.234205, abs=1e-5)
    found = facts(f"fit '{tables / 'engel.csv'}' --loss quantile:0.9")
    assert [found["intercept"], found["weights"]["income"]] == approx([67.35087, 0.686299], rel=1e-5)
    found = facts(f"fit '{tables / 'stackloss.csv'}' --loss absolute")
    assert list(found["weights"].values()) == approx([0.831884, 0.573913, -0.060870], abs=1e-5)
