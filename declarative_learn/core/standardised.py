"""From a lowered statement to the standardised variables that solvers work in, and back."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from .compiled import RowProgram
from .conic import ConicProgram, rescaled, widened
from .lowered import Lowered, Multipliers
from .process import cached_property
from .row_bounds import RowBounds
from .types import Array


class Compiled:
    """`program` has the rows of `lowered`, over theta and then the helpers, each in its natural unit."""

    def __init__(self, lowered: Lowered) -> None:
        self.lowered, self.statement = lowered, lowered.statement
        self._units = lowered.units[: lowered.own_size]

    @cached_property
    def program(self) -> RowProgram:
        lowered, data = self.lowered, self.statement.data
        return RowProgram(self._standardised(lowered.conic), data.design, lowered.losses, lowered.bounds, data.weights)

    def with_bounds(self, bounds: RowBounds) -> Self:
        other = copy.copy(self)
        other.lowered, other.program = self.lowered.with_bounds(bounds), replace(self.program, bounds=bounds)
        return other

    def to_stated(self, x: Array) -> Array:
        """w, b and the helpers."""
        design, own = self.statement.data.design, x * self._units
        own[design.n_features : design.size] -= design.center @ own[: design.n_features]
        return own

    def stated_multipliers(self, found: Multipliers) -> Multipliers:
        return found

    def _standardised(self, conic: ConicProgram) -> ConicProgram:
        design, units, unit = self.statement.data.design, self._units, self.lowered.score_unit
        d = design.n_features
        mentions_b = design.intercept and (conic.c[d] or d in conic.A.indices or d in conic.P.indices)
        if not mentions_b and not self.lowered.row_maps:
            P, A = rescaled(conic.P, units, units), rescaled(conic.A, np.ones(len(conic.b)), units)
            return replace(conic, P=P, c=conic.c * units, A=A)
        own = sp.diags_array(units, format="csr")
        if design.intercept:
            centring = -design.center * units[:d], (np.full(d, d), np.arange(d))
            own = own + sp.csr_array(centring, shape=own.shape)
        of_rows = [widened(unit * each.matrix(design), len(units)) for each in self.lowered.row_maps]
        T = sp.vstack([own, *of_rows], format="csr")
        return replace(conic, P=sp.csr_array(T.T @ conic.P @ T), c=conic.c @ T, A=sp.csr_array(conic.A @ T))
