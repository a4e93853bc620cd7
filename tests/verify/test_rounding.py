"""The arithmetic under the proofs."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from awkward import exact_scores

from declarative_learn.data.passes import combination
from declarative_learn.numerics import dual_cones
from declarative_learn.numerics.conic import Cones
from declarative_learn.numerics.exact import ROUNDOFF, exact_product


def cancelling(seed):
    random = np.random.default_rng(seed)
    A, v = random.standard_normal((40, 9)) * 10.0 ** random.integers(-4, 13, (40, 9)), random.standard_normal(9)
    A[:, -1] = -(A[:, :-1] @ v[:-1]) / v[-1]
    return A, v


@pytest.mark.parametrize("stored", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("seed", range(3))
def test_an_exact_product_survives_cancellation(seed, stored):
    A, v = cancelling(seed)
    expected = np.array(exact_scores(A, v, 1e-3), float)
    assert np.abs(A @ v + 1e-3 - expected).max() > 1e-6
    assert (np.abs(exact_product(stored(A), v, 1e-3) - expected) <= 4 * ROUNDOFF * np.abs(expected) + 1e-18).all()


@pytest.mark.parametrize("exactly", [False, True])
@pytest.mark.parametrize("stored", [np.asarray, sp.csr_array])
def test_a_combination_of_rows_lies_within_its_stated_error(stored, exactly):
    A, factors = cancelling(0)
    sums, errors = combination(stored(A.T), factors, np.linalg.norm(A, axis=1), exactly)
    expected = exact_scores(np.vstack([A, np.ones(9)]), factors, 0.0)
    assert all(abs(Fraction(a) - b) <= error for a, b, error in zip(sums, expected, errors, strict=True))


@pytest.mark.parametrize("cones", [Cones(soc=(3, 5)), Cones(psd=(3,)), Cones(exp=2), Cones(power=(0.3, 0.8))], ids=str)
def test_a_walk_through_the_ellipsoids_never_leaves_the_dual_cone(cones):
    random = np.random.default_rng(0)
    z = start = dual_cones.inside(cones, 1.0)
    for _ in range(25):
        W = dual_cones.ellipsoids(cones, z)
        step = random.standard_normal(W.shape[1])
        z = z + W @ (0.99 * step / np.linalg.norm(step))
        assert dual_cones.is_interior(cones, z)
    assert np.abs(z - start).max() > 0.1
    assert not dual_cones.is_interior(cones, -z)
