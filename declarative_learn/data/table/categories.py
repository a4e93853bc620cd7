"""Text or codes, with a weight for each."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...common.errors import listing, unknown_name
from ...common.types import Array
from ..inputs import plain_labels, require_count
from .bins import number_text
from .term import Cells, Term, unused_label

MOST_LEVELS = 10_000
_UNSEEN = "error", "neutral", "ignore"


@dataclass(frozen=True)
class Categories:
    """A weight for each value.

    Parameters
    ----------
    order : sequence, optional
        Every value, from the lowest to the highest. `Monotone` needs it, unless the column's type is ordered.
    min_count : int, default=1
        Values on fewer training rows are pooled: in one level, "other", or under an order with their neighbours.
        A sample weight over 1 counts as so many rows.
    unseen : "error" or "neutral", default="error"
        What prediction does with a value that the fit never saw. "neutral", also spelt "ignore", is an effect of 0.
    """

    order: Sequence[Any] | None = None
    min_count: int = 1
    unseen: str = "error"

    def __post_init__(self) -> None:
        require_count("min_count", self.min_count)
        if self.unseen not in _UNSEEN:
            raise unknown_name("choice for unseen,", self.unseen, _UNSEEN[:2])
        if self.order is not None:
            if isinstance(self.order, str | Set | Mapping) or not isinstance(self.order, Iterable):
                raise ValueError(f"order must list the categories from lowest to highest, not {self.order!r}.")
            object.__setattr__(self, "order", order := tuple(pd.Series(list(self.order), dtype=object)))
            if len(set(order)) < len(order) or pd.Series(order, dtype=object).isna().any():
                raise ValueError(f"order must name each category once, and no missing value: {listing(order)}.")

    def _learned(self, column: pd.Series, weights: Array | None) -> Levels:
        codes, values = _factorized(column)
        # A weight counts as so many rows, but a light row is still a row.
        counts = np.bincount(codes + 1, None if weights is None else np.maximum(weights, weights > 0), len(values) + 1)
        seen = {value: count for value, count in zip(values, counts[1:].tolist(), strict=True) if count}
        order = self._order(column, seen)
        members = _pooled(seen, self.min_count) if order is None else _joined(order, seen, self.min_count)
        if len(members) > MOST_LEVELS:
            raise ValueError(
                f"Column {column.name!r} has {len(members):,} categories, and the limit is {MOST_LEVELS:,}. Drop it, "
                "or pool the rare ones with dl.features.Categories(min_count=...)."
            )
        is_ordered, is_strict = order is not None or not seen, self.unseen == "error" and bool(seen)
        has_pool = not is_ordered and min(seen.values()) < self.min_count
        return Levels(
            members=members, is_ordered=is_ordered, has_pool=has_pool, is_strict=is_strict, has_missing=bool(counts[0])
        )

    def _order(self, column: pd.Series, seen: dict[Any, float]) -> Sequence[Any] | None:
        if self.order is None:
            is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
            return [each for each in column.dtype.categories.tolist() if each in seen] if is_ordered else None
        if strangers := set(seen) - set(self.order):
            raise ValueError(
                f"Column {column.name!r} has {listing(_sorted(strangers), 5)}, which its order lacks. Add that to "
                f"the order, which is {listing(self.order)}."
            )
        return self.order


def _factorized(column: pd.Series) -> tuple[Array, list[Any]]:
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise ValueError(f"Column {column.name!r} holds lists or other nested values. Drop or flatten it.") from error
    return codes, [each.item() if isinstance(each, np.generic) else each for each in plain_labels(np.asarray(values))]


def _sorted(values: Iterable[Any]) -> list[Any]:
    try:
        return sorted(values := list(values))
    except TypeError:
        return sorted(values, key=str)


def _pooled(counts: dict[Any, float], least: int) -> tuple[tuple[Any, ...], ...]:
    values = _sorted(counts)
    rare = tuple(value for value in values if counts[value] < least)
    return (*((value,) for value in values if counts[value] >= least), *[rare] * bool(rare))


def _joined(order: Sequence[Any], counts: dict[Any, float], least: int) -> tuple[tuple[Any, ...], ...]:
    """A rare value joins the next, or at the end the one before, so that the order holds for it too."""
    runs, pending, count = list[list[Any]](), list[Any](), 0.0
    for value in order:
        pending.append(value)
        if (count := count + counts.get(value, 0.0)) >= least:
            runs.append(pending)
            pending, count = [], 0.0
    if pending:
        runs[-1:] = [[*(runs[-1] if runs else []), *pending]]
    return tuple(map(tuple, runs))


def _text(value: Any) -> str:
    return number_text(value) if isinstance(value, float) else str(value)


@dataclass(frozen=True, eq=False, kw_only=True)
class Levels(Term):
    members: tuple[tuple[Any, ...], ...]  # the values at each level
    is_ordered: bool = False
    has_pool: bool = False  # the last level is that of the rare values
    is_strict: bool = True  # another value is an error

    @property
    def size(self) -> int:
        return len(self.members) + self.has_missing

    @property
    def levels(self) -> list[str]:
        if not self.has_pool:
            return [" | ".join(map(_text, each)) for each in self.members]
        single = [_text(each[0]) for each in self.members[:-1]]
        return [*single, unused_label("other", single)]

    @property
    def by_spelling(self) -> dict[str, Any]:
        return {_text(value): value for each in self.members for value in each}

    def cells(self, column: pd.Series, is_training: bool = False) -> Cells:
        codes, values = _factorized(column)
        level_of = {value: k for k, each in enumerate(self.members) for value in each}
        levels = np.array([*(level_of.get(value, -1) for value in values), 0])[codes]
        is_unseen, strangers = levels < 0, [] if is_training else [each for each in values if each not in level_of]
        known = self.by_spelling if strangers else {}
        for value in (each for each in strangers if _text(each) in known):
            raise ValueError(
                f"Column {column.name!r} has {value!r} where the fit had {known[_text(value)]!r}. Give the column the "
                "type that it had in the fit."
            )
        if strangers and self.is_strict:
            raise ValueError(
                f"Column {column.name!r} has the category {listing(strangers, 5)} (first at row position "
                f"{is_unseen.argmax()}), which the fit never saw. The model knows {listing(level_of, 8)}. Correct it, "
                'or fit the column as dl.features.Categories(unseen="neutral").'
            )
        found = Cells(np.maximum(levels, 0)[:, None], 1.0 - is_unseen[:, None])
        return self._with_missing(found, codes < 0, column.name, is_training or not self.is_strict)

    def places(self, name: Hashable) -> Array:
        if not self.is_ordered:
            raise ValueError(
                f"The categories of {name!r} have no order: {listing(self.levels, 6)}. Give them one, as in "
                f"features={{{name!r}: dl.features.Categories(order=[...])}}."
            )
        return np.arange(len(self.members), dtype=float)

    def examples(self) -> list[Any]:
        return [each[0] for each in self.members]
