"""Stochastic gradient descent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from ...compile.lower import Forms
from .descent import Descent
from .gradient_method import GradientMethod


@dataclass(frozen=True)
class SGD(GradientMethod):
    """`max_iter` passes over the rows in random order, each reporting the mean of its iterates.

    Pass k steps by `step_size`/√k on standardised columns. The default is the inverse of a row's mean
    squared length.

    Parameters
    ----------
    max_iter : int, default=200
        The most passes over the rows.
    step_size : float or None, default=None
        The step of the first pass.
    random_state : int or None, default=0
        Seeds the order of the rows.
    """

    max_iter: int = 200
    step_size: float | None = None
    random_state: int | None = 0

    name = "sgd"
    about = "row losses with an L2 penalty"

    def refusal(self, forms: Forms) -> str | None:
        if reason := super().refusal(forms):
            return reason
        if any(term.target is not None or term.loss.width > 1 for term in forms.compact.losses):
            return "sgd takes losses of one margin or residual: not those of a log link, nor of many classes."
        if sp.triu(forms.compact.standardised.conic.P, 1).count_nonzero():
            return "The objective's quadratic couples variables, but sgd takes only a sum of squared weights."
        return None

    def descend(self, run: Descent) -> str:
        one_pass, default_step = run.stochastic()
        step, random = self.step_size or default_step, np.random.default_rng(self.random_state)
        for k in range(1, self.max_iter + 1):
            if run.step_to(one_pass(random.permutation(run.n_rows), step / np.sqrt(k))):
                return "diverged: lower step_size"
        return "iteration limit"
