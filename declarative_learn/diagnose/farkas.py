"""Turn a solver's ray into a proof of infeasibility that uses as few rows as it can."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from ..common.types import Array
from ..compile.candidate import Candidate
from ..compile.problem import Lowered
from ..compile.row_bounds import RowBounds
from ..numerics.conic import rescaled, widened
from ..numerics.exact import ROUNDOFF
from ..numerics.least_norm import LeastNorm
from ..verify.infeasible import contradicts

_DENSE_CELLS = 4_000_000


@dataclass(frozen=True)
class Proof:
    bounds: RowBounds  # the row bounds that it uses
    multipliers: Array
    is_vertex: bool = False  # no row can be left out of it


def proof_from(lowered: Lowered, ray: Candidate) -> Proof | None:
    """None if the ray does not hold up."""
    if ray.z is None:
        return None
    on_bounds = np.zeros(len(lowered.bounds)) if ray.bound_multipliers is None else ray.bound_multipliers
    if not (np.isfinite(ray.z).all() and np.isfinite(on_bounds).all()):
        return None
    z = lowered.conic.cones.into_dual(ray.z)
    # An interior-point ray touches every row a little. Try the rows that it clearly uses first.
    clear, all_used = (np.flatnonzero(on_bounds > share * on_bounds.max(initial=0.0)) for share in (1e-6, 0.0))
    for used in (clear, all_used) if len(clear) < len(all_used) else (clear,):
        some = lowered.with_bounds(lowered.bounds[used])
        whole = replace(ray, z=z, bound_multipliers=on_bounds[used])
        for candidate in filter(None, (_vertex(some, whole), whole)):
            assert candidate.bound_multipliers is not None
            if contradicts(some, candidate):
                needed, is_vertex = candidate.bound_multipliers > 0, candidate is not whole and not len(z)
                return Proof(some.bounds[needed], candidate.bound_multipliers[needed], is_vertex)
    return None


def _vertex(lowered: Lowered, ray: Candidate) -> Candidate | None:
    """Parts of the ray, in new amounts, that leave as many as possible at 0. A curved cone is one part."""
    data, conic, bounds = lowered.statement.data, lowered.conic, lowered.bounds
    assert ray.z is not None and ray.bound_multipliers is not None
    X, center = data.rows_at(bounds.rows), np.zeros(data.n_features)
    # A far cell in another row must not squeeze these together, so they are centred on themselves.
    if data.design.intercept and len(bounds) and not sp.issparse(X):
        center = np.median(X, axis=0).astype(np.float64)
        X = X - center
    rows = sp.hstack([sp.csr_array(X), sp.csr_array(np.ones((len(bounds), 1)))], format="csr")[:, : data.design.size]
    parts = widened(rescaled(rows, -bounds.signs * ray.bound_multipliers), lowered.own_size)
    gains, blocks = bounds.lower * ray.bound_multipliers, conic.cones.block_of_row()
    if len(conic.b):
        sums = sp.csr_array((ray.z, (blocks, np.arange(len(blocks)))))
        parts = sp.vstack([parts, sums @ conic.A @ lowered.over_centred(center)], format="csr")
        gains = np.append(gains, -sums @ conic.b)
    touched = np.unique(parts.indices)
    if len(gains) * (len(touched) + 1) > _DENSE_CELLS or not gains.sum() > 0:
        return None
    matrix, noise = parts[:, touched].toarray(), np.zeros(lowered.own_size)
    noise[: data.n_features] = 8 * ROUNDOFF * np.abs(center) * np.linalg.norm(ray.bound_multipliers)
    matrix = np.vstack(
        [(matrix @ LeastNorm(matrix, None, True, noise[touched]).inverse).T, gains / np.linalg.norm(gains)]
    )
    sizes = np.linalg.norm(matrix, axis=0)
    sizes[sizes == 0] = 1.0
    try:
        amounts, _ = nnls(matrix / sizes, np.append(np.zeros(len(matrix) - 1), 1.0), maxiter=20 * matrix.shape[1])
    except RuntimeError:
        return None
    amounts = np.where(amounts > 1e-10 * amounts.max(), amounts / sizes, 0.0)
    return replace(
        ray, z=ray.z * amounts[len(bounds) :][blocks], bound_multipliers=ray.bound_multipliers * amounts[: len(bounds)]
    )
