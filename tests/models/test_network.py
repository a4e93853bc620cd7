"""`NeuralNetwork`."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import declarative_learn as dl
from declarative_learn.models.network.layers import Layers
from declarative_learn.models.network.training import Cost

CORNERS, PARITY = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])


def xor(n, seed=0):
    X = np.random.default_rng(seed).uniform(-1, 1, (n, 2))
    return X, X[:, 0] * X[:, 1] > 0


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    for instance, check in estimator_checks_generator(dl.NeuralNetwork(n_restarts=1)):
        if "array_api" not in check.func.__name__:
            check(instance)


@pytest.mark.parametrize("widths", [[3, 2, 1], [2, 4, 3, 3]])
def test_gradients_match_finite_differences(widths):
    random, layers = np.random.default_rng(0), Layers(widths)
    cost = Cost(layers, random.normal(size=(widths[0], 9)), 1.0 * (random.random((widths[-1], 9)) > 0.5), 0.3)
    theta = random.normal(size=layers.size)
    differences = [(cost(theta + h)[0] - cost(theta - h)[0]) / 2e-6 for h in 1e-6 * np.eye(layers.size)]
    assert cost(theta)[1] == approx(differences, abs=1e-8)
    assert cost.batch_gradient(theta, np.arange(9)) == approx(differences, abs=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_two_hidden_units_solve_xor(seed):
    network = dl.NeuralNetwork(random_state=seed).fit(CORNERS, PARITY)
    assert (network.predict(CORNERS) == PARITY).all()
    assert network.solution_.status == "feasible"


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("solver", ["lbfgs", "conjugate_gradient", "gradient_descent", "sgd"])
def test_each_method_learns_continuous_xor_from_raw_columns(solver):
    X, y = xor(1300)
    X = X * [1e4, 1e-3] + [1e7, 0]
    network = dl.NeuralNetwork((8,), weight_decay=0, solver=solver, n_restarts=2).fit(X[:300], y[:300])
    assert network.score(X[300:], y[300:]) >= 0.9
    errors = network.predict_proba(X[:300])[:, 1] - y[:300]
    assert network.solution_.objective == approx(errors @ errors)
    assert network.solution_.objective == approx(network.solution_.trace["objective"].min())
    assert network.solution_.solver == solver


@pytest.mark.parametrize("seed", range(2))
def test_eight_units_with_default_settings(seed):
    X, y = xor(1200, seed)
    assert dl.NeuralNetwork((8,)).fit(X[:200], y[:200]).score(X[200:], y[200:]) >= 0.9


def test_three_classes_and_two_layers():
    X, y = load_wine(return_X_y=True)
    assert dl.NeuralNetwork((6, 4), weight_decay=0.01, n_restarts=2).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_a_seed_fixes_the_weights():
    first, again, other = (dl.NeuralNetwork(random_state=seed).fit(CORNERS, PARITY).coefs_[0] for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


def test_a_constrained_program_on_the_hidden_features():
    top = dl.HardMarginSVM(constraints=dl.constraints.Bounds({"hidden0": (-50, 50)}))
    X = pd.DataFrame(CORNERS, columns=["a", "b"])
    model = make_pipeline(dl.NeuralNetwork(), top).set_output(transform="pandas").fit(X, PARITY)
    assert model.score(X, PARITY) == 1
    solution = model[0].solution_
    assert model[0].transform(X).to_numpy() @ solution.w + solution.b == approx(model[0].decision_function(X))


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [({"time_limit": 1e-9}, "time limit"), ({"solver": dl.solvers.LBFGS(max_iter=2)}, "iteration limit")],
)
def test_limits_are_reported(parameters, reason):
    with pytest.warns(ConvergenceWarning, match=reason):
        solution = dl.NeuralNetwork(**parameters).fit(*xor(50)).solution_
    assert solution.status == "limit" and solution.iterations <= 2


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"hidden": (10**6, 10**6)}, "limit is 1,000,000"),
        ({"hidden": (2,) * 101}, "1 to 100 layers"),
        ({"hidden": (0,)}, "Each entry of hidden"),
        ({"solver": "osqp"}, "not convex"),
        ({"weight_decay": -1}, "weight_decay"),
        ({"n_restarts": 0}, "n_restarts"),
    ],
)
def test_a_refused_fit_leaves_the_last_one(parameters, message):
    network = dl.NeuralNetwork().fit(CORNERS, PARITY)
    with pytest.raises(ValueError, match=message):
        network.set_params(**parameters).fit(*xor(9))
    assert (network.predict(CORNERS) == PARITY).all()


def test_identifiers_as_labels_are_refused():
    with pytest.raises(ValueError, match="20,000 classes"):
        dl.NeuralNetwork().fit(xor(20_000)[0], np.arange(20_000))
