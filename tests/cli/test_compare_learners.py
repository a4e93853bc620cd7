"""The rows that `compare --all` adds."""

import numpy as np
import scipy.sparse as sp

from declarative_learn.cli import compare_learners


def test_learners_that_cannot_take_every_row_get_a_sample(monkeypatch, capsys):
    limits = {"MAX_ROWS": 40, "MOST_PROGRAM_CELLS": 240, "_MOST_NEIGHBOR_CELLS": 4800, "_MOST_LOCAL_FITS": 4}
    for name, value in {**limits, "_FEWEST_ROWS": 35}.items():
        monkeypatch.setattr(compare_learners, name, value)
    X = np.random.default_rng(0).integers(0, 2, (100, 3)) * [5.0, 1.0, 1.0]
    X, y = sp.csr_array(X), X[:, 0] > 0
    rows = list(compare_learners.learner_rows(X[:80], y[:80], X[80:], y[80:], 30.0))
    assert [row[6] for row in rows] == [1.0] * 12
    notes = capsys.readouterr().err
    for name in ("zero-one", "rule: m_of_n", "neighbors"):
        assert f"{name} is fitted to 40 of the 80 rows" in notes
    assert "local is scored on 4 of the 20 rows" in notes
    assert "tree" not in notes
