"""Any loss with an L2, L1 or mixed penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.special import expit, log_expit
from sklearn.utils.metaestimators import available_if

from ..common.types import Array
from ..data.on_partitions import lazy_on_dask
from ..losses.base import OF_LABELS, Loss, as_loss
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import ProgramEstimator, minimize_penalised_loss
from .estimator.declared import declared
from .estimator.docstrings import LINEAR, documented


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
@declared
class LinearClassifier(Probabilities, ProgramEstimator):
    """min penalty(l1_ratio) + C Σ loss(margin). `C=inf` leaves the summed loss alone.

    Parameters
    ----------
    loss : str or Loss, default="hinge"
        "hinge", "squared_hinge", "logistic", "squared", "perceptron", "sigmoid", "zero_one", or a `dl.Loss`.
    """

    loss: str | Loss = "hinge"
    C: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, self.loss, self.C, self.l1_ratio)

    def _require_usable(self, solution: Solution) -> None:
        if (note := as_loss(self.loss)._note_at_zero) and (self.constraints is None or solution.message == note):
            raise ValueError(f'{note} Use Perceptron() or loss="hinge", or a constraint that rules out 0.')
        super()._require_usable(solution)
