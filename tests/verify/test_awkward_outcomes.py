"""Amounts, and three classes, on tables where floating point misleads. The judge in `fuzz` knows the optimum."""

import numpy as np
import pytest
from awkward import COUNTS, GRADES, TIMES, X, exact_scores, with_far_cell

import declarative_learn as dl
from declarative_learn.verify.point import point_at, summed_exactly
from fuzz import library
from fuzz.cases import Case, case
from fuzz.truth import truth


@pytest.mark.parametrize(
    "made",
    [
        Case(with_far_cell(-1e10)[:60], COUNTS[:60], "poisson", parameter=1),
        Case(with_far_cell(1e10)[:60], COUNTS[:60], "tweedie", parameter=1.5, C=1, l1_ratio=1),
        Case(TIMES[:60], COUNTS[:60] + 0.1, "gamma", parameter=2),
        Case(TIMES[:60], GRADES[:60], "logistic", scores=3),
        Case(TIMES[:60], GRADES[:60], "hinge", C=1, scores=3),
        case(1443),  # Far cells, which a shift of all the classes' weights can make look like separation
        case(1946),  # Rivals that tie, and so leave their multipliers no room
    ],
    ids=lambda made: made.family,
)
def test_the_optimum_is_proved(made):
    found = library.answer(made)
    assert (found.status, found.objective) == ("optimal", pytest.approx(truth(made).upper))


def test_exact_margins_do_not_round_each_classs_score():
    w, labels = np.array([[1e3, 1e3 + 0.1, 1e3], [0.3, 0.2, 0.3 + 1e-12]]), GRADES[:30]
    statement = dl.Program(TIMES[:30], labels, fit_intercept=False)._statement()
    scores = np.array([exact_scores(TIMES[:30], each, 0.0) for each in w.T]).T
    expected = np.array([row[own] - np.delete(row, own) for row, own in zip(scores, labels, strict=True)], float)
    assert summed_exactly(point_at(statement, w.ravel(), 0.0, {})).scores == pytest.approx(expected.T.ravel(), 1e-14)


def test_a_far_cell_leaves_the_weights_summing_to_zero_over_the_classes():
    model = dl.LogisticRegression(C=np.inf).fit(with_far_cell(1e10), GRADES)
    assert model.solution_.status == "optimal"
    assert model.coef_.sum(axis=0) == pytest.approx(np.zeros(X.shape[1]), abs=1e-7)
