"""What a user is told when a regression or a model of many classes has no answer, or runs out of time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

import declarative_learn as dl

LEVELS, CLAIMS = pd.DataFrame({"a": [1, 1, 1, 0, 0], "b": [0, 0, 0, 1, 1]}), [0, 0, 0, 1, 2]


@pytest.mark.parametrize(
    ("columns", "said"), [(["a", "b"], "column 'a'"), (["b", "a"], "column 'a'"), (["b"], "positions 0, 1")]
)
def test_the_level_without_claims_is_named(columns, said):
    with pytest.raises(dl.UnboundedError, match=said):
        dl.LinearRegression("poisson").fit(LEVELS[columns], CLAIMS)


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_no_claims_at_all(C):
    with pytest.raises(dl.UnboundedError, match="every target is 0"):
        dl.LinearRegression("poisson", C).fit(LEVELS, np.zeros(5))


def test_a_loss_times_zero_hides_nothing():
    p = dl.Program(LEVELS, target=CLAIMS)
    p.minimize(0 * p.loss("squared") + p.loss("poisson"))
    assert p.solve().status == "unbounded"


def test_the_separated_class_is_named():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(dl.UnboundedError, match="of the class 'setosa'"):
        dl.LogisticRegression(C=np.inf).fit(X, load_iris().target_names[y])


def test_the_offset_has_no_weight():
    with pytest.raises(ValueError, match="'b' is the offset"):
        dl.LinearRegression(offset="b", constraints=dl.constraints.Sign(["b"])).fit(LEVELS, CLAIMS)
    with pytest.raises(ValueError, match="from 0 to 1"):
        dl.LinearRegression(offset=-1).fit(LEVELS.to_numpy(), CLAIMS)


def test_a_loss_parameter_can_be_searched():
    rng, loss = np.random.default_rng(0), dl.losses.Quantile(0.9)
    X = rng.normal(size=(90, 1))
    search = GridSearchCV(dl.LinearRegression(loss), {"loss__q": [0.05, 0.5]}, cv=2).fit(
        X, X[:, 0] + rng.normal(size=90)
    )
    assert (search.best_estimator_.loss, loss.q) == (dl.losses.Quantile(0.5), 0.9)


@pytest.mark.parametrize("seed", [1, 2, 6])
def test_wide_l1_multinomial_is_proved_by_the_wide_path(seed):
    X = sp.random(300, 3000, 0.01, format="csr", random_state=seed)
    model = dl.LogisticRegression(l1_ratio=1).fit(X, np.random.default_rng(seed).integers(0, 4, 300))
    assert (model.solution_.status, model.solution_.solver[:9]) == ("optimal", "wide path")


def test_a_second_solve_that_is_cut_short_does_not_replace_the_first(monkeypatch):
    X, y = load_iris(return_X_y=True)
    weights, solve = np.arange(150) % 3, dl.Program._solve
    expected = dl.LogisticRegression().fit(X, y, sample_weight=weights).coef_

    def unproved_and_then_late(p, solver, tol, time_limit, *others):
        if p._data.is_excerpt:
            return replace(solve(p, solver, tol, time_limit, *others), status=dl.Status.INACCURATE)
        return solve(p, solver, tol, 1e-9, *others)

    monkeypatch.setattr(dl.Program, "_solve", unproved_and_then_late)
    with pytest.warns(ConvergenceWarning):
        assert dl.LogisticRegression().fit(X, y, sample_weight=weights).coef_ == pytest.approx(expected)
