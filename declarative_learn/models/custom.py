"""Any program of the user's, as an estimator."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ..common.errors import unknown_name
from ..data.dataset import Dataset
from ..data.kernels import Kernel, as_kernel
from ..program.builder import Program
from .estimator.base import ProgramEstimator, SolvedEstimator
from .estimator.declared import declared
from .estimator.docstrings import KERNELISED, REGRESSION, documented
from .estimator.regressor import Regressor
from .estimator.unused import WatchedProgram, require_stated, warn_of_log_link, warn_of_what_build_ignores
from .linear import Probabilities


class _Built(SolvedEstimator):
    _program_type = WatchedProgram
    build: Callable[..., object]

    def _state(self, p: Program) -> None:
        if not callable(self.build):
            raise ValueError(f"build must be a callable that takes the Program, not {self.build!r}.")
        require_stated(p, self.build(p), self.constraints is not None)

    def _at(self, C: float) -> Self | None:
        has_C = callable(self.build) and "C" in inspect.signature(self.build).parameters
        return clone(self).set_params(build=partial(self.build, C=C)) if has_C else None

    def _counted_part(self, data: Dataset) -> Dataset:
        return data  # `build` may refer to any row

    def _warn_of_unused(self, p: Program) -> None:
        warn_of_what_build_ignores(p, self._steps_by_weight())


@documented(*KERNELISED)
@declared
class ProgramClassifier(Probabilities, _Built, ProgramEstimator):
    """Whatever `build(p)` states on a `Program` with labels.

    Parameters
    ----------
    build : callable
        Takes the `Program`, and calls its `minimize`, `maximize` or `subject_to`.
    probability : bool, default=False
        Whether the scores are log-odds, as under the logistic loss. Only then is there a `predict_proba`.
    kernel : str, Kernel or callable, default=None
        A kernel's name, an object of `dl.kernels`, or a function `k(A, B)`. None is linear.
    """

    build: Callable[..., object]
    _: KW_ONLY
    probability: bool = False
    kernel: Any = None

    def _state(self, p: Program) -> None:
        if not isinstance(self.probability, bool | np.bool_):
            raise ValueError(f"probability must be True or False, not {self.probability!r}.")
        super()._state(p)

    def _has_probabilities(self) -> bool:
        return bool(self.probability)

    def _kernel(self, X: Any, sample_weight: Any = None) -> Kernel | None:
        return as_kernel(self.kernel, X, sample_weight)


@documented(*REGRESSION)
@declared
class ProgramRegressor(_Built, Regressor):
    """Whatever `build(p)` states on a `Program` with real targets.

    Parameters
    ----------
    build : callable
        Takes the `Program`, and calls its `minimize`, `maximize` or `subject_to`.
    link : str, default="identity"
        "identity" predicts the score, and "log" its exponential.
    """

    build: Callable[..., object]
    _: KW_ONLY
    link: str = "identity"

    def _state(self, p: Program) -> None:
        if self.link not in ("identity", "log"):
            raise unknown_name("link", self.link, ("identity", "log"))
        super()._state(p)

    def _link_of(self, p: Program) -> str:
        if self.link == "identity":
            warn_of_log_link(p)
        return self.link
