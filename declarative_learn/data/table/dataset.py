"""The data behind a program on a raw table."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...common.errors import listing
from ...common.process import cached_property
from ...common.types import Array, Matrix
from .. import inputs
from ..dataset import Dataset
from ..offsets import offset_position
from ..passes import column_sums
from .terms import Terms, as_table


class TableDataset(Dataset):
    """`features` may be the terms of an earlier fit, which are then kept."""

    terms: Terms

    def __init__(self, features: Any, X: Any, *given: Any) -> None:
        self.terms = features
        super().__init__(X, *given)
        if self.terms is not features:
            positives = None if self._signs is None else column_sums(self.X, self.weights * (self._signs > 0))
            self.terms = replace(self.terms, counts=column_sums(self.X, self.weights), positives=positives)

    def _matrix_and_offset(self, X: Any, offset: Any, sample_weight: Any) -> tuple[Matrix, Any]:
        self._table = table = as_table(X)
        self.offset_position = at = offset_position(table, offset)
        if at is not None:
            self._offset_name, offset = offset, table.iloc[:, at]
            self._table = table = table.iloc[:, np.arange(table.shape[1]) != at]
        if is_training := not isinstance(self.terms, Terms):
            if isinstance(self.terms, dict) and at is not None and self._offset_name in self.terms:
                raise ValueError(f"Column {self._offset_name!r} is the offset, so features cannot name it.")
            weights = None if sample_weight is None else inputs.as_weights(sample_weight, len(table))
            self.terms = Terms.learned(table, self.terms, weights)
        self.names, self.n_features, self.has_labels = self.terms.names, len(self.terms.names), True
        return self.terms.matrix(table, is_training), offset

    @property
    def columns(self) -> list[Hashable]:
        return list(self.terms.by_column)

    @cached_property
    def column_of(self) -> Array:
        return np.repeat(np.arange(len(self.columns)), [term.size for term in self.terms.by_column.values()])

    def column_position(self, name: Hashable) -> int:
        self._require_not_offset(name)
        self.terms.term(name)
        return self.columns.index(name)

    def position(self, name: Hashable) -> int:
        if isinstance(name, Hashable) and (term := self.terms.by_column.get(name)) and term.is_expanded:
            raise ValueError(
                f"Column {name!r} has a weight for each level, and none of its own. Constrain p.effect({name!r}), use "
                f"Monotone({name!r}), or name a level: {listing(term.names(name), 4)}."
            )
        return super().position(name)

    @property
    def redundant_by_design(self) -> int:
        """An expanded column's cells sum to 1, as the intercept's do."""
        return sum(term.is_expanded for term in self.terms.by_column.values()) - (not self.design.intercept)

    def feature(self, position: int) -> pd.Series:
        return self._table.iloc[:, position].reset_index(drop=True)

    def only(self, rows: Array) -> Dataset:
        data = super().only(rows)
        vars(data)["_table"] = self._table.iloc[rows]
        return data
