"""`OptimalTree`, against brute force and scikit-learn's greedy tree."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from discrete_support import SOLVERS, failed_checks, reloaded
from pytest import approx
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier

import declarative_learn as dl


def brute_force(X, y, weights, depth):
    """The fewest errors, and then the fewest leaves."""

    @cache
    def best(rows, depth):
        rows = np.array(rows)
        options = [(min(weights[rows] @ (y[rows] != label) for label in set(y)), 1)]
        for column in X[rows].T if depth else ():
            for value in np.unique(column)[:-1]:
                left, right = (best(tuple(rows[side]), depth - 1) for side in (column <= value, column > value))
                options.append((left[0] + right[0], left[1] + right[1]))
        return min(options)

    return best(tuple(np.flatnonzero(weights)), depth)


def greedy_errors(X, y, depth):
    return (
        DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0).fit(X, y).predict(X) != y
    ).sum()


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
@pytest.mark.parametrize("seed", range(12))
def test_the_tree_matches_brute_force(depth, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, [2, 5, 9], (24, 3)) / 10, rng.integers(0, 2 + seed % 2, 24)
    weights = [np.ones(24), rng.integers(0, 4, 24) * 2.0**-30, rng.integers(1, 1000, 24) * 1e3][seed % 3]
    model = dl.OptimalTree(depth).fit(X, y, weights)
    errors, leaves = brute_force(X, y, weights, depth)
    assert model.solution_.status == "optimal"
    assert model.n_errors_ == errors == weights @ (model.predict(X) != y)
    assert len(model.rules_.splitlines()) == leaves


@pytest.mark.parametrize(
    "seed, depth, n_classes, unit",
    [(0, 1, 2, None), (1, 1, 5, 0.3), (2, 1, 3, 1e6), (3, 2, 2, 2.0**-30), (4, 2, 5, None), (5, 2, 3, 0.3)],
)
def test_the_program_has_the_optimum_of_the_search(seed, depth, n_classes, unit):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, [3, 1, 4], (12, 3)), rng.permutation(12) % n_classes  # tied values, and a constant column
    weights = None if unit is None else rng.integers(0, 5, 12) * unit
    model = dl.OptimalTree(depth).fit(X, y, weights)
    program = model.program(X, y, weights)
    solution = program.solve(SOLVERS[seed % 4])
    assert (program.kind, solution.status) == ("MILP", "optimal")
    assert solution.objective == approx(model.n_errors_, rel=1e-6, abs=0)


def test_the_program_holds_the_splits_the_routes_and_the_labels():
    program = dl.OptimalTree(1).program([[0, 1], [1, 2], [0, 4], [1, 8]], ["b", "b", "a", "a"])
    solution, variables = program.solve(), program.to_cvxpy().var_dict
    assert solution.value(variables["split"]).ravel() == approx([0, 0, 1, 0])
    assert solution.value(variables["label"]).argmax(axis=0).tolist() == [1, 0]
    assert solution.value(variables["reach"])[:, 1] == approx(1.0 * (program.X[:, 1] > 2))


def test_the_program_at_depth_three_and_with_no_split():
    X = np.indices((2, 2, 2)).reshape(3, -1).T
    assert dl.OptimalTree(3).program(X, X.sum(axis=1) % 2).solve().objective == approx(0)
    assert dl.OptimalTree().program(np.ones((3, 2)), ["a", "b", "b"]).solve().objective == approx(1)


def test_too_large_a_program_is_refused():
    X = np.random.default_rng(0).random((5000, 49))
    with pytest.raises(ValueError, match=r"at most 1,000,000, and here it is 5,000 x \(49 \+ 2\) x 4"):
        dl.OptimalTree().program(X, X[:, 0] > 0.5)


def test_no_solver_is_credited_with_the_search():
    X, y = [[0], [1]], [0, 1]
    for solver in ("highs", dl.solvers.HiGHS()):
        with pytest.warns(UserWarning, match="solver=.* has no effect on a tree's fit") as caught:
            solution = dl.OptimalTree(solver=solver).fit(X, y).solution_
        assert [each.filename for each in caught] == [__file__]
        assert (solution.status, solution.solver, solution.solver_status) == ("optimal", "search", "complete")
    for method in ("fit", "program"):
        with pytest.raises(ValueError, match="higgs"):
            getattr(dl.OptimalTree(solver="higgs"), method)(X, y)


def test_xor_needs_a_root_that_gains_nothing():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 3, "b": [0, 1, 0, 1] * 3})
    y = X.a ^ X.b
    X["decoy"] = y.mask(X.index < 3, 1 - y)
    assert greedy_errors(X, y, 2) > dl.OptimalTree().fit(X, y).n_errors_ == 0


def test_the_printed_rules_are_the_tree(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X.columns = list("abcd")
    model = dl.OptimalTree(3).fit(X, y)
    fresh = pd.DataFrame(np.random.default_rng(0).uniform(0, 8, (2000, 4)).round(2), columns=X.columns)
    by_rules = np.full(len(fresh), -1)
    for condition, label in re.findall(r"if (.*) then (\d)", str(reloaded(model, X, tmp_path))):
        by_rules[fresh.eval(condition)] = int(label)
    np.testing.assert_array_equal(by_rules, model.predict(fresh))
    assert [len(values) for values in model.candidates_.values()] == (X.nunique() - 1).tolist()


def test_banknote_is_proved_over_every_split(data_folder):
    X = pd.read_csv(data_folder / "tabular/banknote.csv")
    y = X.pop("class")
    model = dl.OptimalTree().fit(X, y)
    assert model.solution_.status == "optimal"
    assert f"all {(X.nunique() - 1).sum():,} splits" in model.solution_.message
    assert model.n_errors_ == (model.predict(X) != y).sum() < greedy_errors(X, y, 2)


@pytest.mark.parametrize("depth", [2, 3])
def test_at_the_time_limit_it_is_no_worse_than_the_greedy_tree(depth):
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="Raise time_limit"):
        model = dl.OptimalTree(depth, time_limit=1e-6).fit(X, y)
    assert (model.solution_.status, model.solution_.solver_status) == ("feasible", "stopped at the time limit")
    assert model.lower_bound_ < model.n_errors_ == (model.predict(X) != y).sum() <= greedy_errors(X, y, depth)


@pytest.mark.parametrize(("depth", "n_rows"), [(2, 60), (3, 22)])
@pytest.mark.parametrize("seed", range(6))
def test_no_split_of_a_continuous_column_is_wrongly_ruled_out(depth, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    y = np.digitize(X[:, 0] * X[:, 1] + 0.3 * rng.normal(size=n_rows), [0.0, 0.7][: 1 + seed % 2])
    weights = rng.random(n_rows) if seed > 2 else np.ones(n_rows)
    assert dl.OptimalTree(depth).fit(X, y, weights).n_errors_ == approx(brute_force(X, y, weights, depth)[0])


def test_magic_has_the_errors_that_contree_finds(data_folder):
    table = pd.read_csv(data_folder / "tabular/magic04.csv.gz")
    model = dl.OptimalTree().fit(table.iloc[:, :-1], table.iloc[:, -1])
    assert (model.solution_.status, model.n_errors_) == ("optimal", 3746)


def test_a_deep_search_keeps_the_smallest_tree():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = (X[:, 0] > 0.3) & (X[:, 1] > -0.2)
    model = dl.OptimalTree(3).fit(X, y)
    assert "all 3,998 splits" in model.solution_.message
    assert (model.n_errors_, len(model.rules_.splitlines())) == (0, 3)


@pytest.mark.parametrize("low, high", [(1.0, np.nextafter(1.0, 2)), (-1e300, 1e300), (1e15, 1e15 + 1), (0, 5e-324)])
def test_values_that_single_precision_cannot_tell_apart(low, high):
    assert dl.OptimalTree().fit([[low], [high]], ["a", "b"]).predict([[low], [high]]).tolist() == ["a", "b"]


def test_constant_columns_give_a_leaf():
    assert str(dl.OptimalTree().fit(np.ones((3, 2)), ["a", "b", "b"])) == "always b  (2 of 3)"


def test_refusals_leave_the_last_fit():
    model, rng = dl.OptimalTree().fit([[0], [1]], [0, 1]), np.random.default_rng(0)
    with pytest.raises(ValueError, match="at most 4"):
        model.set_params(max_depth=5).fit([[0], [1]], [1, 0])
    with pytest.raises(ValueError, match="the limit is 100"):
        model.set_params(max_depth=1).fit(rng.random((303, 1)), np.arange(303) // 3)
    assert model.predict([[0], [1]]).tolist() == [0, 1]


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    assert failed_checks(dl.OptimalTree()) == {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(5))
def test_the_bound_holds_when_one_weight_swamps_the_others(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.integers(0, 3, (20, 3)), rng.integers(0, 2, 20), np.r_[1e12, np.ones(19)]
    model, least = dl.OptimalTree().fit(X, y, weights), brute_force(X, y, weights, 2)[0]
    assert model.lower_bound_ <= least
    assert model.solution_.status == "feasible" or model.n_errors_ == least
