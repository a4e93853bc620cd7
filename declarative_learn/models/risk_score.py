"""A card of a few questions with whole-number points, and the risk at each total."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from ..constraints.integers import card_limits
from ..program.builder import Program
from ..statement.solution import Solution
from .estimator.base import ProgramEstimator
from .estimator.card import card_attributes, card_text, require_on_points
from .estimator.declared import declared
from .estimator.docstrings import LINEAR, documented
from .linear import Probabilities


@documented(*LINEAR)
@declared
class RiskScore(Probabilities, ProgramEstimator):
    """The least logistic loss of scale · (points @ x) + b, over whole points on a few columns. `print` shows the card.

    In `constraints`, `p.w` and `p.weight` are the points. They may use only those and `p.used`.

    Parameters
    ----------
    max_features : int, default=5
        The most columns that have points.
    max_points : int, default=5
        The most points for one unit of a column, in either direction.
    time_limit : float or None, default=None
        Seconds for the search. None is 30, after which the best card so far is kept, with a bound.

    Attributes
    ----------
    points_ : ndarray of shape (n_features,)
        Whole numbers.
    scale_ : float
        The log-odds of one point, which is not negative. `coef_` is `scale_ * points_`.

    Examples
    --------
    >>> X, y = [[0, 0]] * 4 + [[1, 0]] * 4 + [[0, 1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1, 0, 0, 0, 1]
    >>> RiskScore(max_features=1).fit(X, y).points_
    array([1, 0])
    """

    max_features: int = 5
    max_points: int = 5
    _: KW_ONLY

    def _state(self, p: Program) -> None:
        p.subject_to(*card_limits(self.max_features, self.max_points, p), name="card")
        p.minimize(p.loss("logistic"))

    def _stated(self, p: Program) -> Program:
        require_on_points(super()._stated(p))
        return p

    def _takes_many_classes(self) -> bool:
        return False

    def _more_attributes(self, p: Program, solution: Solution) -> dict[str, Any]:
        return card_attributes(p, solution)

    def _risks(self) -> pd.Series:
        """Of `classes_[1]`, by total."""
        risks = expit(self.scale_ * self._totals + self.intercept_[0])
        return pd.Series(risks, pd.Index(np.array(self._totals), name="total"), name="risk")

    def __str__(self) -> str:
        return card_text(self, self._risks()) if hasattr(self, "points_") else repr(self)
