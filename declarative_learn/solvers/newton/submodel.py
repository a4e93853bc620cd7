"""The small program that stands in for the whole, and a dense interior-point method for it.

That method eliminates a kink's slack variables, so a step costs one weighted Gram matrix over the rows. A general
sparse solver takes ten to a hundred times as long on these full rows.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from ...common.process import map_spans
from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...numerics.conic import ConicProgram, widened
from ...statement.terms import RowTerm
from ..backends.clarabel import PolishedClarabel
from ..backends.scaling import solve_scaled
from ..base import Settings

_DENSE_ORDER = 4_100  # variables: the widest Hessian, and an L1 penalty's helper for each weight
_DENSE_CELLS = 40_000_000
_MAX_STEPS = 60
_PART = 20_000_000  # multiplications that are worth a thread
_SMALL = 20_000  # cells; in a larger program, ties that defeat the polish are not worth more steps
Solve = Callable[[Array, Array], tuple[Array, Array]]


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
    """Whether the program's submodels suit the dense method."""
    conic = problem.conic
    fits = conic.size <= _DENSE_ORDER and conic.size * len(conic.b) <= _DENSE_CELLS
    return fits and conic.is_polyhedral and all(term.coefficient is not None for term in problem.losses)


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
        self.hessian = hessian
        bend = hessian @ theta
        self.costs[: len(theta)] -= bend
        self.constant += 0.5 * theta @ bend

    def solve(self, start: Array, size: float, settings: Settings) -> Answer:
        """`size` is a guess at the optimum's magnitude."""
        cells = self.problem.conic.size * sum(len(rows.h) for rows in self._rows)
        if is_dense(self.problem) and cells <= _DENSE_CELLS and (answer := self._dense(start, size, settings)):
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
        used = np.delete(np.arange(conic.size), problem.loss_columns)
        H, A = conic.P.toarray()[np.ix_(used, used)], conic.A.toarray()[:, used]
        if self.hessian is not None:
            H[:d, :d] += self.hessian
        norms = np.abs(A).max(axis=1, initial=0.0)
        norms[norms == 0] = 1.0
        A, b = A / norms[:, None], conic.b / norms
        order = sorted(range(len(self._rows)), key=lambda k: self._rows[k].term is None)  # soft rows go first
        blocks = [self._rows[k] for k in order]
        ends = np.cumsum([len(rows.h) for rows in blocks], dtype=int)
        G = np.zeros((sum(len(rows.h) for rows in blocks) + len(b) - zero, len(used)))
        *parts, users = np.split(G, ends)
        users[:] = A[zero:]
        for part, rows in zip(parts, blocks, strict=True):
            part[:, :d] = rows.G.toarray() if sp.issparse(rows.G) else rows.G
        coefficients = np.concatenate(
            [[], *((rows.term.coefficient or 0.0) * rows.weights for rows in blocks if rows.term)]
        )
        h = np.concatenate([*(rows.h for rows in blocks), b[zero:]])
        qp = DenseProgram(H, self.costs[used], self.constant, G, h, coefficients, A[:zero], b[:zero])
        size = size or np.abs(qp.c).max() or H.diagonal().max() or 1.0
        if (found := solve_dense(qp, start[used], size, problem.negligible, settings)) is None:
            return None
        x, (*multipliers, z) = np.zeros(conic.size), np.split(found[2], ends)
        x[used] = found[0]
        candidate = Candidate(Outcome.SOLVED, "converged", x, np.append(found[1], z) / norms)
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


@dataclass(frozen=True)
class DenseProgram:
    """Minimise ½ x'Hx + c'x + constant + slopes @ max(0, Gx - h), with Ex = f.

    The rows of G after those with slopes must hold.
    """

    H: Array
    c: Array
    constant: float
    G: Array
    h: Array
    slopes: Array
    E: Array
    f: Array

    def objective(self, x: Array) -> float:
        soft = slice(len(self.slopes))
        excess = np.maximum(self.G[soft] @ x - self.h[soft], 0.0)
        return float(x @ (0.5 * (self.H @ x) + self.c) + self.constant + self.slopes @ excess)


def solve_dense(
    qp: DenseProgram, start: Array, size: float, negligible: float, settings: Settings
) -> tuple[Array, Array, Array] | None:
    """x, and the multipliers of E and G. None if it does not converge, as on an infeasible or unbounded program."""
    with np.errstate(all="ignore"):
        return _Path(qp, start, size).follow(negligible, settings)


class _Path:
    """Mehrotra's predictor-corrector method.

    `primal` holds each row's room, then each soft row's slack; `dual` holds their multipliers, z and slope - z.
    """

    def __init__(self, qp: DenseProgram, x: Array, size: float) -> None:
        self.qp, self.x, self.y = qp, x.copy(), np.zeros(len(qp.f))
        self.m, self.k = len(qp.h), len(qp.slopes)
        self.magnitudes = np.abs(qp.G)
        excess = qp.G @ x - qp.h
        soft, hard = excess[: self.k] * qp.slopes, excess[self.k :]
        level = (np.abs(soft).mean() if self.k else 0.0) or size / max(self.m, 1)
        # A start on its bounds, as the last step leaves it, would make their multipliers huge.
        room = np.maximum(-hard, max(np.abs(hard).mean(), 1e-2 * np.abs(x).max()) if hard.any() else 1.0)
        if len(hard):  # their multipliers must start about large enough to hold the objective back
            rows, gradient = qp.G[self.k :], qp.H @ x + qp.c + (qp.slopes * (soft > 0)) @ qp.G[: self.k]
            level = max(level, np.mean(room * np.abs(rows @ gradient) / np.maximum((rows**2).sum(axis=1), 1e-300)))
        # The soft rows start on the central path.
        far = 2 * level + np.abs(soft) + np.hypot(soft, 2 * level)
        small = qp.slopes * 2 * level / far
        z = np.where(soft > 0, qp.slopes - small, small)
        self.dual = np.concatenate([z, level / room, np.where(soft > 0, small, qp.slopes - small)])
        self.primal = level / self.dual

    def follow(self, negligible: float, settings: Settings) -> tuple[Array, Array, Array] | None:
        qp, m, k, fallback, least = self.qp, self.m, self.k, None, 1e-7
        for _ in range(_MAX_STEPS):
            resistance = self.primal / self.dual
            resistance[:k] += resistance[m:]
            stiffness = 1 / resistance[:m]
            if (solve := self._factor(stiffness)) is None or settings.expired:
                break
            gap = self.primal @ self.dual / max(abs(qp.objective(self.x)), negligible)
            if gap < 1e-8:
                if polished := self._polished(solve, stiffness):
                    return polished
                z = self.dual[:m]
                if gap < 1e-9 and self._is_stationary(self.x, self.y, z, 1e-9) and self._holds(self.x, 1e-10):
                    fallback, least = (self.x.copy(), self.y.copy(), z.copy()), 0.0
                elif qp.G.size > _SMALL and self._holds(self.x, 1e-10):
                    # The last steps can lose more in stationarity, to rounding, than they gain in the gap.
                    error = gap + self._residual_cost(z) / max(abs(qp.objective(self.x)), negligible)
                    if error < least:
                        fallback, least = (self.x.copy(), self.y.copy(), z.copy()), error
            if not (1e-11 if fallback and qp.G.size > _SMALL else 1e-15) < gap < 1e40:
                break
            self._step(solve, stiffness)
        return fallback

    def _factor(self, stiffness: Array) -> Solve | None:
        qp, n = self.qp, len(self.x)
        weighted = qp.G * np.sqrt(stiffness)[:, None]
        step = max(self.m // 4 + 1, _PART // n**2, 1)
        system = sum(map_spans(lambda span: weighted[span].T @ weighted[span], self.m, step), qp.H.copy())
        diagonal = system.ravel()[:: n + 1]
        diagonal += 1e-14 * diagonal + (diagonal == 0) * 1e-14 * diagonal.max()
        if not len(qp.f):
            factor, failed = lapack.dpotrf(system.T, overwrite_a=True, clean=False)
            return None if failed else lambda top, bottom: (lapack.dpotrs(factor, top)[0], bottom)
        corner = -1e-14 * np.diag(qp.E**2 @ (1 / diagonal))
        packed, order, failed = lapack.dgetrf(np.block([[system, qp.E.T], [qp.E, corner]]))

        def solve(top: Array, bottom: Array) -> tuple[Array, Array]:
            both = lapack.dgetrs(packed, order, np.append(top, bottom))[0]
            return both[:n], both[n:]

        return None if failed else solve

    def _gradient(self, x: Array, y: Array, z: Array) -> Array:
        return self.qp.H @ x + self.qp.c + z @ self.qp.G + y @ self.qp.E

    def _step(self, solve: Solve, stiffness: Array) -> None:
        qp, m, k, primal, dual = self.qp, self.m, self.k, self.primal, self.dual
        gradient, unmet = self._gradient(self.x, self.y, dual[:m]), qp.f - qp.E @ self.x
        room = qp.h - qp.G @ self.x

        def direction(aim: Array | float) -> tuple[Array, Array, Array, Array, float]:
            """Toward primal * dual = aim."""
            wanted = aim / dual
            target = room - wanted[:m]
            target[:k] += wanted[m:]
            dx, dy = solve((stiffness * target) @ qp.G - gradient, unmet)
            dz = stiffness * (qp.G @ dx - target)
            d_dual = np.concatenate([dz, -dz[:k]])
            shrink = d_dual / dual
            d_primal = wanted - primal * (1 + shrink)
            return dx, dy, d_primal, d_dual, -min(shrink.min(initial=0.0), (d_primal / primal).min(initial=0.0))

        _, _, d_primal, d_dual, overshoot = direction(0.0)
        length, total = 1 / max(overshoot, 1.0), primal @ dual
        centring = ((primal + length * d_primal) @ (dual + length * d_dual) / total) ** 3
        dx, dy, d_primal, d_dual, overshoot = direction(centring * total / len(dual) - length * d_primal * d_dual)
        length = 1 / max(overshoot / 0.995, 1.0)
        self.x += length * dx
        self.y += length * dy
        primal += length * d_primal
        dual += length * d_dual

    def _polished(self, solve: Solve, stiffness: Array) -> tuple[Array, Array, Array] | None:
        """Make the rows that look active exactly so, and keep the result only if it is then optimal.

        The last factor serves: it is stiff along just those rows.
        """
        qp, m, k = self.qp, self.m, self.k
        limits = np.append(qp.slopes, np.full(m - k, np.inf))
        x, y, z = self.x.copy(), self.y.copy(), self.dual[:m].copy()
        unit = np.append(qp.slopes, np.full(m - k, z.max(initial=0.0)))
        slack = np.append(self.primal[m:] * qp.slopes > self.dual[m:], np.zeros(m - k, bool))
        idle = ~slack & (self.primal[:m] * unit > z)
        z[idle], z[slack] = 0.0, limits[slack]
        stiffness = np.where(idle | slack, 0.0, stiffness)
        for _ in range(5):
            excess = qp.G @ x - qp.h
            dx, dy = solve(-self._gradient(x, y, z) - (stiffness * excess) @ qp.G, qp.f - qp.E @ x)
            x, y, z = x + dx, y + dy, z + stiffness * (qp.G @ dx + excess)
        excess, noise, z = qp.G @ x - qp.h, self._noise(x, 1e-14), np.clip(z, 0.0, limits)
        in_place = ((idle | (excess >= -noise)) & (slack | (excess <= noise))).all()
        return (x, y, z) if in_place and self._holds(x, 1e-13) and self._is_stationary(x, y, z, 1e-12) else None

    def _residual_cost(self, z: Array) -> float:
        """An estimate of what the gradient that is left could still gain."""
        residual = np.abs(self._gradient(self.x, self.y, z))
        return float(residual @ np.fmin(max(np.abs(self.x).max(), 1.0), residual / self.qp.H.diagonal()))

    def _noise(self, x: Array, share: float) -> Array:
        return share * (self.magnitudes @ np.abs(x) + np.abs(self.qp.h) + 1)

    def _holds(self, x: Array, share: float) -> bool:
        qp = self.qp
        inequalities = (qp.G @ x - qp.h <= self._noise(x, share))[self.k :].all()
        return bool(inequalities and (np.abs(qp.E @ x - qp.f) <= share * (np.abs(qp.E) @ np.abs(x) + 1)).all())

    def _is_stationary(self, x: Array, y: Array, z: Array, share: float) -> bool:
        qp = self.qp
        terms = np.abs(qp.H) @ np.abs(x) + np.abs(qp.c) + z @ self.magnitudes + np.abs(y) @ np.abs(qp.E)
        unnoticed = 0.1 * abs(qp.objective(x)) / max(np.abs(x).max(), 1.0)
        return bool((np.abs(self._gradient(x, y, z)) <= share * (terms + unnoticed)).all())
