"""The user's own variables print as a textbook writes them."""

import cvxpy as cp
import numpy as np
import pytest

import declarative_learn as dl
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
    objective, margins, signs, mixed = str(p).splitlines()
    assert objective.endswith("Σᵢ ξᵢ + ‖ξ‖")
    assert "yᵢ(w·xᵢ + b) >= ρ - ξᵢ + max(ξ),  i = 0..11" in margins
    assert "ξᵢ >= 0,  i = 0..11" in signs
    assert "ᵢ" not in mixed
    assert r"\rho - {\xi}_i" in p.to_latex()


def test_the_hinge_does_not_borrow_the_name_of_the_users_slack(p):
    p.minimize(p.loss("hinge") + cp.abs(cp.Variable(name="xi")))
    assert str(p).splitlines()[0].endswith("Σᵢ ξ'ᵢ + |ξ|")


def test_a_whole_class_is_named_and_other_rows_are_counted(p):
    p.subject_to(p.margins(p.y < 0) >= 1)
    p.subject_to(p.margins(np.arange(6)) >= 1)
    _, negatives, others = str(p).splitlines()
    assert "i: yᵢ = -1" in negatives
    assert "i ∈ 6 rows" in others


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
