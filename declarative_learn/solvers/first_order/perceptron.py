"""Rosenblatt's perceptron, on the raw data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.process import alone
from ...common.types import Array
from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...compile.row_bounds import as_row_bounds
from ..base import Settings, Solver
from ..rows import as_rows
from .dilation import MAX_COLUMNS, separate
from .trace import Trace, require_iteration_limit

_DEFAULT_CELL_VISITS = 50_000_000


@dataclass(frozen=True)
class Perceptron(Solver):
    """From w = 0, add y·x (times the row's weight) at each mistake, until a pass makes none.

    `max_iter` limits the passes. By default small data gets more of them: from 100 to 100,000.
    Rows go in order, or in a new order each pass if `shuffle` is set.

    With `dilation`, each pass corrects only the worst mistake, and stretches space along it. That needs far
    fewer updates where the margin is thin. Row order and row weights then play no part.

    Parameters
    ----------
    max_iter : int or None, default=None
        The most passes. None chooses by the size of the data.
    shuffle : bool, default=False
        Whether each pass takes the rows in a new order.
    random_state : int or None, default=0
        Seeds that order.
    dilation : bool, default=False
        Whether to stretch space along each correction.
    """

    max_iter: int | None = None
    shuffle: bool = False
    random_state: int | None = 0
    dilation: bool = False

    name = "perceptron"
    about = "margins >= 1, with no objective"
    is_iterative = True
    expands_losses = False

    def __post_init__(self) -> None:
        if self.max_iter is not None:
            require_iteration_limit(self.max_iter)

    def refusal(self, forms: Forms) -> str | None:
        statement = forms.statement
        if self.dilation and statement.data.n_features > MAX_COLUMNS:
            return f"Dilation takes at most {MAX_COLUMNS:,} columns, not {statement.data.n_features:,}."
        if statement.cost.variables():
            return "The objective is beyond the perceptron, which only looks for a point with margins >= 1."
        for name, block in statement.blocks.items():
            for constraint in block:
                bounds = as_row_bounds(constraint, statement.data)
                if bounds is None or (bounds.lower < 0).any():
                    return f"perceptron cannot honour the constraint {name!r}: it takes only margins >= 1."
        return None if statement.blocks else "The program has no margins >= 1 for the perceptron to meet."

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        if self.dilation:
            return separate(problem, settings, self.max_iter)
        with alone:
            from .loops import perceptron_passes

        design, bounds = problem.design, problem.bounds
        rows = as_rows(design.raw)
        limit = self.max_iter or int(np.clip(_DEFAULT_CELL_VISITS // max(len(rows[0]), 1), 100, 100_000))
        # A constrained row must be met whatever its weight, so a weight of 0 cannot be its step.
        steps = problem.sample_weight[bounds.rows]
        steps[steps == 0] = 1.0
        random, pocket = np.random.default_rng(self.random_state), _Pocket(settings)
        w, added = np.zeros(design.n_features + 1), np.zeros(design.n_rows)
        passes, updates, done = 0, 0, False
        while not done and passes < limit and not (passes and settings.expired):
            order = random.permutation(len(bounds)) if self.shuffle else slice(None)
            # Long runs are looked at less and less often, which keeps the trace short.
            stride = 1 if self.shuffle else min(passes // 100 + 1, limit - passes)
            before = _State(w.copy(), added.copy(), passes, updates)
            in_order = bounds.rows[order], bounds.signs[order], steps[order]
            made, count, done, margins = perceptron_passes(rows, *in_order, float(design.intercept), w, added, stride)
            if passes:
                pocket.offer(before, margins, in_order[2])
            passes, updates = passes + made, updates + count
            # A margin that is 0 but for rounding passed as correct: it is a mistake, and is treated as one.
            if done and (unsure := (margins := _margins(problem, w)) <= 1e-12 * np.abs(margins).max()).any():
                k = np.argmax(unsure)
                row = design.raw[[bounds.rows[k]]].sum(axis=0)
                w += bounds.signs[k] * steps[k] * np.append(row, design.intercept)
                added[bounds.rows[k]] += steps[k]
                updates, done = updates + 1, False
        pocket.offer(_State(w, added, passes, updates), _margins(problem, w), steps, is_final=done)
        best = pocket.best
        theta = design.from_stated(best.w[:-1], best.w[-1])
        if not pocket.fewest and bounds.lower.any() and (margins := _margins(problem, best.w)).min() > 0:
            theta *= (bounds.lower / margins).max() * (1 + 1e-13)
        status = "separated" if done else "time limit" if settings.expired else f"stopped after {passes:,} passes"
        outcome = Outcome.SOLVED if done else Outcome.LIMIT
        return Candidate(outcome, status, theta, iterations=passes, trace=pocket.trace.frame(), corrections=best.added)


def _margins(problem: Problem, w: Array) -> Array:
    design, bounds = problem.design, problem.bounds
    return bounds.signs * design.scores(design.from_stated(w[:-1], w[-1]))[bounds.rows]


class _State(NamedTuple):
    w: Array
    added: Array
    passes: int
    updates: int


class _Pocket:
    """The trace, and the state with the fewest mistakes so far."""

    best: _State

    def __init__(self, settings: Settings) -> None:
        self.trace, self.fewest = Trace(settings), np.inf

    def offer(self, state: _State, margins: Array, steps: Array, is_final: bool = False) -> None:
        wrong = margins <= 0
        loss, cost = float(-(steps @ np.minimum(margins, 0.0))), float(steps @ wrong)
        self.trace.record(state.passes, loss + 0.0, int(np.count_nonzero(wrong)), updates=state.updates)
        if is_final or cost < self.fewest:
            self.best, self.fewest = state, cost
