"""The partitions of X and of its companions, side by side, and a round trip to them all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd

from ...common.process import cached_property
from ...common.types import Matrix
from .. import inputs
from ..passes import Deferred, part_of

_FAN_IN = 8  # results are merged where they are, so that what comes back does not grow with the partitions


@dataclass(eq=False)
class Block:
    """One partition of each input, by the input's name."""

    given: dict[str, Any]
    number: int
    first_row: int
    parts: dict[int, Any] = field(default_factory=dict)

    @cached_property
    def X(self) -> Matrix:
        X = self.given["X"]
        # Checking a frame column by column would take longer than the pass itself.
        if isinstance(X, pd.DataFrame) and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in set(X.dtypes)):
            return X.to_numpy(np.float32 if set(X.dtypes) == {np.dtype(np.float32)} else np.float64)
        return inputs.as_matrix(X)

    def require_aligned(self) -> None:
        X = self.given["X"]
        for name, other in self.given.items():
            if other.shape[0] != X.shape[0]:
                raise _misaligned(name, f"a partition has {other.shape[0]:,} rows, where X's has {X.shape[0]:,}")
            if all(isinstance(each, pd.DataFrame | pd.Series) for each in (X, other)) and not X.index.equals(
                other.index
            ):
                raise _misaligned(name, "a partition's index differs from X's")


def _misaligned(name: str, how: str) -> ValueError:
    return ValueError(
        f"{name} is misaligned with X: {how}. They must hold the same rows in the same partitions. Take both from "
        "one Dask DataFrame, or rechunk arrays alike, as in y.rechunk(X.chunks[0])."
    )


@dataclass(frozen=True)
class _Job:
    """Not callable, so that Dask takes it as data, and sends it to each worker once."""

    work: Callable[[Block], Any]
    merge: Callable[[Any, Any], Any] | None = None
    finish: Callable[[Any], Any] | None = None


def _work(job: _Job, number: int, first_row: int, names: tuple[str, ...], *partitions: Any) -> Any:
    return job.work(Block(dict(zip(names, partitions, strict=True)), number, first_row))


def _merge(job: _Job, is_last: bool, *results: Any) -> Any:
    assert job.merge is not None and job.finish is not None
    return job.finish(reduce(job.merge, results)) if is_last else reduce(job.merge, results)


def _indexed_like(part: Any, X: Any) -> Any:
    """Rows in memory are matched by position, as everywhere in the library."""
    return part.set_axis(X.index) if hasattr(part, "set_axis") and isinstance(X, pd.DataFrame) else part


def _split(collection: Any) -> list[Any]:
    if isinstance(collection, da.Array):
        return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1)).to_delayed().ravel().tolist()
    # Optimising would merge the partitions of a narrow selection, such as y, and not those of X.
    return list(collection.to_delayed(optimize_graph=False))


class Partitions:
    def __init__(self, X: Any) -> None:
        self._inputs = {"X": _split(X)}
        known = isinstance(X, da.Array) and not np.isnan(X.shape[0])
        self.lengths: Sequence[int] | None = X.chunks[0] if known else None

    def __reduce__(self) -> tuple[Any, ...]:
        """Tasks refer to their source, but must not carry its graph."""
        return object, ()

    def add(self, name: str, values: Any) -> None:
        """A companion of X: a Dask collection, or rows in memory, which are cut as X is."""
        if inputs.is_dask(values):
            parts = _split(values)
            if len(parts) != len(self._inputs["X"]):
                raise _misaligned(name, f"it has {len(parts):,} partitions, and X has {len(self._inputs['X']):,}")
        else:
            if self.lengths is None:
                self.lengths = self.round_trip(lambda block: [block.given["X"].shape[0]], list.__add__, list)
            inputs.require_length(name, len(values), sum(self.lengths))
            rows = values.iloc if isinstance(values, pd.DataFrame | pd.Series) else np.asarray(values)
            spans = (slice(*ends) for ends in pairwise(np.cumsum([0, *self.lengths])))
            parts = [dask.delayed(rows[span], traverse=False) for span in spans]
            parts = list(map(dask.delayed(_indexed_like), parts, self._inputs["X"]))
        self._inputs[name] = parts

    def remove(self, name: str) -> None:
        del self._inputs[name]

    def _tasks(self, job: Any, chosen: Sequence[int]) -> list[Any]:
        starts = np.cumsum([0, *(self.lengths or [0] * len(self._inputs["X"]))]).tolist()
        work, names = dask.delayed(_work, name="row-pass", pure=False), tuple(self._inputs)
        return [work(job, k, starts[k], names, *(parts[k] for parts in self._inputs.values())) for k in chosen]

    def round_trip(
        self,
        work: Callable[[Block], Any],
        merge: Callable[[Any, Any], Any],
        finish: Callable[[Any], Any],
        even_empty: bool = False,
    ) -> Any:
        job, lengths = dask.delayed(_Job(work, merge, finish), traverse=False), None if even_empty else self.lengths
        results = self._tasks(job, [k for k in range(len(self._inputs["X"])) if lengths is None or lengths[k]])
        while len(results) > _FAN_IN:
            groups = (results[at : at + _FAN_IN] for at in range(0, len(results), _FAN_IN))
            results = [dask.delayed(_merge)(job, False, *group) for group in groups]
        return dask.delayed(_merge)(job, True, *results).compute()

    def as_array(self, values: Deferred, *width: int) -> da.Array:
        """A number for each row, or `width` of them, chunked as X is."""
        assert self.lengths is not None
        job = _Job(lambda block: np.asarray(part_of(values, block), float))
        tasks = self._tasks(dask.delayed(job, traverse=False), range(len(self.lengths)))
        chunks = [da.from_delayed(task, (n, *width), float) for task, n in zip(tasks, self.lengths, strict=True)]
        return da.concatenate([chunk for chunk in chunks if chunk.size]).rechunk((tuple(self.lengths), *width))
