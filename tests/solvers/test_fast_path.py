"""`solver="auto"` against hand-written CVXPY."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from support import BY_HAND, by_hand, noisy, optimum

import declarative_learn as dl

CONSTRAINTS = {
    "none": lambda w, b, m: [],
    "signs": lambda w, b, m: [w >= 0],
    "cone": lambda w, b, m: [w[0] >= 0.1, cp.norm(w) <= 0.5],
    "equality": lambda w, b, m: [cp.sum(w) + b == 0.3],
    "rows": lambda w, b, m: [m[:1] >= 1, m >= -3],
}


@st.composite
def awkward_data(draw):
    n, d = draw(st.sampled_from([(3, 1), (6, 12), (40, 3), (300, 2), (500, 8)]))
    X, y = noisy(n, d, seed=draw(st.integers(0, 1000)), noise=draw(st.sampled_from([0, 0.3, 30])))
    y[:2] = 1, -1
    quirks = draw(st.sets(st.sampled_from(["ties", "duplicates", "constant", "collinear", "useless"])))
    if "ties" in quirks:
        X = X.round()
    if "duplicates" in quirks:
        X, y = np.vstack([X, X[::2]]), np.concatenate([y, y[::2]])
    if "constant" in quirks:
        X = np.column_stack([X, np.full(len(X), 7.0), np.zeros(len(X))])
    if "collinear" in quirks:
        X = np.column_stack([X, 2 * X[:, 0]])
    if "useless" in quirks:  # every row stands in both classes, so w = 0 is optimal
        X, y = np.vstack([X] * 3), np.repeat([1, 1, -1], len(X))
    return X, y


@pytest.mark.parametrize("loss", BY_HAND)
@given(
    data=awkward_data(),
    C=st.sampled_from([0.01, 1, 100]),
    l1_ratio=st.sampled_from([0, 0, 0.5, 1]),
    constraint=st.sampled_from(list(CONSTRAINTS)),
    container=st.sampled_from([np.asarray, sp.csr_array]),
    weighted=st.booleans(),
)
def test_objective_matches_cvxpy(loss, data, C, l1_ratio, constraint, container, weighted):
    X, y = data
    weights = (np.arange(len(y)) + 1) % 3 * 1.5 if weighted else None
    p = dl.LinearClassifier(loss, C, l1_ratio=l1_ratio).program(container(X), y, weights)
    for each in CONSTRAINTS[constraint](p.w, p.b, p.margins()):
        p.subject_to(each)
    s = p.solve()
    expected = optimum(X, y, loss, C, l1_ratio, weights, CONSTRAINTS[constraint])
    assert (s.status, s.objective) == ("optimal", approx(expected, rel=1e-6))


@given(data=awkward_data())
def test_hard_margin_matches_cvxpy(data):
    s = dl.HardMarginSVM().program(*data).solve()
    reference = by_hand(*data, lambda w, b, m: (cp.sum_squares(w) / 2, [m >= 1]))[0]
    assert s.status == reference.status.removesuffix("_inaccurate")
    assert s.objective is None or s.objective == approx(reference.value, rel=1e-6)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.slow
def test_tall_data_stays_on_the_fast_path(loss, constraint):
    X, y = noisy(n=9000, d=4)
    model = dl.LinearClassifier(loss, constraints=lambda p: CONSTRAINTS[constraint](p.w, p.b, p.margins()) or p.b <= 9)
    s = model.fit(X, y).solution_
    assert s.solver.startswith("fast path")
    assert s.objective == approx(optimum(X, y, loss, constraints=CONSTRAINTS[constraint]), rel=1e-6)


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
@pytest.mark.parametrize("capped", BY_HAND)
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_capped_loss(solver, loss, capped):
    X, y = noisy(n=600)
    free = dl.LinearClassifier(loss).fit(X, y).decision_function(X) * y
    cap = 0.6 * cp.sum(BY_HAND[capped](cp.Constant(free[y > 0]))).value
    model = dl.LinearClassifier(loss, solver=solver, constraints=lambda p: p.loss(capped, p.y > 0) <= cap)
    expected = optimum(X, y, loss, constraints=lambda w, b, m: [cp.sum(BY_HAND[capped](m[y > 0])) <= cap])
    s = model.fit(X, y).solution_
    assert s.solver.startswith("fast path" if solver == "auto" else solver)
    assert (s.status, s.objective) == ("optimal", approx(expected, rel=1e-6))


def test_two_losses_and_no_intercept():
    X, y = noisy(n=800)
    p = dl.Program(X, y, fit_intercept=False)
    p.minimize(p.penalty() + 2 * p.loss("hinge", y > 0) + p.loss("logistic", y < 0) / 3)

    def state(w, b, m):
        return cp.sum_squares(w) / 2 + 2 * cp.sum(cp.pos(1 - m[y > 0])) + cp.sum(cp.logistic(-m[y < 0])) / 3, [b == 0]

    s = p.solve()
    assert (s.b, s.objective) == (0, approx(by_hand(X, y, state)[0].value, rel=1e-6))


def test_float32_is_solved_as_the_numbers_that_it_holds():
    X, y = noisy(n=3000)
    single = (X + 500).astype(np.float32)
    fits = [dl.SoftMarginSVM().fit(each, y).solution_.objective for each in (single, single.astype(float))]
    assert fits[0] == approx(fits[1], rel=1e-9)


@pytest.mark.parametrize("model", [dl.SoftMarginSVM(), dl.LogisticRegression(), dl.HardMarginSVM()])
def test_sparse_data_is_never_made_dense(model):
    X = sp.random_array((300, 30_000), density=1e-3, format="csr", rng=0)
    model.fit(X[:50], np.arange(50) % 2)  # compiling the loops takes memory too
    tracemalloc.start()
    model.fit(X, np.arange(300) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.solution_.status == "optimal"
    assert peak < 300 * 30_000 * 8 / 2
