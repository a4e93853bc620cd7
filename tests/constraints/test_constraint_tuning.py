"""The parameters of constraints are parameters of the estimator."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
from pytest import approx
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import noisy

import declarative_learn as dl
from declarative_learn import constraints as c
from declarative_learn.storage.kinds import ESTIMATORS

CHANGES = [  # a constraint, a parameter, its new value, and the result
    (c.AdverseImpactRatio("g", 0.8, good=1), "min_ratio", 0.9, c.AdverseImpactRatio("g", 0.9, good=1)),
    (c.Bounds({0: (0, 1)}), "limits", {1: (2, 3)}, c.Bounds({1: (2, 3)})),
    (c.Concave("a"), "column", "b", c.Concave("b")),
    (c.Convex("a"), "column", "b", c.Convex("b")),
    (c.CovarianceBound("g", 0.1), "bound", 0.2, c.CovarianceBound("g", 0.2)),
    (c.DemographicParity("g", 0.1), "max_gap", 0.2, c.DemographicParity("g", 0.2)),
    (c.EqualOpportunity("g", 0.1), "group", "h", c.EqualOpportunity("h", 0.1)),
    (c.EqualizedOdds("g", 0.1), "max_gap", 0.2, c.EqualizedOdds("g", 0.2)),
    (c.IntegerWeights(0, 3), "high", 5, c.IntegerWeights(0, 5)),
    (c.MaxFalsePositiveRate(0.1), "rate", 0.2, c.MaxFalsePositiveRate(0.2)),
    (c.MaxFeatures(1), "k", np.int64(2), c.MaxFeatures(2)),
    (c.MinRecall(0.9), "rate", 0.8, c.MinRecall(0.8)),
    (c.Monotone("a_*"), "increasing", False, c.Monotone("a_*", increasing=False)),
    (c.MustClassify("f"), "margin", 2, c.MustClassify("f", 2)),
    (c.Sign([0]), "negative", [1], c.Sign([0], [1])),
]
HOLDERS = {
    "constraints__": lambda rule: rule,
    "constraints__1__": lambda rule: [len, rule],
    "constraints__0__": lambda rule: (rule,),
    "constraints__a__b__": lambda rule: {"a": c.Sign([2]), "a__b": rule},
}


@dataclass
class Cap:
    most: float

    def __call__(self, p):
        return p.w <= self.most


class EstimatorLikeCap(BaseEstimator):
    def __init__(self, most):
        self.most = most

    __call__ = Cap.__call__


def test_every_ready_made_constraint_is_listed():
    assert [type(rule).__name__ for rule, *_ in CHANGES] == c.__all__


@pytest.mark.parametrize("prefix", HOLDERS)
def test_parameters_are_set_on_copies(prefix):
    for rule, name, value, changed in CHANGES:
        given = HOLDERS[prefix](rule)
        before, model = copy.deepcopy(given), dl.SoftMarginSVM(constraints=given)
        assert model.get_params()[prefix + name] is getattr(rule, name)
        assert prefix + name not in model.get_params(deep=False)
        assert model.set_params(**model.get_params()).constraints is given
        assert type(model)(**model.get_params()).constraints is given
        assert clone(model.set_params(**{prefix + name: value})).constraints == HOLDERS[prefix](changed)
        assert given == before


def test_every_estimator_with_constraints_can_tune_them():
    kinds = [kind for kind in ESTIMATORS.values() if "constraints" in kind._get_param_names()]
    assert len(kinds) > 8
    for kind in kinds:
        model = kind(len) if kind in (dl.ProgramClassifier, dl.ProgramRegressor) else kind()
        assert model.set_params(constraints__k=2, constraints=c.MaxFeatures(1)).constraints == c.MaxFeatures(2)


def test_changes_apply_together_or_not_at_all():
    model = dl.SoftMarginSVM(constraints={"n": c.Sign([0])})
    model.set_params(constraints__n__low=5, constraints__n__high=9, constraints__n=c.IntegerWeights(0, 1))
    with pytest.raises(ValueError, match="high must be"):
        model.set_params(C=7, constraints__n__high=0)
    with pytest.raises(ValueError, match="Did you mean 'constraints__n__high'"):
        model.set_params(C=7, constraints__n__hihg=8)
    assert (model.C, model.constraints) == (1, {"n": c.IntegerWeights(5, 9)})
    for rule in (None, len):
        with pytest.raises(ValueError, match="has no parameters"):
            dl.SoftMarginSVM(constraints=rule).set_params(constraints__rate=0.5)


@pytest.mark.parametrize("kind", [Cap, EstimatorLikeCap])
def test_the_users_own_constraints_are_tuned_and_left_alone(kind):
    X, y = noisy()
    model = dl.LogisticRegression(constraints=[mine := kind(9.0)]).set_params(constraints__0__most=0.01)
    assert (model.fit(X, y).coef_.max(), mine.most) == (approx(0.01), 9.0)


def test_a_search_scores_what_separate_models_score():
    X, y = noisy(n=60)
    X[:, 3] = X[:, 0] > 0

    def pipeline(gap):
        return make_pipeline(StandardScaler(), dl.LogisticRegression(constraints={"fair": c.DemographicParity(3, gap)}))

    grid = {"logisticregression__constraints__fair__max_gap": [0.2, 1.0]}
    scores = GridSearchCV(pipeline(0.5), grid, cv=2, refit=False).fit(X, y).cv_results_["mean_test_score"]
    assert scores == approx([cross_val_score(pipeline(gap), X, y, cv=2).mean() for gap in (0.2, 1.0)])
    assert scores[0] != scores[1]
