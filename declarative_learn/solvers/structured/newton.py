"""Newton's method under the user's constraints.

Each step replaces the smooth losses by their quadratic model and solves that exactly. A loss inside a
constraint is linearised there, and its curvature joins the objective at the constraint's last price.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...core.compiled import LossTerm, RowProgram
from ...core.losses import is_smooth
from ...core.types import Array
from ..base import Attempt, Outcome, Settings
from ..scaling import solve_scaled
from .direct import solve_precisely
from .submodel import Submodel
from .working_set import BoundRows, HingeRows


@dataclass(frozen=True)
class Iterate:
    x: Array
    scores: Array
    feasible: bool  # for every constraint but the caps on smooth losses
    prices: dict[int, float] = field(default_factory=dict)  # of capped losses, by column
    steps: int = 0

    @staticmethod
    def origin(program: RowProgram) -> Iterate:
        conic = program.conic
        free = not conic.cones.distance_outside(conic.b).any() and not (program.bounds.lower > 0).any()
        return Iterate(np.zeros(program.conic.size), np.zeros(program.design.n_rows), feasible=free)


class Newton:
    def __init__(
        self,
        program: RowProgram,
        settings: Settings,
        bounds: BoundRows | None,
        hinges: Sequence[HingeRows] = (),
    ) -> None:
        self._program, self._settings = program, settings
        self._working: list[BoundRows | HingeRows] = [*hinges, *([bounds] if bounds else [])]
        self._smooth = [term for term in program.losses if is_smooth(term.loss)]
        self._capped = [term for term in self._smooth if term.price is None]
        self._priced = replace(program, losses=tuple(term for term in program.losses if term.price is not None))
        only_theta = program.conic.size == program.design.size + len(program.losses)
        has_rows = len(program.conic.b) or self._working or self._capped
        self._unconstrained = only_theta and bool(self._smooth) and not has_rows

    def descend(self, start: Iterate, precision: float, max_steps: int) -> tuple[Iterate, Attempt]:
        """Step until the model promises less than `precision` of the objective. The attempt has the multipliers."""
        here = start
        for _ in range(max_steps):
            objective = self.objective(here.x, here.scores)
            size = max(abs(objective), self._program.negligible) if self._program.losses or here.steps else 0.0
            attempt, goal, promised = self._model_optimum(here, size, precision)
            if goal is None:
                return here, attempt
            if not self._smooth:
                return goal, attempt
            if not here.feasible:
                here = goal
                continue
            merit = self._merit_along(here, goal)
            current = merit(0.0)
            gain = current - promised
            self._settings.report(f"step {goal.steps:>3}  objective {objective:<18.12g}  promised gain {gain:.1e}")
            if gain <= precision * size and self._caps_hold(goal):
                return goal, attempt
            # A gain this small is lost in the merit's rounding, and the model is exact enough by then.
            length = 1.0 if gain <= 1e-10 * size else _step_length(merit, current, gain, self._unconstrained)
            if length == 0:
                return here, replace(attempt, own_status="no further descent")
            x, scores = (
                here.x + length * (goal.x - here.x),
                here.scores + length * (goal.scores - here.scores),
            )
            here = replace(goal, x=x, scores=scores)
            if self._settings.expired:
                return here, replace(attempt, outcome=Outcome.LIMIT, own_status="time limit")
        return here, replace(attempt, outcome=Outcome.FAILED, own_status="iteration limit")

    def objective(self, x: Array, scores: Array) -> float:
        return self._program.conic.objective(self._priced.tightened(x, scores))

    def _caps_hold(self, point: Iterate) -> bool:
        totals = ((term.total(point.scores), point.x[term.column]) for term in self._capped)
        return all(total - cap <= 1e-9 * abs(total) for total, cap in totals)

    def _merit_along(self, here: Iterate, goal: Iterate) -> Callable[[float], float]:
        move, score_move = goal.x - here.x, goal.scores - here.scores

        def merit(length: float) -> float:
            x, scores = here.x + length * move, here.scores + length * score_move
            excess = (goal.prices[t.column] * max(t.total(scores) - x[t.column], 0.0) for t in self._capped)
            return self.objective(x, scores) + 2 * sum(excess)

        return merit

    def _quadratic_model(self, here: Iterate, size: float) -> Submodel:
        design, model = self._program.design, Submodel(self._program)
        if not self._smooth:
            return model
        theta, curvature = here.x[: design.size], np.zeros(design.n_rows)
        for term in self._smooth:
            margins, total = term.signs * here.scores, term.total(here.scores)
            gradient = design.combine(term.weights * term.signs * term.loss.derivative(margins))
            model.stand_in(term, gradient, total - gradient @ theta)
            curvature += self._price(term, here, size) * term.weights * term.loss.curvature(margins)
        hessian = design.gram(curvature)
        # A trace of damping, for directions that no row curves: constant or collinear columns, an empty band.
        # The step into the constraints is taken whole, with no line search, so it is damped far more.
        damping = (1e-10 if here.feasible else 1e-1) * size / max(float(theta @ theta), 1.0)
        hessian[np.diag_indices_from(hessian)] += 1e-12 * hessian.diagonal() + damping
        model.add_curvature(hessian, theta)
        return model

    def _price(self, term: LossTerm, here: Iterate, size: float) -> float:
        if term.price is not None:
            return term.price
        return here.prices.get(term.column, max(size, 1e6 * self._program.negligible) / term.weights.sum())

    def _model_optimum(self, here: Iterate, size: float, precision: float) -> tuple[Attempt, Iterate | None, float]:
        program, base = self._program, self._quadratic_model(here, size)
        if self._unconstrained:
            return self._cholesky_step(here, base)
        steps = here.steps
        while True:
            model, steps = base.copy(), steps + 1
            for rows in self._working:
                rows.add_to(model)
            conic = model.conic()
            attempt = solve_scaled(conic, solve_precisely, self._settings, program.negligible, size)
            if attempt.outcome is Outcome.UNBOUNDED and sum(rows.widen() for rows in self._working):
                continue
            if attempt.z is None:
                return attempt, None, np.nan
            z, added = program.conic.split_multipliers(attempt.z)
            for rows in self._working:
                rows.read(added, model)
            attempt = replace(attempt, z=z)
            if attempt.x is None or attempt.outcome is Outcome.LIMIT:
                return attempt, None, np.nan
            scores, promised = (
                program.design.scores(attempt.x[: program.design.size]),
                conic.objective(attempt.x),
            )
            allowance = precision * max(abs(promised), program.negligible)
            if self._working:
                self._settings.report(f"step {steps:>3}  relaxation {promised:<17.12g}  rows {len(added)}")
            if not sum(rows.tighten(scores, allowance) for rows in self._working):
                prices = {column: float(added[row][0]) for column, row in model.cap_rows.items()}
                return (
                    attempt,
                    Iterate(attempt.x[: program.conic.size], scores, True, prices, steps),
                    promised,
                )
            if self._settings.expired:
                return Attempt(Outcome.LIMIT, "time limit"), None, np.nan
            if not program.losses:
                size = max(abs(promised), program.negligible)

    def _cholesky_step(self, here: Iterate, model: Submodel) -> tuple[Attempt, Iterate | None, float]:
        design = self._program.design
        system = model.hessian + self._program.conic.P[: design.size, : design.size].toarray()
        costs, theta = model.costs[: design.size], here.x[: design.size]
        try:
            move = -cho_solve(cho_factor(system), system @ theta + costs)
        except (np.linalg.LinAlgError, ValueError):
            return Attempt(Outcome.FAILED, "singular Hessian"), None, np.nan
        x = here.x.copy()
        x[: design.size] += move
        promised = self.objective(here.x, here.scores) - 0.5 * move @ system @ move
        goal = Iterate(x, design.scores(x[: design.size]), True, steps=here.steps + 1)
        return Attempt(Outcome.SOLVED, "converged", z=np.zeros(0)), goal, promised


def _step_length(merit: Callable[[float], float], current: float, gain: float, may_overshoot: bool) -> float:
    """Backtrack by fitting parabolas; where nothing forbids it, go further while that pays."""
    length, value = 1.0, merit(1.0)
    if may_overshoot and current - value > 1.2 * gain:
        while length < 64 and (further := merit(2 * length)) < value:
            length, value = 2 * length, further
        return length
    for _ in range(40):
        if current - value >= 0.25 * length * gain:
            return length
        slope = 2 * gain * length
        length *= np.clip(slope / (2 * (value - current + slope)), 0.05, 0.6) if np.isfinite(value) else 0.05
        value = merit(length)
    return 0.0
