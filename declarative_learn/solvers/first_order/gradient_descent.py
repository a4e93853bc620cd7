"""Full-batch gradient descent."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np

from .descent import Descent
from .gradient_method import GradientMethod


@dataclass(frozen=True)
class GradientDescent(GradientMethod):
    """Steps against the gradient.

    `step_size` fixes the step, per unit of mean loss on standardised columns. By default a smooth loss
    gets Barzilai-Borwein steps with backtracking, and one with kinks gets steps that shrink as 1/√k.

    Parameters
    ----------
    max_iter : int, default=10000
        The most steps.
    step_size : float or None, default=None
        A fixed step. None adapts it.
    """

    step_size: float | None = None

    name = "gradient_descent"
    about = "row losses with an L2 penalty"

    def descend(self, run: Descent) -> str:
        u = np.zeros(run.size)
        value, gradient = run(u)
        recent, step = deque([value], maxlen=10), 1.0
        for k in range(1, self.max_iter + 1):
            if self.step_size is not None or run.has_kinks:
                step = self.step_size or 1 / np.sqrt(k)
            else:
                # Against the worst recent value: insisting on descent at every step slows these steps badly.
                while not run(u - step * gradient)[0] <= max(recent) - 1e-4 * step * (gradient @ gradient):
                    if (step := step / 4) < 1e-16:
                        return "no further descent"
            move, previous = -step * gradient, gradient
            u = u + move
            if run.step_to(u):
                return "diverged: lower step_size"
            value, gradient = run(u)
            recent.append(value)
            bend = move @ (gradient - previous)
            step = (move @ move) / bend if bend > 0 else 2 * step
        return "iteration limit"
