"""Dual coordinate ascent: one row's multiplier at a time, with each weight clipped to its bounds.

A free intercept would tie all the multipliers together. So it is held near its last value by a proximal term, whose
anchor moves after each sweep: the method of multipliers for Σ y·α = 0.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from ...common.process import alone
from ...common.types import Array
from ...compile.candidate import Outcome
from ..base import Settings
from ..rows import as_rows, read_only
from .class_ascent import ClassState, is_ridge_on_classes
from .problem import Estimate, Measured, WideProblem

_ENTRIES_PER_CALL = 20_000_000  # Ctrl-C and the deadline are seen between calls
_MOST_REPEATS = 30
_FIRST_REVIEW = 30.0  # passes over X
# With more passes than this still to go, Newton's method is quicker. Kinks cost it far more than smooth losses do.
_PATIENCE_SMOOTH, _PATIENCE_KINKED = 150, 1_500


def can_ascend(problem: WideProblem) -> bool:
    """The dual must be known, and smooth: every variable but the intercept is curved or fixed."""
    penalty, flat = problem.penalty, problem.penalty.flat
    curved = ((penalty.low[flat] == penalty.high[flat]) | (flat == problem.X.shape[1])).all()
    is_by_entry = curved and all(term.loss.has_dual_form for term, _ in problem.terms.smooth)
    return bool(is_by_entry) or is_ridge_on_classes(problem)


def ascend(problem: WideProblem, start: Estimate, tol: float, settings: Settings) -> Estimate:
    is_joint = any(term.loss.width > 1 for term, _ in problem.terms.smooth)
    state = ClassState(problem, _ENTRIES_PER_CALL) if is_joint else _State(problem, start, tol)
    rng, everything = np.random.default_rng(0), state.visits
    count = max(len(everything), 1)
    patience = _PATIENCE_SMOOTH if state.is_smooth else _PATIENCE_KINKED
    order, idle, trigger, last = everything.copy(), np.inf, 3 * tol, 0.0
    sweeps, passes, measured_at, review_at = start.steps, 0.0, 0.0, _FIRST_REVIEW
    best = reviewed = np.inf
    while True:
        rng.shuffle(order)
        rough_gap, steepest = state.sweep(order, idle, settings)
        sweeps, passes = sweeps + 1, passes + max(len(order) / count, 0.02)
        order, idle = order[state.gains[order] >= 0], steepest or np.inf
        passes += state.dwell(order, rng, settings) / count
        # The rough gap is that before the sweep. Smooth losses converge steadily enough to tell the gap after it.
        before, last = last, rough_gap / max(np.abs(state.alpha).sum(), 1e-300)
        rough_error = last * (min(last / before, 1.0) if state.is_smooth and before else 1.0)
        is_due = passes >= min(measured_at + max(12, passes / 8), review_at)
        if rough_error > trigger and not is_due and not settings.expired:
            continue
        found, seen = state.measure()
        settings.report(f"sweep {sweeps:>5}  objective {seen.objective:<18.12g}  error {seen.error:.1e}")
        if seen.error <= tol or settings.expired:
            return Estimate(found, seen.alpha, sweeps, Outcome.SOLVED if seen.error <= tol else Outcome.LIMIT, seen)
        # The gap itself, since the relative gap stays near 1 for long where C is large.
        best = min(best, seen.error * max(abs(seen.objective), problem.negligible))
        if passes >= review_at:
            needed = np.log(seen.error / tol) * (passes / 2) / max(np.log(reviewed / best), 1e-9)
            if not needed <= patience or passes > 2 * patience:
                return Estimate(found, state.alpha, sweeps)
            reviewed, review_at = best, 2 * passes
        trigger = rough_error * np.clip(tol / seen.error, 1e-2, 0.7) if rough_error <= trigger else trigger
        passes += 1
        order, idle, measured_at = everything.copy(), np.inf if rough_gap == 0 else idle, passes


def _visits(problem: WideProblem) -> Array:
    """One sweep's terms. The data rows undo most of a general row's step, so that is visited as often as is cheap."""
    X, G = problem.X, problem.G
    repeats = np.clip(min(X.size // max(G.nnz, 1), X.shape[0] // max(G.shape[0], 1)), 1, _MOST_REPEATS)
    return np.repeat(np.arange(len(problem.terms.rows)), np.where(problem.terms.rows < X.shape[0], 1, repeats))


class _State:
    """The multipliers, and the variables that they imply, laid out for `loops.sweep`."""

    def __init__(self, problem: WideProblem, start: Estimate, tol: float) -> None:
        with alone:
            from . import loops

        self._problem, self._loops, self.visits = problem, loops, _visits(problem)
        X, terms, penalty, d = problem.X, problem.terms, problem.penalty, problem.X.shape[1]
        levels, floors, caps = terms.aims(tol), terms.floors.copy(), terms.caps.copy()
        softness, is_logistic, is_smooth = np.zeros(len(caps)), np.zeros(len(caps), bool), np.zeros(len(caps), bool)
        for term, span in terms.smooth:
            is_smooth[span], is_logistic[span], curve = True, term.loss.is_entropy, term.loss
            levels[span], softness[span] = term.levels, curve.bend / term.weights
            floors[span], caps[span] = curve.low * term.weights, curve.high * term.weights
        self.is_smooth, self._is_all_smooth = bool(terms.smooth), bool(is_smooth.all())
        self.alpha, self.gains = np.clip(start.alpha, floors, caps), np.zeros(len(caps))

        inverse = penalty.give.copy()
        common = float(np.median(inverse[: d : d // 100 + 1]))
        is_bent = (inverse > common * (1 + 1e-13)) | (inverse < common * (1 - 1e-13))
        is_bent[penalty.kinked] = is_bent[d:] = True
        if np.count_nonzero(is_bent[:d]) > d / 2:  # then X itself serves as the bent part
            is_bent[:], common = True, 0.0
        bent = np.flatnonzero(is_bent)
        line_of = np.full(len(inverse), -1, np.int32)
        line_of[bent] = np.arange(len(bent))
        rows, count = as_rows(X), np.count_nonzero(bent < d)
        if 0 < count < d:
            bent_rows = read_only(*loops.bent_cells(rows, line_of))
        else:
            bent_rows = rows if count else as_rows(sp.csr_array((X.shape[0], 1)))
        self._rows = rows, bent_rows, as_rows(problem.G)

        norms = loops.row_norms(self._rows[0], inverse)
        self._proximal = 0.0
        if not penalty.curvature[d] and penalty.low[d] < penalty.high[d]:
            inverse[d] = loops.intercept_give(norms, terms.caps[terms.rows < len(norms)].sum())
            self._proximal = 1 / inverse[d]
        norms = np.concatenate([norms + inverse[d], loops.row_norms(self._rows[2], inverse)])[terms.rows]
        self._terms = terms.rows, terms.signs, levels, floors, caps, softness, is_logistic, np.maximum(norms, 1e-100)

        combined = problem.combine(self.alpha) - penalty.cost if self.alpha.any() else -penalty.cost
        self._anchor = start.v[d]
        combined[d] += self._proximal * self._anchor
        part, self._v = penalty[bent], combined * inverse
        self._v[bent] = part.nearest(self._v[bent], 1 / inverse[bent])
        self._table = np.column_stack([combined[bent], inverse[bent], part.l1, part.low, part.high])
        self._variables = self._v, self._table, bent.astype(np.uint32), line_of, common, d
        self._arrays = *self._rows, self._variables, self._terms, self.alpha, self.gains
        self._per_call = max(_ENTRIES_PER_CALL * X.shape[0] // max(X.size, 1), 1)

    def sweep(self, order: Array, idle: float, settings: Settings) -> tuple[float, float]:
        gap = steepest = 0.0
        for start in range(0, len(order), self._per_call):
            part = order[start : start + self._per_call]
            more, slope = self._loops.sweep(*self._arrays, part, idle)
            gap, steepest = gap + more, max(steepest, slope)
            if settings.expired:
                break
        if self._proximal:
            move = self._loops.move_anchor(self._variables, self._proximal, self._anchor)
            self._anchor += move
            gap, steepest = gap + self._proximal * move**2, max(steepest, abs(move))
        return gap, steepest

    def dwell(self, order: Array, rng: np.random.Generator, settings: Settings) -> int:
        """Revisit the few multipliers that make most of the gain, such as those of nearly equal rows, while it pays."""
        gains = self.gains[order]
        usual = gains.sum() / max(len(order), 1)
        if len(busy := order[gains > usual]) < 2 or settings.expired:
            return 0
        draws = rng.random((min(len(order), self._per_call) // len(busy) + 1, len(busy)))
        visits, self._anchor = self._loops.dwell(
            *self._arrays, busy, draws, usual * len(busy), self._proximal, self._anchor
        )
        return visits

    def measure(self) -> tuple[Array, Measured]:
        problem, terms, v = self._problem, self._problem.terms, self._v.copy()
        d = problem.X.shape[1]
        if self._proximal:
            v[d] = self._anchor
        margins = problem.margins(v)
        if self._proximal and self._is_all_smooth:
            # The intercept's slope costs the gap in proportion, not squared. One Newton step removes it.
            slope, curvature = problem.penalty.cost[d], 0.0
            for loss, span in terms.smooth:
                slope += terms.signs[span] @ loss.gradient(margins[span])
                curvature += loss.curvatures(margins[span]).sum()
            if abs(slope) < 0.1 * curvature:
                v[d], margins = v[d] - slope / curvature, margins - terms.signs * slope / curvature
        return v, problem.measure(v, self.alpha, margins)
