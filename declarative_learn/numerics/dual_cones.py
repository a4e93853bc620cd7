"""How far multipliers can move inside their curved cones.

A cone's barrier gives each interior point an ellipsoid that stays inside the cone (Dikin's). On the boundary it
flattens to the directions that keep a point in its face.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from ..common.types import Array, Matrix
from .conic import Cones, triangle_to_square

_NOTHING = 1e-250  # `Cones.into_dual` leaves a trace where an exponential cone's multiplier is 0


def _pieces(cones: Cones, z: Array) -> tuple[Array, list[Array], Array, Array]:
    """Of the curved rows: those of all second-order cones, each PSD matrix, and the exponential and power triples."""
    ends = np.cumsum([sum(cones.soc), *(k * (k + 1) // 2 for k in cones.psd), 3 * cones.exp])
    second_order, *packed, exponential, power = np.split(z, ends)
    squares = [(triangle_to_square(k) @ each).reshape(k, k) for k, each in zip(cones.psd, packed, strict=True)]
    return second_order, squares, exponential.reshape(-1, 3), power.reshape(-1, 3)


def inside(cones: Cones, sizes: Array) -> Array:
    """A point well inside each curved dual cone. Only in an exponential cone may its rows' `sizes` differ."""
    second_order = np.zeros(sum(cones.soc))
    second_order[_starts(cones)] = 1.0
    identities = [np.eye(k).ravel() @ triangle_to_square(k) for k in cones.psd]
    triples = np.tile([-1.0, 1.0, 1.0], cones.exp), np.tile([1.0, 1.0, 0.0], len(cones.power))
    z = np.concatenate([second_order, *identities, *triples]) * sizes
    u, v, w = _pieces(cones, z)[2].T
    v += u * (1 + np.log(w) - np.log(-u))
    return z


def _starts(cones: Cones) -> Array:
    return np.cumsum([0, *cones.soc])[:-1]


def _heads_and_lengths(cones: Cones, z: Array) -> tuple[Array, Array]:
    squares = z**2
    squares[starts := _starts(cones)] = 0.0
    return z[starts], np.sqrt(np.add.reduceat(squares, starts)) if cones.soc else np.zeros(0)


def _depths(triples: Array) -> Array:
    """How far an exponential cone's multipliers are inside it."""
    u, v, w = triples.T
    return v - u * (1 + np.log(w) - np.log(-u))


def _reaches(cones: Cones, triples: Array) -> Array:
    share = np.array(cones.power)
    return (triples[:, 0] / share) ** share * (triples[:, 1] / (1 - share)) ** (1 - share)


def is_interior(cones: Cones, z: Array) -> bool:
    second_order, squares, exponential, power = _pieces(cones, z)
    heads, lengths = _heads_and_lengths(cones, second_order)
    with np.errstate(all="ignore"):
        depths = [heads - lengths, _depths(exponential), _reaches(cones, power) - np.abs(power[:, 2])]
    return bool((np.concatenate([*depths, *map(np.linalg.eigvalsh, squares)]) > 0).all())


def without_spent(cones: Cones, before: Array, after: Array) -> Array:
    """Over all rows: `after`, with 0 for each multiplier that has lost nearly all of what it had `before`."""
    is_spent = cones.block_max(np.abs(after)) <= 1e-3 * cones.block_max(np.abs(before))
    span = slice(start := len(after) - 3 * (len(cones.power) + cones.exp), start + 3 * cones.exp)
    after = np.where(is_spent, 0.0, after)
    # An exponential cone has a face on which only its first multiplier is 0.
    triples, is_small = (
        after[span].reshape(-1, 3),
        (np.abs(after) <= 1e-3 * np.abs(before) + _NOTHING)[span].reshape(-1, 3),
    )
    on_face = is_small[:, 0] | (triples[:, 2] <= _NOTHING)
    triples[on_face] = np.maximum(triples[on_face], 0.0) * ~is_small[on_face]
    return after


def ellipsoids(cones: Cones, z: Array) -> Matrix:
    """W such that z + W @ u stays in the dual cones for ‖u‖ <= 1. But for power cones, W W' is the inverse Hessian."""
    return diagonally(list(_blocks(cones, z)))


def diagonally(blocks: list[Matrix]) -> Matrix:
    """`block_diag` for CSR arrays, at a tenth of its cost."""
    blocks = [each.tocsr() for each in blocks]
    columns, cells = (np.cumsum([0, *sizes]) for sizes in zip(*((b.shape[1], b.nnz) for b in blocks), strict=True))
    indices = np.concatenate([each.indices + first for each, first in zip(blocks, columns, strict=False)])
    starts = np.concatenate([[0], *(each.indptr[1:] + first for each, first in zip(blocks, cells, strict=False))])
    return sp.csr_array(
        (np.concatenate([each.data for each in blocks]), indices, starts), (len(starts) - 1, columns[-1])
    )


def _blocks(cones: Cones, z: Array) -> Iterator[Matrix]:
    second_order, squares, exponential, power = _pieces(cones, z)
    if cones.soc:
        yield _second_order(cones, second_order)
    yield from map(_semidefinite, squares)
    for blocks in (_exponential(exponential), _power(cones, power)):
        if count := len(blocks):
            yield sp.bsr_array((blocks, np.arange(count), np.arange(count + 1)))


def _second_order(cones: Cones, z: Array) -> Matrix:
    """A column for each row, and one more for each cone. That keeps W sparse, however large the cone."""
    (t, length), starts = _heads_and_lengths(cones, z), _starts(cones)
    cone, rows = np.repeat(np.arange(len(t)), cones.soc), np.arange(len(z))
    depth, total = np.maximum(t - length, 0.0) * (t + length), np.maximum(t**2 + length**2, _NOTHING)
    across, tilt = np.sqrt(depth / 2)[cone], (2 * t / total)[cone] * z
    tilt[starts], across[starts] = 0.0, depth / np.sqrt(2 * total)
    along = z.copy()
    along[starts] = 2 * t * length**2 / total
    cells = np.concatenate([rows, starts[cone], rows]), np.concatenate([rows, rows, len(z) + cone])
    return sp.csr_array((np.concatenate([across, across * tilt, along]), cells), shape=(len(z), len(z) + len(t)))


def _semidefinite(square: Array) -> Matrix:
    values, vectors = np.linalg.eigh(square)
    root, unpack = vectors * np.sqrt(np.maximum(values, 0.0)), triangle_to_square(len(square))
    return sp.csr_array(unpack.T @ np.kron(root, root) @ unpack)


def _exponential(triples: Array) -> Array:
    blocks, live = np.zeros((len(triples), 3, 3)), (triples[:, 0] < -_NOTHING) & (triples[:, 2] > _NOTHING)
    p, w, depth = -triples[live, 0], triples[live, 2], np.maximum(_depths(triples[live]), 0.0)
    ratio, zero = np.log(w) - np.log(p), np.zeros(len(p))
    along = np.array([-p, -p * (ratio + 1), w]) * np.sqrt(0.5)
    across = np.array([-p, -p * (ratio - 1), -w]) * np.sqrt(depth / (2 * depth + 4 * p))
    blocks[live] = np.array([along, across, [zero, depth, zero]]).T
    blocks[~live, 1, 1], blocks[~live, 2, 2] = triples[~live, 1], triples[~live, 2]
    return np.where(np.abs(blocks) > _NOTHING, blocks, 0.0)


def _power(cones: Cones, triples: Array) -> Array:
    share, reach, (u, v, w) = np.array(cones.power), _reaches(cones, triples), triples.T
    depth, zero = np.maximum(reach - np.abs(w), 0.0), np.zeros(len(u))
    across = np.array([u * (1 - share), -v * share, zero]) * np.sqrt(depth / np.maximum(reach, _NOTHING)) / 2
    return np.array([triples.T / 2, across, [zero, zero, depth / 4]]).T
