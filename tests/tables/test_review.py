"""The audit, the two-sided rates, the bootstrap, and the report and plots that show them."""

import re

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from raw_tables import along, amounts, loans
from scipy.stats import binomtest, ks_2samp
from sklearn.model_selection import cross_val_score

import declarative_learn as dl
from declarative_learn.constraints import (
    AdverseImpactRatio,
    Bounds,
    DemographicParity,
    EqualizedOdds,
    MaxFeatures,
    MinRecall,
    Monotone,
)
from declarative_learn.features import Bins, Spline
from declarative_learn.review.intervals import rate_interval
from declarative_learn.statement.rates import RateLimit

X, y = loans()
X_new, y_new = loans(400, seed=1)
t = amounts(X)


def facts(X):
    return pd.DataFrame({"owner": X.home == "own"})


def shares(model, X, label, among=slice(None)):
    return (pd.Series(model.predict(X)) == label)[among].groupby(facts(X).owner[among]).mean().to_numpy()


def fit(rule, **params):
    return dl.LogisticRegression(features="bins", constraints=rule, **params).fit(X, y, row_data=facts(X))


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.filterwarnings("ignore:To meet")
def test_equalized_odds_holds_for_both_classes():
    free, model = fit(None), fit(EqualizedOdds("owner", 0.04))
    for label in ("good", "bad"):
        assert np.ptp(shares(model, X, "good", y == label)) <= 0.04 < np.ptp(shares(free, X, "good", y == label))
    assert model.score(X, y) > free.score(X, y) - 0.04


@pytest.mark.filterwarnings("ignore:To meet")
@pytest.mark.parametrize("good", ["good", "bad"])
def test_the_adverse_impact_ratio_is_of_the_good_label(good):
    free, model = fit(None), fit({"fair": AdverseImpactRatio("owner", 0.9, good=good)})
    before, after = (shares(each, X, good) for each in (free, model))
    assert before.min() / before.max() < 0.9 <= after.min() / after.max() < 1
    assert model.solution_.constraint_table().rate["fair"] == pytest.approx(after.min() / after.max())
    assert model.score(X, y) > free.score(X, y) - 0.04
    new = shares(model, X_new, good)
    assert dl.audit(model, X_new, y_new, facts(X_new)).value["fair"] == pytest.approx(new.min() / new.max())


@pytest.mark.filterwarnings("ignore:To meet")
def test_an_audit_counts_on_the_rows_given(tmp_path):
    rules = {
        "recall": MinRecall(0.9),
        "parity": DemographicParity("owner", 0.05),
        "income": Monotone("income"),
        "cap": lambda p: p.scores() <= 2.0,
    }
    model = fit(rules)
    assert dl.audit(model, X, y, facts(X)).holds.all()
    found, predicted = dl.audit(model, X_new, y_new, facts(X_new)), model.predict(X_new)[y_new == "good"]
    wilson = binomtest((predicted == "good").sum(), len(predicted)).proportion_ci(method="wilson")
    assert found.loc["recall", ["value", "ci_low", "ci_high"]].tolist() == pytest.approx(
        [(predicted == "good").mean(), *wilson]
    )
    assert found.value["parity"] == pytest.approx(np.ptp(shares(model, X_new, "good")))
    assert found.value["cap"] == pytest.approx(model.decision_function(X_new).max())
    assert found.limit.to_dict() == {"income": 0, "cap": 2, "recall": 0.9, "parity": 0.05}
    assert found.holds["cap"] == (found.value["cap"] <= 2 + 2e-6) and found.holds["income"]
    assert found.holds["parity"] == (found.value["parity"] <= 0.05)
    dl.save(model, tmp_path / "model.json")
    loaded = dl.audit(dl.load(tmp_path / "model.json"), X_new, y_new, facts(X_new))
    assert loaded.holds.isna().tolist() == [name == "cap" for name in found.index]
    assert loaded.value["parity"] == found.value["parity"]


def test_an_audit_of_other_kinds_of_model():
    numbers = X[["age"]].assign(t=t)
    kernel = dl.SoftMarginSVM(kernel="rbf", constraints={"r": MinRecall(0.1), "size": lambda p: p.penalty() <= 1e3})
    found = dl.audit(kernel.fit(numbers[:80], y[:80]), numbers, y)
    assert found.value["r"] == (kernel.predict(numbers)[y == "good"] == "good").mean() and pd.isna(found.holds["size"])
    few = dl.LinearRegression(features="bins", constraints=MaxFeatures(2)).fit(X, t)
    assert dl.audit(few, X_new, amounts(X_new)).iloc[0][["limit", "value", "holds"]].tolist() == [2, 2, True]
    classes = dl.LogisticRegression(constraints=Bounds({"t": (0.5, None)}, of_class="low")).fit(numbers, X.grade)
    assert dl.audit(classes, numbers, X.grade).value.item() == pytest.approx(0.5)
    own = dl.LogisticRegression(constraints=lambda p: p.w <= cp.Variable()).fit(numbers, y)
    assert dl.audit(own, numbers, y).holds.isna().all() and dl.audit(fit(None), X, y).empty
    with pytest.raises(ValueError, match="labels 'yes'.*classes are 'bad', 'good'"):
        dl.audit(own, numbers, ["yes"] * len(y))


@pytest.mark.parametrize("kind", ["gap", "ratio", "ratio of negatives"])
@pytest.mark.parametrize("truth", [[0.5, 0.5], [0.3, 0.6], [0.4, 0.45, 0.5, 0.7]])
def test_an_interval_covers_the_truth(kind, truth):
    sizes, rng = np.array([60, 200, 90, 150])[: len(truth)], np.random.default_rng(0)
    limit = RateLimit("", kind, 0.5, np.repeat(np.arange(len(sizes)), sizes))
    low, high = np.array([rate_interval(limit, rng.binomial(sizes, truth) / sizes, 0.05) for _ in range(600)]).T
    value = limit.achieved(np.array(truth))
    assert np.mean((low <= value) & (value <= high)) > 0.93 and np.mean(high - low) < 0.55


def test_standard_errors_of_levels_are_those_of_their_distance_from_the_mean():
    table = dl.LinearRegression(features="auto").fit(X[["grade"]], t).coef_table()
    groups = t.groupby(X.grade)
    variance = ((t - groups.transform("mean")) ** 2).sum() / (len(t) - 3)
    assert table.coef.to_numpy() == pytest.approx([t.mean(), *(groups.mean() - t.mean())])
    assert table.std_err.to_numpy() ** 2 == pytest.approx(
        variance * np.array([1 / 600, *(1 / groups.size() - 1 / 600)])
    )
    three = dl.LogisticRegression(np.inf, features="auto").fit(X[["home"]], X.grade).coef_table()
    assert three.std_err.between(0.01, 1).all()


@pytest.mark.parametrize("weights", [None, np.arange(600) % 3 + 1])
def test_the_bootstrap_agrees_with_the_usual_errors_where_those_hold(weights):
    model = dl.LogisticRegression(np.inf, features={"age": Bins([40])}).fit(table := X[["age", "grade"]], y, weights)
    usual, found = model.coef_table(), model.coef_table(bootstrap=150, X=table, y=y, sample_weight=weights)
    assert found.std_err.to_numpy() == pytest.approx(usual.std_err, rel=0.2) and found.p.isna().all()
    assert (found.ci_high - found.ci_low).to_numpy() == pytest.approx(usual.ci_high - usual.ci_low, rel=0.25)


def test_the_bootstrap_keeps_a_binding_constraint_and_knows_its_rows():
    numbers = X[["age"]].assign(t=t)
    model = dl.LogisticRegression(constraints=Bounds({"t": (None, 0.1)})).fit(numbers, y)
    with pytest.warns(UserWarning, match="bootstrap=200"):
        model.coef_table()
    found = model.coef_table(bootstrap=20, X=numbers, y=y)
    assert found.ci_high["t"] <= 0.1 and found.ci_low["age"] < found.coef["age"] < found.ci_high["age"]
    assert found.equals(model.coef_table(bootstrap=20, X=numbers, y=y))
    with pytest.raises(ValueError, match="not the rows of the fit"):
        model.coef_table(bootstrap=20, X=numbers[:500], y=y[:500])
    with pytest.raises(ValueError, match="X=X, y=y"):
        model.coef_table(bootstrap=20)
    with pytest.raises(ValueError, match="any sample_weight"):
        model.fit(numbers, y, X.age).coef_table(bootstrap=20, X=numbers, y=y)


def test_resamples_without_a_model_are_not_hidden():
    rows, labels = np.arange(8.0)[:, None], [0, 0, 0, 1, 0, 1, 1, 1]
    with pytest.warns(UserWarning, match="of 20 resamples had no model, so there are no intervals"):
        found = dl.LogisticRegression(np.inf).fit(rows, labels).coef_table(bootstrap=20, X=rows, y=labels)
    assert found.ci_low.isna().all()


def test_the_effect_plot_shows_the_effects_and_counts():
    model = dl.LogisticRegression(features={"income": Bins([15, 25]), "age": Spline(4)}).fit(X, y)
    ax = dl.plot.effect(model, "income")
    assert ax.lines[0].get_ydata() == pytest.approx(along(model, X, "income", [1, 15, 25]))
    assert [bar.get_height() for bar in ax.figure.axes[1].patches][::3] == [
        (X.income < 15).sum(),
        X.income.isna().sum(),
    ]
    ages, effects = dl.plot.effect(model, "age").lines[0].get_data()
    assert effects == pytest.approx(along(model, X, "age", ages)) and (ages[0], ages[-1]) == (18, 79)


def test_the_trade_off_plot_is_of_cross_validated_accuracy():
    model = dl.LogisticRegression(features="bins", constraints=MinRecall(0.5))
    ax = dl.plot.trade_off(model, X, y, "constraints__rate", [0.99, 0.5], cv=2)
    assert ax.lines[0].get_ydata()[0] == pytest.approx(cross_val_score(model, X, y, cv=2).mean())
    assert ax.lines[1].get_ydata()[1] < ax.lines[1].get_ydata()[0]


@pytest.mark.filterwarnings("ignore:To meet")
def test_a_report_from_python(tmp_path):
    def page(model, X, y):
        dl.report(model, X, y, tmp_path / "report.html", row_data=facts(X))
        return (tmp_path / "report.html").read_text("utf-8")

    model = fit({"fair": DemographicParity("owner", 0.05)})
    own = page(model, X, y)
    for words in ("The effect of income.", "Calibration", "<h3>Audit", "limit of &#x27;fair&#x27; moves", "a copy of"):
        assert words in own
    other, scores = page(model, X_new, y_new), model.decision_function(X_new)
    ks = float(re.search(r"\(KS\).*?number\">([\d.]+)", other)[1])
    assert ks == pytest.approx(ks_2samp(scores[y_new == "good"], scores[y_new == "bad"]).statistic, abs=5e-4)
    assert "taken as held out" in other and "a copy of" not in other
    assert "refits on resampled rows" in page(fit(Monotone("age")), X, y)
    dl.save(fit(lambda p: p.b <= 5), tmp_path / "model.json")
    assert "written by hand" in page(dl.load(tmp_path / "model.json"), X, y)
    kernel = dl.SoftMarginSVM(kernel="rbf").fit(X[["age"]][:100], y[:100])
    dl.report(kernel, X[["age"]][100:200], y[100:200], tmp_path / "other.html")
    assert "taken as held out" in (tmp_path / "other.html").read_text("utf-8")
    rare = X[["home"]].mask(X[["home"]].isna(), "rare " + pd.Series(range(600)).astype(str), axis=0)
    assert "Calibration" in page(dl.LogisticRegression(features="auto").fit(rare, y), rare, y)
    with pytest.raises(ValueError, match="not OptimalTree"):
        page(dl.OptimalTree(), X, y)
