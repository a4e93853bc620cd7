"""Rules, version spaces, optimal trees and structural risk minimisation, for the learners' benchmark."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import declarative_learn as dl

TIME_LIMIT = 15


def _boolean(n_rows, n_columns, m, noise):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns)) < 0.6
    return X, (X[:, :3].sum(axis=1) >= m) ^ (rng.random(n_rows) < noise)


def _continuous(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 4))
    return X, (X[:, 0] * X[:, 1] + 0.3 * X[:, 2] > 0) ^ (rng.random(n_rows) < 0.05)


def _fitting(model, X, y):
    def work():
        accuracy = f"training accuracy {model.fit(X, y).score(X, y):.3f}"
        return f"{model.solution_.status}, {accuracy}" if hasattr(model, "solution_") else accuracy

    return work


def _rule(kind, m):
    return lambda n_rows: _fitting(dl.RuleClassifier(kind, time_limit=TIME_LIMIT), *_boolean(n_rows, 15, m, 0.05))


def _version_space(n_rows):
    X, y = _boolean(n_rows, 16, 2, 0)
    return lambda: f"consistent rules: {len(dl.version_space(X, y, 'm_of_n'))}"


def _tree(depth):
    def run(n_rows):
        return _fitting(dl.OptimalTree(depth, time_limit=TIME_LIMIT), *_continuous(n_rows))

    def peer(n_rows):
        greedy = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
        return "DecisionTreeClassifier (greedy)", _fitting(greedy, *_continuous(n_rows))

    return run, peer


def _structural_risk(n_rows):
    classes = [dl.LogisticRegression(kernel=dl.kernels.Polynomial(degree, coef0=1.0)) for degree in (1, 2, 3)]
    return _fitting(dl.StructuralRiskMinimizer(classes), *_continuous(n_rows))


LEARNERS = [
    ("Conjunction, 15 columns", 300, _rule("conjunction", 3)),
    ("m-of-n rule, 15 columns", 300, _rule("m_of_n", 2)),
    ("Version space of m-of-n rules, 16 columns", 100, _version_space),
    ("Optimal tree, depth 2, 4 columns", 1000, *_tree(2)),
    ("Optimal tree, depth 3, 4 columns", 1000, *_tree(3)),
    ("Structural risk over 3 degrees, 4 columns", 500, _structural_risk),
]
