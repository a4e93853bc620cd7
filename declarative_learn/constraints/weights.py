"""Constraints on the weights of named columns."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import cvxpy as cp
import numpy as np

from ..common.caller import warn_caller
from ..common.errors import listing
from ..common.types import Constraint, Expression
from ..program.builder import Program
from .bin_names import doubt_about
from .lookup import require_within

_SHOWN = 30  # columns of a chain


def _names(columns: object) -> tuple[Hashable, ...]:
    if isinstance(columns, Mapping):
        raise ValueError(f"Give the columns as a list, not the dict {columns!r}, whose values would be ignored.")
    is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
    return (columns,) if is_one else tuple(columns)  # type: ignore[arg-type]


def _weight(rule: Any, p: Program, columns: Any) -> Expression:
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
        object.__setattr__(self, "positive", _names(self.positive))
        object.__setattr__(self, "negative", _names(self.negative))

    def __call__(self, p: Program) -> list[Constraint]:
        if not self.positive and not self.negative:
            raise ValueError("Sign names no column: the selection is empty. Give positive= or negative=.")
        if both := set(self.positive) & set(self.negative):
            raise ValueError(
                f"Sign has {listing(both)} as both positive and negative. To hold a weight at 0, use Bounds."
            )
        floors = [_weight(self, p, list(self.positive)) >= 0] if self.positive else []
        return floors + ([_weight(self, p, list(self.negative)) <= 0] if self.negative else [])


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
        _weight(self, p, list(self.limits))  # every name must exist, even one with no limits
        lows = {name: low for name, (low, _) in self.limits.items() if low not in (None, -np.inf)}
        highs = {name: high for name, (_, high) in self.limits.items() if high not in (None, np.inf)}
        if not lows and not highs:
            return [_weight(self, p, list(self.limits)) <= np.inf]
        floors = [_weight(self, p, list(lows)) >= np.array(list(lows.values()), float)] if lows else []
        return floors + ([_weight(self, p, list(highs)) <= np.array(list(highs.values()), float)] if highs else [])


@dataclass(frozen=True)
class Monotone:
    """The weights of `columns` never fall, or never rise, along the list.

    `columns` may be a pattern, which selects in the frame's own order: a wildcard ("age_*"), or a regular
    expression that matches from the start of a name. `from_zero` puts a dropped reference bin, whose weight
    is 0, at the head of the chain. A pattern warns if the names that it selects do not read as rising bins.

    Parameters
    ----------
    columns : sequence of column labels, str or re.Pattern
        The columns in order, or a pattern that selects them.
    increasing : bool, default=True
        True if the weights never fall, and False if they never rise.
    from_zero : bool, default=False
        Whether the chain starts from a weight of 0.
    of_class : label, optional
        The class whose weights are meant. Three or more need it, and each weight is then taken less the classes' mean.
    """

    columns: Sequence[Hashable] | str | re.Pattern[str]
    increasing: bool = True
    from_zero: bool = False
    of_class: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("increasing", "from_zero"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        if isinstance(self.columns, Set):
            raise ValueError("Monotone needs its columns in order, and a set has none. Pass a list.")
        if not isinstance(self.columns, str | re.Pattern):
            object.__setattr__(self, "columns", _names(self.columns))

    def __call__(self, p: Program) -> list[Constraint]:
        chain = self._chain([name for name in p.feature_names if isinstance(name, str)])
        if len(chain) + self.from_zero < 2 or len(set(chain)) < len(chain):
            raise ValueError(
                f"Monotone({self.columns!r}) selects {listing(chain) or 'no column'}, but needs two or more "
                f"different ones (or one, with from_zero). The columns are {listing(p.feature_names)}."
            )
        steps = [_weight(self, p, chain[0])] if self.from_zero else []
        if len(chain) > 1:
            steps.append(_weight(self, p, chain[1:]) - _weight(self, p, chain[:-1]))
            if isinstance(self.columns, str | re.Pattern) and (doubt := doubt_about([str(name) for name in chain])):
                shown = (" <= " if self.increasing else " >= ").join(map(repr, chain[:_SHOWN]))
                warn_caller(
                    f"Monotone({self.columns!r}) follows the order of the columns, which {doubt}: the weights are held "
                    f"to {shown}{' ...' * (len(chain) > _SHOWN)}. Pass a list, in the order that you mean."
                )
        return [step >= 0 if self.increasing else step <= 0 for step in steps]

    def _chain(self, names: list[str]) -> list[Hashable]:
        pattern = self.columns
        if not isinstance(pattern, str | re.Pattern):
            return list(pattern)
        if isinstance(pattern, str):
            matches: list[Hashable] = [name for name in names if fnmatchcase(name, pattern)]
            # Read as a regular expression, "age_*" would take "agency".
            if matches or (set(pattern) & set("*?") and not re.search(r"[\\^$+|(]|\.[*?]", pattern)):
                return matches
        try:
            return [name for name in names if re.match(pattern, name)]
        except re.error:  # a wildcard that matched nothing, such as "*(cm)"
            return []
