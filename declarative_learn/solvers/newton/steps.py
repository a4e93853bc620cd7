"""Newton's method under the user's constraints.

Each step replaces the smooth losses by their quadratic model and solves that exactly. A loss inside a
constraint is linearised there, and its curvature joins the objective at the constraint's last coefficient.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np
from scipy.linalg import lapack

from ...common.process import cached_property
from ...common.types import Array
from ...compile.candidate import Candidate, Outcome
from ...compile.problem import Problem
from ...data.passes import over_rows, per_row
from ...statement.terms import RowTerm
from ..base import Enough, Settings
from .derivatives import TRIAL_LENGTHS, Curvature, Evaluation, Line, evaluate, totals_along
from .submodel import Submodel
from .working_set import BoundRows, KinkRows

FIRST_WIDTH = 2.0  # of the band over which kinks are smoothed; at theta = 0 every row is then in it


@dataclass(frozen=True)
class Iterate:
    x: Array
    scores: Array
    feasible: bool  # for every constraint but the caps on smooth losses
    coefficients: dict[int, float] = field(default_factory=dict)  # of capped losses, by column
    steps: int = 0
    evaluation: Evaluation | None = None
    hessian: Array | None = None  # of the smooth losses, somewhere near
    width: float = FIRST_WIDTH  # of the band to begin with, from here

    @staticmethod
    def origin(problem: Problem) -> Iterate:
        conic = problem.conic
        holds = not len(conic.b) or not conic.cones.distance_outside(conic.b).any()
        feasible = holds and not problem.bounds.excludes_origin
        return Iterate(np.zeros(conic.size), per_row(lambda design: np.zeros(design.n_rows), problem.design), feasible)


class Newton:
    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        bounds: BoundRows | None,
        hinges: Sequence[KinkRows] = (),
    ) -> None:
        self._problem, self._settings = problem, settings
        self._hinges = hinges
        self._working: list[BoundRows | KinkRows] = [*hinges, *([bounds] if bounds else [])]
        self._smooth = [term for term in problem.losses if term.loss.is_smooth]
        self._capped = [term for term in self._smooth if term.coefficient is None]
        self._unconstrained = problem.has_only_losses and bool(self._smooth) and not self._working
        self._noise = max((term.loss.noise for term in self._smooth), default=0.0)
        self._curvature = Curvature(problem, None, not self._capped)
        self._rough_from: Array | None = None  # once a step has been cut short, the scores where the next starts
        self._stride = np.inf  # about the most that a step may move one weight
        self._leads_up = True  # to another run, so its steps are rough, and its last gradient is of no use

    def descend(
        self, start: Iterate, precision: float, max_steps: int, exact_hessians: bool = False, leeway: float = 0.0
    ) -> tuple[Iterate, Candidate]:
        """Step until the model promises less than `precision` of the objective. The candidate has the multipliers.

        A step that gains what it promised leaves little to gain, so it is the last even at `leeway` times as much.
        """
        design, last, is_sliding = self._problem.design, None, False
        is_settled = self._leads_up = exact_hessians
        may_approximate = not (exact_hessians or self._capped or self._working)
        self._curvature = curvature = Curvature(self._problem, start.hessian, may_approximate)
        self._rough_from, self._stride = None, np.inf
        is_evaluated = start.evaluation is not None and start.evaluation.losses is self._problem.losses
        here = start if is_evaluated else self._ready(replace(start, evaluation=None))
        objective = self.objective(here.x, here.scores)
        for _ in range(max_steps):
            if objective < self._settings.enough and here.feasible and self._caps_hold(here, 0.0):
                raise Enough
            size = max(abs(objective), self._problem.negligible) if self._problem.losses or here.steps else 0.0
            theta, slopes, hessian = here.x[: design.size], self._slopes(here), None
            gradient = self._gradient(slopes)
            if last is not None:
                candidate, move, change = last[0], theta - last[1], gradient - last[2]
                if not is_sliding and self._is_negligible(change - last[3].dot(move), theta, 25 * precision * size):
                    return here, candidate
                curvature.update(move, change)
            elif self._unconstrained:  # as where a path has all but stopped moving
                bend = self._problem.conic.bend(here.x)[: design.size]
                if self._is_negligible(gradient + bend, theta, 25 * precision * size):
                    return here, _converged()
            if self._smooth:
                hessian = _damped(undamped := self._hessian(here, size), theta, size, here.feasible)
            if self._unconstrained and hessian is not None:
                candidate, goal, promised = self._cholesky_step(here, objective, gradient, hessian)
            else:
                candidate, goal, promised = self._model_optimum(
                    self._model(here, slopes, hessian), here, size, precision
                )
            if goal is None:
                return here, candidate
            if not self._smooth:
                return goal, candidate
            goal, last = self._ready(replace(goal, hessian=undamped)), None
            if not here.feasible:
                here, curvature.matrix, objective = goal, None, self.objective(goal.x, goal.scores)
                continue
            line = cache(partial(self._between, here, goal))
            merit = cache(partial(self._merit, line, goal))
            current = merit(0.0) if self._capped else objective
            gain = current - promised
            self._settings.report(f"step {goal.steps:>3}  objective {objective:<18.12g}  promised gain {gain:.1e}")
            is_trusted = curvature.is_exact or precision > 1e-5 or gain <= 1e-16 * size
            is_sliding = gain > 1e-16 * size and self._slides(here, goal)
            if gain <= precision * size and is_trusted and not is_sliding and self._caps_hold(goal, precision):
                # A leftover gradient weakens the bound where nothing curves, so look at that once.
                if is_settled or self._capped or gain <= 1e-16 * size:
                    return goal, candidate
                is_settled, gain = True, 0.0
            # A gain this small is lost in the merit's rounding, and the model is exact enough by then.
            if gain <= self._noise * size:
                length = 1.0
            elif design.access.has_latency:
                length = 1.0 if is_enough(current, merit(1.0), 1.0, gain) else self._best_trial(here, goal, current)
            else:
                length = step_length(merit, current, gain, may_overshoot=self._unconstrained)
            if length == 0 and curvature.is_exact:
                return here, replace(candidate, own_status="no further descent")
            if length == 1 and gain < leeway * precision * size and abs(current - merit(1.0) - gain) < 0.2 * gain:
                return goal, candidate
            if self._leads_up and length < 0.2:  # as when no row of a rare column lies in the band, to hold its weight
                self._stride = min(term.loss.band or np.inf for term in self._smooth)
            curvature.stepped(gain, length, size)
            if length == 1 and not self._capped and hessian is not None:
                last = candidate, theta, gradient, hessian
            here = line(length)
            objective = self.objective(here.x, here.scores) if self._capped else merit(length)
            if design.access.has_latency and (length < 1 or self._rough_from is not None):
                self._rough_from = here.scores
            if self._settings.expired:
                return here, replace(candidate, outcome=Outcome.LIMIT, own_status="time limit")
        return here, replace(candidate, outcome=Outcome.FAILED, own_status="iteration limit")

    def step_by(self, here: Iterate, gradients: Sequence[Array], curvatures: Sequence[Array]) -> Iterate:
        """The best of none, half and all of the step that these give. Each smooth loss has one for each score."""
        problem, objective = self._problem, self.objective(here.x, here.scores)
        slopes, size = [*map(problem.design.combine, gradients)], max(abs(objective), problem.negligible)
        hessian = _damped(self._curvature.at(lambda: [*curvatures]), here.x[: problem.design.size], size, True)
        if self._unconstrained:
            goal = self._cholesky_step(here, objective, self._gradient(slopes), hessian)[1]
        else:
            goal = self._model_optimum(self._model(here, slopes, hessian), here, size, 0.0)[1]
        points = [self._between(here, goal, length) for length in (0.0, 0.5, 1.0)] if goal else [here]
        return min(points, key=lambda point: self.objective(point.x, point.scores))

    def objective(self, x: Array, scores: Array) -> float:
        return self._objective_of(x, lambda term: term.total(scores))

    def _objective_of(self, x: Array, total: Callable[[RowTerm], float]) -> float:
        x = x.copy()
        for term in self._problem.losses:
            if term.coefficient is not None:
                x[term.column] = total(term)
        return self._problem.conic.objective(x)

    def _is_negligible(self, residual: Array, theta: Array, allowance: float) -> bool:
        """Whether what the last model missed of the gradient seems worth less than this."""
        sizes = np.abs(residual)
        return bool(np.minimum(sizes * self._yield, max(np.abs(theta).max(), 1.0)).dot(sizes) <= allowance)

    def _slides(self, here: Iterate, goal: Iterate) -> bool:
        """Whether, under an L1 term alone, a weight is still going down a loss's flat tail, as a rare column's may.

        That gains next to nothing, but the check can only mend the slopes of scores that are nearly in place. With no
        such term the tail has no end, and far down it the slopes leave the check no room.
        """
        design, conic = self._problem.design, self._problem.conic
        if self._leads_up or design.access.has_latency or not len(conic.b) or conic.curvature[: design.size].any():
            return False
        has_end = self._problem.penalty.l1.any() and any(term.is_by_tangents for term in self._smooth)
        return bool(has_end and np.abs(goal.scores - here.scores).max() > 0.1)

    @cached_property
    def _yield(self) -> Array:
        """How far each weight moves against its penalty, for each unit of slope."""
        return 1 / np.maximum(self._problem.conic.curvature[: self._problem.design.size], 1e-100)

    def _caps_hold(self, point: Iterate, precision: float) -> bool:
        totals = ((term.total(point.scores), point.x[term.column]) for term in self._capped)
        return all(total - cap <= max(precision / 10, 1e-9) * abs(total) for total, cap in totals)

    def _merit(self, line: Callable[[float], Iterate], goal: Iterate, length: float) -> float:
        point = line(length)
        return self._merit_of(point.x, lambda term: term.total(point.scores), goal)

    def _merit_of(self, x: Array, total: Callable[[RowTerm], float], goal: Iterate) -> float:
        excess = (goal.coefficients[term.column] * max(total(term) - x[term.column], 0.0) for term in self._capped)
        return self._objective_of(x, total) + 2 * sum(excess)

    def _best_trial(self, here: Iterate, goal: Iterate, current: float) -> float:
        """The best trial length, or 0 if none descends."""
        line: Line = here.scores, goal.scores
        totals = (goal.evaluation and goal.evaluation.along) or over_rows(totals_along, self._problem, line)

        def merit(trial: int) -> float:
            return self._merit_of(
                here.x + TRIAL_LENGTHS[trial] * (goal.x - here.x), lambda t: totals[t.column][trial], goal
            )

        merits = np.nan_to_num([merit(trial) for trial in range(len(TRIAL_LENGTHS))], nan=np.inf)
        return float(TRIAL_LENGTHS[merits.argmin()]) if merits.min() < current else 0.0

    def evaluated(self, point: Iterate, step_from: Array | None = None) -> Iterate:
        theta = point.x[: self._problem.design.size]
        scores, found = evaluate(self._problem, theta, self._curvature.share, step_from)
        return replace(point, scores=scores, evaluation=found)

    def _ready(self, point: Iterate) -> Iterate:
        """Where a pass is a round trip, even a trial point gets all that a step from it would need."""
        is_due = self._problem.design.access.has_latency and self._smooth and point.evaluation is None
        return self.evaluated(point, self._rough_from) if is_due else point

    def _arrive(self, x: Array, steps: int) -> Iterate:
        """Most steps are taken whole, so the pass for the scores also prepares the next."""
        if self._working or not self._smooth or self._leads_up:
            return Iterate(x, self._problem.design.scores(x[: self._problem.design.size]), True, steps=steps)
        return self.evaluated(Iterate(x, np.zeros(0), True, steps=steps), self._rough_from)

    def _between(self, here: Iterate, goal: Iterate, length: float) -> Iterate:
        if length in (0, 1):
            return goal if length else here
        x = here.x + length * (goal.x - here.x)
        if self._problem.design.access.has_latency:
            return self.evaluated(replace(goal, x=x))
        return replace(goal, x=x, scores=here.scores + length * (goal.scores - here.scores), evaluation=None)

    def _slopes(self, here: Iterate) -> list[Array]:
        """Of each smooth loss, by theta."""
        if here.evaluation:
            return [here.evaluation.gradients[term.column] for term in self._smooth]
        return [self._problem.design.combine(term.gradient(here.scores)) for term in self._smooth]

    def _gradient(self, slopes: list[Array]) -> Array:
        """Of the objective, but for its quadratic."""
        gradient = self._problem.conic.c[: self._problem.design.size]
        for term, slope in zip(self._smooth, slopes, strict=True):
            gradient = gradient + (term.coefficient or 0.0) * slope
        return gradient

    def _model(self, here: Iterate, slopes: list[Array], hessian: Array | None) -> Submodel:
        model, theta = Submodel(self._problem), here.x[: self._problem.design.size]
        for term, slope in zip(self._smooth, slopes, strict=True):
            model.stand_in(term, slope, term.total(here.scores) - slope @ theta)
        if hessian is not None:
            model.add_curvature(hessian, theta)
        return model

    def _hessian(self, here: Iterate, size: float) -> Array:
        if (
            self._problem.design.access.has_latency
            and self._curvature.matrix is None
            and not (here.evaluation and here.evaluation.hessians)
        ):
            here = self.evaluated(here)
        if here.evaluation is None or not here.evaluation.hessians:
            return self._curvature.at(partial(self._row_curvature, here, size))
        parts = [self._coefficient(term, here, size) * here.evaluation.hessians[term.column] for term in self._smooth]
        return self._curvature.adopt(np.sum(parts, axis=0), here.evaluation.is_exact)

    def _row_curvature(self, here: Iterate, size: float) -> list[Array]:
        return [self._coefficient(term, here, size) * term.curvatures(here.scores) for term in self._smooth]

    def _coefficient(self, term: RowTerm, here: Iterate, size: float) -> float:
        if term.coefficient is not None:
            return term.coefficient
        return here.coefficients.get(term.column, max(size, 1e6 * self._problem.negligible) / term.masses[0])

    def _model_optimum(
        self, base: Submodel, here: Iterate, size: float, precision: float
    ) -> tuple[Candidate, Iterate | None, float]:
        problem, steps, start = self._problem, here.steps, here.x
        while True:
            model, steps = base.copy(), steps + 1
            for rows in self._working:
                rows.add_to(model)
            answer = model.solve(start, size, self._settings)
            candidate, promised = answer.candidate, answer.value
            if candidate.outcome is Outcome.UNBOUNDED and (
                self._met_rows_far_off(model, start, size) or sum(rows.widen() for rows in self._working)
            ):
                continue
            if candidate.z is None:
                return candidate, None, np.nan
            for rows in self._working:
                rows.read(answer)
            if candidate.x is None or candidate.outcome is Outcome.LIMIT:
                return candidate, None, np.nan
            goal = replace(self._arrive(candidate.x, steps), coefficients=answer.coefficients)
            allowance = precision * max(abs(promised), problem.negligible)
            if self._working:
                count = sum(map(len, answer.multipliers))
                self._settings.report(f"step {steps:>3}  relaxation {promised:<17.12g}  rows {count}")
            if not sum(rows.tighten(goal.x[: problem.design.size], goal.scores, allowance) for rows in self._working):
                return candidate, goal, promised
            if self._settings.expired:
                return Candidate(Outcome.LIMIT, "time limit"), None, np.nan
            if not problem.losses:
                size, start = max(abs(promised), problem.negligible), candidate.x

    def _met_rows_far_off(self, unbounded: Submodel, start: Array, size: float) -> bool:
        """Follow the model a long way, on a faint tether, and keep the rows that cross their kinks.

        Those that hold a rare column's weight may lie anywhere, so the next nearest would seldom do.
        """
        if not self._hinges:
            return False
        theta = start[: self._problem.design.size]
        unbounded.add_curvature(np.eye(len(theta)) * (1e-5 * size / max(theta.dot(theta), 1.0)), theta)
        if (found := unbounded.solve(start, size, self._settings).candidate).x is None:
            return False
        scores = self._problem.design.scores(far := found.x[: len(theta)])
        return bool(sum(rows.tighten(far, scores, 1e-6 * size) for rows in self._hinges))

    def _cholesky_step(
        self, here: Iterate, objective: float, gradient: Array, hessian: Array
    ) -> tuple[Candidate, Iterate | None, float]:
        size, x = len(gradient), here.x.copy()
        bend = self._problem.conic.dense_P[:size, :size]
        gradient = gradient + bend.dot(x[:size])
        whole = hessian + bend
        if self._stride < np.inf:
            whole.ravel()[:: size + 1] = np.maximum(whole.diagonal(), np.abs(gradient) / self._stride)
        _, back, failed = lapack.dposv(whole.T, gradient, overwrite_a=True)
        if failed or not math.isfinite(gain := 0.5 * float(back.dot(gradient))):
            return Candidate(Outcome.FAILED, "singular Hessian"), None, np.nan
        x[:size] -= back
        return _converged(), self._arrive(x, here.steps + 1), objective - gain


def _converged() -> Candidate:
    return Candidate(Outcome.SOLVED, "converged", z=np.zeros(0))


def _damped(hessian: Array, theta: Array, size: float, feasible: bool) -> Array:
    """A trace of damping, for directions that no row curves: constant or collinear columns, an empty band.

    The step into the constraints is taken whole, with no line search, so it is damped far more.
    """
    damping = (1e-10 if feasible else 1e-1) * size / max(float(theta.dot(theta)), 1.0)
    damped = hessian.copy()
    damped.ravel()[:: len(damped) + 1] += 1e-12 * hessian.diagonal() + damping
    return damped


def is_enough(current: float, value: float, length: float, gain: float) -> bool:
    return current - value >= 0.25 * length * gain


def _beyond(merit: Callable[[float], float], current: float, value: float) -> float:
    """Double the length while that pays. Then try the foot of the parabola through the last three."""
    before, length = (0.0, current), 1.0
    while (further := merit(2 * length)) < value:
        before, length, value = (length, value), 2 * length, further
        if length >= 64:
            return length
    fall, rise = (before[1] - value) / (length - before[0]), (further - value) / length
    foot = (before[0] + length) / 2 + (length - before[0] / 2) * fall / (fall + rise)
    return foot if abs(foot - length) > 0.1 * length and merit(foot) < value else length


def step_length(merit: Callable[[float], float], current: float, gain: float, may_overshoot: bool) -> float:
    """Backtrack by fitting parabolas; where nothing forbids it, go further while that pays."""
    length, value = 1.0, merit(1.0)
    if may_overshoot and current - value > 1.2 * gain:
        return _beyond(merit, current, value)
    too_far = 1.0
    for _ in range(40):
        if is_enough(current, value, length, gain):
            break
        slope, too_far = 2 * gain * length, length
        length *= np.clip(slope / (2 * (value - current + slope)), 0.05, 0.6) if np.isfinite(value) else 0.05
        value = merit(length)
    else:
        return 0.0
    # While the model is still right, the kink that spoiled it lies ahead, and would spoil the next step too.
    for _ in range(8 if length < 1 else 0):
        if current - value < 0.98 * gain * length * (2 - length):
            break
        if (further := merit(middle := np.sqrt(length * too_far))) < value:
            length, value = middle, further
        else:
            too_far = middle
    return length
