"""Pickles of fitted estimators from earlier releases. The files are never rewritten.

Each holds, by name, a model, the rows and labels that it was fitted on, and what it then predicted. They were made
with the lowest versions of the dependencies, whose own pickles later versions read.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import declarative_learn as dl

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
FILES = sorted((Path(__file__).parents[1] / "saved").glob("v*/estimators.pickle.gz"))


@pytest.fixture(scope="module", params=FILES, ids=lambda path: path.parent.name)
def stored(request):
    return pickle.loads(gzip.decompress(request.param.read_bytes()))


def test_each_predicts_the_same_clones_and_refits(stored):
    for name, (model, X, y, then) in stored.items():
        for method, expected in then.items():
            found = getattr(model, method)(X)
            assert found.tolist() == (pytest.approx(expected) if found.dtype.kind == "f" else expected), name
        for refitted in (clone(model).fit(X, y), model.fit(X, y)):
            again = refitted.predict(X)
            assert np.allclose(again, then["predict"]) if again.dtype.kind == "f" else again.tolist() == then["predict"]


def test_every_estimator_has_one(stored):
    public = {name for name in dl.__all__ if hasattr(getattr(dl, name), "fit")}
    assert public <= {type(model).__name__ for model, *_ in stored.values()}


def test_programs_still_print_and_solve():
    for path in FILES:
        for name, (p, objective) in pickle.loads(
            gzip.decompress(path.with_name("programs.pickle.gz").read_bytes())
        ).items():
            s = p.solve()
            assert (s.status, s.objective) == ("optimal", pytest.approx(objective)), name
            assert str(p).startswith("minimize")
