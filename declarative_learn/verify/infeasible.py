"""The constraints cannot hold if, with no objective at all, multipliers prove a lower bound above 0 (Farkas)."""

from __future__ import annotations

import numpy as np

from ..compile.candidate import Candidate
from ..compile.problem import Lowered
from ..statement.statement import Point
from .bound import Lagrangian


def contradicts(lowered: Lowered, ray: Candidate) -> bool:
    """`lowered` has no objective, its losses are written out, and its rows are in memory."""
    data, conic = lowered.statement.data, lowered.conic
    assert ray.z is not None
    excess = float(
        -ray.z @ conic.b + (0.0 if ray.bound_multipliers is None else ray.bound_multipliers @ lowered.bounds.lower)
    )
    if not 0 < excess < np.inf:
        return False
    origin = Point(lowered.statement, np.zeros(data.n_features), 0.0, np.zeros(data.n_rows), {})
    with np.errstate(all="ignore"):
        lagrangian = Lagrangian(lowered, origin, np.zeros(conic.size), ray, excess, excess)
        return lagrangian.bound(1e-3 * excess).bound - conic.constant > 0
