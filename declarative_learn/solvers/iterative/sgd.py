"""Stochastic gradient descent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...core.task import Task
from ..rows import as_rows
from .gradient_method import GradientMethod, Run

_REACH = 32.0  # margins beyond this use the slope at this
_CELLS = 1 << 14


@dataclass(frozen=True)
class SGD(GradientMethod):
    """`max_iter` passes over the rows in random order, each reporting the mean of its iterates.

    Pass k steps by `step_size`/√k on standardised columns. The default is the inverse of a row's mean
    squared length.
    """

    max_iter: int = 200
    step_size: float | None = None
    random_state: int | None = 0

    name = "sgd"
    about = "row losses with an L2 penalty"

    def refusal(self, task: Task) -> str | None:
        if reason := super().refusal(task):
            return reason
        if sp.triu(task.compact.program.conic.P, 1).count_nonzero():
            return "The objective's quadratic couples variables, but sgd takes only a sum of squared weights."
        return None

    def descend(self, run: Run) -> str:
        from .loops import sgd_pass

        design, terms = run.program.design, run.program.losses
        X, center = design.with_center()
        rows, n, d = as_rows(X), design.n_rows, design.n_features
        weights = np.array([(term.price or 0.0) * term.weights * n / run.total_weight for term in terms])
        slopes = np.array([term.loss.derivative(np.linspace(-_REACH, _REACH, _CELLS + 1)) for term in terms])
        # With no intercept, an endless penalty holds the offset at 0.
        penalty = np.append(run.penalty.diagonal() / run.total_weight, np.inf)[: d + 1]
        linear = np.append(run.linear / run.total_weight, 0.0)[: d + 1]
        batch = max(n * d // max(len(rows[0]), 1), 1)
        step = self.step_size or 1 / (design.size * weights.sum(axis=0).max())
        theta, average = np.zeros(d + 1), np.zeros(d + 1)
        random = np.random.default_rng(self.random_state)
        for k in range(1, self.max_iter + 1):
            data = (
                rows,
                random.permutation(n),
                terms[0].signs,
                weights,
                slopes,
                _REACH,
                center,
                design.scale,
            )
            sgd_pass(*data, penalty, linear, batch, step / np.sqrt(k), theta, average)
            if run.step_to(average[: design.size] / run.units):
                return "diverged: lower step_size"
        return "iteration limit"
