"""What the gradient methods share: the programs that they take, the cost function, and when to stop."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from ...common.process import alone
from ...common.types import Array
from ...compile.candidate import Candidate, Outcome
from ...compile.lower import Forms
from ...compile.problem import Problem
from ...data.inputs import require_positive
from ..base import Settings, Solver
from ..rows import as_rows
from .descent import Descent, RowPass
from .trace import Trace, require_iteration_limit

_REACH = 32.0  # in a stochastic pass, margins beyond this use the slope at this
_CELLS = 1 << 14


class Run(Descent):
    """Row losses plus a quadratic, as a function of u = theta / units, and the best point seen so far.

    `units` evens out the curvature: it shrinks a variable whose penalty outweighs the data.
    """

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self.settings = problem, settings
        size = self.size = problem.design.size
        self.n_rows = problem.design.n_rows
        self.penalty, self.linear = problem.conic.P[:size, :size], problem.conic.c[:size]
        self.total_weight = sum((term.coefficient or 0.0) * term.weights.sum() for term in problem.losses) or 1.0
        self.units = 1 / np.sqrt(self.total_weight + self.penalty.diagonal())
        self.has_kinks = any(term.loss.convex and not term.loss.is_smooth for term in problem.losses)
        self.iterations, self.converged = 0, False
        self._trace = Trace(settings)
        self._best, self._lowest = np.zeros(size), np.inf
        self._last: tuple[Array, float, Array, Array] | None = None
        self.step_to(self._best)

    def __call__(self, u: Array) -> tuple[float, Array]:
        if self._last is None or not np.array_equal(u, self._last[0]):
            theta = u * self.units
            scores = self.problem.design.scores(theta)
            by_scores = sum((term.coefficient or 0.0) * term.gradient(scores) for term in self.problem.losses)
            gradient = self.penalty @ theta + self.linear + self.problem.design.combine(np.asarray(by_scores))
            value = self.problem.conic.objective(self._variables(theta, scores))
            self._last = (u.copy(), value, gradient * self.units, scores)
        return self._last[1], self._last[2]

    def _variables(self, theta: Array, scores: Array) -> Array:
        return self.problem.tightened(np.append(theta, np.zeros(len(self.problem.losses))), scores)

    def step_to(self, u: Array) -> bool:
        """Record an iterate, and say whether to stop."""
        value, gradient = self(u)
        assert self._last is not None
        term = self.problem.losses[0]
        mistakes = np.count_nonzero((term.arguments(self._last[3]) <= 0) & (term.weights > 0))
        self._trace.record(self.iterations, value, int(mistakes))
        self.iterations += 1
        # Stop on the most that the gradient could still gain nearby, since a short step may only be a slow one.
        reach = max(np.abs(u * self.units).max(), 1.0)
        gain = np.abs(gradient / self.units).sum() * reach
        self.converged = gain <= self.settings.tol / 2 * max(abs(value), self.problem.negligible)
        if value < self._lowest or self.converged:
            self._best, self._lowest = u.copy(), value
        return self.converged or self.settings.expired or not np.isfinite(value)

    def stochastic(self) -> tuple[RowPass, float]:
        with alone:
            from .loops import sgd_pass

        design, terms = self.problem.design, self.problem.losses
        X, center = design.with_center()
        rows, n, d = as_rows(X), design.n_rows, design.n_features
        weights = np.array([(term.coefficient or 0.0) * term.weights * n / self.total_weight for term in terms])
        slopes = np.array([term.loss.derivative(np.linspace(-_REACH, _REACH, _CELLS + 1)) for term in terms])
        # With no intercept, an endless penalty holds the offset at 0.
        penalty = np.append(self.penalty.diagonal() / self.total_weight, np.inf)[: d + 1]
        linear = np.append(self.linear / self.total_weight, 0.0)[: d + 1]
        batch = max(n * d // max(len(rows[0]), 1), 1)
        signs, constants = np.array(terms[0].signs), sum(terms[0].constants, np.zeros(n))
        theta, average = np.zeros(d + 1), np.zeros(d + 1)

        def one_pass(order: Array, step: float) -> Array:
            data = rows, order, signs, constants, weights, slopes, _REACH, center, design.scale
            sgd_pass(*data, penalty, linear, batch, step, theta, average)
            return average[: design.size] / self.units

        return one_pass, 1 / (design.size * weights.sum(axis=0).max())

    def candidate(self, reason: str) -> Candidate:
        theta = self._best * self.units
        reason = "converged" if self.converged else "time limit" if self.settings.expired else reason
        return Candidate(
            Outcome.SOLVED if self.converged else Outcome.LIMIT,
            reason,
            x=self._variables(theta, self.problem.design.scores(theta)),
            z=np.zeros(0),
            iterations=self.iterations - 1,
            trace=self._trace.frame(),
        )


@dataclass(frozen=True)
class GradientMethod(Solver):
    max_iter: int = 10_000

    is_iterative = True
    expands_losses = False

    def __post_init__(self) -> None:
        require_iteration_limit(self.max_iter)
        if (step_size := getattr(self, "step_size", None)) is not None:
            require_positive("step_size", step_size)

    def refusal(self, forms: Forms) -> str | None:
        for name in forms.statement.blocks:
            return f"{self.name} cannot honour the constraint {name!r}: it takes no constraints."
        if not (forms.compact.has_only_losses and forms.compact.losses):
            return f"The objective is not a sum of row losses and an L2 penalty, which is all that {self.name} takes."
        return None

    def run(self, problem: Problem, settings: Settings) -> Candidate:
        with np.errstate(over="ignore", invalid="ignore"):  # a step size of the user's may diverge
            run = Run(problem, settings)
            return run.candidate("converged" if run.converged else self.descend(run))

    @abstractmethod
    def descend(self, run: Descent) -> str:
        """Iterate from u = 0, calling `run.step_to` on each iterate. Return why the method stopped."""
