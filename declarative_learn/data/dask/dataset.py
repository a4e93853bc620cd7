"""A `Dataset` whose rows stay in their partitions."""

from __future__ import annotations

import uuid
from functools import partial
from numbers import Real
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd

from ...common.errors import pulls_all_rows
from ...common.process import cached_property
from ...common.types import Array, Matrix
from .. import inputs
from ..dataset import Dataset, class_masses, column_of, remember_masses
from ..design import Design
from ..inputs import warn_if_misaligned
from ..passes import Deferred, over_rows, stacked
from .design import DaskDesign
from .first_pass import first_pass
from .partitions import Block, Partitions

_MOST_LISTED = 1_000  # a mask that selects no more rows is turned into their positions


class Selection(Deferred):
    """A mask that selects many rows."""

    count: int

    def __len__(self) -> int:
        return self.count


def _signs(classes: Array, block: Block) -> Array:
    return 2.0 * inputs.is_class(np.asarray(block.given["y"]).ravel(), classes, 1) - 1


def _numbers(name: str, block: Block) -> Array:
    return np.asarray(block.given[name], np.float64).ravel()


def _weights(constant: Any, block: Block) -> Array:
    return inputs.as_weights(block.given.get("sample_weight", constant), block.given["X"].shape[0], may_be_zero=True)


def _mask(name: str, block: Block) -> Array:
    block.require_aligned()
    mask = np.asarray(block.given[name])
    if mask.dtype != bool or mask.ndim != 1:
        raise ValueError("A Dask collection in rows must be a Boolean mask without missing values.")
    return mask


def _column(table: str, name: Any, block: Block) -> pd.Series:
    return pd.DataFrame(block.given[table])[name].reset_index(drop=True)


def _feature(position: int, block: Block) -> pd.Series:
    return column_of(block.X, position)


class DaskDataset(Dataset):
    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        fit_intercept: bool,
        row_data: Any,
        kernel: Any,
        target: Any,
        offset: Any,
    ) -> None:
        if kernel is not None and not (isinstance(kernel, str) and kernel == "linear"):
            raise pulls_all_rows("A kernel", 'Use kernel="linear", on features that you compute with Dask.')
        if X.ndim != 2 or not 0 < X.shape[1] < np.inf:
            raise ValueError(f"X must have two dimensions and a known number of columns, not shape {X._meta.shape}.")
        inputs.require_distinct_columns(X)  # before any round trip
        self._name_columns(X, X.shape[1])
        if offset is not None:
            X, offset = self._apart_from_offset(X, X, offset)
        self._given, self.index, self.kernel, self.gram = X, None, None, None
        self._partitions = partitions = Partitions(X)
        warn_if_misaligned(y=y if target is None else target, sample_weight=sample_weight, row_data=row_data)
        constant = sample_weight if isinstance(sample_weight, Real) else None
        if row_data is not None and not inputs.is_dask(row_data):
            row_data = inputs.as_row_data(
                row_data, len(next(iter(row_data.values())) if type(row_data) is dict else row_data)
            )
        given = {
            "y": y,
            "target": target,
            "offset": offset,
            "sample_weight": sample_weight if constant is None else None,
            "row_data": row_data,
        }
        for name, values in given.items():
            if values is not None:
                partitions.add(name, values)
        found = first_pass(partitions, self.names)
        assert found.moments is not None
        self.design = DaskDesign(partitions, bool(fit_intercept), found.moments)
        self.n_rows, self.row_data = self.design.n_rows, row_data
        factor = float(inputs.as_weights(constant, 1)[0])
        self.weights, self.is_weighted = self._deferred(_weights, constant), found.is_weighted or factor != 1
        self.classes = self._signs = None
        if found.labels is not None and found.masses is not None:
            self.classes, signs = inputs.as_labels(found.labels, len(found.labels), found.masses, "Dask data")
            self._signs = self._deferred(_signs, self.classes)
            inputs.as_weights(found.masses, len(signs))
            remember_masses(self.weights, self.y, factor * class_masses(found.masses, signs))

        self._target = None if target is None else self._deferred(_numbers, "target")
        self.offset = None if offset is None else self._deferred(_numbers, "offset")

    def require_every_row(self, what: str, cure: str = "") -> None:
        raise pulls_all_rows(what, cure)

    @cached_property
    def X(self) -> Any:
        """An array, as in memory, so that a constraint can index it in the same way."""
        if isinstance(self._given, da.Array):
            return self._given
        return self._partitions.as_array(self._deferred(_matrix), self.n_features)

    def _deferred(self, recipe: Any, *arguments: Any) -> Any:
        return Deferred(self._partitions, partial(recipe, *arguments))

    def shown(self, values: Any) -> Any:
        return self._partitions.as_array(values)

    def row_fact(self, name: Any) -> Any:
        return self._deferred(_column, "row_data", name)

    def feature(self, position: int) -> Any:
        return self._deferred(_feature, position)

    def select(self, rows: Any) -> Any:
        if isinstance(rows, Deferred):
            return self._counted(rows)
        if not inputs.is_dask(rows):
            return super().select(rows)
        self._partitions.add(name := f"The mask in rows ({uuid.uuid4().hex[:6]})", rows)
        chosen = None
        try:
            return (chosen := self._counted(self._deferred(_mask, name)))
        finally:
            if not isinstance(chosen, Selection):
                self._partitions.remove(name)

    def _counted(self, mask: Deferred) -> Any:
        count, positions = over_rows(
            _count_and_positions, self.design, mask, merge=(int.__add__, _first_few), finish=_listed_if_few
        )
        if count == self.n_rows:
            return None
        if count <= _MOST_LISTED:
            return super().select(positions.tolist())
        selection = Selection(self._partitions, mask.recipe)
        selection.count = count
        return selection

    def at(self, values: Any, rows: Any) -> Any:
        if not isinstance(rows, np.ndarray) or len(rows) > self.access.most_rows:
            raise pulls_all_rows(
                f"An expression over {self.n_rows if rows is None else len(rows):,} scores or margins",
                "Over many rows use p.loss, or bound each by a constant, as in p.margins() >= 1. Other expressions "
                f"can take a list of up to {self.access.most_rows:,} rows. decision_function gives all scores, lazily.",
            )
        places, found = over_rows(_values_at, self.design, values, rows, merge=stacked)
        return found[np.argsort(places)]

    def rows_at(self, rows: Array | None) -> Matrix:
        return self.at(self._deferred(_matrix), rows)


def _matrix(block: Block) -> Matrix:
    return block.X


def _count_and_positions(design: Design, mask: Array) -> tuple[int, Array]:
    rows = np.flatnonzero(mask)
    return len(rows), rows[:_MOST_LISTED] + design.first_row


def _first_few(first: Array, second: Array) -> Array:
    return np.append(first, second)[:_MOST_LISTED]


def _listed_if_few(found: tuple[int, Array]) -> tuple[int, Array]:
    return found[0], found[1][: 0 if found[0] > _MOST_LISTED else None]


def _values_at(design: Design, values: Matrix, rows: Array) -> tuple[Any, Matrix]:
    places, own = design.locate(rows)
    return places, values[own]
