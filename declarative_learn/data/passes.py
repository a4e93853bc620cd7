"""Passes over the rows, written once for data in memory and for data in blocks elsewhere.

A pass is a plain function of arrays, designs and programs. In memory it is simply called. If its arguments stand
for rows that live elsewhere, it is called on each block's part of them, and only the merged results come back.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
import scipy.sparse as sp

from ..common.process import BLOCK_CELLS, cached_property, in_blocks
from ..common.types import Array, Matrix
from ..numerics.exact import ROUNDOFF, exact_product

T = TypeVar("T")
_FEW_CELLS, MANY_CELLS = 20_000, 4 * BLOCK_CELLS

Merge = Callable[[Any, Any], Any] | tuple[Any, ...]


class Block(Protocol):
    parts: dict[int, Any]  # of each `MayBePartitioned` met so far in this pass, by id


class Source(Protocol):
    def round_trip(self, work: Callable[[Any], T], merge: Callable[[T, T], T], finish: Callable[[T], Any]) -> Any: ...


class MayBePartitioned:
    """Something with a value for each row. With a `source` it holds none, and can only give a block's part."""

    source: Source | None = None

    def on_block(self, block: Any) -> Any:
        raise NotImplementedError


class Deferred(MayBePartitioned):
    """A value for each row, as the recipe that computes it on a block."""

    def __init__(self, source: Source, recipe: Callable[[Any], Any]) -> None:
        self.source, self.recipe = source, recipe
        self.known: dict[Any, Any] = {}  # sums over it that a pass has given already

    @classmethod
    def like(cls, other: Deferred) -> Self:
        assert other.source is not None
        return cls(other.source, other.recipe)

    def on_block(self, block: Any) -> Any:
        return self.recipe(block)


class PerRow(MayBePartitioned):
    """A dataclass whose `_per_row` fields have a value for each row. A field may also be None, or a tuple of such."""

    _per_row: ClassVar[tuple[str, ...]]

    @cached_property
    def source(self) -> Source | None:
        return source_of(getattr(self, self._per_row[0]))

    def mapped(self, change: Callable[..., Any], *others: Self) -> Self:
        new = {name: _changed(change, *(getattr(each, name) for each in (self, *others))) for name in self._per_row}
        return replace(self, **new)  # type: ignore[type-var]

    def on_block(self, block: Block) -> Self:
        return self.mapped(partial(part_of, block=block))

    def __getitem__(self, rows: Array | slice) -> Self:
        return self.mapped(operator.itemgetter(rows))


@dataclass(frozen=True)
class Access:
    """What it costs to reach the rows. Code outside this package plans by this, and not by where they are."""

    has_latency: bool = False  # a pass costs much however little it does, so it should do all that it can
    most_rows: float = np.inf  # that may be brought to the caller

    @property
    def is_limited(self) -> bool:
        return self.most_rows < np.inf


def source_of(*values: Any) -> Source | None:
    for value in values:
        if isinstance(value, MayBePartitioned) and value.source is not None:
            return value.source
    return None


def part_of(value: Any, block: Block) -> Any:
    if type(value) in (tuple, list):
        return type(value)(part_of(each, block) for each in value)
    if type(value) is dict:
        return {key: part_of(each, block) for key, each in value.items()}
    if source_of(value) is None:
        return value
    if id(value) not in block.parts:
        block.parts[id(value)] = value.on_block(block)
    return block.parts[id(value)]


def _called(work: Callable[..., T], arguments: tuple[Any, ...], block: Block) -> T:
    return work(*part_of(arguments, block))


def per_row(work: Callable[..., Any], *arguments: Any) -> Any:
    """`work(*arguments)`, which gives a value for each row. For rows that live elsewhere, a `Deferred`."""
    source = source_of(*arguments)
    return work(*arguments) if source is None else Deferred(source, partial(_called, work, arguments))


def over_rows(
    work: Callable[..., Any], *arguments: Any, merge: Merge = operator.add, finish: Callable[[Any], Any] | None = None
) -> Any:
    """`finish(work(*arguments))`, in one round trip. The result's size must not follow the number of rows.

    `merge` joins two blocks' results, through any tuples and dicts. A tuple of them serves a tuple of results.
    """
    source, finish = source_of(*arguments), finish or _same
    if source is None:
        return finish(work(*arguments))
    return source.round_trip(partial(_called, work, arguments), partial(_merged, merge), finish)


def _changed(change: Callable[..., Any], *values: Any) -> Any:
    if type(values[0]) is tuple:
        return tuple(map(partial(_changed, change), *values))
    return None if values[0] is None else change(*values)


def _same(value: T) -> T:
    return value


def _merged(merge: Merge, first: Any, second: Any) -> Any:
    if isinstance(merge, tuple):
        return tuple(map(_merged, merge, first, second))
    if type(first) is tuple:
        return tuple(_merged(merge, *pair) for pair in zip(first, second, strict=True))
    if type(first) is dict:
        return first | second | {key: _merged(merge, first[key], second[key]) for key in first.keys() & second.keys()}
    return merge(first, second)


def stacked(first: Any, second: Any) -> Any:
    """The rows of both."""
    if isinstance(first, PerRow):
        return first.mapped(stacked, second)
    if sp.issparse(first) or sp.issparse(second):
        return sp.vstack([*map(sp.csr_array, (first, second))], format="csr")
    return np.concatenate([first, second])


def at_hand(values: T) -> T | None:
    """None for values that are only a recipe."""
    return values if source_of(values) is None else None


def block_times(block: Matrix, vector: Array) -> Array:
    """`dot` always lets other threads run, which `@` does not; but it would copy a strided block."""
    return block.dot(vector) if isinstance(block, np.ndarray) and block.flags.forc else block @ vector


def goes_in_blocks(X: Matrix) -> bool:
    """Whether X gains from threads, or would be copied whole to double precision. A wide block's sums are too long."""
    if isinstance(X, np.ndarray):
        return X.dtype != np.float64 or X.size >= MANY_CELLS
    return sp.issparse(X) and X.size >= MANY_CELLS and (X.dtype != np.float64 or 32 * X.shape[1] < BLOCK_CELLS)


def over_blocks(work: Callable[[slice, Matrix], T], X: Matrix) -> list[T]:
    """`work` on each run of rows, and its part of a dense or CSR matrix."""
    if isinstance(X, np.ndarray):
        return in_blocks(lambda span: work(span, X[span]), *X.shape)

    def on_span(span: slice) -> T:  # SciPy's own slicing would examine every cell
        starts = X.indptr[span.start : span.stop + 1]
        cells = slice(starts[0], starts[-1])
        parts = X.data[cells].astype(np.float64), X.indices[cells], starts - starts[0]
        return work(span, sp.csr_array(parts, (len(starts) - 1, X.shape[1])))

    return in_blocks(on_span, X.shape[0], X.size // X.shape[0], least=X.shape[1])


def summed(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    """Each block's tuple of results, added up."""
    return parts[0] if len(parts) == 1 else tuple(map(sum, zip(*parts, strict=True)))


def times(X: Matrix, w: Array) -> Array:
    """X @ w."""
    return np.concatenate(over_blocks(lambda _, block: block_times(block, w), X)) if goes_in_blocks(X) else X @ w


def column_sums(X: Matrix, factors: Array) -> Array:
    """factors @ X."""
    if not goes_in_blocks(X):
        return factors @ X
    return sum(over_blocks(lambda span, block: block_times(block.T, factors[span]), X), np.zeros(X.shape[1]))


def combination(X: Matrix, factors: Array, column_norms: Array, exactly: bool) -> tuple[Array, Array]:
    """factors @ [X, 1], and a bound on the error in each entry."""
    count = np.count_nonzero(factors)
    if is_small := 8 * count < len(factors) or X.size < _FEW_CELLS:
        if count < len(factors):
            X, factors = X[rows := np.flatnonzero(factors)], factors[rows]
        X = X.astype(np.float64, copy=False)
    sizes, (sums, terms) = np.abs(factors), np.empty((2, X.shape[1] + 1))
    terms[:-1], terms[-1] = sizes @ abs(X) if is_small else np.sqrt(factors.dot(factors)) * column_norms, sizes.sum()
    if exactly:
        sums[:-1], sums[-1:] = exact_product(X.T, factors), exact_product(factors[None], np.ones(len(factors)))
        return sums, 2 * ROUNDOFF * np.abs(sums) + (count * ROUNDOFF) ** 2 * terms
    if is_small or (sp.issparse(X) and not goes_in_blocks(X)):
        sums[:-1], sums[-1], depth = factors @ X, factors.sum(), count + 1
    else:
        parts = over_blocks(lambda span, block: (block_times(block.T, factors[span]), factors[span].sum(), span), X)
        sums[:-1], sums[-1] = summed([part[:2] for part in parts])
        depth = min(len(parts) + max(span.stop - span.start for *_, span in parts), count + 1)
    return sums, np.multiply(terms, depth * ROUNDOFF, out=terms)


def with_ones(X: Matrix, columns: Array) -> Array:
    """These sorted columns of [X, 1], dense."""
    own = columns[columns < X.shape[1]]
    cells = np.ones((X.shape[0], len(columns)))
    if len(own):
        part = X if len(own) == X.shape[1] else X[:, own]
        cells[:, : len(own)] = part.toarray() if sp.issparse(part) else part
    return cells


def thinned(weights: Array, count: int) -> Array:
    """At most `count` rows, drawn by weight, with the same expected weights."""
    unit = weights.sum() / count
    for _ in range(2):  # heavy rows are kept once, which leaves room for more of the light
        light = weights < unit
        unit = weights @ light / max(count - len(weights) + np.count_nonzero(light), 1)
    draws = np.random.default_rng(0).random(len(weights))
    return np.where(weights > unit * draws, np.maximum(weights, unit), 0.0)


def curved_sets(q: Array, most: float) -> tuple[Array, Array, bool]:
    """For Hessians diag(q) - q q' / Σq, one in each column: Σq, a factor that keeps at most `most`, and if all are."""
    sums = np.maximum(q.sum(axis=0), 1e-300)
    sizes = sums - q.max(axis=0)
    if np.count_nonzero(is_curved := sizes > 1e-300) <= most:
        return sums, 1.0 * is_curved, True
    return sums, thinned(sizes * is_curved, int(most)) / np.maximum(sizes, 1e-300), False
