"""Checks that the rules, the trees and structural risk minimisation share."""

import numpy as np
from sklearn.utils.estimator_checks import estimator_checks_generator

import declarative_learn as dl

SOLVERS = ["auto", "highs", "scipy", "pulp"]


def failed_checks(estimator, excused=()):
    """scikit-learn's checks that fail, except by an error that has one of these texts."""
    failures = {}
    for instance, check in estimator_checks_generator(estimator):
        try:
            check(instance)
        except Exception as error:
            told = f"{error} {error.__cause__} {error.__context__}"
            if type(error).__name__ != "SkipTest" and not any(text in told for text in excused):
                failures[getattr(check, "func", check).__name__] = repr(error)[:400]
    return failures


def reloaded(model, X, folder):
    dl.save(model, path := folder / "model.json")
    loaded = dl.load(path)
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X), strict=True)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert loaded.solution_.summary() == model.solution_.summary()
    assert loaded.solution_.constraint_table().equals(model.solution_.constraint_table())
    assert vars(loaded).keys() == vars(model).keys()
    return loaded
