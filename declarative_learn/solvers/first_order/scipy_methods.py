"""Conjugate gradient and L-BFGS, from `scipy.optimize`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ...common.types import Array
from .descent import Descent
from .gradient_method import GradientMethod


def _minimize(run: Descent, method: str, options: dict[str, Any]) -> str:
    def after_step(u: Array) -> None:
        if run.step_to(u):
            raise StopIteration

    # SciPy's own tests are switched off by the options: `run` decides when the point is good enough.
    return minimize(run, np.zeros(run.size), jac=True, method=method, callback=after_step, options=options).message


@dataclass(frozen=True)
class ConjugateGradient(GradientMethod):
    """Polak-Ribière conjugate gradient.

    Parameters
    ----------
    max_iter : int, default=10000
        The most iterations.
    """

    name = "conjugate_gradient"
    about = "row losses with an L2 penalty"

    def descend(self, run: Descent) -> str:
        return _minimize(run, "CG", {"maxiter": self.max_iter, "gtol": 0.0})


@dataclass(frozen=True)
class LBFGS(GradientMethod):
    """Limited-memory BFGS, a variable-metric method.

    Parameters
    ----------
    max_iter : int, default=10000
        The most iterations.
    """

    name = "lbfgs"
    about = "row losses with an L2 penalty"

    def descend(self, run: Descent) -> str:
        limits = {"maxiter": self.max_iter, "maxfun": 50 * self.max_iter, "maxls": 50}
        return _minimize(run, "L-BFGS-B", {**limits, "gtol": 0.0, "ftol": 0.0})
