"""A linear model by the table's columns: effects, a scorecard, reasons and SQL."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...common.errors import listing
from ...common.types import Array
from ...data import inputs
from ...data.encoding import TableEncoding
from ...data.table.term import Plain, Term
from ...data.table.terms import Terms
from .fitted import FittedEstimator, weight_names

_TIE = 1e-7  # of the largest effect; levels that a constraint has joined differ by the solver's rounding


class Additive(FittedEstimator):
    def _table_terms(self) -> Terms:
        """Those of `features`, or of the command line's file; or else a plain number for each column."""
        check_is_fitted(self)
        if not hasattr(self, "coef_") or np.size(self.intercept_) > 1:
            raise ValueError(
                "Effects by column are for a regression, or a linear model of two classes. This model has "
                f"{'more classes: read coef_' if hasattr(self, 'coef_') else 'no weight for each column'}."
            )
        if self._terms is not None:
            return self._terms
        if isinstance(encoding := vars(self).get("_encoding"), TableEncoding):
            return encoding.terms(self._offset_name)
        return Terms(dict.fromkeys(weight_names(self) or range(self.coef_.size), Plain()))

    def _by_column(self, terms: Terms) -> Iterator[tuple[Hashable, Term, Array]]:
        return ((name, term, self.coef_.ravel()[terms.spans[name]]) for name, term in terms.by_column.items())

    def effects(self, X: Any) -> pd.DataFrame:
        """Each column's part of each row's score. With the intercept and any offset, a row sums to the score.

        For a classifier that is the score of `classes_[1]`.
        """
        return self._effects(self._table_terms(), self._table(X))

    def _effects(self, terms: Terms, table: pd.DataFrame) -> pd.DataFrame:
        found = {name: term.effect(table[name], w) for name, term, w in self._by_column(terms)}
        labels = pd.Index(list(found), tupleize_cols=False)
        return pd.DataFrame(np.array(list(found.values())).T, table.index, labels, copy=False)

    def scorecard(self, *, good: Any, points: float = 600, odds: float = 50, double: float = 20) -> pd.DataFrame:
        """A line for each level: its column, label, training count, the other class's rate, and its points.

        A row's total is the sum of its levels' points. A total of `points` means odds of `odds` to 1 for the label
        `good`, and `double` more doubles them. The columns share the intercept's points equally.
        """
        terms = self._table_terms()
        if not hasattr(self, "predict_proba"):
            raise ValueError(
                "A scorecard needs scores that are log-odds, as LogisticRegression's are. For this model, use effects."
            )
        without_levels = [name for name, term in terms.by_column.items() if not term.has_levels]
        if without_levels or terms.counts is None or terms.positives is None:
            raise ValueError(
                f'A scorecard needs every column as bins or categories. Fit with features="bins", or with '
                f"dl.features.Bins() for {listing(without_levels) or 'the numbers'}."
            )
        if not isinstance(points, Real) or not np.isfinite(float(points)):
            raise ValueError(f"points must be a finite number, not {points!r}.")
        side, factor = self._side_of(good), inputs.require_positive("double", double) / np.log(2)
        base = points + factor * (side * self.intercept_[0] - np.log(inputs.require_positive("odds", odds)))
        others = terms.counts - terms.positives if side > 0 else terms.positives
        lines = [(name, label) for name, term in terms.by_column.items() for label in term.labels]
        return pd.DataFrame(lines, columns=["column", "level"]).assign(
            count=terms.counts if (terms.counts % 1).any() else terms.counts.astype(int),
            rate=others / np.where(terms.counts > 0, terms.counts, np.nan),
            points=base / len(terms.by_column) + factor * side * self.coef_[0],
        )

    def reasons(self, X: Any, *, good: Any, top: int = 3) -> pd.DataFrame:
        """The names of the columns that cost each row most, against their best level. None where none costs anything.

        A number's best is over its training range. For a regression, `good` is "high" or "low".
        """
        return self._reasons(self._table_terms(), self._table(X), good, inputs.require_count("top", top))

    def _reasons(self, terms: Terms, table: pd.DataFrame, good: Any, top: int) -> pd.DataFrame:
        side = self._side_of(good)
        best = np.array([(side * t.extremes(w, terms.counts_of(name))).max() for name, t, w in self._by_column(terms)])
        if np.isnan(best).any():
            raise ValueError(
                'Reasons need the range of each column, which this fit did not keep. Fit again with features="auto".'
            )
        effects = self._effects(terms, table)
        costs = best - side * effects.to_numpy()
        order = np.argsort(-costs, axis=1, kind="stable")[:, :top]
        names = np.fromiter([*terms.by_column, None], object)
        found = names[np.where(np.take_along_axis(costs, order, axis=1) > _TIE * np.abs(best).max(), order, -1)]
        return pd.DataFrame(found, effects.index, [f"reason_{k + 1}" for k in range(found.shape[1])], object)

    def to_sql(self, dialect: str = "sqlite") -> str:
        """The score, before any link, as one SQL expression: for "sqlite", "duckdb" or "postgres".

        Where `predict` would raise, as at a category that the fit never saw, it is NULL.
        """
        parts = list(self._by_column(self._table_terms()))
        from ...render.sql import score_as_sql  # sqlglot takes a while to import

        return score_as_sql(parts, float(np.sum(self.intercept_)), self._offset_name, dialect)

    def _side_of(self, good: Any) -> int:
        """+1 if a higher score is better."""
        if hasattr(self, "classes_"):
            return 2 * inputs.class_position("good", good, self.classes_) - 1
        if good not in ("high", "low"):
            raise ValueError(f'For a regression, good must be "high" or "low", not {good!r}.')
        return 1 if good == "high" else -1
