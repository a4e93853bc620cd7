"""Any loss with an L2, L1 or mixed penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.utils.metaestimators import available_if

from ..common.types import Array
from ..data.on_partitions import lazy_on_dask
from ..losses.base import OF_LABELS, Loss, RowLoss, as_loss
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import ProgramEstimator, minimize_penalised_loss
from .estimator.declared import declared
from .estimator.docstrings import LINEAR, documented


def _offers_probabilities(estimator: Any) -> bool:
    return bool(estimator._has_probabilities())


class Probabilities:
    """Under the logistic loss, a score is the log-odds of `classes_[1]`. With more classes, a difference is."""

    decision_function: Any

    def _has_probabilities(self) -> bool:
        return True

    @available_if(_offers_probabilities)
    @lazy_on_dask
    def predict_proba(self, X: Any) -> Array:
        """One column per class, in the order of `classes_`."""
        scores = self.decision_function(X)
        return expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else softmax(scores, axis=1)

    @available_if(_offers_probabilities)
    @lazy_on_dask
    def predict_log_proba(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return log_expit(np.outer(scores, [-1, 1])) if scores.ndim == 1 else log_softmax(scores, axis=1)


@documented(*LINEAR)
@declared
class LinearClassifier(Probabilities, ProgramEstimator):
    """min penalty(l1_ratio) + C Σ loss(margin). `C=inf` leaves the summed loss alone.

    Parameters
    ----------
    loss : str or Loss, default="hinge"
        "hinge", "squared_hinge", "logistic", "squared", "perceptron", "sigmoid", "zero_one", or a `dl.Loss`.
        "hinge" and "logistic" also take three or more classes.
    """

    loss: str | Loss = "hinge"
    C: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0

    def _state(self, p: Program) -> None:
        minimize_penalised_loss(p, self.loss, self.C, self.l1_ratio)

    @property
    def _named_loss(self) -> RowLoss | None:
        return OF_LABELS.get(self.loss) if isinstance(self.loss, str) else None

    def _has_probabilities(self) -> bool:
        return bool(self._named_loss and self._named_loss._gives_log_odds)

    def _takes_many_classes(self) -> bool:
        return bool(self._named_loss and self._named_loss._for_many_classes(3))

    def _require_usable(self, solution: Solution) -> None:
        if (note := as_loss(self.loss)._note_at_zero) and (self.constraints is None or solution.message == note):
            raise ValueError(f'{note} Use Perceptron() or loss="hinge", or a constraint that rules out 0.')
        super()._require_usable(solution)
