"""The small program that stands in for the whole: the user's part, plus a stand-in for each row term."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.sparse as sp

from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...core.conic import ConicProgram, widened
from ...core.types import Array, Matrix
from ...losses.term import RowTerm
from ..base import Settings
from ..clarabel import PolishedClarabel
from ..scaling import solve_scaled
from .interior import DenseProgram, solve_dense

_DENSE_ORDER = 4_100  # variables: the widest Hessian, and an L1 penalty's helper for each weight
_DENSE_CELLS = 40_000_000


@dataclass(frozen=True)
class _Rows:
    """G @ theta <= h; or, with a term, weights @ max(0, G @ theta - h) as a part of its loss."""

    G: Matrix
    h: Array
    term: RowTerm | None
    weights: Array


@dataclass(frozen=True)
class Answer:
    attempt: Candidate  # over the program's own variables and rows
    value: float = np.nan
    multipliers: list[Array] = field(default_factory=list)  # for each block of added rows
    prices: dict[int, float] = field(default_factory=dict)  # of capped losses, by column


def is_dense(program: Problem) -> bool:
    """Whether the program's submodels suit the dense method."""
    conic = program.conic
    fits = conic.size <= _DENSE_ORDER and conic.size * len(conic.b) <= _DENSE_CELLS
    return fits and conic.is_polyhedral and all(term.price is not None for term in program.losses)


class Submodel:
    def __init__(self, program: Problem) -> None:
        self.program = program
        self.costs = program.conic.c.copy()
        self.constant = program.conic.constant
        self.hessian: Array | None = None
        self._rows: list[_Rows] = []
        self._caps: dict[int, tuple[Array, float]] = {}  # by loss column
        self.costs[[term.column for term in program.losses if term.price is not None]] = 0.0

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
        if term.price is None:
            self._caps[term.column] = slope, constant
        else:
            self.costs[: len(slope)] += term.price * slope
            self.constant += term.price * constant

    def add_curvature(self, hessian: Array, theta: Array) -> None:
        """Add ½ (θ - theta)' hessian (θ - theta)."""
        self.hessian = hessian
        bend = hessian @ theta
        self.costs[: len(theta)] -= bend
        self.constant += 0.5 * theta @ bend

    def solve(self, start: Array, size: float, settings: Settings) -> Answer:
        """`size` is a guess at the optimum's magnitude."""
        cells = self.program.conic.size * sum(len(rows.h) for rows in self._rows)
        if is_dense(self.program) and cells <= _DENSE_CELLS and (answer := self._dense(start, size, settings)):
            return answer
        if settings.expired:
            return Answer(Candidate(Outcome.LIMIT, "time limit"))
        conic, own = self._conic(), self.program.conic
        attempt = solve_scaled(conic, PolishedClarabel().solve_conic, settings, self.program.negligible, size)
        if attempt.z is None:
            return Answer(replace(attempt, x=None))
        z, added = own.split_multipliers(attempt.z)
        *blocks, rest = np.split(added, np.cumsum([len(rows.h) for rows in self._rows], dtype=int))
        value, x = (np.nan, None) if attempt.x is None else (conic.objective(attempt.x), attempt.x[: own.size])
        return Answer(replace(attempt, x=x, z=z), value, blocks, dict(zip(self._caps, rest.tolist(), strict=False)))

    def _dense(self, start: Array, size: float, settings: Settings) -> Answer | None:
        program, conic = self.program, self.program.conic
        d, zero = program.design.size, conic.cones.zero
        used = np.delete(np.arange(conic.size), program.loss_columns)
        H, A = conic.P.toarray()[np.ix_(used, used)], conic.A.toarray()[:, used]
        if self.hessian is not None:
            H[:d, :d] += self.hessian
        norms = np.abs(A).max(axis=1, initial=0.0)
        norms[norms == 0] = 1.0
        A, b = A / norms[:, None], conic.b / norms
        order = sorted(range(len(self._rows)), key=lambda k: self._rows[k].term is None)  # priced rows go first
        blocks = [self._rows[k] for k in order]
        ends = np.cumsum([len(rows.h) for rows in blocks], dtype=int)
        G = np.zeros((sum(len(rows.h) for rows in blocks) + len(b) - zero, len(used)))
        *parts, users = np.split(G, ends)
        users[:] = A[zero:]
        for part, rows in zip(parts, blocks, strict=True):
            part[:, :d] = rows.G.toarray() if sp.issparse(rows.G) else rows.G
        prices = np.concatenate([[], *((rows.term.price or 0.0) * rows.weights for rows in blocks if rows.term)])
        h = np.concatenate([*(rows.h for rows in blocks), b[zero:]])
        qp = DenseProgram(H, self.costs[used], self.constant, G, h, prices, A[:zero], b[:zero])
        size = size or np.abs(qp.c).max() or H.diagonal().max() or 1.0
        if (found := solve_dense(qp, start[used], size, program.negligible, settings)) is None:
            return None
        x, (*multipliers, z) = np.zeros(conic.size), np.split(found[2], ends)
        x[used] = found[0]
        attempt = Candidate(Outcome.SOLVED, "converged", x, np.append(found[1], z) / norms)
        return Answer(attempt, qp.objective(found[0]), [multipliers[k] for k in np.argsort(order)])

    def _conic(self) -> ConicProgram:
        """With slack variables. Its added rows are the blocks, then the caps, then the slacks' signs."""
        own, d = self.program.conic, self.program.design.size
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
                paid = caps[rows.term.column] if rows.term.price is None else costs
                paid[first : (first := first + len(rows.h))] = rows.weights * (rows.term.price or 1.0)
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
