"""`RuleClassifier` and `version_space`, against the textbook and brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from discrete_support import SOLVERS, failed_checks, reloaded
from pytest import approx
from sklearn.exceptions import ConvergenceWarning

import declarative_learn as dl

KINDS = ["conjunction", "disjunction", "m_of_n"]


def every_rule(kind, d):
    for n in range(d + 1):
        for features in combinations(range(d), n):
            for m in {"conjunction": [n], "disjunction": [1], "m_of_n": range(1, n + 1)}[kind]:
                yield features, m


def wrong(X, y, features, m):
    return (X[:, list(features)].sum(axis=1) >= m) != y


def random_rows(seed, n=14, d=5):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) < rng.uniform(0.3, 0.7)
    y = (X[:, :3].sum(axis=1) >= rng.integers(1, 4)) ^ (rng.random(n) < 0.15)
    y[:2] = True, False
    return X, y


def test_the_seven_examples(data_folder):
    X = pd.read_csv(data_folder / "tabular/dietterich7.csv")
    y = X.pop("y")
    assert [len(dl.version_space(X, y, kind, max_errors=7)) for kind in KINDS] == [16, 16, 32]
    assert dl.version_space(X, y, "conjunction") == dl.version_space(X, y, "disjunction") == []
    model = dl.RuleClassifier("m_of_n").fit(X, y)
    assert dl.version_space(X, y, "m_of_n") == [model.rule_]
    assert (str(model.rule_), model.n_errors_) == ("at least 2 of {x1, x3, x4}", 0)
    assert ((X @ model.coef_[0] + model.intercept_[0] > 0) == y).all()
    assert [dl.RuleClassifier(kind).fit(X, y).lower_bound_ for kind in KINDS] == [1, 1, 0]
    negated = X.join((1 - X).add_prefix("not "))
    assert str(dl.RuleClassifier().fit(negated, y).rule_) == "x4 and not x2"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_the_rule_matches_brute_force(kind, seed):
    (X, y), rng, most = random_rows(seed), np.random.default_rng(seed), 2 if seed % 5 == 0 else 5
    weights = [np.ones(14), rng.integers(1, 4, 14) * 2.0**-30, rng.random(14) * 1e6][seed % 3]
    model = dl.RuleClassifier(kind, max_features=most, solver=SOLVERS[seed % 4]).fit(X, y, weights)
    rules = [rule for rule in every_rule(kind, 5) if len(rule[0]) <= most]
    errors, size = min((weights @ wrong(X, y, *rule), len(rule[0])) for rule in rules)
    assert model.solution_.status == "optimal"
    assert model.n_errors_ == approx(errors, rel=1e-12, abs=0) == weights @ (model.predict(X) != y)
    assert len(model.rule_.features) == size
    assert model.program(X, y, weights).solve().objective == approx(errors, rel=1e-6, abs=0)


@pytest.mark.parametrize("kind", KINDS)
def test_the_version_space_matches_brute_force(kind):
    for seed in range(30):
        (X, y), allowed = random_rows(seed, n=6), seed % 3
        listed = [(rule.features, rule.m) for rule in dl.version_space(X, y, kind, max_errors=allowed)]
        assert listed == [rule for rule in every_rule(kind, 5) if wrong(X, y, *rule).sum() <= allowed]


def test_a_version_space_from_positive_examples_alone():
    assert list(map(str, dl.version_space([[1, 0, 1]], [True]))) == ["always", "x0", "x2", "x0 and x2"]


@pytest.mark.parametrize("kind", KINDS)
def test_rows_that_only_contradict_each_other(kind):
    model = dl.RuleClassifier(kind).fit([[1, 0], [1, 0]], ["a", "b"])
    assert (model.n_errors_, model.solution_.status) == (1, "optimal")


@pytest.mark.parametrize("solver", SOLVERS)
def test_at_the_time_limit_there_is_a_rule_and_a_bound(solver):
    X, y = random_rows(0, n=400, d=14)
    with pytest.warns(ConvergenceWarning, match="Raise time_limit"):
        model = dl.RuleClassifier("m_of_n", solver=solver, time_limit=1e-6).fit(X, y)
    assert model.solution_.status == "feasible"
    assert 0 <= model.lower_bound_ < model.n_errors_ == (model.predict(X) != y).sum()
    assert dl.version_space(X, y, "m_of_n", max_errors=int(model.lower_bound_)) == []


def test_equal_rows_are_merged():
    X, y = random_rows(1, n=100_000, d=4)
    model = dl.RuleClassifier("m_of_n").fit(sp.csr_array(X), y)
    assert model.n_errors_ == min(wrong(X, y, *rule).sum() for rule in every_rule("m_of_n", 4))
    assert model.program(X, y).X.shape == (16, 4)


def test_refusals_leave_the_last_fit(tmp_path):
    X, y = random_rows(2)
    X, y = pd.DataFrame(X, columns=list("abcde")), np.where(y, "yes", "no")
    model = dl.RuleClassifier("m_of_n").fit(X, y)
    rule = model.rule_
    for call in (model.fit, dl.version_space, lambda X, y: model.predict(X)):
        with pytest.raises(ValueError, match=r"Boolean features.*'c'"):
            call(X.assign(c=2), y)
    with pytest.raises(ValueError, match="at most 2,000,000"):
        model.fit(*random_rows(0, n=3000, d=1000))
    with pytest.raises(ValueError, match="the limit is 20"):
        dl.version_space(*random_rows(0, d=21), "m_of_n")
    with pytest.raises(ValueError, match="the limit is 100,000"):
        dl.version_space(np.ones((1, 17)), [1])
    with pytest.raises(ValueError, match="Did you mean 'm_of_n'"):
        dl.RuleClassifier("m-of-n").fit(X, y)
    assert reloaded(model, X, tmp_path).rule_ == rule


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    assert failed_checks(dl.RuleClassifier(), excused=["Rules take Boolean features"]) == {}


@pytest.mark.parametrize("model", [dl.RuleClassifier(), dl.OptimalTree()], ids=repr)
def test_a_repeated_column_is_named(model):
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        model.fit(pd.DataFrame([[0, 1], [1, 0]], columns=["a", "a"]), [0, 1])
