"""Rates that hold as counted."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import XOR, noisy

import declarative_learn as dl
from declarative_learn.constraints import (
    Bounds,
    DemographicParity,
    EqualOpportunity,
    MaxFalsePositiveRate,
    MinRecall,
    MustClassify,
    Sign,
)

MODELS = [dl.LogisticRegression, dl.SoftMarginSVM]


def people(n_groups, n=1200):
    random = np.random.default_rng(n_groups)
    group = random.integers(n_groups, size=n)
    X = np.column_stack(
        [random.standard_normal((n, 2)), np.eye(n_groups)[group] + 0.3 * random.standard_normal((n, n_groups))]
    )
    return X, X[:, 0] + X[:, 1] + 1.5 * group / n_groups + random.logistic(scale=0.5, size=n) > 1, group


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(3))
def test_recall_is_at_least_as_accurate_as_any_moved_intercept(model, seed):
    X, y = noisy(n=300, seed=seed, noise=2)
    scores = model().fit(X, y).decision_function(X)
    moved = max(np.mean((scores >= t) == (y > 0)) for t in scores if np.mean(scores[y > 0] >= t) >= 0.97)
    fit = model(constraints={"recall": MinRecall(0.97)}).fit(X, y)
    recall = np.mean(fit.predict(X)[y > 0] == 1)
    assert (fit.solution_.status, recall >= 0.97, fit.score(X, y) >= moved) == ("feasible", True, True)
    assert fit.solution_.constraint_table().loc["recall", ["rate", "binding"]].tolist() == [approx(recall), True]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n_groups", [2, 4])
@pytest.mark.parametrize("rule", [DemographicParity, EqualOpportunity])
def test_gaps_hold_at_a_small_cost(model, n_groups, rule):
    X, y, group = people(n_groups)
    counted = y | (rule is DemographicParity)
    fits = [model(constraints=each).fit(X, y, row_data={"g": group}) for each in (None, rule("g", 0.03))]
    gaps = [np.ptp(pd.Series(fit.predict(X)[counted]).groupby(group[counted]).mean()) for fit in fits]
    assert gaps[1] <= 0.03 < gaps[0]
    assert fits[1].score(X, y) > fits[0].score(X, y) - 0.04


@pytest.mark.parametrize(("solver", "intercept"), [("auto", True), ("auto", False), ("clarabel", True)])
@pytest.mark.slow
def test_rates_and_convex_constraints_hold_together(solver, intercept):
    X, y, group = people(2, n=300)
    flag = np.arange(300) == np.flatnonzero(~y & (X[:, 0] + X[:, 1] > 0.3))[0]
    rules = [
        MinRecall(0.85),
        MaxFalsePositiveRate(0.4),
        DemographicParity("g", 0.05),
        Sign([2]),
        MustClassify("f", 0.1),
    ]
    model = dl.LogisticRegression(constraints=rules, solver=solver, fit_intercept=intercept)
    predicted = model.fit(X, y, row_data={"g": group, "f": flag}).predict(X)
    assert predicted[y].mean() >= 0.85
    assert predicted[~y].mean() <= 0.4
    assert abs(predicted[group == 0].mean() - predicted[group == 1].mean()) <= 0.05
    assert model.coef_[0, 2] >= 0
    assert model.decision_function(X[flag]) <= -0.1 + 1e-6


def test_a_rate_that_already_holds_changes_nothing():
    X, y = noisy()
    model = dl.LogisticRegression(constraints=MinRecall(0.1)).fit(X, y)
    assert (model.coef_ == dl.LogisticRegression().fit(X, y).coef_).all()
    assert not model.solution_.constraint_table()["binding"].item()


def test_no_model_is_kept_apart_from_none_found():
    rules = {"recall": MinRecall(0.99), "alarms": MaxFalsePositiveRate(0.01), "sign": Bounds({0: (-50, 50)})}
    with pytest.raises(dl.InfeasibleError) as caught:
        dl.LogisticRegression(constraints=rules).fit(*noisy(n=400, noise=3))
    assert caught.value.conflict.constraints == ["recall", "alarms"]
    # A line that cuts off one corner meets these, so they must not be called infeasible.
    assert dl.LogisticRegression(constraints=[MinRecall(0.5), MaxFalsePositiveRate(0)]).program(
        *XOR
    ).solve().status in (
        "limit",
        "feasible",
    )
    pinned = [lambda p: [p.w == 1, p.b == 0], DemographicParity("g", 0.01)]
    with pytest.raises(dl.SolverError, match="does not prove"):
        dl.LogisticRegression(constraints=pinned).fit(
            [[-1], [1], [-2], [2]], [0, 1, 1, 0], row_data={"g": list("abab")}
        )


def test_rates_need_a_loss_and_cannot_be_exported(tmp_path):
    with pytest.raises(dl.UnsupportedError, match="no p.loss"):
        dl.HardMarginSVM(constraints=MinRecall(0.9)).fit(*noisy(noise=0))
    p = dl.SoftMarginSVM(constraints=MinRecall(0.9)).program(*noisy())
    assert "recall >= 0.9" in str(p)
    for export in (p.to_cvxpy, lambda: p.write(tmp_path / "model.lp")):
        with pytest.raises(dl.UnsupportedError, match="search"):
            export()
