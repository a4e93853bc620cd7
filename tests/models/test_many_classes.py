"""Three or more classes, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import declarative_learn as dl


@pytest.mark.parametrize("n_rows", [200, 40_000])  # the larger starts from a fit to a sample of its rows
def test_multinomial_agrees_with_scikit_learn(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    y = np.argmax(X @ rng.normal(size=(5, 4)) + rng.gumbel(size=(n_rows, 4)), axis=1)
    ours, theirs = dl.LogisticRegression(tol=1e-9).fit(X, y), LogisticRegression(tol=1e-10, max_iter=1000).fit(X, y)
    assert ours.solution_.status == "optimal"
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-4)


def test_a_kernel_names_the_way_out():
    with pytest.raises(ValueError, match="OneVsRestClassifier"):
        dl.SoftMarginSVM(kernel="rbf").fit(np.eye(6), np.arange(6) % 3)


def test_coef_table_says_that_it_takes_two_classes():
    with pytest.raises(ValueError, match="takes two classes"):
        dl.LogisticRegression().fit(np.eye(6), np.arange(6) % 3).coef_table()
