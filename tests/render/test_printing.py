"""The user's own variables print as a textbook writes them."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import declarative_learn as dl
from declarative_learn.losses import EpsilonInsensitive, Huber, Quantile, Tweedie
from declarative_learn.losses.base import OF_LABELS
from declarative_learn.losses.sigmoid import Sigmoid


@pytest.fixture
def p():
    return dl.Program(np.arange(24.0).reshape(12, 2), [0, 1] * 6)


def test_a_variable_beside_the_margins_is_indexed_by_row(p):
    xi = cp.Variable(12, name="xi")
    p.minimize(cp.sum(xi) + cp.norm(xi))
    p.subject_to(p.margins() >= cp.Variable(name="rho") - xi + cp.max(xi))
    p.subject_to(xi >= 0)
    p.subject_to(np.ones((12, 12)).cumsum(axis=0) @ xi <= xi)
    objective, margins, signs, mixed, _ = str(p).splitlines()
    assert objective.endswith("Σᵢ ξᵢ + ‖ξ‖")
    assert "yᵢ(w·xᵢ + b) >= ρ - ξᵢ + max(ξ),  i = 0..11" in margins
    assert "ξᵢ >= 0,  i = 0..11" in signs
    assert "ᵢ" not in mixed
    assert r"\rho - {\xi}_i" in p.to_latex()


def test_the_hinge_does_not_borrow_the_name_of_the_users_slack(p):
    p.minimize(p.loss("hinge") + cp.abs(cp.Variable(name="xi")))
    assert str(p).splitlines()[0].endswith("Σᵢ ξ'ᵢ + |ξ|")


def test_a_whole_class_is_named_and_a_run_of_rows_is_a_range(p):
    p.subject_to(p.margins(p.y < 0) >= 1)
    p.subject_to(p.margins(np.arange(6)) >= 1)
    _, negatives, others = str(p).splitlines()
    assert "i: yᵢ = -1" in negatives
    assert "i = 0..5" in others


def test_products_of_arrays_say_which_product_they_are(p):
    alpha, Q = cp.Variable(12, name="alpha"), cp.Variable((2, 2), name="Q", symmetric=True)
    p.minimize(cp.sum_squares(cp.Constant(p.X, name="X").T @ cp.multiply(cp.Constant(p.y, name="y"), alpha)))
    p.subject_to(cp.multiply(np.array([[1, 2], [2, 1]]), Q) >> np.eye(2))
    assert "‖Xᵀ·(y ∘ α)‖²" in str(p)
    assert "(1, 2; 2, 1) ∘ Q - I ⪰ 0" in str(p)


def test_a_newly_registered_loss_prints(monkeypatch):
    class Ramp(Sigmoid):
        name, _printed = "ramp", None

    monkeypatch.setitem(OF_LABELS, "ramp", Ramp())
    p = dl.LinearClassifier("ramp").program([[0.0], [1.0]], [0, 1])
    assert "ramp(yᵢ(w·xᵢ + b))" in str(p) and r"\text{ramp}" in p.to_latex()


@pytest.mark.parametrize(
    ("loss", "text", "latex"),
    [
        ("squared", "(S - yᵢ)²", "(S - y_i)^2"),
        ("absolute", "|yᵢ - (S)|", r"\lvert y_i - (S) \rvert"),
        (Quantile(0.8), "max(0.8 (yᵢ - (S)), -0.2 (yᵢ - (S)))", r"\max(0.8 (y_i - (S)), -0.2 (y_i - (S)))"),
        (Huber(0.7), "huber(yᵢ - (S), 0.7)", r"\operatorname{huber}(y_i - (S), 0.7)"),
        (EpsilonInsensitive(0.4), "max(0, |yᵢ - (S)| - 0.4)", r"\max(0, \lvert y_i - (S) \rvert - 0.4)"),
        ("poisson", "½ deviance[poisson](yᵢ, exp(S))", r"\tfrac{1}{2} d_{\text{poisson}}(y_i, \exp(S))"),
        ("gamma", "½ deviance[gamma](yᵢ, exp(S))", r"\tfrac{1}{2} d_{\text{gamma}}(y_i, \exp(S))"),
        (Tweedie(1.4), "½ deviance[tweedie 1.4](yᵢ, exp(S))", r"\tfrac{1}{2} d_{\text{tweedie 1.4}}(y_i, \exp(S))"),
    ],
)
def test_a_loss_of_targets_shows_its_weights_and_offset(loss, text, latex):
    p = dl.Program(np.eye(3), target=[1, 2, 3], offset=[0, 1, 2], sample_weight=[1, 2, 1])
    p.minimize(p.loss(loss))
    assert str(p) == "minimize    Σᵢ sᵢ " + text.replace("S", "w·xᵢ + b + oᵢ")
    assert r"\sum_i s_i \, " + latex.replace("S", r"w \cdot x_i + b + o_i") in p.to_latex()


@pytest.mark.parametrize(
    ("loss", "text", "latex"),
    [
        ("logistic", "log(1 + Σₖ[k ≠ yᵢ] exp(-(M)))", r"\log(1 + \sum_{k \ne y_i} \exp(-(M)))"),
        ("hinge", "maxₖ[k ≠ yᵢ] max(0, 1 - (M))", r"\max_{k \ne y_i} \max(0, 1 - (M))"),
    ],
)
def test_a_loss_of_three_classes(loss, text, latex):
    p = dl.Program(np.eye(3), list("abc"))
    p.minimize(p.loss(loss))
    assert str(p) == "minimize    Σᵢ " + text.replace("M", "(w[yᵢ] - w[k])·xᵢ + b[yᵢ] - b[k]")
    assert latex.replace("M", r"(w_{y_i} - w_k) \cdot x_i + b_{y_i} - b_k") in p.to_latex()


@pytest.mark.parametrize(
    ("entries", "text"),
    [
        (lambda p: p.weight("age", of_class="c"), "w[age, c]"),
        (lambda p: p.weight("age"), "w[age, :]"),
        (lambda p: p.w[:, 0], "w[:, a]"),
        (lambda p: p.weight(["pay", "age"], of_class="b"), "w[pay, age; b]"),
        (lambda p: p.w[[0, 1], [1, 2]], "w[(age, b), (pay, c)]"),
        (lambda p: p.b[1], "b[b]"),
    ],
)
def test_weights_of_three_classes_go_by_column_and_class(entries, text):
    p = dl.Program(pd.DataFrame(np.eye(3), columns=["age", "pay", "debt"]), list("abc"))
    p.subject_to(entries(p) >= 0)
    assert f"subject to  {text} >= 0" in str(p)
