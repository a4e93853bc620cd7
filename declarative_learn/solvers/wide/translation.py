"""From a `Problem` to the wide methods' `WideProblem`, and from their answer back to an `Candidate`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ...common.process import cached_property
from ...common.types import Array, Matrix
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...numerics.conic import rescaled, row_max
from .problem import Estimate, Terms, WidePenalty, WideProblem

_MAX_FLAT_HELPERS = 200  # each is a direction that nothing curves, and products with X find those slowly
_WORDS = {Outcome.SOLVED: "converged", Outcome.LIMIT: "time limit", Outcome.FAILED: "too slow to converge"}


class Translation:
    """Sorts the conic rows into bounds on one variable, pairs that write out an L1 term, and general rows."""

    def __init__(self, program: Problem) -> None:
        self.program = program
        conic, design, self._stated = program.conic, program.design, program.penalty
        self._curvature, self._helpers = (
            conic.curvature,
            np.setdiff1d(np.flatnonzero(program.is_helper), self._stated.epigraphs),
        )
        # Our intercept is not theta's, so a bound on that is a general row.
        self._boxes = np.flatnonzero((self._stated.box_variables != design.n_features) | (not design.intercept))
        is_general = np.isfinite(conic.b)
        is_general[np.concatenate([self._stated.box_rows[self._boxes], self._stated.above, self._stated.below])] = False
        self._general = np.flatnonzero(is_general)

    def refusal(self) -> str | None:
        program, conic, design = self.program, self.program.conic, self.program.design
        if not program.losses and not len(program.bounds):
            return "the program has no row terms"
        if not conic.is_polyhedral:
            return "a constraint or penalty is not linear or quadratic"
        for term in program.losses:
            if term.coefficient is None or term.coefficient < 0:
                return "a loss stands in a constraint"
            if not (term.loss.is_smooth or term.loss.is_kinked or term.loss.has_joint_kinks):
                return "a loss gives no curvature"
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
        if not isinstance(X, np.ndarray):
            return X, center
        # Dense rows share a large common part, which slows both methods unless it is taken off.
        return np.ascontiguousarray(X - center if center.any() else X, np.float64), np.zeros(len(center))

    def _ours(self, values: Array, no_intercept: float = 0.0) -> Array:
        """From one value for each conic variable to one for each of ours."""
        design = self.program.design
        intercept = values[design.n_features] if design.intercept else no_intercept
        return np.concatenate([values[: design.n_features], [intercept], values[self._helpers]])

    @cached_property
    def problem(self) -> WideProblem:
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
        l1 = self._ours(self._stated.l1) * units if len(self._stated.under) else np.zeros(len(units))
        self._place = np.arange(conic.size)
        self._place[self._helpers] = np.arange(d + 1, len(units))
        (part := conic.A[self._general]).eliminate_zeros()
        G = sp.csr_array((part.data, self._place[part.indices], part.indptr), shape=(part.shape[0], len(units)))
        G, unit_sizes = rescaled(G, -np.ones(G.shape[0]), units), row_max(G)
        if G.nnz and center.any():
            G = sp.csr_array(G + G[:, [d]] @ sp.csr_array(np.append(center, np.zeros(len(units) - d))[None]))

        low, high = (self._ours(each) / units for each in self._stated.box())
        low[d], high[d] = (-np.inf, np.inf) if design.intercept else (0.0, 0.0)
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
        penalty = WidePenalty(curvature, cost, l1, low, high)
        terms = self._terms(levels, is_equality, sizes)
        return WideProblem(X, G, penalty, terms, units, conic.constant, program.negligible)

    def _terms(self, levels: Array, is_equality: Array, sizes: Array) -> Terms:
        """The general rows, the row bounds, then each loss."""
        program, bounds = self.program, self.program.bounds
        general_rows = program.design.n_rows + np.arange(len(levels))
        bound_sizes = np.where(bounds.lower == 0, 1.0, np.maximum(np.abs(bounds.lower), 1e-6))
        parts: list[tuple[Array | float, ...]] = [
            (general_rows, 1.0, levels, np.where(is_equality, -np.inf, 0.0), np.inf, sizes),
            (bounds.rows, bounds.signs, bounds.lower, 0.0, np.inf, bound_sizes),
        ]
        self._spans, start, smooth = [], len(levels) + len(bounds), []
        for whole in program.losses:
            term = whole[rows := np.flatnonzero((whole.coefficient or 0.0) * whole.weights)]
            weights, curve, span = (
                (whole.coefficient or 0.0) * term.weights,
                term.loss,
                slice(start, start := start + len(rows)),
            )
            if curve.is_kinked:
                parts.append((rows, term.signs, term.levels, curve.low * weights, curve.high * weights, 1.0))
            else:
                parts.append((rows, term.signs, 0.0, 0.0, weights, 1.0))
                constants = tuple(term.signs * each for each in term.constants)
                smooth.append((replace(term, weights=weights, signs=np.ones(len(rows)), constants=constants), span))
            self._spans.append((term, span))
        rows, signs, levels, floors, caps, sizes = map(
            np.concatenate, zip(*(np.broadcast_arrays(*part) for part in parts), strict=True)
        )
        return Terms(rows, signs, levels, floors, caps, sizes, tuple(smooth))

    def candidate(self, found: Estimate) -> Candidate:
        program, problem, conic, design = self.program, self.problem, self.program.conic, self.program.design
        if found.outcome is Outcome.FAILED and not np.abs(found.v).max() < 1e100:
            return Candidate(found.outcome, _WORDS[found.outcome], iterations=found.steps)
        v, alpha, d, terms = found.v, found.alpha, design.n_features, problem.terms
        x, z = np.zeros(conic.size), np.zeros(len(conic.b))
        margins = found.measured.margins if found.measured else problem.margins(v)
        x[:d], x[self._helpers] = v[:d] * design.scale, v[d + 1 :]
        x[d : design.size] = v[d] + self._data[1] @ v[:d]
        x[self._stated.epigraphs] = self._stated.slopes * np.abs(x[self._stated.under])
        slopes = {}
        for term, span in self._spans:
            x[term.column] = term.total(term.signs * margins[span])
            if not term.loss.is_smooth:
                shares = alpha[span] / ((term.coefficient or 0.0) * term.weights)
                slopes[term.column] = -np.bincount(terms.rows[span], shares, design.n_rows)
        z[self._general] = alpha[: len(self._general)]
        if len(self._boxes) or len(self._stated.epigraphs):
            self._kink_multipliers(v, (found.measured or problem.measure(v, alpha, margins)).force, z)
        on_bounds = alpha[len(self._general) :][: len(program.bounds)]
        return Candidate(found.outcome, _WORDS[found.outcome], x, z, on_bounds, slopes, found.steps)

    def _kink_multipliers(self, v: Array, force: Array, z: Array) -> None:
        """Share the force on each variable between its L1 term and its bounds."""
        penalty, under = self.problem.penalty, self._stated.under

        def by_l1(variables: Array) -> Array:
            l1 = penalty.l1[variables]
            return np.where(v[variables] == 0, np.clip(force[variables], -l1, l1), np.sign(v[variables]) * l1)

        tilt, cost = by_l1(under) / penalty.l1[under], self.program.conic.c[self._stated.epigraphs]
        z[self._stated.above], z[self._stated.below] = (
            cost * (1 + tilt) / 2 / self._stated.on_epigraphs[0],
            cost * (1 - tilt) / 2 / self._stated.on_epigraphs[1],
        )
        # On each side, one of the rows that set a variable's limit carries the multiplier.
        boxes, (limits, floors, caps), (low, high) = self._stated, self._stated.box_limits, self._stated.box()
        for side, sets, ends in ((1.0, caps, high), (-1.0, floors, low)):
            rows = self._boxes[(sets & (limits == ends[boxes.box_variables]))[self._boxes]]
            rows = rows[np.unique(boxes.box_variables[rows], return_index=True)[1]]
            variables = self._place[boxes.box_variables[rows]]
            by_bounds = penalty[variables].resistance(v[variables], force[variables]) - by_l1(variables)
            factors = boxes.box_factors[rows] * self.problem.units[variables]
            z[boxes.box_rows[rows]] += side * np.maximum(side * by_bounds, 0.0) / factors
