"""`p.effect`, the constraints on an effect's shape, and choosing among a table's columns."""

from itertools import combinations, product

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from raw_tables import GRADES, along, amounts, loans
from sklearn.isotonic import IsotonicRegression

import declarative_learn as dl
from declarative_learn.constraints import Concave, Convex, MaxFeatures, Monotone
from declarative_learn.features import Bins, Categories, Spline

X, y = loans()
t = amounts(X)
EVERYWHERE = np.linspace(-200, 300, 2001)


@pytest.mark.parametrize("increasing", [True, False])
def test_monotone_bins_are_isotonic_regression(increasing):
    rule = Monotone("age", increasing)
    model = dl.LinearRegression(features={"age": Bins(max_bins=100)}, constraints=rule).fit(X[["age"]], t)
    expected = IsotonicRegression(increasing=increasing).fit(X.age, t).predict(X.age)
    assert model.predict(X[["age"]]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("term", [Bins(), Spline(), Spline(2), Bins([-50, 30, 30.5, 31, 60, 250]), "auto"])
@pytest.mark.parametrize("sign", [1, -1])
def test_monotone_holds_at_every_value(term, sign):
    model = dl.LinearRegression(features={"age": term}, constraints=Monotone("age", sign > 0)).fit(X, t)
    effects = along(model, X, "age", EVERYWHERE)
    assert model.solution_.status == "optimal" and (sign * np.diff(effects)).min() > -1e-8
    assert np.abs(effects).max() < 100


def test_the_missing_level_is_free():
    target = X.income.fillna(-100)
    model = dl.LinearRegression(features="bins", constraints=Monotone("income")).fit(X[["income"]], target)
    assert model.predict(pd.DataFrame({"income": [np.nan]})) == pytest.approx(-100)


@pytest.mark.parametrize(("rule", "sign"), [(Convex, 1), (Concave, -1)])
def test_a_spline_bends_one_way_at_every_value(rule, sign):
    model = dl.LinearRegression(features={"age": Spline()}, constraints=rule("age")).fit(X, t)
    assert (sign * np.diff(along(model, X, "age", EVERYWHERE), 2)).min() > -1e-9
    # A cubic's second derivative is linear between knots, so holding it there is no stronger than the claim.
    parabola = sign * (X.age - 40.0) ** 2
    assert model.fit(X, parabola).predict(X) == pytest.approx(parabola, abs=1e-3)


def test_convex_bins_stand_at_their_medians():
    edges = [22, 30, 35, 60]
    model = dl.LinearRegression(features={"age": Bins(edges)}, constraints=Convex("age")).fit(X[["age"]], t)
    level, v = np.digitize(X.age, edges), cp.Variable(5)
    slopes = cp.diff(v) / np.diff(X.age.groupby(level).median())
    best = cp.Problem(cp.Minimize(cp.sum_squares(v[level] - t.to_numpy())), [cp.diff(slopes) >= 0]).solve("CLARABEL")
    assert model.solution_.objective == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize(
    ("table", "features"),
    [(X, {"grade": Categories(GRADES)}), (X.astype({"grade": pd.CategoricalDtype(GRADES, ordered=True)}), "auto")],
)
def test_ordered_categories_can_be_monotone(table, features):
    free = dl.LogisticRegression(features=features).fit(table, y)
    model = dl.LogisticRegression(features=features, constraints=Monotone("grade")).fit(table, y)
    assert (
        np.diff(along(free, X, "grade", GRADES)).min() < -0.1 < -1e-9 < np.diff(along(model, X, "grade", GRADES)).min()
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Monotone("home"), "no order.*Categories"),
        (Convex("age"), "plain number"),
        (Monotone("hom"), "Did you mean 'home'"),
        (Monotone("home", from_zero=True), "Leave out from_zero"),
        (Concave("agee"), "Did you mean 'age'"),
    ],
)
def test_a_shape_that_a_column_cannot_have_is_refused(rule, message):
    with pytest.raises(ValueError, match=message):
        dl.LogisticRegression(features="auto", constraints=rule).fit(X, y)


def test_a_constant_column_meets_any_shape():
    model = dl.LogisticRegression(features="bins", constraints=[Monotone("flat"), Convex("flat")])
    assert model.fit(X.assign(flat=1.0), y).solution_.status == "optimal"


def test_one_plain_column_is_monotone_by_its_sign():
    numbers = pd.DataFrame({"a": X.age, "b": -X.age + t})
    assert dl.LinearRegression(constraints=Monotone("b", increasing=False)).fit(numbers, t).coef_[1] == 0


def test_effect_is_the_models_effect():
    model = dl.LogisticRegression(features={"age": Spline(4), "income": Bins([15, 25])}).fit(X, y)
    s = (p := model.program(X, y)).solve()
    assert s.value(p.effect("income")) == pytest.approx(along(model, X, "income", [1, 15, 25]), abs=1e-8)
    assert s.value(p.effect("home")) == pytest.approx(along(model, X, "home", ["own", "parents", "rent"]), abs=1e-8)
    assert s.value(p.effect("age", at=[0, 33.3, 99])) == pytest.approx(along(model, X, "age", [0, 33.3, 99]), abs=1e-8)
    assert s.value(p.effect("income", at=np.nan)) == pytest.approx(along(model, X, "income", [np.nan])[0], abs=1e-8)
    assert p.effect("age").shape == (4,) and p.effect("home", "own").shape == ()
    with pytest.raises(ValueError, match="plain number.*at="):
        dl.Program(X[["age"]]).effect("age")


def test_fused_bins_agree_with_cvxpy():
    def fused(p):
        p.minimize(p.loss("logistic") + 4 * cp.norm1(cp.diff(p.effect("age"))))

    edges = np.arange(25, 80, 5)
    model = dl.ProgramClassifier(fused, features={"age": Bins(edges)}).fit(X[["age"]], y)
    v, signs = cp.Variable(len(edges) + 1), np.where(y == "good", 1, -1)
    cost = cp.sum(cp.logistic(-cp.multiply(signs, v[np.digitize(X.age, edges)]))) + 4 * cp.norm1(cp.diff(v))
    assert model.solution_.status == "optimal" and len(np.unique(model.coef_.round(6))) < len(edges)
    assert model.solution_.objective == pytest.approx(cp.Problem(cp.Minimize(cost)).solve("CLARABEL"), rel=1e-6)


def in_use(model):
    return {name for name, effect in model.effects(X).items() if effect.abs().max() > 0}


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (dl.LogisticRegression(), y),
        (dl.LinearRegression(), t),
        (dl.SoftMarginSVM(l1_ratio=1), y),
        (dl.SoftMarginSVM(), y),
    ],
)
def test_max_features_counts_the_tables_columns(estimator, target):
    estimator.set_params(features="bins", constraints=None)
    best = min(estimator.fit(X[list(pair)], target).solution_.objective for pair in combinations(X, 2))
    model = estimator.set_params(constraints=MaxFeatures(2)).fit(X, target)
    assert model.solution_.status == "optimal" and len(in_use(model)) <= 2
    assert model.solution_.objective == pytest.approx(best, rel=1e-6)


def test_used_follows_the_tables_columns():
    rule = [Monotone("age"), lambda p: p.used("income") + p.used("home") <= 1]
    model = dl.LogisticRegression(features="bins", constraints=rule).fit(X, y)
    without = dl.LogisticRegression(features="bins", constraints=rule[0])
    best = min(without.fit(X.drop(columns=name), y).solution_.objective for name in ("income", "home"))
    assert model.solution_.objective == pytest.approx(best, rel=1e-6) and len(in_use(model)) == 3
    assert dl.Program(X, y, features="bins").used().shape == (4,)


def test_a_card_of_one_column_is_the_best_of_all_cards():
    features = {"income": Bins([20]), "age": Bins([30, 65])}
    card = dl.RiskScore(1, 2, features=features).fit(X, y)
    p, best = dl.Program(X, y, features=features), np.inf
    for column in ("income", "age", "home", "grade"):
        cells = p.X[:, [name.startswith(column) for name in p.feature_names]].toarray()
        for points in {tuple(np.subtract(each, min(each))) for each in product(range(5), repeat=cells.shape[1])}:
            if np.gcd.reduce(points) == 1:
                best = min(best, least_loss(cells @ points, p.y))
    assert card.solution_.status == "optimal" and card.solution_.objective == pytest.approx(best, rel=1e-6)


def least_loss(totals, signs):
    A, theta = np.column_stack([totals, np.ones(len(totals))]) * signs[:, None], np.zeros(2)
    for _ in range(12):
        q = 1 / (1 + np.exp(A @ theta))
        theta += np.linalg.solve(A.T @ (A * (q * (1 - q))[:, None]), q @ A)
    return np.logaddexp(0, -A @ theta).sum()


def test_a_card_with_bins_keeps_its_order_and_comes_near_the_free_fit():
    rules = [Monotone("income"), Monotone("age")]
    card = dl.RiskScore(3, features="bins", constraints=rules).fit(X, y)
    free = dl.LogisticRegression(np.inf, features="bins", constraints=[*rules, MaxFeatures(3)]).fit(X, y)
    assert free.solution_.objective <= card.solution_.objective < 1.01 * free.solution_.objective
    assert card.coef_[0] == pytest.approx(card.scale_ * card.points_) and len(in_use(card)) == 3
    assert all(np.diff(along(card, X, name, EVERYWHERE)).min() >= 0 for name in ("income", "age"))
    assert "income=missing" in str(card) or "income=(-inf" in str(card)
