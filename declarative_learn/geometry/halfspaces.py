"""Labellings by half-spaces and by disks: the LP for the widest margin, on the points or on their lift.

A solver cannot tell a tie from a narrow gap. So a "yes" needs a margin above rounding, and a "no" needs the few
rows that the LP blames to conflict in exact arithmetic. Failing both, the LP is stated again in coordinates
that magnify those rows.
"""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from ..common.errors import SolverError
from ..common.types import Array
from ..program.builder import Program
from .batches import vertex

_CLEAR = 1e-7  # a margin that the solver's own rounding cannot explain
_STRETCH = 300  # at each step; far more would jump past the scale at which the gap shows
_MAX_MAGNIFICATIONS = 30

_exact: Any = np.frompyfunc(Fraction, 1, 1)


class _Frame(NamedTuple):
    """The rows in some coordinates: as mixes of the `basis` rows, where there are any."""

    layers: Array  # exact: the rows, then for each coordinate how they move when it moves by its rounding
    shares: Array  # the rows as floats, with 0 for a share that rounding could explain
    moves: Array  # how far rounding can move each share
    basis: list[int]


class Separation:
    def __init__(self, X: Array, blur: Array, *, disk: bool) -> None:
        n, d = X.shape
        unit = Fraction(np.ptp(X, axis=0).max() or 1.0)
        x, rounding = (_exact(X) - _exact(X[0])) / unit, _exact(blur) / unit
        layers = np.zeros((1 + d, n, 1 + d), object)
        layers[0, :, 0], layers[0, :, 1:], layers[1:, :, 1:] = 1, x, np.diag(rounding)[:, None]
        if disk:
            squares = np.vstack([(x * x).sum(axis=1), 2 * (x * rounding).T])
            # The point at infinity comes first and is always outside: that tells a disk from its complement.
            infinity = np.zeros((1 + d, 1, 2 + d), object)
            infinity[0, 0, -1] = 1
            layers = np.hstack([infinity, np.dstack([layers, squares])])
        self._always_outside = int(disk)
        self._layers = _exact(layers)
        self._whole = _framed(self._layers)
        self._parts: dict[tuple[int, ...], _Frame] = {}

    def __call__(self, inside: Array) -> Array:
        signs = np.pad(np.where(inside, 1.0, -1.0), [(0, 0), (self._always_outside, 0)], constant_values=-1)
        n = signs.shape[1]
        possible = np.zeros(len(signs), bool)
        frames = dict.fromkeys(range(len(signs)), self._whole)
        for _ in range(_MAX_MAGNIFICATIONS):
            blocks = np.array([frame.shares[:n] * signs[each, :, None] for each, frame in frames.items()])
            planes, multipliers = _widest_planes(blocks)
            undecided = {}
            for (each, frame), block, w, alpha in zip(frames.items(), blocks, planes, multipliers, strict=True):
                margins, blamed = block @ w, np.flatnonzero(alpha > 1e-12).tolist()
                if (margins > _CLEAR + frame.moves[:n] @ np.abs(w)).all():
                    possible[each] = True
                elif self._conflict(blamed, signs[each, blamed]):
                    continue
                elif margins.min() > _CLEAR and frame is not self._whole:  # the tightest rows are not a tie
                    possible[each] = True
                else:
                    undecided[each] = _magnified(frame, alpha)
            if not (frames := undecided):
                return possible
        raise SolverError(
            "A labelling could not be decided, because the gaps between the points differ too much in size. "
            "Spread out the points that nearly coincide."
        )

    def _conflict(self, blamed: list[int], signs: Array) -> bool:
        """Whether one of these rows is a mix of the others that forces the wrong sign on it."""
        if (key := tuple(blamed)) not in self._parts:
            self._parts[key] = _framed(self._layers[:, blamed])
        part = self._parts[key]
        agreement = part.shares * signs[:, None] * signs[part.basis]
        return bool((agreement <= 0).all(axis=1).any())


def _widest_planes(blocks: Array) -> tuple[Array, Array]:
    """For each block of signed rows, the weights with the widest margin, and the rows' multipliers."""
    count, n, width = blocks.shape
    # SciPy warns unless one block says which sparse type is wanted.
    p = Program(sp.block_diag([sp.coo_array(blocks[0]), *blocks[1:]], format="csr"), fit_intercept=False)
    margin = cp.Variable(count)
    p.maximize(cp.sum(1 + margin))  # the check is relative, and a sum of margins can be 0
    p.subject_to(p.scores() >= margin[np.arange(count).repeat(n)], name="margins")
    p.subject_to(p.w >= -1, p.w <= 1, name="size")
    solution = vertex(p)
    return solution.value(p.w).reshape(count, width), solution.duals["margins"].reshape(count, n)


def _framed(layers: Array) -> _Frame:
    """The rows as mixes of a basis chosen among them, by exact elimination."""
    layers, width = layers.copy(), layers.shape[2]
    basis: dict[int, int] = {}  # row by column
    while len(basis) < width:
        sizes = np.abs(_measured(layers, basis)[0])
        sizes[:, list(basis)] = 0
        if not sizes.any():
            break
        row, column = divmod(int(sizes.argmax()), width)
        pivot = layers[0, row].copy()
        scaled = layers[:, :, column] / pivot[column]
        layers -= scaled[:, :, None] * pivot
        layers[:, :, column], basis[column] = scaled, row
    shares, moves = (part[:, list(basis)] for part in _measured(layers, basis))
    return _Frame(layers[..., list(basis)], shares, moves, list(basis.values()))


def _magnified(frame: _Frame, multipliers: Array) -> _Frame:
    """Stretch space in the directions in which the blamed rows have almost no extent."""
    weighted = frame.shares[: len(multipliers)] * multipliers[:, None]
    _, found, directions = np.linalg.svd(weighted)
    extents = np.pad(found / found[0], (0, len(directions) - len(found)))
    layers = frame.layers[:, : len(multipliers)] @ _exact(directions.T / np.maximum(extents, 1 / _STRETCH))
    layers /= _exact(np.abs(layers[0].astype(float)).max(axis=1, keepdims=True))
    return _Frame(layers, *_measured(layers, {}), [])


def _measured(layers: Array, basis: dict[int, int]) -> tuple[Array, Array]:
    """A frame's `shares` and `moves`. A share is in doubt from its own row's rounding and from the basis's."""
    shares, moves = layers[0].astype(float), np.abs(layers[1:].astype(float)).sum(axis=0)
    is_real = np.abs(shares) > moves + np.abs(shares[:, list(basis)]) @ moves[list(basis.values())]
    is_real[list(basis.values()), list(basis)] = True
    return np.where(is_real, shares, 0.0), moves
