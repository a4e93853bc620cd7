"""Constraints on the weights of named columns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.errors import listing
from ..common.types import Constraint, Expression
from ..program.builder import Program
from .lookup import require_within


def column_list(columns: object) -> tuple[Hashable, ...]:
    if isinstance(columns, Mapping):
        raise ValueError(f"Give the columns as a list, not the dict {columns!r}, whose values would be ignored.")
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    return (columns,) if is_one else tuple(columns)  # type: ignore[arg-type]


def weight_for(rule: Any, p: Program, columns: Any) -> Expression:
    """Only differences between classes matter, so a bound on one raw weight could be met by shifting them all."""
    if p.w.ndim == 1:
        return p.weight(columns, of_class=rule.of_class)
    if rule.of_class is None:
        assert p.classes is not None
        raise ValueError(
            f"With {len(p.classes)} classes, {type(rule).__name__} needs of_class, one of "
            f"{listing(p.classes.tolist())}. It then holds for that class's weight less the mean over the classes."
        )
    of_all = p.weight(columns)
    return p.weight(columns, of_class=rule.of_class) - cp.sum(of_all, axis=of_all.ndim - 1) / p.w.shape[1]


@dataclass(frozen=True)
class Sign:
    """The weights of `positive` are >= 0, and those of `negative` <= 0.

    Parameters
    ----------
    positive : sequence of column labels, default=()
        The columns whose weights may not be negative.
    negative : sequence of column labels, default=()
        The columns whose weights may not be positive.
    of_class : label, optional
        The class whose weights are meant. Three or more need it, and each weight is then taken less the classes' mean.
    """

    positive: Sequence[Hashable] = ()
    negative: Sequence[Hashable] = ()
    of_class: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "positive", column_list(self.positive))
        object.__setattr__(self, "negative", column_list(self.negative))

    def __call__(self, p: Program) -> list[Constraint]:
        if not self.positive and not self.negative:
            raise ValueError("Sign names no column: the selection is empty. Give positive= or negative=.")
        if both := set(self.positive) & set(self.negative):
            raise ValueError(
                f"Sign has {listing(both)} as both positive and negative. To hold a weight at 0, use Bounds."
            )
        floors = [weight_for(self, p, list(self.positive)) >= 0] if self.positive else []
        return floors + ([weight_for(self, p, list(self.negative)) <= 0] if self.negative else [])


@dataclass(frozen=True)
class Bounds:
    """`{column: (low, high)}`, with None for no limit. The limits hold exactly.

    Parameters
    ----------
    limits : dict
        From a column's label to the least and the greatest value of its weight.
    of_class : label, optional
        The class whose weights are meant. Three or more need it, and each weight is then taken less the classes' mean.
    """

    limits: Mapping[Hashable, tuple[float | None, float | None]]
    of_class: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.limits, Mapping):
            raise ValueError(f"Bounds takes a dict of column to (low, high), not {self.limits!r}.")
        object.__setattr__(self, "limits", dict(self.limits))
        for name, pair in self.limits.items():
            if np.array(pair, dtype=object).shape != (2,):
                raise ValueError(f"Bounds for {name!r} must be a pair (low, high), not {pair!r}.")
            for limit in pair:
                require_within(f"A bound for {name!r}", 0 if limit is None else limit, -np.inf, np.inf)

    def __hash__(self) -> int:
        return hash(frozenset(self.limits))

    def __call__(self, p: Program) -> list[Constraint]:
        weight_for(self, p, list(self.limits))  # every name must exist, even one with no limits
        lows = {name: low for name, (low, _) in self.limits.items() if low not in (None, -np.inf)}
        highs = {name: high for name, (_, high) in self.limits.items() if high not in (None, np.inf)}
        if not lows and not highs:
            return [weight_for(self, p, list(self.limits)) <= np.inf]
        floors = [weight_for(self, p, list(lows)) >= np.array(list(lows.values()), float)] if lows else []
        return floors + ([weight_for(self, p, list(highs)) <= np.array(list(highs.values()), float)] if highs else [])
