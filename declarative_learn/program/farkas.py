"""Check a claim of infeasibility: some non-negative sum of the constraints must read 0 <= a negative number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.optimize import nnls

from ..core.compiled import RowProgram
from ..core.conic import ConicProgram, rescaled, row_max, widened
from ..core.row_bounds import RowBounds
from ..core.types import Array, Matrix

_CANCELLATION = 1e-9  # what may be left of a variable in that sum, as a share of what went in
_DENSE_CELLS = 4_000_000


@dataclass(frozen=True)
class Proof:
    bounds: RowBounds  # the row bounds that it uses
    multipliers: Array
    is_vertex: bool = False  # no row can be left out of it


def verified(program: RowProgram, z: Array, bound_multipliers: Array) -> Proof | None:
    """A proof made from a solver's ray, or None if the ray does not hold up."""
    # An interior-point ray touches every row a little. Try the rows that it clearly uses first.
    for share in (1e-6, 0.0):
        used = np.flatnonzero(bound_multipliers > share * bound_multipliers.max(initial=0.0))
        if proof := _verified_on(program, z, program.bounds[used], bound_multipliers[used]):
            return proof
    return None


def _verified_on(program: RowProgram, z: Array, bounds: RowBounds, multipliers: Array) -> Proof | None:
    conic = program.conic
    system = conic.with_inequalities(*bounds.inequalities(program.design))
    added = slice(conic.cones.linear, system.cones.linear)
    ray = system.cones.into_dual(np.concatenate([z[: added.start], multipliers, z[added.start :]]))
    A = _in_local_units(system.A, added, program)
    norms = system.cones.block_max(row_max(A))
    norms = np.where(norms > 0, norms, 1.0)
    A, b, ray = rescaled(A, 1 / norms, np.ones(A.shape[1])), system.b / norms, ray * norms
    for candidate, is_vertex in ((_vertex(system, A, b, ray), True), (ray, False)):
        # Curved cones come straight from the solver, and carry its accuracy.
        if candidate is not None and _contradicts(
            A, b, candidate, _CANCELLATION * (1 if system.is_polyhedral else 100)
        ):
            found = (candidate / norms)[added]
            needed = found > _CANCELLATION * found.max(initial=0.0)
            if not needed.all():  # the units were set by rows that it can do without
                return _verified_on(program, z, bounds[needed], found[needed])
            return Proof(bounds, found, is_vertex and not len(conic.b))
    return None


def _in_local_units(A: Matrix, data_rows: slice, program: RowProgram) -> Matrix:
    """Centre and scale the columns on the rows in the proof alone.

    One far outlier elsewhere could otherwise squeeze separable rows together until they look equal.
    """
    design = program.design
    if data_rows.start == data_rows.stop:
        return A
    if design.intercept and not design.is_sparse:
        first = A[[data_rows.start]].toarray()[:, : design.size]
        A = A - A[:, [design.n_features]] @ widened(sp.csr_array(first[:, :-1] / first[0, -1]), A.shape[1])
    spread = row_max(sp.csr_array(A[data_rows].T))
    return rescaled(sp.csr_array(A), np.ones(A.shape[0]), 1 / np.where(spread > 0, spread, 1.0))


def _vertex(system: ConicProgram, A: Matrix, b: Array, ray: Array) -> Array | None:
    """A ray on as few rows as possible, exact to rounding. Each curved cone enters as the ray sums it."""
    cones, blocks = system.cones, system.cones.block_of_row()
    sums = np.where(np.arange(len(b)) < cones.linear, 1.0, ray / max(np.abs(ray).max(), 1e-300))
    generators = sp.csr_array((sums, (blocks, np.arange(len(b)))))
    generators = sp.vstack([generators, -generators[: cones.zero]], format="csr")
    touched = np.unique(A.indices)
    if generators.shape[0] * (len(touched) + 1) > _DENSE_CELLS or not b.any():
        return None
    typical = np.abs(b * ray).sum() / max(np.abs(ray[b != 0]).sum(), 1e-300) or 1.0
    matrix = np.vstack([(generators @ A[:, touched]).toarray().T, generators @ b / typical])
    try:
        amounts, _ = nnls(matrix, np.append(np.zeros(len(touched)), -1.0), maxiter=20 * matrix.shape[1])
    except RuntimeError:
        return None
    return np.where(amounts > 1e-13 * amounts.max(), amounts, 0.0) @ generators


def _contradicts(A: Matrix, b: Array, ray: Array, cancellation: float) -> bool:
    left_over, excess = np.abs(ray @ A), -b @ ray
    weight, constants = np.abs(ray[b != 0]).sum(), np.abs(b) @ np.abs(ray)
    if not excess > 1e-10 * constants:
        return False
    return bool(left_over.max() <= cancellation * weight and 1e3 * left_over.sum() * constants <= excess * weight)
