"""`regularization_path`, and what every path of "auto" owes: a time limit and progress."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from support import noisy, optimum

import declarative_learn as dl

CS = [1.0, 1e-3, 100.0, 0.03, 0.03, np.inf, 3.0]
RULES = {"none": lambda w: [], "signs": lambda w: [w >= 0.05], "cone": lambda w: [cp.norm(w) <= 0.7]}


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize(("rule", "l1_ratio"), [("none", 0), ("none", 1), ("signs", 0), ("cone", 0.5)])
@pytest.mark.slow
def test_each_model_is_the_optimum_for_its_c(loss, rule, l1_ratio):
    X, y = noisy(n=1500)
    rules = None if rule == "none" else lambda p: RULES[rule](p.w)
    estimator = dl.LinearClassifier(loss, l1_ratio=l1_ratio, constraints=rules)
    path = dl.regularization_path(estimator, X, y, CS)
    assert [model.C for model in path] == CS
    assert not hasattr(estimator, "coef_")
    for model in path[:5]:
        expected = optimum(X, y, loss, model.C, l1_ratio, constraints=lambda w, b, m: RULES[rule](w))
        assert model.solution_.solver.startswith("fast path")
        assert model.solution_.objective == approx(expected, rel=1e-6)
    assert path[5].solution_.objective == approx(clone(path[5]).fit(X, y).solution_.objective, rel=1e-6)


@pytest.mark.parametrize("estimator", [dl.LogisticRegression(), dl.SoftMarginSVM()])
def test_a_path_takes_fewer_steps_than_separate_fits(estimator):
    X, y = noisy(n=30_000, d=8)
    path = dl.regularization_path(estimator, X, y, np.logspace(-2, 2, 8))
    separate = [clone(model).fit(X, y).solution_ for model in path]
    assert [model.solution_.objective for model in path] == approx([s.objective for s in separate], rel=1e-6)
    assert sum(model.solution_.iterations for model in path) < 0.7 * sum(s.iterations for s in separate)


@pytest.mark.parametrize(
    "estimator",
    [
        dl.SoftMarginSVM(kernel="rbf", class_weight="balanced"),
        dl.LogisticRegression(solver="clarabel"),
        dl.LogisticRegression(constraints=dl.constraints.DemographicParity("group", 0.05)),
    ],
)
def test_other_routes_give_what_fit_gives(estimator):
    X, y = noisy()
    X, extras = pd.DataFrame(X, columns=list("abcd")), {"sample_weight": 1.0 + np.arange(len(y)) % 2}
    extras["row_data"] = pd.DataFrame({"group": X["a"] > 0})
    for model in dl.regularization_path(estimator, X, y, [2.0, 0.1], **extras):
        assert model.decision_function(X) == approx(clone(model).fit(X, y, **extras).decision_function(X), abs=1e-6)


@pytest.mark.parametrize(
    ("estimator", "Cs", "cause"),
    [
        (dl.HardMarginSVM(), [1], "has a C"),
        (make_pipeline(dl.SoftMarginSVM()), [1], "Pipeline"),
        (dl.SoftMarginSVM(), 10, "must list"),
        (dl.SoftMarginSVM(), [], "must list"),
        (dl.SoftMarginSVM(), [1, -1], "Each of Cs"),
    ],
)
def test_path_refusals(estimator, Cs, cause):
    with pytest.raises(ValueError, match=cause):
        dl.regularization_path(estimator, *noisy(), Cs)


def test_l1_logistic_on_separable_text_has_an_optimum():
    X, y = sp.random_array((200, 3000), density=0.01, format="csr", rng=0) * 10, np.resize([1, -1], 200)
    s = dl.LogisticRegression(l1_ratio=1).fit(X, y).solution_
    assert s.solver.startswith("wide path")
    assert s.objective == approx(optimum(X, y, "logistic", l1_ratio=1), rel=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        dl.LogisticRegression(),
        dl.SoftMarginSVM(),
        dl.SoftMarginSVM(l1_ratio=1),
        dl.SoftMarginSVM(kernel="rbf"),
        dl.LogisticRegression(constraints=lambda p: p.loss("hinge", p.y > 0) <= 400),
        dl.LogisticRegression(solver="sgd"),
        dl.Perceptron(),
    ],
    ids=["logistic", "hinge", "l1", "kernel", "capped", "sgd", "perceptron"],
)
def test_an_expired_limit_stops_the_solve_and_verbose_shows_progress(estimator, capsys):
    p = estimator.program(*noisy(n=3000, d=6))
    assert p.solve(estimator.solver, time_limit=1e-9).status in ("limit", "feasible")
    assert not capsys.readouterr().out
    p.solve(estimator.solver, verbose=True)
    assert len(capsys.readouterr().out.splitlines()) > 1


def test_an_impossible_cap_is_proved_even_if_a_rare_column_separates_some_rows():
    X, y = noisy(n=400)
    X = np.column_stack([X, np.arange(400) == np.argmax(y)])
    with pytest.raises(dl.InfeasibleError) as caught:
        dl.LogisticRegression(constraints={"cap": lambda p: p.loss("logistic") <= 10}).fit(X, y)
    least = optimum(X[:, :4], y, "logistic", C=1e6, weights=1.0 - X[:, 4]) / 1e6
    assert caught.value.conflict.relaxation == {"cap": approx(least - 10, rel=1e-5)}


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_l1_hinge_with_each_kind_of_linear_constraint(fit_intercept):
    X, y = noisy(n=60, d=600)

    def rules(w, b, m):
        return [w[:5] >= 0.01, w[5] <= -0.1, cp.sum(w[:40]) == 1, w[7] - w[8] >= 0.2, m[:2] >= 2]

    model = dl.SoftMarginSVM(
        l1_ratio=1, fit_intercept=fit_intercept, constraints=lambda p: rules(p.w, p.b, p.margins())
    )
    s = model.fit(X, y).solution_
    expected = optimum(
        X, y, "hinge", l1_ratio=1, constraints=lambda w, b, m: rules(w, b, m) + [b == 0] * (not fit_intercept)
    )
    assert s.solver.startswith("wide path")
    assert (s.status, s.objective) == ("optimal", approx(expected, rel=1e-6))


def test_a_path_is_foreseen_well_enough_to_need_few_steps():
    X, y = noisy(n=5_000, d=6)
    path = dl.regularization_path(dl.LogisticRegression(), X, y, np.logspace(-3, 0, 30))
    assert np.mean([model.solution_.iterations for model in path[4:]]) < 2.8


@pytest.mark.parametrize("rule", [lambda p: cp.norm(p.w) <= 0.7, lambda p: p.loss("hinge") <= 190])
def test_a_path_under_a_cap(rule):
    X, y = noisy(n=300)
    for model in dl.regularization_path(dl.LogisticRegression(constraints=rule), X, y, [1e-3, 0.01, 0.1, 1, 10]):
        expected = clone(model).set_params(solver="clarabel").fit(X, y).solution_.objective
        assert model.solution_.status == "optimal" and model.solution_.objective == approx(expected, rel=2e-6)
