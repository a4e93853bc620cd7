"""`help()` on a public class lists its parameters and its fitted attributes."""

import inspect
import re
from enum import Enum

import pandas as pd
import pytest

import declarative_learn as dl
from declarative_learn.models.estimator.docstrings import documented

MODULES = (dl, dl.constraints, dl.kernels, dl.losses, dl.solvers, dl.geometry)
EXPORTS = [getattr(module, name) for module in MODULES for name in module.__all__]
CLASSES = [each for each in EXPORTS if inspect.isclass(each)]
ESTIMATORS = [cls for cls in CLASSES if hasattr(cls, "fit")]

X, Y = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2}), [0, 0, 0, 1] * 2
# Settings that keep a fit small, and that between them set every conditional attribute.
SETTINGS = {
    dl.HardMarginSVM: [{}, {"kernel": "rbf"}],
    dl.SoftMarginSVM: [{}, {"kernel": "rbf"}],
    dl.LogisticRegression: [{}, {"kernel": "rbf"}],
    dl.Perceptron: [{"solver": "clarabel"}, {"solver": "clarabel", "kernel": "rbf"}],
    dl.ProgramClassifier: [
        {"build": lambda p: p.minimize(p.penalty() + p.loss("hinge")), "kernel": kernel} for kernel in (None, "rbf")
    ],
    dl.ProgramRegressor: [{"build": lambda p: p.minimize(p.loss("squared"))}],
    dl.NeuralNetwork: [{"n_restarts": 1}],
    dl.NeighborsClassifier: [{"metric": "lda"}, {"metric": "learned"}],
    dl.LocalClassifier: [
        {"estimator": dl.LinearSeparator(), "n_neighbors": 3, "metric": metric} for metric in ("lda", "learned")
    ],
    dl.StructuralRiskMinimizer: [{"estimators": [dl.LinearSeparator()]}],
}


def entries(cls, title):
    """The names in a section that have a description, in order."""
    section = re.search(rf"^{title}\n-+\n(.*?)(?=\n\n\w[\w ]*\n-+\n|\Z)", inspect.cleandoc(cls.__doc__), re.M | re.S)
    headings = re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?\n    \S", section[1], re.M) if section else []
    return [name for heading in headings for name in heading.split(", ")]


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_parameters_are_those_of_the_constructor(cls):
    has_own = inspect.isfunction(cls.__init__) and not issubclass(cls, Enum)
    names = inspect.signature(cls).parameters if has_own else []
    assert entries(cls, "Parameters") == [name for name in names if not name.startswith("_")]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_attributes_are_those_that_a_fit_sets(cls):
    names = {name for settings in SETTINGS.get(cls, [{}]) for name in vars(cls(**settings).fit(X, Y))}
    assert set(entries(cls, "Attributes")) == {name for name in names if name[-1] == "_" and name[0] != "_"}


def test_every_status_is_described():
    assert entries(dl.Status, "Attributes") == list(dl.Status.__members__)


def test_a_shared_entry_shows_the_default_of_its_class():
    assert 'solver : str or solver object, default="perceptron"' in dl.Perceptron.__doc__
    assert 'solver : str or solver object, default="auto"' in dl.SoftMarginSVM.__doc__


def test_a_class_stripped_of_its_docstring_is_left_alone():
    assert documented("coef_")(type("Stripped", (), {})).__doc__ is None
