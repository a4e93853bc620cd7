"""Newton-CG inside the method of multipliers.

Each round rounds off every kink (hinges, constraints, L1 terms, bounds) about its current multiplier, and
minimises the smooth result. The rounding tightens from round to round. With no kink, this is plain Newton-CG.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from ...common.types import Array
from ...compile.candidate import Outcome
from ..base import Settings
from .linear_system import Joint, LinearSystems
from .problem import Estimate, WideProblem

_MAX_ROUNDS, _STEPS_PER_ROUND, _MAX_PRODUCTS = 100, 50, 30_000
_IDLE_ROUNDS = 15  # without the error halving
_GENERAL = 100.0  # a diagonal understates how firmly the data resist a row over many weights
_STIFFEST = 1e8


def descend(problem: WideProblem, start: Estimate, tol: float, settings: Settings, frugal: bool) -> Estimate:
    """If `frugal`, give up early: another method is at hand."""
    model, systems = _Rounded(problem, start, tol), LinearSystems(problem, settings)
    v, steps, errors = start.v, start.steps, [np.inf]
    for _ in range(_MAX_ROUNDS):
        v, margins, taken = _minimise(problem, model, systems, v, settings)
        (found, alpha), steps = model.advance(v, margins), steps + taken
        seen = problem.measure(found, alpha)
        settings.report(f"step {steps:>6}  objective {seen.objective:<18.12g}  error {seen.error:.1e}")
        if seen.error <= tol or settings.expired:
            return Estimate(found, seen.alpha, steps, Outcome.SOLVED if seen.error <= tol else Outcome.LIMIT)
        errors.append(np.fmin(seen.error * max(abs(seen.objective), problem.negligible), np.inf))
        is_stuck = min(errors[-_IDLE_ROUNDS:]) > 0.5 * min(errors[:-_IDLE_ROUNDS], default=np.inf)
        if is_stuck or not np.isfinite(v).all() or systems.steps > _MAX_PRODUCTS / (6 if frugal else 1):
            break
        if errors[-1] >= 0.1 * errors[-2]:  # stiffer rounds gain more, but each takes more steps
            growth = 8.0 if taken <= 3 else 4.0 if taken <= 12 else 2.0 if taken < _STEPS_PER_ROUND else 0.5
            model.stiffness = min(model.stiffness * growth, _STIFFEST)
    return Estimate(found, seen.alpha, steps)


def _minimise(
    problem: WideProblem, model: _Rounded, systems: LinearSystems, v: Array, settings: Settings
) -> tuple[Array, Array, int]:
    """One round: its end point, the margins there, and the number of steps."""
    model.begin_round()
    margins, fallen, caution, steps = problem.margins(v), 0.0, 0.0, 0
    while steps < _STEPS_PER_ROUND:
        gradient, diagonal, weights, joint = model.derivatives(v, margins)
        move = systems.solve(diagonal + caution * model.natural, weights, joint, -gradient, 0.02)
        gain, shift = -float(gradient @ move), problem.margins(move)
        if not gain > 0 or settings.expired:
            break
        length = _root(model.slope_along(v, margins, move, shift), -gain)
        v, margins, fallen, steps = v + length * move, margins + length * shift, fallen + length * gain, steps + 1
        if not length or (0.7 < length < 1.5 and gain <= max(1e-4 * fallen, 1e-2 * model.unrest(v, margins))):
            break
        # A step that overshoots into a kink is cut short as a whole. Damping shortens only its reckless part.
        if length < 0.3:
            caution = 4 * caution or 0.01 * gain / length / (move @ (model.natural * move))
        elif length > 0.7:
            caution /= 5
    return v, margins, steps


class _Rounded:
    """The augmented Lagrangian, with a faint proximal term for variables that nothing curves."""

    def __init__(self, problem: WideProblem, start: Estimate, tol: float) -> None:
        self._problem, self.stiffness = problem, 1.0
        penalty, terms, X, (n, d) = problem.penalty, problem.terms, problem.X, problem.X.shape
        self._kinked, self._kinks, self._aims = penalty.kinked, penalty[penalty.kinked], terms.aims(tol)
        self._alpha, self._anchor = np.clip(start.alpha, terms.floors, terms.caps), start.v
        force = problem.measure(start.v, self._alpha).force[self._kinked]
        self._resistance = self._kinks.resistance(start.v[self._kinked], force)

        # A natural stiffness for each kink: the force that moves its margin, or its variable, by one.
        typical_entry = np.sqrt(X.data @ X.data / max(X.nnz, 1)) if sp.issparse(X) else problem.units[:d]
        firmness = penalty.curvature[:d] + penalty.l1[:d] * typical_entry
        give = np.divide(1.0, firmness, out=np.zeros(d), where=firmness > 0)
        norms = problem.row_squares(give)
        norms = np.append(np.maximum(norms, 0.1 * norms.mean()), np.zeros(problem.G.shape[0]))
        yielding = norms[terms.rows] + 1 / (terms.caps - terms.floors)
        on_data = np.where(terms.rows < n, 1 / np.where(yielding > 0, yielding, 1.0), 0.0)
        natural = penalty.curvature + problem.column_squares(problem.per_row(on_data)[:n])
        natural[:d] += penalty.l1[:d] * typical_entry
        natural = np.where(natural > 0, natural, problem.units**2)
        norms[n:] = problem.G.power(2) @ np.where(penalty.low < penalty.high, 1 / natural, 0.0)
        self._on_terms = np.where(terms.rows < n, on_data, _GENERAL / np.where(norms > 0, norms, 1.0)[terms.rows])
        self.natural, self._on_kinks = natural, natural[self._kinked]
        self._damping = np.where(penalty.curvature > 0, 0.0, 1e-3 * natural)

    def begin_round(self) -> None:
        """Kinks across a row's several margins are rounded off by their own loss."""
        self._smooth = []
        for term, span in self._problem.terms.smooth:
            if term.loss.has_joint_kinks:
                width = float(np.median(term.weights / self._on_terms[span])) / self.stiffness
                term = replace(term, loss=term.loss.smoothed(width), target=self._alpha[span] / term.weights)
            self._smooth.append((term, span))

    def _multipliers(self, margins: Array) -> Array:
        terms = self._problem.terms
        alpha = np.clip(
            self._alpha + self.stiffness * self._on_terms * (self._aims - margins), terms.floors, terms.caps
        )
        for loss, span in self._smooth:
            alpha[span] = -loss.gradient(margins[span])
        return alpha

    def _held(self, kinked: Array) -> tuple[Array, Array]:
        """Where the L1 terms and bounds would have these variables, and the force with which they resist."""
        stiffness = self.stiffness * self._on_kinks
        shifted = kinked + self._resistance / stiffness
        nearest = self._kinks.nearest(shifted, stiffness)
        return nearest, stiffness * (shifted - nearest)

    def _smooth_gradient(self, v: Array) -> Array:
        penalty = self._problem.penalty
        return penalty.curvature * v + penalty.cost + self._damping / self.stiffness * (v - self._anchor)

    def derivatives(self, v: Array, margins: Array) -> tuple[Array, Array, Array, list[Joint]]:
        """The gradient, and the Hessian as a diagonal, a weight for each row, and what joins a row's margins."""
        problem, terms, kinks = self._problem, self._problem.terms, self._kinks
        alpha, (nearest, resistance) = self._multipliers(margins), self._held(v[self._kinked])
        gradient = self._smooth_gradient(v) - problem.combine(alpha)
        gradient[self._kinked] += resistance
        diagonal = problem.penalty.curvature + self._damping / self.stiffness
        is_held = (nearest == kinks.low) | (nearest == kinks.high) | ((nearest == 0) & (kinks.l1 > 0))
        diagonal[self._kinked] += self.stiffness * self._on_kinks * is_held
        weights = self.stiffness * self._on_terms * ((alpha > terms.floors) & (alpha < terms.caps))
        joint = []
        for loss, span in self._smooth:
            if (q := loss.curvatures(margins[span])).ndim == 2:
                joint.append((terms.rows[span], q[:-1], np.maximum(q.sum(axis=0), 1e-300)))
            weights[span] = q.ravel()[: len(loss.weights)]
        return gradient, diagonal, problem.per_row(weights), joint

    def slope_along(self, v: Array, margins: Array, move: Array, shift: Array) -> Callable[[float], float]:
        first = self._smooth_gradient(v) @ move
        second = move @ ((self._problem.penalty.curvature + self._damping / self.stiffness) * move)
        kinked, kinked_move = v[self._kinked], move[self._kinked]

        def slope(length: float) -> float:
            resisted = self._held(kinked + length * kinked_move)[1] @ kinked_move
            return float(first + length * second + resisted - self._multipliers(margins + length * shift) @ shift)

        return slope

    def unrest(self, v: Array, margins: Array) -> float:
        """What ending the round here would gain in the dual. Solving it far more finely than that is wasted."""
        on_terms, on_kinks = self._multipliers(margins) - self._alpha, self._held(v[self._kinked])[1] - self._resistance
        for term, span in self._problem.terms.smooth:
            on_terms[span] *= term.loss.has_joint_kinks
        return float(on_terms @ (on_terms / self._on_terms) + on_kinks @ (on_kinks / self._on_kinks)) / self.stiffness

    def advance(self, v: Array, margins: Array) -> tuple[Array, Array]:
        """Take the multipliers at v for the next round. Gives them, and v put exactly on its kinks."""
        found = v.copy()
        found[self._kinked], self._resistance = self._held(v[self._kinked])
        self._alpha, self._anchor = self._multipliers(margins), v
        return found, self._alpha


def _root(slope: Callable[[float], float], at_zero: float) -> float:
    """Near where a rising slope crosses 0. Slopes keep their digits long after differences of values have none."""
    low, below, high, above, length = 0.0, at_zero, np.inf, np.inf, 1.0
    for _ in range(60):
        value = slope(length)
        if abs(value) <= -0.02 * at_zero:
            return length
        if value < 0:
            low, below = length, value
        else:
            high, above = length, value
        share = np.clip(below / (below - above), 0.1, 0.9) if np.isfinite(above) and (low or length == 1) else 0.1
        length = 2 * low if high == np.inf else low + share * (high - low)
    return low
