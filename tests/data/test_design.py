"""Gram matrices in both precisions, against the standardised table written out."""

import numpy as np
import pytest
import scipy.sparse as sp
from pytest import approx
from sklearn.linear_model import LogisticRegression
from support import noisy

import declarative_learn as dl
from declarative_learn.data.classes import MarginDesign
from declarative_learn.data.design import Design

LAYOUTS = {
    "by row": lambda X: X,
    "by column": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "single": lambda X: X.astype(np.float32),
    "off centre": lambda X: X + 50,
    "far off centre": lambda X: X + 1e7,
    "few columns": lambda X: X[:, :3],
    "sparse": lambda X: sp.csr_array(X * (X > 0)),
}


@pytest.mark.parametrize("kept", [1.0, 0.95, 0.3])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_gram_matrix_is_that_of_the_standardised_rows(layout, kept):
    rng = np.random.default_rng(0)
    X = LAYOUTS[layout](rng.normal(size=(20_000, 24)))
    weights = 1e25 * rng.random(20_000) ** 9 * (rng.random(20_000) < kept)
    design = Design(X, True, range(X.shape[1]))
    Z = np.column_stack([(sp.csr_array(X).toarray() - design.center) / design.scale, np.ones(20_000)])
    expected = Z.T @ (weights[:, None] * Z)

    assert design.gram(weights) == approx(expected, abs=1e-10 * expected.max())
    error, allowed = design.gram(weights, np.float32) - expected, design.single_rounding(expected)
    assert min(np.linalg.eigvalsh(allowed + sign * error)[0] for sign in (-1, 1)) > 0


def test_a_shift_of_every_class_meets_no_rounding():
    rng = np.random.default_rng(0)
    design = MarginDesign(Design(rng.normal(size=(3_000, 12)), True, range(12)), rng.integers(4, size=3_000), 4)
    shares = [rng.dirichlet(np.ones(4), 3_000).T]
    exact, single = (design.hessian(shares, np.inf, cells)[0] for cells in (np.float64, np.float32))
    assert 0 < np.abs(single - exact).max() < 1e-6 * exact.max()
    assert single == approx(single.T, abs=1e-13 * exact.max())
    assert single[:, design.shifts].sum(axis=2) == approx(0, abs=1e-13 * exact.max())


@pytest.mark.parametrize(("unit", "C"), [(1, 1e9), (1e3, 1e3), (3e4, 1)])
def test_a_faint_penalty_still_keeps_the_classes_weights_from_drifting_together(unit, C):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(4_000, 24))
    y = np.digitize(X @ rng.normal(size=24) / 2 + rng.logistic(size=4_000), [-2, 0, 2])
    model = dl.LogisticRegression(C).fit((X + 3) * unit, y)
    assert model.solution_.solver.startswith("fast path")
    assert np.abs(model.coef_.mean(axis=0)).max() < 0.01 * np.abs(model.coef_).max()


@pytest.mark.parametrize("difference", [1.0, 1e-2, 1e-4])
def test_columns_too_alike_for_single_precision_stay_on_the_fast_path(difference):
    X, y = noisy(n=8_000, d=30, noise=4.0)
    alike = X.copy()
    alike[:, 1] = X[:, 0] + difference * X[:, 1]
    s = dl.LogisticRegression(C=np.inf).fit(alike, y).solution_

    # Without a penalty, the mixed columns have the same optimum as the plain ones.
    scores = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(X, y).decision_function(X)
    assert s.objective == approx(np.logaddexp(0, -y * scores).sum(), rel=1e-7)
    assert (s.status, s.solver.startswith("fast path"), s.iterations < 15) == ("optimal", True, True)
