"""Pickles of fitted estimators from earlier releases. The files are never rewritten.

Each holds, by name, a model, the rows and labels that it was fitted on, and what it then predicted. Those in `v1`
were made with the lowest versions of the dependencies, whose own pickles later versions read.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import declarative_learn as dl

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
SAVED = Path(__file__).parents[1] / "saved"
FILES = sorted(SAVED.glob("v*/estimators.pickle.gz"))


def unpickled(path):
    return pickle.loads(gzip.decompress(path.read_bytes()))


@pytest.fixture(scope="module", params=FILES, ids=lambda path: path.parent.name)
def stored(request):
    return unpickled(request.param)


def test_each_predicts_the_same_clones_and_refits(stored):
    for name, (model, X, y, then) in stored.items():
        for method, expected in then.items():
            found = getattr(model, method)(X)
            assert found.tolist() == (pytest.approx(expected) if found.dtype.kind == "f" else expected), name
        for refitted in (clone(model).fit(X, y), model.fit(X, y)):
            again = refitted.predict(X)
            assert np.allclose(again, then["predict"]) if again.dtype.kind == "f" else again.tolist() == then["predict"]


def test_every_estimator_has_one():
    public = {name for name in dl.__all__ if hasattr(getattr(dl, name), "fit")}
    assert public <= {type(model).__name__ for path in FILES for model, *_ in unpickled(path).values()}


def test_programs_still_print_and_solve():
    assert (paths := sorted(SAVED.glob("v*/programs.pickle.gz")))
    for path in paths:
        for name, (p, objective) in unpickled(path).items():
            s = p.solve()
            assert (s.status, s.objective) == ("optimal", pytest.approx(objective)), name
            assert str(p).startswith("minimize")
