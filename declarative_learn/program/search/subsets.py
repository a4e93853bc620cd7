"""Quick fits of one smooth loss, and perhaps a ridge, to subsets of the columns, with equal rows merged."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from ...common.types import Array
from ...compile.problem import Lowered
from ...numerics.exact import ROUNDOFF
from ...statement.terms import RowTerm
from ...verify.curvature import LocalModel

_MOST_STEPS = 100
_FEW_COLUMNS = 12  # on more, few rows are equal


@dataclass(frozen=True)
class Fit:
    """`proof` is the model itself, or that of the rows that are not separated."""

    model: LocalModel
    proof: LocalModel

    @property
    def bound(self) -> float:
        return float(self.proof.bound())

    @property
    def is_attained(self) -> bool:
        """False if some direction moves only the rows that were left out of the proof."""
        return self.proof is self.model or _rank(self.proof.A) == _rank(self.model.A)


def _rank(A: Array) -> int:
    return int(np.linalg.matrix_rank(A / (np.abs(A).max(axis=0) + 1e-300))) if A.size else 0


def minimise(model: LocalModel, goal: float, floor: float, is_rough: bool = False) -> Fit:
    """Newton's method, until the least is known or is proved to reach `goal`. If `is_rough`, also once it cannot."""
    for _ in range(_MOST_STEPS):
        gain, size = float(model.whitened_gradient @ model.whitened_gradient), max(model.value, floor)
        if model.value - gain >= goal and model.bound() >= goal:
            return Fit(model, model)
        if not gain > (1e-4 if is_rough and model.value < goal else 1e-11) * size:
            break
        step, length = model.inverse_root @ model.whitened_gradient, 1.0
        while not (new := model.at(model.theta - length * step)).value <= model.value - 0.1 * length * gain:
            if (length := length / 4) < 1e-20:
                break
        if not new.value < model.value:
            break
        model = new
    if (is_rough and model.value < goal) or model.is_proved or not model.term.loss.curvature_rate:
        return Fit(model, model)
    rest = model.without_spent_rows(1e-9 * max(model.value, floor))
    if rest.is_proved or not 0 < len(rest.A) < len(model.A):
        return Fit(model, rest)
    further = minimise(rest, goal, floor)  # a far row's curvature held the steps back, though its loss is spent
    return Fit(min(model, model.at(further.model.theta), key=lambda each: each.value), further.proof)


class Subsets:
    """In standardised units. Each theta has the chosen weights, and then the intercept if there is one."""

    def __init__(self, lowered: Lowered) -> None:
        problem, design = lowered.standardised, lowered.design
        self.lowered, self.constant, self.floor = lowered, problem.conic.constant, lowered.least_term
        term, self.ridge = problem.losses[0], problem.conic.curvature[: design.size]
        rows = np.flatnonzero(term.weights)
        A, term = design.take(rows, np.ones(len(rows))), term[rows]
        A = A.toarray() if sp.issparse(A) else A
        self.intercept = np.arange(design.n_features, design.size)
        beside = [term.signs, *term.constants, *([] if term.target is None else [term.target])]
        self._codes = [pd.factorize(each)[0] for each in [*A.T[: design.n_features], _keys(beside)]]
        term = replace(term, weights=term.weights * (term.coefficient or 0.0))
        first, self.term = _merged(term, _keys(self._codes))
        self.A, self._codes = np.asfortranarray(A[first]), [each[first] for each in self._codes]
        # One far row drags a mean so far that the other rows' values look like the intercept's.
        self._shift = np.zeros((len(self.intercept), design.n_features))
        self._taken_off = np.abs(design.center / design.scale)[: design.n_features]
        for k in self.intercept:
            medians = np.quantile(self.A[:, :k], 0.5, axis=0, method="lower")
            self.A[:, :k] -= medians
            self._shift[0], self._taken_off = medians / self.A[0, k], self._taken_off + np.abs(medians)
        self._levels = np.array([each.max() + 1.0 for each in self._codes])
        self.empty = self.fit(np.zeros(0, int), np.zeros(len(self.intercept)), np.inf)

    @staticmethod
    def takes(lowered: Lowered) -> bool:
        if not lowered.has_only_losses or len(lowered.losses) != 1 or not (term := lowered.losses[0]).coefficient:
            return False
        conic, d = lowered.conic, lowered.design.n_features
        is_ridge = conic.is_separable and not conic.c[:-1].any() and not conic.curvature[d:].any()
        return is_ridge and term.loss.curvature_rate < np.inf and bool(term.weights.any())

    def fit(self, columns: Array, start: Array, goal: float, is_rough: bool = False) -> Fit:
        """`goal` and the fit's values leave out the objective's `constant`."""
        chosen = np.append(columns, self.intercept)
        if len(columns) <= _FEW_COLUMNS and self._levels[[*columns, -1]].prod() < 4 * len(self.A):
            keys = self._codes[-1]
            for j in columns:
                keys = keys * int(self._levels[j]) + self._codes[j]
            first, term = _merged(self.term, keys)
            A = self.A[first[:, None], chosen]
        else:
            A, term = self.A[:, chosen], self.term
        model = LocalModel(A, term, self.ridge[chosen], start)
        if len(columns) and not model.value <= self.empty.model.value:
            model = model.at(np.append(np.zeros(len(columns)), self.empty.model.theta))
        return minimise(model, goal, self.floor, is_rough)

    def totals(self, A: Array, columns: Array, theta: Array) -> Array:
        """A @ theta, with ties restored. A fitted scale would otherwise grow until it split them by their rounding."""
        totals, sizes = A @ theta, (np.abs(A) + self._taken_off[columns]) @ np.abs(theta)
        noise = 4 * (len(columns) + 2) * ROUNDOFF * sizes
        order = np.argsort(totals)
        is_new = np.append(True, np.diff(totals[order]) > noise[order][1:])
        totals[order] = totals[order][is_new][np.cumsum(is_new) - 1]
        return totals

    def stated(self, columns: Array, theta: Array) -> tuple[Array, float]:
        """w and b in the user's units."""
        x, design = np.zeros(self.lowered.conic.size), self.lowered.design
        x[np.append(columns, self.intercept)] = theta
        x[self.intercept] -= self._shift @ x[: design.n_features]
        own = self.lowered.to_stated(x)
        return own[: design.n_features], float(own[self.intercept].sum())


def _keys(columns: list[Array]) -> Array:
    """A number for each row, which equal rows share."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, levels = pd.factorize(column)
        keys = pd.factorize(keys * len(levels) + codes)[0]
    return keys


def _merged(term: RowTerm, keys: Array) -> tuple[Array, RowTerm]:
    weights = np.bincount(keys, term.weights)
    one_of = np.empty(len(weights), int)
    one_of[keys] = np.arange(len(keys))
    first = one_of[present := np.flatnonzero(weights)]
    return first, replace(term[first], weights=weights[present])
