"""The builder, its printing and its exports."""

import pickle

import cvxpy as cp
import highspy
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import by_hand, noisy

import declarative_learn as dl

X, y = noisy(n=40)
FRAME = pd.DataFrame(X, columns=["age-30", "age+30", "b", "größe €"])


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (dl.LinearSeparator(), "LP"),
        (dl.HardMarginSVM(), "QP"),
        (dl.SoftMarginSVM(), "QP"),
        (dl.SoftMarginSVM(l1_ratio=1), "LP"),
        (dl.LinearClassifier("squared_hinge", l1_ratio=1), "QP"),
        (dl.SoftMarginSVM(constraints=lambda p: cp.norm(p.w) <= 1), "SOCP"),
        (dl.SoftMarginSVM(constraints=lambda p: p.loss("squared") <= 30), "SOCP"),
        (dl.LogisticRegression(), "EXP"),
        (dl.SoftMarginSVM(constraints=lambda p: cp.diag(p.w) >> 0), "SDP"),
        (dl.LinearClassifier("sigmoid"), "NLP"),
    ],
)
def test_kind(model, kind):
    assert model.program(X, y).kind == kind


def test_text():
    p = dl.SoftMarginSVM(C=2).program(FRAME, y)
    p.subject_to(p.weight("b") - 2 * p.weight("age+30") >= 0, cp.norm(p.weight(["b", "age-30"])) <= 3, name="mine")
    p.subject_to(p.margins([3, 17]) >= 1)
    assert [" ".join(line.split()) for line in str(p).splitlines()] == [
        "minimize 0.5 ‖w‖² + 2 Σᵢ ξᵢ",
        "subject to yᵢ(w·xᵢ + b) >= 1 - ξᵢ, i = 0..39 (hinge)",
        "ξᵢ >= 0, i = 0..39 (slack)",
        "w[b] - 2 w[age+30] >= 0, ‖w[b, age-30]‖ <= 3 (mine)",
        "yᵢ(w·xᵢ + b) >= 1, i ∈ {3, 17} (constraint_0)",
    ]


def test_names_stay_text_in_latex():
    p = dl.Program(pd.DataFrame({"a_b%$": [0.0, 1]}), [0, 1])
    p.subject_to(p.weight("a_b%$") >= 1e-7, name="\\input{x}\n")
    assert r"{w}_{\text{a\_b\%\$}} \ge 1 \times 10^{-7}" in p.to_latex()
    assert r"\text{(\textbackslash{}input\{x\}\textbackslash{}n)}" in p.to_latex()


@pytest.mark.parametrize("loss", ["hinge", "logistic", "squared_hinge"])
def test_to_cvxpy(loss):
    p = dl.LinearClassifier(loss, constraints=lambda p: p.margins([0]) >= 2).program(X, y, np.arange(40) + 1)
    assert p.to_cvxpy().solve("CLARABEL") == approx(p.solve().objective, rel=1e-6)
    assert p.w.value == approx(p.solve().w, abs=1e-3)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@pytest.mark.parametrize(("l1_ratio", "maximize", "integer"), [(0, False, False), (1, True, False), (1, False, True)])
def test_files_read_back_with_sense_and_constant(tmp_path, suffix, l1_ratio, maximize, integer):
    p = dl.Program(FRAME, y)
    cost = p.penalty(l1_ratio) + p.loss("hinge") + 5
    p.maximize(-cost) if maximize else p.minimize(cost)
    p.subject_to(p.weight("b") == cp.Variable(integer=integer) - 0.25, p.weight("größe €") <= -0.1, name="End\nx: y")
    p.write(tmp_path / f"model.{suffix}")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(tmp_path / f"model.{suffix}")) == highspy.HighsStatus.kOk
    highs.run()
    assert highs.getObjectiveValue() == approx(p.solve().objective, rel=1e-6)
    assert {"w0_age_30", "w1_age_30", "w2_b", "b"} <= set(highs.getLp().col_names_)


def test_a_refused_export_leaves_the_old_file(tmp_path):
    (tmp_path / "model.lp").write_text("mine")
    with pytest.raises(dl.UnsupportedError, match="logistic"):
        dl.LogisticRegression().program(X, y).write(tmp_path / "model.lp")
    assert (tmp_path / "model.lp").read_text() == "mine"


def test_solution_is_plain_data():
    p = dl.SoftMarginSVM().program(X, y)
    s = p.solve()
    assert s.value(p.penalty() + p.loss("hinge")) == approx(s.objective)
    assert s.value(p.scores([-1, 2])) == approx((X @ s.w + s.b)[[-1, 2]])
    assert s.value(p.loss("zero_one")) == (y * (X @ s.w + s.b) <= 0).sum()
    assert "fast path" in s.summary()
    copy = pickle.loads(pickle.dumps(s))
    assert (copy.status, copy.objective) == (dl.Status.OPTIMAL, s.objective)
    with pytest.raises(ValueError, match="pickled"):
        copy.value(p.w)
    with pytest.raises(ValueError, match="another Program"):
        s.value(dl.Program(X, y).scores())


@pytest.mark.parametrize(
    "arrange",
    [lambda m: 3 * m >= 3, lambda m: 1 - m <= 0, lambda m: cp.min(m) >= 1, lambda m: -m / 2 + 1 <= 0.5],
)
def test_margin_bounds_however_arranged(arrange):
    X, y = noisy(noise=0)
    p = dl.Program(X, y)
    p.minimize(p.penalty())
    p.subject_to(arrange(p.margins()), name="margins")
    reference = by_hand(X, y, lambda w, b, m: (cp.sum_squares(w) / 2, [arrange(m)]))[0]
    s = p.solve()
    assert s.objective == approx(reference.value, rel=1e-6)
    assert s.duals["margins"] == approx(np.ravel(reference.constraints[0].dual_value), abs=1e-3)


def test_least_squares_needs_no_labels():
    target = X @ [1, -2, 3, 0] + 4
    p = dl.Program(X)
    p.minimize(cp.sum_squares(p.scores() - target - y))
    s = p.solve()
    assert s.status == "optimal"
    assert [*s.w, s.b] == approx(np.linalg.lstsq(np.column_stack([X, np.ones(40)]), target + y)[0])
    with pytest.raises(ValueError, match="need labels"):
        p.margins()


def test_parameters_and_infinite_bounds():
    p, cap = dl.SoftMarginSVM().program(X, y), cp.Parameter()
    p.subject_to(p.w[0] <= cap, p.w >= [-np.inf, -np.inf, -np.inf, 2])
    for cap.value in (-3.0, -4.0):
        assert p.solve().w[[0, 3]].tolist() == [cap.value, 2]


class Exponential(dl.Loss):
    def value(self, margins):
        return np.exp(-margins)

    def derivative(self, margins):
        return -np.exp(-margins)

    def expression(self, margins):
        return cp.exp(-margins)


class SmoothExponential(Exponential):
    def curvature(self, margins):
        return np.exp(-margins)


class Miswritten(SmoothExponential):
    def derivative(self, margins):
        return np.exp(-margins)


@pytest.mark.parametrize("solver", ["auto", "clarabel", "lbfgs"])
@pytest.mark.parametrize("loss", [Exponential(), SmoothExponential()])
def test_own_loss(loss, solver):
    expected = by_hand(X, y, lambda w, b, m: (cp.sum_squares(w) / 2 + cp.sum(cp.exp(-m)), []))[0].value
    assert dl.LinearClassifier(loss).program(X, y).solve(solver).objective == approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: p.weight("age30"), "Did you mean 'age"),
        (lambda p: p.weight(0), "Unknown column 0"),
        (lambda p: p.weight([]), "empty"),
        (lambda p: p.loss("hing"), "Did you mean 'hinge'"),
        (lambda p: p.loss(Miswritten()), "Miswritten.derivative"),
        (lambda p: p.margins([40]), "position 40"),
        (lambda p: p.margins(y > 5), "empty"),
        (lambda p: p.margins([True]), "length 1"),
        (lambda p: p.margins((y > 0).astype(int)), "0/1"),
        (lambda p: p.solve("clarabell"), "Did you mean 'clarabel'"),
        (lambda p: p.solve("gurobi"), "not installed"),
        (lambda p: p.solve(time_limit=0), "time_limit"),
        (lambda p: p.subject_to(p.loss("hinge") >= 1, name="floor"), "'floor' is not convex"),
        (lambda p: p.subject_to(p.loss("sigmoid") <= 1), "'constraint_0' is not convex"),
        (lambda p: p.subject_to(p.w >= np.nan), "NaN"),
        (lambda p: p.subject_to(True), "not a CVXPY constraint"),
        (lambda p: p.subject_to([]), "empty"),
        (lambda p: [p.subject_to(p.b >= k, name="a") for k in range(2)], "already"),
        (lambda p: p.subject_to(dl.Program(X, y).w >= 0), "another Program"),
        (lambda p: p.maximize(p.penalty()), "not convex"),
        (lambda p: p.minimize(p.w), "one number"),
        (lambda p: p.write("model.txt"), ".lp or .mps"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake(dl.Program(FRAME, y))
