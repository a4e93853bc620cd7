"""From a `RowProgram` to the wide methods' `Problem`, and from their answer back to an `Attempt`."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ...core.absolute_values import absolute_values
from ...core.compiled import RowProgram
from ...core.conic import rescaled, row_max
from ...core.losses import Hinge, is_smooth
from ...core.process import cached_property
from ...core.types import Array, Matrix
from ..base import Attempt, Outcome
from .problem import Estimate, Penalty, Problem, Terms

_MAX_FLAT_HELPERS = 200  # each is a direction that nothing curves, and products with X find those slowly
_WORDS = {Outcome.SOLVED: "converged", Outcome.LIMIT: "time limit", Outcome.FAILED: "too slow to converge"}


class Reading:
    """Sorts the conic rows into bounds on one variable, pairs that write out an L1 term, and general rows."""

    def __init__(self, program: RowProgram) -> None:
        self.program = program
        conic = program.conic
        self._A = A = conic.A.copy()
        A.eliminate_zeros()
        self._curvature, counts = conic.curvature, np.diff(A.indptr)
        is_helper = np.arange(conic.size) >= program.design.size
        is_helper[[term.column for term in program.losses]] = False
        self._l1 = absolute_values(conic, program.design, program.losses)
        is_helper[self._l1.epigraphs] = False
        self._helpers = np.flatnonzero(is_helper)

        is_single = counts == 1
        if program.design.intercept:  # our intercept is not theta's, so a bound on that is a general row
            is_single[is_single] = A.indices[A.indptr[:-1][is_single]] != program.design.n_features
        self._singles, is_general = np.flatnonzero(is_single), ~is_single
        is_general[self._l1.above] = is_general[self._l1.below] = False
        self._general = np.flatnonzero(is_general & np.isfinite(conic.b))

    def refusal(self) -> str | None:
        program, conic, design = self.program, self.program.conic, self.program.design
        if not program.losses and not len(program.bounds):
            return "the program has no row terms"
        if not conic.is_polyhedral:
            return "a constraint or penalty is not linear or quadratic"
        for term in program.losses:
            if term.price is None or term.price < 0:
                return "a loss stands in a constraint"
            if not (is_smooth(term.loss) or isinstance(term.loss, Hinge)):
                return f"the loss {term.loss.name!r} gives no curvature"
        if not conic.is_separable:
            return "the penalty couples variables"
        if design.intercept and self._curvature[design.n_features] and self._data[1].any():
            return "the penalty couples variables"
        if np.count_nonzero(self._curvature[self._helpers] == 0) > _MAX_FLAT_HELPERS:
            return f"the program has more than {_MAX_FLAT_HELPERS} unpenalised helper variables"
        return None

    @cached_property
    def _data(self) -> tuple[Matrix, Array]:
        """The rows, and the centre that our intercept takes in: it is theta's, less centre @ w."""
        X, center = self.program.design.with_center()
        if sp.issparse(X):
            return X.astype(np.float64, copy=False), center
        # Dense rows share a large common part, which slows both methods unless it is taken off.
        return np.ascontiguousarray(X - center if center.any() else X, np.float64), np.zeros(len(center))

    def _ours(self, values: Array, no_intercept: float = 0.0) -> Array:
        """From one value for each conic variable to one for each of ours."""
        design = self.program.design
        intercept = values[design.n_features] if design.intercept else no_intercept
        return np.concatenate([values[: design.n_features], [intercept], values[self._helpers]])

    @cached_property
    def problem(self) -> Problem:
        program, conic, design = self.program, self.program.conic, self.program.design
        (X, center), d = self._data, design.n_features
        units = np.concatenate([design.scale, np.ones(1 + len(self._helpers))])
        curvature, cost = self._ours(self._curvature), self._ours(conic.c) * units
        if not conic.c.any() and not curvature.any():  # of all feasible points, ask for the shortest
            # Standardising would make the rarest words of sparse data the cheapest to use.
            curvature[:d] = units[:d] ** -2 if design.is_sparse else 1.0
        curvature *= units * units
        if cost[d]:
            cost[:d] += cost[d] * center
        l1 = np.bincount(
            self._l1.under, conic.c[self._l1.epigraphs] * self._l1.slopes * units[self._l1.under], len(units)
        )

        self._place = np.empty(conic.size, int)
        self._place[: design.size] = np.arange(design.size)
        self._place[self._helpers] = np.arange(d + 1, len(units))
        part = self._A[self._general]
        G = sp.csr_array((part.data, self._place[part.indices], part.indptr), shape=(part.shape[0], len(units)))
        G, unit_sizes = rescaled(G, -np.ones(G.shape[0]), units), row_max(G)
        if G.nnz and center.any():
            G = sp.csr_array(G + G[:, [d]] @ sp.csr_array(np.append(center, np.zeros(len(units) - d))[None]))

        low, high = self._limits(units)
        is_equality = self._general < conic.cones.zero
        levels = -conic.b[self._general]
        if len(self._helpers):
            # A free helper that only loosens its rows, as t does in |x| <= t <= bound, may as well be at its bound.
            entries = G.tocoo()
            tightens = np.bincount(entries.col, (entries.data < 0) | is_equality[entries.row], len(units)) > 0
            loose = ~tightens & (np.arange(len(units)) > d) & (cost == 0) & (curvature == 0) & (high < np.inf)
            low[loose] = np.maximum(low, high)[loose]
            constants = np.abs(levels - G @ np.where(low == high, low, 0.0))
        else:
            constants = np.abs(levels)
        sizes = np.minimum(unit_sizes, row_max(G))
        sizes = np.where(constants > 0, np.maximum(constants, 1e-6 * sizes), np.where(sizes > 0, sizes, 1.0))
        penalty = Penalty(curvature, cost, l1.astype(np.float64, copy=False), low, high)
        terms = self._terms(levels, is_equality, sizes)
        return Problem(X, G, penalty, terms, units, conic.constant, program.negligible)

    def _limits(self, units: Array) -> tuple[Array, Array]:
        conic, design, starts = self.program.conic, self.program.design, self._A.indptr[self._singles]
        variable = self._place[self._A.indices[starts]]
        factor = self._A.data[starts] * units[variable]
        limit, is_equality = conic.b[self._singles] / factor, self._singles < conic.cones.zero
        low, high = np.full(len(units), -np.inf), np.full(len(units), np.inf)
        caps, floors = is_equality | (factor > 0), is_equality | (factor < 0)
        np.minimum.at(high, variable[caps], limit[caps])
        np.maximum.at(low, variable[floors], limit[floors])
        if not design.intercept:
            low[design.n_features] = high[design.n_features] = 0.0
        # For each side, one of the rows that set a variable's limit: it will carry the multiplier.
        self._holders = []
        for side, sets in ((1.0, caps & (limit == high[variable])), (-1.0, floors & (limit == low[variable]))):
            chosen = np.flatnonzero(sets)[np.unique(variable[sets], return_index=True)[1]]
            self._holders.append((side, self._singles[chosen], variable[chosen], factor[chosen]))
        return low, high

    def _terms(self, levels: Array, is_equality: Array, sizes: Array) -> Terms:
        """The general rows, the row bounds, then each loss."""
        program, bounds = self.program, self.program.bounds
        general_rows = program.design.n_rows + np.arange(len(levels))
        bound_sizes = np.where(bounds.lower == 0, 1.0, np.maximum(np.abs(bounds.lower), 1e-6))
        parts: list[tuple[Array | float, ...]] = [
            (general_rows, 1.0, levels, np.where(is_equality, -np.inf, 0.0), np.inf, sizes),
            (bounds.rows, bounds.signs, bounds.lower, 0.0, np.inf, bound_sizes),
        ]
        self._spans, start = [], len(levels) + len(bounds)
        for term in program.losses:
            caps = (term.price or 0.0) * term.weights
            rows, kink = np.flatnonzero(caps), term.loss.kink if isinstance(term.loss, Hinge) else 0.0
            parts.append((rows, term.signs[rows], kink, 0.0, caps[rows], 1.0))
            self._spans.append((term, slice(start, start := start + len(rows))))
        rows, signs, levels, floors, caps, sizes = map(
            np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        )
        smooth = tuple((term.loss, span) for term, span in self._spans if not isinstance(term.loss, Hinge))
        return Terms(rows, signs, levels, floors, caps, sizes, smooth)

    def attempt(self, found: Estimate) -> Attempt:
        program, problem, conic, design = self.program, self.problem, self.program.conic, self.program.design
        if found.outcome is Outcome.FAILED and not np.abs(found.v).max() < 1e100:
            return Attempt(found.outcome, _WORDS[found.outcome], iterations=found.steps)
        v, alpha, d, terms = found.v, found.alpha, design.n_features, problem.terms
        x, z = np.zeros(conic.size), np.zeros(len(conic.b))
        margins = found.measured.margins if found.measured else problem.margins(v)
        x[:d], x[self._helpers] = v[:d] * design.scale, v[d + 1 :]
        x[d : design.size] = v[d] + self._data[1] @ v[:d]
        x[self._l1.epigraphs] = self._l1.slopes * np.abs(x[self._l1.under])
        slopes = {}
        for term, span in self._spans:
            x[term.column] = term.weights[terms.rows[span]] @ term.loss.value(margins[span])
            if isinstance(term.loss, Hinge):
                shares = np.minimum(alpha[span] / terms.caps[span], 1.0)
                slopes[term.column] = -np.bincount(terms.rows[span], shares, design.n_rows)
        z[self._general] = alpha[: len(self._general)]
        if len(self._singles) or len(self._l1.epigraphs):
            self._price_kinks(v, (found.measured or problem.measure(v, alpha, margins)).force, z)
        on_bounds = alpha[len(self._general) :][: len(program.bounds)]
        return Attempt(found.outcome, _WORDS[found.outcome], x, z, on_bounds, slopes, found.steps)

    def _price_kinks(self, v: Array, force: Array, z: Array) -> None:
        """Share the force on each variable between its L1 term and its bounds."""
        penalty, under = self.problem.penalty, self._l1.under

        def by_l1(variables: Array) -> Array:
            l1 = penalty.l1[variables]
            return np.where(v[variables] == 0, np.clip(force[variables], -l1, l1), np.sign(v[variables]) * l1)

        tilt, cost = by_l1(under) / penalty.l1[under], self.program.conic.c[self._l1.epigraphs]
        z[self._l1.above], z[self._l1.below] = (
            cost * (1 + tilt) / 2 / self._l1.on_t[0],
            cost * (1 - tilt) / 2 / self._l1.on_t[1],
        )
        for side, rows, variables, factors in self._holders:
            by_bounds = penalty[variables].resistance(v[variables], force[variables]) - by_l1(variables)
            z[rows] += side * np.maximum(side * by_bounds, 0.0) / factors
