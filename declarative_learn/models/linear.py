"""Any loss with an L2, L1 or mixed penalty."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from sklearn.utils.metaestimators import available_if

from ..core.inputs import require_positive
from ..core.solution import Solution
from ..core.types import Array
from ..losses.base import OF_LABELS, Loss, as_loss
from ..program.builder import Program
from ..solvers.base import Solver
from .base import ProgramEstimator
from .docstrings import LINEAR, documented
from .lazy import lazy_on_dask
from .parameters import Constraints


def minimize_penalised_loss(p: Program, loss: str | Loss, C: float, l1_ratio: float | None) -> None:
    penalty, total = p.penalty(0 if l1_ratio is None else l1_ratio), p.loss(loss)
    price = require_positive("C", C, infinite=True)
    p.minimize(total if price == np.inf else penalty + price * total)


def _is_logistic(estimator: Any) -> bool:
    loss = getattr(estimator, "loss", "logistic")
    return isinstance(loss, str) and loss in OF_LABELS and OF_LABELS[loss]._gives_log_odds


class Probabilities:
    """Under the logistic loss, a score is the log-odds of `classes_[1]`."""

    decision_function: Any

    @available_if(_is_logistic)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """One column per class, in the order of `classes_`."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    @available_if(_is_logistic)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Array:
        return log_expit(np.outer(self.decision_function(X), [-1, 1]))


@documented(*LINEAR)
class LinearClassifier(Probabilities, ProgramEstimator):
    """min penalty(l1_ratio) + C Σ loss(margin). `C=inf` leaves the summed loss alone.

    Parameters
    ----------
    loss : str or Loss, default="hinge"
        "hinge", "squared_hinge", "logistic", "squared", "perceptron", "sigmoid", "zero_one", or a `dl.Loss`.
    """

    def __init__(
        self,
        loss: str | Loss = "hinge",
        C: float = 1.0,
        *,
        l1_ratio: float = 0.0,
        constraints: Constraints = None,
        solver: str | Solver = "auto",
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-6,
        time_limit: float | None = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            constraints=constraints,
            solver=solver,
            fit_intercept=fit_intercept,
            class_weight=class_weight,
            tol=tol,
            time_limit=time_limit,
            verbose=verbose,
        )
        self.loss = loss
        self.C = C
        self.l1_ratio = l1_ratio

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, self.loss, self.C, self.l1_ratio)

    def _require_usable(self, solution: Solution) -> None:
        if (note := as_loss(self.loss)._note_at_zero) and (self.constraints is None or solution.message == note):
            raise ValueError(f'{note} Use Perceptron() or loss="hinge", or a constraint that rules out 0.')
        super()._require_usable(solution)
