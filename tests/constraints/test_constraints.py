"""Ready-made convex constraints, shadow prices and conflicts."""

import re

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import sklearn
from pytest import approx
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from support import by_hand, exact_solvers, noisy, optimum

import declarative_learn as dl
from declarative_learn.constraints import Bounds, CovarianceBound, Monotone, MustClassify, Sign

X, y = noisy()
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(120) + 1000)


def plain_logistic(constraints, **parameters):
    return dl.LogisticRegression(C=np.inf, constraints=constraints, **parameters)


def test_a_sign():
    model = plain_logistic({"sign": Sign(positive=[0])}).fit([[0]] * 3 + [[1]] * 3, [1, 1, 0, 1, 0, 0])
    assert (model.coef_[0, 0], model.intercept_[0]) == (0, approx(0, abs=1e-9))
    assert model.solution_.duals["sign"] == approx([0.5])


@pytest.mark.parametrize("order", ["ac", "ca"])
def test_names_not_positions(order):
    frame = pd.DataFrame({"a": [1, 1, 1, 0, 0, 0], "c": [0, 0, 0, 1, 1, 1]})[list(order)]
    model = plain_logistic(Sign(positive="a"), fit_intercept=False).fit(frame, [1, 0, 0] * 2)
    assert dict(zip(order, model.coef_[0], strict=True)) == {"a": 0, "c": approx(-np.log(2))}


@pytest.mark.parametrize("columns", [None, "bin_*", r"bin_\d", re.compile("bin")])
@pytest.mark.parametrize("dropped", [0, 1])
def test_monotone_bins(columns, dropped):
    frame = pd.DataFrame(np.repeat(np.eye(3), 10, axis=0), columns=["bin_9", "bin_10", "bin_11"]).iloc[:, dropped:]
    events = np.concatenate([np.arange(10) < count for count in (2, 6, 4)])
    model = plain_logistic(Monotone(columns or frame.columns, from_zero=bool(dropped))).fit(frame, events)
    assert model.predict_proba(frame)[::10, 1] == approx([0.2, 0.5, 0.5])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(("bound", "weight"), [(0.1, 0.4), (10, 2 * np.log(3))])
def test_groups_follow_the_folds(routing, bound, weight):
    x, labels = np.tile([1, 1, 1, 1, 0, 0, 0, 0], 3), np.tile([1, 1, 1, 0, 1, 0, 0, 0], 3)
    model = make_pipeline(plain_logistic(CovarianceBound("g", bound)))
    params = {"row_data" if routing else "logisticregression__row_data": pd.DataFrame({"g": np.where(x, "m", "f")})}
    with sklearn.config_context(enable_metadata_routing=routing):
        folds = PredefinedSplit(np.arange(24) // 8)
        fits = cross_validate(model, x[:, None], labels, cv=folds, params=params, return_estimator=True)["estimator"]
    for fit in fits:
        assert (fit[0].coef_[0, 0], fit[0].intercept_[0]) == approx((weight, -weight / 2))


@pytest.mark.parametrize("solver", ["auto", "clarabel", "scs"])
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_all_together_match_cvxpy(solver, loss):
    group, flag = np.digitize(X[:, 0], [-0.5, 0.5]), np.arange(120) == 7
    rules = [
        Sign(positive=["b"], negative=["a"]),
        Bounds({"c": (0.1, 0.3), "d": (None, 1 / 3)}),
        Monotone(["d", "c", "b"], increasing=False),
        MustClassify("flag", margin=0.2),
        CovarianceBound("group", 0.02),
        lambda p: cp.norm(p.w) <= 0.5,
    ]

    def constraints(w, b, m):
        fair = [cp.abs(((group == g) - np.mean(group == g)) @ cp.multiply(y, m)) <= 0.02 * 120 for g in range(3)]
        limits = [w[1] >= 0, w[0] <= 0, w[2] >= 0.1, w[2] <= 0.3, w[3] <= 1 / 3, w[3] >= w[2], w[2] >= w[1]]
        return [*fair, *limits, m[7] >= 0.2, cp.norm(w) <= 0.5]

    model = clone(dl.LinearClassifier(loss, constraints=rules, solver=solver))
    a, b, c, d = model.fit(FRAME, y, row_data={"group": group.astype(str), "flag": flag}).coef_[0]
    assert model.solution_.objective == approx(optimum(X, y, loss, constraints=constraints), rel=1e-6)
    assert all([a <= 0, b >= 0, 0.1 <= c <= 0.3, d <= 1 / 3])


@pytest.mark.parametrize("solver", exact_solvers())
@pytest.mark.parametrize("scale", [1e-3, 1, 1e5])
def test_shadow_prices_match_finite_differences(solver, scale):
    def solved(solver, **more):
        p = dl.Program(FRAME * scale, y)
        p.minimize(scale * p.penalty(1) + p.loss("hinge"))
        p.subject_to(p.weight(["a", "b"]) >= 1.5 / scale - more.get("floor", 0), name="floor")
        p.subject_to(p.weight("c") + p.weight("d") == 0.2 / scale + more.get("total", 0), name="total")
        p.subject_to(p.margins([0]) >= 5 - more.get("row", 0), name="row")
        p.subject_to(p.b <= 50 + more.get("loose", 0), name="loose")
        return p.solve(solver)

    table = solved(solver).constraint_table()
    assert table["binding"].to_dict() == {"floor": True, "total": True, "row": True, "loose": False}
    for name, step in {"floor": 1e-5 / scale, "total": 1e-5 / scale, "row": 1e-5, "loose": 1e-5}.items():
        gain = (solved("auto", **{name: -step}).objective - solved("auto", **{name: step}).objective) / (2 * step)
        assert table.loc[name, "shadow_price"] == approx(gain, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize(
    "rule",
    [
        lambda p, t: cp.norm(p.w) <= 0.5 + t,
        lambda p, t: cp.SOC(cp.Constant(0.5 + t), p.w),
        lambda p, t: cp.bmat([[0.1 + t, p.w[0]], [p.w[0], 0.2 + t]]) >> 0,
        lambda p, t: p.loss("hinge", p.y > 0) <= 5 + t,
    ],
)
def test_shadow_prices_of_curved_constraints(rule):
    below, at, above = (
        dl.LogisticRegression(constraints=lambda p, t=t: rule(p, t)).fit(X, y).solution_ for t in (-1e-4, 0, 1e-4)
    )
    assert at.constraint_table()["shadow_price"].item() == approx((below.objective - above.objective) / 2e-4, rel=1e-3)


@pytest.mark.parametrize("solver", exact_solvers())
def test_the_fewest_rows_and_constraints_in_conflict(solver):
    points = pd.DataFrame([[0, 0], [2, 2], [1, 1], [5, 0]], index=["ann", "bo", "cy", "di"])
    with pytest.raises(dl.InfeasibleError, match="'ann', 'bo', 'cy'.*Other conflicts may exist") as caught:
        dl.LinearSeparator(solver=solver).fit(points, [1, 1, 0, 0])
    assert caught.value.conflict.rows == [0, 1, 2]
    p = dl.Program(X, y)
    p.minimize(p.loss("hinge"))
    for name, each in {"one": p.w[0] >= 1, "two": p.w[1] >= 1, "sum": p.w[0] + p.w[1] <= 1.5, "b": p.b <= 10}.items():
        p.subject_to(each, name=name)
    conflict = p.solve(solver).conflict
    assert (conflict.constraints, conflict.rows) == (["one", "two", "sum"], [])
    assert list(conflict.relaxation.values()) == approx([0.5])


MIXED = {
    "signs": lambda w, m, t: w[:3] <= t,
    "norm": lambda w, m, t: cp.norm(w) <= 2 + t,
    "offside": lambda w, m, t: w[3] >= -100 - t,
}


@pytest.mark.parametrize("names", [["signs", "offside"], ["norm", "offside"], ["signs", "norm"]])
@pytest.mark.parametrize("seed", range(3))
def test_a_conflict_of_rows_and_constraints_is_minimal(names, seed):
    X = np.random.default_rng(seed).standard_normal((300, 4))
    y = np.sign(X.sum(axis=1))
    rules = {name: lambda p, name=name: MIXED[name](p.w, None, 0) for name in names}
    conflict = dl.HardMarginSVM(constraints=rules).program(X, y).solve().conflict

    def feasible(names, rows, give=dict.fromkeys([*MIXED, "margins"], 0)):  # noqa: B006, B008
        def state(w, b, m):
            return 0, [m[rows] >= 1 - give[n] if n == "margins" else MIXED[n](w, m, give[n]) for n in names]

        return by_hand(X, y, state)[0].status.startswith("optimal")

    assert not feasible(conflict.constraints, conflict.rows)
    assert all(feasible(set(conflict.constraints) - {name}, conflict.rows) for name in conflict.constraints)
    assert all(feasible(conflict.constraints, sorted(set(conflict.rows) - {row})) for row in conflict.rows)
    for factor in (1.001, 0.99):
        give = {name: factor * conflict.relaxation.get(name, 0) for name in [*names, "margins"]}
        assert feasible(give, slice(None), give) == (factor > 1)


def test_contradictory_bounds_and_an_impossible_cap():
    for name, rule in {"bounds": Bounds({"a": (2, 1)}), "cap": lambda p: p.loss("logistic") <= 5}.items():
        with pytest.raises(dl.InfeasibleError, match=f"loosens '{name}'") as caught:
            dl.SoftMarginSVM(constraints={name: rule, "other": Sign("b")}).fit(FRAME, y)
        assert caught.value.conflict.constraints == [name]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (Sign(["A"]), "Did you mean 'a'"),
        (Sign(), "empty"),
        (Sign(["a"], ["a"]), "both"),
        (Bounds({}), "empty"),
        (Bounds({"e": (None, None)}), "Unknown column 'e'"),
        (Monotone("age_*"), "no column"),
        (Monotone("a*"), "two or more"),
        (MustClassify("never"), "marks no row"),
        (MustClassify("sex"), "True and False"),
        (MustClassify("a"), "Unknown column of row_data"),
        (CovarianceBound("Sexx", 0.1), "Did you mean 'sex'"),
        (CovarianceBound("never", 0.1), "1 distinct"),
        (CovarianceBound("gaps", 0.1), "missing"),
    ],
)
def test_mistakes_are_errors(rule, message):
    facts = pd.DataFrame({"sex": ["f", "m"] * 60, "never": False, "gaps": ["x", None] * 60})
    with pytest.raises(ValueError, match=message):
        dl.LogisticRegression(constraints=rule).fit(FRAME, y, row_data=facts)


@pytest.mark.parametrize(
    ("model", "frame", "reason"),
    [
        (dl.LogisticRegression(), FRAME, "penalty"),
        (plain_logistic({"cap": Bounds({"a": (5, None)})}), FRAME, "'cap' binds"),
        (plain_logistic(None, class_weight="balanced"), FRAME, "class_weight"),
        (plain_logistic(None), FRAME.assign(e=2 * FRAME["a"]), "collinear"),
    ],
)
def test_invalid_statistics_are_withheld(model, frame, reason):
    with pytest.warns(UserWarning, match=reason):
        table = model.fit(frame, y).coef_table()
    assert table["coef"].notna().all()
    assert table.drop(columns="coef").isna().all(axis=None)


def test_wald_statistics_of_a_two_by_two_table():
    model = plain_logistic(Bounds({0: (-9, 9)})).fit([[0], [0], [1], [1]], [0, 1, 0, 1], sample_weight=[30, 10, 20, 40])
    odds, error = np.log(6), np.sqrt(1 / 30 + 1 / 10 + 1 / 20 + 1 / 40)
    expected = [odds, error, odds / error, 8.652e-5, odds - 1.959964 * error, odds + 1.959964 * error]
    assert model.coef_table().loc[0].tolist() == approx(expected, rel=1e-3)


@pytest.mark.parametrize("solver", ["auto", "osqp"])
@pytest.mark.parametrize("excess", [1e-12, 1e-5])
def test_bounds_that_barely_cross_conflict(solver, excess):
    rules = {"cap": Bounds({1: (None, 1)}), "other": Sign([0]), "floor": Bounds({1: (1 + excess, 3)})}
    with pytest.raises(dl.InfeasibleError, match="weight of 1 would have to be at least 1.0000") as caught:
        dl.SoftMarginSVM(constraints=rules, solver=solver).fit(*noisy())
    assert caught.value.conflict.constraints == ["cap", "floor"]


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_an_impossible_cap_on_a_loss(loss):
    X, y = noisy(3000, 5)
    least = dl.LinearClassifier(loss, C=np.inf).fit(X, y).solution_.objective
    rules = {"loose": Bounds({0: (-50, 50)}), "cap": lambda p: p.loss(loss) <= 100}
    with pytest.raises(dl.InfeasibleError) as caught:
        dl.SoftMarginSVM(constraints=rules).fit(X, y)
    assert caught.value.conflict.constraints == ["cap"]
    assert caught.value.conflict.relaxation == pytest.approx({"cap": least - 100})


def test_a_numeric_group_is_a_measurement_however_few_its_values():
    X, y = noisy()
    z = np.digitize(X[:, 0], [-1, 0, 1]) * 10
    model = dl.LogisticRegression(constraints=CovarianceBound("z", 0.05)).fit(X, y, row_data={"z": z})
    assert abs(np.mean((z - z.mean()) * model.decision_function(X))) == pytest.approx(0.05)


def test_look_alike_arguments_are_refused():
    X, y = noisy()
    frame = pd.DataFrame(X, columns=["age", "agency", "Age_1", "Age_2"])
    with pytest.raises(ValueError, match="selects no column"):
        dl.SoftMarginSVM(constraints=Monotone("age_*")).fit(frame, y)
    with pytest.raises(ValueError, match="name of one column"):
        dl.SoftMarginSVM(constraints=MustClassify([1, 2])).fit(frame, y)
    with pytest.raises(ValueError, match="dict"):
        Sign({"age": -1})
    with pytest.raises(ValueError, match="True or False"):
        Monotone(["a", "b"], increasing="decreasing")
