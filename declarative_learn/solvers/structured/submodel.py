"""The small program that stands in for the whole: the user's part, plus a stand-in for each row term."""

from __future__ import annotations

import copy
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ...core.compiled import LossTerm, RowProgram
from ...core.conic import ConicProgram, widened
from ...core.types import Array, Matrix


class Submodel:
    def __init__(self, program: RowProgram) -> None:
        self.program = program
        self.costs = program.conic.c.copy()
        self.constant = program.conic.constant
        self.hessian: Array | None = None
        self._rows: list[tuple[Matrix, Array]] = []
        self.cap_rows: dict[int, slice] = {}  # by loss column
        for term in program.losses:
            if term.price is not None:
                self.costs[term.column] = 0.0

    def copy(self) -> Submodel:
        twin = copy.copy(self)
        twin.costs, twin._rows, twin.cap_rows = self.costs.copy(), list(self._rows), dict(self.cap_rows)
        return twin

    @property
    def size(self) -> int:
        return len(self.costs)

    def add_variables(self, count: int) -> int:
        """Returns the first one's column."""
        self.costs = np.append(self.costs, np.zeros(count))
        return self.size - count

    def add_rows(self, G: Matrix, h: Array) -> slice:
        """Add Gx <= h. Returns their place among the added rows' multipliers."""
        start = sum(len(limits) for _, limits in self._rows)
        self._rows.append((G, h))
        return slice(start, start + len(h))

    def stand_in(self, term: LossTerm, slope: Array, constant: float) -> None:
        """Let slope @ x + constant stand for the term's loss."""
        slope = np.append(slope, np.zeros(self.size - len(slope)))
        if term.price is None:
            slope[term.column] = -1.0
            self.cap_rows[term.column] = self.add_rows(sp.csr_array(slope[None]), np.array([-constant]))
        else:
            self.costs += term.price * slope
            self.constant += term.price * constant

    def add_curvature(self, hessian: Array, theta: Array) -> None:
        """Add ½ (θ - theta)' hessian (θ - theta)."""
        self.hessian = hessian
        bend = hessian @ theta
        self.costs[: len(theta)] -= bend
        self.constant += 0.5 * theta @ bend

    def conic(self) -> ConicProgram:
        conic = self.program.conic.with_variables(self.costs[self.program.conic.size :])
        P = conic.P
        if self.hessian is not None:
            block = sp.csr_array(self.hessian)
            block.resize(P.shape)
            P = P + block
        conic = replace(conic, P=P, c=self.costs, constant=self.constant)
        if not self._rows:
            return conic
        G = sp.vstack([widened(G, self.size) for G, _ in self._rows], format="csr")
        return conic.with_inequalities(G, np.concatenate([h for _, h in self._rows]))
