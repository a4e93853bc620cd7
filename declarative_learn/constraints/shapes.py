"""Constraints on shape: of one column's effect, or along a list of weights."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, ClassVar

import cvxpy as cp
import numpy as np

from ..common.caller import warn_caller
from ..common.errors import listing, unknown_name
from ..common.types import Constraint, Expression
from ..program.builder import Program
from ..program.effects import term_of
from .bin_names import doubt_about
from .weights import column_list, weight_for

_SHOWN = 30  # columns of a chain


def _steps(rule: Any, p: Program, chain: Sequence[Hashable]) -> Expression:
    """With one weight there is no step, and nothing to hold."""
    if len(chain) < 2:
        return cp.Constant(0.0)
    return weight_for(rule, p, list(chain[1:])) - weight_for(rule, p, list(chain[:-1]))


@dataclass(frozen=True)
class Monotone:
    """One column's effect never falls, or never rises; or the weights of several do not, along the list.

    Given exactly one of the table's columns, it holds at every value, and leaves the missing level free. Otherwise
    `columns` may be a pattern, which selects in the frame's own order: a wildcard ("age_*"), or a regular
    expression that matches from the start of a name. `from_zero` puts a dropped reference bin, whose weight
    is 0, at the head of the chain. A pattern warns if the names that it selects do not read as rising bins.

    Parameters
    ----------
    columns : sequence of column labels, str or re.Pattern
        One column; or the columns in order, or a pattern that selects them.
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
            object.__setattr__(self, "columns", column_list(self.columns))

    def __call__(self, p: Program) -> list[Constraint]:
        chain = self._chain([name for name in p.feature_names if isinstance(name, str)])
        given = [self.columns] if isinstance(self.columns, str) else chain * (not isinstance(self.columns, re.Pattern))
        is_one_column = len(given) == 1 and given[0] in p._data.columns and not self.from_zero
        # Among plain numbers, a label that also reads as a pattern of several columns stays a pattern.
        if is_one_column and (len(chain) < 2 or p._data.terms is not None):
            return self._held([self._rises_of_effect(p, given[0])])
        if p._data.terms is not None and not set(chain) <= set(p._data.columns) and "=" not in str(self.columns):
            if self.from_zero and given and given[0] in p._data.columns:
                raise ValueError(f"The effect of {given[0]!r} has a mean of 0, and no reference. Leave out from_zero.")
            raise unknown_name("column", self.columns, p._data.columns)  # as a pattern, it would take in levels
        if len(chain) + self.from_zero < 2 or len(set(chain)) < len(chain):
            raise ValueError(
                f"Monotone({self.columns!r}) selects {listing(chain) or 'no column'}, but needs two or more "
                f"different ones (or one, with from_zero). The columns are {listing(p.feature_names)}."
            )
        steps = [weight_for(self, p, chain[0])] if self.from_zero else []
        if len(chain) > 1:
            steps.append(_steps(self, p, chain))
            if isinstance(self.columns, str | re.Pattern) and (doubt := doubt_about([str(name) for name in chain])):
                shown = (" <= " if self.increasing else " >= ").join(map(repr, chain[:_SHOWN]))
                warn_caller(
                    f"Monotone({self.columns!r}) follows the order of the columns, which {doubt}: the weights are held "
                    f"to {shown}{' ...' * (len(chain) > _SHOWN)}. Pass a list, in the order that you mean."
                )
        return self._held(steps)

    def _held(self, steps: list[Expression]) -> list[Constraint]:
        return [step >= 0 if self.increasing else step <= 0 for step in steps]

    def _rises_of_effect(self, p: Program, column: Hashable) -> Expression:
        if not (term := term_of(p._data, column)).is_expanded:
            return weight_for(self, p, column)
        return _steps(self, p, term.names(column)[: len(term.places(column))])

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


@dataclass(frozen=True)
class _Bend:
    column: Hashable
    of_class: Any = field(default=None, kw_only=True)
    _is_convex: ClassVar[bool]

    def __call__(self, p: Program) -> Constraint:
        if not (term := term_of(p._data, self.column)).is_expanded:
            raise ValueError(
                f"Column {self.column!r} is a plain number, so its effect is a straight line. To let it bend, pass "
                f"features={{{self.column!r}: dl.features.Spline()}}."
            )
        spans = np.diff(places := term.places(self.column))
        steps, bends = _steps(self, p, term.names(self.column)[: len(places)]), cp.Constant(0.0)
        if len(spans) > 1:  # each slope less the one before, in the units of the effect
            shares = spans[:-1] / (spans[:-1] + spans[1:])
            bends = cp.multiply(shares, steps[1:]) - cp.multiply(1 - shares, steps[:-1])
        return bends >= 0 if self._is_convex else bends <= 0


@dataclass(frozen=True)
class Convex(_Bend):
    """The slope of a column's effect never falls: at every value of a spline, or over bins placed at their medians.

    Parameters
    ----------
    column : column label
        One that `features` makes a spline, bins or ordered categories. The missing level stays free.
    of_class : label, optional
        The class whose effect is meant. Three or more need it, and the effect is then taken less the classes' mean.
    """

    _is_convex = True


@dataclass(frozen=True)
class Concave(_Bend):
    """The slope of a column's effect never rises: at every value of a spline, or over bins placed at their medians.

    Parameters
    ----------
    column : column label
        One that `features` makes a spline, bins or ordered categories. The missing level stays free.
    of_class : label, optional
        The class whose effect is meant. Three or more need it, and the effect is then taken less the classes' mean.
    """

    _is_convex = False
