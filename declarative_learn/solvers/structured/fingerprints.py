"""A number for each row that equal rows share, so that one of them can travel for all."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...core.design import Design
from ...core.types import Array
from ...losses.term import RowTerm


def fingerprints(design: Design, term: RowTerm) -> Array:
    """64 bits from the row's cells, its sign and its level. Whole-number arithmetic gives the same on every machine."""
    X = design.raw
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 2)) | np.uint64(1)
    if sp.issparse(X):
        X = sp.csr_array(X)
        running = np.cumsum(np.append(np.uint64(0), pd.util.hash_array(X.data) * factors[X.indices]))
        sums = np.diff(running[X.indptr])
    else:
        sums = pd.util.hash_array(X.ravel()).reshape(X.shape) @ factors[:-1]
    return sums + ((term.signs > 0) + pd.util.hash_array(np.array(term.levels))) * factors[-1]
