"""The small program that stands in for the whole, and how it is solved."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack
from scipy.optimize import nnls

from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...numerics.conic import ConicProgram, DenseProgram, NormBound, widened
from ...statement.terms import RowTerm
from ..backends.clarabel import PolishedClarabel
from ..backends.scaling import solve_scaled
from ..base import Settings
from .interior import solve_dense

_DENSE_ORDER = 4_100  # variables: the widest Hessian, and an L1 penalty's helper for each weight
_DENSE_CELLS = 40_000_000
_MOST_WORK = 20_000_000  # multiplications; past this the interior-point method's blocked products win
_MOST_TANGENTS, _MOST_STEPS = 12, 7
_PROXIMAL = 1e-7  # of the objective's size, for a move of 1 in a variable that nothing curves
Found = tuple[Array, Array, Array]


@dataclass(frozen=True)
class _Rows:
    """G @ theta <= h; or, with a term, weights @ max(0, G @ theta - h) as a part of its loss."""

    G: Matrix
    h: Array
    term: RowTerm | None
    weights: Array


@dataclass(frozen=True)
class Answer:
    candidate: Candidate  # over the program's own variables and rows
    value: float = np.nan
    multipliers: list[Array] = field(default_factory=list)  # for each block of added rows
    coefficients: dict[int, float] = field(default_factory=dict)  # of capped losses, by column


def is_dense(problem: Problem) -> bool:
    """Whether the program's submodels suit the active-set method."""
    conic = problem.conic
    fits = conic.size <= _DENSE_ORDER and conic.size * len(conic.b) <= _DENSE_CELLS
    has_only_norms = conic.cones.linear + sum(conic.cones.soc) == len(conic.b)
    return fits and has_only_norms and all(term.coefficient is not None for term in problem.losses)


def suits_interior(problem: Problem, x: Array) -> bool:
    """Whether, near x, they also suit the dense interior-point method, which takes kinks.

    It follows a norm by its tangents, and so fails at the tip, where a cost or a sum of norms often puts one. A failure
    is dear, so it takes only a lone bound on a norm that is clear of 0.
    """
    conic = problem.conic
    if conic.is_polyhedral or not is_dense(problem):
        return is_dense(problem)
    (A, b, _), under = conic.dense_rows, slice(conic.cones.linear + 1, None)
    is_lone_bound = len(conic.cones.soc) == 1 and not conic.c[problem.is_helper].any()
    return is_lone_bound and bool(np.abs(b[under] - A[under] @ x).max(initial=0.0) > 1e-6)


class Submodel:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.costs = problem.conic.c.copy()
        self.constant = problem.conic.constant
        self.hessian: Array | None = None
        self._rows: list[_Rows] = []
        self._caps: dict[int, tuple[Array, float]] = {}  # by loss column
        self.costs[[term.column for term in problem.losses if term.coefficient is not None]] = 0.0

    def copy(self) -> Submodel:
        twin = copy.copy(self)
        twin.costs, twin._rows, twin._caps = self.costs.copy(), list(self._rows), dict(self._caps)
        return twin

    def add_rows(self, G: Matrix, h: Array, term: RowTerm | None = None, weights: Array | None = None) -> int:
        """Returns the block's place among the answer's multipliers."""
        self._rows.append(_Rows(G, h, term, np.zeros(0) if weights is None else weights))
        return len(self._rows) - 1

    def stand_in(self, term: RowTerm, slope: Array, constant: float) -> None:
        """Let slope @ theta + constant, and any rows added for the term, stand for its loss."""
        if term.coefficient is None:
            self._caps[term.column] = slope, constant
        else:
            self.costs[: len(slope)] += term.coefficient * slope
            self.constant += term.coefficient * constant

    def add_curvature(self, hessian: Array, theta: Array) -> None:
        """Add ½ (θ - theta)' hessian (θ - theta)."""
        self.hessian = hessian if self.hessian is None else self.hessian + hessian
        bend = hessian @ theta
        self.costs[: len(theta)] -= bend
        self.constant += 0.5 * theta @ bend

    def solve(self, start: Array, size: float, settings: Settings) -> Answer:
        """`size` is a guess at the optimum's magnitude."""
        cells = self.problem.conic.size * sum(len(rows.h) for rows in self._rows)
        has_kinks = any(rows.term for rows in self._rows)
        suits = suits_interior(self.problem, start) if has_kinks else is_dense(self.problem)
        if suits and cells <= _DENSE_CELLS and (answer := self._dense(start, size, settings)):
            return answer
        if settings.expired:
            return Answer(Candidate(Outcome.LIMIT, "time limit"))
        conic, own = self._conic(), self.problem.conic
        candidate = solve_scaled(conic, PolishedClarabel().solve_conic, settings, self.problem.negligible, size)
        if candidate.z is None:
            return Answer(replace(candidate, x=None))
        z, added = own.split_multipliers(candidate.z)
        *blocks, rest = np.split(added, np.cumsum([len(rows.h) for rows in self._rows], dtype=int))
        value, x = (np.nan, None) if candidate.x is None else (conic.objective(candidate.x), candidate.x[: own.size])
        return Answer(replace(candidate, x=x, z=z), value, blocks, dict(zip(self._caps, rest.tolist(), strict=False)))

    def _dense(self, start: Array, size: float, settings: Settings) -> Answer | None:
        problem, conic = self.problem, self.problem.conic
        d, zero = problem.design.size, conic.cones.zero
        used = problem.other_columns
        H, (A, b, divisors) = conic.dense_P[used][:, used], conic.dense_rows
        A, linear = A[:, used], conic.cones.linear
        if self.hessian is not None:
            H[:d, :d] += self.hessian
        order = sorted(range(len(self._rows)), key=lambda k: self._rows[k].term is None)  # soft rows go first
        blocks = [self._rows[k] for k in order]
        ends = [*accumulate(len(rows.h) for rows in blocks)]
        G = np.zeros((sum(len(rows.h) for rows in blocks) + linear - zero, len(used)))
        *parts, users = _split(G, ends)
        users[:] = A[zero:linear]
        for part, rows in zip(parts, blocks, strict=True):
            part[:, :d] = rows.G.toarray() if sp.issparse(rows.G) else rows.G
        coefficients = np.concatenate(
            [[], *((rows.term.coefficient or 0.0) * rows.weights for rows in blocks if rows.term)]
        )
        h = np.concatenate([*(rows.h for rows in blocks), b[zero:linear]])
        cones = tuple(NormBound(A[i:j], b[i:j]) for i, j in pairwise(accumulate(conic.cones.soc, initial=linear)))
        qp = DenseProgram(H, self.costs[used], self.constant, G, h, coefficients, A[:zero], b[:zero], cones)
        size = size or np.abs(qp.c).max() or H.diagonal().max() or 1.0
        found = _by_active_set(qp, start[used], size)
        if found is None and suits_interior(problem, start):
            found = solve_dense(qp, start[used], size, problem.negligible, settings)
        if found is None:
            return None
        x, (*multipliers, z) = np.zeros(conic.size), _split(qp.in_cones(found[0], found[2]), ends)
        x[used] = found[0]
        candidate = Candidate(Outcome.SOLVED, "converged", x, np.append(found[1], z) / divisors)
        return Answer(candidate, qp.objective(found[0]), [multipliers[k] for k in np.argsort(order)])

    def _conic(self) -> ConicProgram:
        """With slack variables. Its added rows are the blocks, then the caps, then the slacks' signs."""
        own, d = self.problem.conic, self.problem.design.size
        count = sum(len(rows.weights) for rows in self._rows)
        size, first = own.size + count, own.size
        costs, caps, parts = np.append(self.costs, np.zeros(count)), {}, []
        for column, (slope, _) in self._caps.items():
            caps[column] = np.append(slope, np.zeros(size - d))
            caps[column][column] = -1.0
        for rows in self._rows:
            parts.append(widened(sp.csr_array(rows.G), size))
            if rows.term is not None:
                parts[-1] = parts[-1] - sp.eye_array(len(rows.h), size, k=first, format="csr")
                paid = caps[rows.term.column] if rows.term.coefficient is None else costs
                paid[first : (first := first + len(rows.h))] = rows.weights * (rows.term.coefficient or 1.0)
        conic = own.with_variables(costs[own.size :])
        P = conic.P
        if self.hessian is not None:
            block = sp.csr_array(self.hessian)
            block.resize(P.shape)
            P = P + block
        conic = replace(conic, P=P, c=costs, constant=self.constant)
        parts += [sp.csr_array(cap[None]) for cap in caps.values()]
        parts += [-sp.eye_array(count, size, k=own.size, format="csr")] if count else []
        constants = np.array([constant for _, constant in self._caps.values()])
        limits = [*(rows.h for rows in self._rows), -constants, np.zeros(count)]
        return conic.with_inequalities(sp.vstack(parts, format="csr"), np.concatenate(limits)) if parts else conic


def _split(values: Array, ends: list[int]) -> list[Array]:
    return [values[start:stop] for start, stop in pairwise([0, *ends, None])]


def _by_active_set(qp: DenseProgram, start: Array, size: float) -> Found | None:
    """x, the multipliers of E, and those of G and the norms. None unless they are optimal to rounding.

    Non-negative least squares finds which rows bind (Lawson and Hanson's least-distance program), and one linear system
    then makes them hold exactly. A norm is replaced by its tangent until that settles. Ties, kinks and the tips of
    cones are left to the interior-point methods.
    """
    cones = qp.norms
    n, m, is_flat = len(start), len(qp.h) + 2 * len(qp.f) + len(cones), qp.H.diagonal() <= 0
    if len(qp.slopes) or not m or min(n, m) * n * m > _MOST_WORK or np.count_nonzero(is_flat) > 0.6 * n:
        return None
    x, z, proximal = start, np.zeros(len(qp.h) + len(cones)), is_flat * _PROXIMAL * size / max(start @ start, 1.0)
    with np.errstate(all="ignore"):
        for attempt in range(_MOST_TANGENTS):
            if (found := _least_distance(qp.near(x, z), x, proximal)) is None:
                return None
            turn = max((np.linalg.norm(c.direction(x)[0] - c.direction(found[0])[0]) for c in cones), default=0.0)
            x, z = found
            if turn < 0.3 and ((settled := _settled(qp, x, z.copy())) or turn < 1e-4):
                return settled
            if attempt > 2 and turn > 1:  # it swings about a tip
                return None
    return None


def _least_distance(qp: DenseProgram, near: Array, proximal: Array) -> tuple[Array, Array] | None:
    """x, and the multipliers of G, with the flat variables held faintly at `near`."""
    root, failed = lapack.dpotrf(qp.H + np.diag(proximal))
    if failed:
        return None
    G, h = (np.vstack([qp.G, qp.E, -qp.E]), np.concatenate([qp.h, qp.f, -qp.f])) if len(qp.f) else (qp.G, qp.h)
    normals = lapack.dtrtrs(root, G.T, trans=1)[0]
    free = lapack.dpotrs(root, proximal * near - qp.c)[0]
    lengths = np.sqrt(np.einsum("ij,ij->j", normals, normals)) + 1e-300
    excess, z = (G @ free - h) / lengths, np.zeros(len(h))
    if not np.isfinite(excess).all():
        return None
    if (worst := excess.max()) > 0:
        target = np.zeros(len(free) + 1)
        target[-1] = 1.0
        try:
            shares = nnls(np.vstack([normals / lengths, excess / worst]), target)[0]
        except (RuntimeError, ValueError):  # out of steps, or overflowed
            return None
        if not (rest := 1 - shares @ excess / worst) > 1e-13:  # as when the rows conflict
            return None
        z = shares * worst / (rest * lengths)
    return free - lapack.dtrtrs(root, normals @ z)[0], z[: len(qp.h)]


def _settled(qp: DenseProgram, x: Array, z: Array) -> Found | None:
    """Newton's method on the rows that have a multiplier, with no proximal term."""
    n, binds, y, local, cones = len(x), z > 0, np.zeros(len(qp.f)), qp.near(x, z), qp.norms
    system, moved = np.zeros((order := n + len(y) + np.count_nonzero(binds), order)), np.inf
    for count in range(_MOST_STEPS):
        if not count or (cones and moved > 1e-5):
            rows = np.concatenate([qp.E, local.G[binds]])
            system[:n, :n], system[n:, :n], system[:n, n:] = local.H, rows, rows.T
            loose = np.flatnonzero(~system[:n].any(axis=1))  # such as the helper of a cone that does not bind
            system[loose, loose] = 1.0
            factor, pivots, failed = lapack.dgetrf(system)
            if failed:
                return None
        unmet = np.concatenate([-local.gradient(x, y, z), qp.f - qp.E @ x, (local.h - local.G @ x)[binds]])
        step = lapack.dgetrs(factor, pivots, unmet)[0]
        x, y, moved = x + step[:n], y + step[n : n + len(y)], np.sqrt(step[:n] @ step[:n] / (x @ x + 1e-300))
        z[binds] += step[n + len(y) :]
        local = qp.near(x, z)
        if not z.min(initial=0.0) >= 0:
            return None
        if (moved < 1e-5 or not cones) and local.is_stationary(x, y, z, 1e-12):
            room, noise = local.h - local.G @ x, local.noise(x, 1.0)
            if not np.where(binds, z > 1e-12 * z.max(initial=0.0), room > 1e-10 * noise).all():
                return None
            if (np.abs(room) <= 1e-13 * noise)[binds].all() and (not len(y) or local.holds(x, 1e-13)):
                return x, y, z
    return None
