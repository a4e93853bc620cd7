"""A convex program as matrices: the one form that every exact solver is given."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
import scipy.sparse as sp

from ..common.process import cached_property
from ..common.types import Array, Matrix


class Feature(Enum):
    """What a program can need of a solver, beyond linear constraints."""

    QUADRATIC = "a quadratic objective"
    SECOND_ORDER = "second-order cones"
    EXPONENTIAL = "exponential cones"
    POWER = "power cones"
    SEMIDEFINITE = "semidefinite cones"
    INTEGER = "integer variables"


@dataclass(frozen=True)
class Cones:
    """The cones of a program's rows, in this order. PSD rows are upper triangles, by column, as in Clarabel."""

    zero: int = 0
    nonneg: int = 0
    soc: tuple[int, ...] = ()
    psd: tuple[int, ...] = ()
    exp: int = 0
    power: tuple[float, ...] = ()

    @property
    def linear(self) -> int:
        return self.zero + self.nonneg

    @property
    def curved_sizes(self) -> list[int]:
        return [*self.soc, *(k * (k + 1) // 2 for k in self.psd), *[3] * (self.exp + len(self.power))]

    def block_of_row(self) -> Array:
        """Each linear row is a block of its own; each curved cone is one block."""
        sizes = np.concatenate([np.ones(self.linear, int), np.array(self.curved_sizes, int)])
        return np.repeat(np.arange(len(sizes)), sizes)

    def block_max(self, values: Array) -> Array:
        """For each row, the largest value in its block."""
        if len(values) == self.linear:
            return values
        blocks = self.block_of_row()
        return np.maximum.reduceat(values, np.flatnonzero(np.diff(blocks, prepend=-1)))[blocks]

    def into_dual(self, z: Array) -> Array:
        """A nearby point of the dual cone. Only such multipliers give a valid bound."""
        z = z.copy()
        z[self.zero : self.linear] = np.maximum(z[self.zero : self.linear], 0.0)
        start = self.linear
        for size in self.soc:
            z[start] = max(z[start], np.linalg.norm(z[start + 1 : start + size]))
            start += size
        for order in self.psd:
            unpack = triangle_to_square(order)
            span = slice(start, start + unpack.shape[1])
            values, vectors = np.linalg.eigh((unpack @ z[span]).reshape(order, order))
            z[span] = unpack.T @ ((vectors * np.maximum(values, 0.0)) @ vectors.T).ravel()
            start = span.stop
        u, v, w = z[start : start + 3 * self.exp].reshape(-1, 3).T
        u[:], w[:] = np.minimum(u, -1e-300), np.maximum(w, 1e-300)
        v[:] = np.maximum(v, u * (1 + np.log(w) - np.log(-u)))
        u, v, w = z[start + 3 * self.exp :].reshape(-1, 3).T
        share = np.array(self.power)
        u[:], v[:] = np.maximum(u, 0.0), np.maximum(v, 0.0)
        reach = (u / share) ** share * (v / (1 - share)) ** (1 - share)
        w[:] = np.clip(w, -reach, reach)
        return z

    def distance_outside(self, s: Array) -> Array:
        """Roughly how far each row is from the cones themselves, each of which maps linearly onto its dual."""
        z = s.copy()
        start = len(s) - 3 * (self.exp + len(self.power))
        a, b, _ = z[start : start + 3 * self.exp].reshape(-1, 3).T
        a[:], b[:] = -b, -a - b
        a, b, _ = z[start + 3 * self.exp :].reshape(-1, 3).T
        a[:], b[:] = a * np.array(self.power), b * (1 - np.array(self.power))
        return np.abs(np.where(np.arange(len(s)) < self.zero, s, self.into_dual(z) - z))


def triangle_to_square(order: int) -> Matrix:
    """The map from a packed triangle, its off-diagonal times √2, to the flattened symmetric matrix."""
    columns, rows = np.tril_indices(order)
    entries = np.where(rows == columns, 0.5, np.sqrt(0.5))
    cells = np.concatenate([rows * order + columns, columns * order + rows])
    return sp.csr_array((np.tile(entries, 2), (cells, np.tile(np.arange(len(rows)), 2))))


def row_max(A: Matrix, column_factors: Array | None = None) -> Array:
    """The largest magnitude in each row of a CSR array."""
    entries = np.abs(A.data) if column_factors is None else np.abs(A.data) * column_factors[A.indices]
    filled = np.diff(A.indptr) > 0
    largest = np.zeros(A.shape[0])
    largest[filled] = np.maximum.reduceat(entries, A.indptr[:-1][filled])
    return largest


def rescaled(A: Matrix, rows: Array, columns: Array | None = None) -> Matrix:
    """diag(rows) @ A @ diag(columns), for a CSR array."""
    entries = A.data * rows.repeat(A.indptr[1:] - A.indptr[:-1])
    if columns is not None:
        entries *= columns.take(A.indices)
    return with_entries(A, entries, A.indices.copy(), A.indptr.copy())


def with_entries(A: Matrix, data: Array, indices: Array, indptr: Array) -> Matrix:
    """A CSR array of A's shape, which is sorted if A is. SciPy's constructor spends far longer on its checks."""
    other = copy.copy(A) if type(A) is sp.csr_array else sp.csr_array(A)
    other.data, other.indices, other.indptr = data, indices, indptr
    return other


def inherited_units(conic: ConicProgram, units: Array) -> Array:
    """Variables whose unit is 0 inherit one along the rows that they share with others."""
    if not units.all():
        inverse = sp.csr_array(conic.A.T, copy=True)
        inverse.eliminate_zeros()
        inverse.data = 1 / inverse.data
        for _ in range(8):  # as deep as atoms nest in practice; the rest keep the unit 1
            inherited = row_max(inverse, conic.cones.block_max(row_max(conic.A, units)))
            if not inherited[units == 0].any():
                break
            units = np.where(units > 0, units, inherited)
    return np.where(units > 0, units, 1.0)


def widened(A: Matrix, n_columns: int) -> Matrix:
    """A CSR array with empty columns added on the right."""
    return sp.csr_array((A.data, A.indices, A.indptr), shape=(A.shape[0], n_columns))


@dataclass(frozen=True)
class ConicProgram:
    """Minimise ½ x'Px + c'x + constant, with b - Ax in the cones. P and A are CSR arrays.

    Multipliers z lie in the dual cones, and satisfy Px + c + A'z = 0 at the optimum.
    """

    P: Matrix
    c: Array
    constant: float
    A: Matrix
    b: Array
    cones: Cones
    integer: Array = field(default_factory=lambda: np.zeros(0, int))

    @property
    def size(self) -> int:
        return len(self.c)

    @cached_property
    def curvature(self) -> Array:
        """The diagonal of P."""
        return self.P.diagonal()

    @cached_property
    def dense_P(self) -> Array:
        return self.P.toarray()

    @cached_property
    def dense_rows(self) -> tuple[Array, Array, Array]:
        """A and b, with each block of rows divided by its largest entry; and those divisors."""
        A = self.A.toarray()
        sizes = self.cones.block_max(np.abs(A).max(axis=1, initial=0.0))
        sizes[sizes == 0] = 1.0
        return A / sizes[:, None], self.b / sizes, sizes

    @cached_property
    def is_separable(self) -> bool:
        return bool(np.count_nonzero(self.P.data) == np.count_nonzero(self.curvature))

    @cached_property
    def coupled(self) -> Array:
        """For each variable, whether P multiplies it by another."""
        found = np.zeros(self.size, bool)
        if not self.is_separable:
            entries = self.P.tocoo()
            found[entries.row[(entries.row != entries.col) & (entries.data != 0)]] = True
        return found

    def square_roots(self, wanted: Array) -> Matrix:
        """L such that ‖Lx‖² is the part of x'Px that has any of the `wanted` variables in it."""
        alone = np.flatnonzero(wanted & ~self.coupled & (self.curvature > 0))
        roots = sp.csr_array(
            (np.sqrt(self.curvature[alone]), alone, np.arange(len(alone) + 1)), (len(alone), self.size)
        )
        if not (wanted & self.coupled).any():
            return roots
        together = np.flatnonzero(self.coupled & (self.curvature > 0))
        sizes = np.sqrt(self.curvature[together])
        values, vectors = np.linalg.eigh(self.P[together][:, together].toarray() / np.outer(sizes, sizes))
        clear = values > 1e-15 * len(values) * values[-1]
        block = sp.csr_array((vectors[:, clear] * np.sqrt(values[clear])).T * sizes)
        placed = sp.csr_array((block.data, together[block.indices], block.indptr), (block.shape[0], self.size))
        return sp.vstack([roots, placed], format="csr")

    @property
    def is_polyhedral(self) -> bool:
        return self.cones.linear == len(self.b)

    @property
    def features(self) -> frozenset[Feature]:
        present = {
            Feature.QUADRATIC: self.P.count_nonzero(),
            Feature.SECOND_ORDER: self.cones.soc,
            Feature.EXPONENTIAL: self.cones.exp,
            Feature.POWER: self.cones.power,
            Feature.SEMIDEFINITE: self.cones.psd,
            Feature.INTEGER: len(self.integer),
        }
        return frozenset(feature for feature, count in present.items() if count)

    def objective(self, x: Array) -> float:
        return 0.5 * float(x.dot(self.bend(x))) + float(x.dot(self.c)) + float(self.constant)

    def bend(self, x: Array) -> Array:
        return self.curvature * x if self.is_separable else self.P @ x

    def reordered(self, place: Array, size: int) -> ConicProgram:
        def moved(matrix: Matrix) -> Matrix:
            parts = matrix.data.copy(), place[matrix.indices], matrix.indptr.copy()
            return sp.csr_array(parts, shape=(matrix.shape[0], size)).sorted_indices()

        P = self.P.tocoo()
        return replace(
            self,
            P=sp.csr_array((P.data, (place[P.row], place[P.col])), shape=(size, size)),
            c=np.bincount(place, self.c, size).astype(float),
            A=moved(self.A),
            integer=place[self.integer],
        )

    def with_variables(self, costs: Array) -> ConicProgram:
        size = self.size + len(costs)
        P = self.P.copy()
        P.resize((size, size))
        return replace(self, P=P, c=np.append(self.c, costs), A=widened(self.A, size))

    def with_inequalities(self, G: Matrix, h: Array) -> ConicProgram:
        """Add Gx <= h, after the other linear rows."""
        cut, G = self.cones.linear, widened(G, self.size)
        parts = [self.A, G] if self.is_polyhedral else [self.A[:cut], G, self.A[cut:]]
        A = sp.vstack(parts, format="csr") if len(h) and len(self.b) else G if len(h) else self.A
        cones = replace(self.cones, nonneg=self.cones.nonneg + len(h))
        b = np.concatenate([self.b[:cut], h, self.b[cut:]])
        return replace(self, A=A, b=b, cones=cones)

    def split_multipliers(self, z: Array) -> tuple[Array, Array]:
        """Multipliers of a program made by `with_inequalities`: those of this one's rows, then the added."""
        start = self.cones.linear
        stop = start + len(z) - len(self.b)
        return np.concatenate([z[:start], z[stop:]]), z[start:stop]


class Penalty:
    """The terms of single variables in a conic program, whoever wrote them: boxes, and absolute values with a cost.

    Each of `box_rows` bounds one of `box_variables`. At an optimum, x[epigraphs] = slopes * |x[under]|, by the rows
    `above` and `below`. `is_helper` marks the variables that may be such epigraphs.
    """

    def __init__(self, conic: ConicProgram, n_weights: int = 0, is_helper: Array | None = None) -> None:
        A, self._conic = conic.A, conic
        if not A.data.all():
            (A := A.copy()).eliminate_zeros()
        counts = np.diff(A.indptr)[: conic.cones.linear]
        self.box_rows = np.flatnonzero(counts == 1)
        self.box_variables, self.box_factors = A.indices[A.indptr[self.box_rows]], A.data[A.indptr[self.box_rows]]
        rows = np.flatnonzero((counts == 2) & (conic.b[: len(counts)] == 0) & (is_helper is not None))
        rows = rows[rows >= conic.cones.zero]
        self.epigraphs = self.under = self.above = self.below = rows[:0]
        self.slopes, self.on_epigraphs = np.zeros(0), (np.zeros(0), np.zeros(0))  # minus its factor in each row
        if is_helper is None or not len(rows):
            return
        starts = A.indptr[rows]
        swapped = A.indices[starts] > A.indices[starts + 1]
        on_weight, on_t = starts + swapped, starts + ~swapped
        weight, t = A.indices[on_weight], A.indices[on_t]
        fits = is_helper[t] & (conic.c[t] > 0) & (conic.curvature[t] == 0) & ~conic.coupled[t] & (A.data[on_t] < 0)
        fits &= (np.bincount(A.indices, minlength=conic.size)[t] == 2) & (weight < n_weights)
        slope = -A.data[on_weight] / A.data[on_t]
        up, down = np.flatnonzero(fits & (slope > 0)), np.flatnonzero(fits & (slope < 0))
        _, in_up, in_down = np.intersect1d(t[up], t[down], return_indices=True)
        up, down = up[in_up], down[in_down]
        mirrored = (weight[up] == weight[down]) & (np.abs(slope[up] + slope[down]) <= 1e-14 * slope[up])
        up, down = up[mirrored], down[mirrored]
        self.epigraphs, self.under, self.slopes, self.above, self.below = (
            t[up],
            weight[up],
            slope[up],
            rows[up],
            rows[down],
        )
        self.on_epigraphs = -A.data[on_t[up]], -A.data[on_t[down]]

    @cached_property
    def l1(self) -> Array:
        """The cost of each variable's absolute value."""
        return np.bincount(self.under, self._conic.c[self.epigraphs] * self.slopes, self._conic.size).astype(float)

    @cached_property
    def box_limits(self) -> tuple[Array, Array, Array]:
        """For each of `box_rows`: its limit, whether that is a floor, and whether it is a cap."""
        is_equality, factors = self.box_rows < self._conic.cones.zero, self.box_factors
        return self._conic.b[self.box_rows] / factors + 0.0, is_equality | (factors < 0), is_equality | (factors > 0)

    def box(self, count: int | None = None) -> tuple[Array, Array]:
        """The lowest and highest value that the first `count` variables' own constraints allow."""
        low, high = np.full(self._conic.size, -np.inf), np.full(self._conic.size, np.inf)
        limits, floors, caps = self.box_limits
        np.maximum.at(low, self.box_variables[floors], limits[floors])
        np.minimum.at(high, self.box_variables[caps], limits[caps])
        return low[:count], high[:count]


class NormBound:
    """b - Ax = (t, u), with ‖u‖ <= t."""

    def __init__(self, A: Array, b: Array) -> None:
        self.A, self.b, self.gram = A, b, A[1:].T @ A[1:]

    def direction(self, x: Array) -> tuple[Array, float]:
        """Of u, and its length."""
        length = math.sqrt((u := self.b[1:] - self.A[1:].dot(x)).dot(u))
        return u / (length or 1.0), length


@dataclass(frozen=True)
class DenseProgram:
    """Minimise ½ x'Hx + c'x + constant + slopes @ max(0, Gx - h), with Ex = f, and within the `norms`.

    The rows of G after those with slopes must hold. Each norm has one multiplier, after theirs.
    """

    H: Array
    c: Array
    constant: float
    G: Array
    h: Array
    slopes: Array
    E: Array
    f: Array
    norms: tuple[NormBound, ...] = ()

    def near(self, x: Array, z: Array) -> DenseProgram:
        """With each norm's tangent at x as a row, and its curvature, times its multiplier, in the objective."""
        if not self.norms:
            return self
        H, c, rows, limits = self.H, self.c, [self.G], [self.h]
        for norm, multiplier in zip(self.norms, z[len(self.h) :], strict=True):
            unit, length = norm.direction(x)
            along = unit.dot(norm.A[1:])
            rows.append((norm.A[0] - along)[None])
            limits.append(norm.b[:1] - unit.dot(norm.b[1:]))
            if multiplier and length:
                bend = multiplier / length * (norm.gram - along[:, None] * along)
                H, c = H + bend, c - bend.dot(x)
        constant = self.constant + 0.5 * x.dot(self.c - c)
        return DenseProgram(H, c, constant, np.concatenate(rows), np.concatenate(limits), self.slopes, self.E, self.f)

    def in_cones(self, x: Array, z: Array) -> Array:
        """z, with a multiplier for each of a norm's rows in place of its one."""
        of_norms = zip(z[len(self.h) :], self.norms, strict=True)
        return np.concatenate([z[: len(self.h)], *(k * np.append(1.0, -norm.direction(x)[0]) for k, norm in of_norms)])

    def objective(self, x: Array) -> float:
        soft = slice(len(self.slopes))
        excess = np.maximum(self.G[soft] @ x - self.h[soft], 0.0)
        return float(x @ (0.5 * (self.H @ x) + self.c) + self.constant + self.slopes @ excess)

    @cached_property
    def _magnitudes(self) -> Array:
        return np.abs(self.G)

    def gradient(self, x: Array, y: Array, z: Array) -> Array:
        return self.H.dot(x) + self.c + z.dot(self.G) + y.dot(self.E)

    def noise(self, x: Array, share: float) -> Array:
        return share * (self._magnitudes @ np.abs(x) + np.abs(self.h) + 1)

    def holds(self, x: Array, share: float) -> bool:
        inequalities = (self.G @ x - self.h <= self.noise(x, share))[len(self.slopes) :].all()
        return bool(inequalities and (np.abs(self.E @ x - self.f) <= share * (np.abs(self.E) @ np.abs(x) + 1)).all())

    def is_stationary(self, x: Array, y: Array, z: Array, share: float) -> bool:
        terms = np.abs(self.H) @ np.abs(x) + np.abs(self.c) + z @ self._magnitudes + np.abs(y) @ np.abs(self.E)
        unnoticed = 0.1 * abs(self.objective(x)) / max(np.abs(x).max(), 1.0)
        return bool((np.abs(self.gradient(x, y, z)) <= share * (terms + unnoticed)).all())
