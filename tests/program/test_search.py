"""Branch and bound over columns and whole weights, against enumeration."""

import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit

import declarative_learn as dl
from declarative_learn.constraints import Bounds, IntegerWeights, MaxFeatures, Sign

LOSSES = {
    "logistic": ("logistic", lambda s, y: cp.logistic(-cp.multiply(y, s))),
    "squared": ("squared", lambda s, t: cp.square(t - s)),
    "poisson": ("poisson", lambda s, t: cp.exp(s) - cp.multiply(t, s) - t + t * np.log(np.maximum(t, 1))),
    "huber": (dl.losses.Huber(0.5), lambda s, t: cp.huber(t - s, 0.5)),
    "hinge": ("hinge", lambda s, y: cp.pos(1 - cp.multiply(y, s))),
}
COSTS = np.array([3.0, 1, 2, 1, 2])
# A rule for the library; and for the judge, one on w and one on the permissions.
RULES = {
    "none": (lambda p: p.w[0] <= np.inf, lambda w: [], lambda u: True),
    "signs": (Sign([0, 1], [2]), lambda w: [w[:2] >= 0, w[2] <= 0], lambda u: True),
    "bounds": (Bounds({3: (0.2, 0.5)}), lambda w: [w[3] >= 0.2, w[3] <= 0.5], lambda u: True),
    "cone": (lambda p: cp.norm(p.w) <= 0.6, lambda w: [cp.norm(w) <= 0.6], lambda u: True),
    "budget": (lambda p: COSTS @ p.used() <= 3, lambda w: [], lambda u: COSTS @ u <= 3),
    "needs": (
        lambda p: [p.used(0) <= p.used(4), p.used(4) + p.used(1) <= 1],
        lambda w: [],
        lambda u: u[0] <= u[4] and u[4] + u[1] <= 1,
    ),
}
PERMISSIONS = [np.array(each) for each in itertools.product([0, 1], repeat=5)]


def table(seed, loss, n=70):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5)) + rng.normal(size=(n, 1))
    X[:, 4] = X[:, 4] > 0
    scores = X @ rng.normal(size=5) / 2
    if loss in ("logistic", "hinge"):
        return X, np.where(scores + rng.logistic(size=n) > 0, 1.0, -1.0)
    return X, rng.poisson(np.exp(scores / 2)) * 1.0 if loss == "poisson" else scores + rng.normal(size=n) + 3


def program(X, y, loss):
    return dl.Program(X, y) if loss in ("logistic", "hinge") else dl.Program(X, target=y)


def least_on(columns, X, y, loss, ridge, on_w):
    w, b = cp.Variable(5), cp.Variable()
    cost = cp.sum(LOSSES[loss][1](X @ w + b, y)) + ridge * cp.sum_squares(w)
    return cp.Problem(cp.Minimize(cost), [w[np.setdiff1d(range(5), columns)] == 0, *on_w(w)]).solve(cp.CLARABEL)


CASES = [
    pytest.param(loss, rule, marks=[pytest.mark.slow] * bool(k % 7))
    for k, (loss, rule) in enumerate(itertools.product(LOSSES, RULES))
]


@pytest.mark.parametrize(("loss", "rule"), CASES)
def test_the_best_two_columns(loss, rule):
    seed, (stated, on_w, on_used) = len(loss + rule), RULES[rule]
    (X, y), ridge = table(seed, loss), 0.5 * (seed % 2 or loss == "hinge")
    p = program(X, y, loss)
    p.minimize(p.loss(LOSSES[loss][0]) + 2 * ridge * p.penalty() if ridge else p.loss(LOSSES[loss][0]))
    p.subject_to(MaxFeatures(2), *[stated] * (rule != "none"))
    sets = [list(each) for count in (1, 2) for each in itertools.combinations(range(5), count)]
    allowed = [each for each in sets if any(u[each].all() and on_used(u) for u in PERMISSIONS)]
    s = p.solve()
    assert (s.status, s.solver[:16]) == ("optimal", "branch and bound") and np.count_nonzero(s.w) <= 2
    assert s.objective == approx(min(least_on(each, X, y, loss, ridge, on_w) for each in allowed), rel=2e-6)
    if rule in ("budget", "needs"):
        assert on_used(used := s.value(p.used())) and not s.w[used == 0].any()


def test_a_price_on_each_column():
    X, y = table(0, "squared")
    p = program(X, y, "squared")
    p.minimize(p.loss("squared") + 4 * COSTS @ p.used())
    costs = [
        4 * COSTS @ u + np.linalg.lstsq(np.column_stack([X[:, u > 0], np.ones(len(y))]), y, rcond=None)[1][0]
        for u in PERMISSIONS
    ]
    assert (s := p.solve()).status == "optimal" and s.objective == approx(min(costs), rel=1e-6)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_linear_program_with_permissions(solver):
    X, y = table(1, "hinge")
    model = dl.LinearClassifier("hinge", C=np.inf, constraints=RULES["budget"][0], solver=solver).fit(X, y)
    sets = [np.flatnonzero(u) for u in PERMISSIONS if COSTS @ u <= 3]
    assert model.solution_.objective == approx(min(least_on(s, X, y, "hinge", 0, lambda w: []) for s in sets), rel=1e-6)


def best_over_points(X, y, most, has_scale, is_allowed):
    def least(points):
        def loss_and_gradient(x):
            margins = y * ((x[0] if has_scale else 1.0) * (totals := X @ points) + x[1])
            slopes = -y * expit(-margins)
            return np.logaddexp(0, -margins).sum(), np.array([slopes @ totals * has_scale, slopes.sum()])

        return minimize(loss_and_gradient, [0.1, 0], jac=True, bounds=[(0, None), (None, None)], tol=1e-13).fun

    vectors = map(np.array, itertools.product(range(-most, most + 1), repeat=X.shape[1]))
    return min(least(each) for each in vectors if np.count_nonzero(each) <= 2 and is_allowed(each))


POINT_RULES = {
    "none": (None, lambda w: True),
    "signs": (Sign([0, 1], [2]), lambda w: w[0] >= 0 and w[1] >= 0 and w[2] <= 0),
    "forced": (Bounds({3: (1, 2)}), lambda w: w[3] >= 1),
    "total": (lambda p: cp.norm1(p.w) <= 2, lambda w: np.abs(w).sum() <= 2),
    "budget": (RULES["budget"][0], lambda w: COSTS @ (w != 0) <= 3),
    "mixed": (lambda p: cp.sum(p.w) >= 2 - p.used(0), lambda w: w.sum() >= 1),
}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))])
@pytest.mark.parametrize("rule", POINT_RULES)
@pytest.mark.parametrize("has_scale", [True, False])
def test_whole_points(has_scale, rule, seed):
    (X, y), (stated, is_allowed) = table(seed, "logistic"), POINT_RULES[rule]
    whole = [MaxFeatures(2), IntegerWeights(-2, 2), *filter(None, [stated])]
    model = dl.RiskScore(2, 2, constraints=stated) if has_scale else dl.LogisticRegression(np.inf, constraints=whole)
    points = model.fit(X, y).points_ if has_scale else model.fit(X, y).coef_[0]
    assert model.solution_.status == "optimal" and is_allowed(points) and not (points % 1).any()
    assert model.solution_.objective == approx(best_over_points(X, y, 2, has_scale, is_allowed), rel=2e-6)
    assert model.solution_.objective == approx(np.logaddexp(0, -y * model.decision_function(X)).sum())


def test_whole_weights_under_a_kinked_loss_and_a_ridge():
    X, y = table(3, "hinge")
    X, model = X[:, :3] / 2, dl.SoftMarginSVM(constraints=IntegerWeights(-2, 2))

    def cost(w):  # some optimal intercept puts a row on its margin
        return w @ w / 2 + min(np.maximum(1 - y * (X @ w + b), 0).sum() for b in y - X @ w)

    least = min(cost(np.array(w)) for w in itertools.product(range(-2, 3), repeat=3))
    assert (model.fit(X, y).solution_.status, model.solution_.objective) == ("optimal", approx(least, rel=1e-6))


@pytest.mark.parametrize("seed", range(4))
def test_collinear_rare_and_far_columns(seed):
    rng = np.random.default_rng(seed)
    level, number = np.eye(3)[rng.integers(0, 3, 90)], rng.normal(size=90)
    y = np.where(level @ [1, -1, 0] + number + rng.logistic(size=90) > 0, 1.0, -1.0)
    X = np.column_stack([level, np.where(np.arange(90) == 0, 1e7, number), (y > 0) & (np.arange(90) < 9)])
    s = dl.LogisticRegression(np.inf, constraints=MaxFeatures(3)).fit(X, y).solution_
    # With so faint a ridge, each is within 1e-6 of its infimum.
    fits = (dl.LogisticRegression(1e10).fit(X[:, each], y) for each in map(list, itertools.combinations(range(5), 3)))
    assert s.status == "optimal" and s.objective == approx(
        min(each.solution_.objective for each in fits) / 1e10, rel=3e-6
    )


@pytest.mark.parametrize("model", [dl.RiskScore(), dl.LogisticRegression(constraints=[MaxFeatures(3), Sign([0])])])
def test_stopped_at_once_it_has_a_model_and_a_true_bound(model, capsys):
    X, y = table(5, "logistic", n=200)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=(200, 3))])
    best = model.set_params(verbose=True).fit(X, y).solution_.objective
    assert "best" in (said := capsys.readouterr().out) and "bound" in said
    with pytest.warns(match="time ran out"):
        s = model.set_params(time_limit=1e-9).fit(X, y).solution_
    assert s.status == "feasible" and s.objective * (1 - s.gap) <= best <= s.objective * (1 + 1e-6)


def test_impossible_demands_are_named():
    X, y = table(0, "logistic")
    rules = {"keep": lambda p: p.used([0, 2]) == 1, "sign": Sign([1]), "budget": RULES["budget"][0]}
    for model in (dl.RiskScore(constraints=rules), dl.LogisticRegression(constraints=rules)):
        with pytest.raises(dl.InfeasibleError) as error:
            model.fit(X, y)
        assert error.value.conflict.constraints == ["keep", "budget"]


def test_past_the_limit_it_refuses():
    with pytest.raises(dl.UnsupportedError, match="1,000 columns"):
        dl.RiskScore().fit(np.eye(4, 1001), [0, 1, 0, 1])


def test_prostate_as_published(data_folder):
    table = pd.read_csv(data_folder / "regression/prostate.csv")
    X, y, train = table.drop(columns=["lpsa", "train"]), table["lpsa"], table["train"] == "T"
    X = (X - X.mean()) / X.std()
    model = dl.LinearRegression(constraints=MaxFeatures(2)).fit(X[train], y[train])
    assert model.solution_.status == "optimal" and model.coef_ == approx([0.7397, 0.3163, *[0] * 6], abs=5e-5)
    assert np.mean((model.predict(X[~train]) - y[~train]) ** 2) == approx(0.4925, abs=5e-5)


def rare_answers(seed, d):
    rng = np.random.default_rng(seed)
    X = (rng.random((n := rng.choice([20, 50, 150]), d)) < rng.choice([0.1, 0.4])) * 1.0
    y = np.where(X @ rng.normal(size=d) * 3 + rng.logistic(size=n) > 0, 1.0, -1.0)
    y[:2] = -1, 1
    return X, y


@pytest.mark.filterwarnings("ignore:The model separates")
@pytest.mark.parametrize("seed", [14, 16, 27, 125, 210])
def test_the_scale_does_not_split_tied_totals(seed):
    X, y = rare_answers(seed, 3)
    s = dl.RiskScore(2, 2).fit(X, y).solution_
    assert (s.status, s.objective) == ("optimal", approx(best_over_points(X, y, 2, True, lambda w: True), rel=1e-5))


def test_a_column_that_adds_nothing_gets_no_points():
    X, y = rare_answers(13, 4)
    with pytest.warns(match="separates"):
        points = dl.RiskScore(3).fit(np.column_stack([y > 0, X]), y).points_
    assert points.tolist() == [1, 0, 0, 0, 0]


def test_a_total_that_no_points_reach():
    with pytest.raises(dl.InfeasibleError):
        dl.RiskScore(3, constraints=lambda p: cp.sum(p.w) == 16).fit(*table(0, "logistic"))


@pytest.mark.parametrize("loss", ["poisson", "gamma", dl.losses.Tweedie(1.5), dl.losses.Quantile(0.8)], ids=str)
def test_with_weights_and_an_offset(loss):
    (X, y), rng = table(2, "poisson"), np.random.default_rng(0)
    frame, y, weights = (
        pd.DataFrame(X, columns=list("abcde")).assign(o=rng.normal(size=70) / 3),
        y + 0.5,
        np.arange(70) % 3,
    )
    s = dl.LinearRegression(loss, offset="o", constraints=MaxFeatures(2)).fit(frame, y, weights).solution_
    fits = (
        dl.LinearRegression(loss, offset="o").fit(frame[[*pair, "o"]], y, weights)
        for pair in itertools.combinations("abcde", 2)
    )
    assert (s.status, s.objective) == ("optimal", approx(min(each.solution_.objective for each in fits), rel=2e-6))


def test_a_likelihood_that_is_maximised():
    X, y = table(4, "logistic")
    p = program(X, y, "logistic")
    p.maximize(-p.loss("logistic"))
    p.subject_to(MaxFeatures(1))
    least = min(least_on([j], X, y, "logistic", 0, lambda w: []) for j in range(5))
    assert ((s := p.solve()).status, s.objective) == ("optimal", approx(-least, rel=2e-6))
